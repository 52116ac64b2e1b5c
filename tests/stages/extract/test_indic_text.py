"""Indic text from ActualText, and from glyphs that are stored in the order in which they are drawn."""

import pymupdf
import pytest

from finepdfs_assets.stages.extract.line_repair.vowel_signs import is_in_glyph_order, reorder_syllables
from finepdfs_assets.stages.extract.parse import parse_page
from finepdfs_assets.stages.extract.salvage.objects import MAX_STREAM_BYTES
from tests.layout.pdfs import PdfBuilder
from tests.stages.extract.glyph_identity.fonts import add_unicode_map, write_page


def draw_pages(mapping, *contents):
    """Return a document with each of `contents` on a page, in a font that has this `mapping` from ASCII codes."""
    pdf = PdfBuilder(page_count=0)
    unicode_map = add_unicode_map(pdf.document, {ord(code): text for code, text in mapping.items()})
    for content in contents:
        pdf.add_page()
        font = f"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode {unicode_map}>>"
        write_page(pdf, f"BT/F 10 Tf 72 600 Td {content} ET".encode(), F=font)
    return pymupdf.open(stream=pdf.document.tobytes())


def read_lines(document):
    return [line.text for page in document for line in parse_page(page).visible]


def format_cluster(text, codes):
    return f"/Span<</ActualText<FEFF{text.encode('utf-16-be').hex()}>>>BDC({codes})Tj EMC"


def test_cluster_whose_glyph_is_mapped_to_its_last_character_stays_whole_on_each_page():
    content = f"(m)Tj{format_cluster('ें', 'n')}( )Tj{format_cluster('कि', 'ki')}"
    document = draw_pages({"m": "म", "n": "ं", "k": "क", "i": "ि"}, content, "(Latin)Tj", content)
    contents = [page.read_contents() for page in document]
    assert read_lines(document)[::2] == ["में कि"] * 2
    assert [page.read_contents() for page in document] == contents


def test_content_that_is_too_long_to_edit_is_read_to_its_end():
    content = f"(m)Tj{format_cluster('कि', 'ki')}{' ' * MAX_STREAM_BYTES} 0 -20 Td(END)Tj"
    assert read_lines(draw_pages({"m": "म", "k": "क", "i": "ि"}, content))[-1] == "END"


def test_words_in_glyph_order_are_separated_and_reordered():
    mapping = {"i": "ि", "d": "द", "n": "न", "k": "क", "s": "स्", "t": "थ", "r": "र्", "m": "म"}
    content = f"[{'(idn)-250(istit)-250(kmr)-250' * 2}]TJ"
    assert read_lines(draw_pages(mapping, content)) == ["दिन स्थिथि कर्म दिन स्थिथि कर्म"]


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        ("अिधकाराें की सावर्भौम", "अधिकारों की सार्वभौम"),
        ("সদেসয্র মযর্াদা তঁার", "সদস্যের মর্যাদা তাঁর"),
        ("ਪਰ੍ਵਾਣ ਿਵਚ", "ਪ੍ਰਵਾਣ ਵਿਚ"),
        ("ேததி சைப", "தேதி சபை"),
    ],
)
def test_syllables_are_reordered(drawn, expected):
    assert reorder_syllables(drawn) == expected


@pytest.mark.parametrize(
    "text",
    [
        "किसान दिन विचार लिखना मिलन निकल",  # logical order, although a consonant follows each sign
        "भारि िथा िक प्रगति िो मिि",  # a font that maps a consonant to the sign
        "िदन िकसान िवचार िलखना िमलन \ufffd\ufffd",  # with unmapped conjuncts
    ],
)
def test_other_text_is_not_in_glyph_order(text):
    assert not is_in_glyph_order(text)
