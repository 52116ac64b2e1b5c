"""Formulas in the base fonts, as word processors and equation editors draw them."""

import random
import re
from collections import Counter

import pytest

from finepdfs_assets.formats.latex import FORMULA
from finepdfs_assets.layout.analysis import analyze_layout
from finepdfs_assets.layout.math.grids import MAX_COLUMNS
from finepdfs_assets.layout.math.markup import remove_formula_markup, render_inline_formulas, wrap_formula
from finepdfs_assets.stages.extract.parse import extract_page_texts, parse_page
from tests.layout.math.balance import has_balanced_groups
from tests.layout.pdfs import PdfBuilder, generate_paragraph

ROMAN, ITALIC, SYMBOL = "tiro", "tiit", "symb"


def draw_glyphs(page, glyphs):
    """Draw each (text, font, x, y, size) in turn."""
    for text, font, x, y, size in glyphs:
        page.insert_text((x, y), text, fontname=font, fontsize=size)


def extract_text(builder):
    return extract_page_texts([parse_page(page) for page in builder.document])[0].text


def build_equation(rotation=0):
    """Return a page with a numbered equation that is drawn font by font."""
    builder = PdfBuilder()
    builder.draw_paragraphs(72, 100, generate_paragraph(1), font=ROMAN, width=110)
    letters = [("y", ITALIC, 250, 170, 10), ("x", ITALIC, 271, 163.5, 10), ("n", ITALIC, 272.5, 177.5, 10)]
    others = [("2", ROMAN, 276, 159.5, 6), ("=", SYMBOL, 258, 170, 10), ("(4)", ROMAN, 480, 170, 10)]
    draw_glyphs(builder.page, letters + others)
    builder.page.draw_line((270, 167.5), (280, 167.5), width=0.4)
    builder.draw_paragraphs(72, 205, generate_paragraph(2), font=ROMAN, width=110)
    if rotation:
        rotated = PdfBuilder(0)
        page = rotated.document.new_page(width=842, height=842)
        page.show_pdf_page(page.rect, builder.document, rotate=rotation)
        return rotated
    return builder


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_equation_drawn_font_by_font_is_one_display_formula(rotation):
    assert "\n\n$$y=\\frac{x^{2}}{n} \\tag{4}$$\n\n" in extract_text(build_equation(rotation))


def test_display_formula_is_a_labelled_block():
    (layout,) = analyze_layout([parse_page(build_equation().page).geometry])
    (block,) = [block for block in layout.blocks if block.label == "formula"]
    assert block.text == r"$$y=\frac{x^{2}}{n} \tag{4}$$"
    assert block.bbox[1] < 160 < 177 < block.bbox[3]


def test_covered_glyph_stays_out_of_its_formula():
    builder = build_equation()
    draw_glyphs(builder.page, [("+", SYMBOL, 284, 170, 10), ("qqq", ITALIC, 294, 170, 10)])
    builder.page.draw_rect((292, 160, 312, 174), color=None, fill=(0, 0, 0))
    assert r"\frac{x^{2}}{n}+" in extract_text(builder)
    assert "qq" not in extract_text(builder)


def test_fraction_drawn_after_its_sentence_is_inserted():
    builder = PdfBuilder()
    builder.draw_lines(72, 200, "Stir in 1")
    builder.draw_lines(108, 200, "    spoons of sugar until it has dissolved.")
    draw_glyphs(builder.page, [("2", "helv", 110, 195, 7), ("3", "helv", 110, 204, 7)])
    builder.page.draw_line((109.5, 197), (114.5, 197), width=0.4)
    assert extract_text(builder) == r"Stir in $1\frac{2}{3}$ spoons of sugar until it has dissolved."


def test_underlined_total_and_italic_statistics_are_not_formulas():
    builder = PdfBuilder()
    draw_glyphs(builder.page, [("125", ROMAN, 300, 200, 10), ("250", ROMAN, 300, 212, 10)])
    builder.page.draw_line((300, 202), (315, 202), width=0.5)
    draw_glyphs(builder.page, [("The sample (", ROMAN, 72, 300, 10), ("n", ITALIC, 124, 300, 10)])
    draw_glyphs(builder.page, [(" = 12) was small.", ROMAN, 129, 300, 10)])
    assert "$" not in extract_text(builder)


def test_prices_are_escaped_only_where_they_could_be_delimiters():
    assert render_inline_formulas("From $5 to $10") == "From $5 to $10"
    assert render_inline_formulas("Set $HOME$ first") == r"Set \$HOME\$ first"
    assert render_inline_formulas(f"Pay $5 or x{wrap_formula('y')}2") == r"Pay \$5 or x $y$ 2"


def test_formula_counts_as_readable_text_except_for_its_unmapped_glyphs():
    text = remove_formula_markup("Let " + wrap_formula("\\alpha_{i}+\\text{\ufffd}" * 3))
    assert re.fullmatch("Let [a-z ]+\ufffd{3}", text)


def build_raw_page(content, width=600, height=800):
    builder = PdfBuilder(0)
    page = builder.page = builder.document.new_page(width=width, height=height)
    for font in (ITALIC, SYMBOL):
        page.insert_text((0, 0), " ", fontname=font)
    builder.document.update_stream(page.get_contents()[-1], content.encode("latin-1"))
    return builder


