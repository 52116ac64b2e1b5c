"""Builds fractions, roots, overlines and underlines from horizontal rules, innermost first."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Sequence
from operator import attrgetter

from finepdfs_assets.layout.math.atoms import (
    Atom,
    Bar,
    Kind,
    list_remaining,
)
from finepdfs_assets.layout.math.fractions import awaits_overline, build_fraction, build_line, collect_parts
from finepdfs_assets.layout.math.roots import build_root, create_radical, find_radical

SEARCH_HEIGHT_EMS = 5  # above and below a bar
MAX_SEARCHED_ATOMS = 300_000  # near the bars of one page, in total
ROW_ATOM_COST = 0.1  # of an atom that is only at the height of a bar, as a fraction of one near it
_get_baseline = attrgetter("baseline")
_get_y = attrgetter("y")


class TooManyBarsError(Exception):
    """The page has so many bars among so many glyphs that parsing it would take quadratic time."""


def apply_bars(
    atoms: list[Atom], bars: Sequence[Bar], body_size: float, has_math_font: bool
) -> tuple[list[Atom], dict[Bar, Atom]]:
    """Return `atoms` with a construct for each bar that may belong to a formula, and those constructs by bar."""
    by_baseline = sorted(atoms, key=_get_baseline)
    radicals = sorted([atom for atom in atoms if atom.kind is Kind.RADICAL], key=attrgetter("top"))
    used: dict[Bar, Atom] = {}
    bars_by_y = sorted(bars, key=_get_y)
    pending = sorted([bar for bar in bars if not bar.is_border], key=lambda bar: bar.x0 - bar.x1)
    deferred: set[Bar] = set()
    cost = 0.0
    while pending:
        bar = pending.pop()
        radical = find_radical(bar, radicals)
        top = bar.y - SEARCH_HEIGHT_EMS * body_size
        bottom = max(radical.bottom if radical else 0, bar.y + SEARCH_HEIGHT_EMS * body_size)
        left, right = bar.x0 - 2 * body_size, bar.x1 + 2 * body_size
        rows = _select_band(by_baseline, top, bottom, _get_baseline)
        nearby = [atom for atom in rows if atom.x1 > left and atom.x0 < right and not atom.is_consumed]
        cost += len(nearby) + ROW_ATOM_COST * len(rows)
        if cost > MAX_SEARCHED_ATOMS:
            raise TooManyBarsError
        if not nearby:
            continue
        if bar.radical:
            radical = create_radical(bar.radical, bar, nearby, body_size)
        if radical:
            construct = build_root(bar, radical, nearby)
        else:
            twins = _find_twins(bar, _select_band(bars_by_y, top, bottom, _get_y))
            twin_ys = [twin.y for twin in twins if twin not in used]
            above, below = collect_parts(bar, nearby, twin_ys)
            if twin_ys and bar not in deferred and awaits_overline(above, below, twin_ys):
                deferred.add(bar)
                pending.insert(max(0, len(pending) - len(twin_ys)), bar)
                continue
            construct = build_fraction(bar, above, below, nearby, has_math_font) or build_line(bar, above, below)
        if construct:
            construct.x0, construct.x1 = min(construct.x0, bar.x0), max(construct.x1, bar.x1)
            construct.top = min(construct.top, bar.y)
            insort(by_baseline, construct, key=_get_baseline)
            used[bar] = construct
    return (list_remaining(by_baseline) if used else atoms), used


def _select_band[T](items: Sequence[T], top: float, bottom: float, get_y: Callable[[T], float]) -> Sequence[T]:
    """Return those of the sorted `items` that are between `top` and `bottom`."""
    return items[bisect_left(items, top, key=get_y) : bisect_right(items, bottom, key=get_y)]


MAX_EXTENT_ERROR_POINTS = 1


def _find_twins(bar: Bar, bars: Sequence[Bar]) -> list[Bar]:
    """Return the other `bars` that have the extent of `bar`."""
    x0, x1 = bar.x0, bar.x1
    return [
        other
        for other in bars
        if abs(x0 - other.x0) + abs(x1 - other.x1) < MAX_EXTENT_ERROR_POINTS and other is not bar
    ]
