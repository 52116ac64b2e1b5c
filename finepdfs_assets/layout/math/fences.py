"""Pairs stretched delimiters, and makes a construct of each pair."""

from collections.abc import Sequence
from math import inf

from finepdfs_assets.layout.math.atoms import (
    DELIMITERS,
    MAX_AXIS_ERROR_EMS,
    MAX_SCRIPT_SIZE_RATIO,
    Atom,
    Kind,
    find_reference,
    get_left,
    measure_width,
    merge_atoms,
)
from finepdfs_assets.layout.math.grids import split_rows
from finepdfs_assets.layout.math.matrices import format_fence

MAX_PAIR_ERROR_EMS = 0.15  # between the tops, and between the bottoms
MAX_OPEN_DELIMITERS = 30  # that are searched for a partner
MAX_FENCES = 200  # in one row; further delimiters are written as ordinary symbols
MAX_UNPAIRED_DELIMITERS = 12  # in one row, that are tested for a brace beside several rows
_UNSTRETCHABLE = "⟦⟧"


def is_stretched_delimiter(atom: Atom) -> bool:
    return (
        atom.is_centered
        and atom.kind in DELIMITERS
        and atom.text not in _UNSTRETCHABLE
        and not atom.latex.startswith("\\not")
    )


Fence = tuple[Atom | None, Atom | None]  # an opening and a closing delimiter, of which one may be missing


def apply_fences(atoms: Sequence[Atom]) -> list[Atom]:
    """Return `atoms`, which are sorted by `x0`, with a construct for each pair of stretched delimiters."""
    remaining = list(atoms)
    fences = sorted(_pair_delimiters(atoms)[:MAX_FENCES], key=_measure_fence)
    for opening, closing in fences[: sum(map(all, fences)) + MAX_UNPAIRED_DELIMITERS]:
        remaining = _enclose_atoms(opening, remaining, closing)
    return remaining


def _measure_fence(fence: Fence) -> tuple[float, float]:
    """Return a key that sorts a fence after those inside it."""
    opening, closing = fence
    if opening and closing:
        return 0, closing.x1 - opening.x0
    return 1, sum(delimiter.bottom - delimiter.top for delimiter in fence if delimiter)


def _pair_delimiters(atoms: Sequence[Atom]) -> list[Fence]:
    fences: list[Fence] = []
    unclosed: list[Atom] = []
    for position, atom in enumerate(atoms):
        if not is_stretched_delimiter(atom):
            continue
        if opening := _find_partner(atom, unclosed[:-MAX_OPEN_DELIMITERS:-1]):
            del unclosed[unclosed.index(opening, -MAX_OPEN_DELIMITERS)]
            fences.append((opening, atom))
        elif atom.kind is Kind.CLOSING:
            fences.append((None, atom))
        elif atom.kind is Kind.OPENING or not _has_script(atom, atoms[position + 1 : position + 2]):
            unclosed.append(atom)
    return fences + [(opening, None) for opening in unclosed]


def _find_partner(closing: Atom, unclosed: Sequence[Atom]) -> Atom | None:
    """Return the delimiter that `closing` closes. `unclosed` starts with the nearest one."""
    tolerance = MAX_PAIR_ERROR_EMS * closing.size
    level = [
        atom for atom in unclosed if max(abs(atom.top - closing.top), abs(atom.bottom - closing.bottom)) < tolerance
    ]
    if not level or closing.kind is Kind.OPENING:
        return None
    if closing.kind is Kind.VERTICAL_BAR:
        return level[0] if level[0].latex == closing.latex else None
    return next((atom for atom in level if atom.kind is Kind.OPENING), level[0])


def _has_script(bar: Atom, following: Sequence[Atom]) -> bool:
    """Return whether `bar` is an evaluation bar, whose limits reach beyond it."""
    return any(
        atom.size < MAX_SCRIPT_SIZE_RATIO * bar.size and (atom.baseline > bar.bottom or atom.top < bar.top)
        for atom in following
    )


def _enclose_atoms(opening: Atom | None, atoms: list[Atom], closing: Atom | None) -> list[Atom]:
    """Replace the delimiters and the `atoms` between them with a construct. One delimiter needs several rows."""
    delimiters = [delimiter for delimiter in (opening, closing) if delimiter]
    model = delimiters[0]
    if any(delimiter not in atoms for delimiter in delimiters):
        return atoms
    left, right = opening.center_x if opening else -inf, closing.center_x if closing else inf
    inner = [
        atom
        for atom in atoms
        if atom.x0 < right
        and left < atom.x1
        and left < atom.center_x < right
        and (model.top < atom.axis < model.bottom or model.index < atom.index < delimiters[-1].index)
    ]
    if inner and len(delimiters) == 1:
        inner = _select_stacked(inner, model)
    rows = split_rows(inner) if inner else []
    if len(rows) < (1 if opening and closing else 2):
        return atoms
    latex, parts = format_fence(opening.latex if opening else ".", rows, closing.latex if closing else ".", model.size)
    fence = merge_atoms([*delimiters, *inner], model, latex, Kind.CONSTRUCT, parts)
    fence.is_math = True
    if (
        len(rows) == 1
        and not (reference := find_reference(inner)).is_centered
        and reference.size > MAX_SCRIPT_SIZE_RATIO * model.size
    ):
        # The content gives the exact baseline. LibreOffice's delimiters are not centred on the axis.
        fence.baseline, fence.size, fence.is_centered = reference.baseline, reference.size, False
    enclosed = {*delimiters, *inner}
    return sorted([fence, *[atom for atom in atoms if atom not in enclosed]], key=get_left)


def _select_stacked(atoms: Sequence[Atom], brace: Atom) -> list[Atom]:
    """Return `atoms`, which are on one side of `brace`, without the rest of the line beyond their rows."""
    stacked = [
        atom
        for atom in atoms
        if abs(atom.axis - brace.axis) > brace.size / 3 and atom.size >= MAX_SCRIPT_SIZE_RATIO * brace.size
    ]
    if not stacked:
        return list(atoms)
    left, right = measure_width(stacked)
    selected: list[Atom] = []
    for atom in sorted(atoms, key=lambda atom: abs(atom.center_x - brace.center_x)):
        is_on_line = abs(atom.axis - brace.axis) < MAX_AXIS_ERROR_EMS * atom.size
        has_own_row = is_on_line and any(abs(other.baseline - atom.baseline) < 0.1 for other in selected[-3:])
        if is_on_line and not left < atom.center_x < right and not has_own_row and selected:
            break
        selected.append(atom)
    return selected
