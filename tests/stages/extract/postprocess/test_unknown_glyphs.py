import pytest

from finepdfs_assets.stages.extract.postprocess.unknown_glyphs import compute_unknown_glyph_factor


@pytest.mark.parametrize(
    ("glyph", "expected"), [("\ufffd", 0.5), ("\ue123", 0.5), ("\x02", 0.5), ("\uf731", 1), ("\t", 1), ("é", 1)]
)
def test_only_glyphs_that_post_processing_deletes_lower_the_quality(glyph, expected):
    assert compute_unknown_glyph_factor([glyph + "a" * 49]) == pytest.approx(expected)


def test_empty_document_has_no_unknown_glyphs():
    assert compute_unknown_glyph_factor([]) == 1
