"""The lines of a numbered listing keep the font spans of the parsed lines that they were joined or cut from."""

import pickle

import pymupdf
import pytest

from finepdfs_assets.layout.rows import cut_line
from finepdfs_assets.stages.extract.parse import parse_page
from tests.layout.pdfs import PdfBuilder


def draw_numbered_code():
    pdf = PdfBuilder()
    pdf.draw_lines(72, 300, "12 ", size=8)
    pdf.draw_lines(72 + pymupdf.get_text_length("12 ", fontsize=8), 300, "make install", font="cour")
    return pdf


def parse_pdf(pdf):
    with pymupdf.open(stream=pdf.document.tobytes()) as document:
        return parse_page(document[0])


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_spans_have_size_and_position_on_the_upright_page(angle):
    rotated = PdfBuilder(page_count=0)
    page = rotated.document.new_page(width=842 if angle % 180 else 595, height=595 if angle % 180 else 842)
    page.show_pdf_page(page.rect, draw_numbered_code().document, rotate=angle)
    [line] = parse_pdf(rotated).visible
    number, code = line.spans
    assert (number.text, number.size, number.box[0]) == ("12 ", 8, pytest.approx(72, abs=0.1))
    assert code.box[1] < 300 < code.box[3]


def test_parts_of_a_cut_line_keep_its_spans():
    [line] = parse_pdf(draw_numbered_code()).visible
    assert [(span.text, span.mono) for span in line.spans] == [("12 ", False), ("make install", True)]
    assert [part.spans for part in cut_line(line, [(2, 3)])] == [line.spans] * 2


def test_parsed_page_with_spans_can_be_pickled():
    page = parse_pdf(draw_numbered_code())
    assert pickle.loads(pickle.dumps(page)).visible[0].spans == page.visible[0].spans != []
