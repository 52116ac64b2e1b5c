"""Proposes the rows near the top and bottom edges of a page that may be headers, footers or page numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from finepdfs_assets.layout.page import PageGeometry
from finepdfs_assets.layout.page_numbers import parse_page_number
from finepdfs_assets.layout.rows import Row
from finepdfs_assets.layout.scripts import SUPERSCRIPTS, is_caption

# Fractions of the page height, at the top and at the bottom.
MARGIN_FRACTION = 0.24  # where headers and footers can be
OUTER_MARGIN_FRACTION = 0.125  # where they usually are
NUMBER = re.compile(r"(\d\d{0,8})")  # `re` searches faster if a pattern starts with one character


@dataclass(slots=True, eq=False)
class EdgeRow:
    page_index: int
    geometry: PageGeometry
    lines: Row
    at_top: bool
    depth: int  # the number of rows between it and the edge
    offset: float  # from the edge, in points
    inner: Row  # the next row inward; empty if there is none
    clearance: float  # to `inner`, in ems
    text: str = field(init=False)
    template: str = field(init=False)  # `text` without spaces and numbers
    numbers: list[int] = field(init=False)
    page_numbers: list[int] = field(init=False)  # the numbers that may count the pages
    is_page_number: bool = field(init=False)

    def __post_init__(self) -> None:
        self.text = " ".join([line.text for line in self.lines])
        parts = NUMBER.split(self.text)
        self.template, self.numbers = "".join(parts[::2]).replace(" ", ""), [*map(int, parts[1::2])]
        self.page_numbers = _list_page_numbers(self.lines, self.text)
        self.is_page_number = bool(self.page_numbers) and _parse_short_number(self.text) is not None


MAX_EDGE_ROWS = 7
MAX_INNER_MARGIN_DEPTH = 3  # rows after these must be in the outer margin
MAX_LINES = 6
UNLIMITED_CLEARANCE_EMS = 99.0
MIN_CLEARANCE_EMS = 0.55
MAX_TABLE_ROW_GAP_EMS = 2.5
MIN_TITLE_SIZE_RATIO = 1.25  # to the body font; the title of the first page stays even if later pages repeat it
MIN_BODY_SIZE_POINTS = 9


def list_edge_rows(
    page_index: int, geometry: PageGeometry, rows: Sequence[Row], at_top: bool, body_size: float
) -> list[EdgeRow]:
    """Return the rows from the edge inward, up to the last one that is a page number or is followed by a gap."""
    inward = rows[: MAX_EDGE_ROWS + 1] if at_top else rows[: -MAX_EDGE_ROWS - 2 : -1]
    records, count = [], 0
    min_title_size = MIN_TITLE_SIZE_RATIO * max(body_size, MIN_BODY_SIZE_POINTS)
    for depth, row in enumerate(inward[:MAX_EDGE_ROWS]):
        line = row[0]
        offset = line.y1 if at_top else geometry.height - line.y0
        is_number = _parse_short_number(line.text) is not None
        max_fraction = MARGIN_FRACTION if depth < MAX_INNER_MARGIN_DEPTH else OUTER_MARGIN_FRACTION
        follows_text = not (at_top or depth) and (is_number or row[-1].text[-1].isdigit())  # as on a printed web page
        if (offset > max_fraction * geometry.height and not follows_text) or len(row) > MAX_LINES:
            break
        is_title = at_top and not page_index and not is_number and line.size > min_title_size
        if (
            line.is_display
            or is_caption(line.text)
            or line.text[0] in SUPERSCRIPTS
            or row[-1].text[-1] == ","
            or is_title
        ):
            break
        inner, clearance = inward[depth + 1] if depth + 1 < len(inward) else [], UNLIMITED_CLEARANCE_EMS
        if inner:
            clearance = (inner[0].y0 - line.y1 if at_top else line.y0 - inner[0].y1) / min(line.size, inner[0].size)
            if clearance < MAX_TABLE_ROW_GAP_EMS and _are_table_rows(row, inner):
                break
        records.append((row, at_top, depth, offset, inner, min(clearance, UNLIMITED_CLEARANCE_EMS)))
        if clearance > MIN_CLEARANCE_EMS or is_number:
            count = depth + 1
    return [EdgeRow(page_index, geometry, *record) for record in records[:count]]


MAX_CELL_WIDTH_EMS = 12


def _are_table_rows(row: Row, other: Row) -> bool:
    if not 1 < len(row) == len(other) or other[-1].x1 - other[-1].x0 > MAX_CELL_WIDTH_EMS * other[-1].size:
        return False
    return all(first.x0 < second.x1 and second.x0 < first.x1 for first, second in zip(row, other, strict=True))


MAX_PAGE_NUMBER_CHARACTERS = 29


@lru_cache(maxsize=1024)
def _parse_short_number(text: str) -> int | None:
    return parse_page_number(text) if len(text) <= MAX_PAGE_NUMBER_CHARACTERS else None


MAX_MARKER_GAP_EMS = 2.5


def has_marker(row: Row) -> bool:
    """Return whether the first line of `row` is close before the second, as the number of a heading or a note is."""
    return len(row) > 1 and row[1].x0 - row[0].x1 < MAX_MARKER_GAP_EMS * row[1].size


def _list_page_numbers(row: Row, text: str) -> list[int]:
    """Return the possible page numbers in `row`."""
    texts = [line.text for line in row[has_marker(row) :]]
    if " " in text:
        last_word = text.rpartition(" ")[2]
        texts += [text] if last_word.isupper() and last_word.isalpha() else [last_word, text]  # not `PART IV`
    return [number for part in texts if (number := _parse_short_number(part)) is not None]
