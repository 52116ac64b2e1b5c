"""Runs of text that are drawn several times, as for fake bold and shadows.

MuPDF starts a line whenever the pen moves back, so the last copy of a run shares its line with the first copy of the
next run. Whole lines therefore do not repeat, and the copies have to be found glyph by glyph.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from finepdfs_assets.layout.geometry import merge_boxes, rotate_box
from finepdfs_assets.layout.page import Line
from finepdfs_assets.stages.extract.line_repair.line_glyphs import is_formula_span
from finepdfs_assets.stages.extract.lines import get_quarter_turns
from finepdfs_assets.stages.extract.textpage import RawLine

MAX_OFFSET_EMS = 0.15  # between two copies, along and across the baseline
MIN_OVERLAP_EMS = 0.3


def find_overstruck_lines(lines: Sequence[Line]) -> list[Line]:
    """Return the lines that overlap their neighbour in drawing order on its baseline, and share some of its text."""
    return [
        line
        for first, second in pairwise(lines)
        if abs(first.y1 - second.y1) < MAX_OFFSET_EMS * first.size
        and min(first.x1, second.x1) - max(first.x0, second.x0) > MIN_OVERLAP_EMS * first.size
        and second.text[0] in first.text
        for line in (first, second)
    ]


def remove_overstruck_runs(raw_lines: Sequence[RawLine]) -> None:
    """Remove each glyph that a longer line on the same baseline also has. All `raw_lines` have `chars`."""
    group: list[RawLine] = []
    for raw_line in raw_lines:
        if group and not _shares_baseline(group[0], raw_line):
            _remove_copies(group)
            group = []
        group.append(raw_line)
    _remove_copies(group)


def _shares_baseline(first: RawLine, second: RawLine) -> bool:
    (dx, dy), span, other = first["dir"], first["spans"][0], second["spans"][0]
    offset = (other["origin"][1] - span["origin"][1]) * dx - (other["origin"][0] - span["origin"][0]) * dy
    is_same_layer = bool(span["alpha"]) == bool(other["alpha"])
    return first["dir"] == second["dir"] and abs(offset) < MAX_OFFSET_EMS * span["size"] and is_same_layer


def _remove_copies(group: list[RawLine]) -> None:
    if len(group) < 2:
        return
    turns = get_quarter_turns(group[0]) or 0
    starts: defaultdict[str, list[float]] = defaultdict(list)  # of the glyphs that are kept, by their text
    for raw_line in sorted(group, key=lambda line: -sum(len(span["chars"]) for span in line["spans"])):
        glyphs = [
            (char, rotate_box(char["bbox"], turns, 0, 0)[0], MAX_OFFSET_EMS * span["size"])
            for span in raw_line["spans"]
            if not is_formula_span(span)
            for char in span["chars"]
        ]
        for char, start, max_offset in glyphs:
            others = starts[char["c"]]
            if (index := bisect_left(others, start - max_offset)) < len(others) and others[index] < start + max_offset:
                char["c"] = ""
        kept = [(char, start) for char, start, _ in glyphs if char["c"]]
        for char, start in kept:
            insort(starts[char["c"]], start)
        for span in raw_line["spans"]:
            span["chars"] = [char for char in span["chars"] if char["c"]]
        if kept and len(kept) < len(glyphs) and not any(map(is_formula_span, raw_line["spans"])):
            raw_line["bbox"] = merge_boxes([char["bbox"] for char, _ in kept])
