"""Word gaps, repeated runs, ruby, and raised and lowered characters."""

import random

import pymupdf
import pytest

from finepdfs_assets.stages.extract.parse import parse_page
from finepdfs_assets.stages.extract.postprocess.characters import clean_text
from tests.layout.pdfs import PdfBuilder, generate_paragraph
from tests.stages.extract.glyph_identity.fonts import write_page


def extract_content(content):
    return write_page(PdfBuilder(), b"BT/H 10 Tf 72 600 Td %b ET" % content.encode()).extract_text()


@pytest.mark.parametrize("gap", [90, 110, 140])
def test_tight_word_gaps_are_spaces(gap):
    text = generate_paragraph(gap, 9)
    assert extract_content(f"[({text.replace(' ', f')-{gap}(')})]TJ") == text


def test_line_of_which_only_some_gaps_are_too_tight_is_repaired_with_its_paragraph():
    first = "[(Composition)-130(of)-130(the)-130(orchard)-130(and)-130(its)]TJ"
    second = "[(trees)-155(in)-140(the)-160(spring)-155(of)-135(the)-155(year.)]TJ"
    expected = "Composition of the orchard and its trees in the spring of the year."
    assert extract_content(f"{first} 0 -12 Td{second}").split() == expected.split()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("jitter", [40, 90])
def test_long_word_with_uneven_kerning_stays_whole(seed, jitter):
    rng, word = random.Random(seed), "Grundstücksverkehrsgenehmigung".replace("ü", "ue")
    assert extract_content(f"[{''.join(f'({char}){rng.randint(-jitter, jitter)}' for char in word)}]TJ") == word


def test_accent_that_is_drawn_before_its_letter_does_not_split_the_word():
    assert extract_content("[(The pr)-200(\\264)533(emi)-200(\\140)533(ere is over)]TJ") == "The prémière is over"


def test_symbol_that_is_drawn_in_a_second_pass_returns_to_its_line():
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, "Apples are sold      and pears are not", "The next line is here")
    pdf.draw_glyphs(145, 200, ["☑"], size=10)
    assert pdf.extract_text().startswith("Apples are sold [x] and pears are not")


@pytest.mark.parametrize("control", ["\\n", "\\r\\n", "\\t"])
def test_line_break_in_actual_text_is_a_space(control):
    text = extract_content(f"(The trees are)Tj/Span<</ActualText({control})>>BDC( )Tj EMC(staked in autumn.)Tj")
    assert text == "The trees are staked in autumn."


@pytest.mark.parametrize("offsets", [[(0, 0), (0.3, 0), (0, 0.3), (0.3, 0.3)], [(1, 1), (0, 0)]])
@pytest.mark.parametrize(
    ("runs", "font"), [(["名称", "：", "南坡苗圃", "第二区"], "china-s"), (["Hall ", "will ", "fill ", "up"], "helv")]
)
def test_runs_that_are_drawn_several_times_are_read_once(runs, font, offsets):
    pdf, x = PdfBuilder(), 72
    for run in runs:
        for dx, dy in offsets if len(run) > 1 else offsets[:1]:
            pdf.draw_lines(x + dx, 200 + dy, run, font=font)
        x += pymupdf.get_text_length(run, font, 10)
    assert pdf.extract_text() == "".join(runs)


@pytest.mark.parametrize(
    ("ruby", "size", "is_removed"), [("かじゅえん", 5, True), ("かじゅえん", 10, False), ("注意", 5, False)]
)
def test_only_small_kana_above_ideographs_are_ruby(ruby, size, is_removed):
    pdf = PdfBuilder()
    pdf.draw_lines(72, 200, "春の", font="japan")
    pdf.draw_lines(92, 190, ruby, font="japan", size=size)
    pdf.draw_lines(92, 200, "果樹園に行きます。", font="japan")
    assert (ruby not in pdf.extract_text()) == is_removed
    assert not is_removed or pdf.extract_text() == "春の果樹園に行きます。"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Pure H_2_O holds H^+^ and SO_4_^2-^ ions", "Pure H₂O holds H⁺ and SO₄²⁻ ions"),
        ("It is kept at 4^o^C or at 37 ^0^C all day", "It is kept at 4°C or at 37 °C all day"),
        ("The slope is 45^o^ on the 1^o^ andar", "The slope is 45° on the 1º andar"),
        ("The 4^th^ value of the V_max_ column", "The 4th value of the Vmax column"),
    ],
)
def test_raised_and_lowered_characters_take_their_unicode_forms(source, expected):
    content, rise = "", 0
    for character in source:
        if character in "^_":
            rise = 0 if rise else {"^": 3.5, "_": -1.5}[character]
        else:
            content += f"/H {6.5 if rise else 10} Tf {rise} Ts({character})Tj"
    pdf = write_page(PdfBuilder(), f"BT 72 600 Td{content} ET".encode())
    assert [line.text for line in parse_page(pymupdf.open(stream=pdf.document.tobytes())[0]).visible] == [expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("果园于2009 年4 月建成，共有360 棵", "果园于2009年4月建成，共有360棵"),
        ("2011 年使用Debian Linux 系统", "2011年使用Debian Linux系统"),
        ("见表3 所示", "见表3所示"),
        *[
            (text, text)
            for text in ("果园于 2009 年建成", "1.2 概述", "表1 果园面积", "第3章 概述", "| 果园A | 面积 |")
        ],
        ("Технiчнi правила i є в Linux-системi", "Технічні правила і є в Linux-системі"),
        ("a \u0338= b and x ↦→ y", "a ≠ b and x ↦ y"),
    ],
)
def test_one_sided_spaces_and_composed_symbols_are_normalized(text, expected):
    assert clean_text(text) == expected
