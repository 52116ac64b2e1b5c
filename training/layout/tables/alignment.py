"""Locates transcribed tables, which are grids of cell texts, among the words of a PDF."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pymupdf

from finepdfs_assets.layout.geometry import Box, expand_box, merge_boxes
from training.layout.tables.pages import CellText, LabelledPage, label_page

MIN_ANCHOR_TOKEN_COUNT = 3
MIN_MATCHED_FRACTION = 0.85
MAX_GROWTH_POINTS = 22  # in each round of matching the tokens that are out of drawing order
GROWTH_ROUND_COUNT = 4

Slot = tuple[int, int]  # a row and a column


class Token(NamedTuple):
    text: str
    page_index: int
    box: Box  # of its word
    word: str


def _tokenize(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+|[$%]", unicodedata.normalize("NFKC", text).casefold())


def read_transcribed_pages(path: Path) -> Iterator[LabelledPage]:
    """Yield the pages of `path`, whose tables are in the JSON file beside it."""
    document = pymupdf.open(path)
    tokens = [
        Token(text, page.number, word[:4], word[4])
        for page in document
        for word in page.get_text("words")
        for text in _tokenize(word[4])
    ]
    tables: defaultdict[int, list[list[CellText]]] = defaultdict(list)
    incomplete_pages = set()
    for grid in json.loads(path.with_suffix(".json").read_text())["tables"]:
        expected = [
            (text, (row, column))
            for row, cells in enumerate(grid)
            for column, cell in enumerate(cells)
            for text in _tokenize(cell)
        ]
        matches = _match_tokens(tokens, expected)
        runs = [CellText(tokens[index].box, tokens[index].word, *slot) for index, slot in matches.items()]
        page_indices = {tokens[index].page_index for index in matches}
        if len(matches) < MIN_MATCHED_FRACTION * len(expected) or not matches:
            incomplete_pages |= page_indices or set(range(len(document)))
        elif len(grid) > 1 and len({run.column for run in runs}) > 1:
            top_row = min(run.row for run in runs)
            tables[min(page_indices)].append([run._replace(is_header=1) if run.row == top_row else run for run in runs])
        tokens = [token for index, token in enumerate(tokens) if index not in matches]
    for page in document:
        yield label_page(page, tables[page.number], has_all_tables=page.number not in incomplete_pages)


def _match_tokens(tokens: Sequence[Token], expected: Sequence[tuple[str, Slot]]) -> dict[int, Slot]:
    """Return the cell of each matched index of `tokens`: first runs in drawing order, then single tokens nearby."""
    texts = [text for text, _ in expected]
    longest = SequenceMatcher(None, [token.text for token in tokens], texts, autojunk=False).find_longest_match()
    if longest.size < MIN_ANCHOR_TOKEN_COUNT:
        return {}
    page_index, margin = tokens[longest.a].page_index, len(texts) // 4 + 2
    start = longest.a - longest.b - margin
    on_page = [index for index, token in enumerate(tokens) if token.page_index == page_index]
    window = [index for index in on_page if start <= index < start + len(texts) + 2 * margin]
    matcher = SequenceMatcher(None, [tokens[index].text for index in window], texts, autojunk=False)
    positions = {
        window[block.a + offset]: block.b + offset
        for block in matcher.get_matching_blocks()
        if block.size >= MIN_ANCHOR_TOKEN_COUNT
        for offset in range(block.size)
    }
    for _ in range(GROWTH_ROUND_COUNT):
        if positions and len(positions) < len(expected):
            _match_nearby_tokens(tokens, on_page, expected, positions)
    return {index: expected[position][1] for index, position in positions.items()}


def _match_nearby_tokens(
    tokens: Sequence[Token], indices: Sequence[int], expected: Sequence[tuple[str, Slot]], positions: dict[int, int]
) -> None:
    """Add to `positions` the tokens around the matched ones, nearest to their row and column first."""
    left, top, right, bottom = expand_box(merge_boxes(tokens[index].box for index in positions), MAX_GROWTH_POINTS)
    ys, xs = defaultdict(list), defaultdict(list)
    for index, position in positions.items():
        row, column = expected[position][1]
        ys[row].append(tokens[index].box[1])
        xs[column].append(tokens[index].box[0])
    matched, unmatched = set(positions.values()), defaultdict(list)
    for position, (text, (row, column)) in enumerate(expected):
        if position not in matched:
            x, y = (
                median(values[min(values, key=lambda other: abs(other - key))])
                for values, key in ((xs, column), (ys, row))
            )
            unmatched[text].append((position, x, y))
    pairs = [
        (abs(box[0] - x) + 2 * abs(box[1] - y), index, position)
        for index in indices
        if left < (box := tokens[index].box)[2] and box[0] < right and top < box[3] and box[1] < bottom
        for position, x, y in unmatched[tokens[index].text]
    ]
    for _, index, position in sorted(pairs):
        if index not in positions and position not in matched:
            positions[index] = position
            matched.add(position)
