"""Builds a root from a radical sign and the bar that continues it."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.math.atoms import (
    MAX_SCRIPT_SIZE_RATIO,
    SLOT,
    Atom,
    Bar,
    Kind,
    find_reference,
    get_left,
    merge_atoms,
)

MAX_RADICAL_OFFSET_EMS = 0.3
RADICAL_SEARCH_POINTS = 8


def find_radical(bar: Bar, radicals: Sequence[Atom]) -> Atom | None:
    start = bisect_left(radicals, bar.y - RADICAL_SEARCH_POINTS, key=attrgetter("top"))
    for radical in radicals[start : bisect_left(radicals, bar.y + RADICAL_SEARCH_POINTS, key=attrgetter("top"))]:
        offset = max(abs(radical.x1 - bar.x0), abs(radical.top - bar.y))
        if offset < MAX_RADICAL_OFFSET_EMS * radical.size and not radical.is_consumed:
            return radical
    return None


def create_radical(box: Box, bar: Bar, nearby: Sequence[Atom], size: float) -> Atom:
    index = min(nearby, key=lambda atom: abs(atom.x0 - bar.x0) + abs(atom.baseline - box[3])).index
    return Atom("√", "", Kind.RADICAL, True, box[0], bar.x0, box[1], box[3], box[3], size, index, index)


MIN_DEGREE_OVERLAP_EMS = 0.15


def build_root(bar: Bar, radical: Atom, nearby: Sequence[Atom]) -> Atom | None:
    beside = [atom for atom in nearby if atom is not radical and min(atom.center_y, atom.axis) < radical.bottom]
    radicand = [atom for atom in beside if bar.y < atom.center_y and bar.spans_atom(atom)]
    if not radicand:
        return None
    model = find_reference(radicand)
    raised = [
        atom
        for atom in beside
        if atom.size < MAX_SCRIPT_SIZE_RATIO * radical.size
        and bar.y < atom.baseline < radical.bottom - (radical.bottom - bar.y) / 4
        and atom.center_x < bar.x0
    ]
    degree: list[Atom] = []
    for atom in sorted(raised, key=get_left, reverse=True):
        if degree and (abs(atom.baseline - degree[0].baseline) > 1 or degree[-1].x0 - atom.x1 > 1):
            break
        if degree or atom.x1 > radical.x0 + MIN_DEGREE_OVERLAP_EMS * radical.size:
            degree.append(atom)
    latex, parts = (f"\\sqrt[{SLOT}]{{{SLOT}}}", [degree, radicand]) if degree else (f"\\sqrt{{{SLOT}}}", [radicand])
    root = merge_atoms([radical, *degree, *radicand], model, latex, Kind.CONSTRUCT, parts)
    root.is_math = True
    return root
