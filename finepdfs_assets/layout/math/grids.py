"""Divides the atoms of a matrix or of stacked limits into rows and cells."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from finepdfs_assets.layout.math.atoms import MAX_SCRIPT_SIZE_RATIO, Atom, Kind, get_index, get_left, measure_width

MIN_ROW_PITCH_EMS = 0.72
MAX_SCRIPT_SHIFT_EMS = 0.8


def split_rows(atoms: Sequence[Atom]) -> list[list[Atom]]:
    """Return the rows of `atoms` from top to bottom, which is one row unless full-size atoms are above each other."""
    size = max([atom.size for atom in atoms if atom.kind is Kind.CONSTRUCT or not atom.is_centered], default=0)
    anchors = [atom for atom in atoms if atom.size > MAX_SCRIPT_SIZE_RATIO * size and atom.kind is not Kind.ACCENT]
    if len(anchors) < 2:
        return [list(atoms)]
    anchors.sort(key=lambda atom: atom.axis)
    rows = [[anchors[0]]]
    for previous, atom in pairwise(anchors):
        if atom.axis - previous.axis > MIN_ROW_PITCH_EMS * size:
            rows.append([])
        rows[-1].append(atom)
    extents = [measure_width(row) for row in rows]
    if len(rows) == 1 or (len(rows) == 2 and (extents[0][0] > extents[1][1] or extents[1][0] > extents[0][1] + size)):
        return [list(atoms)]
    boundaries = [(upper[-1].axis + lower[0].axis) / 2 for upper, lower in pairwise(rows)]
    row_by_anchor = {atom: row for row in rows for atom in row}
    row, previous = rows[0], anchors[0]
    for atom in sorted(atoms, key=get_index):
        if atom in row_by_anchor:
            row = row_by_anchor[atom]
        else:
            is_script = (
                -size < atom.x0 - previous.x1 < size / 2 and abs(atom.axis - row[0].axis) < MAX_SCRIPT_SHIFT_EMS * size
            )
            row = row if is_script else rows[bisect_right(boundaries, atom.axis)]
            row.append(atom)
        previous = atom
    return rows


MIN_COLUMN_GAP_EMS = 0.62
MAX_COLUMNS = 40  # further ones share the last cell, so that the number of cells is linear in that of atoms


def split_cells(rows: Sequence[Sequence[Atom]]) -> list[list[list[Atom]]]:
    """Divide `rows` at the vertical gaps that all of them share. A cell may be empty."""
    atoms = sorted([atom for row in rows for atom in row], key=get_left)
    min_gap = MIN_COLUMN_GAP_EMS * max([atom.size for atom in atoms])
    starts: list[float] = []
    right = atoms[0].x1
    for atom in atoms:
        if atom.x0 - right > min_gap and len(starts) + 1 < MAX_COLUMNS:
            starts.append(atom.x0)
        right = max(right, atom.x1)
    grid: list[list[list[Atom]]] = [[[] for _ in range(len(starts) + 1)] for _ in rows]
    for row, cells in zip(rows, grid, strict=True):
        for atom in row:
            cells[bisect_right(starts, atom.x0)].append(atom)
    return grid
