"""Builds the quality model's lexicon from word frequencies and translated messages."""

import gzip
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from finepdfs_assets.inference.text_quality import LEXICON_PATH
from finepdfs_assets.inference.text_quality.lexicon import PROFILE_BITS, TIER_WORDS, BloomFilter, Lexicon, mark_tier
from finepdfs_assets.inference.text_quality.words import Words, compute_slots

MAX_WORDS, MAX_ENGLISH_WORDS, MAX_NGRAMS, PROFILE_NGRAMS = 30_000, 60_000, 20_000, 3000
BITS_PER_ENTRY = 8  # at least, which gives under 5% false positives


class ThinnedLexicon(Lexicon):
    """Keeps `kept_fraction` of the bits of each filter, so that any text seems to be from an unfamiliar field."""

    def __init__(self, kept_fraction: float) -> None:
        super().__init__(LEXICON_PATH)
        self._kept_fraction = kept_fraction

    def load_filter(self, language: int) -> BloomFilter:
        is_new = language not in self._filters
        bloom_filter = super().load_filter(language)
        if is_new:
            bloom_filter.bits &= np.random.default_rng(language).random(len(bloom_filter.bits)) < self._kept_fraction
        return bloom_filter


def read_word_frequencies(directory: Path) -> dict[str, dict[str, float]]:
    """Return language -> word -> frequency from the `data` directory of wordfreq. English comes first."""
    import msgpack

    frequencies = {"en": {}}
    for path in sorted(directory.glob("small_*.msgpack.gz")):
        large_path = path.with_name(path.name.replace("small", "large"))
        buckets = msgpack.unpackb(gzip.decompress((large_path if large_path.exists() else path).read_bytes()))[1:]
        frequencies[path.name[6:].split(".")[0]] = {  # bucket n holds the words of n centibels, down to 3 in 10 million
            word: 10 ** (-index / 100) for index, bucket in enumerate(buckets[:650]) for word in bucket
        }
    return frequencies


def count_words(texts: list[str]) -> dict[str, float]:
    counts = Counter(word for text in texts for word in text.split())
    total = counts.total()
    return {word: count / total for word, count in counts.items()}


def save_lexicon(frequencies: Mapping[str, Mapping[str, float]], path: Path) -> None:
    profiles = np.zeros((1 << PROFILE_BITS, len(frequencies)), np.bool_)
    filters, word_counts = {}, []
    for index, (language, entries) in enumerate(frequencies.items()):
        words = Words("\n".join(entries))
        weights = np.array([*entries.values()])[np.cumsum(words.codes == ord("\n"))[words.starts]]
        ngrams, word_indices = words.hash_ngrams()
        ngrams = _sort_by_weight(ngrams, weights[word_indices])[:MAX_NGRAMS]
        hashes = _sort_by_weight(words.hashes, weights)[: MAX_ENGLISH_WORDS if language == "en" else MAX_WORDS]
        bloom_filter = BloomFilter(np.zeros(1 << (BITS_PER_ENTRY * (len(hashes) + len(ngrams))).bit_length(), np.bool_))
        bloom_filter.add_hashes(np.r_[hashes, ngrams])
        for tier, count in enumerate(TIER_WORDS):
            bloom_filter.add_hashes(mark_tier(hashes[:count], tier))
        filters[f"filter_{index}"] = np.packbits(bloom_filter.bits)
        profiles[compute_slots(ngrams[:PROFILE_NGRAMS], PROFILE_BITS), index] = True
        word_counts.append(len(hashes))
    np.savez_compressed(path, profiles=np.packbits(profiles, axis=1), word_counts=word_counts, **filters)


def _sort_by_weight(hashes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    distinct, inverse = np.unique(hashes, return_inverse=True)
    return distinct[np.argsort(-np.bincount(inverse, weights), kind="stable")]