def format_glyph(text, font, x, y, size):
    return f"BT /{font} {size} Tf {x:.2f} {y:.2f} Td <{text.encode('latin-1').hex()}> Tj ET\n"


def extract_line_text(builder):
    return render_inline_formulas(" ".join(line.text for line in parse_page(builder.page).geometry.lines))


def test_accent_that_is_stretched_by_its_font_size_spans_its_letters():
    """LibreOffice widens an accent in this way."""
    content = "q 300 Tz " + format_glyph("^", ITALIC, 100.3, 501, 10) + "Q " + format_glyph("xyz", ITALIC, 100, 500, 10)
    content += format_glyph("=", SYMBOL, 115, 500, 10) + format_glyph("n", ITALIC, 123, 500, 10)
    assert extract_line_text(build_raw_page(content)) == r"$\widehat{xyz}=n$"


def test_operation_within_one_italic_span_is_a_formula():
    content = format_glyph("c=a+b", ITALIC, 100, 500, 10) + format_glyph("=", SYMBOL, 100, 400, 10)
    assert "$c=a+b$" in extract_line_text(build_raw_page(content))


def test_marks_of_a_plot_do_not_displace_a_fraction_bar():
    content = "".join(f"{100 + index % 50 * 6} {600 + index // 50 * 4} 3 1 re f\n" for index in range(2000))
    content += format_glyph("=", SYMBOL, 100, 300, 10) + format_glyph("x", ITALIC, 110, 306, 10)
    content += "110 302.3 5 0.4 re f\n" + format_glyph("n", ITALIC, 110, 293, 10)
    assert r"=\frac{x}{n}" in extract_line_text(build_raw_page(content))


def test_sparse_matrix_has_a_linear_number_of_cells():
    count = 300
    content = format_glyph("=", SYMBOL, 5, 700, 4) + format_glyph("(", SYMBOL, 10, 500, 2000)
    content += "".join(format_glyph("a", SYMBOL, 700 + 6 * index, 400 + 4 * index, 4) for index in range(count))
    text = extract_line_text(build_raw_page(content + format_glyph(")", SYMBOL, 2600, 500, 2000), 3400, 2400))
    assert text.count("alpha") + text.count("α") == count
    assert count < text.count("&") <= count * MAX_COLUMNS


def test_page_with_many_bars_among_many_glyphs_remains_plain_text():
    content = format_glyph("=", SYMBOL, 5, 500, 4) + format_glyph("ab" * 1000, SYMBOL, 10, 500, 4)
    content += "".join(f"8 {505 + index / 50} {4800 + index} 0.1 re f\n" for index in range(200))
    assert extract_line_text(build_raw_page(content, 5200)).replace(" ", "") == "=" + "αβ" * 1000


def test_fractions_nested_a_thousand_deep_keep_every_symbol():
    depth = 1000
    content = format_glyph("=", SYMBOL, 5, 20 + 12 * depth, 10)
    for level in range(depth + 1):
        y = 10 + 12 * level
        content += format_glyph("x", ITALIC, 1047.8, y, 10)
        content += f"{1047.5 - level} {y + 8} {5 + 2 * level} 0.4 re f\n"
    text = extract_line_text(build_raw_page(content, 2100, 12 * depth + 100))
    assert text.count("x") - text.count("matrix") == depth + 1
    assert all(has_balanced_groups(display or inline) for display, inline in FORMULA.findall(text))


def test_page_beyond_the_glyph_limit_remains_plain_text():
    rows = [format_glyph("a=b+" * 100, SYMBOL, 10, 10 + 5 * row, 4) for row in range(250)]
    text = "".join(line.text for line in parse_page(build_raw_page("".join(rows), 1200, 1300).page).geometry.lines)
    assert text == "α=β+" * 25_000


@pytest.mark.parametrize("seed", range(25))
def test_scattered_glyphs_give_balanced_latex_and_are_all_kept(seed):
    rng = random.Random(seed)
    content, letters = "", Counter()
    for index in range(120):
        x, y = 100 + index % 30 * 7 + rng.uniform(-2, 2), 500 - index // 30 * 22 + rng.choice([0, 0, 0, 4, -3, 8, -8])
        if rng.random() < 0.5:
            letters[letter := rng.choice("JKQWZ")] += 1
            content += format_glyph(letter, ITALIC, x, y, rng.choice([10, 10, 7, 5]))
        else:
            content += format_glyph(
                rng.choice("=+()[]{}|\xe5\xf2\xd6\xa2\xae\xe6\xe8%&#_"), SYMBOL, x, y, rng.choice([10, 10, 7, 20])
            )
        if rng.random() < 0.15:
            content += f"{x - 1} {y + rng.choice([-2, 9])} {rng.choice([8, 15, 30])} 0.4 re f\n"
    text = extract_line_text(build_raw_page(content))
    assert Counter(re.findall("[JKQWZ]", text)) == letters
    assert all(has_balanced_groups(display or inline) for display, inline in FORMULA.findall(text))
