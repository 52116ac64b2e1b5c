"""Joins the rows of a display formula, and aligns them."""

from collections.abc import Sequence

from finepdfs_assets.layout.math.atoms import OPERATORS, Atom, Kind
from finepdfs_assets.layout.math.display import ParsedRun
from finepdfs_assets.layout.math.latex import format_formula, separate_row_breaks
from finepdfs_assets.layout.math.tags import format_tag

MAX_ROW_GAP_EMS = 0.7
MAX_ALIGNED_ROW_GAP_EMS = 1.1
MAX_CONTINUED_ROW_GAP_EMS = 1.6
MAX_ROWS = 60


def group_displays(parsed: Sequence[ParsedRun]) -> list[list[ParsedRun]]:
    """Return the runs of each display formula. A formula has at most one number, which may be a run of its own."""
    groups: list[list[ParsedRun]] = []
    previous = None
    for position, item in enumerate(parsed):
        is_lone_tag = bool(item.tag and not item.row)
        if not item.is_display and not is_lone_tag:
            previous = None
            continue
        if previous and _continues_display(groups[-1], item):
            groups[-1].append(item)
        elif item.is_display or any(other.is_display for other in parsed[position + 1 : position + 2]):
            groups.append([item])
        else:
            previous = None
            continue
        previous = item
    return [group for group in groups if any(item.is_display for item in group)]


def _continues_display(group: Sequence[ParsedRun], item: ParsedRun) -> bool:
    is_tagged = any(other.tag for other in group)
    if len(group) >= MAX_ROWS or (item.tag and is_tagged):
        return False
    run = item.run
    gap = (run.top - max([other.run.bottom for other in group])) / run.size
    if run.bottom < group[0].run.top:
        return False
    if not item.row or not group[-1].row:
        return gap < MAX_CONTINUED_ROW_GAP_EMS
    if item.row[0].kind in OPERATORS or group[-1].row[-1].kind in OPERATORS:
        return gap < MAX_CONTINUED_ROW_GAP_EMS
    is_numbered_above = group[-1].tag and group[-1].tag[0].baseline > group[-1].run.top
    relations = [atom.x0 for atom in group[-1].row if atom.kind is Kind.RELATION]
    is_aligned = any(
        atom.kind is Kind.RELATION and abs(atom.x0 - x) < MAX_ALIGNMENT_ERROR_POINTS
        for atom in item.row
        for x in relations[:MAX_COLUMN_CANDIDATES]
    )
    return gap < (MAX_ALIGNED_ROW_GAP_EMS if is_aligned else MAX_ROW_GAP_EMS) and not is_numbered_above


MAX_ALIGNMENT_ERROR_POINTS = 0.6
MAX_COLUMN_CANDIDATES = 20


def format_display(group: Sequence[ParsedRun]) -> str:
    rows = [item.row for item in group if item.row]
    latex = format_formula(rows[0]) if len(rows) == 1 else _format_rows(rows)
    if tag := next((item.tag for item in group if item.tag), None):
        return f"{latex} {format_tag(tag)}"
    return latex


def _format_rows(rows: Sequence[Sequence[Atom]]) -> str:
    """Align `rows` at a relation that they share, or else stack them."""
    candidates = [atom.x0 for row in rows[:2] for atom in row if atom.kind is Kind.RELATION][:MAX_COLUMN_CANDIDATES]
    column = next((x for x in candidates if sum(_is_aligned(row, x) for row in rows) > max(1, len(rows) - 2)), None)
    if column is None:
        environment, lines = "gathered", [format_formula(row) for row in rows]
    else:
        splits = [sum(atom.x0 < column - MAX_ALIGNMENT_ERROR_POINTS for atom in row) for row in rows]
        environment = "aligned"
        lines = [
            f"{format_formula(row[:split])}&{format_formula(row[split:])}"
            for row, split in zip(rows, splits, strict=True)
        ]
    body = "{}" * lines[0].startswith("[") + separate_row_breaks("\\\\".join(lines))
    return f"\\begin{{{environment}}}{body}\\end{{{environment}}}"


def _is_aligned(row: Sequence[Atom], x: float) -> bool:
    """Return whether `row` has a relation at `x`, or starts after it."""
    relations = (atom for atom in row if atom.kind is Kind.RELATION)
    return row[0].x0 > x or any(abs(atom.x0 - x) < MAX_ALIGNMENT_ERROR_POINTS for atom in relations)
