"""Seeded mutations of what fonts state about their glyphs. None may raise, or affect the text of another font."""

import random

import pymupdf
import pytest

from finepdfs_assets.stages.extract.glyph_identity.glyph_names import resolve_glyph_name
from finepdfs_assets.stages.extract.glyph_identity.repair import correct_garbled_fonts
from finepdfs_assets.stages.extract.glyph_identity.scaled_content import scale_content
from finepdfs_assets.stages.extract.parse import parse_page
from finepdfs_assets.stages.extract.salvage.encoding_inference import has_two_byte_codes, infer_encoding, unpack_codes
from finepdfs_assets.stages.extract.salvage.to_unicode import format_to_unicode, read_to_unicode
from tests.layout.pdfs import PdfBuilder, generate_paragraph
from tests.stages.extract.glyph_identity.fonts import (
    add_bitmap_font,
    add_object,
    draw_anonymous_text,
    embed_program,
    write_page,
)

UNICODE_MAP = (
    b"begincmap 1 begincodespacerange <00> <ff> endcodespacerange 3 beginbfchar <57> <00660069> <6f> <d835dc65d835dc65>"
    b" <01> <f0b1> endbfchar 2 beginbfrange <61> <7a> <0391> <02> <04> [<0041> <0000> <d800>] endbfrange endcmap"
)
MAP_TOKENS = [
    b"<",
    b">",
    b"[",
    b"]",
    b"<>",
    b"<ffff>",
    b"ffffffff",
    b"d800",
    b" beginbfrange ",
    b"/Identity-H usecmap ",
]
NAME_PARTS = "uni u D800 110000 0041 F6BE _ . a f one bb cal not n text big wide alt 1 65 sum alef final #00 #ff #c3#a9"
FONT_NAMES = ["CMMI10", "CMEX10", "Symbol", "Wingdings", "AdvPi1", "STIXMath", "CambriaMath", "Text", "A#ff+#e9Math"]
NUMBERS = [b"0", b"-1", b"1e9", b"99999999999", b"0.000001", b"255", b"256"]


def mutate_bytes(rng, source, tokens):
    data = bytearray(source)
    for _ in range(rng.randint(1, 6)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 2, 9])
        data[start:end] = rng.choice([b"", rng.randbytes(1), rng.choice(tokens), data[start:end] * 30])
    return bytes(data)


def generate_glyph_name(rng):
    return "".join(rng.choices(NAME_PARTS.split(), k=rng.choice([1, 2, 3, 4, 30])))


def generate_differences(rng):
    codes = [*b"Word", 0, 1, 255, 256, -3]
    return f"[{''.join(f' {code}/{generate_glyph_name(rng)}' for code in rng.sample(codes, 5))}]"


def mutate_stream(rng, document, xref, tokens):
    document.update_stream(xref, mutate_bytes(rng, document.xref_stream(xref), tokens))


def draw_simple_font(rng):
    pdf = PdfBuilder()
    descriptor = embed_program(pdf.document) if rng.random() < 0.7 else "null"
    source = f"<</Subtype/Type1/BaseFont/{rng.choice(FONT_NAMES)}/Encoding<<>>/FontDescriptor {descriptor}>>"
    font = add_object(pdf.document, source)
    pdf.document.xref_set_key(font, "Encoding/Differences", generate_differences(rng))
    pdf.document.xref_set_key(
        font, rng.choice(["FirstChar", "LastChar"]), rng.choice(NUMBERS).decode().replace("e", "")
    )
    unicode_map = add_object(pdf.document, "<<>>", mutate_bytes(rng, UNICODE_MAP, MAP_TOKENS))
    pdf.document.xref_set_key(font, "ToUnicode", f"{unicode_map} 0 R")
    return write_page(pdf, rb"BT/F 10 Tf 72 400 Td(Word \1\2\3\4\377)Tj ET", F=font)


