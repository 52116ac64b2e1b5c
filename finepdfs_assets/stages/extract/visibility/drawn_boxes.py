"""Recognizes check boxes and radio buttons in vector graphics.

Legends, plot markers, bullets, key caps and table cells have the same outlines. A check box differs in that it is
light inside, stands alone, holds at most a mark, and has a label.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from finepdfs_assets.layout.geometry import Box, expand_box, merge_boxes, rotate_box
from finepdfs_assets.stages.extract.annotations import CheckBox
from finepdfs_assets.stages.extract.drawings import MAX_PATHS_FOR_EXACT_STROKES
from finepdfs_assets.stages.extract.textpage import RawLine, RawVector, TextPage
from finepdfs_assets.stages.extract.visibility.editing import is_blank, iterate_glyphs
from finepdfs_assets.stages.extract.visibility.labels import LineIndex, contains_centre

MARK_CHARACTERS = "xX×✓✔✕✖✗✘√●•■"
MIN_SIDE_POINTS, MAX_SIDE_POINTS = 5.9, 19
MAX_SIDE_DIFFERENCE_FRACTION = 0.15
MAX_PADDING_POINTS = 82  # MuPDF widens the box of a curved stroke by 41 line widths
TYPICAL_SIDE_POINTS = 10
MAX_EDGE_POINTS = 1.6  # the thickness of a side that is drawn by itself
MIN_LIGHT_LEVEL = 0.88  # in each channel
MAX_OUTLINE_COUNT = 600  # more are the markers of a plot
MIN_ROW_COUNT = 2  # of equal boxes without labels, both across and down, as in a questionnaire

type Path = dict[str, Any]


class Outline(NamedTuple):
    box: Box
    is_round: bool


def find_drawn_boxes(text_page: TextPage, index: LineIndex) -> list[CheckBox]:
    """Return the drawn boxes that no widget lies on."""
    if len(text_page.vectors) >= MAX_PATHS_FOR_EXACT_STROKES:
        return []
    if not any(_has_label(box, index) for box in _iterate_candidates(text_page.vectors)):
        return []
    paths = [path for path in text_page.paths if _is_inked(path)]
    widgets = [check_box.box for check_box in text_page.annotations.check_boxes]
    outlines = {
        tuple(round(side / 2) for side in outline.box): outline
        for outline in _iterate_outlines(paths, text_page.vectors)
        if not any(contains_centre(expand_box(widget, 2), outline.box) for widget in widgets)
    }
    if len(outlines) > MAX_OUTLINE_COUNT:
        return []
    path_boxes = np.array([path["rect"] for path in paths]).reshape(-1, 4)
    states = {outline: _read_state(outline, paths, path_boxes, text_page, index) for outline in outlines.values()}
    boxes = {outline: state for outline, state in states.items() if state is not None}
    legends = [outline.box for outline in states.keys() - boxes.keys() if _has_label(outline.box, index)]
    check_boxes = []
    for outline, state in boxes.items():
        siblings = [
            other for other in boxes if other.is_round == outline.is_round and _has_size(other.box, outline.box)
        ]
        is_group = {boxes[other] for other in siblings} == {True, False}
        if (
            (is_group or not outline.is_round)
            and (_has_label(outline.box, index) or (is_group and _is_in_grid(outline.box, siblings)))
            and not any(_has_size(box, outline.box) and _is_adjacent(box, outline.box) for box in legends)
        ):
            check_boxes.append(CheckBox(outline.box, state))
    return check_boxes


def _is_square(box: Box, max_side: float = MAX_SIDE_POINTS) -> bool:
    width, height = box[2] - box[0], box[3] - box[1]
    return MIN_SIDE_POINTS <= height <= max_side and abs(width - height) <= MAX_SIDE_DIFFERENCE_FRACTION * height


def _has_size(first: Box, second: Box) -> bool:
    return abs(first[3] - first[1] - second[3] + second[1]) < 1


def _is_adjacent(first: Box, second: Box) -> bool:
    """Return whether two boxes are in one row, or within a few lines of each other in one column."""
    dx, dy = abs(first[0] - second[0]), abs(first[1] - second[1])
    return dy < 1 or (dx < 1 and dy < 4 * MAX_SIDE_POINTS)


def _is_in_grid(box: Box, siblings: Sequence[Outline]) -> bool:
    return all(sum(abs(other.box[axis] - box[axis]) < 1 for other in siblings) >= MIN_ROW_COUNT for axis in (0, 1))


def _iterate_candidates(vectors: Sequence[RawVector]) -> Iterator[Box]:
    """Yield a box near the centre of each vector that may be an outline. Their boxes are inexact, but cost nothing."""
    for vector in vectors:
        x0, y0, x1, y1 = box = vector["bbox"]
        if MIN_SIDE_POINTS <= y1 - y0 < MAX_SIDE_POINTS + MAX_PADDING_POINTS and abs(x1 - x0 - y1 + y0) < 3:
            if _is_square(box, MAX_SIDE_POINTS + 2) and (vector["stroked"] or not vector["isrect"]):
                yield box
            elif vector["stroked"] and not vector["isrect"]:
                yield expand_box(box, (TYPICAL_SIDE_POINTS - y1 + y0) / 2)
    yield from _join_sides(vectors)


def _join_sides(vectors: Sequence[RawVector]) -> Iterator[Box]:
    """Yield the squares that four consecutive thin vectors form, as word processors and browsers draw borders."""
    run: list[Box] = []
    for vector in vectors:
        x0, y0, x1, y1 = box = vector["bbox"]
        if x1 - x0 > MAX_SIDE_POINTS or y1 - y0 > MAX_SIDE_POINTS:
            run = []
        elif min(x1 - x0, y1 - y0) <= 2 * MAX_EDGE_POINTS and max(x1 - x0, y1 - y0) >= MIN_SIDE_POINTS - 1:
            run = [*run[-3:], box]
            if len(run) == 4 and _is_square(square := merge_boxes(run)):
                inner = expand_box(square, -2 * MAX_EDGE_POINTS + 0.3)
                is_hollow = not any(contains_centre(inner, side) for side in run)
                if is_hollow and sum(side[2] - side[0] > side[3] - side[1] for side in run) == 2:
                    yield square
                    run = []


def _iterate_outlines(paths: Sequence[Path], vectors: Sequence[RawVector]) -> Iterator[Outline]:
    for path in paths:
        if _is_square(box := tuple(path["rect"])):
            kinds = "".join([item[0][0] for item in path["items"]])
            is_straight = all(
                min(abs(item[1][0] - item[2][0]), abs(item[1][1] - item[2][1])) < 0.1
                for item in path["items"]
                if item[0] == "l"
            )
            if kinds in ("cccc", "c" * 8):
                yield Outline(box, True)
            elif is_straight and (kinds in ("r", "q", "rr", "lll", "llll") or sorted(kinds) == sorted("clclclcl")):
                yield Outline(box, False)
    yield from (Outline(box, False) for box in _join_sides(vectors))


def _is_light(colour: Sequence[float] | None) -> bool:
    return not colour or min(colour) >= MIN_LIGHT_LEVEL


def _is_inked(path: Path) -> bool:
    """Return False for a light background. A small light stroke may be the tick in a dark box."""
    return "s" in path["type"] or not _is_light(path.get("fill"))


def _read_state(
    outline: Outline, paths: Sequence[Path], path_boxes: np.ndarray, text_page: TextPage, index: LineIndex
) -> bool | None:
    """Return whether `outline` holds a mark, or None if it is something other than a check box."""
    left, top, right, bottom = box = outline.box
    side = bottom - top
    x0, y0, x1, y1 = path_boxes.T
    is_filled = has_mark = has_outline = False
    for path_index in np.flatnonzero((x0 <= right + 1) & (x1 >= left - 1) & (y0 <= bottom + 1) & (y1 >= top - 1)):
        path = paths[int(path_index)]
        other = tuple(path["rect"])
        if _contains(other, expand_box(box, 1.5)):
            continue  # a background or a frame
        if not _contains(expand_box(box, side / 2), other):
            return None  # a line of a table, a diagram or a plot
        is_same_box = _contains(other, expand_box(box, -0.15 * side)) and _contains(expand_box(box, 1), other)
        if is_same_box and not _has_diagonal(path):
            is_ring = len(path["items"]) == (8 if outline.is_round else 2)
            is_filled |= not (is_ring or _is_light(path.get("fill")))
            has_outline |= is_ring or not _is_light(path.get("color"))
        elif contains_centre(expand_box(box, -0.15 * side), other):
            has_mark = True
        elif contains_centre(expand_box(box, 1), other):
            has_outline = True  # one side
        else:
            return None
    if any(contains_centre(box, image) for image in text_page.images if image[3] - image[1] < 2 * side):
        has_mark = True
    letters = _read_letters(box, text_page, index.list_nearby_lines(box))
    if len(letters) > 1 or (letters and letters not in MARK_CHARACTERS + "\ufffd" and letters < "\ue000"):
        return None
    if is_filled:
        return True if has_mark else None
    return (has_mark or bool(letters)) if has_outline else None


def _contains(outer: Box, inner: Box) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]


def _has_diagonal(path: Path) -> bool:
    return any(
        item[0] == "l" and min(abs(item[1][0] - item[2][0]), abs(item[1][1] - item[2][1])) > 1 for item in path["items"]
    )


def _read_letters(box: Box, text_page: TextPage, lines: Sequence[RawLine]) -> str:
    """Return the characters whose centres are in `box`."""
    lines = [line for line in lines if line["bbox"][0] < box[2] and line["bbox"][2] > box[0]]
    glyphs = [char for line in text_page.read_glyph_lines(lines) for _, char in iterate_glyphs(line)] if lines else []
    return "".join([char["c"] for char in glyphs if contains_centre(box, char["bbox"]) and not is_blank(char)])


def _has_label(box: Box, index: LineIndex) -> bool:
    """Return whether a word of about the height of `box` is beside it."""
    for line in index.list_nearby_lines(box):
        _, top, _, bottom = rotate_box(line["bbox"], index.turns, 0, 0)
        has_word = sum(sum(map(str.isalpha, span["text"])) for span in line["spans"]) >= 2
        if has_word and 0.4 < (box[3] - box[1]) / max(bottom - top, 1) < 2:
            return True
    return False
