"""Selects, by boxes and colours alone, the lines that may be covered or have the colour of their background."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.geometry import Box, expand_box
from finepdfs_assets.stages.extract.drawings import WHITE
from finepdfs_assets.stages.extract.textpage import RawLine, RawSpan, RawVector, TextPage
from finepdfs_assets.stages.extract.visibility.editing import estimate_em

MIN_COVER_THICKNESS_POINTS = 2.5
MIN_COVER_THICKNESS_EMS = 0.4
MIN_COVER_ALPHA = 128  # of 255; translucent strokes of a marker pen add up
MIN_CLEAR_CONTRAST = 48  # of 255, in any channel; text with less is rendered
INSET_FRACTION = 0.35  # of a box's shorter side; a shape must reach further into a line to matter
TEXT_INSET_FRACTION = 0.1  # the same, for the glyphs of a line without the spaces around them
MAX_PATCH_HEIGHT_LINES = 4  # a shape under text is assumed to fill its box only up to this height
MAX_PAIRS = 4_000_000  # of lines and shapes; a page with more is rendered
ANNOTATION_NUMBER = 1 << 30  # a block number after all others


@dataclass(frozen=True, slots=True)
class Suspects:
    covered: list[RawLine] = field(default_factory=list)  # a later fill or image may hide them
    crossed: list[RawLine] = field(default_factory=list)  # a later stroke, of unknown width, may hide them
    faint: list[RawLine] = field(default_factory=list)  # their background may have their colour


def list_shapes(text_page: TextPage) -> list[RawVector]:
    """Return the vectors that are thick enough to hide text, and images, whose `color` is None, in drawing order."""
    shapes = [
        vector
        for vector in text_page.vectors
        if (box := vector["bbox"])[3] - box[1] > MIN_COVER_THICKNESS_POINTS < box[2] - box[0]
    ]
    stamps = [(box, ANNOTATION_NUMBER) for box in text_page.annotations.stamps]
    for box, number in [*zip(text_page.images, text_page.image_numbers, strict=True), *stamps]:
        shapes.append({"bbox": box, "number": number, "color": None, "alpha": 255, "isrect": True, "stroked": False})
    return sorted(shapes, key=itemgetter("number")) if text_page.images else shapes


def find_suspects(text_page: TextPage, shapes: Sequence[RawVector], inks: Collection[tuple[int, int]]) -> Suspects:
    """Return the lines that need a closer look. `inks` are the colours and alphas of the page's text."""
    suspects, blocks = Suspects(), text_page.block_lines
    faint_inks = {ink for ink in inks if is_faint(*ink, WHITE)}
    if not (shapes or faint_inks) or not (lines := [*chain.from_iterable(blocks.values())]):
        return suspects
    if len(lines) * len(shapes) > MAX_PAIRS:
        return Suspects(covered=lines)
    numbers = [number for number, block in blocks.items() for _ in block]
    # A fill matters under any line if it may have the colour of some text, and any shape matters over a line.
    similar_colours = {
        colour
        for colour in {shape["color"] for shape in shapes}
        if colour is None or any(is_faint(*ink, colour) for ink in inks)
    }
    is_similar = [shape["color"] in similar_colours and not shape["stroked"] for shape in shapes]
    if not (faint_inks or any(is_similar) or shapes[-1]["number"] > numbers[0]):
        return suspects
    overlaps = _find_overlaps(lines, shapes)
    ranks = [ANNOTATION_NUMBER if flag else shape["number"] for shape, flag in zip(shapes, is_similar, strict=True)]
    is_selected = (overlaps & np.less.outer(numbers, ranks)).any(axis=1)
    if faint_inks:
        is_selected |= [any((span["color"], span["alpha"]) in faint_inks for span in line["spans"]) for line in lines]
    for index in is_selected.nonzero()[0].tolist():
        line = lines[index]
        if spans := [span for span in line["spans"] if span["alpha"] and not span["text"].isspace()]:
            touching = [shapes[shape_index] for shape_index in overlaps[index].nonzero()[0].tolist()]
            later = [shape for shape in touching if shape["number"] > numbers[index] and _is_cover(shape, line)]
            if any(not shape["stroked"] and _lies_on_glyphs(shape, line, text_page) for shape in later):
                suspects.covered.append(line)
                continue
            if any(shape["stroked"] for shape in later):
                suspects.crossed.append(line)
            if any(_may_blend_in(span, touching) for span in spans):
                suspects.faint.append(line)
    return suspects


