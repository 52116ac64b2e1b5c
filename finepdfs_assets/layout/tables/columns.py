"""Proposes column boundaries until every gap between segments has one, and decides which are real."""

from bisect import bisect_left

import numpy as np

from finepdfs_assets.layout.tables.groups import Groups, count_covering, find_runs, group_by_label
from finepdfs_assets.layout.tables.line_arrays import LineArrays
from finepdfs_assets.layout.tables.models import Flags, Floats, Indices, Predictor, Signals, build_proposals
from finepdfs_assets.layout.tables.text_rows import TextRows

MAX_COLUMN_COUNT = 80
CROSSING_COST = 0.7  # of a segment that a boundary crosses, relative to a gap that it separates
BORDER_BONUS = 0.5
MIN_OVERLAP_EMS = 0.2  # a segment does not cross a boundary by less
MAX_POSITION_COUNT = 1000
POSITIONS_PER_EM = 4


class _Profile:
    """The counts of segments, gaps and borders at evenly spaced positions across each table."""

    def __init__(self, text: TextRows) -> None:
        segments, tables, em = text.lines, text.lines.groups, text.lines.em
        lefts, _, rights, _ = segments.group_boxes.astype(np.float64)
        steps = np.maximum(segments.group_ems / POSITIONS_PER_EM, (rights - lefts) / MAX_POSITION_COUNT)
        counts = np.ceil(np.maximum(rights - lefts, 0) / steps)
        self.positions = positions = Groups(counts.astype(np.intp) + 1)  # the last one is beyond the table
        self.lefts, self.steps, count = lefts, steps, len(positions.owners)
        inset, reach = np.minimum(MIN_OVERLAP_EMS * em, segments.width / 2), em / POSITIONS_PER_EM / 2
        xs = [segments.x0 + inset, segments.x1 - inset, segments.rule_right[0] - reach, segments.edge_right[0] - reach]
        left, step, last, first = tables.broadcast(np.array([lefts, steps, counts, positions.starts]))
        indices = np.minimum(np.maximum(np.ceil((np.array(xs) - left) / step), 0), last) + first
        starts, ends, rules, edges = indices.astype(np.intp)
        before, is_body = text.rows.pair_starts, text.row_ranks > 1
        self.gap_starts, self.gap_ends = ends[before], np.maximum(starts[before + 1], ends[before])
        self.counts = np.array(
            [
                count_covering(self.gap_starts, self.gap_ends, count),
                count_covering(starts, ends, count),
                count_covering(starts[is_body], ends[is_body], count),
                np.bincount(rules, minlength=count),
                np.bincount(edges, minlength=count),
            ]
        )
        self.counts[3:, positions.stops - 1] = 0
        _, self.crossings, _, self.rule_counts, self.edge_counts = self.counts


def find_column_boundaries(text: TextRows, predict: Predictor) -> tuple[Indices, Floats]:
    """Return the table and the x of each inner boundary, in ascending order. The lines of `text` are segments."""
    segments, profile, before = text.lines, _Profile(text), text.rows.pair_starts
    indices, clear_counts, separators = _select_positions(profile)
    tables = profile.positions.owners[indices]
    xs = (profile.lefts[tables] + (indices - profile.positions.starts[tables]) * profile.steps[tables]).astype(
        np.float32
    )
    keys = segments.x + segments.groups.key_offsets
    order = keys.argsort()
    ranks = keys[order].searchsorted(xs + segments.groups.key_offsets[segments.groups.starts[tables]])
    kept, sides, proposed = _find_sides(segments, tables, xs, ranks)
    if not len(kept):
        return tables[:0], xs[:0]
    gap_widths = (segments.x0[before + 1] - segments.x1[before]) / segments.em[before]
    new_gaps = _measure_separated_gaps(separators, len(indices), text.row_ranks[before], gap_widths).take(kept, axis=1)
    tables, counts, side_counts = tables[kept], profile.counts.take(indices[kept], axis=1), sides[1:] - sides[:2]
    # `reduceat` reduces the left side, the right side and an unused range for each boundary.
    values = np.array([segments.digits, segments.length, text.row_ranks]).take(np.concatenate([order, [0]]), axis=1)
    ranges, row_counts = sides.T.ravel(), text.tables.sizes[tables]
    side_sums = np.add.reduceat(values[:2], ranges, axis=1).reshape(2, -1, 3).transpose(0, 2, 1)[:, :2]
    signals: Signals = {
        "new_gap_count first_gap_row last_gap_row mean_gap min_gap": new_gaps,
        "gap_count crossing_count body_crossing_count rule_count edge_count": counts,
        "clear_width": clear_counts[kept],
        "left_count right_count": side_counts,
        "left_width right_width": (proposed[1:] - proposed[:2]) / segments.group_ems[tables],
        "left_digits right_digits left_length right_length": side_sums / side_counts,
        "left_last_row right_last_row": np.maximum.reduceat(values[2], ranges).reshape(-1, 3).T[:2],
        "left_first_row right_first_row": np.minimum.reduceat(values[2], ranges).reshape(-1, 3).T[:2],
        "fraction:new_gaps gaps crossings body_crossings left right": (
            np.concatenate([new_gaps[:1], counts[:3], side_counts]) / row_counts
        ),
        "crossing_ratio": counts[1] / np.maximum(new_gaps[0], 0.5),
        "row_count": row_counts,
        "has_rules": (profile.positions.compute_sums(profile.rule_counts) / segments.groups.sizes)[tables],
    }
    is_accepted = predict(build_proposals("columns", signals, segments, proposed)) > 0.5
    accepted = indices[kept][is_accepted].argsort()
    return tables[is_accepted][accepted], xs[kept][is_accepted][accepted]


