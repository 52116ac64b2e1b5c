"""Computes the inputs of the quality model.

A lexicon finds damage in the languages that it has. In the others, the text is its own lexicon: damage makes words
that occur once, and that are a part, a fusion or a near copy of words that occur more often.
"""

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.inference.letters import TEXT_SIGNALS, CharacterKind, load_letter_model
from finepdfs_assets.inference.text_quality.lexicon import (
    FALLBACK_LANGUAGE,
    TIER_WORDS,
    BloomFilter,
    Lexicon,
    mark_tier,
)
from finepdfs_assets.inference.text_quality.samples import LONG_SAMPLE_CHARACTERS, SAMPLE_CHARACTERS, select_samples
from finepdfs_assets.inference.text_quality.words import Hashes, Words, compute_slots

TABLE_BITS = 16  # of the hash tables of one sample
REJECT_CHARACTERS = "~^¬■"  # OCR programs write them for what they can't read
BURST_WORDS = 16
MIN_KNOWN_LANGUAGE_FRACTION = 0.85  # of the n-grams
_LENGTH_CLASSES = np.array([0, 0, 1, 2, 3, 3, 4, 4, 4, 5, 5, 5, 5, 6, 6, 6, 6, 6, 7])  # by word length
_CLASS_COUNT = 8
_WORD_GROUPS = ("once", "repeated", "capital_once", "capital_repeated")
# Model files store these names.
SIGNALS = (
    *TEXT_SIGNALS,
    *(
        "characters",
        "line_length",
        "paragraph_length",
        "reject_share",
        "words",
        "lexicon_words",
        "profile_share",
        "english_share",
    ),
    *(f"tier_{tier}_{name}" for tier in range(len(TIER_WORDS)) for name in ("share", "rare_short", "1", "2", "3", "4")),
    *("second_profile_share", "second_known", "second_share", "unknown_burstiness"),
    *(f"length_{index}_{name}" for name in ("share", "known") for index in range(_CLASS_COUNT)),
    *(
        f"{group}_{name}"
        for name in ("share", "known", "length", "ngrams_known", "ngrams_once")
        for group in _WORD_GROUPS
    ),
    *(
        "known_share",
        "ngrams_known",
        "unknown_ngrams_once",
        "first_ngram_known",
        "last_ngram_known",
        "short_once_share",
    ),
    *(
        "top_word_share",
        "joined_known",
        "joined_repeated",
        "joined_ngram_gain",
        "broken_line_share",
        "tight_share",
        "spaced_share",
    ),
    *("fused_known", "fused_repeated", "fused_frequent", "shortened_known", "shortened_repeated", "altered_repeated"),
    *("cut_repeated", "reordered_repeated"),
    *(
        f"{group}_{name}"
        for name in ("pair_cost", "last_pair_cost", "first_pair_cost", "rare_pairs")
        for group in _WORD_GROUPS[:2]
    ),
)


def measure_text(text: str, lexicon: Lexicon) -> list[list[float]]:
    """Return the values of `SIGNALS` for each sample of `text`. An unknown language needs longer samples."""
    samples = select_samples(text)
    rows = [measure_sample(sample, lexicon) for sample in samples[:1]]
    if rows and len(text) > 1.5 * SAMPLE_CHARACTERS:
        known_fraction, cjk_fraction = (rows[0][SIGNALS.index(name)] for name in ("ngrams_known", "cjk_share"))
        if known_fraction < MIN_KNOWN_LANGUAGE_FRACTION and cjk_fraction < 0.5:
            return [measure_sample(sample, lexicon) for sample in select_samples(text, LONG_SAMPLE_CHARACTERS)]
    return rows + [measure_sample(sample, lexicon) for sample in samples[1:]]


def measure_sample(text: str, lexicon: Lexicon) -> list[float]:
    """Return the values of `SIGNALS` for `text`."""
    words = Words(text)
    line_count, paragraph_count = text.count("\n") + 1, text.count("\n\n") + 1
    row = load_letter_model().compute_signals(text)
    row += [len(text), len(text) / line_count, len(text) / paragraph_count]
    row += [sum(map(text.count, REJECT_CHARACTERS)) / len(text), len(words.starts)]
    if len(words.starts):
        row += _WordStatistics(words, lexicon).compute_signals()
    return row + [0.0] * (len(SIGNALS) - len(row))


def _count_repeats(hashes: Hashes) -> NDArray[np.intp]:
    """Return how often each of `hashes` occurs among them."""
    slots = compute_slots(hashes, len(hashes).bit_length() + 3)
    return np.bincount(slots).take(slots)


def _create_filter(hashes: Hashes) -> BloomFilter:
    bloom_filter = BloomFilter(np.zeros(1 << TABLE_BITS, np.bool_))
    bloom_filter.add_hashes(hashes)
    return bloom_filter


def _compute_means(groups: NDArray[np.intp], values: NDArray, sizes: NDArray[np.intp]) -> list[float]:
    """Return the mean of `values` in each group, or -1 for an empty one."""
    sums = np.bincount(groups, values, len(sizes)).tolist()
    return [total / size if size else -1 for total, size in zip(sums, sizes.tolist(), strict=True)]


