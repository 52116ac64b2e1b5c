"""Splits text in any language into the word pieces of the bundled embedding table."""

import unicodedata
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

TABLE_FILE = Path(__file__).with_name("embedding_table.npz")  # written by training/scorer_embeddings.py
WORD_START = "▁"
MAX_PIECE_LENGTH = 16
MAX_IDEOGRAPHIC_PIECE_LENGTH = 6
MAX_CACHED_WORD_LENGTH = 32
MAX_CACHED_WORD_COUNT = 100_000


@dataclass(frozen=True, slots=True)
class Bag:
    """The bag of word pieces of a text. A piece's id is its rank by frequency."""

    ids: np.ndarray
    counts: np.ndarray

    @classmethod
    def from_pieces(cls, piece_ids: np.ndarray) -> Self:
        """Equivalent to `np.unique` with counts, with less overhead for each call."""
        piece_ids = np.sort(piece_ids)
        is_boundary = np.ones(len(piece_ids) + 1, bool)
        np.not_equal(piece_ids[1:], piece_ids[:-1], out=is_boundary[1:-1])
        (boundaries,) = is_boundary.nonzero()
        return cls(piece_ids[boundaries[:-1]], boundaries[1:] - boundaries[:-1])

    def compute_weights(self) -> np.ndarray:
        """Return a vector of unit length that discounts repetitions and the most frequent pieces."""
        weights = np.sqrt(self.counts) * (self.ids + 10) / (self.ids + 60)
        return (weights / (np.linalg.norm(weights) or 1)).astype(np.float32)


class _WordCache(dict[str, bytes]):
    """Word -> packed piece ids. Unlike `lru_cache`, it can omit long words without a Python call for each hit."""

    def __init__(self, split_word: Callable[[str], list[int]]) -> None:
        self._split_word = split_word

    def __missing__(self, word: str) -> bytes:
        packed_ids = array("i", self._split_word(word)).tobytes()
        if len(self) >= MAX_CACHED_WORD_COUNT:
            self.clear()
        if len(word) <= MAX_CACHED_WORD_LENGTH:
            self[word] = packed_ids
        return packed_ids


class Vocabulary:
    """A greedy longest-match tokenizer with a cache of words: about five times as fast as a general one.

    It also loads faster.
    """

    def __init__(self, pieces: list[str]) -> None:
        self.size = len(pieces)
        self._ids = dict(zip(pieces, range(self.size), strict=True))
        self._max_length_by_prefix = {  # three-character prefix -> length of the longest piece that starts with it
            piece[:3]: min(len(piece), MAX_IDEOGRAPHIC_PIECE_LENGTH if piece[0] >= "\u2e80" else MAX_PIECE_LENGTH)
            for piece in sorted(pieces, key=len)
            if len(piece) > 2
        }
        self._cache = _WordCache(self._split_word)

    def split_pieces(self, text: str) -> np.ndarray:
        """Return the ids of the pieces of `text`, in order."""
        words = unicodedata.normalize("NFKC", text).lower().split()
        return np.frombuffer(b"".join(map(self._cache.__getitem__, words)), np.int32)

    def count_pieces(self, text: str) -> Bag:
        return Bag.from_pieces(self.split_pieces(text))

    def _split_word(self, word: str) -> list[int]:
        word, start, piece_ids = WORD_START + word, 0, []
        get_id, get_max_length = self._ids.get, self._max_length_by_prefix.get
        while start < len(word):
            for end in range(min(start + get_max_length(word[start : start + 3], 2), len(word)), start, -1):
                if (piece_id := get_id(word[start:end])) is not None:
                    piece_ids.append(piece_id)
                    break
            start = end  # past the piece, or past one unknown character
        return piece_ids


@cache
def load_vocabulary() -> Vocabulary:
    with np.load(TABLE_FILE) as table:
        return Vocabulary(table["pieces"].tobytes().decode().split("\n"))
