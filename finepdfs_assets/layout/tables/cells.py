"""Groups segments into cells, and decides in which table row each cell starts."""

import numpy as np

from finepdfs_assets.layout.tables.characters import TEXT_SIGNALS
from finepdfs_assets.layout.tables.column_spans import SegmentGrid
from finepdfs_assets.layout.tables.groups import Groups, average_by_label, expand_ranges
from finepdfs_assets.layout.tables.models import Flags, Indices, Predictor, Signals
from finepdfs_assets.layout.tables.spans import Placements, Tracks, choose_start_tracks
from finepdfs_assets.layout.tables.wraps import Wraps

MIN_WRAP_PROBABILITY = 0.5
MIN_WRAP_PROBABILITY_ACROSS_ROWS = 0.7


def place_cells(grid: SegmentGrid, row_records: Indices, wraps: Wraps, predict: Predictor) -> tuple[Indices, Indices]:
    """Return the row and the column of each segment in its table. `row_records` has the record of each text row."""
    text, segments = grid.text, grid.text.lines
    records = text.rows.broadcast(row_records)
    tables = Groups(row_records[text.tables.stops - 1] + 1 - row_records[text.tables.starts])
    first_segments, indices = _find_first_segments(grid, records, wraps), np.arange(len(segments))
    is_head = first_segments == indices
    heads, cell_indices = indices[is_head], is_head.cumsum()[first_segments] - 1
    tails = heads.copy()
    tails[cell_indices] = indices
    first, last = records[heads], records[tails]
    extents = {
        "rules": (segments.rule_above[0][heads], segments.rule_below[0][tails]),
        "edges": (segments.edge_above[0][heads], segments.edge_below[0][tails]),
        "left_rule": (segments.rule_left[1][heads], segments.rule_left[2][heads]),
    }
    columns = grid.columns.tables.ranks[grid.first_columns[heads]]
    free_rows = _find_free_rows(grid, records, tables, first, last, columns)
    rows, _ = choose_start_tracks(
        "row_spans",
        _measure_rows(grid, records, tables, (first == last)[cell_indices] & (segments.turns == 0)),
        Placements(segments.y0[heads], segments.y1[tails], first, last, *free_rows, extents),
        lambda selected: _measure_cells(grid, records, tables, heads, np.bincount(cell_indices), selected),
        predict,
        (segments, records, heads),
    )
    return tables.ranks[rows][cell_indices], columns[cell_indices]


def _find_free_rows(
    grid: SegmentGrid, records: Indices, tables: Groups, first: Indices, last: Indices, columns: Indices
) -> tuple[Indices, Indices]:
    """Return the range of records around `first` to `last` in which no other cell takes each of `columns`."""
    ranks, count = grid.columns.tables.ranks, len(tables.owners)
    spans, covered = expand_ranges(grid.first_columns, grid.last_columns + 1)
    taken = np.zeros((count + 2, ranks.max() + 1), bool)
    taken[spans.broadcast(records + 1), ranks[covered]] = True
    positions, owners = np.arange(-1, count + 1)[:, None], tables.owners[first]
    above = np.maximum.accumulate(np.where(taken, positions, -1))[first, columns]
    below = np.minimum.accumulate(np.where(taken, positions, count)[::-1])[::-1][last + 2, columns]
    return np.maximum(above + 1, tables.starts[owners]), np.minimum(below, tables.stops[owners]) - 1


def _measure_cells(
    grid: SegmentGrid, records: Indices, tables: Groups, heads: Indices, line_counts: Indices, selected: Indices
) -> Signals:
    """Return the signals of the `selected` cells. `heads` has the first segment of every cell."""
    segments, head_records, count = grid.text.lines, records[heads], len(tables.owners)
    own, rows = heads[selected], head_records[selected]
    owners, columns = tables.owners[rows], grid.first_columns[own]
    column_counts, row_ranks = grid.columns.tables.sizes[owners], tables.ranks[rows]
    rows_above = np.where(row_ranks, rows, tables.stops[owners]) - 1
    row_sizes = np.bincount(head_records, minlength=count)
    row_digits = average_by_label(head_records, segments.is_number[heads], count)
    previous, following = segments.groups.adjacent
    previous_ys = segments.y[previous]
    previous_ys[segments.groups.starts] = -np.inf
    return {
        TEXT_SIGNALS: segments.text.take(own, axis=1),
        "column": grid.columns.tables.ranks[columns],
        "column_span": grid.last_columns[own] - columns,
        "column_count": column_counts,
        "column_fill": np.bincount(grid.first_columns[heads])[columns] / tables.sizes[owners],
        "row": row_ranks,
        "row_fill": row_sizes[rows] / column_counts,
        "row_fill_above": row_sizes[rows_above] / column_counts,
        "row_digits": row_digits[rows],
        "row_digits_above": row_digits[rows_above],
        "numbers_above": tables.sum_preceding(row_digits)[rows],
        "text_row_size": grid.text.rows.sizes[grid.text.rows.owners[own]],
        "line_count": line_counts[selected],
        "rule_above_row": np.bincount(head_records, (segments.rule_above[0] > previous_ys)[heads])[rows] > 0,
        "bold": segments.bold[own],
        "turns": segments.turns[own],
        "order_after_previous": segments.measure_order_distance(previous[own], own),
        "order_before_next": segments.measure_order_distance(own, following[own]),
        "order_after_row_above": segments.measure_order_distance(records.searchsorted(rows - (row_ranks > 0)), own),
        "has_vertical_rules": grid.vertical_rule_fractions[owners],
    }


def _find_first_segments(grid: SegmentGrid, records: Indices, wraps: Wraps) -> Indices:
    """Return the first segment of the cell of each segment."""
    upper, lower = wraps.upper, wraps.lower
    in_one_row = records[upper] == records[lower]
    is_joined = wraps.probabilities > np.where(in_one_row, MIN_WRAP_PROBABILITY, MIN_WRAP_PROBABILITY_ACROSS_ROWS)
    is_joined |= in_one_row & (grid.first_columns[upper] == grid.first_columns[lower])
    is_joined &= np.bincount(upper, is_joined, len(records))[upper] == 1
    heads = np.arange(len(records))
    heads[lower[is_joined]] = upper[is_joined]
    while ((earlier := heads[heads]) != heads).any():
        heads = earlier
    return heads


def _measure_rows(grid: SegmentGrid, records: Indices, tables: Groups, is_single: Flags) -> Tracks:
    """Return the extent of each record's text, without cells that span rows and labels that stand between rows."""
    segments = grid.text.lines
    is_used = is_single & (grid.columns.tables.ranks[grid.first_columns] > 0)
    is_used |= (np.bincount(records, is_used) == 0)[records]
    groups = Groups(np.bincount(records[is_used]))
    starts, ends = groups.compute_minima(segments.y0[is_used]), groups.compute_maxima(segments.y1[is_used])
    boundaries = (starts[tables.pair_starts + 1] + ends[tables.pair_starts]) / 2
    return Tracks(tables, boundaries, starts, ends, segments.group_ems)
