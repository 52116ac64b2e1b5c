"""The result of table detection: rows of cells with their text and position."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from finepdfs_assets.layout.joining import LineJoiner
from finepdfs_assets.layout.page import Box, Line, compute_bounding_box
from finepdfs_assets.layout.rows import DOT_LEADER, group_rows
from finepdfs_assets.layout.scripts import is_mostly_right_to_left

MIN_LEADER_CHARACTERS = 5  # `DOT_LEADER` matches no fewer dots


@dataclass(slots=True)
class Cell:
    """A table cell. An empty cell has no `text` and no `lines`. It is not frozen, for the same reason as `Line`."""

    text: str = ""
    lines: Sequence[Line] = ()

    @property
    def box(self) -> Box | None:
        """The bounding box of `lines`, or None if the cell is empty."""
        return compute_bounding_box(self.lines) if self.lines else None


@dataclass(frozen=True, slots=True)
class Table:
    """A table without empty rows or columns.

    All `rows` have the same length, and their cells are in reading order. A cell that spans several rows or columns
    is stored in the first of them, and the others are empty.
    """

    box: Box
    rows: Sequence[Sequence[Cell]]
    header_row_count: int = 0  # 0 if no header was detected


_EMPTY_CELL = Cell()


def build_table(
    box: Box,
    records: Sequence[Mapping[int, Sequence[Line]]],
    joiner: LineJoiner,
    right_to_left: bool,
    header_row_count: int = 1,
) -> Table:
    """Build a table from `records`, which map the column indices of each row to the lines of its non-empty cells."""
    rows = [
        {column: Cell(text, lines) for column, lines in record.items() if (text := _join_cell_text(lines, joiner))}
        for record in records
    ]
    columns = sorted(set().union(*rows), reverse=right_to_left)
    dense_rows = [[row.get(column, _EMPTY_CELL) for column in columns] for row in rows if row]
    return Table(box, dense_rows, sum(map(bool, rows[:header_row_count])))


def _join_cell_text(lines: Sequence[Line], joiner: LineJoiner) -> str:
    """Join `lines` in reading order, and remove dot leaders."""
    if len(lines) == 1:
        text = lines[0].text
    elif lines[0].turns:
        text = joiner.join_lines([line.text for line in sorted(lines, key=lambda line: line.index)])
    else:
        step = -1 if is_mostly_right_to_left("".join([line.text for line in lines])) else 1
        text = joiner.join_lines([" ".join([line.text for line in row[::step]]) for row in group_rows(lines)])
    if len(text) < MIN_LEADER_CHARACTERS:
        return text
    if not text.isascii() or text.count(".") >= MIN_LEADER_CHARACTERS:
        text = DOT_LEADER.sub(" ", text)
    return " ".join(text.split())
