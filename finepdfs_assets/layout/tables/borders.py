"""The rules and the edges of shading on pages, and the nearest of them on each side of a text."""

from collections.abc import Sequence
from itertools import chain
from operator import itemgetter

import numpy as np

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.tables.groups import KEY_STRIDE, MAX_COORDINATE_POINTS, Groups, expand_ranges
from finepdfs_assets.layout.tables.models import Floats, Indices

Rule = tuple[float, float, float]  # the position on one axis, then the start and the end on the other

MAX_MERGE_OFFSET_POINTS = 1.5  # parallel rules within this distance are merged
MAX_JUNCTION_GAP_POINTS = 3.5  # rules within this distance are connected
MIN_RULE_LENGTH_POINTS = 5
MAX_RULE_COUNT = 600  # in one direction; of more, the longest are kept

HORIZONTAL_RULES, VERTICAL_RULES, HORIZONTAL_EDGES, VERTICAL_EDGES = range(4)
KIND_COUNT = 4
# These rules stand for missing ones.
_FIRST_RULE = (-MAX_COORDINATE_POINTS, -MAX_COORDINATE_POINTS, MAX_COORDINATE_POINTS)
_LAST_RULE = (MAX_COORDINATE_POINTS, -MAX_COORDINATE_POINTS, MAX_COORDINATE_POINTS)


class Borders:
    """A search index of the `build_layers` of several pages. A layer's index is `KIND_COUNT * page + kind`.

    The ends of a layer's rules cut it into slabs. Each slab lists the rules that cross it, by position.
    """

    def __init__(self, layers: Sequence[list[Rule]]) -> None:
        self.layers = layers
        padded = [[_FIRST_RULE, *layer, _LAST_RULE] for layer in layers]
        offsets = Groups.from_lengths(padded).key_offsets
        values = np.fromiter(chain.from_iterable(chain.from_iterable(padded)), np.float32).reshape(-1, 3).T
        self._rules = values.clip(-MAX_COORDINATE_POINTS, MAX_COORDINATE_POINTS)
        self._position_keys, start_keys, end_keys = self._rules + offsets
        end_keys = np.nextafter(end_keys, np.inf)  # a rule includes its end
        self._slab_keys = np.unique(np.concatenate([start_keys, end_keys]), sorted=True)
        crossings, slabs = expand_ranges(*self._slab_keys.searchsorted([start_keys, end_keys], "right"))
        keys = slabs * KEY_STRIDE + crossings.broadcast(self._rules[0])
        order = keys.argsort(kind="stable")
        self._crossing_keys, self._crossing_rules = keys[order], crossings.owners[order]

    def find_enclosing(self, layers: Indices, positions: Floats, cross_positions: Floats) -> Floats:
        """Return the nearest rules that reach each point's cross position: (position, start, end) × (before, after)."""
        slabs = self._slab_keys.searchsorted(layers * KEY_STRIDE + cross_positions, "right")
        after = self._crossing_keys.searchsorted(slabs * KEY_STRIDE + positions, "right")
        return self._rules.take(self._crossing_rules.take([after - 1, after]), axis=1)

    def find_nearest_positions(self, layers: Indices, positions: Floats) -> Floats:
        """Return the positions of the rules before and after `positions`, wherever those rules start and end."""
        after = self._position_keys.searchsorted(layers * KEY_STRIDE + positions)
        return self._rules[0].take([after - 1, after])


def build_layers(rules: Sequence[Box], panels: Sequence[Box]) -> list[list[Rule]]:
    """Return the borders of each kind on one page, sorted by position."""
    horizontal_edges = [(y, x0, x1) for x0, y0, x1, y1 in panels for y in (y0, y1)]
    vertical_edges = [(x, y0, y1) for x0, y0, x1, y1 in panels for x in (x0, x1)]
    return [*merge_rules(rules), _merge_collinear(horizontal_edges), _merge_collinear(vertical_edges)]


def merge_rules(rules: Sequence[Box]) -> tuple[list[Rule], list[Rule]]:
    """Return the horizontal and the vertical rules, sorted by position."""
    horizontal = [(y0, x0, x1) for x0, y0, x1, y1 in rules if x1 - x0 > y1 - y0]
    vertical = [(x0, y0, y1) for x0, y0, x1, y1 in rules if x1 - x0 <= y1 - y0]
    return _merge_collinear(horizontal), _merge_collinear(vertical)


def _merge_collinear(rules: list[Rule]) -> list[Rule]:
    if not rules:
        return []
    groups: list[list[Rule]] = []
    for rule in sorted(rules):
        if groups and rule[0] - groups[-1][0][0] <= MAX_MERGE_OFFSET_POINTS:
            groups[-1].append(rule)
        else:
            groups.append([rule])
    merged: list[Rule] = []
    for group in groups:
        position = (group[0][0] + group[-1][0]) / 2
        group.sort(key=itemgetter(1))
        _, start, end = group[0]
        for _, segment_start, segment_end in group:
            if segment_start > end + MAX_JUNCTION_GAP_POINTS:
                merged.append((position, start, end))
                start = segment_start
            if segment_end > end:
                end = segment_end
        merged.append((position, start, end))
    merged = [rule for rule in merged if rule[2] - rule[1] > MIN_RULE_LENGTH_POINTS]
    if len(merged) > MAX_RULE_COUNT:
        merged = sorted(sorted(merged, key=lambda rule: rule[1] - rule[2])[:MAX_RULE_COUNT])
    return merged
