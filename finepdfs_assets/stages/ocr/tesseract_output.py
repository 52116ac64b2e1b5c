"""Parses Tesseract's TSV output into lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from finepdfs_assets.layout.scripts import starts_in_unspaced_script
from finepdfs_assets.stages.ocr.lines import RecognizedLine

MIN_CONFIDENCE_PERCENT = 60  # mean over a line's characters
MIN_CELL_GAP_LINE_HEIGHTS = 1.8  # between two words in different cells or columns


@dataclass(frozen=True, slots=True)
class Word:
    line_id: tuple[str, ...]
    left: int
    top: int
    right: int
    bottom: int
    confidence: float
    text: str


def parse_lines(tsv: str) -> list[RecognizedLine]:
    """Return the lines of `tsv`, split at the gaps between table cells or columns."""
    lines = (list(words) for _, words in groupby(_parse_words(tsv), key=lambda word: word.line_id))
    return [_join_words(cell) for line in lines for cell in _split_cells(line)]


def _parse_words(tsv: str) -> Iterator[Word]:
    for row in tsv.split("\n")[1:]:
        fields = row.split("\t")
        if len(fields) == 12 and (text := fields[11].strip(" \r\u200e\u200f")):
            left, top, width, height = map(int, fields[6:10])
            yield Word(tuple(fields[2:5]), left, top, left + width, top + height, float(fields[10]), text)


def _split_cells(line: list[Word]) -> list[list[Word]]:
    min_gap = MIN_CELL_GAP_LINE_HEIGHTS * (max(word.bottom for word in line) - min(word.top for word in line))
    cells = [line[:1]]
    for word in line[1:]:
        previous = cells[-1][-1]
        if max(word.left - previous.right, previous.left - word.right) > min_gap and not starts_in_unspaced_script(
            word.text
        ):
            cells.append([])
        cells[-1].append(word)
    return cells


def _join_words(words: list[Word]) -> RecognizedLine:
    text = words[0].text
    for word in words[1:]:
        text += (
            word.text
            if starts_in_unspaced_script(text[-1]) and starts_in_unspaced_script(word.text)
            else f" {word.text}"
        )
    lefts, tops, rights, bottoms = zip(*[(word.left, word.top, word.right, word.bottom) for word in words], strict=True)
    confidence = sum(word.confidence * len(word.text) for word in words) / sum(len(word.text) for word in words)
    box = (min(lefts), min(tops), max(rights), max(bottoms))
    return RecognizedLine(box, text, confidence >= MIN_CONFIDENCE_PERCENT)
