"""Recognises a table that continues from the previous page, so that its first data row is not taken for a header."""

from collections.abc import Sequence
from dataclasses import replace

from finepdfs_assets.layout.rows import Row
from finepdfs_assets.layout.tables.page_text import TableDetection
from finepdfs_assets.layout.tables.table import Cell, Table

MAX_TRAILING_ROW_COUNT = 2  # below the first part, such as "continued" or a footnote


def mark_continued_table(previous: TableDetection, detection: TableDetection) -> None:
    """Set `header_row_count` to 0 in the first table of `detection` if it continues the last one of `previous`."""
    if not previous.tables or not detection.tables:
        return
    first_part = max(previous.tables, key=lambda table: table.box[3])
    index, table = min(enumerate(detection.tables), key=lambda item: item[1].box[1])
    is_adjacent = (
        _count_rows_between(previous.remaining_rows, first_part.box[3], float("inf")) <= MAX_TRAILING_ROW_COUNT
        and _count_rows_between(detection.remaining_rows, float("-inf"), table.box[1]) == 0
    )
    if is_adjacent and _has_same_columns(first_part, table) and not _starts_with_header(first_part, table):
        detection.tables[index] = replace(table, header_row_count=0)


def _count_rows_between(rows: Sequence[Row], top: float, bottom: float) -> int:
    return sum(top < (row[0].y0 + row[0].y1) / 2 < bottom for row in rows)


def _has_same_columns(first_part: Table, table: Table) -> bool:
    """Return whether each cell of the first row of `table` is under the text of the same column of `first_part`."""
    if len(first_part.rows[0]) != len(table.rows[0]):
        return False
    return all(
        any((above := row[column].box) and above[0] < box[2] and box[0] < above[2] for row in first_part.rows)
        for column, cell in enumerate(table.rows[0])
        if (box := cell.box)
    )


def _starts_with_header(first_part: Table, table: Table) -> bool:
    """Return whether the first row of `table` repeats a heading of `first_part`, or has fonts that its body lacks."""
    headings = {cell.text for row in first_part.rows[: first_part.header_row_count] for cell in row if cell.text}
    if any(cell.text in headings for cell in table.rows[0]):
        return True
    body_fonts = set().union(*map(_list_fonts, first_part.rows[first_part.header_row_count :]))
    return body_fonts.isdisjoint(_list_fonts(table.rows[0]))


def _list_fonts(row: Sequence[Cell]) -> set[tuple[str, bool]]:
    return {(line.font, line.bold) for cell in row for line in cell.lines}