def draw_type3_font(rng):
    pdf = PdfBuilder()
    matrix = b" ".join(rng.choice([b"1", b"-1", b"0", b"0.001", b"1000000"]) for _ in range(4)).decode()
    characters = {code: chr(code) for code in b"Word"}
    font = add_bitmap_font(pdf.document, characters, em_pixels=20, matrix=rng.choice([matrix, "1 0 0 -1"]))
    mutate_stream(rng, pdf.document, font - rng.randint(1, 4), [*NUMBERS, b" BT/F 1 Tf(W)Tj ET "])
    content = mutate_bytes(rng, rb"[(Wo)-9(rd\1)]TJ q/F 2 Tf<57>Tj Q", [b"(", b")", b"[", b"\\", b" ID ", *NUMBERS])
    return write_page(pdf, b"BT/F 1 Tf 72 400 Td%b ET" % content, F=font)


def draw_composite_font(rng):
    name = rng.choice(FONT_NAMES)
    pdf = draw_anonymous_text(["Words of a font"], seed=rng.random(), name=name, declare=lambda encoding: encoding)
    streams = [xref for xref in range(1, pdf.document.xref_length()) if pdf.document.xref_is_stream(xref)]
    for xref in streams[:-1]:
        mutate_stream(rng, pdf.document, xref, MAP_TOKENS)
    return pdf


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("draw_font", [draw_simple_font, draw_type3_font, draw_composite_font])
def test_mutated_font_does_not_affect_the_other_text(draw_font, seed):
    pdf = draw_font(random.Random(seed))
    [xref] = pdf.page.get_contents()
    pdf.document.update_stream(xref, b"BT/H 10 Tf 72 800 Td(Intact)Tj ET " + pdf.document.xref_stream(xref))
    with pymupdf.open(stream=pdf.document.tobytes()) as document:
        assert "Intact" in [line.text for line in parse_page(document[0]).visible]
        correct_garbled_fonts(document[0])
        assert "Intact" in [line.text for line in parse_page(document[0]).visible]


@pytest.mark.parametrize("seed", range(3))
def test_entries_of_a_mutated_map_survive_formatting(seed):
    rng = random.Random(seed)
    for _ in range(50):
        encoding = read_to_unicode(mutate_bytes(rng, UNICODE_MAP, MAP_TOKENS))
        assert read_to_unicode(format_to_unicode(encoding, 2)) == encoding


@pytest.mark.parametrize("seed", range(3))
def test_any_glyph_name_resolves_to_encodable_text(seed):
    rng = random.Random(seed)
    for name in [*(generate_glyph_name(rng) for _ in range(300)), "sum" + "text" * 2000, "\udcff", "a\0"]:
        text = resolve_glyph_name(name, rng.random() < 0.5)
        assert text.encode().decode() == text
        assert len(text) <= len(name)


@pytest.mark.parametrize("seed", range(3))
def test_encoding_of_mutated_codes_has_text_for_each_entry(seed):
    rng = random.Random(seed)
    source = generate_paragraph(seed).encode(rng.choice(["ascii", "utf-16-be"]))
    runs = [mutate_bytes(rng, word, [b"\0", b"\xff"]) if rng.random() < 0.3 else word for word in source.split(b"e")]
    is_two_byte = has_two_byte_codes(runs)
    words = [unpack_codes(run, is_two_byte) for run in runs]
    assert all(infer_encoding(words, is_two_byte, rng.random() < 0.5, [read_to_unicode(UNICODE_MAP)]).values())


@pytest.mark.parametrize("unit", [b"\\(", b"(", b"[(", b"[1 ", b"/F ", b"<a"])
def test_long_unterminated_operand_is_left_unchanged(unit):
    content = b"(" + unit * 100_000
    assert scale_content(content, {b"F": 2}) == content


@pytest.mark.parametrize("matrix", ["1 0 0 1", "1000000 0 0 1"])
def test_glyph_far_larger_than_its_font_is_not_rendered(matrix):
    pdf = PdfBuilder()
    font = add_bitmap_font(pdf.document, {code: chr(code) for code in b"Word"}, em_pixels=20, matrix=matrix)
    pdf.document.update_stream(font - 1, b"9 0 0 0 9999999 9999999 d1 0 0 9999999 9999999 re f")
    write_page(pdf, b"BT/H 10 Tf 72 800 Td(Intact)Tj/F 1 Tf 0 -400 Td(Wor)Tj ET", F=font)
    with pymupdf.open(stream=pdf.document.tobytes()) as document:
        assert parse_page(document[0]).visible[0].text == "Intact"
