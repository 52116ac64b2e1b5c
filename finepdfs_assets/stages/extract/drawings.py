"""Classifies a page's vector graphics as rules, panels and curves."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pymupdf

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.stages.extract.textpage import TextPage

Fill = tuple[Box, int]  # a filled rectangle and its RGB colour

MAX_FILLED_RULE_THICKNESS_POINTS = 3.2
MAX_IMAGE_RULE_THICKNESS_POINTS = 1.3  # dvips draws each rule as an image
MIN_THIN_PATH_LENGTH_POINTS = 20  # a thin filled path that is not a rectangle is a rule if it is longer
MAX_STROKED_RULE_THICKNESS_POINTS = 10.5  # MuPDF pads a stroke's box by the mitre limit: one point becomes ten
MIN_FRAMES_FOR_EXACT_STROKES = 3
MAX_PATHS_FOR_EXACT_STROKES = 4000  # a page with more is a map or a plot, and is not interpreted again
TOLERANCE_POINTS = 1


@dataclass(frozen=True, slots=True)
class Drawings:
    rules: list[Box] = field(default_factory=list)
    panels: list[Box] = field(default_factory=list)
    curves: list[Box] = field(default_factory=list)


def read_drawings(text_page: TextPage, vectors: Sequence[dict[str, Any]]) -> Drawings:
    """Classify `vectors`, which are blocks of `text_page`, by their boxes."""
    drawings = Drawings()
    fills: list[Fill] = []
    strokes: list[Box] = []
    for vector in vectors:
        if not vector["alpha"]:
            continue
        x0, y0, x1, y1 = box = vector["bbox"]
        if vector["stroked"]:
            (strokes if vector["isrect"] else drawings.curves).append(box)
        elif (y1 - y0 <= MAX_FILLED_RULE_THICKNESS_POINTS or x1 - x0 <= MAX_FILLED_RULE_THICKNESS_POINTS) and (
            vector["isrect"] or x1 - x0 + y1 - y0 > MIN_THIN_PATH_LENGTH_POINTS
        ):
            _add_rule(drawings.rules, box, 0)
        elif vector["isrect"]:
            _add_fill(drawings.panels, fills, box, vector["color"])
        else:
            drawings.curves.append(box)
    for x0, y0, x1, y1 in text_page.images:
        if min(x1 - x0, y1 - y0) <= MAX_IMAGE_RULE_THICKNESS_POINTS:
            _add_rule(drawings.rules, (x0, y0, x1, y1), 0)
    drawings.rules.extend(_read_stroked_rules(text_page, strokes, len(vectors)))
    return drawings


def _read_stroked_rules(text_page: TextPage, strokes: Sequence[Box], path_count: int) -> list[Box]:
    """Return the rules in `strokes`. Their boxes suffice, unless several strokes are more than single lines."""
    rules: list[Box] = []
    frames: list[Box] = []
    for box in strokes:
        thickness = min(box[2] - box[0], box[3] - box[1])
        if thickness > MAX_STROKED_RULE_THICKNESS_POINTS:
            frames.append(box)
        else:
            _add_rule(rules, box, thickness / 2)
    if len(frames) >= MIN_FRAMES_FOR_EXACT_STROKES and path_count < MAX_PATHS_FOR_EXACT_STROKES:
        return _read_exact_strokes(text_page.paths)
    return rules + [side for frame in frames for side in _list_sides(frame)]


def _add_rule(rules: list[Box], box: Box, padding: float) -> None:
    """Append the centre line of `box`, shortened by `padding` at both ends, unless `box` is square."""
    x0, y0, x1, y1 = box
    if x1 - x0 > y1 - y0 + TOLERANCE_POINTS:
        centre = (y0 + y1) / 2
        rules.append((x0 + padding, centre, x1 - padding, centre))
    elif y1 - y0 > x1 - x0 + TOLERANCE_POINTS:
        centre = (x0 + x1) / 2
        rules.append((centre, y0 + padding, centre, y1 - padding))


def _list_sides(box: Box) -> list[Box]:
    x0, y0, x1, y1 = box
    return [(x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)]


def _add_fill(panels: list[Box], fills: list[Fill], box: Box, colour: int) -> None:
    """Record a fill, and start or extend a panel for it. Shading that is drawn line by line is one panel."""
    if panels and _continues_fill(box, colour, *fills[-1]) and panels[-1][3] == fills[-1][0][3]:
        panels[-1] = (*panels[-1][:3], box[3])
    elif colour != _find_background_colour(box, fills):
        panels.append(box)
    fills.append((box, colour))


def _continues_fill(box: Box, colour: int, previous: Box, previous_colour: int) -> bool:
    offset = abs(box[0] - previous[0]) + abs(box[2] - previous[2]) + abs(box[1] - previous[3])
    return colour == previous_colour and offset < TOLERANCE_POINTS


WHITE = 0xFFFFFF
MAX_BACKGROUND_FILLS = 12


def _find_background_colour(box: Box, fills: list[Fill]) -> int:
    """Return the colour under `box`. Word processors shade a cell, and then shade each of its lines again."""
    x0, y0, x1, y1 = box
    margin = TOLERANCE_POINTS
    for (left, top, right, bottom), colour in reversed(fills[-MAX_BACKGROUND_FILLS:]):
        if left - margin <= x0 and top - margin <= y0 and x1 <= right + margin and y1 <= bottom + margin:
            return colour
    return WHITE


def _read_exact_strokes(paths: Sequence[dict[str, Any]]) -> list[Box]:
    """Return the rules in the segments of the stroked `paths`."""
    rules: list[Box] = []
    for path in paths:
        if "s" not in path["type"]:
            continue
        for operator, *points in path["items"]:
            if operator == "l":
                (x0, x1), (y0, y1) = map(sorted, zip(*points, strict=True))
                if min(x1 - x0, y1 - y0) < TOLERANCE_POINTS:
                    _add_rule(rules, (x0, y0, x1, y1), 0)
            elif operator == "re" or (operator == "qu" and pymupdf.Quad(points[0]).is_rectangular):
                shape = pymupdf.Rect(points[0]).normalize() if operator == "re" else pymupdf.Quad(points[0]).rect
                for side in _list_sides(tuple(shape)):
                    _add_rule(rules, side, 0)
    return rules
