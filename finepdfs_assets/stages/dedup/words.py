"""Normalises a text and hashes its words, on arrays of code points and without a word tokenizer.

Case, accents, punctuation, spacing and LaTeX commands are ignored. In scripts without spaces, each character counts as
a fraction of a word. The hash functions are defined here, modulo 2**64, so they do not depend on any library's version.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.formats.latex import reduce_formulas

type Hashes = NDArray[np.uint64]

WORD_WEIGHT = 20
"""The weight of a whole word."""

# A character's code is its kind, shifted above the code point that it is normalised to.
_KIND_SHIFT = 24
_SEPARATOR, _NUMBER, _LETTER, _HAN, _KANA, _ABUGIDA, _IGNORED, _UNCLASSIFIED = range(8)
_WEIGHTS = np.array(
    [0, WORD_WEIGHT, WORD_WEIGHT, 13, 9, 6], np.uint8
)  # five words are 8 Han, 12 kana or 17 Thai letters
_UNSPACED_SCRIPT_PREFIXES = {
    _HAN: ("CJK ", "IDEOGRAPHIC", "YI SYLLABLE"),
    _KANA: ("HIRAGANA", "KATAKANA"),
    _ABUGIDA: ("THAI", "LAO ", "KHMER", "MYANMAR", "TAI THAM", "TAI LE", "NEW TAI LUE", "JAVANESE", "BALINESE"),
}
_CODES = np.full(0x110000, _UNCLASSIFIED << _KIND_SHIFT, np.uint32)  # filled on first use of each character

_CHUNK_CHARACTERS = 1 << 15  # small enough for the arrays to fit in the CPU cache
_SPACE = re.compile(r"\s")
_POLYNOMIAL_BASE = 0x9E3779B97F4A7C15


@dataclass(frozen=True, slots=True)
class Words:
    hashes: Hashes
    is_number: NDArray[np.bool_]
    weights: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.hashes)

    def __getitem__(self, part: slice) -> Words:
        return Words(self.hashes[part], self.is_number[part], self.weights[part])

    def __add__(self, other: Words) -> Words:
        return Words(
            np.concatenate([self.hashes, other.hashes]),
            np.concatenate([self.is_number, other.is_number]),
            np.concatenate([self.weights, other.weights]),
        )


def iter_word_chunks(text: str) -> Iterator[Words]:
    """Yield the words of `text` in chunks of bounded size. An empty text yields one empty chunk."""
    text, start = reduce_formulas(text), 0
    while True:
        space = _SPACE.search(text, start + _CHUNK_CHARACTERS, start + 2 * _CHUNK_CHARACTERS)
        end = space.start() if space else start + 2 * _CHUNK_CHARACTERS
        yield _split_words(text[start:end])
        if (start := end) >= len(text):
            return


def hash_spans(values: NDArray[np.unsignedinteger], starts: NDArray[np.intp], ends: NDArray[np.intp]) -> Hashes:
    """Return a hash of each `values[start:end]` that depends on the values and their order, but not on `start`."""
    powers, inverses = _compute_powers()
    sums = np.zeros(len(values) + 1, np.uint64)
    np.multiply(values, powers[: len(values)], out=sums[1:])
    np.cumsum(sums, out=sums)
    return mix_bits((sums.take(ends) - sums.take(starts)) * inverses.take(starts))


def mix_bits(hashes: Hashes) -> Hashes:
    """Apply an avalanche function to `hashes` in place, and return them."""
    for _ in range(2):
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0xD6E8FEB86659FD93)
    hashes ^= hashes >> np.uint64(32)
    return hashes


def _split_words(text: str) -> Words:
    code_points = np.frombuffer(f" {text} ".encode("utf-32-le", "surrogatepass"), np.uint32)
    codes = _CODES.take(code_points)
    max_kind = codes.max() >> _KIND_SHIFT
    if max_kind == _UNCLASSIFIED:
        for code_point in set(code_points[codes == _UNCLASSIFIED << _KIND_SHIFT].tolist()):
            _CODES[code_point] = _encode_character(chr(code_point))
        return _split_words(text)
    if max_kind == _IGNORED:
        codes = codes[codes != _IGNORED << _KIND_SHIFT]
    kinds = (codes >> _KIND_SHIFT).astype(np.uint8)
    boundaries = np.flatnonzero((kinds[1:] != kinds[:-1]) | (kinds[1:] >= _HAN)) + 1
    word_boundaries = np.flatnonzero(kinds.take(boundaries) != _SEPARATOR)
    starts = boundaries.take(word_boundaries)
    kinds = kinds.take(starts)
    return Words(
        hash_spans(codes, starts, boundaries.take(word_boundaries + 1)), kinds == _NUMBER, _WEIGHTS.take(kinds)
    )


def _encode_character(character: str) -> int:
    category = unicodedata.category(character)
    if category in ("Mn", "Me") or (category == "Cf" and character != "\u200b") or character == "\u0640":
        return _IGNORED << _KIND_SHIFT
    if category == "Nd":
        return _NUMBER << _KIND_SHIFT | ord("0") + unicodedata.digit(character)
    if category[0] in "PSZ" or category in ("Cc", "Cf"):
        return _SEPARATOR
    base_characters = [
        c for c in unicodedata.normalize("NFKD", character).casefold() if unicodedata.category(c) != "Mn"
    ]
    base = base_characters[0] if len(base_characters) == 1 else character.lower()[0]
    name = unicodedata.name(base, "")
    kind = next((kind for kind, prefixes in _UNSPACED_SCRIPT_PREFIXES.items() if name.startswith(prefixes)), _LETTER)
    return kind << _KIND_SHIFT | ord(base)


@cache
def _compute_powers() -> tuple[Hashes, Hashes]:
    size = 3 * _CHUNK_CHARACTERS  # one chunk, and the remainder of the previous chunk
    bases = (_POLYNOMIAL_BASE, pow(_POLYNOMIAL_BASE, -1, 1 << 64))
    powers, inverses = (np.full(size, base, np.uint64).cumprod(dtype=np.uint64) for base in bases)
    return powers, inverses
