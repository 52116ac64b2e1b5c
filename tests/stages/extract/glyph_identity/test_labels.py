"""Glyphs that are identified by their names, their codes and the font's cmap."""

import random

import pymupdf
import pytest

from finepdfs_assets.stages.extract.glyph_identity.glyph_names import resolve_glyph_name
from finepdfs_assets.stages.extract.parse import parse_page
from tests.layout.pdfs import PdfBuilder
from tests.stages.extract.glyph_identity.fonts import (
    add_bitmap_font,
    add_object,
    add_unicode_map,
    embed_program,
    write_page,
)


def format_font(name, entries=""):
    return f"<</Type/Font/Subtype/Type1/BaseFont/{name}{entries}>>"


def read_lines(pdf):
    document = pymupdf.open(stream=pdf.document.tobytes())
    return [line.text for page in document for line in parse_page(page).visible]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *[("f_f_i", "ffi"), ("T_h.liga", "Th"), ("uni00660074", "ft"), ("u1D44E", "𝑎"), ("Asmall", "a")],
        *[("summationdisplay", "∑"), ("uniondisplay.1", "⋃"), ("parenleftBigg", "("), ("radicalbig3", "√")],
        *[("bracelefttp", "⎧"), ("parenrightexA", "⎟"), ("hatwidest", "ˆ"), ("alphasf", "α"), ("nelement", "∉")],
        *[("Lcal", "ℒ"), ("Rbbb", "ℝ"), ("bbA", "𝔸"), ("phi", "ϕ"), ("behinitial", "ب")],
        *[(name, "") for name in ("a65", "g12", "c0", "65", ".notdef", "", "uniD800", "uFFFFFF", "uniE000", "f_g12")],
    ],
)
def test_glyph_name_is_resolved(name, expected):
    assert resolve_glyph_name(name, is_math=True) == expected


@pytest.mark.parametrize("declared", [{}, {1: "\ufffd", 2: "\ufffd"}, {1: "i", 2: "t"}, {1: "\ue001", 2: "\0"}])
def test_ligature_is_read_from_its_name_whatever_the_map_says(declared):
    pdf = PdfBuilder()
    entries = f"/Encoding<</Differences[1/f_i/f_t]>>/ToUnicode {add_unicode_map(pdf.document, declared)}"
    write_page(pdf, b"BT/F 10 Tf 72 700 Td(We o\2en \1nd it)Tj ET", F=format_font("Helvetica", entries))
    assert pdf.extract_text() == "We often find it"


def test_names_in_a_math_font_override_its_map():
    pdf = PdfBuilder()
    declared = add_unicode_map(pdf.document, {88: "X", 90: "Z"})
    entries = f"/Encoding<</Differences[88/summationdisplay 90/integraltext]>>/ToUnicode {declared}"
    write_page(pdf, b"BT/F 10 Tf 72 700 Td(XZ)Tj ET", F=format_font("ABCDEF+CMEX10", entries))
    document = pymupdf.open(stream=pdf.document.tobytes())
    parse_page(document[0])
    assert document[0].get_text().strip() == "∑∫"


def test_wrong_map_of_a_named_font_is_overruled_by_the_shapes():
    pdf = PdfBuilder()
    declared = add_unicode_map(pdf.document, {ord("."): " ", ord("e"): "k", ord("o"): "о"})
    entries = f"/Encoding/WinAnsiEncoding/ToUnicode {declared}/FontDescriptor{embed_program(pdf.document)}"
    write_page(pdf, b"BT/F 10 Tf 72 700 Td(The end. See it.)Tj ET", F=format_font("Serif", entries))
    assert pdf.extract_text() == "The end. See it."


def test_right_map_is_kept_although_the_names_differ():
    pdf = PdfBuilder()
    declared = add_unicode_map(pdf.document, dict(zip(b"copax", "сорах", strict=True)))
    entries = f"/Encoding/WinAnsiEncoding/ToUnicode {declared}/FontDescriptor{embed_program(pdf.document)}"
    write_page(pdf, b"BT/F 10 Tf 72 700 Td(caxap copok)Tj ET", F=format_font("Serif", entries))
    assert pdf.extract_text().startswith("сахар соро")


