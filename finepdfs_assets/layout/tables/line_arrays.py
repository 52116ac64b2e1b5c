"""The properties of the lines of several pages or tables, as arrays with one element for each line."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, compress, count
from operator import attrgetter

import numpy as np

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.tables.borders import KIND_COUNT, Borders
from finepdfs_assets.layout.tables.characters import measure_texts
from finepdfs_assets.layout.tables.groups import KEY_STRIDE, MAX_COORDINATE_POINTS, Groups, expand_ranges
from finepdfs_assets.layout.tables.models import Flags, Floats, Indices

UNKNOWN_ORDER = -999  # the distance in drawing order between lines from OCR

_get_numbers = attrgetter("x0", "y0", "x1", "y1", "size", "bold", "mono", "turns", "index")
_KINDS = np.arange(KIND_COUNT)[:, None]


class LineProperties:
    """Names for the rows of `values`, which `LineMeasurer` provides."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.box, self.text = values[:4], values[13:22]
        self.x0, self.y0, self.x1, self.y1, self.size, self.bold, self.mono, self.turns, self.order = values[:9]
        self.x, self.y, self.width, self.font = values[9:13]
        self.length, self.word_count, self.digits, self.letters, self.capitals = self.text[:5]
        self.first_class, self.last_class = self.text[-2:]
        self.borders = values[22:].reshape(3, 2, KIND_COUNT, len(self.x0))  # as from `Borders.find_enclosing`
        before, after = self.borders.transpose(1, 2, 0, 3)  # each kind is (position, start, end) × lines
        self.rule_above, self.rule_left, self.edge_above, self.edge_left = before
        self.rule_below, self.rule_right, self.edge_below, self.edge_right = after

    def __len__(self) -> int:
        return len(self.x0)

    def select(self, indices: Indices) -> LineProperties:
        return LineProperties(self.values.take(indices, axis=1))

    def measure_order_distance(self, first: Indices, second: Indices) -> Floats:
        """Return how many lines after `first` each of `second` was drawn."""
        orders = self.order[second]
        return np.where(orders, orders - self.order[first], UNKNOWN_ORDER)


class LineArrays(LineProperties):
    """Each of `groups` is a page or a table, and `pages` has its page index."""

    def __init__(self, lines: Sequence[Line], groups: Groups, pages: Indices, values: Floats) -> None:
        super().__init__(values)
        self.lines, self.groups, self.pages = lines, groups, pages

    @cached_property
    def group_ems(self) -> Floats:
        """The median font size of each group."""
        return self.groups.compute_medians(self.size)

    @cached_property
    def em(self) -> Floats:
        """The median font size of the group of each line."""
        return self.groups.broadcast(self.group_ems)

    @cached_property
    def group_boxes(self) -> Floats:
        return compute_boxes(self.groups, self.box)

    @cached_property
    def is_number(self) -> Flags:
        return self.digits > self.letters

    @cached_property
    def _y_keys(self) -> Floats:
        return self.y + self.groups.key_offsets

    def list_texts(self, is_selected: Flags) -> list[str]:
        return [line.text for line in compress(self.lines, is_selected.tolist())]

    def find_level_lines(self, groups: Indices, tops: Floats, bottoms: Floats) -> tuple[Groups, Indices]:
        """Return the lines of each of `groups` whose centres are in a range. The lines must be in vertical order."""
        offsets = groups * KEY_STRIDE
        return expand_ranges(
            self._y_keys.searchsorted(offsets + np.maximum(tops, -MAX_COORDINATE_POINTS)),
            self._y_keys.searchsorted(offsets + np.minimum(bottoms, MAX_COORDINATE_POINTS), "right"),
        )

    def find_enclosed_lines(self, groups: Indices, boxes: Floats) -> tuple[Indices, Indices]:
        """Return pairs of an index into `boxes`, which are in `groups`, and a line whose centre is in that box."""
        ranges, indices = self.find_level_lines(groups, boxes[1], boxes[3])
        (lefts, rights), xs = ranges.broadcast(boxes[::2]), self.x[indices]
        is_inside = (lefts <= xs) & (xs <= rights)
        return ranges.owners[is_inside], indices[is_inside]


def compute_boxes(groups: Groups, boxes: Floats) -> Floats:
    """Return the bounding box of each group of `boxes`. Both are (x0, y0, x1, y1) × boxes."""
    return np.concatenate([groups.compute_minima(boxes[:2]), groups.compute_maxima(boxes[2:])])


class LineMeasurer:
    """Measures each line on the pages of `borders` once, although it is in a page, then a table, then a cell."""

    def __init__(self, borders: Borders) -> None:
        self.borders = borders
        self._fonts: dict[str, int] = {}
        self._indices: dict[Line, int] = {}
        self._values = np.zeros((0, 0), np.float32)

    def measure_lines(self, lines: Sequence[Line], groups: Groups, pages: Indices) -> LineArrays:
        """Return the arrays of `lines`. `pages` has the page index of each of their `groups`."""
        indices, line_pages = self._indices, groups.broadcast(pages)
        if not indices:
            self._values = self._measure_new_lines(lines, line_pages)
            return LineArrays(lines, groups, pages, self._values)
        if new := [index for index, line in enumerate(lines) if line not in indices]:
            values = self._measure_new_lines([lines[index] for index in new], line_pages[new])
            self._values = np.concatenate([self._values, values], axis=1)
        selected = np.fromiter(map(indices.__getitem__, lines), np.intp, len(lines))
        return LineArrays(lines, groups, pages, self._values.take(selected, axis=1))

    def _measure_new_lines(self, lines: Sequence[Line], pages: Indices) -> Floats:
        self._indices.update(zip(lines, count(self._values.shape[1])))
        numbers = np.fromiter(chain.from_iterable(map(_get_numbers, lines)), np.float32).reshape(len(lines), -1).T
        numbers = np.minimum(np.maximum(numbers, -MAX_COORDINATE_POINTS / 2), MAX_COORDINATE_POINTS / 2)
        centres = (numbers[:2] + numbers[2:4]) / 2
        fonts = [self._fonts.setdefault(line.font, len(self._fonts)) for line in lines]
        cross_positions = np.concatenate([centres, centres])
        borders = self.borders.find_enclosing(KIND_COUNT * pages + _KINDS, cross_positions[::-1], cross_positions)
        parts = [
            numbers,
            centres,
            numbers[2] - numbers[0],
            fonts,
            measure_texts([line.text for line in lines]),
            borders,
        ]
        return np.concatenate(parts, axis=None, dtype=np.float32).reshape(-1, len(lines))
