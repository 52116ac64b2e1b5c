"""Which text in the page margins is omitted from the Markdown, and which is kept."""

import re

import pymupdf
import pytest

from tests.layout.pdfs import PdfBuilder, generate_paragraph, wrap_text


def extract_book_texts(page_count, draw_margins):
    """Return the text of each page of a PDF, after calling `draw_margins(pdf, number)` for each page."""
    pdf = PdfBuilder(page_count=0)
    for number in range(1, page_count + 1):
        pdf.add_page().draw_paragraphs(72, 120, generate_paragraph(number))
        draw_margins(pdf, number)
    return [page.text for page in pdf.extract_pages()]


@pytest.mark.parametrize("page_count", [1, 2, 7])
@pytest.mark.parametrize("template", ["{}", "- {} -", "Page {} of 40", "Seite {}", "{} / 40", "A-{}"])
def test_page_numbers_are_omitted(template, page_count):
    texts = extract_book_texts(page_count, lambda pdf, number: pdf.draw_lines(290, 800, template.format(number + 10)))
    assert texts == [generate_paragraph(number) for number in range(1, page_count + 1)]


def test_running_headers_are_omitted_even_if_they_alternate_or_name_the_section():
    def draw_margins(pdf, number):
        pdf.draw_lines(72, 50, "A History of Rivers" if number % 2 else generate_paragraph(-number, 3)[:-1], size=9)
        pdf.draw_lines(500, 50, str(number), size=9)
        pdf.draw_lines(72, 790, "Confidential", f"Printed on 3 May, sheet {number}", size=8)

    assert extract_book_texts(8, draw_margins) == [generate_paragraph(number) for number in range(1, 9)]


def test_isolated_numbers_in_the_body_are_kept():
    def draw_margins(pdf, number):
        pdf.draw_lines(290, 400, "42")
        pdf.draw_lines(290, 760, ["1987", "2004", "1911"][number - 1])
        pdf.draw_lines(290, 810, str(number))

    assert [text.split("\n\n")[1:] for text in extract_book_texts(3, draw_margins)] == [
        ["42", "1987"],
        ["42", "2004"],
        ["42", "1911"],
    ]


def test_footnotes_numbered_like_the_pages_are_kept():
    def draw_margins(pdf, number):
        pdf.draw_lines(72, 780, str(number), size=8)
        pdf.draw_lines(86, 780, generate_paragraph(-number, 4)[:-1], size=8)

    assert all(
        text.endswith(generate_paragraph(-number, 4)[:-1])
        for number, text in enumerate(extract_book_texts(5, draw_margins), 1)
    )


def test_pages_that_differ_only_in_their_numbers_are_kept_whole():
    pdf = PdfBuilder(page_count=0)
    statements = [
        [f"Annual statement {2015 + year}", f"Revenue was {100 + year} million.", "Approved by the board."]
        for year in range(6)
    ]
    for lines in statements:
        pdf.add_page().draw_lines(72, 60, *lines, pitch=2.5)
    assert [page.text.split("\n\n") for page in pdf.extract_pages()] == statements


def test_line_numbers_stamps_and_watermarks_are_omitted():
    pdf, text = PdfBuilder(), generate_paragraph(1, 260)
    end = pdf.draw_paragraphs(90, 120, text)
    pdf.draw_lines(55, 120, *map(str, range(1, round((end - 128) / 12.5) + 1)))
    pdf.draw_lines(25, 600, "Downloaded from an archive on the third of May by a reader", rotate=90)
    pdf.draw_lines(150, 400, "DRAFT", size=80, morph=(pymupdf.Point(300, 400), pymupdf.Matrix(45)))
    assert pdf.extract_text() == text


def test_no_page_of_a_long_document_is_lost():
    pdf = PdfBuilder(page_count=0)
    for number in range(1, 301):
        pdf.add_page().draw_lines(72, 120, generate_paragraph(number, 8))
    assert [(page.number, page.text) for page in pdf.extract_pages()] == [
        (n, generate_paragraph(n, 8)) for n in range(1, 301)
    ]