@pytest.mark.parametrize("offset", [0, 0xF000])
@pytest.mark.parametrize(
    ("font", "code", "expected"),
    [
        *[("SymbolMT", 0x6D, "μ"), ("Symbol", 0xB3, "≥"), ("Wingdings-Regular", 0xFC, "✓"), ("Wingdings", 0xFB, "✗")],
        *[
            ("Wingdings", 0xFE, "[x]"),
            ("Wingdings", 0xA8, "[ ]"),
            ("Wingdings#202", 0x52, "[x]"),
            ("MT-Extra", 76, "⋯"),
        ],
    ],
)
def test_symbol_font_is_decoded(font, code, expected, offset):
    pdf = PdfBuilder()
    entries = f"/Encoding/WinAnsiEncoding/ToUnicode {add_unicode_map(pdf.document, {code: chr(offset + code)})}"
    content = b"BT/H 10 Tf 72 700 Td(Mark )Tj/F 10 Tf<%02x>Tj/H 10 Tf( here)Tj ET" % code
    assert read_lines(write_page(pdf, content, F=format_font(font, entries))) == [f"Mark {expected} here"]


def test_doubled_math_letter_is_read_once():
    pdf = PdfBuilder()
    font = format_font("Times-Italic", f"/ToUnicode {add_unicode_map(pdf.document, {ord('n'): '𝑛𝑛'})}")
    write_page(pdf, b"BT/F 10 Tf 72 700 Td(n)Tj ET", F=font)
    document = pymupdf.open(stream=pdf.document.tobytes())
    parse_page(document[0])
    assert document[0].get_text().strip() == "𝑛"


def test_composite_font_without_a_map_is_read_from_its_cmap():
    pdf = PdfBuilder()
    pdf.page.insert_font("F", fontbuffer=pymupdf.Font("cjk").buffer)
    pdf.draw_lines(72, 100, "春天水位很高", font="F")
    pdf.document.xref_set_key(pdf.page.get_fonts()[0][0], "ToUnicode", "null")
    assert read_lines(pdf) == ["春天水位很高"]


@pytest.mark.parametrize("seed", range(20))
def test_damaged_font_does_not_affect_the_other_text(seed):
    rng, pdf = random.Random(seed), PdfBuilder()
    font = add_bitmap_font(pdf.document, {code: chr(code) for code in b"Word"}, em_pixels=20)
    values = [
        "null",
        "-7",
        "99999999999",
        "(text)",
        "/A#00#ff",
        "[]",
        "[0 0 0 0 0 0]",
        "[300/a87 -5/#e9 87/#ff 1/uD800]",
    ]
    keys = ["FontMatrix", "Widths", "FirstChar", "LastChar", "Encoding/Differences", "CharProcs/a87", "ToUnicode"]
    for key in rng.sample([*keys, "BaseFont", "Name", "FontBBox", "Subtype"], 2):
        pdf.document.xref_set_key(font, key, rng.choice(values))
    name = rng.choice(["F", "F#e9"])
    write_page(
        pdf, f"BT/H 10 Tf 72 700 Td(Intact)Tj 0 -300 Td/{name} 1 Tf[(Wo)-9(rd\\1)]TJ ET".encode(), **{name: font}
    )
    assert "Intact" in read_lines(pdf)


def test_corrections_apply_in_forms_and_after_the_font_cache_is_emptied():
    pdf = PdfBuilder()
    font = add_object(pdf.document, format_font("Helvetica", "/Encoding<</Differences[1/f_t]>>"))
    form = f"<</Subtype/Form/BBox[0 0 600 800]/Resources<</Font<</F {font} 0 R>>>>>>"
    form = add_object(pdf.document, form, b"BT/F 10 Tf 72 700 Td(o\1en)Tj ET")
    for _ in range(2):
        write_page(pdf.add_page(), b"/X Do")
        pdf.document.xref_set_key(pdf.page.xref, "Resources/XObject", f"<</X {form} 0 R>>")
    document = pymupdf.open(stream=pdf.document.tobytes())
    for page in document.pages(1):
        assert [line.text for line in parse_page(page).visible] == ["often"]
        pymupdf.TOOLS.store_shrink(100)
