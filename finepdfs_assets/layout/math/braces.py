"""Builds an underbrace or an overbrace with its label."""

from collections.abc import Sequence

from finepdfs_assets.layout.math.atoms import (
    COMMAND_END,
    MAX_SCRIPT_SIZE_RATIO,
    SLOT,
    Atom,
    Kind,
    find_reference,
    merge_atoms,
)
from finepdfs_assets.layout.math.symbols import HORIZONTAL_BRACES

MAX_BRACED_ATOMS = 200
MAX_BRACE_GAP_EMS = 0.8


def attach_brace(atoms: list[Atom], position: int) -> bool:
    """Merge the pieces of the horizontal brace that starts at `position` with the formula and the label beside it."""
    first, end = atoms[position], position + 1
    while end < len(atoms) and atoms[end].text in HORIZONTAL_BRACES and abs(atoms[end].baseline - first.baseline) < 1:
        end += 1
    brace = merge_atoms(atoms[position:end], first, "{}", Kind.PIECE)
    before = _take_spanned(atoms[max(0, position - MAX_BRACED_ATOMS) : position][::-1], brace, True)
    after = _take_spanned(atoms[end : end + MAX_BRACED_ATOMS], brace, False)
    sizes = [max([atom.size for atom in side], default=0) for side in (before, after)]
    body, label = (before, after) if sizes[0] >= sizes[1] else (after, before)
    if not body:
        atoms[position] = brace
        return True
    is_under = body[0].center_y < brace.center_y
    latex = f"\\{'underbrace' if is_under else 'overbrace'}{COMMAND_END}{{{SLOT}}}"
    latex += f"{'_' if is_under else '^'}{{{SLOT}}}" * bool(label)
    parts = [body, label] if label else [body]
    atoms[position] = merge_atoms([brace, *body, *label], find_reference(body), latex, Kind.CONSTRUCT, parts)
    return True


def _take_spanned(atoms: Sequence[Atom], brace: Atom, is_above: bool) -> list[Atom]:
    """Return the leading `atoms` that are on one side of `brace`: within its width, or small enough for a label."""
    taken: list[Atom] = []
    for atom in atoms:
        if atom.is_consumed:
            continue
        is_label = atom.size < MAX_SCRIPT_SIZE_RATIO * brace.size and (
            max(atom.top - brace.bottom, brace.top - atom.bottom) < MAX_BRACE_GAP_EMS * brace.size
            and not any(other.size > MAX_SCRIPT_SIZE_RATIO * brace.size for other in taken[:8])
        )
        if (atom.center_y < brace.center_y) != is_above or not (is_label or brace.x0 < atom.center_x < brace.x1):
            break
        taken.append(atom)
    return taken
