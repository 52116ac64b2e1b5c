"""Assigns the segments of tables to columns."""

from dataclasses import dataclass

import numpy as np

from finepdfs_assets.layout.tables.characters import TEXT_SIGNALS
from finepdfs_assets.layout.tables.groups import KEY_STRIDE, Groups, average_by_label
from finepdfs_assets.layout.tables.line_arrays import LineArrays
from finepdfs_assets.layout.tables.models import Flags, Floats, Indices, Predictor, Signals
from finepdfs_assets.layout.tables.spans import Placements, Tracks, choose_start_tracks
from finepdfs_assets.layout.tables.text_rows import TextRows

MIN_OVERLAP_EMS = 0.3  # a segment does not reach into a column by less
MAX_HEADER_TEXT_ROW_COUNT = 10  # lower down, a number that is inside one column stays there
MIN_FULL_ROW_FRACTION = 0.6  # of the columns; the segments of emptier rows may span columns


@dataclass(frozen=True, slots=True)
class SegmentGrid:
    """The segments of tables in reading order, with their text rows and columns. Indices run across all tables."""

    text: TextRows
    columns: Tracks
    first_columns: Indices
    middle_columns: Indices  # under their centres
    last_columns: Indices
    vertical_rule_fractions: Floats  # of the segments of each table, that have one of its rules on their right


def assign_columns(text: TextRows, tables: Indices, boundaries: Floats, predict: Predictor) -> SegmentGrid:
    """Assign the segments of `text` to the columns between `boundaries`, which are in `tables`."""
    segments, groups, rows = text.lines, text.lines.groups, text.rows
    columns = Groups(np.bincount(tables, minlength=len(groups)) + 1)
    inset = np.minimum(MIN_OVERLAP_EMS * segments.em, segments.width / 2)
    keys = np.array([segments.x0 + inset, segments.x, segments.x1 - inset]) + groups.key_offsets
    first, middle, last = (boundaries + tables * KEY_STRIDE).searchsorted(keys) + groups.owners
    tracks = _measure_columns(segments, middle, first == last, rows.broadcast(rows.sizes), columns, boundaries)
    first_free, last_free = groups.broadcast(np.array([columns.starts, columns.stops - 1]))
    first_free[rows.pair_starts + 1] = middle[rows.pair_starts] + 1
    last_free[rows.pair_starts] = middle[rows.pair_starts + 1] - 1
    is_fixed = segments.is_number & (first == last) & (text.row_ranks >= MAX_HEADER_TEXT_ROW_COUNT)
    extents = {
        "underline": (segments.rule_below[1], segments.rule_below[2]),
        "overline": (segments.rule_above[1], segments.rule_above[2]),
        "rules": (segments.rule_left[0], segments.rule_right[0]),
        "edges": (segments.edge_left[0], segments.edge_right[0]),
    }
    first_free = np.where(is_fixed, last, np.minimum(first_free, last))
    cells = Placements(segments.x0, segments.x1, first, last, first_free, last_free, extents)
    ruled_fractions = groups.compute_means(segments.rule_right[0] < groups.broadcast(segments.group_boxes[2]))
    start_columns, end_columns = choose_start_tracks(
        "column_spans",
        tracks,
        cells,
        lambda indices: _measure_segments(text, columns, middle, ruled_fractions, indices),
        predict,
        (segments, middle, first == last),
    )
    return SegmentGrid(text, tracks, start_columns, middle, end_columns, ruled_fractions)


def _measure_segments(
    text: TextRows, columns: Groups, middle: Indices, ruled_fractions: Floats, indices: Indices
) -> Signals:
    """Return the signals of the segments at `indices`. `middle` has the column under the centre of every segment."""
    segments, sizes = text.lines, text.rows.sizes
    rows, tables, own = text.rows.owners[indices], segments.groups.owners[indices], middle[indices]
    row_counts, column_counts = text.tables.sizes[tables], columns.sizes[tables]
    previous, following = text.rows.adjacent.take(indices, axis=1)
    # Two empty rows separate the tables.
    padded_sizes = np.zeros(len(sizes) + 2 * len(columns) + 1)
    padded_sizes[np.arange(1, len(sizes) + 1) + 2 * text.tables.owners] = sizes
    nearby_sizes = padded_sizes.take(rows + 2 * tables + np.arange(4)[:, None])
    return {
        TEXT_SIGNALS: segments.text.take(indices, axis=1),
        "row": text.row_ranks[indices],
        "rows_below": text.tables.stops[tables] - 1 - rows,
        "row_size:above own below second_below": nearby_sizes / column_counts,
        "row_size": nearby_sizes[1],
        "columns_per_value": (column_counts - 1)
        / np.maximum(text.rows.compute_sums(columns.ranks[middle] > 0)[rows], 1),
        "row_digits": text.rows.compute_means(segments.digits)[rows],
        "underline_distance": (segments.rule_below[0] - segments.y1)[indices] / segments.group_ems[tables],
        "pitch:previous": own - middle[previous],
        "pitch:next": middle[following] - own,
        "bold": segments.bold[indices],
        "column_size": np.bincount(middle)[own] / row_counts,
        "column_digits": average_by_label(middle, segments.digits, len(columns.owners))[own],
        "order_gap": segments.measure_order_distance(previous, indices),
        "ruled_fraction": ruled_fractions[tables],
    }


def _measure_columns(
    segments: LineArrays, middle: Indices, is_inside: Flags, row_sizes: Indices, columns: Groups, boundaries: Floats
) -> Tracks:
    """Return the extent of each column's text, from the segments of full rows where it has any."""
    ranks = is_inside * (1 + (row_sizes >= segments.groups.broadcast(MIN_FULL_ROW_FRACTION * columns.sizes)))
    best_ranks = np.zeros(len(columns.owners), ranks.dtype)
    np.maximum.at(best_ranks, middle, ranks)
    is_used = ranks == best_ranks[middle]
    ends, starts = columns.broadcast(segments.group_boxes[::2])
    starts[columns.pair_starts] = ends[columns.pair_starts + 1] = boundaries
    np.minimum.at(starts, middle[is_used], segments.x0[is_used])
    np.maximum.at(ends, middle[is_used], segments.x1[is_used])
    return Tracks(columns, boundaries, starts, ends, segments.group_ems)
