"""The fragments of pages as a graph of neighbours, and the signals of its nodes and links."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.page import PageGeometry
from finepdfs_assets.layout.scripts import is_marker, match_caption_label
from finepdfs_assets.layout.tables.borders import HORIZONTAL_RULES, KIND_COUNT, VERTICAL_RULES, Borders
from finepdfs_assets.layout.tables.characters import TEXT_SIGNALS, CharacterClass
from finepdfs_assets.layout.tables.fragments import PageFragments
from finepdfs_assets.layout.tables.groups import Groups
from finepdfs_assets.layout.tables.line_arrays import LineMeasurer
from finepdfs_assets.layout.tables.models import Flags, Floats, Indices, Proposals, Signals, build_proposals
from finepdfs_assets.layout.tables.neighbours import DIRECTION_NAMES, DOWN, LEFT, RIGHT, UP, find_neighbours
from finepdfs_assets.layout.tables.rules import find_rule_grids

MISSING_GAP_EMS = 99
MAX_ALIGNMENT_ERROR_EMS = 0.15
MAX_CONTEXT_GAP_EMS = 3  # context does not spread across a larger vertical gap
CONTEXT_STEP_COUNT = 3  # each step doubles the distance
MAX_MARKER_CHARACTERS = 6
MAX_ORDINAL_DIGITS = 3
MAX_GRID_COUNT = 40
MAX_SAMPLED_SHAPES = 150
MAX_CURVE_DISTANCE_EMS = 2

_NODE_SIGNALS = f"{TEXT_SIGNALS} width size bold mono caption marker leader formula"
_BORDER_SIGNALS = (
    "rule_above rule_below above_length below_length extent_mismatch left_overhang right_overhang "
    "rule_left rule_right left_length right_length edge_above edge_below edge_length panel_width"
)
_GRID_SIGNALS = "rows columns lines fill text_fraction"
_PAIR_SIGNALS = "gap left_offset right_offset centre_offset vertical_offset order rule size_ratio font"
_CONTEXT_SIGNALS = (
    "width digits operators mono marker leader lowercase left_aligned right_aligned centred has_left has_right "
    "closes_grid drawn_by_row drawn_by_column ruled_below ruled_right ascending consecutive curves right_aligned_gap"
)


class PageGraph:
    """The fragments of each of `pages`, whose shapes are in `geometries`. Every page must have a fragment."""

    def __init__(self, pages: Sequence[PageFragments], geometries: Sequence[PageGeometry]) -> None:
        self.measurer = LineMeasurer(Borders([layer for page in pages for layer in page.layers]))
        fragments = [fragment for page in pages for fragment in page.fragments]
        groups = Groups.from_lengths([page.fragments for page in pages])
        self.lines = lines = self.measurer.measure_lines(fragments, groups, np.arange(len(pages)))
        self.indices = np.arange(len(lines))
        self.neighbours = find_neighbours(lines)
        self.has_neighbour = self.neighbours != self.indices
        self.nodes = self._measure_nodes(pages)
        self.is_caption, self.is_marker = self.nodes[13:15]
        self.borders = self._measure_borders()
        self.grids, self.grid_signals = self._find_grids()
        self.curve_counts = self._count_shapes([geometry.curves for geometry in geometries], MAX_CURVE_DISTANCE_EMS)
        self.image_counts = self._count_shapes([geometry.images for geometry in geometries], 0)
        self.pairs = self._measure_pairs(self.indices[None], self.neighbours)  # signals × directions × lines
        self.pairs[0][~self.has_neighbour] = MISSING_GAP_EMS
        self.steps = np.where(self.pairs[0] < MAX_CONTEXT_GAP_EMS, self.neighbours, self.indices)
        self.steps[:UP] = self.neighbours[:UP]
        self.context = self._measure_context()
        self.column_context = (self._spread(self.context, UP) + self._spread(self.context, DOWN)) / 2

    def _measure_nodes(self, pages: Sequence[PageFragments]) -> Floats:
        lines = self.lines
        is_caption, is_short_marker, is_leader, is_display = flags = np.zeros((4, len(lines)), bool)
        may_be_caption = (lines.first_class == CharacterClass.CASELESS) | (
            lines.first_class <= CharacterClass.UPPER
        ) & (lines.digits > 0)
        is_caption[may_be_caption] = [
            match_caption_label(text) is not None for text in lines.list_texts(may_be_caption)
        ]
        is_short = (lines.length <= MAX_MARKER_CHARACTERS) & (lines.digits < 1)
        is_short_marker[is_short] = [is_marker(text) is not None for text in lines.list_texts(is_short)]
        if leaders := set().union(*(page.leaders for page in pages)):
            is_leader[:] = [line in leaders for line in lines.lines]
        is_display[[index for index, line in enumerate(lines.lines) if line.is_display]] = True
        style = [lines.width / lines.size, lines.size / lines.em, lines.bold, lines.mono]
        return np.concatenate([lines.text, style, flags], dtype=np.float32)

    def _measure_borders(self) -> Floats:
        lines = self.lines
        above, below, left, right = lines.rule_above, lines.rule_below, lines.rule_left, lines.rule_right
        distances = [
            *(lines.y0 - above[0], below[0] - lines.y1, above[2] - above[1], below[2] - below[1]),
            abs(above[1] - below[1]) + abs(above[2] - below[2]),
            *(lines.x0 - np.maximum(above[1], below[1]), np.minimum(above[2], below[2]) - lines.x1),
            *(lines.x0 - left[0], right[0] - lines.x1, left[2] - left[1], right[2] - right[1]),
            *(lines.y0 - lines.edge_above[0], lines.edge_below[0] - lines.y1),
            *(lines.edge_above[2] - lines.edge_above[1], lines.edge_right[0] - lines.edge_left[0]),
        ]
        return np.minimum(np.array(distances) / lines.size, MISSING_GAP_EMS)

    def _find_grids(self) -> tuple[Indices, Floats]:
        """Return the index of the smallest grid of connected rules around each line, or -1, and `_GRID_SIGNALS`."""
        lines, layers = self.lines, self.measurer.borders.layers
        page_rules = zip(layers[HORIZONTAL_RULES::KIND_COUNT], layers[VERTICAL_RULES::KIND_COUNT], strict=True)
        grids = [
            (*grid.box, grid.area, page, grid.row_count, grid.column_count)
            for page, rules in enumerate(page_rules)
            for grid in find_rule_grids(*rules)[::-1][:MAX_GRID_COUNT]
        ]
        indices = np.full(len(lines), -1)
        signals = np.zeros((len(_GRID_SIGNALS.split()), len(grids) + 1), np.float32)
        if grids:
            values = np.array(grids, np.float32).T
            areas, pages, row_counts, column_counts = values[4:]
            owners, enclosed = lines.find_enclosed_lines(pages.astype(np.intp), values[:4])
            np.maximum.at(indices, enclosed, owners)
            counts = np.bincount(owners, minlength=len(grids))
            text_fractions = np.bincount(owners, (lines.width * lines.size)[enclosed], len(grids)) / areas
            fills = counts / np.maximum(row_counts * column_counts, 1)
            signals[:, :-1] = row_counts, column_counts, counts, fills, text_fractions
        return indices, signals.take(indices, axis=1)

    def compare_grids(self, first: Indices, second: Indices) -> Signals:
        is_changed, signals = self.grids[first] != self.grids[second], self.grid_signals.take(first, axis=1)
        column_counts = signals[1], self.grid_signals[1][second]
        return {
            "grid_change": is_changed * np.maximum(*column_counts),
            "grid_to_grid": is_changed * np.minimum(*column_counts),
            f"shared_grid:{_GRID_SIGNALS}": signals * ~is_changed,
        }

    def _count_shapes(self, page_shapes: Sequence[Sequence[Box]], margin_ems: float) -> Indices:
        """Count the shapes that are within `margin_ems` of each line."""
        lines = self.lines
        if not any(page_shapes):
            return np.zeros(len(lines), np.intp)
        samples = [shapes[:: len(shapes) // MAX_SAMPLED_SHAPES + 1] for shapes in page_shapes]
        pages = Groups.from_lengths(samples).owners
        boxes = np.array([shape for shapes in samples for shape in shapes], np.float32).T
        margins = margin_ems * lines.group_ems[pages]
        (lefts, tops), (rights, bottoms) = boxes[:2] - margins, boxes[2:] + margins
        ranges, indices = lines.find_level_lines(pages, tops, bottoms)
        is_near = (ranges.broadcast(lefts) < lines.x1[indices]) & (lines.x0[indices] < ranges.broadcast(rights))
        return np.bincount(indices[is_near], minlength=len(lines))

    def _measure_pairs(self, first: Indices, second: Indices) -> Floats:
        lines = self.lines
        properties = np.array([lines.x0, lines.x1, lines.x, lines.y, lines.size, lines.y0, lines.y1, lines.font])
        x0, x1, _, _, size, y0, y1, font = own = properties.take(first, axis=1)
        other = properties.take(second, axis=1)
        gaps = np.maximum(np.maximum(other[0] - x1, x0 - other[1]), np.maximum(other[5] - y1, y0 - other[6]))
        is_ruled = (other[3] > lines.rule_below[0][first]) | (other[3] < lines.rule_above[0][first])
        is_ruled |= (other[2] > lines.rule_right[0][first]) | (other[2] < lines.rule_left[0][first])
        offsets = (other[:5] - own[:5]) / size
        order = lines.measure_order_distance(first, second)
        signals = [gaps / size, abs(offsets[:4]), order, is_ruled, offsets[4], other[7] == font]
        return np.concatenate(signals, axis=None, dtype=np.float32).reshape(-1, *second.shape)

    def _measure_context(self) -> Floats:
        """Return the signals that are averaged over columns and rows."""
        lines, (_, right, up, down) = self.lines, self.neighbours
        has_left, has_right, has_up, has_down = self.has_neighbour
        _, _, digits, _, _, operators, code, first_class, _, width, _, _, mono, _, marker, leader, formula = self.nodes
        gaps, order, is_ruled = self.pairs[0], self.pairs[5], self.pairs[6]
        is_aligned = (self.pairs[1:4, UP:] < MAX_ALIGNMENT_ERROR_EMS) & self.has_neighbour[UP:]
        alignments = np.add(is_aligned[:, 0], is_aligned[:, 1], dtype=np.float32) / 2
        values, is_integer = np.full(len(lines), -1), (digits == 1) & (lines.length <= MAX_ORDINAL_DIGITS)
        values[is_integer] = [int(text) if text.isdecimal() else -1 for text in lines.list_texts(is_integer)]
        increases = np.where(has_up & (values >= 0) & (values[up] >= 0), values - values[up], -1)
        closes_grid = has_right & has_down & (right[down] == down[right])
        is_gutter_aligned = has_right * alignments.max(axis=0)[right]
        signals = [width, digits, operators + code + formula, mono, marker, leader, first_class == 0, *alignments]
        signals += [has_left, has_right, closes_grid, order[RIGHT] == 1, order[DOWN] == 1, is_ruled[DOWN]]
        signals += [is_ruled[RIGHT], increases >= 0, increases == 1, self.curve_counts > 0]
        return np.array([*signals, is_gutter_aligned * np.minimum(gaps[RIGHT], 5)], np.float32)

    def _spread(self, values: Floats, direction: int, step_count: int = CONTEXT_STEP_COUNT) -> Floats:
        """Return the mean of `values` over the next 2 ** `step_count` lines in `direction`, from each line."""
        steps = self.steps[direction]
        for _ in range(step_count):
            values, steps = values + values.take(steps, axis=-1), steps.take(steps)
        return values / 2**step_count

    @cached_property
    def _step_counts(self) -> Floats:
        """Directions × lines: the length of the chain of neighbours."""
        has_step = (self.steps != self.indices).astype(np.float32)
        return np.array([self._spread(has_step[direction], direction) for direction in range(4)])

    def propose_members(self) -> Proposals:
        """Propose that each fragment is in a table."""
        signals: Signals = {
            _NODE_SIGNALS: self.nodes,
            _BORDER_SIGNALS: self.borders,
            f"grid:{_GRID_SIGNALS}": self.grid_signals,
            "curve_count": self.curve_counts,
            "image_count": self.image_counts,
            "turns": self.lines.turns,
            "steps:left right up down": self._step_counts,
            f"column:{_CONTEXT_SIGNALS}": self.column_context,
        }
        summary = self.nodes[[2, 7, 9, 13, 14]]
        for direction, name in enumerate(DIRECTION_NAMES):
            neighbours = self.neighbours[direction]
            signals[f"{name}:{_PAIR_SIGNALS}"] = self.pairs[:, direction]
            signals[f"{name}:digits first_class width caption marker"] = summary.take(neighbours, axis=1)
        row_context = (self._spread(self.column_context, LEFT, 2) + self._spread(self.column_context, RIGHT, 2)) / 2
        signals[f"row:{_CONTEXT_SIGNALS}"] = row_context
        signals[f"last_column:{_CONTEXT_SIGNALS}"] = self.column_context.take(self.steps[RIGHT][self.steps[RIGHT]], 1)
        signals[f"left_column:{_CONTEXT_SIGNALS}"] = self.column_context.take(self.steps[LEFT], axis=1)
        return build_proposals("members", signals, self.lines)

    def list_links(self, is_selected: Flags) -> tuple[Indices, Indices, Indices]:
        """Return the left or upper fragment, the other one, and whether they are stacked, of links of selected ones."""
        backward, forward = self.neighbours[::2], self.neighbours[1::2]
        is_mutual = np.array([forward[0][backward[0]], forward[1][backward[1]]]) == self.indices
        # A link is listed at its first fragment if that has the second as its neighbour, and otherwise at the second.
        is_listed = self.has_neighbour & (is_selected | is_selected[self.neighbours])
        is_listed[::2] &= ~is_mutual
        directions, own = is_listed.nonzero()
        other, is_forward = self.neighbours[is_listed], directions & 1
        return np.where(is_forward, own, other), np.where(is_forward, other, own), directions >> 1

    def propose_links(self, first: Indices, second: Indices, is_stacked: Indices, memberships: Floats) -> Proposals:
        """Propose that fragments `first` and `second` are in the same table, given their probable `memberships`."""
        lines, memberships = self.lines, memberships.astype(np.float32)
        spreads = [self._spread(memberships.take(self.steps[direction]), direction, 2) for direction in range(4)]
        row_memberships = (spreads[LEFT] + spreads[RIGHT] + memberships) / 3
        row_gaps = np.minimum(self._spread(-self.pairs[0, UP:], LEFT, 2), self._spread(-self.pairs[0, UP:], RIGHT, 2))
        column_gaps = (self._spread(self.pairs[0], UP, 2) + self._spread(self.pairs[0], DOWN, 2)) / 2
        context = np.concatenate(
            [
                [memberships, *spreads, row_memberships, *row_memberships.take(self.neighbours[UP:])],
                *(self.nodes[[1, 2, 7, 8, 9, 11, 13]], self.borders[:11], self.pairs[0], row_gaps, column_gaps[:UP]),
                *(self._step_counts, self.column_context[[0, 1, 12, 13]]),
            ],
            dtype=np.float32,
        )
        names = (
            "membership left right up down row row_above row_below "
            "words digits first_class last_class width bold caption "
            f"{' '.join(_BORDER_SIGNALS.split()[:11])} left_gap right_gap up_gap down_gap row_up_gap row_down_gap "
            "column_left_gap column_right_gap left_steps right_steps up_steps down_steps "
            "column_width column_digits column_closes_grid column_drawn_by_row"
        )
        pairs = self._measure_pairs(first, second)
        above, below = lines.rule_above.take(second, axis=1), lines.rule_below.take(first, axis=1)
        em = lines.em[first]
        signals: Signals = {
            "is_stacked": is_stacked,
            _PAIR_SIGNALS: pairs,
            f"first:{names}": context.take(first, axis=1),
            f"second:{names}": context.take(second, axis=1),
            **self.compare_grids(first, second),
            "order_excess": pairs[5] - self.pairs[5, RIGHT].take(second),
            "min_membership": np.minimum(memberships[first], memberships[second]),
            "gap_excess": pairs[0] - np.minimum(self.pairs[0, UP].take(first), self.pairs[0, DOWN].take(second)),
            "rule_distance": np.maximum(above[0] - below[0], -MISSING_GAP_EMS) / em,
            "shared_above:position start end": abs(lines.rule_above.take(first, axis=1) - above) / em,
            "shared_below:position start end": abs(lines.rule_below.take(second, axis=1) - below) / em,
            "shared_left_rule": np.minimum(lines.rule_left[2].take(first) - lines.y[second], 999) / em,
            "shared_edge": abs(lines.edge_above[1].take(first) - lines.edge_above[1].take(second)) / em,
            "is_mutual": self.neighbours[2 * is_stacked + 1, first] + self.neighbours[2 * is_stacked, second]
            == first + second,
        }
        return build_proposals("links", signals, lines, first, second)
