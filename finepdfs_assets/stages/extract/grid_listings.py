"""Reads code that is set in a proportional font on a fixed grid, as LaTeX's `listings` package does by default.

A token of n characters is centred in n cells, with equal gaps between its glyphs. MuPDF takes these gaps for spaces.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.page import Line, compute_bounding_box, select_lines_in_box
from finepdfs_assets.layout.rows import Row, group_rows
from finepdfs_assets.stages.extract.textpage import RawLine, TextPage

_SPACED_LETTERS = re.compile(r" [a-z] [a-z]\b")
MIN_SPACED_LINES = 3
MIN_ROWS = 3
MAX_SIZES = 4  # of the listings on one page
_TO_ASCII = str.maketrans("−∗’‘”", "-*'`\"")


class _Glyph(NamedTuple):
    x0: float
    x1: float
    baseline: float
    text: str


Token = list[_Glyph]


def restore_grid_listings(
    lines: list[Line], raw_lines: Sequence[RawLine], text_page: TextPage, rules: Sequence[Box]
) -> list[Line]:
    """Return the upright `lines` with one monospaced line for each row of a listing. Some `rules` are underscores."""
    if len(_SPACED_LETTERS.findall("\n".join([line.text for line in lines]))) < MIN_SPACED_LINES:
        return lines
    size_counts = Counter(line.size for line in lines if not line.mono and _SPACED_LETTERS.search(line.text))
    for size in [size for size, count in size_counts.items() if count >= MIN_SPACED_LINES][:MAX_SIZES]:
        selected = [
            raw for raw in raw_lines if raw["dir"] == (1, 0) and any(_has_size(span, size) for span in raw["spans"])
        ]
        glyphs = _list_glyphs(text_page.read_glyph_lines(selected), size) + _list_underscores(rules, size)
        by_baseline = {key: [*group] for key, group in groupby(sorted(glyphs, key=_get_row_key), _get_row_key)}
        rows = _group_drawn_rows([line for line in lines if line.size == size and not line.turns])
        row_tokens = [_split_tokens(_select_glyphs(by_baseline, row), size) for row in rows]
        restored = _restore_rows(rows, row_tokens, size)
        replaced = {line for row, _ in restored for line in select_lines_in_box(lines, compute_bounding_box(row))}
        lines = sorted(
            [*(line for line in lines if line not in replaced), *(line for _, line in restored)],
            key=lambda line: line.index,
        )
    return lines


SIZE_TOLERANCE_POINTS = 0.06


def _has_size(span: dict, size: float) -> bool:
    return abs(span["size"] - size) < SIZE_TOLERANCE_POINTS and bool(span["alpha"])


def _list_glyphs(raw_lines: Sequence[RawLine], size: float) -> list[_Glyph]:
    return [
        _Glyph(char["bbox"][0], char["bbox"][2], char["origin"][1], char["c"])
        for raw_line in raw_lines
        for span in raw_line["spans"]
        if _has_size(span, size)
        for char in span["chars"]
        if char["c"].strip()
    ]


MAX_UNDERSCORE_WIDTH_EMS = 0.6


def _list_underscores(rules: Sequence[Box], size: float) -> list[_Glyph]:
    """TeX's older fonts have no underscore, so it draws a rule."""
    return [
        _Glyph(x0, x1, y0, "_") for x0, y0, x1, y1 in rules if y0 == y1 and x1 - x0 < MAX_UNDERSCORE_WIDTH_EMS * size
    ]


def _get_row_key(glyph: _Glyph) -> int:
    return round(glyph.baseline)


def _group_drawn_rows(lines: Sequence[Line]) -> list[Row]:
    """Group the lines that are drawn one after another on one baseline, which keeps columns apart."""
    rows: list[Row] = []
    for line in lines:
        if rows and len(group_rows([rows[-1][-1], line])) == 1 and line.x0 > rows[-1][-1].x0:
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