class _WordStatistics:
    def __init__(self, words: Words, lexicon: Lexicon) -> None:
        self._words, self._lexicon = words, lexicon
        self._ngrams, self._ngram_words = words.hash_ngrams()
        self._language, self._profile_fraction = lexicon.select_language(self._ngrams)
        self._filter = lexicon.load_filter(self._language)
        self._is_native = self._filter.contains_hashes(words.hashes)
        self._is_known = self._is_native
        self._is_ngram_known = self._filter.contains_hashes(self._ngrams)
        if self._language != FALLBACK_LANGUAGE:
            is_english = lexicon.load_filter(FALLBACK_LANGUAGE).contains_hashes(words.hashes) & (words.lengths > 3)
            self._is_known = self._is_native | is_english
            self._is_ngram_known |= is_english.take(self._ngram_words)
        self._counts = _count_repeats(words.hashes)
        self._is_capital = load_letter_model().kinds.take(words.codes.take(words.starts)) == CharacterKind.UPPER
        self._vocabulary = _create_filter(words.hashes)
        self._groups = (self._counts > 1) + 2 * self._is_capital  # indices in `_WORD_GROUPS`
        self._ngram_groups = self._groups.take(self._ngram_words)
        self._sizes = np.bincount(self._groups, minlength=len(_WORD_GROUPS))
        self._ngram_sizes = np.bincount(self._ngram_groups, minlength=len(_WORD_GROUPS))

    def compute_signals(self) -> list[float]:
        word_count = len(self._counts)
        english_fraction = np.count_nonzero(self._is_known != self._is_native) / word_count
        return [
            *(self._lexicon.word_counts[self._language], self._profile_fraction, english_fraction),
            *(value for tier in range(len(TIER_WORDS)) for value in self._compute_tier_signals(tier)),
            *self._compute_mixture_signals(),
            *self._compute_coverage_signals(),
            *self._compute_split_signals(),
            *(count / word_count for count in self._count_derived_words()),
            self._count_reordered_words() / word_count,
            *self._compute_pair_signals(),
        ]

    def _compute_tier_signals(self, tier: int) -> list[float]:
        """Return the fractions of words in a frequency tier, in all and among the short ones in lower case."""
        is_frequent = self._filter.contains_hashes(mark_tier(self._words.hashes, tier))
        classes = np.where(self._is_capital, 0, np.minimum(self._words.lengths, 5))
        sizes = np.bincount(classes, minlength=6)
        rare_count = np.count_nonzero(~is_frequent & (classes > 0) & (classes < 4))
        means = _compute_means(classes, is_frequent, sizes)
        return [np.count_nonzero(is_frequent) / len(classes), rare_count / len(classes), *means[1:5]]

    def _compute_mixture_signals(self) -> list[float]:
        """Return how well a second language explains the unknown words, and how closely those stand together."""
        is_unknown = ~self._is_known & (self._words.lengths > 3)
        ngrams = self._ngrams[is_unknown.take(self._ngram_words)]
        language, profile_fraction = self._lexicon.select_language(ngrams, excluded=self._language)
        known_count = np.count_nonzero(
            self._lexicon.load_filter(language).contains_hashes(self._words.hashes[is_unknown])
        )
        counts = np.add.reduceat(is_unknown, np.arange(0, len(is_unknown), BURST_WORDS), dtype=np.intp)
        total = int(counts.sum())
        burstiness = (int(counts @ counts) - total * total / len(counts)) / (total + 2)
        return [profile_fraction, known_count / (total + 2), known_count / len(is_unknown), burstiness]

    def _compute_coverage_signals(self) -> list[float]:
        """Return the fractions of known words and n-grams, by length, frequency and case."""
        lengths, is_known, is_ngram_known = self._words.lengths, self._is_known, self._is_ngram_known
        word_count, ngram_count = len(lengths), len(self._ngrams)
        classes = _LENGTH_CLASSES.take(lengths, mode="clip")
        class_sizes = np.bincount(classes, minlength=_CLASS_COUNT)
        groups, ngram_groups, sizes, ngram_sizes = self._groups, self._ngram_groups, self._sizes, self._ngram_sizes
        is_ngram_single = _count_repeats(self._ngrams) == 1
        last_ngrams = np.cumsum(lengths + 1) - 1
        return [
            *(class_sizes / word_count).tolist(),
            *_compute_means(classes, is_known, class_sizes),
            *(sizes / word_count).tolist(),
            *_compute_means(groups, is_known, sizes),
            *_compute_means(groups, lengths, sizes),
            *_compute_means(ngram_groups, is_ngram_known, ngram_sizes),
            *_compute_means(ngram_groups, is_ngram_single, ngram_sizes),
            np.count_nonzero(is_known) / word_count,
            np.count_nonzero(is_ngram_known) / ngram_count,
            np.count_nonzero(is_ngram_single & ~is_ngram_known) / ngram_count,
            np.count_nonzero(is_ngram_known.take(last_ngrams - lengths + np.minimum(lengths, 2))) / word_count,
            np.count_nonzero(is_ngram_known.take(last_ngrams)) / word_count,
            np.count_nonzero((groups == 0) & (lengths <= 3)) / word_count,
            self._counts.max() / word_count,
        ]

    def _compute_split_signals(self) -> list[float]:
        """Return the fractions of adjacent words that look like the parts of one word."""
        words, word_count = self._words, len(self._counts)
        starts, ends = words.starts[1:], words.ends[:-1]
        gaps, separators = starts - ends, words.codes.take(starts - 1)
        is_adjacent = (gaps <= 2) & ~self._is_capital[1:]
        is_uncertain = is_adjacent & ~(self._is_known[1:] & self._is_known[:-1])
        joined = words.concatenate(words.hashes[:-1], words.lengths[:-1], words.hashes[1:])
        bridges = words.concatenate(words.hash_ranges(ends - 2, ends), 2, words.hash_ranges(starts, starts + 2))
        return [
            np.count_nonzero(is_uncertain & self._filter.contains_hashes(joined)) / word_count,
            np.count_nonzero(is_adjacent & self._vocabulary.contains_hashes(joined)) / word_count,
            np.count_nonzero(is_uncertain & self._filter.contains_hashes(~bridges))
            / (np.count_nonzero(is_uncertain) + 3),
            np.count_nonzero(is_adjacent & (separators == ord("\n")) & (gaps == 2)) / word_count,
            np.count_nonzero((gaps == 1) & (separators > ord(" "))) / word_count,
            np.count_nonzero((gaps == 1) & (separators == ord(" "))) / len(self._ngrams),
        ]

    def _count_derived_words(self) -> list[int]:
        """Count the unknown words that are two other words, or another word with a letter more or a letter changed."""
        words = self._words
        is_suspect = ~self._is_known & (words.lengths > 3)
        positions = np.flatnonzero((is_suspect | (self._counts > 1) & (words.lengths > 3)).take(self._ngram_words))
        indices = self._ngram_words.take(positions)
        starts, ends = words.starts.take(indices), words.ends.take(indices)
        cuts = positions + (words.ends - np.cumsum(words.lengths + 1) + 1).take(indices)
        is_inner = (cuts > starts) & (cuts < ends - 1)
        indices, starts, ends, cuts = (values[is_inner] for values in (indices, starts, ends, cuts))
        prefixes = words.hash_ranges(starts, cuts)
        shortened = words.concatenate(prefixes, cuts - starts, words.hash_ranges(cuts + 1, ends))
        is_single = self._counts.take(indices) == 1
        variants = _create_filter(shortened[~is_single])
        is_cut = is_suspect & (self._counts == 1) & _create_filter(prefixes[~is_single]).contains_hashes(words.hashes)
        selected = np.flatnonzero(is_single)
        indices, prefixes, shortened = indices.take(selected), prefixes.take(selected), shortened.take(selected)
        suffixes = words.hash_ranges(cuts.take(selected), ends.take(selected))
        parts = np.stack([prefixes, suffixes, shortened])
        in_lexicon, in_text = self._filter.contains_hashes(parts), self._vocabulary.contains_hashes(parts)
        is_frequent = _create_filter(words.hashes[(self._counts > 2) & (words.lengths > 1)]).contains_hashes(parts[:2])
        matches = (
            in_lexicon[0] & in_lexicon[1],
            in_text[0] & in_text[1],
            is_frequent[0] | is_frequent[1],
            in_lexicon[2],
            in_text[2],
            variants.contains_hashes(shortened),
        )
        return [len(set(indices[mask].tolist())) for mask in matches] + [int(np.count_nonzero(is_cut))]

    def _count_reordered_words(self) -> int:
        """Count the unknown words that occur once, and have the letters of another word."""
        symbols = self._words.symbols
        sums = np.add.reduceat(
            symbols * (symbols * symbols * np.uint32(0x9E3779B1) >> 7), self._words.starts, dtype=np.uint32
        )
        is_suspect = (self._counts == 1) & ~self._is_known & (self._words.lengths > 3)
        return int(np.count_nonzero(is_suspect & _create_filter(sums[self._counts > 1]).contains_hashes(sums)))

    def _compute_pair_signals(self) -> list[float]:
        """Return how surprising the letter pairs of rare and of repeated words are, given the text's other pairs."""
        words = self._words
        ends = np.flatnonzero(words.is_letter[1:] | words.is_letter[:-1]) + 1
        first, second = words.symbols.take(ends - 1), words.symbols.take(ends)
        pair_counts = _count_repeats(first << 16 ^ second)
        costs = np.log2(np.bincount(first & 1023).take(first & 1023) / (pair_counts - 0.9))
        groups, pair_groups, sizes, pair_sizes = self._groups, self._ngram_groups, self._sizes, self._ngram_sizes
        last_pairs = np.cumsum(words.lengths + 1) - 1
        means = (
            _compute_means(pair_groups, costs, pair_sizes),
            _compute_means(groups, costs.take(last_pairs), sizes),
            _compute_means(groups, costs.take(last_pairs - words.lengths), sizes),
            _compute_means(pair_groups, pair_counts <= 2, pair_sizes),
        )
        return [value for values in means for value in values[:2]]
