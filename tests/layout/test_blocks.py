"""The labels, boxes, order and table cells of blocks."""

import pymupdf
import pytest

from finepdfs_assets.layout.analysis import analyze_layout
from finepdfs_assets.layout.blocks import Block, Label
from finepdfs_assets.layout.geometry import expand_box, merge_boxes
from finepdfs_assets.layout.markdown import render_markdown
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.stages.extract.parse import parse_page
from tests.layout.pdfs import PdfBuilder, generate_paragraph, wrap_text

ROWS = [["Name", "Count"], ["Oak", "12"], ["Elm", "7"]]


def analyze_pdf(pdf):
    with pymupdf.open(stream=pdf.document.tobytes()) as document:
        return analyze_layout([parse_page(page).geometry for page in document])


def list_blocks(page):
    return [(block.label, block.text) for block in page.blocks]


def contains_box(outer, inner):
    return pymupdf.Rect(outer).contains(pymupdf.Rect(inner))


@pytest.fixture(scope="module")
def report_page():
    pdf = PdfBuilder()
    pdf.draw_lines(290, 810, "1")
    pdf.draw_lines(72, 740, "* A note in small type.", size=8)
    pdf.draw_lines(72, 120, "Trees of the Valley", size=20)
    pdf.draw_lines(72, 160, "Method", font="hebo")
    pdf.draw_paragraphs(72, 180, generate_paragraph(1))
    pdf.draw_lines(80, 260, "- Oak is hard.", "- Elm is rare.")
    pdf.draw_lines(72, 310, "1. Count them.", "2. Mark them.")
    pdf.draw_lines(72, 360, "def count():", "    return 19", font="cour")
    pdf.draw_lines(72, 420, "Table 1: Trees by species")
    pdf.draw_grid([72, 172, 300], [440, 456, 472, 488])
    pdf.draw_cells([76, 176], 452, ROWS)
    [page] = analyze_pdf(pdf)
    return page


def test_blocks_have_labels_and_plain_text_in_reading_order(report_page):
    assert list_blocks(report_page) == [
        ("title", "Trees of the Valley"),
        ("section_header", "Method"),
        ("text", generate_paragraph(1)),
        ("list_item", "- Oak is hard."),
        ("list_item", "- Elm is rare."),
        ("list_item", "1. Count them."),
        ("list_item", "2. Mark them."),
        ("code", "def count():\n    return 19"),
        ("caption", "Table 1: Trees by species"),
        ("table", "Name\tCount\nOak\t12\nElm\t7"),
        ("footnote", "* A note in small type."),
        ("page_footer", "1"),
    ]


def test_block_box_encloses_its_lines(report_page):
    width = pymupdf.get_text_length("Trees of the Valley", fontsize=20)
    assert report_page.blocks[0].bbox == pytest.approx((72, 104, 72 + width, 124), abs=0.1)
    assert all(contains_box(block.bbox, line.box) for block in report_page.blocks for line in block.lines)


def test_table_block_has_cells_with_boxes(report_page):
    [block] = [block for block in report_page.blocks if block.table]
    assert block.bbox == pytest.approx((72, 440, 300, 488), abs=1)
    assert [[cell.text for cell in row] for row in block.table.rows] == ROWS
    assert contains_box((172, 456, 300, 472), block.table.rows[1][1].box)


def test_running_headers_are_first_and_page_numbers_are_last():
    pdf = PdfBuilder(page_count=0)
    for number in range(1, 5):
        pdf.add_page().draw_lines(290, 800, f"Page {number}")
        pdf.draw_paragraphs(72, 120, generate_paragraph(number))
        pdf.draw_lines(72, 50, "A History of Rivers", size=9)
    assert list(map(list_blocks, analyze_pdf(pdf))) == [
        [
            ("page_header", "A History of Rivers"),
            ("text", generate_paragraph(number)),
            ("page_footer", f"Page {number}"),
        ]
        for number in range(1, 5)
    ]


