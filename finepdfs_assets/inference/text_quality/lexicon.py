"""Bloom filters of the common words and letter n-grams of each language. They hold no text."""

from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.inference.text_quality.words import MULTIPLIERS, Hashes, compute_slots

TIER_WORDS = (200, 3000)  # the most frequent ones; nearly any short fragment is among the rarer words
PROFILE_BITS = 16
MAX_PROFILE_NGRAMS = 160  # of a text, which select its language
FALLBACK_LANGUAGE = 0  # English, whose words occur in documents of any language


def mark_tier(hashes: Hashes, tier: int) -> Hashes:
    """Return the keys under which a filter holds the words of a frequency tier, a second time."""
    return hashes + np.uint32(0x51ED270B * (tier + 1))


class BloomFilter:
    def __init__(self, bits: NDArray[np.bool_]) -> None:
        self.bits = bits
        self._bit_count = len(bits).bit_length() - 1

    def add_hashes(self, hashes: Hashes) -> None:
        self.bits.put(compute_slots(hashes, self._bit_count, MULTIPLIERS), True)

    def contains_hashes(self, hashes: Hashes) -> NDArray[np.bool_]:
        probes = self.bits.take(compute_slots(hashes, self._bit_count, MULTIPLIERS))
        return probes[0] & probes[1]


class Lexicon:
    """An .npz file: `profiles` has one bit for each language at the slots of its most frequent n-grams."""

    def __init__(self, path: Path) -> None:
        self._arrays = np.load(BytesIO(path.read_bytes()))  # forked processes would share the offset of an open file
        self._filters: dict[int, BloomFilter] = {}
        self._profiles, self.word_counts = self._arrays["profiles"], self._arrays["word_counts"]

    def select_language(self, ngrams: Hashes, excluded: int | None = None) -> tuple[int, float]:
        """Return the index of the closest language, and the fraction of `ngrams` in its profile."""
        slots = compute_slots(ngrams[:: len(ngrams) // MAX_PROFILE_NGRAMS + 1], PROFILE_BITS)
        counts = np.unpackbits(self._profiles.take(slots, axis=0), axis=1).sum(axis=0, dtype=np.uint16)
        if excluded is not None:
            counts[excluded] = 0
        language = int(counts.argmax())
        return language, int(counts[language]) / max(len(slots), 1)

    def load_filter(self, language: int) -> BloomFilter:
        if language not in self._filters:
            self._filters[language] = BloomFilter(np.unpackbits(self._arrays[f"filter_{language}"]).view(np.bool_))
        return self._filters[language]


@cache
def load_lexicon(path: Path) -> Lexicon:
    return Lexicon(path)
