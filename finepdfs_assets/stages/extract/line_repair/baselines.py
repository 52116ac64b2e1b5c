"""Rebuilds lines from glyph positions where MuPDF's lines are wrong.

This applies to right-to-left text; to Indic scripts and Thai, where a cluster's later letters have no width, so that
gaps open inside words; and to a line inside another line, as when a fallback font is drawn in a second pass.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from finepdfs_assets.layout.bidi import to_logical_order
from finepdfs_assets.layout.math.markup import FORMULA_START
from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.rows import Row, group_rows
from finepdfs_assets.layout.scripts import (
    RIGHT_TO_LEFT,
    has_right_to_left,
    is_mostly_right_to_left,
    select_special_characters,
)
from finepdfs_assets.stages.extract.line_repair.clusters import (
    CLUSTERED_SCRIPTS,
    attach_marks,
    group_contiguous_glyphs,
    has_clustered_script,
    read_drawn_glyphs,
    remove_phantom_glyphs,
)
from finepdfs_assets.stages.extract.line_repair.line_glyphs import LineGlyphs
from finepdfs_assets.stages.extract.line_repair.runs import Run, split_runs
from finepdfs_assets.stages.extract.line_repair.vowel_signs import LEADING_SIGNS, is_in_glyph_order, reorder_syllables

ZERO_WIDTH_SPACE = "\u200b"  # which `actual_text` adds
has_complex_script = re.compile(f"[{CLUSTERED_SCRIPTS}{RIGHT_TO_LEFT}]").search
# Parts of formulas, which lie inside a line without belonging to its baseline.
_has_math_symbol = re.compile(f"[{FORMULA_START}ˆ˜¯˙\u0338\u20d0-\u20ff∑∏∫√\u239b-\u23df]").search


def needs_rebuilding(text: str, lines: Sequence[Line]) -> bool:
    """Return whether `lines`, a page or a row with this `text`, have to be rebuilt."""
    return not text.isascii() and bool(has_complex_script(select_special_characters(text)) or _has_nested_line(lines))


MAX_NESTED_CHARACTERS = 2
MIN_ENCLOSING_CHARACTERS = 5


def _has_nested_line(lines: Sequence[Line]) -> bool:
    short_lines = sorted(
        [
            (round(line.y1), line.x0, line.x1)
            for line in lines
            if len(line.text) <= MAX_NESTED_CHARACTERS and not line.turns and not _has_math_symbol(line.text)
        ]
    )
    baselines = {y for y, _, _ in short_lines}
    for line in lines if short_lines else ():
        if len(line.text) >= MIN_ENCLOSING_CHARACTERS and (y := round(line.y1)) in baselines:
            index = bisect_left(short_lines, (y, line.x0 + line.size))
            if index < len(short_lines) and short_lines[index][0] == y and short_lines[index][2] < line.x1 - line.size:
                return True
    return False


MAX_LINES_PER_DRAWN_SPACE = 8  # with more, the page separates its words by gaps alone


def rebuild_lines(lines: list[Line], glyphs: LineGlyphs, page_turns: int) -> list[Line]:
    """Rebuild the rows of those `lines` of a page that need it, from `glyphs`. Rotated lines are moved to the end."""
    if not lines:
        return lines
    line_indices = {line.index: index for index, line in enumerate(glyphs.lines) if line and not line.turns}
    upright = [line for line in lines if line.index in line_indices]
    rebuilt = [line for line in lines if not (line.turns or line.index in line_indices)]
    rows_by_direction: dict[bool, list[Row]] = {}  # by whether they have right-to-left text
    for row in group_rows(upright):
        if needs_rebuilding(text := "".join([line.text for line in row]), row):
            rows_by_direction.setdefault(bool(has_right_to_left(text)), []).append(row)
        else:
            rebuilt += row
    drawn, spaces = read_drawn_glyphs(glyphs, page_turns)
    leading_marks = LEADING_SIGNS if is_in_glyph_order(glyphs.text) else ""  # then no gap opens inside a word
    draws_spaces = not leading_marks and len(spaces.xs) > len(upright) / MAX_LINES_PER_DRAWN_SPACE
    for is_bidirectional, rows in rows_by_direction.items():
        selected = [line_indices[line.index] for row in rows for line in row]
        row_indices = np.arange(len(rows)).repeat([*map(len, rows)])
        row_glyphs = drawn.select_lines(selected, len(glyphs.lines))
        if is_bidirectional:
            clusters = attach_marks(row_glyphs)
        else:
            clusters = group_contiguous_glyphs(remove_phantom_glyphs(row_glyphs, row_indices), leading_marks)
        only_drawn_spaces = [draws_spaces and any(has_clustered_script(line.text) for line in row) for row in rows]
        runs = split_runs(clusters, rows, spaces, only_drawn_spaces, by_centre=is_bidirectional)
        texts = _list_logical_texts(runs, upright) if is_bidirectional else ["".join(run.visual) for run in runs]
        if leading_marks and not is_bidirectional:
            texts = [*map(reorder_syllables, texts)]
        texts = [text.replace(ZERO_WIDTH_SPACE, "").strip() for text in texts]
        rebuilt += [_build_line(run, text) for run, text in zip(runs, texts, strict=True) if text]
    return sorted(rebuilt, key=lambda line: line.index) + [line for line in lines if line.turns]


def _list_logical_texts(runs: Sequence[Run], page_lines: Sequence[Line]) -> list[str]:
    right_to_left = is_mostly_right_to_left("".join([line.text for line in page_lines]))
    return [to_logical_order(run.visual, right_to_left or is_mostly_right_to_left("".join(run.visual))) for run in runs]


def _build_line(run: Run, text: str) -> Line:
    """Return a line with the extent of `run`, the spans of its source lines, and the style of the longest."""
    main = run.lines[0] if len(run.lines) == 1 else max(run.lines, key=lambda line: len(line.text))
    sources = tuple([source for line in run.lines for source in line.span_sources])
    style = main.size, main.font, main.bold, main.mono
    return Line(run.x0, main.y0, run.x1, main.y1, text, *style, main.index, 0, sources, main.is_display)
