"""Reads equation numbers and list labels, which stand beside a formula."""

import re
from collections.abc import Sequence

from finepdfs_assets.layout.math.atoms import OPERATORS, Atom, Kind, get_left, join_texts, measure_width
from finepdfs_assets.layout.math.runs import Run

MAX_TAG_ATOMS = 10
MIN_TAG_GAP_EMS = 0.75
MIN_LEFT_TAG_GAP_EMS = 1.1  # more than after the label of a list item
_is_tag = re.compile(r"\((?:(?:[A-Z]{1,4}[.-]?)?\d{1,3}(?:[.-]\d{1,3}){0,3}\.?[a-z]?[′'’*∗]*|[*∗⋆†]{1,3})\)").fullmatch


def split_tag(run: Run) -> tuple[list[Atom], list[Atom]]:
    """Return the atoms of `run` without its equation number, and the atoms of that number."""
    atoms = sorted(run.atoms, key=get_left)
    if atoms[-1].text == ")":
        starts = range(len(atoms) - 3, max(-1, len(atoms) - MAX_TAG_ATOMS), -1)
        start = next((start for start in starts if _is_tag(join_texts(atoms[start:]))), None)
        if start == 0 or (start and atoms[start].x0 - measure_width(atoms[:start])[1] > MIN_TAG_GAP_EMS * run.size):
            return atoms[:start], atoms[start:]
    if atoms[0].text == "(":
        for end in range(3, min(len(atoms), MAX_TAG_ATOMS)):
            if atoms[end].x0 - atoms[end - 1].x1 > MIN_LEFT_TAG_GAP_EMS * run.size and _is_tag(join_texts(atoms[:end])):
                return atoms[end:], atoms[:end]
    return atoms, []


def format_tag(tag: Sequence[Atom]) -> str:
    return "\\tag{" + join_texts(tag[1:-1]).translate(_TO_ASCII) + "}"


_TO_ASCII = str.maketrans("′’∗⋆", "''**")


MAX_MARKER_ATOMS = 4
MIN_MARKER_GAP_EMS = 0.22
_match_list_marker = re.compile(r"[•◦–]|\(?(?:[a-z]|[ivx]{2,4}|\d{1,2})[.):]").fullmatch


def count_marker_atoms(row: Sequence[Atom]) -> int:
    """Return the length of the bullet or list label that `row` starts with, or 0."""
    for end in range(1, min(len(row), MAX_MARKER_ATOMS + 1)):
        if row[end].x0 - row[end - 1].right > MIN_MARKER_GAP_EMS * row[end].size:
            is_math = any(atom.scripts or (atom.is_math and atom.kind is Kind.LETTER) for atom in row[:end])
            is_marker = not is_math and row[end].kind not in OPERATORS and _match_list_marker(join_texts(row[:end]))
            return end if is_marker else 0
    return 0
