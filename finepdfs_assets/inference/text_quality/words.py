"""Splits text into lower-case words, and hashes any part of them with a few array operations."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.inference.letters import CJK, OPTIONAL_SYMBOL, get_code_points, load_letter_model

type Hashes = NDArray[np.uint32]

BASE = 0x2F0B4C47  # of the polynomial hash, modulo 2³²
NGRAM_LETTERS = 4  # or two ideographs or Hangul syllables
MULTIPLIERS = np.array([0x9E3779B1, 0x85EBCA6B], np.uint32)  # of the two probes of a Bloom filter
_PADDING = " " * (NGRAM_LETTERS - 1)


class Words:
    """`symbols` has the code of each letter, and 0 for other characters. A word is `symbols[start:end]`."""

    def __init__(self, text: str) -> None:
        codes = get_code_points(f"{_PADDING}{text} ")
        symbols = _build_symbol_table().take(codes)
        if not text.isascii() and not (is_required := symbols != OPTIONAL_SYMBOL).all():
            codes, symbols = codes[is_required], symbols[is_required]
        self.codes, self.symbols = codes, symbols
        self.is_letter = is_letter = symbols > 0
        edges = (is_letter[1:] != is_letter[:-1]).nonzero()[0] + 1
        self.starts, self.ends = edges[::2], edges[1::2]
        self.lengths = self.ends - self.starts
        self.powers, self._inverse_powers = _compute_powers(len(symbols).bit_length())
        self._sums = np.zeros(len(symbols) + 1, np.uint32)
        np.add.accumulate(symbols * self.powers[: len(symbols)], out=self._sums[1:])
        self.hashes = self.hash_ranges(self.starts, self.ends)

    def hash_ranges(self, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> Hashes:
        return (self._sums.take(ends) - self._sums.take(starts)) * self._inverse_powers.take(starts)

    def concatenate(self, first: Hashes, first_lengths: NDArray[np.intp] | int, second: Hashes) -> Hashes:
        return first + second * self.powers.take(first_lengths)

    def hash_ngrams(self) -> tuple[Hashes, NDArray[np.intp]]:
        """Return the hash of the n-gram that ends at each letter or after a word, and the index of its word."""
        counts = self.lengths + 1
        word_indices = np.arange(len(counts)).repeat(counts)
        ends = (self.is_letter[1:] | self.is_letter[:-1]).nonzero()[0] + 2
        lengths = np.where(load_letter_model().scripts.take(self.codes.take(ends - 2)) == CJK, 2, NGRAM_LETTERS)
        starts = np.maximum(ends - lengths, (self.starts - 1).repeat(counts))
        return ~self.hash_ranges(starts, ends), word_indices  # inverted, to differ from the hashes of words


def compute_slots(hashes: Hashes, bit_count: int, multipliers: Hashes | np.uint32 = MULTIPLIERS[0]) -> Hashes:
    """Return the index of each of `hashes` in a table of 2 ** `bit_count` entries, for each of `multipliers`."""
    slots = np.multiply.outer(multipliers, hashes ^ hashes >> 15)
    slots >>= 32 - bit_count
    return slots


@cache
def _build_symbol_table() -> NDArray[np.uint32]:
    """Return the letter model's symbols, except that each ideograph and syllable stands for itself."""
    model = load_letter_model()
    return np.where(model.scripts == CJK, np.arange(len(model.symbols)), model.symbols).astype(np.uint32)


@cache
def _compute_powers(bit_count: int) -> tuple[Hashes, Hashes]:
    """Return the first 2 ** `bit_count` powers of `BASE`, and those of its inverse."""
    factors = np.empty((2, 1 << bit_count), np.uint32)
    factors[:, 0], factors[0, 1:], factors[1, 1:] = 1, BASE, pow(BASE, -1, 1 << 32)
    powers, inverse_powers = np.cumprod(factors, axis=1, dtype=np.uint32)
    return powers, inverse_powers
