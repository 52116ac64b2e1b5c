"""Glyphs that only their shapes or their text identify, and Type 3 fonts in pixel units."""

import random

import pymupdf
import pytest

from finepdfs_assets.stages.extract.glyph_identity.scaled_content import scale_content
from finepdfs_assets.stages.extract.parse import parse_page
from tests.layout.pdfs import PdfBuilder, generate_paragraph, wrap_text
from tests.stages.extract.glyph_identity.fonts import (
    add_bitmap_font,
    add_object,
    add_unicode_map,
    draw_anonymous_text,
    write_page,
)
from tests.stages.extract.route.pages import PROSE, extract_document

ENGLISH = "In July 1907, Illinois sold 4,386 oil wells (about 25%) to Oxford; “Why not?” he asked. It’s 0.5 km away!"
RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю. В 1930 году Москва была большим городом."
TEX_CODES = {"ﬁ": 12, "ﬂ": 13, "“": 92, "”": 34, "–": 123, "’": 39}


@pytest.mark.parametrize("font", ["tiro", "helv", "tibi"])
@pytest.mark.parametrize("text", [ENGLISH, RUSSIAN])
def test_font_that_states_nothing_is_read_by_shape(text, font):
    assert draw_anonymous_text(wrap_text(text, 60), font).extract_text() == text


def test_unmapped_glyphs_among_mapped_ones_are_read_by_shape():
    def omit_glyphs(true_map):
        return {code: character for code, character in true_map.items() if character not in "ﬁﬂ’"}

    pdf = draw_anonymous_text(["The ﬁrst ﬂowers aren’t open"], declare=omit_glyphs)
    assert pdf.extract_text() == "The first flowers aren’t open"


def test_glyphs_of_an_unknown_script_stay_unknown():
    pdf = PdfBuilder()
    pdf.page.insert_font("F", fontbuffer=pymupdf.Font("cjk").buffer)
    pdf.draw_lines(72, 100, "这条河发源于北方的丘陵流经城镇最后注海", font="F")
    pdf.document.subset_fonts()
    pdf.document.xref_set_key(pdf.page.get_fonts()[0][0], "ToUnicode", "null")
    assert parse_page(pymupdf.open(stream=pdf.document.tobytes())[0]).visible[0].text == "\ufffd" * 19


@pytest.mark.parametrize("offset", [0, -29])
def test_glyph_order_of_a_missing_program_is_inferred_from_the_text(offset):
    pdf, text = PdfBuilder(), generate_paragraph(1, 12)
    font = (
        f"<</Type/Font/Subtype/Type0/BaseFont/Sans/ToUnicode {add_unicode_map(pdf.document, {})}"
        "/Encoding/Identity-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType2"
        "/BaseFont/Sans/DW 500/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)>>/FontDescriptor<</Flags 32>>>>]>>"
    )
    codes = "".join(f"{ord(character) + offset:04x}" for character in text)
    assert write_page(pdf, f"BT/F 10 Tf 72 700 Td<{codes}>Tj ET".encode(), F=font).extract_text() == text


def draw_tex_page(heading, lines, em_pixels, is_flipped):
    """Draw as Distiller does from the output of dvips: at size 1 in pixel units, with kerns and without spaces."""
    pdf, rng, sign = PdfBuilder(), random.Random(0), -1 if is_flipped else 1
    fonts, content = {}, f"BT {10 / em_pixels} 0 0 {sign * 10 / em_pixels} 72 700 Tm"
    for name, face, scale, texts in (("B", "tibo", 1.44, [heading]), ("R", "tiro", 1, lines)):
        characters = {
            TEX_CODES.get(character, ord(character)): character for character in "".join(texts).replace(" ", "")
        }
        fonts[name] = add_bitmap_font(pdf.document, characters, face, round(em_pixels * scale), f"1 0 0 {sign}")
        for text in texts:
            elements = [
                f"{-330 * em_pixels}"
                if char == " "
                else f"<{TEX_CODES.get(char, ord(char)):02x}>{rng.choice([0, 1000, -1000])}"
                for char in text
            ]
            content += f"/{name} 1 Tf[{' '.join(elements)}]TJ 0 {-sign * 1.2 * scale**2 * em_pixels} Td"
    return write_page(pdf, f"{content} ET".encode(), **fonts)