def _select_positions(profile: _Profile) -> tuple[Indices, Indices, Indices]:
    """Select the position that separates the most remaining gaps, until none remains.

    Return the positions by table and in that order, how many positions around each are as good, and for each gap the
    index of the selected position that separates it, or -1.
    """
    gap_count, rule_counts = len(profile.gap_starts), profile.rule_counts
    bonuses = BORDER_BONUS * ((rule_counts > 0) + (profile.edge_counts > 0) / 2) - CROSSING_COST * profile.crossings
    # Rules and empty gutters are proposed after the gaps, because staggered cells have no text row in common.
    is_clear, ruled = profile.crossings == 0, rule_counts.nonzero()[0]
    is_clear[profile.positions.stops - 1] = False
    starts, ends = np.concatenate([[profile.gap_starts, profile.gap_ends], find_runs(is_clear), [ruled, ruled + 1]], 1)
    separators, pending, count = np.full(len(starts), -1), (ends > starts).nonzero()[0], 0
    selections = [np.zeros((4, 0))]
    while len(pending) and len(selections) <= MAX_COLUMN_COUNT:
        counted = pending[: pending.searchsorted(gap_count) or None]
        indices, widths, scores = _find_peaks(count_covering(starts[counted], ends[counted], len(bonuses)), bonuses)
        selections.append(np.array([indices, widths, -scores, np.full(len(indices), counted[0] >= gap_count)]))
        ranks = indices.searchsorted(starts[pending])
        is_separated = ranks < indices.searchsorted(ends[pending])
        separators[pending[is_separated]] = ranks[is_separated] + count
        pending, count = pending[~is_separated], count + len(indices)
    selected = np.concatenate(selections, axis=1)
    indices, widths = selected[:2].astype(np.intp)
    order = np.lexsort((indices, *selected[2:], profile.positions.owners[indices]))
    return indices[order], widths[order], np.concatenate([order.argsort(), [-1]])[separators[:gap_count]]


def _find_peaks(gap_counts: Indices, bonuses: Floats) -> tuple[Indices, Indices, Floats]:
    """Return the centre, the width and the score of the best plateau in each run of positions with `gap_counts`.

    No gap is in two runs, so the choices in different runs do not affect each other.
    """
    scores = np.where(gap_counts, gap_counts + bonuses, -np.inf)
    is_start = np.ones(len(scores), bool)
    is_start[1:] = scores[1:] != scores[:-1]
    starts = is_start.nonzero()[0]
    is_covered: Flags = gap_counts[starts] > 0
    plateaus = is_covered.nonzero()[0]
    runs = plateaus - np.arange(len(plateaus))
    is_first = np.ones(len(runs), bool)
    is_first[1:] = runs[1:] != runs[:-1]
    best = plateaus[np.lexsort((-scores[starts[plateaus]], runs))[is_first]]
    widths = starts[best + 1] - starts[best]
    return starts[best] + widths // 2, widths, scores[starts[best]]


def _find_sides(segments: LineArrays, tables: Indices, xs: Floats, ranks: Indices) -> tuple[Indices, Indices, Floats]:
    """Insert the boundaries `xs` one by one. `ranks` are their ranks among the centres of `segments`.

    Return the indices of those that have a segment on both sides, then their ranks and their x, both as (previous
    boundary, boundary, next boundary) × boundaries.
    """
    groups, (lefts, _, rights, _) = segments.groups, segments.group_boxes.tolist()
    table_bounds = [
        [(start, left - 1), (stop, right + 1)]
        for start, stop, left, right in zip(groups.starts.tolist(), groups.stops.tolist(), lefts, rights, strict=True)
    ]
    kept = []
    for index, (table, x, rank) in enumerate(zip(tables.tolist(), xs.tolist(), ranks.tolist(), strict=True)):
        bounds = table_bounds[table]
        following = bisect_left(bounds, (rank,))
        if bounds[following][0] != rank and len(bounds) < MAX_COLUMN_COUNT + 2:
            kept.append((index, *bounds[following - 1], rank, x, *bounds[following]))
            bounds.insert(following, (rank, x))
    values = np.array(kept).reshape(-1, 7).T
    return values[0].astype(np.intp), values[1::2].astype(np.intp), values[2::2]


def _measure_separated_gaps(separators: Indices, count: int, rows: Indices, widths: Floats) -> Floats:
    """Return the number, the first and last row, and the mean and least width of the gaps of `count` boundaries."""
    signals = np.zeros((5, count))
    signals[1:3] = -1
    groups, gaps = group_by_label(separators)
    if len(groups):
        first, last = gaps[groups.starts], gaps[groups.stops - 1]
        means, minima = groups.compute_means(widths[gaps]), groups.compute_minima(widths[gaps])
        signals[:, separators[first]] = groups.sizes, rows[first], rows[last], means, minima
    return signals
