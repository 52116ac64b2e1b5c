"""Finds the horizontal rules of a page, which may be the bars of formulas."""

from collections.abc import Collection, Mapping, Sequence
from math import ceil, floor

from finepdfs_assets.layout.geometry import Box, rotate_box
from finepdfs_assets.layout.math.atoms import Bar
from finepdfs_assets.layout.math.glyphs import GlyphTable
from finepdfs_assets.stages.extract.packed_spans import PageFrame
from finepdfs_assets.stages.extract.textpage import TextPage

MAX_FILLED_BAR_POINTS = 2.2
MAX_STROKED_BAR_POINTS = 40  # MuPDF pads a stroke's box by its mitre limit
MIN_BAR_LENGTH_POINTS = 1.5
MIN_RADICAL_WIDTH_POINTS, MAX_RADICAL_WIDTH_POINTS = 3, 12


def find_bars(text_page: TextPage, frame: PageFrame) -> dict[Box, Bar]:
    """Return the horizontal rules by their boxes in `text_page`. Some TeX drivers draw them as images."""
    shapes = [(vector["bbox"], vector["stroked"], vector["isrect"]) for vector in text_page.vectors if vector["alpha"]]
    bars: dict[Box, Bar] = {}
    bar_box = None
    verticals: dict[int, list[tuple[float, float]]] = {}  # their top and bottom, by x
    for box, is_stroked, is_rectangle in shapes + [(box, False, True) for box in text_page.images]:
        x0, y0, x1, y1 = upright_box = rotate_box(box, *frame) if frame[0] else box
        padding = (y1 - y0) / 2 if is_stroked else 0
        if is_rectangle and x1 - x0 < min(y1 - y0, MAX_FILLED_BAR_POINTS):
            verticals.setdefault(round((x0 + x1) / 2), []).append((y0, y1))
        if y1 - y0 < (MAX_STROKED_BAR_POINTS if is_stroked and is_rectangle else MAX_FILLED_BAR_POINTS):
            if x1 - x0 - 2 * padding > MIN_BAR_LENGTH_POINTS:
                bars[box], bar_box = Bar(x0 + padding, x1 - padding, (y0 + y1) / 2), box
        elif bar_box and not is_rectangle and _is_radical(upright_box, bars[bar_box]):
            bars[box] = bars[bar_box] = bars[bar_box]._replace(radical=upright_box)
    if not verticals:
        return bars
    return {box: bar._replace(is_border=_touches_vertical(bar, verticals)) for box, bar in bars.items()}


MAX_CORNER_GAP_POINTS = 1
MAX_VERTICALS = 200  # that are searched at one x


def _touches_vertical(bar: Bar, verticals: Mapping[int, Sequence[tuple[float, float]]]) -> bool:
    return any(
        top - MAX_CORNER_GAP_POINTS < bar.y < bottom + MAX_CORNER_GAP_POINTS
        for x in (floor(bar.x1), ceil(bar.x1))
        for top, bottom in verticals.get(x, ())[:MAX_VERTICALS]
    )


def _is_radical(box: Box, bar: Bar) -> bool:
    """Return whether the path in `box`, which is drawn after `bar`, is a radical sign as MathType draws it."""
    is_attached = abs(box[1] - bar.y) < 1 and min(abs(box[2] - bar.x1), abs(box[2] - bar.x0)) < 1
    return is_attached and MIN_RADICAL_WIDTH_POINTS < bar.x0 - box[0] < MAX_RADICAL_WIDTH_POINTS


MAX_PAGE_BARS = 1_500
CELL_POINTS = 12


def select_bars(bars: Collection[Bar], glyphs: GlyphTable) -> list[Bar]:
    """Return at most `MAX_PAGE_BARS` distinct `bars`. Those far from all `glyphs`, as in a plot, are omitted first."""
    selected = list(dict.fromkeys(bars))
    if len(selected) > MAX_PAGE_BARS:
        cells = {(x // CELL_POINTS, y // CELL_POINTS) for x, y in zip(glyphs.lefts, glyphs.baselines, strict=True)}
        near = {(column + dx, row + dy) for column, row in cells for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
        selected.sort(key=lambda bar: ((bar.x0 + bar.x1) / 2 // CELL_POINTS, bar.y // CELL_POINTS) not in near)
    return selected[:MAX_PAGE_BARS]
