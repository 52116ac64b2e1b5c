"""A page with a wrong ToUnicode map is read by the shapes of its glyphs, or else goes to OCR."""

import pymupdf
import pytest

from tests.stages.extract.route.pages import PROSE, add_prose_page, extract_document, rewrite_to_unicode


def extract_with_map(language, map_character, has_cmap):
    document = pymupdf.open()
    rewrite_to_unicode(document, add_prose_page(document, language), map_character)
    if not has_cmap:
        document.subset_fonts()
    return extract_document(document)


@pytest.mark.parametrize(
    ("language", "map_character"),
    [
        ("English", lambda c: chr(ord(c) - 1) if "b" <= c <= "z" else c),
        ("German", lambda c: chr(ord(c) + 29)),
        ("Russian", lambda c: c.encode("cp1251", "replace").decode("latin-1")),
    ],
)
@pytest.mark.parametrize("has_cmap", [True, False])
def test_alphabetic_page_with_a_wrong_map_is_recovered(language, map_character, has_cmap):
    extraction = extract_with_map(language, map_character, has_cmap)
    assert [route.route for route in extraction.routes] == ["text"]
    assert PROSE[language] in extraction.pages[0].text


def test_page_whose_shapes_are_unknown_goes_to_ocr():
    extraction = extract_with_map("Chinese", lambda c: chr(ord(c) + 77) if "一" <= c <= "鸟" else c, has_cmap=False)
    assert [route.route for route in extraction.routes] == ["garbled"]
