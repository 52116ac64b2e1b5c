"""Estimates the font sizes of OCR lines, whose boxes are noisy."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from finepdfs_assets.layout.page import Line, PageGeometry

MAX_BODY_HEIGHT_RATIO = 1.45  # of an OCR line's height to the page's median
CHARACTERS_PER_VOTE = 10
SMALL_PRINT_SIZE_RATIO = 0.8  # to the body size


def infer_font_sizes(geometry: PageGeometry) -> list[Line]:
    """Return the lines of `geometry`, each with a size.

    OCR lines get the page's median height, unless they are much taller, or are small print.
    """
    sized = [line for line in geometry.lines if line.size]
    unsized = [line for line in geometry.lines if not line.size and line.text.strip()]
    if not unsized:
        return sized
    heights = [line.y1 - line.y0 for line in unsized for _ in range(len(line.text) // CHARACTERS_PER_VOTE + 1)]
    body_size = max(round(median(heights), 1), 1.0)
    small_print = _find_small_print([line for line in unsized if not line.turns], body_size)
    return sized + [_assign_size(line, body_size, line in small_print) for line in unsized]


def _assign_size(line: Line, body_size: float, is_small_print: bool) -> Line:
    height = line.y1 - line.y0
    size = body_size if height < MAX_BODY_HEIGHT_RATIO * body_size or line.turns else height
    if is_small_print:
        size = SMALL_PRINT_SIZE_RATIO * body_size
    centre = (line.y0 + line.y1) / 2
    y0, y1 = (line.y0, line.y1) if line.turns else (centre - size / 2, centre + size / 2)
    return replace(line, y0=y0, y1=y1, size=size, text=line.text.strip())


MIN_WRAPPED_LINES = 8  # on a page
# Limits for a run of small print, as ratios to the medians of the page.
MAX_PITCH_RATIO = 0.88
MAX_ADVANCE_RATIO = 0.9
MIN_WIDTH_RATIO = 0.9  # shorter lines are a listing
MIN_SMALL_PRINT_LINES = 3
MIN_BOTTOM_FRACTION = 0.9  # of the y of the lowest text, which a run must pass


def _find_small_print(lines: Sequence[Line], body_size: float) -> set[Line]:
    """Find footnotes: runs of lines that are closer together and have narrower characters than the body."""
    successors = _find_successors(lines, body_size)
    if len(successors) < MIN_WRAPPED_LINES:
        return set()
    pitches = {upper: (lower.y0 + lower.y1 - upper.y0 - upper.y1) / 2 for upper, lower in successors.items()}
    max_pitch = MAX_PITCH_RATIO * median(pitches.values())
    max_advance = MAX_ADVANCE_RATIO * median(map(_compute_advance, successors))
    runs: dict[Line, list[Line]] = {}  # by last line
    for upper, lower in successors.items():
        if pitches[upper] < max_pitch:
            runs[lower] = runs.pop(upper, [upper])
            runs[lower].append(lower)
    min_bottom = MIN_BOTTOM_FRACTION * max(line.y1 for line in successors.values())
    min_width = MIN_WIDTH_RATIO * median(line.x1 - line.x0 for line in successors)
    return {
        line
        for run in runs.values()
        if len(run) >= MIN_SMALL_PRINT_LINES
        and run[-1].y1 > min_bottom
        and median(line.x1 - line.x0 for line in run[:-1]) > min_width
        and median(map(_compute_advance, run[:-1])) < max_advance
        for line in run
    }


MIN_WRAPPED_CHARACTERS = 25
MIN_PITCH_EMS, MAX_PITCH_EMS = 0.5, 2.8
MAX_SEARCHED_LINES = 12


def _find_successors(lines: Sequence[Line], body_size: float) -> dict[Line, Line]:
    """Return the line directly below each long one of `lines`, from top to bottom."""
    ordered = sorted(lines, key=lambda line: line.y0)
    successors = {}
    for index, upper in enumerate(ordered):
        if len(upper.text) >= MIN_WRAPPED_CHARACTERS:
            for lower in ordered[index + 1 : index + 1 + MAX_SEARCHED_LINES]:
                is_close = MIN_PITCH_EMS * body_size < lower.y1 - upper.y1 < MAX_PITCH_EMS * body_size
                if is_close and lower.x0 < upper.x1 and upper.x0 < lower.x1:
                    successors[upper] = lower
                    break
    return successors


def _compute_advance(line: Line) -> float:
    """Return the mean character width in points."""
    return (line.x1 - line.x0) / len(line.text)
