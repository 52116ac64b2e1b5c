"""Turns paragraphs, figures and margin text into labelled blocks with plain text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from finepdfs_assets.layout.blocks import Block, Fragment, Label
from finepdfs_assets.layout.figures import Figure
from finepdfs_assets.layout.joining import LineJoiner
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.paragraph import FlowRegion, Paragraph
from finepdfs_assets.layout.rows import DOT_LEADER, MAX_CODE_SPACES, Row
from finepdfs_assets.layout.scripts import (
    NOTE_MARK,
    SUPERSCRIPTS,
    is_mostly_right_to_left,
)
from finepdfs_assets.layout.style import DocumentStyle
from finepdfs_assets.layout.tables.table import Table

_match_note_mark = re.compile(f"[{SUPERSCRIPTS}]+(?=[^\\W\\d{SUPERSCRIPTS}]\\w)|{NOTE_MARK}").match
_has_consecutive_dots = re.compile(r"[.·…．・] {0,2}[.·…．・]").search  # much faster than `DOT_LEADER`
_has_consecutive_periods = re.compile(r"\. {0,2}\.").search  # faster again
_is_address = re.compile(r"(?:https?://|www\.)\S+|(?:\{[^{}]+\}|[\w.+-]+)@[\w-]+\.[\w.-]+,?").fullmatch
_TO_SUPERSCRIPT = str.maketrans("0123456789", SUPERSCRIPTS)


def label_body(
    regions: Sequence[FlowRegion], paragraphs: Sequence[Paragraph], joiner: LineJoiner, style: DocumentStyle
) -> list[Block]:
    """Return the blocks for the `paragraphs` of one page, and for the tables among its `regions`."""
    by_region: defaultdict[FlowRegion, list[Paragraph]] = defaultdict(list)
    previous = None
    for paragraph in paragraphs:
        if previous and _continues_listing(previous, paragraph):
            previous.lines += paragraph.lines
            previous.fragments[-1].lines += paragraph.fragments[0].lines
            previous.fragments += paragraph.fragments[1:]
        else:
            by_region[paragraph.region].append(previous := paragraph)
    blocks = []
    for region in regions:
        if region.table:
            blocks.append(_build_table_block(region.table, region.geometry.number))
        follows_single_line = False
        for paragraph in by_region.get(region, ()):
            blocks.append(block := _build_block(paragraph, joiner, style))
            block.is_tight = paragraph.follows_closely and follows_single_line and not _is_indented(paragraph)
            follows_single_line = len(paragraph.lines) == 1
    if regions and regions[0].geometry.number == 1:
        _mark_title(blocks)
    return blocks


def _continues_listing(previous: Paragraph, paragraph: Paragraph) -> bool:
    return previous.label is paragraph.label is Label.CODE and previous.lines[-1].y1 < paragraph.lines[0].y1


MIN_FIRST_LINE_INDENT_EMS = 0.5


def _is_indented(paragraph: Paragraph) -> bool:
    lines = paragraph.lines
    return len(lines) > 1 and lines[0].x0 > lines[1].x0 + MIN_FIRST_LINE_INDENT_EMS * lines[0].size


def _mark_title(blocks: Sequence[Block]) -> None:
    if title := next((block for block in blocks if block.heading_level == 1), None):
        title.label = Label.TITLE


def _build_block(paragraph: Paragraph, joiner: LineJoiner, style: DocumentStyle) -> Block:
    label, lines = paragraph.label, paragraph.lines
    if label is Label.FORMULA:
        return Block(label, lines[0].text, paragraph.fragments)
    if label is Label.CODE and all(_is_address(line.text) for line in lines):
        return Block(Label.TEXT, "\n".join([line.text for line in lines]), paragraph.fragments)
    if label is Label.CODE:
        return Block(label, _join_code(lines), paragraph.fragments)
    text = _join_prose(lines, joiner)
    if label is Label.SECTION_HEADER:
        return Block(label, text, paragraph.fragments, heading_level=_get_heading_level(lines[0].size / style.size))
    if not text[:1].isalpha() and (mark := _match_note_mark(text)):
        text = f"{mark.group().translate(_TO_SUPERSCRIPT)} {text[mark.end() :]}"
    return Block(label, text, paragraph.fragments, list_level=paragraph.list_level)


def _build_table_block(table: Table, page_number: int) -> Block:
    text = "\n".join(["\t".join([cell.text for cell in row]) for row in table.rows])
    lines = [line for row in table.rows for cell in row for line in cell.lines]
    return Block(Label.TABLE, text, [Fragment(page_number, lines, table.box)], table)


MIN_LEVEL_1_SIZE_RATIO = 1.7  # to the body font
MIN_LEVEL_2_SIZE_RATIO = 1.3


def _get_heading_level(size_ratio: float) -> int:
    return 1 if size_ratio > MIN_LEVEL_1_SIZE_RATIO else 2 if size_ratio > MIN_LEVEL_2_SIZE_RATIO else 3


def _join_prose(lines: Sequence[Line], joiner: LineJoiner) -> str:
    text = joiner.join_lines([line.text for line in lines])
    has_other_dots = not text.isascii() and ("·" in text or "…" in text or "．" in text or "・" in text)
    if _has_consecutive_dots(text) if has_other_dots else _has_consecutive_periods(text):
        text = DOT_LEADER.sub(" ... ", text).strip()
    return " ".join(text.split()) if "  " in text else text


MIN_BLANK_LINE_PITCH_EMS = 1.8


def _join_code(lines: Sequence[Line]) -> str:
    """Join `lines`, and restore indentation and blank lines from their positions."""
    left = min(line.x0 for line in lines)
    advance = max(median((line.x1 - line.x0) / len(line.text) for line in lines), 1)
    texts = [" " * min(MAX_CODE_SPACES, round((line.x0 - left) / advance)) + line.text for line in lines]
    for index, (above, below) in enumerate(pairwise(lines), 1):
        if below.y1 - above.y1 > MIN_BLANK_LINE_PITCH_EMS * below.size:
            texts[index] = "\n" + texts[index]
    return "\n".join(texts)


def label_figure(figure: Figure, page_number: int) -> Block:
    lines = sorted(figure.labels, key=lambda line: (line.y1, line.x0))
    return Block(Label.PICTURE, "\n".join([line.text for line in lines]), [Fragment(page_number, lines, figure.box)])


def label_margin_row(row: Row, geometry: PageGeometry) -> Block:
    """Return a header if `row` starts in the upper half of the page, and otherwise a footer."""
    texts = [line.text for line in row]
    text = " ".join(texts[::-1] if is_mostly_right_to_left("".join(texts)) else texts)
    label = Label.PAGE_HEADER if row[0].y0 < geometry.height / 2 else Label.PAGE_FOOTER
    return Block(label, text, [Fragment(geometry.number, row)])


def label_line_numbers(lines: list[Line], page_number: int) -> Block:
    return Block(Label.PAGE_HEADER, "\n".join([line.text for line in lines]), [Fragment(page_number, lines)])
