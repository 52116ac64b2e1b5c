"""Builds a fraction, an overline or an underline from a bar and the atoms next to it."""

from collections.abc import Sequence
from math import inf
from operator import attrgetter

from finepdfs_assets.layout.math.atoms import (
    MAX_SCRIPT_SIZE_RATIO,
    SLOT,
    Atom,
    Bar,
    Kind,
    find_reference,
    get_left,
    measure_width,
    merge_atoms,
)


def collect_parts(bar: Bar, nearby: Sequence[Atom], twin_ys: Sequence[float]) -> tuple[list[Atom], list[Atom]]:
    """Return the atoms above and below `bar`. `twin_ys` are the heights of other bars of the same extent."""
    within = [atom for atom in nearby if atom.x1 > bar.x0 and atom.x0 < bar.x1 and bar.spans_atom(atom)]
    above = _collect_part(bar, [atom for atom in within if atom.center_y < bar.y])
    below = _collect_part(bar, [atom for atom in within if atom.center_y >= bar.y])
    is_in_denominator = above and any(above[0].bottom < y < bar.y for y in twin_ys)
    return [] if is_in_denominator else above, below


def awaits_overline(above: Sequence[Atom], below: Sequence[Atom], twin_ys: Sequence[float]) -> bool:
    """Return whether a numerator or a denominator has an overline that is as wide as the fraction."""
    if not above or not below:
        return False
    top = min([atom.top - MAX_LINE_GAP_EMS * atom.size for atom in above])
    return any(top < y < below[0].top for y in twin_ys)


def build_fraction(
    bar: Bar, above: list[Atom], below: list[Atom], nearby: Sequence[Atom], has_math_font: bool
) -> Atom | None:
    if not (above and below and _is_fraction(bar, above, below, nearby, has_math_font)):
        return None
    model = max([find_reference(above), find_reference(below)], key=attrgetter("size"))
    fraction = merge_atoms(above + below, model, f"\\frac{{{SLOT}}}{{{SLOT}}}", Kind.CONSTRUCT, [above, below])
    fraction.center_on(bar.y)
    fraction.is_math = True
    return fraction


def build_line(bar: Bar, above: list[Atom], below: list[Atom]) -> Atom | None:
    """Return the overlined or underlined atoms. Only mathematics is underlined, as prose is for emphasis."""
    gap_above, gap_below = (_measure_line_gap(bar, part) if part else inf for part in (above, below))
    if gap_below < gap_above:
        return merge_atoms(below, find_reference(below), f"\\overline{{{SLOT}}}", Kind.LETTER, [below])
    is_math = any(atom.is_math for atom in above) and any(atom.kind is Kind.LETTER for atom in above)
    if gap_above < inf and is_math:
        return merge_atoms(above, find_reference(above), f"\\underline{{{SLOT}}}", Kind.LETTER, [above])
    return None


MAX_BAR_GAP_EMS = 0.85  # between a bar and the nearest atom of a part
MAX_ATTACHED_GAP_EMS = 0.4  # between a part and a script or limit that is drawn next to it
MAX_SCRIPT_ATOMS = 5  # that may be drawn between an atom and the part
MIN_OVERLAP_FRACTION = 0.45  # of the height of an atom that is not drawn next to the part


def _collect_part(bar: Bar, atoms: Sequence[Atom]) -> list[Atom]:
    """Return those `atoms` on one side of `bar` that are connected to it, and not on another line of text."""

    def measure_distance(atom: Atom) -> float:
        return max(atom.top - bar.y, bar.y - atom.bottom)

    pending = sorted(atoms, key=measure_distance)
    if not pending or measure_distance(pending[0]) > MAX_BAR_GAP_EMS * pending[0].size:
        return []
    part = [pending.pop(0)]
    top, bottom, size, first, last = part[0].top, part[0].bottom, part[0].size, part[0].index, part[0].last_index
    left, right = part[0].x0, part[0].x1
    for _ in range(MAX_COLLECTION_PASSES):
        rejected = []
        for atom in pending:
            overlap = min(bottom, atom.bottom) - max(top, atom.top)
            is_adjacent = atom.last_index >= first - 1 and atom.index <= last + 1
            is_close = atom.last_index >= first - MAX_SCRIPT_ATOMS and atom.index <= last + MAX_SCRIPT_ATOMS
            min_overlap = 0 if is_close else MIN_OVERLAP_FRACTION * min(atom.bottom - atom.top, bottom - top)
            if overlap > min_overlap or (is_adjacent and _may_attach(atom, -overlap, size, left, right)):
                part.append(atom)
                top, bottom, size = min(top, atom.top), max(bottom, atom.bottom), max(size, atom.size)
                first, last = min(first, atom.index), max(last, atom.last_index)
                left, right = min(left, atom.x0), max(right, atom.x1)
            else:
                rejected.append(atom)
        if len(rejected) == len(pending):
            break
        pending = rejected[::-1]
    return part


MAX_COLLECTION_PASSES = 8


def _may_attach(atom: Atom, gap: float, size: float, left: float, right: float) -> bool:
    """Return whether `atom` may be a script, a limit or a base, at `gap` from a part of that size and extent."""
    if atom.kind in (Kind.LARGE_OPERATOR, Kind.FUNCTION):
        return gap < MAX_ATTACHED_GAP_EMS * max(size, atom.size)
    is_script = atom.size < MAX_SCRIPT_SIZE_RATIO * size
    return gap < MAX_ATTACHED_GAP_EMS * size and (is_script or not left < atom.center_x < right)


