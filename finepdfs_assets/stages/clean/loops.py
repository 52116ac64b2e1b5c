"""Detects loops: sequences of paragraphs that are immediately followed by exact copies of themselves.

A paragraph is a non-blank line, as in published FinePDFs rows. Blank lines and the whitespace around a line are
ignored, so a page break doesn't hide a loop. Text that recurs with other text in between is never a loop.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import xxhash

MIN_DUPLICATE_CHARACTERS = 200
"""The minimum total length of the extra copies for a loop to be reported."""
CHUNK_CHARACTERS = 1 << 20
COMPARISONS_PER_PARAGRAPH = 64
ROW_PREFIX_CHARACTERS = 200
"""How much of a line is read to decide whether it is a table row."""
LETTER_PATTERN = re.compile(r"[^\W\d_]")


@dataclass(frozen=True, slots=True)
class Loop:
    """`text[start:kept_end]` is the first copy, and `text[kept_end:end]` contains the others."""

    start: int
    kept_end: int
    end: int
    copies: int
    signature: str  # a hash of the repeated text, independent of its offset

    @property
    def duplicate_length(self) -> int:
        return self.end - self.kept_end


@dataclass(frozen=True, slots=True)
class Repetition:
    repeated_characters: int  # in paragraphs that appeared earlier in the document, adjacent or not
    loops: tuple[Loop, ...] = ()  # in text order; the spans of their extra copies are disjoint


def iter_paragraphs(text: str) -> Iterator[str]:
    """Yield the whitespace-normalised paragraphs of `text`."""
    for lines in _iter_line_chunks(text):
        yield from filter(None, map(" ".join, map(str.split, lines)))


def measure_repetition(text: str) -> Repetition:
    """Count the repeated characters and find the loops, in time and memory linear in `len(text)`."""
    distinct_lines: set[str] = set()
    character_count = 0
    for lines in _iter_line_chunks(text):
        stripped = list(map(str.strip, lines))
        character_count += sum(map(len, stripped))
        distinct_lines.update(stripped)
    repeated_characters = character_count - sum(map(len, distinct_lines))
    del distinct_lines
    return Repetition(
        repeated_characters, _find_loops(text) if repeated_characters >= MIN_DUPLICATE_CHARACTERS // 2 else ()
    )


def _iter_line_chunks(text: str) -> Iterator[list[str]]:
    """Yield the lines in chunks, since millions of short strings would take many times the memory of `text`."""
    start = 0
    while (end := text.find("\n", start + CHUNK_CHARACTERS)) >= 0:
        yield text[start:end].split("\n")
        start = end + 1
    yield text[start:].split("\n")


def _index_paragraphs(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each paragraph, the index of its first occurrence and its end offset."""
    first_index_by_text: dict[str, int] = {}
    counter = count()
    first_indices, ends, offset = [], [], 0
    for lines in _iter_line_chunks(text):
        stripped = list(map(str.strip, lines))
        line_ends = np.cumsum(np.fromiter(map(len, lines), np.int64, len(lines)) + 1) + (offset - 1)
        ends.append(line_ends[np.fromiter(map(bool, stripped), bool, len(lines))].astype(np.uint32))
        first_indices.append(
            np.fromiter(map(first_index_by_text.setdefault, filter(None, stripped), counter, strict=False), np.int32)
        )
        offset = int(line_ends[-1]) + 1
    return np.concatenate(first_indices), np.concatenate(ends)


def _find_loops(text: str) -> tuple[Loop, ...]:
    first_indices, ends = _index_paragraphs(text)
    candidates = []
    for start, stop, period in _find_periodic_runs(first_indices.data):
        copies = (stop - start) // period
        # A partial last copy may be the heading of the following text, so it is removed only at the end of `text`.
        end_index = stop if stop == len(ends) else start + copies * period
        kept_end, end = int(ends[start + period - 1]), int(ends[end_index - 1])
        if end - kept_end >= MIN_DUPLICATE_CHARACTERS:
            candidates.append((text.rfind("\n", 0, int(ends[start])) + 1, kept_end, end, copies))
    loops = []
    is_removed = bytearray(len(text) if candidates else 0)
    for start, kept_end, end, copies in sorted(candidates, key=lambda span: (span[1] - span[2], span[0])):
        if is_removed.find(1, start, end) >= 0:
            continue
        if not _is_tabular(text[start:kept_end]):
            is_removed[kept_end:end] = b"\1" * (end - kept_end)
            signature = xxhash.xxh3_64_hexdigest("\n".join(iter_paragraphs(text[start:kept_end])).encode())[:11]
            loops.append(Loop(start, kept_end, end, copies, f"L{signature}"))
    return tuple(sorted(loops, key=lambda loop: loop.kept_end))


def _find_periodic_runs(first_indices: memoryview) -> Iterator[tuple[int, int, int]]:
    """Yield (start, stop, period) for each run of paragraphs that contains at least two full periods.

    The candidate periods at each paragraph are the distances to its previous and its first occurrence. The search skips
    a run once it is found, and a budget of comparisons keeps it linear on any input.
    """
    paragraph_count = len(first_indices)
    budget = COMPARISONS_PER_PARAGRAPH * paragraph_count
    previous_indices: dict[int, int] = {}
    compared_to: dict[int, int] = {}
    index = 0
    while index < paragraph_count and budget > 0:
        first_index, next_index = first_indices[index], index + 1
        if first_index != index:
            for period in (index - previous_indices.get(first_index, first_index), index - first_index):
                if compared_to.get(period, 0) > index or not _can_repeat(first_indices, index, period):
                    continue
                start = index - period - _count_matching_paragraphs(first_indices, index, period, backwards=True)
                stop = index + _count_matching_paragraphs(first_indices, index, period, backwards=False)
                compared_to[period] = stop
                budget -= stop - start - period
                if stop - start >= 2 * period:
                    yield start, stop, period
                    next_index = max(next_index, stop - period)
            previous_indices[first_index] = index
        index = next_index


def _can_repeat(first_indices: memoryview, index: int, period: int) -> bool:
    """Test half a period after and before `index`: a full copy that includes `index` covers one of the two."""
    ahead, behind = index + period // 2, index - period // 2
    return (ahead < len(first_indices) and first_indices[ahead] == first_indices[ahead - period]) or (
        behind >= period and first_indices[behind] == first_indices[behind - period]
    )


def _count_matching_paragraphs(first_indices: memoryview, index: int, period: int, backwards: bool) -> int:
    """Count the paragraphs from `index` that equal those one `period` earlier, by galloping search."""
    limit = index - period if backwards else len(first_indices) - index
    length, step = 0, 1
    while step:
        start = index - length - step if backwards else index + length
        stop = start + step
        if length + step <= limit and first_indices[start:stop] == first_indices[start - period : stop - period]:
            length += step
            step *= 2
        else:
            step //= 2
    return length


def _is_tabular(text: str) -> bool:
    """Return whether most of `text` is table rows, numbers or blank form fields, where equal rows are data."""
    row_characters = sum(
        len(line)
        for lines in _iter_line_chunks(text)
        for line in lines
        if _is_table_row(line.strip()[:ROW_PREFIX_CHARACTERS])
    )
    return 2 * row_characters > len(text) - text.count("\n")


def _is_table_row(line: str) -> bool:
    return line.count("|") > 1 or "\t" in line or "<td" in line or 3 * len(LETTER_PATTERN.findall(line)) < len(line)
