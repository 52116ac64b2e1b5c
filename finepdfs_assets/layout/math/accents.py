"""Attaches accents, arrows and horizontal braces to the atoms that they span."""

from collections.abc import Sequence

from finepdfs_assets.layout.math.atoms import (
    MAX_SCRIPT_SIZE_RATIO,
    SLOT,
    WORDS,
    Atom,
    Kind,
    find_reference,
    list_remaining,
    merge_atoms,
)
from finepdfs_assets.layout.math.symbols import ACCENTS, SYMBOLS

SEARCH_ATOMS = 20  # on each side of the accent, in drawing order
MAX_ACCENT_GAP_EMS = 0.45
MAX_ACCENT_OVERHANG_EMS = 0.12  # of the accent's centre, beyond its base
MIN_WIDE_ACCENT_EMS = 0.62
_WIDE_ACCENTS = {"hat": "widehat", "tilde": "widetilde", "bar": "overline", "vec": "overrightarrow"}
_ARROWS = {
    "→": "vec",
    "⟶": "vec",
    "←": "overleftarrow",
    "⟵": "overleftarrow",
    "↔": "overleftrightarrow",
    "⟷": "overleftrightarrow",
}


def attach_accents(atoms: list[Atom]) -> list[Atom]:
    """Return `atoms`, which are in drawing order, with each accent merged with its base."""
    positions = [position for position, atom in enumerate(atoms) if atom.kind is Kind.ACCENT or atom.text in _ARROWS]
    for position in sorted(positions, key=lambda position: -atoms[position].bottom):
        accent = atoms[position]
        nearby = atoms[max(0, position - SEARCH_ATOMS) : position + SEARCH_ATOMS]
        if not accent.is_consumed and (base := _find_base(accent, nearby)):
            atoms[position] = _merge_accent(accent, base)
    return list_remaining(atoms) if positions else atoms


def _find_base(accent: Atom, nearby: Sequence[Atom]) -> list[Atom]:
    size, center = accent.size, accent.center_x
    is_arrow = accent.kind is not Kind.ACCENT
    y = accent.axis if is_arrow else accent.center_y
    overhang = MAX_ACCENT_OVERHANG_EMS * size
    below = [
        atom
        for atom in nearby
        if accent.x0 - overhang < atom.x1
        and atom.x0 < accent.x1
        and y < atom.center_y - overhang
        and atom.top - y < (MAX_ACCENT_GAP_EMS if is_arrow else 2 * MAX_ACCENT_GAP_EMS) * size
        and not atom.is_consumed
        and atom.kind is not Kind.ACCENT
        and atom is not accent
    ]
    candidates = [
        atom
        for atom in below
        if atom.top - y < MAX_ACCENT_GAP_EMS * size
        and atom.size > MAX_SCRIPT_SIZE_RATIO * size * (not accent.is_math or is_arrow)
        and not (is_arrow and atom.kind is not Kind.LETTER)
    ]
    if accent.x1 - accent.x0 > MIN_WIDE_ACCENT_EMS * size and candidates:
        spanned = [atom for atom in below if accent.x0 - overhang < atom.center_x < accent.x1]
        spanned = spanned[:-1] if spanned and spanned[-1].kind is Kind.OPENING else spanned
        if len(spanned) > 1:
            return spanned
    candidates = [atom for atom in candidates if atom.x0 - overhang < center < atom.x1 + overhang]
    if not candidates:
        return []
    return [min(candidates, key=lambda atom: (-round(atom.size), abs(atom.center_x + overhang - center)))]


_PROSE_ACCENTS = frozenset(["acute", "grave", "check", "breve", "mathring"])


def _is_accented_prose(command: str, base: Atom) -> bool:
    """Return whether an accent is part of a word, as in documents whose fonts have no accented letters."""
    if command == "overrightarrow":
        return False
    if base.kind in WORDS and len(base.text) > 1:
        return True
    return not base.is_math and (command in _PROSE_ACCENTS or (base.text in "aeiouıAEIOU" and not base.is_variable))


def _merge_accent(accent: Atom, base: Sequence[Atom]) -> Atom:
    command = ACCENTS.get(accent.text) or _ARROWS[accent.text]
    model = find_reference(base)
    if len(base) > 1 or accent.x1 - accent.x0 > MIN_WIDE_ACCENT_EMS * accent.size:
        command = _WIDE_ACCENTS.get(command, command)
    if command == "bar" and model.latex == "h" and accent.top > model.top:  # the bar crosses the stem
        return merge_atoms([accent, model], model, SYMBOLS["ℏ"][0], Kind.LETTER)
    is_prose = _is_accented_prose(command, model)
    merged = merge_atoms(
        [accent, *base], model, f"\\{command}{{{SLOT}}}", Kind.TEXT_MARK if is_prose else Kind.LETTER, [base]
    )
    if len(base) == 1:
        merged.x0, merged.x1 = model.x0, model.x1
    return merged
