"""Features of the ad ranker: a document's embedding, its first words, and its overlap with another document.

Generated spam changes its topic from file to file but reuses its sentences, which is what the overlap measures.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

PREFIX_CHARACTERS = 1000
WORD_SLOTS = 1 << 16
SKETCH_SIZE = 256
OVERLAP_SIMILARITY_RANGE = (0.25, 0.4)
"""Cosine similarities of two sketches: unrelated texts reach the first, and the second implies shared sentences."""
MIN_SELF_SIMILARITY = 0.9999
BATCH_SIZE = 1024
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
IS_WORD_BYTE = np.array([byte >= 0x80 or chr(byte).isalnum() for byte in range(256)])
PREFIX_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)


@dataclass(frozen=True)
class Features:
    """The features of several documents. `words` concatenates their hashed words, and `word_counts` delimits them."""

    vectors: np.ndarray
    overlap: np.ndarray
    words: np.ndarray
    word_counts: np.ndarray

    def __len__(self) -> int:
        return len(self.vectors)


def concatenate_features(parts: Sequence[Features]) -> Features:
    return Features(
        *map(np.concatenate, zip(*((p.vectors, p.overlap, p.words, p.word_counts) for p in parts), strict=True))
    )


def hash_prefix(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct hashed words of the prefix of `text`, and a sketch: signed counts of its distinct 8-grams.

    The 8-grams are of bytes. A word is truncated to eight bytes, which also stems it. In scripts with three bytes per
    character, many of which have no spaces, each pair of characters is a word.
    """
    data = f" {' '.join(text[:PREFIX_CHARACTERS].lower().split())}        ".encode()
    ngrams, codes = np.ndarray(len(data) - 7, "<u8", data, strides=1), np.frombuffer(data, np.uint8)
    in_word, is_wide = IS_WORD_BYTE[codes], codes >= 0xE0
    starts = np.flatnonzero((in_word[1:] & ~in_word[:-1]) | is_wide[1:]) + 1
    separator_offsets = np.flatnonzero(~in_word)
    lengths = np.minimum(
        separator_offsets[separator_offsets.searchsorted(starts)] - starts, np.where(is_wide[starts], 6, 8)
    )
    words = _get_unique_values(_hash_values(ngrams[starts] & PREFIX_MASKS[lengths], WORD_SLOTS))
    counts = np.bincount(_hash_values(_get_unique_values(ngrams), 2 * SKETCH_SIZE), minlength=2 * SKETCH_SIZE)
    return words.astype(np.uint16), (counts[:SKETCH_SIZE] - counts[SKETCH_SIZE:]).astype(np.int8)


def measure_overlap(sketches: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return each sketch's similarity to its nearest neighbour in `reference`, scaled to the range 0 to 1.

    `reference` is a sample of the language. It may contain the sketch itself, which is ignored once.
    """
    if not len(sketches):
        return np.zeros(0)
    sketches, reference = _normalize_rows(sketches), _normalize_rows(reference)
    max_similarities = np.zeros(len(sketches), np.float32)
    for start in range(0, len(sketches), BATCH_SIZE):
        similarities = sketches[start : start + BATCH_SIZE] @ reference.T
        rows, nearest_indices = np.arange(len(similarities)), similarities.argmax(axis=1)
        is_self_match = similarities[rows, nearest_indices] > MIN_SELF_SIMILARITY
        similarities[rows[is_self_match], nearest_indices[is_self_match]] = 0
        max_similarities[start : start + BATCH_SIZE] = similarities.max(axis=1)
    return np.interp(max_similarities, OVERLAP_SIMILARITY_RANGE, (0, 1))


def _hash_values(values: np.ndarray, slot_count: int) -> np.ndarray:
    mixed = values * HASH_MULTIPLIER
    return ((mixed ^ (mixed >> 32)) * HASH_MULTIPLIER >> 40).astype(np.intp) & (slot_count - 1)


def _get_unique_values(values: np.ndarray) -> np.ndarray:
    """Return what `np.unique` does, at a third of its cost on short arrays."""
    sorted_values = np.sort(values)
    return np.concatenate([sorted_values[:1], sorted_values[1:][sorted_values[1:] != sorted_values[:-1]]])


def _normalize_rows(sketches: np.ndarray) -> np.ndarray:
    return sketches / np.maximum(np.linalg.norm(sketches.astype(np.float32), axis=1, keepdims=True), 1)
