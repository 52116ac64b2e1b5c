"""Finds the numbers beside the lines of transcripts, bills, manuscripts and listings, and beside paragraphs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.rows import Row, cut_line
from finepdfs_assets.layout.scripts import ends_sentence

MAX_DIGITS = 4
STEPS = (1, 5, 10)

Position = tuple[int, int]  # the index of a row, and of a line in that row


def split_line_numbers(rows: list[Row], body_size: float) -> tuple[list[Row], list[Line]]:
    """Return `rows` without line numbers, and the line numbers."""
    rows = _detach_listing_numbers(rows)
    positions = [
        (row_index, index)
        for row_index, row in enumerate(rows)
        for index, line in enumerate(row)
        if line.text.isdecimal() and len(line.text) <= MAX_DIGITS
    ]
    if len(positions) < 2:
        return rows, []
    numbers = [
        rows[row_index][index]
        for run, step in _iter_sequences(rows, positions)
        if _is_numbering(rows, run, step, body_size)
        for row_index, index in run
    ]
    if not numbers:
        return rows, []
    removed = set(numbers)
    return [kept for row in rows if (kept := [line for line in row if line not in removed])], numbers


def _iter_sequences(rows: Sequence[Row], positions: Sequence[Position]) -> Iterator[tuple[list[Position], int]]:
    """Yield each run of numbers below one another that increase by one of `STEPS`, with that step."""
    columns: list[list[Position]] = []
    right = float("-inf")
    for row_index, index in sorted(positions, key=lambda position: rows[position[0]][position[1]].x0):
        if rows[row_index][index].x0 > right:
            columns.append([])
        columns[-1].append((row_index, index))
        right = max(right, rows[row_index][index].x1)
    for column in map(sorted, columns):
        values = [int(rows[row_index][index].text) for row_index, index in column]
        steps = [below - above for above, below in pairwise(values)]
        start = 0
        for stop, step in enumerate(steps, 1):
            if stop == len(steps) or steps[stop] != step:
                if step in STEPS and values[start] % step == 0:
                    yield column[start : stop + 1], step
                start = stop


def _is_numbering(rows: Sequence[Row], run: Sequence[Position], step: int, body_size: float) -> bool:
    numbers = [rows[row_index][index] for row_index, index in run]
    spanned = rows[run[0][0] : run[-1][0] + 1]
    left, right = min(number.x0 for number in numbers), max(number.x1 for number in numbers)
    if sum(line.x0 < right and left < line.x1 for row in spanned for line in row) > len(numbers):
        return False
    if _is_listing_numbering(rows, run):
        return True
    if step > 1:
        return _is_sparse_numbering(numbers, spanned, step, body_size)
    return _is_dense_numbering(rows, numbers, spanned) or _is_paragraph_numbering(rows, run)


MAX_LISTING_NUMBER_SIZE_RATIO = 0.95


def _is_listing_numbering(rows: Sequence[Row], run: Sequence[Position]) -> bool:
    """Return whether code follows the numbers, in another type. Numbers in the type of the code are its data."""
    pairs = [rows[row_index][index : index + 2] for row_index, index in run if index + 1 < len(rows[row_index])]
    code_count = sum(
        code.mono and (not number.mono or number.size < MAX_LISTING_NUMBER_SIZE_RATIO * code.size)
        for number, code in pairs
    )
    return code_count > max(1, len(run) / 2)


MIN_PITCH_EMS, MAX_PITCH_EMS = 0.9, 2.8
MIN_ROWS_PER_STEP = 0.7
MIN_PROSE_WIDTH_EMS = 10


def _is_sparse_numbering(numbers: Sequence[Line], spanned: Sequence[Row], step: int, body_size: float) -> bool:
    """Return whether about `step` lines of prose or verse are between each number and the next."""
    line_count = step * (len(numbers) - 1)
    pitch = (numbers[-1].y1 - numbers[0].y1) / line_count / body_size
    prose_count = sum(any(map(_is_wide, row)) for row in spanned)
    return MIN_PITCH_EMS < pitch < MAX_PITCH_EMS and prose_count > MIN_ROWS_PER_STEP * line_count


def _is_wide(line: Line) -> bool:
    return line.x1 - line.x0 > MIN_PROSE_WIDTH_EMS * line.size


MIN_NUMBERED_ROWS = 15
MIN_NUMBERED_FRACTION = 0.7  # of the rows of the page
MAX_MEAN_LINES_PER_ROW = 2.3  # a page with more is a table, unless they are wide
MIN_WRAPPED_ROWS = 3  # distinguishes prose from a numbered list


def _is_dense_numbering(rows: Sequence[Row], numbers: Sequence[Line], spanned: Sequence[Row]) -> bool:
    if len(numbers) < MIN_NUMBERED_ROWS:
        return False
    texts = [line for row in spanned for line in row if not line.text.isdecimal()]
    wrapped_count = sum(line.text[0].islower() for line in texts)
    if len(numbers) >= MIN_NUMBERED_FRACTION * len(rows) and sum(map(len, rows)) <= MAX_MEAN_LINES_PER_ROW * len(rows):
        has_empty_rows = any(len(row) == 1 and row[0].text.isdecimal() for row in spanned)
        return has_empty_rows or wrapped_count >= MIN_WRAPPED_ROWS
    return _is_column_numbering(numbers, texts, wrapped_count)


MIN_WIDE_FRACTION = 0.6
MIN_WRAPPED_FRACTION = 0.33
MAX_TEXTS_PER_NUMBER = 1.15
RULER_TOLERANCE_POINTS = 0.5
MAX_RULER_PITCH_EMS = 1.8


def _is_column_numbering(numbers: Sequence[Line], texts: Sequence[Line], wrapped_count: int) -> bool:
    """Return whether `texts` are prose with a number for each line, or beside an evenly spaced ruler of numbers."""
    if sum(map(_is_wide, texts)) <= MIN_WIDE_FRACTION * len(texts) or wrapped_count < MIN_WRAPPED_FRACTION * len(texts):
        return False
    pitches = [below.y1 - above.y1 for above, below in pairwise(numbers)]
    is_ruler = max(pitches) - min(pitches) < RULER_TOLERANCE_POINTS and pitches[0] < MAX_RULER_PITCH_EMS * texts[0].size
    return is_ruler or len(texts) < MAX_TEXTS_PER_NUMBER * len(numbers)


MIN_PARAGRAPH_WIDTH_EMS = 20


def _is_paragraph_numbering(rows: Sequence[Row], run: Sequence[Position]) -> bool:
    """Return whether the numbers are in the right margin, beside sentences that continue on the next line."""
    wrapped_count = 0
    for row_index, index in run:
        row = rows[row_index]
        if index != 1 or len(row) != 2:
            return False
        below = rows[row_index + 1] if row_index + 1 < len(rows) else []
        is_full = row[0].x1 - row[0].x0 > MIN_PARAGRAPH_WIDTH_EMS * row[0].size and not ends_sentence(row[0].text)
        wrapped_count += is_full and len(below) == 1 and below[0].y0 - row[0].y1 < row[0].size and _is_wide(below[0])
    return wrapped_count > len(run) / 2


MIN_LISTING_ROWS = 3
_match_leading_number = re.compile(rf"(\d{{1,{MAX_DIGITS}}}) +(?=\S)").match


def _detach_listing_numbers(rows: list[Row]) -> list[Row]:
    """Cut off the line numbers that are so close to their code that the parser made one line of both."""
    matches = {
        index: match
        for index, row in enumerate(rows)
        if row[0].text[0].isdigit() and (match := _match_leading_number(row[0].text))
    }
    if len(matches) < MIN_LISTING_ROWS and not (matches and any(row[-1].mono for row in rows)):
        return rows
    rows = rows.copy()
    for index, match in matches.items():
        line = rows[index][0]
        spans = [span for span in line.spans if span.text.strip()]
        if len(spans) < 2 or spans[0].text.strip() != match[1] or not all(span.mono for span in spans[1:]):
            continue
        number_span, code_span = spans[:2]
        if not number_span.mono or number_span.size < MAX_LISTING_NUMBER_SIZE_RATIO * code_span.size:
            number, code = cut_line(line, [(match.end(1), match.end())])
            indent = 1 - len(code_span.text.lstrip()) / len(code_span.text)
            x0 = code_span.box[0] + indent * (code_span.box[2] - code_span.box[0])
            number = replace(number, x1=min(number_span.box[2], x0), size=number_span.size, mono=number_span.mono)
            rows[index] = [number, replace(code, x0=x0, size=code_span.size, mono=True), *rows[index][1:]]
    return rows
