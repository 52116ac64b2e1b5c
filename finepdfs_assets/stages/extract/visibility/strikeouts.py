"""Marks struck-out text as `~~old~~`."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from finepdfs_assets.layout.geometry import rotate_box, unrotate_box
from finepdfs_assets.stages.extract.drawings import WHITE
from finepdfs_assets.stages.extract.textpage import RawChar, RawLine, RawSpan, TextPage
from finepdfs_assets.stages.extract.visibility.editing import (
    group_by_direction,
    insert_text,
    is_blank,
    is_painted,
    iterate_glyphs,
)

MARK = "~~"
MAX_THICKNESS_POINTS = 4  # of a vector's box, which for a stroke is twice its line width
MIN_RISE_EMS, MAX_RISE_EMS = 0.14, 0.48  # above the baseline; underlines are lower, and overlines higher
MAX_GLYPH_RISE_EMS = 0.62  # above a lowered glyph of a span; the bar over a denominator is higher
MAX_SEGMENT_GAP_POINTS = 1
MAX_OVERHANG_EMS = 0.7  # at each end; a table's rule or a diagram's line is longer than the text that it crosses
MIN_SENTENCE_GLYPHS = 10
MIN_COVERED_FRACTION = 0.6  # of a bar's length, by glyphs


class Bar(NamedTuple):
    """A horizontal line on the upright page."""

    y: float
    x0: float
    x1: float
    is_annotation: bool = False


type Glyph = tuple[RawSpan, RawChar]


def mark_strikeouts(text_page: TextPage) -> None:
    if not (text_page.vectors or text_page.annotations.strikeouts):
        return
    for turns, lines in group_by_direction(text_page.list_lines()).items():
        bars = _list_bars(text_page, turns)
        heights = [bar.y for bar in bars]
        if bars and (crossed := [line for line in lines if _may_be_crossed(line, bars, heights, turns)]):
            with text_page.edit_lines(crossed) as glyph_lines:
                glyph_lines = group_by_direction(glyph_lines).get(turns, [])
                _insert_marks(glyph_lines, _find_struck_glyphs(glyph_lines, bars, heights, turns), turns)
            return


def _list_bars(text_page: TextPage, turns: int) -> list[Bar]:
    """Return the thin lines along the text's direction from top to bottom, with adjoining segments merged."""
    segments = []
    for vector in text_page.vectors:
        x0, y0, x1, y1 = rotate_box(vector["bbox"], turns, 0, 0) if turns else vector["bbox"]
        if y1 - y0 <= MAX_THICKNESS_POINTS and x1 - x0 > y1 - y0 and vector["alpha"] and vector["color"] != WHITE:
            segments.append((round((y0 + y1) / 2, 1), x0, x1))
    bars: list[Bar] = []
    for y, x0, x1 in sorted(segments):
        if bars and bars[-1].y == y and x0 <= bars[-1].x1 + MAX_SEGMENT_GAP_POINTS:
            bars[-1] = Bar(y, bars[-1].x0, max(x1, bars[-1].x1))
        else:
            bars.append(Bar(y, x0, x1))
    for box in text_page.annotations.strikeouts:
        x0, y0, x1, y1 = rotate_box(box, turns, 0, 0)
        bars += [Bar(y0 + fraction * (y1 - y0), x0, x1, True) for fraction in (0.45, 0.6) if x1 - x0 > (y1 - y0) / 4]
    return sorted(bars)


def _get_baseline(text: RawSpan | RawChar, turns: int) -> float:
    return float(rotate_box(text["origin"] * 2, turns, 0, 0)[1] if turns else text["origin"][1])


def _select_bars(span: RawSpan, bars: Sequence[Bar], heights: Sequence[float], turns: int) -> Sequence[Bar]:
    """Return the bars at the height of the lower-case letters of `span`."""
    baseline, size = _get_baseline(span, turns), span["size"]
    start = bisect_left(heights, baseline - MAX_RISE_EMS * size)
    return bars[start : bisect_right(heights, baseline - MIN_RISE_EMS * size, start)]


def _may_be_crossed(line: RawLine, bars: Sequence[Bar], heights: Sequence[float], turns: int) -> bool:
    _, top, _, bottom = rotate_box(line["bbox"], turns, 0, 0) if turns else line["bbox"]
    if bisect_left(heights, top) == bisect_left(heights, bottom):
        return False
    for span in line["spans"]:
        for bar in _select_bars(span, bars, heights, turns):
            x0, _, x1, _ = rotate_box(span["bbox"], turns, 0, 0)
            if min(x1, bar.x1) - max(x0, bar.x0) > MIN_RISE_EMS * span["size"] and any(map(str.isalnum, span["text"])):
                return True
    return False


def _find_struck_glyphs(
    lines: Sequence[RawLine], bars: Sequence[Bar], heights: Sequence[float], turns: int
) -> set[int]:
    """Return the `id` of each glyph under a bar that starts and ends with the text that it crosses."""
    crossings: dict[Bar, list[tuple[float, float, float, RawChar]]] = {}
    for span in (span for line in lines for span in line["spans"] if is_painted(span)):
        for bar in _select_bars(span, bars, heights, turns):
            for char in span["chars"]:
                x0, _, x1, _ = rotate_box(char["bbox"], turns, 0, 0)
                is_level = 0 < _get_baseline(char, turns) - bar.y < MAX_GLYPH_RISE_EMS * span["size"]
                if is_level and bar.x0 <= (x0 + x1) / 2 <= bar.x1 and not is_blank(char):
                    crossings.setdefault(bar, []).append((x0, x1, span["size"], char))
    struck_ids: set[int] = set()
    for bar, glyphs in crossings.items():
        starts, ends, sizes, chars = zip(*glyphs, strict=True)
        overhang = max(min(starts) - bar.x0, bar.x1 - max(ends))
        is_fitted = overhang <= MAX_OVERHANG_EMS * max(sizes) and (
            sum(ends) - sum(starts) + MAX_OVERHANG_EMS * max(sizes) >= MIN_COVERED_FRACTION * (bar.x1 - bar.x0)
        )
        if (is_fitted or bar.is_annotation) and any(char["c"].isalnum() for char in chars):
            struck_ids.update(map(id, chars))
    return struck_ids


def _is_whole_word(glyph: Glyph, line_glyphs: Sequence[Glyph]) -> bool:
    """Return whether `glyph` is a word in a sentence. A line through another single glyph is usually a figure's."""
    span, char = glyph
    index = [*map(id, span["chars"])].index(id(char))
    neighbours = span["chars"][max(index - 1, 0) : index] + span["chars"][index + 1 : index + 2]
    return len(line_glyphs) >= MIN_SENTENCE_GLYPHS and not any(other["c"].isalnum() for other in neighbours)


def _insert_marks(lines: Sequence[RawLine], struck_ids: set[int], turns: int) -> None:
    """Enclose each run of struck glyphs in marks."""
    for line in lines:
        glyphs = [glyph for glyph in iterate_glyphs(line) if not is_blank(glyph[1])]
        for is_crossed, group in groupby(glyphs, lambda glyph: id(glyph[1]) in struck_ids):
            run = list(group)
            if is_crossed and (len(run) > 1 or _is_whole_word(run[0], glyphs)):
                for (span, char), is_end in [(run[0], False), (run[-1], True)]:
                    x0, y0, x1, y1 = rotate_box(char["bbox"], turns, 0, 0)
                    box = unrotate_box((x1, y0, x1, y1) if is_end else (x0, y0, x0, y1), turns, 0, 0)
                    insert_text(span, [*map(id, span["chars"])].index(id(char)) + is_end, MARK, box, char["origin"])