MAX_UNDERSCORE_REACH_EMS = 1.4  # beyond the ends of the row


def _select_glyphs(by_baseline: dict[int, list[_Glyph]], row: Row) -> list[_Glyph]:
    left, top, right, bottom = compute_bounding_box(row)
    reach = MAX_UNDERSCORE_REACH_EMS * row[0].size
    return sorted(
        glyph
        for key in range(round((top + bottom) / 2), round(bottom) + 1)
        for glyph in by_baseline.get(key, ())
        if left - (margin := reach if glyph.text == "_" else 1) < glyph.x0 < right + margin
    )


MIN_SPACE_EMS = 0.45


def _split_tokens(glyphs: Sequence[_Glyph], size: float) -> list[Token]:
    """Split at spaces, and between a word and other characters."""
    tokens: list[Token] = []
    for glyph in glyphs:
        previous = tokens[-1][-1] if tokens else None
        if previous and _is_word(previous) == _is_word(glyph) and glyph.x0 - previous.x1 < MIN_SPACE_EMS * size:
            tokens[-1].append(glyph)
        else:
            tokens.append([glyph])
    return tokens


def _is_word(glyph: _Glyph) -> bool:
    return glyph.text.isalnum() or glyph.text == "_"


MIN_MEASURED_GLYPHS = 3
MIN_GAP_EMS = 0.04  # between the glyphs of a word; those of prose touch
MIN_MEASURED_TOKENS = 8
MAX_CELL_ERROR = 0.08  # relative, of the width of a cell as one token implies it
MIN_FITTING_FRACTION = 0.65


def _restore_rows(rows: Sequence[Row], row_tokens: Sequence[list[Token]], size: float) -> list[tuple[Row, Line]]:
    """Return a line for each row in a sequence of rows whose tokens fit the page's grid."""
    measures = [
        [_measure_token(token) for token in tokens if len(token) >= MIN_MEASURED_GLYPHS and _is_word(token[0])]
        for tokens in row_tokens
    ]
    spread_widths = [width for row in measures for width, gap in row if gap > MIN_GAP_EMS * size]
    if len(spread_widths) < MIN_MEASURED_TOKENS:
        return []
    cell = median(spread_widths)
    errors = [[abs(width / cell - 1) for width, _ in row] for row in measures]
    fits = [
        bool(tokens) and sum(error < MAX_CELL_ERROR for error in row) >= MIN_FITTING_FRACTION * len(row)
        for tokens, row in zip(row_tokens, errors, strict=True)
    ]
    restored = []
    for is_listing, group in groupby(range(len(rows)), fits.__getitem__):
        indices = list(group)
        run_errors = [error for index in indices for error in errors[index]]
        is_exact = len(run_errors) >= MIN_MEASURED_TOKENS and median(run_errors) < MAX_CELL_ERROR / 4
        if is_listing and len(indices) >= MIN_ROWS and is_exact:
            restored += [(rows[index], _build_line(rows[index], row_tokens[index], cell)) for index in indices]
    return restored


def _measure_token(token: Token) -> tuple[float, float]:
    """Return the width of a cell that `token` implies, and the gap between its glyphs."""
    gap = median(right.x0 - left.x1 for left, right in pairwise(token))
    return (token[-1].x1 - token[0].x0 + 2 * gap) / len(token), gap


def _build_line(row: Row, tokens: Sequence[Token], cell: float) -> Line:
    starts = [(token[0].x0 + token[-1].x1 - len(token) * cell) / 2 for token in tokens]
    text, end = "", starts[0]
    for token, start in zip(tokens, starts, strict=True):
        text += " " * round((start - end) / cell) + "".join([glyph.text for glyph in token])
        end = start + len(token) * cell
    sources = tuple(source for line in row for source in line.span_sources)
    return replace(
        row[0], x0=starts[0], x1=end, text=text.translate(_TO_ASCII), bold=False, mono=True, span_sources=sources
    )
