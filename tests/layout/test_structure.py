"""Headings, lists, listings, verse, slides and figure labels."""

import pymupdf
import pytest

from finepdfs_assets.layout.compose import compose_pages
from finepdfs_assets.layout.page import Line, PageGeometry
from tests.layout.pdfs import PdfBuilder, generate_paragraph, wrap_text

CODE = [
    "def count_trees(rows):",
    "    total = 0",
    "    for row in rows:",
    "        total += len(row)",
    "    return total",
]


def format_code(lines):
    return "\n".join(["```", *lines, "```"])


@pytest.mark.parametrize(
    ("headings", "font", "size"),
    [
        (["2 FIELD METHODS", "3 MAIN RESULTS"], "tiro", 9.5),
        (["2.1. Counting the trees", "2.2. Marking the trees"], "tiit", 10),
        (["Counting the trees", "Marking the trees"], "tibo", 10),
    ],
)
def test_headings_in_the_size_of_the_body_are_found(headings, font, size):
    pdf, expected = PdfBuilder(), [generate_paragraph(9, 80)]
    y = pdf.draw_paragraphs(72, 150, *expected, font="tiro")
    for seed, heading in enumerate(headings):
        y = pdf.draw_lines(72, y + 8, heading, font=font, size=size)
        y = pdf.draw_paragraphs(72, y + 6, generate_paragraph(seed, 80), font="tiro")
        expected += [f"### {heading}", generate_paragraph(seed, 80)]
    assert pdf.extract_text().split("\n\n") == expected


def test_chart_has_neither_a_heading_nor_labels_in_the_text():
    pdf = PdfBuilder()
    pdf.draw_paragraphs(72, 120, generate_paragraph(1, 90))
    pdf.draw_lines(72, 250, "Most growers plant oak", font="hebo", size=11)
    pdf.draw_lines(72, 266, "Share of growers who plant each tree", font="heit", size=8.5)
    for index, (name, value) in enumerate([("Oak", 71), ("Elm", 40), ("Ash", 33), ("Yew", 12)]):
        y = 280 + 24 * index
        pdf.page.draw_rect((120, y, 120 + 3 * value, y + 16), fill=(0.6, 0.7, 0.9), color=None)
        pdf.draw_lines(95, y + 11, name, size=8)
        pdf.draw_lines(124 + 3 * value, y + 11, f"{value}%", size=8)
    pdf.draw_paragraphs(72, 410, generate_paragraph(2, 90))
    text = pdf.extract_text()
    assert "\n\nMost growers plant oak\n" in text
    assert text.endswith(f"\n\n{generate_paragraph(2, 90)}")


def test_tick_labels_on_a_scan_are_not_spliced_into_the_text_beside_them():
    text = generate_paragraph(1, 50)
    lines = [
        Line(40, 150 + 15 * row, 40 + 5.5 * len(part), 162 + 15 * row, part)
        for row, part in enumerate(wrap_text(text, 40))
    ]
    lines += [
        Line(300 - 6 * len(str(value)), 150 + 30 * row, 300, 160 + 30 * row, str(value))
        for row, value in enumerate(range(100, -1, -25))
    ]
    lines += [Line(320 + 70 * column, 290, 344 + 70 * column, 300, str(2001 + 3 * column)) for column in range(4)]
    assert compose_pages([PageGeometry(1, 720, 540, lines)], "ocr")[0].text == text


def test_nested_items_are_indented_by_two_spaces_for_each_level():
    pdf = PdfBuilder()
    items = [(0, "1. Trees"), (1, "- Oak"), (2, "- Red oak"), (1, "- Elm"), (0, "2. Tools"), (1, "- Saw")]
    y = pdf.draw_paragraphs(72, 150, generate_paragraph(1))
    for level, text in items:
        y = pdf.draw_lines(72 + 18 * level, y, text)
    assert pdf.extract_text().split("\n\n")[1].split("\n") == ["  " * level + text for level, text in items]


def test_bullets_that_are_drawn_as_shapes_start_list_items():
    pdf = PdfBuilder()
    y = pdf.draw_paragraphs(72, 150, generate_paragraph(1))
    for seed in (2, 3):
        pdf.page.draw_circle((84, y - 3), 1.7, fill=(0, 0, 0), color=None)
        y = pdf.draw_lines(95, y, *wrap_text(generate_paragraph(seed, 25), 75))
    assert pdf.extract_text().split("\n\n")[1] == f"- {generate_paragraph(2, 25)}\n- {generate_paragraph(3, 25)}"


@pytest.mark.parametrize("number_x", [50, 65])
def test_listing_loses_its_line_numbers_and_keeps_its_indentation(number_x):
    pdf = PdfBuilder()
    y = pdf.draw_paragraphs(72, 150, generate_paragraph(1))
    for number, line in enumerate(CODE, 1):
        pdf.draw_lines(number_x, y, str(number), size=6)
        y = pdf.draw_lines(72 + 5.4 * (len(line) - len(line.lstrip())), y, line.lstrip(), font="cour", size=9)
    assert pdf.extract_text().split("\n\n")[1] == format_code(CODE)