@pytest.mark.parametrize(("em_pixels", "is_flipped"), [(42, True), (83, False)])
def test_type3_font_in_pixel_units_gives_words_sizes_and_weights(em_pixels, is_flipped):
    text = (
        "It’s hard to ﬁnd a “better” ﬂower in rows 12–60 of the garden, where 1.7 million of them grow in the summer."
    )
    pdf = draw_tex_page("Flower Beds", wrap_text(text, 40), em_pixels, is_flipped)
    document = pymupdf.open(stream=pdf.document.tobytes())
    before = document[0].get_pixmap(dpi=20, colorspace="gray").samples
    heading, *lines = parse_page(document[0]).visible
    assert (heading.text, heading.bold, heading.size) == ("Flower Beds", True, pytest.approx(14.4, rel=0.06))
    assert " ".join(line.text for line in lines) == text.replace("ﬁ", "fi").replace("ﬂ", "fl")
    assert [(line.bold, line.size) for line in lines] == [(False, pytest.approx(10, rel=0.06))] * 3
    assert list(document[0].get_pixmap(dpi=20, colorspace="gray").samples) == pytest.approx(list(before), abs=60)


def test_page_with_scaled_fonts_is_routed_as_text():
    pdf = draw_tex_page("Flower Beds", wrap_text(PROSE["English"], 70), em_pixels=42, is_flipped=True)
    extraction = extract_document(pdf.document)
    assert [route.route for route in extraction.routes] == ["text"]
    assert extraction.pages[0].text.endswith(f"# Flower Beds\n\n{PROSE['English']}")


@pytest.mark.parametrize(("unknown", "is_garbled"), [("eaot", True), ("", False)])
def test_page_with_many_glyphs_that_stay_unknown_goes_to_ocr(unknown, is_garbled):
    pdf = PdfBuilder()
    declared = add_unicode_map(pdf.document, dict.fromkeys(range(1, 5), "\ue000"))
    font = f"<</Type/Font/Subtype/Type1/BaseFont/Serif/Encoding<</Differences[1/g1/g2/g3/g4]>>/ToUnicode {declared}>>"
    text = PROSE["English"].translate({ord(letter): code for code, letter in enumerate(unknown, 1)})
    content = "".join(f"<{line.encode().hex()}>'" for line in wrap_text(text, 70))
    write_page(pdf, f"BT/F 10 Tf 12 TL 72 700 Td{content} ET".encode(), F=font)
    assert extract_document(pdf.document).routes[0].needs_ocr == is_garbled


def test_type3_font_that_is_mostly_empty_glyphs_keeps_its_size():
    pdf = PdfBuilder()
    font = add_bitmap_font(pdf.document, {code: chr(code) for code in b"Word"}, matrix="0.015625 0 0 0.015625")
    pdf.document.xref_set_key(font, "CharProcs/g0", f"{add_object(pdf.document, '<<>>', b'0 0 0 0 0 0 d1')} 0 R")
    pdf.document.xref_set_key(font, "Encoding/Differences", f"[0{'/g0' * 32} 87/a87 100/a100 111/a111 114/a114]")
    write_page(pdf, b"BT/F 10 Tf 72 700 Td(Word)Tj ET", F=font)
    lines = parse_page(pymupdf.open(stream=pdf.document.tobytes())[0]).visible
    assert [(line.text, line.size) for line in lines] == [("Word", 10)]


def test_symbols_that_a_publisher_maps_to_other_characters_are_read_by_shape():
    pdf = PdfBuilder()
    font = add_bitmap_font(pdf.document, dict(enumerate("(+)=", 1)), matrix="0.015625 0 0 0.015625")
    pdf.document.xref_set_key(font, "BaseFont", "/AdvP4C4E74")
    pdf.document.xref_set_key(font, "ToUnicode", add_unicode_map(pdf.document, dict(enumerate("ðþÞ¼", 1))))
    document = pymupdf.open(stream=write_page(pdf, b"BT/F 10 Tf 72 700 Td<01020304>Tj ET", F=font).document.tobytes())
    parse_page(document[0])
    assert document[0].get_text().strip() == "(+)="


def test_scaling_changes_only_the_operands_of_the_scaled_font():
    content = b"/A 2 Tf q/B 1 Tf[(x)-40(/A 1 Tf)]TJ Q[(1\\)2(3))-40<31>]TJ BI ID /A 1 Tf EI [1 2]0 d"
    expected = (
        b"/Scaled41 8.000000 Tf q/B 1 Tf[(x)-40(/A 1 Tf)]TJ Q[(1\\)2(3)) -10.000 <31>]TJ BI ID /A 1 Tf EI [1 2]0 d"
    )
    assert scale_content(content, {b"A": 4}) == expected
