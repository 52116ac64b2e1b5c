"""Reads prose that is set at an angle, and tells it from diagonal watermarks."""

import math
from collections.abc import Iterator, Sequence

from finepdfs_assets.layout.geometry import rotate_box, rotate_box_freely
from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.scripts import starts_in_unspaced_script
from finepdfs_assets.stages.extract.lines import ASCENT_EMS, DESCENT_EMS, get_quarter_turns, read_line
from finepdfs_assets.stages.extract.packed_spans import PageFrame
from finepdfs_assets.stages.extract.textpage import PAINTED_FLAGS, RawLine

MIN_SKEW_SINE = 0.05  # about 3°; lines that are closer to an axis are laid out as if they were on it
MAX_ANGLE_DIFFERENCE_DEGREES = 1.5  # between parallel lines
MIN_ALPHA = 150  # of 255


def add_oblique_lines(visible: list[Line], raw_lines: Sequence[RawLine], frame: PageFrame) -> list[Line]:
    """Return `visible` with the oblique prose among `raw_lines`, as lines that have a `skew`."""
    oblique = [
        (index, raw_line)
        for index, raw_line in enumerate(raw_lines, 1)
        if raw_line["dir"] != (1, 0) and min(map(abs, raw_line["dir"])) > MIN_SKEW_SINE and _is_opaque(raw_line)
    ]
    for angle, group in _group_by_angle(oblique):
        indices = {index for index, raw_line in group if get_quarter_turns(raw_line) is not None}
        others = [line for line in visible if line.index not in indices]  # a slight skew was read as none
        lines = [line for index, raw_line in group if (line := _read_oblique_line(raw_line, index, angle, frame))]
        if _is_prose(lines) and not _crosses_text(lines, others):
            visible = others + lines
    return visible


def _is_opaque(raw_line: RawLine) -> bool:
    spans = raw_line["spans"]
    return bool(spans) and all(span["alpha"] >= MIN_ALPHA and span["char_flags"] & PAINTED_FLAGS for span in spans)


def _group_by_angle(lines: Sequence[tuple[int, RawLine]]) -> Iterator[tuple[float, list[tuple[int, RawLine]]]]:
    """Yield each clockwise angle in degrees at which several of the indexed `lines` run, with those lines."""
    groups: dict[float, list[tuple[int, RawLine]]] = {}
    first_angle = -math.inf
    for angle, index, raw_line in sorted((math.degrees(math.atan2(*raw["dir"][::-1])), i, raw) for i, raw in lines):
        if angle > first_angle + MAX_ANGLE_DIFFERENCE_DEGREES:
            first_angle = angle
        groups.setdefault(first_angle, []).append((index, raw_line))
    return ((angle, group) for angle, group in groups.items() if len(group) > 1)


def _read_oblique_line(raw_line: RawLine, index: int, angle: float, frame: PageFrame) -> Line | None:
    """Return the line with the bounding box of a rectangle that is one em high and lies along its baseline."""
    spans, (dx, dy) = raw_line["spans"], raw_line["dir"]
    x, y = spans[0]["origin"]
    x0, y0, x1, y1 = raw_line["bbox"]
    upright_spans = [span | {"origin": (0, 0)} for span in spans]
    length = 2 * (((x0 + x1) / 2 - x) * dx + ((y0 + y1) / 2 - y) * dy)  # twice the distance to the centre
    line = read_line(raw_line | {"spans": upright_spans, "bbox": (0, 0, length, 0), "dir": (1, 0)}, 0, *frame[1:])
    if not line:
        return None
    upright_box = line.x0, -ASCENT_EMS * line.size, line.x1, DESCENT_EMS * line.size
    left, top, right, bottom = rotate_box_freely(upright_box, math.radians(angle))
    line.x0, line.y0, line.x1, line.y1 = rotate_box((x + left, y + top, x + right, y + bottom), *frame)
    turns = round(angle / 90)
    line.index, line.turns, line.skew = index, (turns - frame[0]) % 4, angle - 90 * turns
    return line


MAX_PROSE_SIZE_POINTS = 20
MIN_PHRASE_WORDS = 4
MIN_PROSE_WORDS = 10
MIN_DISTINCT_FRACTION = 0.6  # of the lines; a watermark is tiled
UNSPACED_CHARACTERS_PER_WORD = 2


def _is_prose(lines: Sequence[Line]) -> bool:
    texts = {line.text for line in lines if line.size <= MAX_PROSE_SIZE_POINTS}
    word_counts = [
        len(text) // UNSPACED_CHARACTERS_PER_WORD if starts_in_unspaced_script(text) else len(text.split())
        for text in texts
    ]
    is_varied = len(texts) >= max(2, MIN_DISTINCT_FRACTION * len(lines))
    return is_varied and max(word_counts) >= MIN_PHRASE_WORDS and sum(word_counts) >= MIN_PROSE_WORDS


MAX_CROSSING_FRACTION = 0.25  # of the lines
MAX_SAMPLED_LINES = 40


def _crosses_text(lines: Sequence[Line], others: Sequence[Line]) -> bool:
    """Return whether the centres of `lines` lie on or between the lines of upright text, as those of a watermark do."""
    centres = [((line.x0 + line.x1) / 2, (line.y0 + line.y1) / 2) for line in lines[:MAX_SAMPLED_LINES]]
    upright = [other for other in others if not other.skew]
    crossing_count = sum(
        any(other.x0 < x < other.x1 and other.y0 - other.size < y < other.y1 + other.size for other in upright)
        for x, y in centres
    )
    return crossing_count > MAX_CROSSING_FRACTION * len(centres)