def test_line_numbers_and_stamps_are_margin_blocks():
    pdf, text = PdfBuilder(), generate_paragraph(1, 260)
    numbers = [str(number) for number in range(1, len(wrap_text(text)) + 1)]
    pdf.draw_paragraphs(90, 120, text)
    pdf.draw_lines(55, 120, *numbers)
    pdf.draw_lines(25, 700, "Downloaded from an archive", rotate=90)
    assert list_blocks(analyze_pdf(pdf)[0]) == [
        ("page_header", "\n".join(numbers)),
        ("text", text),
        ("page_footer", "Downloaded from an archive"),
    ]


def test_figure_labels_are_a_picture_block_before_the_caption():
    pdf = PdfBuilder()
    pdf.draw_paragraphs(72, 120, generate_paragraph(1))
    pdf.page.draw_bezier((120, 400), (200, 250), (300, 380), (380, 260))
    pdf.draw_lines(95, 270, "30", "20", "10", "0", size=8, pitch=5)
    pdf.draw_lines(72, 470, "Figure 1: Growth of the forest")
    [page] = analyze_pdf(pdf)
    assert list_blocks(page)[1:] == [("picture", "30\n20\n10\n0"), ("caption", "Figure 1: Growth of the forest")]
    assert contains_box(page.blocks[1].bbox, (96, 270, 380, 390))


def test_continued_paragraph_has_a_fragment_on_each_page():
    pdf, lines = PdfBuilder(), wrap_text(generate_paragraph(1, 120))
    pdf.draw_lines(72, 600, *lines[:5])
    pdf.add_page().draw_lines(72, 200, *lines[5:])
    first_page, second_page = analyze_pdf(pdf)
    [block] = first_page.blocks
    assert [(fragment.page_number, fragment.bbox[1]) for fragment in block.fragments] == [(1, 592), (2, 192)]
    assert block.bbox == block.fragments[0].bbox
    assert [line.text for line in block.lines] == lines
    assert not second_page.blocks


def test_right_to_left_block_has_page_coordinates():
    [page] = analyze_layout([PageGeometry(1, 595, 842, [Line(400, 300, 500, 310, "שלום עולם", 10)])])
    assert [block.bbox for block in page.blocks] == [(400, 300, 500, 310)]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_rotated_text_and_tables_have_page_coordinates(angle):
    inset, pdf = PdfBuilder(), PdfBuilder()
    inset.draw_lines(72, 120, "The trees of the valley, counted in the winter.")
    inset.draw_cells([76, 176, 276], 162, [[*row, row[1]] for row in [*ROWS, ["Ash", "31"]]])
    pdf.draw_paragraphs(72, 120, generate_paragraph(1))
    pdf.page.show_pdf_page(pymupdf.Rect(100, 400, 400, 700), inset.document, clip=(50, 50, 350, 350), rotate=angle)
    _, text_block, table_block = analyze_pdf(pdf)[0].blocks
    word_boxes = {word[4]: word[:4] for word in pdf.page.get_text("words")}
    assert text_block.bbox == pytest.approx(merge_boxes([word_boxes["The"], word_boxes["winter."]]), abs=3)
    assert table_block.table.rows[1][0].box == pytest.approx(word_boxes["Oak"], abs=3)
    assert contains_box(expand_box(table_block.bbox, 3), word_boxes["Oak"])


def test_renderer_needs_only_labels_and_text():
    blocks = [
        Block(Label.PAGE_HEADER, "A History of Rivers", []),
        Block(Label.SECTION_HEADER, "Method", [], heading_level=2),
        Block(Label.LIST_ITEM, "• Oak", []),
        Block(Label.PICTURE, "10\n20", []),
        Block(Label.LIST_ITEM, "• Elm", []),
        Block(Label.LIST_ITEM, "□ Ash", []),
        Block(Label.TEXT, "§", []),
        Block(Label.TEXT, "# of trees", []),
        Block(Label.CODE, "count()", []),
    ]
    assert render_markdown(blocks) == "## Method\n\n- Oak\n- Elm\n\n□ Ash\n\n\\# of trees\n\n```\ncount()\n```"