def test_row_numbers_in_the_type_of_a_listing_are_its_data():
    pdf, rows = PdfBuilder(), [f"{number} oak {3 * number}" for number in range(1, 5)]
    pdf.draw_lines(72, pdf.draw_paragraphs(72, 150, generate_paragraph(1)), *rows, font="cour")
    assert pdf.extract_text().split("\n\n")[1] == format_code(rows)


def test_code_in_a_proportional_font_is_a_listing():
    pdf = PdfBuilder()
    y = pdf.draw_paragraphs(72, 150, generate_paragraph(1, 90), font="tiro") + 6
    for line in CODE:
        y = pdf.draw_lines(90 + 4.5 * (len(line) - len(line.lstrip())), y, line.lstrip(), size=9)
    assert pdf.extract_text().split("\n\n")[1].split() == format_code(CODE).split()


def test_code_in_a_proportional_font_on_a_fixed_grid_has_no_spaces_within_words():
    pdf, code = PdfBuilder(), [*CODE, "    if self.list is still:", "        raise self.first_list"]
    y = pdf.draw_paragraphs(72, 150, generate_paragraph(1)) + 6
    for row, line in enumerate(code):
        pdf.draw_on_grid(72, y + 11 * row, line, size=9)
    assert pdf.extract_text().split("\n\n")[1] == format_code(code)


def test_verse_keeps_its_lines():
    pdf = PdfBuilder()
    verse = [
        "The river runs below the mill",
        "And turns the wheel by night and day,",
        "The miller sleeps upon the hill",
        "While all his barley blows away.",
    ]
    pdf.draw_lines(110, pdf.draw_paragraphs(72, 150, generate_paragraph(1)) + 8, *verse)
    assert pdf.extract_text().split("\n\n")[1].split("\n") == verse


@pytest.mark.parametrize(("width", "height", "numbers"), [(400, 300, [3, 4]), (300, 400, [1, 2, 3, 4])])
def test_only_the_last_step_of_a_slide_build_up_is_kept(width, height, numbers):
    pdf, items = PdfBuilder(page_count=0), ["- Fell the elm", "- Saw the timber", "- Stack the planks"]
    for shown in (items[:1], items[:2], items, [*items[:2], "- Sell the planks"]):
        pdf.add_page(width, height).draw_lines(30, 110, "Winter work", size=16)
        pdf.draw_lines(40, 150, *shown, pitch=2)
    assert [page.number for page in pdf.extract_pages()] == numbers


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_rotated_phrase_is_kept(angle):
    pdf = PdfBuilder()
    pdf.draw_paragraphs(72, 150, generate_paragraph(1))
    pdf.draw_lines(300, 500, "Carts stay in the yard", rotate=angle)
    assert pdf.extract_text().split("\n\n") == [generate_paragraph(1), "Carts stay in the yard"]


@pytest.mark.parametrize("page_rotation", [0, 90])
@pytest.mark.parametrize("angle", [8, 30, -45, 120])
def test_oblique_paragraphs_are_kept(angle, page_rotation):
    pdf, morph = PdfBuilder(), (pymupdf.Point(300, 520), pymupdf.Matrix(angle))
    pdf.draw_paragraphs(72, 120, generate_paragraph(0, 90))
    pdf.draw_paragraphs(200, 480, generate_paragraph(1, 25), generate_paragraph(2, 25), width=45, morph=morph)
    pdf.page.set_rotation(page_rotation)
    assert pdf.extract_text().split("\n\n") == [
        generate_paragraph(0, 90),
        generate_paragraph(1, 25),
        generate_paragraph(2, 25),
    ]


def test_oblique_notice_across_the_text_is_a_watermark():
    pdf, text = PdfBuilder(), generate_paragraph(1, 400)
    pdf.draw_paragraphs(72, 120, text)
    notice = ["This copy is licensed to Jane Roe of Leeds", "and may not be given to any other reader"]
    pdf.draw_lines(150, 300, *notice, size=14, morph=(pymupdf.Point(280, 300), pymupdf.Matrix(40)))
    assert pdf.extract_text() == text


@pytest.mark.parametrize("address", ["jane.roe@example.org", "{jane, john}@example.org", "https://example.org/trees"])
def test_lone_monospaced_address_is_not_code(address):
    pdf = PdfBuilder()
    pdf.draw_lines(200, 150, address, font="cour")
    pdf.draw_paragraphs(72, 200, generate_paragraph(1))
    assert pdf.extract_text().split("\n\n") == [address, generate_paragraph(1)]
