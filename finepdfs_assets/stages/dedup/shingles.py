"""Hashes every sequence of n consecutive words. A text of fewer than n words has no shingle."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.stages.dedup.words import WORD_WEIGHT, Hashes, Words, hash_spans, iter_word_chunks


def iter_shingle_hashes(text: str, word_count: int, compare_figures: bool) -> Iterator[Hashes]:
    """Yield the shingle hashes on which similarity is measured, in arrays of bounded size.

    All numbers hash alike, so that a changed date does not lower the similarity. With `compare_figures`, numbers keep
    their values in a shingle that contains two or more, as the rows of a table do.
    """
    for window, ends in _iter_windows(text, word_count):
        hashes = hash_spans(np.where(window.is_number, np.uint64(1), window.hashes), np.arange(len(ends)), ends)
        if compare_figures and len(numeric_starts := np.flatnonzero(_count_numbers(window, ends) >= 2)):
            hashes[numeric_starts] = hash_spans(window.hashes, numeric_starts, ends[numeric_starts])
        yield hashes


def hash_phrases(text: str, word_count: int) -> Hashes:
    """Return the shingle hashes that detect quotations. Numbers keep their values; mostly numeric ones are skipped."""
    hash_arrays = [np.empty(0, np.uint64)]
    for window, ends in _iter_windows(text, word_count):
        starts = np.flatnonzero(_count_numbers(window, ends) <= word_count * 2 // 3)
        hash_arrays.append(hash_spans(window.hashes, starts, ends[starts]))
    return np.concatenate(hash_arrays)


def _iter_windows(text: str, word_count: int) -> Iterator[tuple[Words, NDArray[np.intp]]]:
    """Yield overlapping windows of words, each with the end indices of the shingles that start at its first words."""
    remainder: Words | None = None
    for chunk in iter_word_chunks(text):
        window = remainder + chunk if remainder else chunk
        if (window.weights == WORD_WEIGHT).all():
            ends = np.arange(word_count, len(window) + 1)
        else:
            cumulative_weights = np.cumsum(window.weights, dtype=np.int64)
            ends = (
                np.searchsorted(cumulative_weights, cumulative_weights - window.weights + word_count * WORD_WEIGHT) + 1
            )
            ends = ends[ends <= len(window)]
        if len(ends):
            yield window, ends
        remainder = window[len(ends) :]


def _count_numbers(window: Words, ends: NDArray[np.intp]) -> NDArray[np.int32]:
    cumulative_counts = np.zeros(len(window) + 1, np.int32)
    np.cumsum(window.is_number, out=cumulative_counts[1:])
    return cumulative_counts.take(ends) - cumulative_counts[: len(ends)]
