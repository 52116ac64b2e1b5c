"""Finds bullets that are drawn as shapes, and the nesting of list items."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from finepdfs_assets.layout.blocks import Label
from finepdfs_assets.layout.geometry import Box, expand_box
from finepdfs_assets.layout.page import PageGeometry
from finepdfs_assets.layout.paragraph import Paragraph
from finepdfs_assets.layout.rows import Row, get_row_centre
from finepdfs_assets.layout.scripts import match_bullet, match_check_box

MAX_SHAPES = 300  # a page with more is a map or a plot
MIN_BULLET_POINTS, MAX_BULLET_POINTS = 1.5, 8
STROKE_PADDING_POINTS = 17  # by which the box of a browser's hollow bullet exceeds the bullet
MAX_BULLET_ASPECT_RATIO = 1.25
SEARCHED_ROWS = 3


def add_drawn_bullets(rows: list[Row], geometry: PageGeometry) -> list[Row]:
    """Return `rows` with `•` before each line that follows a small disc or square, as in a printed web page."""
    if not 0 < len(geometry.curves) + len(geometry.panels) <= MAX_SHAPES:
        return rows
    rows = rows.copy()
    for box in [*geometry.curves, *geometry.panels]:
        x0, y0, x1, y1 = expand_box(box, -STROKE_PADDING_POINTS / 2) if box[2] - box[0] > STROKE_PADDING_POINTS else box
        sides = x1 - x0, y1 - y0
        if MIN_BULLET_POINTS < max(sides) < min(MAX_BULLET_POINTS, MAX_BULLET_ASPECT_RATIO * min(sides)):
            start = bisect_left(rows, y0 - MAX_BULLET_POINTS, key=get_row_centre)
            for index in range(start, min(start + SEARCHED_ROWS, len(rows))):
                rows[index] = _prepend_bullet((x0, y0, x1, y1), rows[index], rows[index - 1] if index else [])
    return rows


MAX_BULLET_EMS = 0.55
MAX_BULLET_OFFSET_EMS = 0.3  # from the centre of the line
MAX_BULLET_GAP_EMS = 2.2


def _prepend_bullet(shape: Box, row: Row, row_above: Row) -> Row:
    """Return `row` with a bullet before the line that `shape` marks, if there is one."""
    x0, y0, x1, y1 = shape
    index = next((index for index, line in enumerate(row) if line.x1 > x0 - line.size), 0)
    line = row[index]
    is_level = abs(line.y0 + line.y1 - y0 - y1) / 2 < MAX_BULLET_OFFSET_EMS * line.size
    is_close = 0 < line.x0 - x1 < MAX_BULLET_GAP_EMS * line.size and x1 - x0 < MAX_BULLET_EMS * line.size
    if not (is_level and is_close) or line.is_display or match_bullet(line.text) or match_check_box(line.text):
        return row
    if any(abs(above.x0 - x0) < 2 and above.text[-1].islower() and above.text[0] != "•" for above in row_above):
        return row  # a symbol within a sentence
    return [*row[:index], replace(line, x0=x0, text=f"• {line.text}"), *row[index + 1 :]]


MIN_LEVEL_INDENT_EMS = 0.9
MAX_LEVEL_INDENT_EMS = 8  # a larger offset leads to another column
MAX_LEVEL = 5


def assign_list_levels(paragraphs: Sequence[Paragraph]) -> None:
    """Set the `list_level` of consecutive list items from the positions of their markers."""
    indents: list[float] = []  # the x of each open level
    for paragraph in paragraphs:
        if paragraph.label is Label.FOOTNOTE:
            continue
        if paragraph.label is not Label.LIST_ITEM:
            indents.clear()
            continue
        line = paragraph.lines[0]
        tolerance = MIN_LEVEL_INDENT_EMS * line.size
        while indents and not -tolerance < line.x0 - indents[-1] < MAX_LEVEL_INDENT_EMS * line.size:
            indents.pop()
        if not indents or line.x0 > indents[-1] + tolerance:
            indents.append(line.x0)
        paragraph.list_level = min(len(indents) - 1, MAX_LEVEL)
