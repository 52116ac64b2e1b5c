"""Turns rules into underscores. TeX's older text fonts have no such glyph, so it draws a short rule on the baseline."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.stages.extract.formulas.rules import find_bars
from finepdfs_assets.stages.extract.textpage import RawChar, RawLine, RawSpan, TextPage
from finepdfs_assets.stages.extract.visibility.editing import insert_text, is_blank, is_painted, iterate_glyphs

MAX_BOX_WIDTH_POINTS, MAX_BOX_HEIGHT_POINTS = 9, 1.3  # of a rule
MIN_LENGTH_EMS, MAX_LENGTH_EMS = 0.25, 0.42
MAX_RISE_POINTS, MAX_DEPTH_POINTS = 0.6, 0.1  # of the rule's centre; an underline is lower
MAX_GAP_EMS = 0.2  # to the glyphs of the same word
KERN_EMS = 0.06  # before the rule
MAX_RULE_GAP_POINTS = 2
MAX_RUN_LENGTH = 4  # more rules are a dashed line
MAX_RULE_COUNT = 1_000  # more are the dashes of a drawing
BAR_REACH_EMS = 0.9  # a rule with a glyph's baseline this near above or below it belongs to a fraction or a root
MAX_LINE_DISTANCE_POINTS = 9  # above or below a rule, of the lines that are searched for such a glyph
RADICAL = "√"  # its origin is level with its bar


class Run(NamedTuple):
    """Consecutive rules at one height."""

    y: float
    x0: float
    x1: float
    rule_length: float
    boxes: tuple[Box, ...]


def insert_underscores(text_page: TextPage) -> None:
    """Write the rules that adjoin upright words into the text, and remove them from the page's graphics."""
    if not (runs := _list_runs(text_page)):
        return
    lines = [line for line in text_page.list_lines() if any(_select_runs(line, runs))]
    used_boxes: set[Box] = set()
    with text_page.edit_lines(lines) as glyph_lines:
        for line in glyph_lines:
            for run in dict.fromkeys(_select_runs(line, runs)):
                if run.boxes[0] not in used_boxes and not _is_crossed(run, glyph_lines) and _insert_run(run, line):
                    used_boxes.update(run.boxes)
    text_page.remove_graphics(used_boxes)


def _list_runs(text_page: TextPage) -> list[Run]:
    """Return the runs from top to bottom."""
    boxes = [vector["bbox"] for vector in text_page.vectors] + text_page.images
    small_boxes = {
        box for box in boxes if box[3] - box[1] < MAX_BOX_HEIGHT_POINTS < box[2] - box[0] < MAX_BOX_WIDTH_POINTS
    }
    if not 0 < len(small_boxes) <= MAX_RULE_COUNT:
        return []
    bars = find_bars(text_page, (0, text_page.width, text_page.height))
    rules = [(round(bar.y, 1), bar.x0, bar.x1, box) for box, bar in bars.items() if box in small_boxes]
    runs: list[Run] = []
    for y, x0, x1, box in sorted(rules):
        if runs and (last := runs[-1]).y == y and x0 - last.x1 < MAX_RULE_GAP_POINTS:
            runs[-1] = last._replace(x1=x1, boxes=(*last.boxes, box))
        else:
            runs.append(Run(y, x0, x1, x1 - x0, (box,)))
    return [run for run in runs if len(run.boxes) <= MAX_RUN_LENGTH]


def _is_on_baseline(run: Run, baseline: float, size: float) -> bool:
    is_level = -MAX_DEPTH_POINTS <= baseline - run.y <= MAX_RISE_POINTS
    return is_level and MIN_LENGTH_EMS < run.rule_length / size < MAX_LENGTH_EMS


def _select_runs(line: RawLine, runs: Sequence[Run]) -> Iterator[Run]:
    """Yield the `runs` that touch a span of `line`, at its baseline."""
    for span in line["spans"] if line["dir"] == (1, 0) else ():
        baseline, size = span["origin"][1], span["size"]
        start = bisect_left(runs, (baseline - MAX_RISE_POINTS,))
        for run in runs[start : bisect_left(runs, (baseline + MAX_DEPTH_POINTS,), start)]:
            gap = max(span["bbox"][0] - run.x1, run.x0 - KERN_EMS * size - span["bbox"][2])
            if gap < MAX_GAP_EMS * size and size > 0 and _is_on_baseline(run, baseline, size):
                yield run


def _is_crossed(run: Run, lines: Sequence[RawLine]) -> bool:
    x = (run.x0 + run.x1) / 2
    return any(
        char["bbox"][0] < x < char["bbox"][2]
        and abs(char["origin"][1] - run.y) < BAR_REACH_EMS * span["size"]
        and not is_blank(char)
        for line in lines
        if line["bbox"][1] < run.y + MAX_LINE_DISTANCE_POINTS and line["bbox"][3] > run.y - MAX_LINE_DISTANCE_POINTS
        for span, char in iterate_glyphs(line)
    )


def _insert_run(run: Run, line: RawLine) -> bool:
    """Insert `run` beside the glyph of `line` that it adjoins. Return False if there is none."""
    glyphs = [
        (span, char)
        for span, char in iterate_glyphs(line)
        if is_painted(span) and span["size"] > 0 and not is_blank(char) and char["c"] != RADICAL
        if _is_on_baseline(run, char["origin"][1], span["size"])
    ]
    before = next((glyph for glyph in glyphs if _is_adjacent(glyph[0], run.x0 - glyph[1]["bbox"][2], KERN_EMS)), None)
    after = next((glyph for glyph in glyphs if _is_adjacent(glyph[0], glyph[1]["bbox"][0] - run.x1, 0)), None)
    if not (neighbour := before or after):
        return False
    span, char = neighbour
    x0, x1 = before[1]["bbox"][2] if before else run.x0, after[1]["bbox"][0] if after else run.x1
    if before and after:
        _remove_spaces(line, x0, x1)
    index = [*map(id, span["chars"])].index(id(char)) + bool(before)
    insert_text(span, index, "_" * len(run.boxes), (x0, char["bbox"][1], x1, char["bbox"][3]), (x0, char["origin"][1]))
    return True


def _is_adjacent(span: RawSpan, gap: float, kern_ems: float) -> bool:
    return bool(-KERN_EMS < gap / span["size"] < MAX_GAP_EMS + kern_ems)


def _remove_spaces(line: RawLine, x0: float, x1: float) -> None:
    def is_removed(char: RawChar) -> bool:
        return is_blank(char) and x0 <= (char["bbox"][0] + char["bbox"][2]) / 2 <= x1

    for span in line["spans"]:
        span["chars"] = [char for char in span["chars"] if not is_removed(char)]
