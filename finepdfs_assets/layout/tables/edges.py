"""Decides at which text rows tables start and end, by how well the rows there fit the columns of their cores."""

from collections.abc import Sequence

import numpy as np

from finepdfs_assets.layout.tables.edge_signals import Strips, propose_rows
from finepdfs_assets.layout.tables.extent import NO_TABLE
from finepdfs_assets.layout.tables.groups import group_by_label
from finepdfs_assets.layout.tables.models import Flags, Indices, Predictor, Proposals
from finepdfs_assets.layout.tables.page_graph import PageGraph

MAX_STEP_COUNT = 7  # rows outward from the core
MAX_ROUND_COUNT = 6
# A row joins the table if its probability exceeds the threshold for what the links made of it.
MIN_PROBABILITY_IN_TABLE = 0.1
MIN_PROBABILITY_OUTSIDE = 0.75
MIN_PROBABILITY_IN_OTHER_TABLE = 0.9


def adjust_extents(graph: PageGraph, tables: Indices, predict: Predictor) -> None:
    """Add and remove text rows at the ends of `tables`, in place. A table that grows into another absorbs it."""
    pending = tables
    for _ in range(MAX_ROUND_COUNT):
        groups, members = group_by_label(pending)
        if not len(groups) or not (numbers := _adjust_once(graph, tables, Strips(graph, groups, members), predict)):
            break
        pending = np.where(np.isin(tables, numbers), tables, NO_TABLE)


def _adjust_once(graph: PageGraph, tables: Indices, strips: Strips, predict: Predictor) -> list[int]:
    """Adjust the `tables` that have `strips`. Return the numbers of those that may extend further."""
    sides = [
        (range(top - 1, max(top - MAX_STEP_COUNT, start) - 1, -1), range(bottom + 1, stop)[:MAX_STEP_COUNT])
        for top, bottom, start, stop in np.array([strips.tops, strips.bottoms, *strips.row_ranges]).T.tolist()
    ]
    if not (candidates := [row for above, below in sides for row in (*above, *below)]):
        return []
    proposals = propose_rows(graph, strips, np.array(candidates))
    probabilities = dict(zip(candidates, (predict(proposals) * ~_is_framed_note(proposals)).tolist(), strict=True))
    row_starts, growing = [*strips.rows.starts.tolist(), len(strips.indices)], []

    def get_fragments(start_row: int, stop_row: int) -> Indices:
        return strips.indices[row_starts[start_row] : row_starts[stop_row]]

    def count_accepted(rows: Sequence[int], first: int, last: int) -> int:
        for count, row in enumerate(rows):
            if first <= row <= last:
                threshold = MIN_PROBABILITY_IN_TABLE
            elif probabilities[row] > MIN_PROBABILITY_OUTSIDE and tables[get_fragments(row, row + 1)].max() != NO_TABLE:
                threshold = MIN_PROBABILITY_IN_OTHER_TABLE
            else:
                threshold = MIN_PROBABILITY_OUTSIDE
            if probabilities[row] <= threshold:
                return count
        return len(rows)

    extents = np.array([tables[strips.heads], strips.heads, strips.first_rows, strips.last_rows]).T.tolist()
    for (number, head, first, last), (above, below) in zip(extents, sides, strict=True):
        if tables[head] != number:
            continue
        step_counts = count_accepted(above, first, last), count_accepted(below, first, last)
        start, stop = above.start + 1 - step_counts[0], below.start + step_counts[1]
        for outer, inner in (((start, first), (first, start)), ((last + 1, stop), (stop, last + 1))):
            if outer[0] < outer[1]:
                added = get_fragments(*outer)
                for other in set(tables[added].tolist()) - {NO_TABLE}:
                    tables[tables == other] = number
                tables[added] = number
            elif inner[0] < inner[1]:
                removed = get_fragments(*inner)
                tables[removed[tables[removed] == number]] = NO_TABLE
        if MAX_STEP_COUNT in step_counts:
            growing.append(number)
    return growing


def _is_framed_note(proposals: Proposals) -> Flags:
    """Return whether each row is one text across the last band of a grid. Authors differ on that, so labels do too."""
    names = ("own:count", "own:inner_rules", "inner:inner_rules", "rule_between", "ends_grid", "is_above")
    count, inner_rules, previous_inner_rules, is_ruled, column_count, is_above = (
        proposals.rows[:, proposals.names.index(name)] for name in names
    )
    return (
        (count == 1) & (inner_rules == 0) & (previous_inner_rules * is_ruled > 0) & (column_count > 1) & (is_above == 0)
    )
