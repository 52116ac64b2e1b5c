"""Finds the lines of text beside a small box."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property

from finepdfs_assets.layout.geometry import Box, rotate_box
from finepdfs_assets.stages.extract.textpage import RawLine, TextPage
from finepdfs_assets.stages.extract.visibility.editing import group_by_direction

MAX_LABEL_DISTANCE_POINTS = 20
MAX_OFFSET_POINTS = 5  # between the vertical centres of a box and its label


class LineIndex:
    """The lines that run in the page's main direction, by height. `lines` replace the page's own."""

    def __init__(self, text_page: TextPage, lines: Sequence[RawLine] | None = None) -> None:
        self._text_page, self._lines = text_page, lines

    @cached_property
    def turns(self) -> int:
        groups = group_by_direction(self._text_page.list_lines())
        return max(groups, key=lambda turns: len(groups[turns]), default=0)

    @cached_property
    def _entries(self) -> list[tuple[float, float, float, RawLine]]:
        lines = group_by_direction(self._text_page.list_lines() if self._lines is None else self._lines)
        entries = []
        for line in lines.get(self.turns, ()):
            x0, y0, x1, y1 = rotate_box(line["bbox"], self.turns, 0, 0)
            entries.append(((y0 + y1) / 2, x0, x1, line))
        return sorted(entries, key=_get_height)

    def list_nearby_lines(self, box: Box) -> list[RawLine]:
        """Return the lines that are level with `box`, and pass through it or end near it."""
        left, top, right, bottom = rotate_box(box, self.turns, 0, 0)
        start = bisect_left(self._entries, (top + bottom) / 2 - MAX_OFFSET_POINTS, key=_get_height)
        end = bisect_right(self._entries, (top + bottom) / 2 + MAX_OFFSET_POINTS, key=_get_height)
        return [
            line for _, x0, x1, line in self._entries[start:end] if x0 - right <= MAX_LABEL_DISTANCE_POINTS >= left - x1
        ]


def _get_height(entry: tuple[float, float, float, RawLine]) -> float:
    return entry[0]


def contains_centre(outer: Box, inner: Box) -> bool:
    return 2 * outer[0] < inner[0] + inner[2] < 2 * outer[2] and 2 * outer[1] < inner[1] + inner[3] < 2 * outer[3]