MAX_FRACTION_PADDING_EMS = 0.45  # at each end of the bar
MAX_EXACT_PADDING_EMS = 0.05  # TeX adds none
MIN_NUMERATOR_RISE_EMS = 0.19  # of its baseline above the bar; an underline is closer
MAX_CENTERING_ERROR_EMS = 0.22
MAX_INNER_GAP_EMS = 0.7
MAX_PLAIN_FRACTION_ATOMS = 12  # without a mathematical glyph
MAX_NEIGHBOUR_AXIS_ERROR_EMS = 0.2


def _is_fraction(
    bar: Bar, above: Sequence[Atom], below: Sequence[Atom], nearby: Sequence[Atom], has_math_font: bool
) -> bool:
    """Return False for the rules of tables, underlined totals, and overlines below another line."""
    members = [*above, *below]
    size = max([atom.size for atom in members])
    extents = [measure_width(above), measure_width(below)]
    if any(abs(left + right - bar.x0 - bar.x1) > 2 * MAX_CENTERING_ERROR_EMS * size for left, right in extents):
        return False
    if min(left for left, _ in extents) - bar.x0 > MAX_FRACTION_PADDING_EMS * size + (bar.x1 - bar.x0) / 30:
        return False
    is_math = any(atom.is_math or atom.is_variable for atom in members) or (
        has_math_font
        and len(members) < MAX_PLAIN_FRACTION_ATOMS
        and all(atom.kind is not Kind.WORD for atom in members)
    )
    is_consecutive = max([atom.last_index for atom in above]) + 1 == min([atom.index for atom in below])
    if _has_wide_gap(above, size) or _has_wide_gap(below, size):
        return False
    is_exact = has_math_font and min(left for left, _ in extents) - bar.x0 < MAX_EXACT_PADDING_EMS * size
    numerator = find_reference(above)
    if numerator.baseline > bar.y and not numerator.is_centered:  # the bar strikes out a line
        return False
    is_clear = bar.y - numerator.baseline > MIN_NUMERATOR_RISE_EMS * size
    if is_consecutive and (is_math or (is_exact and is_clear)):
        return True
    if _continues_sideways(above, nearby) or _continues_sideways(below, nearby):
        return False
    return any(
        abs(atom.axis - bar.y) < MAX_NEIGHBOUR_AXIS_ERROR_EMS * atom.size
        and max(atom.center_x - bar.x1, bar.x0 - atom.center_x) > 0
        and max(atom.x0 - bar.x1, bar.x0 - atom.x1) < atom.size
        and (is_math or size < MAX_SCRIPT_SIZE_RATIO * atom.size or atom.kind in _FORMULA_NEIGHBOURS)
        for atom in nearby
    )


_FORMULA_NEIGHBOURS = frozenset([Kind.RELATION, Kind.BINARY, Kind.OPENING, Kind.CLOSING, Kind.LETTER, Kind.CONSTRUCT])


def _has_wide_gap(part: Sequence[Atom], size: float) -> bool:
    ordered = sorted(part, key=get_left)
    right = ordered[0].x1
    for atom in ordered:
        if atom.x0 - right > MAX_INNER_GAP_EMS * size:
            return True
        right = max(right, atom.x1)
    return False


MAX_SAME_LINE_GAP_EMS = 0.45


def _continues_sideways(part: Sequence[Atom], nearby: Sequence[Atom]) -> bool:
    """Return whether `part` is a piece of a longer line of text."""
    model, members = find_reference(part), set(part)
    left, right = measure_width(part)
    return any(
        abs(atom.baseline - model.baseline) < 0.1
        and atom.size == model.size
        and max(atom.x0 - right, left - atom.x1) < MAX_SAME_LINE_GAP_EMS * model.size
        and atom not in members
        for atom in nearby
    )


MAX_LINE_GAP_EMS = 0.36
MAX_OVERLINE_HEIGHT_EMS = 1.0  # some programs draw it at one height, whatever the letters
MAX_LINED_WORDS = 2  # more are a line of prose next to a rule
MAX_LINE_PADDING_EMS = 0.25


def _measure_line_gap(bar: Bar, part: Sequence[Atom]) -> float:
    """Return the distance in ems from `bar` to `part`, or infinity if it cannot be its overline or underline."""
    size = max([atom.size for atom in part])
    left, right = measure_width(part)
    if max(left - bar.x0, bar.x1 - right) > MAX_LINE_PADDING_EMS * size or _has_wide_gap(part, size):
        return inf
    if not any(atom.is_math or atom.is_variable for atom in part) and sum(len(atom.text) for atom in part) > 3:
        return inf
    word_count = sum(atom.text.count(" ") + 1 for atom in part if atom.kind is Kind.WORD)
    if word_count > MAX_LINED_WORDS or any(atom.kind is Kind.RELATION and atom.size == size for atom in part):
        return inf
    gap = min([max(atom.top - bar.y, bar.y - atom.bottom) for atom in part]) / size
    is_above_capitals = 0 < (find_reference(part).baseline - bar.y) / size < MAX_OVERLINE_HEIGHT_EMS
    return gap if gap > 0 and (gap < MAX_LINE_GAP_EMS or is_above_capitals) else inf
