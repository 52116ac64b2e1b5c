"""Selects the lines of a page that may be in or near a table, so that the models see no others.

A table has two nearby text rows with a gap at the same position, or a gap with a vertical rule. The gaps after list
markers, between columns of prose and in a table of contents do not count.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.rows import Row
from finepdfs_assets.layout.scripts import is_marker
from finepdfs_assets.layout.tables.borders import Rule
from finepdfs_assets.layout.tables.fragments import may_have_padding, split_at_padding
from finepdfs_assets.layout.tables.page_text import PageText

CONTEXT_ROW_COUNT = 5  # rows of other text that the models see above and below the candidates
MAX_INDENT_EMS = 3


class _Gap(NamedTuple):
    row_index: int
    left: float
    right: float
    line: Line  # on its left
    needs_rule: bool  # it may be in a list, or between columns of prose


def select_candidate_lines(page: PageText) -> list[Line]:
    """Return the lines from the first to the last row of `page` that may have cells, with their context."""
    rows = page.rows
    indices = [
        index
        for index, row in enumerate(rows)
        if len(row) > 1 or may_have_padding(row[0]) or _ends_with_numbers(row[0].text)
    ]
    if not indices or not (gaps := _list_gaps(rows, _remove_contents(rows, indices))):
        return []
    rules = _Rules(page.geometry.rules)
    if not (first := _find_column_gap(gaps, rows, rules)):
        return []
    last = max(first, _find_column_gap(gaps[::-1], rows, rules) or gaps[-1], key=lambda gap: gap.row_index)
    left = min(row[0].x0 for row in rows[first.row_index : last.row_index + 1])
    start = first.row_index - _count_context_rows(reversed(rows[: first.row_index]), first, left)
    stop = last.row_index + 1 + _count_context_rows(rows[last.row_index + 1 :], last, left)
    return [line for row in rows[start:stop] for line in row] + page.rotated_lines


def _count_context_rows(rows: Iterable[Row], gap: _Gap, left: float) -> int:
    """Count `rows` until `CONTEXT_ROW_COUNT` have started near `left` and crossed `gap`. Others may be in cells."""
    count = text_count = 0
    for count, row in enumerate(rows, 1):
        text_count += row[0].x0 < left + MAX_INDENT_EMS * gap.line.size and _crosses(row, gap.left, gap.right)
        if text_count == CONTEXT_ROW_COUNT:
            return count
    return count


NUMBER_SEARCH_CHARACTERS = 16
NUMBER_SEARCH_EMS = 8
_find_two_numbers = re.compile(r"\d\S* +\S*\d\S*$").search


def _ends_with_numbers(text: str) -> bool:
    """Return whether `text` ends with two numbers, which may be in cells that are only one space apart."""
    return (
        not text[-1].isalpha()
        and not text[-4:-1].isalpha()
        and _find_two_numbers(text[-NUMBER_SEARCH_CHARACTERS:]) is not None
    )


MIN_CONTENTS_ENTRY_COUNT = 5
CONTENTS_SEARCH_CHARACTERS = 16
MAX_ENTRY_LINE_COUNT = 4  # a section number, a title, a dot leader and a page number
_find_word = re.compile(r"[^\W\d]{2}").search
_find_page_number = re.compile(r"\. ?\. ?\. *([0-9]{1,4})$").search


def _remove_contents(rows: Sequence[Row], indices: list[int]) -> list[int]:
    """Remove the `indices` of `rows` in a table of contents, whose dot leaders lead to ascending integers."""
    entries = []
    for index in indices:
        if (text := (row := rows[index])[-1].text)[-1].isdecimal():
            text = row[-2].text + text if len(row) > 1 else text
            if match := _find_page_number(text[-CONTENTS_SEARCH_CHARACTERS:]):
                entries.append((index, int(match[1])))
    if len(entries) < MIN_CONTENTS_ENTRY_COUNT or any(lower[1] < upper[1] for upper, lower in pairwise(entries)):
        return indices
    return [
        index for index in indices if not (entries[0][0] <= index <= entries[-1][0] and _has_one_title(rows[index]))
    ]


def _has_one_title(row: Row) -> bool:
    """Return whether `row` may be a contents entry without other text beside it."""
    return len(row) <= MAX_ENTRY_LINE_COUNT and sum(_find_word(line.text) is not None for line in row) < 2


MIN_PROSE_WIDTH_EMS = 14
MIN_PROSE_ROW_COUNT = 6
MAX_GUTTER_WIDTH_EMS = 5


def _list_gaps(rows: Sequence[Row], indices: Sequence[int]) -> list[_Gap]:
    """Return the gaps between the fragments of the `rows` at `indices`."""
    gutter, gaps = _find_gutter([rows[index] for index in indices]), []
    for index in indices:
        if len(row := rows[index]) == 1:
            line = row[0]
            if not (row := split_at_padding(line) or []) and _ends_with_numbers(line.text):
                gaps.append(_Gap(index, max(line.x0, line.x1 - NUMBER_SEARCH_EMS * line.size), line.x1, line, False))
        starts_column = True
        for left, right in pairwise(row):
            if is_gutter := left.x1 <= gutter <= right.x0:
                needs_rule = True
            elif starts_column and not left.text[-1].isalnum() and is_marker(left.text):
                if not left.text[0].isdecimal():
                    starts_column = False
                    continue
                needs_rule = True
            else:
                needs_rule = _is_prose(left) and _is_prose(right)
            gaps.append(_Gap(index, min(left.x1, right.x0), right.x0, left, needs_rule))
            starts_column = is_gutter
    return gaps


def _is_prose(line: Line) -> bool:
    return line.x1 - line.x0 > MIN_PROSE_WIDTH_EMS * line.size


def _find_gutter(rows: Sequence[Row]) -> float:
    """Return the x between two columns of prose in `rows`, or NaN."""
    centres = sorted(
        (row[0].x1 + row[1].x0) / 2
        for row in rows
        if len(row) == 2
        and row[1].x0 - row[0].x1 < MAX_GUTTER_WIDTH_EMS * row[0].size
        and _is_prose(row[0])
        and _is_prose(row[1])
    )
    return centres[len(centres) * 3 // 4] if len(centres) >= MIN_PROSE_ROW_COUNT else float("nan")


MAX_RULED_ROW_DISTANCE_EMS = 20
MAX_UNRULED_ROW_DISTANCE_EMS = 8
MAX_SPANNING_ROW_COUNT = 2  # between two rows that have cells
MAX_COMPARED_COUNT = 50  # gaps, rules or rows for each gap; it keeps the work linear
_is_section_number = re.compile(r"(?:[0-9]{1,2}|[A-Z])(?:\.[0-9]{1,2})+").fullmatch


class _Rules:
    """Searches the rules of a page. If there are too many to compare, a search succeeds."""

    def __init__(self, rules: Sequence[Box]) -> None:
        self.count = len(rules)
        self._vertical = sorted((x0, y0, y1) for x0, y0, x1, y1 in rules if x1 - x0 < y1 - y0)
        self._horizontal = sorted((y0, x0, x1) for x0, y0, x1, y1 in rules if x1 - x0 >= y1 - y0)

    def has_vertical(self, left: float, right: float, y: float) -> bool:
        return self._search(self._vertical, left, right, y, y)

    def has_horizontal(self, top: float, bottom: float, left: float, right: float) -> bool:
        return self._search(self._horizontal, top, bottom, left, right)

    @staticmethod
    def _search(rules: Sequence[Rule], low: float, high: float, start: float, end: float) -> bool:
        first, stop = bisect_left(rules, (low,)), bisect_left(rules, (high,))
        return stop - first > MAX_COMPARED_COUNT or any(
            rule[1] <= end and start <= rule[2] for rule in rules[first:stop]
        )


def _find_column_gap(gaps: Sequence[_Gap], rows: Sequence[Row], rules: _Rules) -> _Gap | None:
    """Return the first of `gaps` that has a vertical rule, or may share its columns with a later one."""
    for index, gap in enumerate(gaps, 1):
        if rules.count and rules.has_vertical(gap.left, gap.right, (gap.line.y0 + gap.line.y1) / 2):
            return gap
        if gap.needs_rule and rules.count < 2:
            continue
        following = gaps[index : index + MAX_COMPARED_COUNT]
        if len(following) == MAX_COMPARED_COUNT and following[-1].row_index == gap.row_index:
            return gap
        for other in following:
            if abs(other.line.y0 - gap.line.y0) > MAX_RULED_ROW_DISTANCE_EMS * gap.line.size:
                break
            is_aligned = other.row_index != gap.row_index and other.left <= gap.right and gap.left <= other.right
            if is_aligned and _can_share_columns(gap, other, rows, rules):
                return gap
    return None


def _can_share_columns(first: _Gap, second: _Gap, rows: Sequence[Row], rules: _Rules) -> bool:
    """Return whether two overlapping gaps are close, or have a rule and no crossing text between them."""
    upper, lower = (first, second) if first.row_index < second.row_index else (second, first)
    left, right = max(upper.left, lower.left), min(upper.right, lower.right)
    top, bottom = upper.line.y1 - upper.line.size / 2, lower.line.y0 + lower.line.size / 2
    if bottom - top < MAX_UNRULED_ROW_DISTANCE_EMS * upper.line.size and not (upper.needs_rule or lower.needs_rule):
        max_crossing_count = 0 if _is_section_number(upper.line.text) else MAX_SPANNING_ROW_COUNT
    elif rules.has_horizontal(top, bottom, left, right):
        max_crossing_count = 0
    else:
        return False
    between = rows[upper.row_index + 1 : min(lower.row_index, upper.row_index + MAX_COMPARED_COUNT)]
    return sum(_crosses(row, left, right) for row in between) <= max_crossing_count


def _crosses(row: Row, left: float, right: float) -> bool:
    for line in row:
        if right < line.x1:
            return line.x0 < left
    return False
