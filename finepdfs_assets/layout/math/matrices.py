"""Writes what delimiters enclose as a matrix, a binomial or cases, and finds matrices without delimiters."""

from collections.abc import Sequence

from finepdfs_assets.layout.math.atoms import (
    COMMAND_END,
    MAX_SCRIPT_SIZE_RATIO,
    SLOT,
    Atom,
    Kind,
    get_left,
    merge_atoms,
)
from finepdfs_assets.layout.math.grids import split_cells, split_rows

_MATRICES = {
    "()": "pmatrix",
    "[]": "bmatrix",
    "||": "vmatrix",
    "\\|\\|": "Vmatrix",
    "\\{\\}": "Bmatrix",
}
MAX_MATRICES = 200  # in one row
MIN_STACK_SHIFT_EMS = 0.4
MAX_STACK_GAP_EMS = 2.5


def apply_bare_matrices(atoms: list[Atom], reference: Atom) -> list[Atom]:
    """Return `atoms`, which are sorted by `x0`, with a matrix for full-size atoms above and below the baseline."""
    size = reference.size
    shifted = [
        atom
        for atom in atoms
        if abs(atom.axis - reference.axis) > MIN_STACK_SHIFT_EMS * size
        and atom.size > MAX_SCRIPT_SIZE_RATIO * size
        and atom.kind is not Kind.ACCENT
    ]
    extents: list[list[float]] = []
    for atom in shifted:
        if extents and atom.x0 - extents[-1][1] < MAX_STACK_GAP_EMS * size:
            extents[-1][1] = max(extents[-1][1], atom.x1)
        else:
            extents.append([atom.x0, atom.x1])
    for left, right in extents[:MAX_MATRICES]:
        inner = [
            atom for atom in atoms if left < atom.center_x < right + size * (atom.size < MAX_SCRIPT_SIZE_RATIO * size)
        ]
        if inner and len(rows := split_rows(inner)) > 1:
            body, cells = _format_grid(split_cells(rows))
            matrix = merge_atoms(inner, inner[0], f"\\begin{{matrix}}{body}\\end{{matrix}}", Kind.CONSTRUCT, cells)
            matrix.size = size
            matrix.center_on(matrix.center_y)
            matrix.is_math = matrix.is_math and 2 * sum(atom.kind is Kind.WORD for atom in inner) < len(rows) + 1
            enclosed = set(inner)
            atoms = sorted([matrix, *[atom for atom in atoms if atom not in enclosed]], key=get_left)
    return atoms


def _format_grid(grid: Sequence[Sequence[list[Atom]]]) -> tuple[str, list[list[Atom]]]:
    return "\\\\".join(["&".join([SLOT] * len(row)) for row in grid]), [cell for row in grid for cell in row]


def format_fence(left: str, rows: Sequence[list[Atom]], right: str, size: float) -> tuple[str, list[list[Atom]]]:
    if len(rows) == 1:
        is_tall = any(atom.is_centered or atom.kind is Kind.CONSTRUCT for atom in rows[0])
        return (f"\\left{left}{SLOT}\\right{right}" if is_tall else left + SLOT + right), [rows[0]]
    grid = split_cells(rows)
    if left + right == "()" and len(grid) == 2 and len(grid[0]) == 1 and _is_binomial(rows[0], rows[1], size):
        return f"\\binom{{{SLOT}}}{{{SLOT}}}", list(rows)
    if left + right == "\\{.":
        grid = [[row[0], [atom for cell in row[1:] for atom in cell]][: len(row)] for row in grid]
    body, cells = _format_grid(grid)
    if environment := "cases" if left + right == "\\{." else _MATRICES.get(left + right):
        return f"\\begin{{{environment}}}{body}\\end{{{environment}}}", cells
    return f"\\left{left}{COMMAND_END}\\begin{{matrix}}{body}\\end{{matrix}}\\right{right}", cells


MATRIX_ROW_PITCH_EMS = 1.22
MAX_PITCH_ERROR_EMS = 0.045


def _is_binomial(upper: Sequence[Atom], lower: Sequence[Atom], delimiter_size: float) -> bool:
    """Return False for a column vector, whose rows are as far apart as lines of text."""
    first, second = (max(cell, key=lambda atom: atom.size) for cell in (upper, lower))
    pitch = (second.baseline - first.baseline) / first.size
    is_vector = (
        any(atom.scripts or atom.size < MAX_SCRIPT_SIZE_RATIO * first.size for atom in upper[1:2])
        and upper[0].text == lower[0].text
    )
    is_small = first.size < MAX_SCRIPT_SIZE_RATIO * delimiter_size
    return (is_small or abs(pitch - MATRIX_ROW_PITCH_EMS) > MAX_PITCH_ERROR_EMS) and not is_vector
