"""Blocks of authors, and footnotes."""

import pymupdf
import pytest

from finepdfs_assets.layout.compose import compose_pages
from finepdfs_assets.layout.page import Line, PageGeometry
from tests.layout.pdfs import PdfBuilder, generate_paragraph, wrap_text

AUTHORS = [
    ["Ada Moreno", "Department of Forestry", "Northfield University", "ada@northfield.example"],
    ["Ben Okafor", "Institute of Soil Science", "Lakeside College", "okafor@lakeside.example"],
    ["Mei Tan", "School of Plant Biology", "Harbour Polytechnic", "mei.tan@harbour.example"],
]


def draw_centred(pdf, x, y, text, size=10, font="tiro"):
    pdf.draw_lines(x - pymupdf.get_text_length(text, font, size) / 2, y, text, size=size, font=font)


@pytest.mark.parametrize("centres", [(175, 420), (130, 298, 465)])
@pytest.mark.parametrize("name_size", [10, 12])
@pytest.mark.parametrize("line_count", [3, 4])
def test_author_blocks_are_read_one_by_one_before_the_columns(centres, name_size, line_count):
    pdf, authors = PdfBuilder(), [[name, *lines[1 - line_count :]] for name, *lines in AUTHORS[: len(centres)]]
    draw_centred(pdf, 298, 100, "Counting the Trees of a Northern Forest", 18, "tibo")
    for x, (name, *lines) in zip(centres, authors, strict=True):
        draw_centred(pdf, x, 140, name, name_size, "tibo")
        for index, line in enumerate(lines, 1):
            draw_centred(pdf, x, 141 + 12 * index, line)
    paragraphs = [generate_paragraph(seed, 60) for seed in range(4)]
    pdf.draw_paragraphs(60, 220, *paragraphs[:2], width=52, font="tiro")
    pdf.draw_paragraphs(310, 220, *paragraphs[2:], width=52, font="tiro")
    _, *lines = filter(None, pdf.extract_text().split("\n"))
    assert lines[: line_count * len(centres)] == [line for author in authors for line in author]


def compose_text(*blocks, has_sizes=True):
    """Compose (size, texts) `blocks`, set directly below one another. All boxes of OCR lines are equally high."""
    lines, y = [], 450
    for size, texts in blocks:
        for text in texts:
            y += 1.2 * size
            height = size if has_sizes else 9
            lines.append(Line(72, y - height, 72 + 0.48 * size * len(text), y, text, size * has_sizes))
    return compose_pages([PageGeometry(1, 595, 842, lines)], "")[0].text


@pytest.mark.parametrize("marks", [("¹", "²", "³"), ("⁹ ", "¹⁰ ", "¹¹ ")])
def test_each_footnote_is_a_paragraph_even_after_a_full_line(marks):
    notes = [f"{mark}{generate_paragraph(seed, 30)[:95].strip()}." for seed, mark in enumerate(marks)]
    text = compose_text((10, wrap_text(generate_paragraph(9, 120))), (8, notes))
    assert [line.split(" ")[0] for line in text.split("\n") if line][1:] == [mark.strip() for mark in marks]


def test_small_print_of_ocr_lines_is_separate_from_the_body():
    body, note = generate_paragraph(1, 150)[:-1], generate_paragraph(2, 60)
    text = compose_text((10, wrap_text(body)), (8, wrap_text(note, 100)), has_sizes=False)
    assert [line for line in text.split("\n") if line] == [body, note]


@pytest.mark.parametrize("mark", ["", "¹"])
def test_footnote_does_not_continue_the_unfinished_sentence_above_it(mark):
    body, note = wrap_text(generate_paragraph(1, 150))[:-1], wrap_text(mark + generate_paragraph(2, 40), 100)
    assert compose_text((10, body), (8, note)).split("\n")[0] == " ".join(body)