def is_crossed(line: RawLine, strokes: Sequence[tuple[Box, float]]) -> bool:
    """Return whether one of `strokes`, which are boxes and line widths, is wide enough to hide a glyph of `line`."""
    core, min_width = shrink_box(line["bbox"], INSET_FRACTION), _get_min_cover_thickness(line)
    return any(width >= min_width and intersects(box, core) for box, width in strokes)


@lru_cache(4096)
def is_faint(colour: int, alpha: int, background: int) -> bool:
    """Return whether text of `colour` and `alpha` differs little from `background`."""
    difference = max(abs((colour >> shift & 255) - (background >> shift & 255)) for shift in (0, 8, 16))
    return difference * alpha < MIN_CLEAR_CONTRAST * 255


def intersects(first: Box, second: Box) -> bool:
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]


def shrink_box(box: Box, fraction: float) -> Box:
    return expand_box(box, -fraction * min(box[2] - box[0], box[3] - box[1]))


def _find_overlaps(lines: Sequence[RawLine], shapes: Sequence[RawVector]) -> NDArray[np.bool_]:
    """Return, by line and shape, whether the shape reaches the middle of the line."""
    boxes = map(itemgetter("bbox"), chain(lines, shapes))
    sides = np.fromiter(chain.from_iterable(boxes), np.float32).reshape(-1, 4).T.copy()
    (x0, y0, x1, y1), (left, top, right, bottom) = sides[:, : len(lines), None], sides[:, len(lines) :]
    inset = INSET_FRACTION * np.minimum(x1 - x0, y1 - y0)
    return (left < x1 - inset) & (right > x0 + inset) & (top < y1 - inset) & (bottom > y0 + inset)


def _may_blend_in(span: RawSpan, shapes: Sequence[RawVector]) -> bool:
    """Return whether the topmost of `shapes` under `span`, or else the paper, may have its colour."""
    colour, alpha = span["color"], span["alpha"]
    x0, y0, x1, y1 = span["bbox"]
    inset = INSET_FRACTION * min(x1 - x0, y1 - y0)
    for shape in reversed(shapes):
        left, top, right, bottom = shape["bbox"]
        if shape["stroked"] or left > x1 - inset or right < x0 + inset:
            continue
        if shape["color"] is None:
            return right - left > (x1 - x0) / 2 or is_faint(colour, alpha, WHITE)
        if is_faint(colour, alpha, shape["color"]):
            return True
        is_patch = bottom - top < MAX_PATCH_HEIGHT_LINES * (y1 - y0)
        contains_span = left < x0 + inset and right > x1 - inset and top < y0 + inset and bottom > y1 - inset
        if contains_span and shape["alpha"] == 255 and (shape["isrect"] or is_patch):
            return False
    return is_faint(colour, alpha, WHITE)


def _get_min_cover_thickness(line: RawLine) -> float:
    return MIN_COVER_THICKNESS_EMS * min([estimate_em(line, span) for span in line["spans"]])


def _is_cover(shape: RawVector, line: RawLine) -> bool:
    """Return whether `shape` is opaque and thick enough to hide a glyph of `line`, and is no frame around it."""
    (x0, y0, x1, y1), (left, top, right, bottom) = shape["bbox"], line["bbox"]
    thickness = min(x1 - x0, y1 - y0)
    if shape["stroked"] and shape["isrect"] and thickness > MAX_PATCH_HEIGHT_LINES * min(right - left, bottom - top):
        return False
    return bool(shape["alpha"] >= MIN_COVER_ALPHA and thickness >= _get_min_cover_thickness(line))


def _lies_on_glyphs(shape: RawVector, line: RawLine, text_page: TextPage) -> bool:
    """Return whether `shape` touches more than spaces in the part of `line` that was drawn before it."""
    if "glyph_range" not in line:
        return True
    start = line["glyph_range"][0]
    text = text_page.glyphs.text[start : text_page.count_earlier_glyphs(shape["number"], line)].rstrip()
    if not text:
        return False
    x0s, y0s, x1s, y1s = text_page.glyphs.boxes[:, start + len(text) - len(text.lstrip()) : start + len(text)].tolist()
    return intersects(shape["bbox"], shrink_box((min(x0s), min(y0s), max(x1s), max(y1s)), TEXT_INSET_FRACTION))
