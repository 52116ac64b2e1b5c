"""The lines of several tables, grouped by baseline."""

from collections.abc import Sequence

import numpy as np

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.rows import Row, get_row_centre, group_rows
from finepdfs_assets.layout.tables.groups import Groups
from finepdfs_assets.layout.tables.line_arrays import LineMeasurer
from finepdfs_assets.layout.tables.models import Indices


class TextRows:
    """The text `rows` of all tables. Each of `tables` is a group of rows, and `pages` has its page index."""

    def __init__(self, rows: Sequence[Row], tables: Groups, pages: Indices, measurer: LineMeasurer) -> None:
        self.rows, self.tables = Groups.from_lengths(rows), tables
        line_groups = Groups(tables.compute_sums(self.rows.sizes))
        self.lines = measurer.measure_lines([line for row in rows for line in row], line_groups, pages)
        self.row_ranks = self.rows.broadcast(tables.ranks)  # for each line, the index of its row in its table


def group_text_rows(fragments: Sequence[Line]) -> list[Row]:
    """Group `fragments` by baseline. A rotated one joins the nearest text row that it reaches."""
    rows = group_rows([line for line in fragments if not line.turns])
    if not (rotated := [line for line in fragments if line.turns]):
        return rows
    centres = np.array(list(map(get_row_centre, rows)) or [np.inf])
    isolated = []
    for line in rotated:
        index = abs(centres - (line.y0 + line.y1) / 2).argmin()
        if line.y0 < centres[index] < line.y1:
            rows[index] = sorted([*rows[index], line], key=lambda line: line.x0)
        else:
            isolated.append(line)
    return sorted(rows + _group_overlapping(isolated), key=get_row_centre) if isolated else rows


def _group_overlapping(lines: Sequence[Line]) -> list[Row]:
    rows: list[Row] = []
    for line in sorted(lines, key=lambda line: line.y0):
        if rows and line.y0 < rows[-1][0].y1:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.x0) for row in rows]
