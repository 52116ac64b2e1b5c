"""Arranges the atoms of one row along its baseline, and assigns the others to their bases as scripts."""

from collections.abc import Sequence

from finepdfs_assets.layout.math.atoms import (
    MAX_AXIS_ERROR_EMS,
    MAX_SCRIPT_SIZE_RATIO,
    Atom,
    Kind,
    find_reference,
    get_left,
    merge_atoms,
)
from finepdfs_assets.layout.math.fences import apply_fences, is_stretched_delimiter
from finepdfs_assets.layout.math.matrices import apply_bare_matrices

PRIMES = "′″‴"
MAX_BASELINE_ERROR_EMS = 0.03
MAX_FULL_SIZE_SHIFT_EMS = 0.14
MIN_UNSCALED_SCRIPT_POINTS = 7.5  # below this size, a script may be as large as its base
MAX_CONSTRUCT_SUBSCRIPT_GAP_EMS = 0.15  # less than a thin space
MAX_WORD_SCRIPT_GAP_EMS = 0.21
MAX_SCRIPT_GAP_EMS = 0.32  # allows for an italic correction
MAX_INNER_SCRIPT_GAP_EMS = 0.84


def arrange_row(atoms: Sequence[Atom], reference: Atom | None = None) -> list[Atom]:
    """Return the atoms on the baseline of `reference` from left to right, with the other `atoms` as their `scripts`.

    Scripts that follow no base belong to a new, empty atom.
    """
    ordered = _merge_overstrikes(sorted(atoms, key=get_left))
    if [atom for atom in ordered if atom.is_centered and is_stretched_delimiter(atom)]:
        ordered = apply_fences(ordered)
        reference = reference if reference in ordered else None
    reference = reference or find_reference(ordered)
    baseline, size = reference.baseline, reference.size
    if size > MIN_UNSCALED_SCRIPT_POINTS and [
        atom
        for atom in ordered
        if atom.baseline != baseline and atom.size == size and abs(atom.baseline - baseline) > size / 3
    ]:
        ordered = apply_bare_matrices(ordered, reference)
        reference = reference if reference in ordered else find_reference(ordered)
        baseline, size = reference.baseline, reference.size
    row: list[Atom] = []
    scripts: list[Atom] = []
    for atom in ordered:
        is_level = atom.baseline == baseline and atom.size == size and atom.text not in PRIMES
        if is_level or _is_on_baseline(atom, reference, bool(scripts)):
            atom.scripts, atom.right = (), atom.x1
            row.append(atom)
            scripts = []
            continue
        if not row or atom.x0 - row[-1].right > size * _get_max_script_gap(row[-1], atom, scripts):
            row.append(_create_empty_base(atom, reference))
            scripts = []
        scripts.append(atom)
        base = row[-1]
        base.scripts, base.right = scripts, max(base.right, atom.x1)
    return row


MAX_OVERSTRIKE_OFFSET_EMS = 0.08


def _merge_overstrikes(ordered: list[Atom]) -> list[Atom]:
    """Return the atoms that are `ordered` by `x0`, with one atom for the copies of a glyph that make it fake bold."""
    merged = ordered[:1]
    for atom in ordered[1:]:
        last = merged[-1]
        if (
            atom.text == last.text
            and atom.source
            and not last.parts
            and max(atom.x0 - last.x0, abs(atom.baseline - last.baseline)) < MAX_OVERSTRIKE_OFFSET_EMS * atom.size
        ):
            merged[-1] = merge_atoms([last, atom], last, last.latex, last.kind)
        else:
            merged.append(atom)
    return merged


def _get_max_script_gap(base: Atom, script: Atom, scripts: Sequence[Atom]) -> float:
    """Return the gap in ems beyond which `script` belongs to the atom after it, as in an isotope."""
    if scripts or base.kind is Kind.LARGE_OPERATOR:
        return MAX_INNER_SCRIPT_GAP_EMS
    if base.kind is Kind.CONSTRUCT and script.baseline > base.baseline:
        return MAX_CONSTRUCT_SUBSCRIPT_GAP_EMS
    return MAX_WORD_SCRIPT_GAP_EMS if base.kind is Kind.WORD else MAX_SCRIPT_GAP_EMS


