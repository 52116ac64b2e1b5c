"""Builds PDFs from positioned text, and extracts their text."""

import random
import re
import textwrap

import pymupdf

from finepdfs_assets.stages.extract.parse import extract_page_texts, parse_page
from finepdfs_assets.stages.extract.postprocess import finish_pages

WORDS = (
    "river stone market window garden letter winter bridge copper forest harbour ladder meadow needle orchard pencil "
    "quarry ribbon saddle timber valley walnut yellow anchor basket candle desert engine the of and with under"
)


def generate_paragraph(seed, word_count=45):
    rng = random.Random(seed)
    return " ".join(rng.choice(WORDS.split()) for _ in range(word_count)).capitalize() + "."


def wrap_text(text, width=80):
    return textwrap.wrap(text, width)


class PdfBuilder:
    def __init__(self, page_count=1):
        self.document = pymupdf.open()
        for _ in range(page_count):
            self.add_page()

    def add_page(self, width=595, height=842):
        self.page = self.document.new_page(width=width, height=height)
        return self

    def draw_lines(self, x, y, *lines, size=10, font="helv", pitch=1.25, **options):
        """Draw `lines` downward from the baseline `y`, and return the next baseline."""
        for line in lines:
            self.page.insert_text((x, y), line, fontsize=size, fontname=font, **options)
            y += pitch * size
        return y

    def draw_paragraphs(self, x, y, *paragraphs, width=80, **options):
        for text in paragraphs:
            y = self.draw_lines(x, y, *wrap_text(text, width), **options) + 8
        return y

    def draw_glyphs(self, x, y, texts, size=12, gap=0.0, script=None):
        """Draw `texts` in any script from left to right, `gap` ems apart and with no space glyphs between them."""
        writer = pymupdf.TextWriter(self.page.rect)
        font = pymupdf.Font(script=script) if script else pymupdf.Font("cjk")
        for text in texts:
            x = writer.append((x, y), text, font=font, fontsize=size)[1].x + gap * size
        writer.write_text(self.page)

    def draw_on_grid(self, x, y, line, size):
        """Draw each token of `line` in Times, spread over a cell of 0.6 em for each of its characters."""
        for token in re.finditer(r"\w+|[^\w ]+", line):
            widths = [pymupdf.get_text_length(char, "tiro", size) for char in token[0]]
            gap = (0.6 * size * len(widths) - sum(widths)) / (len(widths) + 1)
            for index, char in enumerate(token[0]):
                offset = 0.6 * size * token.start() + sum(widths[:index]) + (index + 1) * gap
                self.draw_lines(x + offset, y, char, size=size, font="tiro")

    def draw_grid(self, xs, ys):
        for x in xs:
            self.page.draw_line((x, ys[0]), (x, ys[-1]), width=0.5)
        self.draw_rules(xs[0], xs[-1], *ys)

    def draw_rules(self, left, right, *ys):
        for y in ys:
            self.page.draw_line((left, y), (right, y), width=0.5)

    def draw_cells(self, xs, y, rows, step=16):
        for index, row in enumerate(rows):
            for x, text in zip(xs, row, strict=False):
                self.draw_lines(x, y + index * step, *text.split("\n"))

    def extract_pages(self):
        return extract_pdf_pages(self.document.tobytes())

    def extract_text(self):
        return "\n\n".join(page.text for page in self.extract_pages())


def extract_pdf_pages(data):
    with pymupdf.open(stream=data, filetype="pdf") as document:
        return finish_pages(extract_page_texts([parse_page(page) for page in document]))


def format_table(*rows):
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])
