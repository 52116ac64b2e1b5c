"""Arranges the fragments of tables in rows and columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.rows import Row
from finepdfs_assets.layout.tables.cells import place_cells
from finepdfs_assets.layout.tables.column_spans import assign_columns
from finepdfs_assets.layout.tables.columns import find_column_boundaries
from finepdfs_assets.layout.tables.groups import Groups
from finepdfs_assets.layout.tables.headers import count_header_rows
from finepdfs_assets.layout.tables.line_arrays import LineMeasurer
from finepdfs_assets.layout.tables.models import Indices, Predictor
from finepdfs_assets.layout.tables.records import find_records
from finepdfs_assets.layout.tables.row_signals import RowMeasurements
from finepdfs_assets.layout.tables.segments import split_into_segments
from finepdfs_assets.layout.tables.text_rows import TextRows
from finepdfs_assets.layout.tables.wraps import predict_wraps

Record = dict[int, list[Line]]  # the lines of each non-empty cell of a table row, by column index


@dataclass(frozen=True, slots=True)
class TableStructure:
    records: list[Record]
    header_row_count: int


def find_structures(
    tables: Sequence[Sequence[Row]], pages: Indices, measurer: LineMeasurer, predict: Predictor
) -> list[TableStructure] | None:
    """Return the structure of each of `tables`, which have at least two text rows, or None if none has two columns."""
    rows, groups = [row for table in tables for row in table], Groups.from_lengths(tables)
    text = TextRows(rows, groups, pages, measurer)
    if changed_rows := split_into_segments(text, measurer.borders, predict):
        text = TextRows([changed_rows.get(index, row) for index, row in enumerate(rows)], groups, pages, measurer)
    boundary_tables, boundaries = find_column_boundaries(text, predict)
    if not len(boundaries):
        return None
    grid = assign_columns(text, boundary_tables, boundaries, predict)
    measurements = RowMeasurements(grid)
    wraps = predict_wraps(grid, measurements, predict)
    row_indices, columns = place_cells(grid, find_records(grid, measurements, wraps, predict), wraps, predict)
    segments = text.lines
    row_counts = segments.groups.compute_maxima(row_indices) + 1
    stops = row_counts.cumsum()
    records: list[Record] = [{} for _ in range(stops[-1])]
    record_indices = row_indices + segments.groups.broadcast(stops - row_counts)
    for segment, index, column in zip(segments.lines, record_indices.tolist(), columns.tolist(), strict=True):
        records[index].setdefault(column, []).append(segment)
    header_counts = count_header_rows(segments, row_indices, columns, row_counts, predict)
    return [
        TableStructure(records[stop - count : stop], header_count)
        for stop, count, header_count in zip(stops.tolist(), row_counts.tolist(), header_counts, strict=True)
    ]