def test_header_and_footer_of_a_single_page_are_omitted_and_its_title_is_kept():
    pdf, paragraphs = PdfBuilder(), [generate_paragraph(seed, 90) for seed in range(6)]
    pdf.draw_lines(72, 44, "Review of Forest Science 8 (2011) 210-219", size=8)
    pdf.draw_lines(72, 95, "Timber of the Valley", size=18)
    pdf.draw_paragraphs(72, 130, *paragraphs, width=95)
    pdf.draw_lines(72, 808, "Downloaded from https://example.org on 3 May 2021", size=7)
    assert pdf.extract_text().split("\n\n") == ["# Timber of the Valley", *paragraphs]


@pytest.mark.parametrize("top", [30, 50, 80])
def test_body_that_reaches_the_edges_of_a_single_page_is_kept(top):
    pdf = PdfBuilder()
    pdf.draw_lines(72, top, "Dear Ms Roe,")
    pdf.draw_paragraphs(72, top + 22, generate_paragraph(1))
    pdf.draw_lines(72, pdf.draw_paragraphs(72, 760 - top, generate_paragraph(2)) + 4, "Please reply by Friday.")
    expected = ["Dear Ms Roe,", generate_paragraph(1), generate_paragraph(2), "Please reply by Friday."]
    assert pdf.extract_text().split("\n\n") == expected


def test_both_page_numbers_of_a_spread_are_omitted():
    pdf = PdfBuilder(page_count=0)
    for index in range(3):
        pdf.add_page(842, 595)
        for side in range(2):
            pdf.draw_paragraphs(45 + 421 * side, 90, generate_paragraph(2 * index + side), width=65)
            pdf.draw_lines(200 + 421 * side, 565, str(64 + 2 * index + side))
    assert pdf.extract_text().split("\n\n") == list(map(generate_paragraph, range(6)))


@pytest.mark.parametrize("template", ["{}", "Valley Timber Annual Report {}"])
def test_footers_directly_below_short_pages_are_omitted(template):
    texts = extract_book_texts(
        4, lambda pdf, number: pdf.draw_lines(290, 190 + 70 * number, template.format(number + 30))
    )
    assert texts == [generate_paragraph(number) for number in range(1, 5)]


@pytest.mark.parametrize(("x", "step"), [(50, 5), (50, 10), (520, 5), (520, 1)])
def test_line_numbers_on_either_side_and_at_any_usual_step_are_omitted(x, step):
    pdf, text = PdfBuilder(), generate_paragraph(1, 400)
    pdf.draw_paragraphs(90, 120, text)
    for number in range(step, len(wrap_text(text)) + 1, step):
        pdf.draw_lines(x, 120 + 12.5 * (number - 1), str(number), size=8)
    assert pdf.extract_text() == text


def test_paragraph_numbers_in_the_right_margin_are_omitted():
    pdf = PdfBuilder()
    for index in range(3):
        pdf.draw_paragraphs(72, 200 + 70 * index, generate_paragraph(index))
        pdf.draw_lines(480, 200 + 70 * index, str(index + 7))
    assert pdf.extract_text().split("\n\n") == list(map(generate_paragraph, range(3)))


def test_numbers_of_list_items_and_of_contents_entries_are_kept():
    pdf, y = PdfBuilder(), 110
    for number in range(1, 17):
        pdf.draw_lines(72, y, str(number))
        y = pdf.draw_paragraphs(95, y, generate_paragraph(number, 12 + 8 * (number % 2))) - 4
    for number in range(41, 45):
        pdf.draw_lines(72, y + 14 * (number - 39), generate_paragraph(number, 10)[:-1])
        pdf.draw_lines(520, y + 14 * (number - 39), str(number))
    assert re.findall(r"\d+", pdf.extract_text()) == list(map(str, [*range(1, 17), *range(41, 45)]))