def _is_on_baseline(atom: Atom, reference: Atom, follows_script: bool) -> bool:
    size = reference.size
    if atom is reference:
        return True
    if atom.text in PRIMES and not atom.members:
        return reference.text in PRIMES or (
            atom.size > MAX_SCRIPT_SIZE_RATIO * size and size < MIN_UNSCALED_SCRIPT_POINTS
        )
    is_full_size = atom.size > MAX_SCRIPT_SIZE_RATIO * size
    if atom.is_centered or reference.is_centered:
        is_level = abs(atom.axis - reference.axis) < MAX_AXIS_ERROR_EMS * size
        is_tall = atom.is_centered and atom.top < reference.axis - size / 2 and atom.bottom > reference.axis + size / 2
        return is_tall or (is_level and (atom.is_centered or is_full_size or not follows_script))
    shift = abs(atom.baseline - reference.baseline) / size
    if is_full_size:
        return shift < MAX_FULL_SIZE_SHIFT_EMS or size > MIN_UNSCALED_SCRIPT_POINTS
    return shift < MAX_BASELINE_ERROR_EMS and not follows_script


def _create_empty_base(script: Atom, reference: Atom) -> Atom:
    x, y, index = script.x0, reference.baseline, script.index
    return Atom("", "{}", Kind.SYMBOL, False, x, x, y, y, y, reference.size, index, index, right=x)


ScriptPair = tuple[list[Atom], list[Atom]]  # a subscript and a superscript, of which one may be empty
MIN_STAGGER_EMS = 0.3


def split_scripts(base: Atom) -> list[ScriptPair]:
    """Return the scripts of `base`. There are several pairs if they are staggered, as the indices of a tensor are."""
    min_size = MAX_SCRIPT_SIZE_RATIO * max([atom.size for atom in base.scripts if not atom.is_centered], default=0)
    pairs: list[ScriptPair] = [([], [])]
    anchors: list[Atom | None] = [None, None]  # the last first-level atom of each side
    right, max_raised_axis = base.x1, base.axis + _RAISED_MARGIN_EMS * base.size
    for atom in base.scripts:
        is_first_level = atom.size > min_size or (atom.is_centered and atom.kind is Kind.CONSTRUCT)
        side = 1 if atom.axis < max_raised_axis or (atom.text in PRIMES and atom.size > min_size) else 0
        if not is_first_level and (known := [index for index in (0, 1) if anchors[index]]):
            side = min(known, key=lambda index: _measure_script_distance(atom, anchors[index], pairs[-1][index]))
        elif pairs[-1][1 - side] and _is_staggered(atom, base, pairs[-1], side, right):
            pairs.append(([], []))
            anchors = [None, None]
        if is_first_level:
            anchors[side] = atom
        pairs[-1][side].append(atom)
        right = max(right, atom.x1)
    return pairs


_RAISED_MARGIN_EMS = 0.02


def _measure_script_distance(atom: Atom, anchor: Atom | None, side: Sequence[Atom]) -> float:
    gap = max(0.0, atom.x0 - max([other.x1 for other in side[-8:]]))
    return abs(atom.axis - anchor.axis) + gap if anchor else float("inf")


def _is_staggered(atom: Atom, base: Atom, pair: ScriptPair, side: int, right: float) -> bool:
    if base.kind is Kind.LARGE_OPERATOR or atom.x0 < right - 0.1 or atom.text in PRIMES:
        return False
    if pair[1 - side][-1].text in PRIMES:
        return False
    return atom.x0 - (pair[side][-1].x1 if pair[side] else base.x1) > MIN_STAGGER_EMS * base.size
