"""Removes the extra copies of loops from a text, and restores them."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from finepdfs_assets.corpus.document import are_offsets_valid
from finepdfs_assets.stages.clean.loops import Loop, iter_paragraphs

MIN_LARGE_DUPLICATE_CHARACTERS = 1500
"""More than a refrain or a liturgical response adds when it is written out several times."""
MIN_DOCUMENT_CHARACTERS = 400
"""The minimum length of a first copy for a text that consists of its copies to count as a repeated document."""
MIN_WHOLE_DOCUMENT_FRACTION = 0.9
"""The fraction of a repeated document that its copies cover."""

Span = tuple[int, int]
"""Code-point offsets into the source text, the end exclusive. Lists of spans are sorted and disjoint."""


def select_automatic_repairs(loops: Sequence[Loop], character_count: int) -> list[Loop]:
    """Return the loops that are repaired without review: the large ones, if they cover at least half of the text."""
    large_loops = [
        loop
        for loop in loops
        if loop.duplicate_length >= MIN_LARGE_DUPLICATE_CHARACTERS or _is_whole_document(loop, character_count)
    ]
    covered_length = covered_end = 0
    for loop in sorted(large_loops, key=lambda loop: loop.start):
        covered_length += max(0, loop.end - max(loop.start, covered_end))
        covered_end = max(covered_end, loop.end)
    return large_loops if 2 * covered_length >= character_count else []


def _is_whole_document(loop: Loop, character_count: int) -> bool:
    return (
        loop.kept_end - loop.start >= MIN_DOCUMENT_CHARACTERS
        and loop.end - loop.start >= MIN_WHOLE_DOCUMENT_FRACTION * character_count
    )


def remove_spans(text: str, spans: Sequence[Span]) -> str:
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    return "".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def restore_spans(repaired: str, spans: Sequence[Span], span_texts: Sequence[str]) -> str:
    """Invert `remove_spans`, given the text of each span in `span_texts`."""
    parts, offset, removed_length = [], 0, 0
    for (start, end), span_text in zip(spans, span_texts, strict=True):
        parts += [repaired[offset : start - removed_length], span_text]
        offset = start - removed_length
        removed_length += end - start
    return "".join([*parts, repaired[offset:]])


def remap_page_ends(text: str, page_ends: Sequence[int] | None, spans: Sequence[Span]) -> list[int] | None:
    """Return `page_ends` for the repaired text, or None if they are not valid offsets into `text`.

    A page that is removed entirely remains as an empty page, so the other per-page columns stay aligned.
    """
    if page_ends is None or not are_offsets_valid(text, page_ends):
        return None
    starts = [start for start, _ in spans]
    removed_lengths = [0, *accumulate(end - start for start, end in spans)]
    remapped = []
    for page_end in page_ends:
        span_count = bisect_left(starts, page_end)
        length_after_page_end = max(0, spans[span_count - 1][1] - page_end) if span_count else 0
        remapped.append(page_end - removed_lengths[span_count] + length_after_page_end)
    return remapped


def has_same_paragraphs(text: str, repaired: str) -> bool:
    return set(iter_paragraphs(text)) == set(iter_paragraphs(repaired))
