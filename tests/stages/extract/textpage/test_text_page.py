"""The text page is read from MuPDF's memory. PyMuPDF's own dictionaries are the reference."""

import random

import pymupdf
import pytest

from finepdfs_assets.stages.extract.textpage import FLAGS, TextPage

FONTS = ["helv", "tibi", "cour", "symb", "japan"]
WORDS = ["river", "Mill", "42", "o'clock", "(x)"]
STYLE_KEYS = "font", "flags", "size", "color", "alpha"


def draw_random_page(seed):
    rng, page = random.Random(seed), pymupdf.open().new_page()
    for _ in range(60):
        point = pymupdf.Point(rng.uniform(-20, 560), rng.uniform(0, 850))
        colour, alpha = [rng.random() for _ in range(3)], rng.choice([1, 0.5])
        if rng.random() < 0.3:
            page.draw_rect(
                (*point, *(point + rng.uniform(0, 40))), colour, rng.choice([None, colour]), fill_opacity=alpha
            )
            continue
        morph = point, pymupdf.Matrix(rng.choice([0, 0, 0, 90, 180, 30]))
        text = " ".join(rng.choices(WORDS, k=3))
        page.insert_text(
            point, text, fontname=rng.choice(FONTS), fontsize=rng.uniform(4, 20), color=colour, morph=morph
        )
    return page


def list_glyphs(lines, convert_box=tuple):
    return [
        (char["c"], line["dir"], char["origin"], convert_box(char["bbox"]), *map(span.get, STYLE_KEYS))
        for line in lines
        for span in line["spans"]
        for char in span["chars"]
    ]


@pytest.mark.parametrize("seed", range(3))
def test_glyphs_and_vectors_equal_those_of_pymupdf(seed):
    page = draw_random_page(seed)
    text_page = TextPage(page)
    blocks = page.get_textpage((0, 0, 1.5 * text_page.width, text_page.height), FLAGS).extractRAWDICT()["blocks"]
    lines = [line for block in text_page.block_lines.values() for line in block]
    expected_lines = [line for block in blocks for line in block.get("lines", ())]
    expected_glyphs = list_glyphs(expected_lines, lambda box: pytest.approx(box, abs=1e-3))
    assert list_glyphs(text_page.read_glyph_lines(lines)) == expected_glyphs != []
    keys = "bbox", "stroked", "isrect", "color", "alpha"
    expected_vectors = [[*map(block.get, keys)] for block in blocks if "stroked" in block]
    assert [[*map(vector.get, keys)] for vector in text_page.vectors] == expected_vectors != []
    for line in lines:
        assert text_page.glyphs.text[slice(*line["glyph_range"])] == "".join(span["text"] for span in line["spans"])


def read_lines(content, descriptor="", to_unicode=b""):
    """Return the lines of a page whose `content` has the font `/F`."""
    document = pymupdf.open()
    page, xref = document.new_page(), document.get_new_xref()
    page.insert_text((0, 0), " ")
    document.update_stream(page.get_contents()[0], content.encode())
    document.update_object(xref, "<<>>")
    document.update_stream(xref, b"1 begincodespacerange <00> <ff> endcodespacerange %b" % to_unicode)
    font = f"<</Subtype/Type1/BaseFont/Helvetica/ToUnicode {xref} 0 R{descriptor}>>"
    document.xref_set_key(page.xref, "Resources", f"<</Font<</F{font}>>>>")
    return TextPage(document.reload_page(page)).list_lines()


def list_texts(lines):
    return [[span["text"] for span in line["spans"]] for line in lines]


def test_empty_page_has_no_lines():
    assert read_lines("") == []


def test_words_with_inserted_spaces_are_one_span():
    assert list_texts(read_lines("BT /F 10 Tf 72 500 Td [(one) -400 (two) -200 (three)] TJ ET")) == [["one two three"]]


def test_inserted_space_does_not_shift_the_baseline_of_a_span():
    [line] = read_lines("BT /F 6 Tf 72 503 Td (2) Tj /F 10 Tf 5.5 -3 Td (Physics) Tj ET")
    assert {span["text"]: span["origin"][1] for span in line["spans"]}["Physics"] == 842 - 500


@pytest.mark.parametrize(("codes", "expected"), [((b"0915", b"0941"), ["क", "ु"]), ((b"0065", b"0338"), ["e"])])
def test_combining_mark_in_its_own_span_ends_a_line_of_its_script(codes, expected):
    to_unicode = b"2 beginbfchar <65> <%b> <61> <%b> endbfchar" % codes
    assert list_texts(read_lines("BT /F 10 Tf 72 500 Td (e) Tj /F 9 Tf (a) Tj ET", to_unicode=to_unicode)) == [expected]


@pytest.mark.parametrize("code", [b"d800", b"dc00"])
def test_surrogate_is_one_replacement_character(code):
    lines = read_lines("BT /F 10 Tf 72 500 Td (bab) Tj ET", to_unicode=b"1 beginbfchar <61> <%b> endbfchar" % code)
    assert list_texts(lines) == [["b\ufffdb"]]


@pytest.mark.parametrize(
    ("matrix", "axis", "direction"), [("1 0 0 1", 1, -1), ("0 1 -1 0", 0, -1), ("-1 0 0 -1", 1, 1), ("1 0 0 -1", 1, 1)]
)
def test_box_of_a_short_font_is_one_em_high_on_the_side_of_its_letters(matrix, axis, direction):
    descriptor = "/FontDescriptor<</Ascent 600/Descent -150/Flags 32>>"
    [line] = read_lines(f"BT /F 10 Tf {matrix} 300 500 Tm (abc) Tj ET", descriptor)
    baseline = line["spans"][0]["origin"][axis]
    assert sorted(direction * (side - baseline) for side in line["bbox"][axis::2]) == pytest.approx([-2, 8], abs=0.01)
