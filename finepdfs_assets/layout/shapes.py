"""Proposes the areas of a page that may be figures: clusters of plots, images, curves and bars."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import add

from finepdfs_assets.layout.geometry import Box, compute_area, expand_box, merge_boxes
from finepdfs_assets.layout.page import Line, PageGeometry, compute_bounding_box
from finepdfs_assets.layout.scripts import is_numeric

MAX_SHAPE_GAP_POINTS = 24  # between the shapes of one figure
MAX_FIGURE_AREA_FRACTION = 0.6  # a shape that covers more of the page is a background
MIN_FIGURE_SIDE_POINTS = 40
MAX_SAMPLED_SHAPES = 200  # of each kind
MIN_CHART_NUMBERS = 4


@dataclass(frozen=True, slots=True)
class ShapeCluster:
    box: Box
    counts: tuple[int, ...]  # of plots, images, curves and bars


def cluster_shapes(geometry: PageGeometry, plots: Sequence[Box], lines: Sequence[Line]) -> list[ShapeCluster]:
    """Cluster the shapes of a page. `plots` are grids without a table, and `lines` are the text outside tables."""
    bars: list[Box] = []
    is_scan = bool(lines) and not lines[0].font
    if geometry.panels or is_scan:
        numbers = [line for line in lines if not line.text[0].isalpha() and is_numeric(line.text)]
        if len(numbers) >= MIN_CHART_NUMBERS:
            bars = _select_bars(geometry.panels, lines)
            plots = [*plots, *_infer_plots(numbers)] if is_scan else plots
    clusters: dict[Box, list[int]] = {}
    max_area = MAX_FIGURE_AREA_FRACTION * geometry.width * geometry.height
    kinds = plots, geometry.images, geometry.curves, bars
    for kind, shapes in enumerate(kinds):
        for shape in shapes[:: len(shapes) // MAX_SAMPLED_SHAPES + 1]:
            if compute_area(shape) < max_area:
                left, top, right, bottom = expand_box(shape, MAX_SHAPE_GAP_POINTS)
                near = [
                    box for box in clusters if box[0] < right and left < box[2] and box[1] < bottom and top < box[3]
                ]
                counts = clusters.pop(near[0]) if near else [0] * len(kinds)
                for box in near[1:]:
                    counts = [*map(add, counts, clusters.pop(box), strict=True)]
                counts[kind] += 1
                clusters[merge_boxes([shape, *near]) if near else shape] = counts
    return [
        ShapeCluster(box, tuple(counts))
        for box, counts in clusters.items()
        if min(box[2] - box[0], box[3] - box[1]) > MIN_FIGURE_SIDE_POINTS
    ]


MIN_SHADED_CHARACTERS = 25
MAX_SAMPLED_LINES = 60


def _select_bars(panels: Sequence[Box], lines: Sequence[Line]) -> list[Box]:
    """Return the `panels` that are not shading, which lies behind a long line or repeats its size as cells do."""
    sizes = [(round(right - left), round(bottom - top)) for left, top, right, bottom in panels]
    size_counts, width_counts = Counter(sizes), Counter(width for width, height in sizes if width > height)
    unique = [
        panel
        for panel, (width, height) in zip(panels, sizes, strict=True)
        if size_counts[width, height] == 1 and (width <= height or width_counts[width] == 1)
    ]
    starts = [(line.x0, line.y1) for line in lines if len(line.text) >= MIN_SHADED_CHARACTERS][:MAX_SAMPLED_LINES]
    return [
        (left, top, right, bottom)
        for left, top, right, bottom in unique[:MAX_SAMPLED_SHAPES]
        if not any(top < y <= bottom + 1 and left <= x < right for x, y in starts)
    ]


MIN_TICKS = 3
_search_value = re.compile(r"\d+(?:\.\d+)?").search


def _infer_plots(numbers: Sequence[Line]) -> list[Box]:
    """Find a plot on a scan, which has no shapes, by its axis: aligned numbers that decrease in equal steps."""
    numbers = sorted(numbers[:MAX_SAMPLED_LINES], key=lambda line: line.y0)
    for first in numbers:
        axis = [line for line in numbers if line.y0 >= first.y0 and abs(line.x1 - first.x1) < first.size]
        values = [float(match[0]) for line in axis if (match := _search_value(line.text.replace(",", "")))]
        steps = [round(above - below, 6) for above, below in pairwise(values)]
        if len(axis) >= MIN_TICKS and steps[0] > 0 and steps.count(steps[0]) >= max(MIN_TICKS - 1, len(steps) / 2):
            _, top, _, bottom = compute_bounding_box(axis)
            beside = [line for line in numbers if line.x1 >= first.x0 and top <= line.y0 < bottom + 3 * first.size]
            left, _, right, _ = compute_bounding_box(beside)
            return [(left, top, max(right, left + bottom - top), bottom)]
    return []
