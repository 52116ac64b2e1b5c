"""py3langid's naive Bayes tables, evaluated with NumPy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from finepdfs_assets.inference.logits import softmax
from finepdfs_assets.stages.language.labels import RARE_CLASSES, to_glotlid_labels
from finepdfs_assets.stages.language.table_cache import load_tables

MAX_NGRAM_BYTES = 6
LANE_BYTES = 24
COMMON_NGRAM_COUNT = 400
INVERSE_TEMPERATURE = 2.0
RARE_CLASS_PENALTY = 0.75


@dataclass(frozen=True, slots=True)
class Ngrams:
    """The model's byte n-grams in one text."""

    ids: np.ndarray
    counts: np.ndarray
    byte_count: int  # of the text
    log_odds: np.ndarray  # for each language


@dataclass(frozen=True, slots=True)
class LanguageProfile:
    """Expected statistics of a language's texts, by their number of distinct n-grams (invariant to repetition)."""

    min_common_likelihood: float
    max_unseen_likelihood: float
    distinct_counts: np.ndarray
    expected_curves: tuple[np.ndarray, ...]


class NgramTables:
    def __init__(self) -> None:
        self._likelihoods, classes, self._transitions, self._row_offsets, self._outputs = load_tables()
        self.classes: list[str] = classes.tolist()
        self.labels = to_glotlid_labels(self.classes)
        self.is_rare = np.isin(classes, list(RARE_CLASSES))
        self.ngram_count = len(self._likelihoods)
        self._get_profile = cache(self._compute_profile)

    def count_ngrams(self, texts: Sequence[bytes]) -> Iterator[Ngrams]:
        ngram_ids, start = self._run_automaton(b"\0".join(texts)), 0
        for text in texts:
            ids = ngram_ids[start : start + len(text)]
            ids, counts = np.unique(ids[ids >= 0], return_counts=True)
            log_odds = np.log1p(counts, dtype=np.float32) @ self._likelihoods.take(ids, axis=0)
            yield Ngrams(ids, counts, len(text), log_odds)
            start += len(text) + 1

    def compute_probabilities(self, ngrams: Ngrams) -> np.ndarray:
        """Return the class probabilities, given that the text is in one of the languages.

        N-grams overlap, so the log-odds are divided by the square root of the text's size.
        """
        scaled_log_odds = ngrams.log_odds / ngrams.byte_count**0.5
        return softmax(INVERSE_TEMPERATURE * (scaled_log_odds - RARE_CLASS_PENALTY * self.is_rare))

    def compute_fit_features(self, ngrams: Ngrams, ranking: np.ndarray) -> np.ndarray:
        """Return features that indicate whether a text is in the language `ranking[0]`, or only nearest to it.

        Each increases with the fit, and none identifies the language or script, so weights learned from languages with
        much training text apply to the others.
        """
        profile = self._get_profile(int(ranking[0]))
        likelihoods = self._likelihoods[ngrams.ids, ranking[0]]
        distinct_count = len(likelihoods)
        common_probabilities = np.exp(likelihoods[likelihoods >= profile.min_common_likelihood])
        expected_mass, expected_common_count, expected_likelihood = (
            np.interp(distinct_count, profile.distinct_counts, curve) for curve in profile.expected_curves
        )
        margins = (ngrams.log_odds[ranking[0]] - ngrams.log_odds[ranking[[1, 4, 29]]]) / np.log1p(ngrams.counts).sum()
        features = [
            common_probabilities.sum() / expected_mass,  # common n-grams occur whatever the subject
            len(common_probabilities) / expected_common_count,
            likelihoods.mean() - expected_likelihood,
            -np.sqrt(np.mean(likelihoods < profile.max_unseen_likelihood)),
            *np.cbrt(np.clip(margins, 0, [0.5, 2, 4])),
            1.0,
        ]
        return np.outer([1, np.log(min(distinct_count, 1000))], features).ravel()

    def _compute_profile(self, class_index: int) -> LanguageProfile:
        likelihoods = np.sort(self._likelihoods[:, class_index])
        values, value_counts = np.unique(likelihoods, return_counts=True)
        min_common_likelihood = likelihoods[-COMMON_NGRAM_COUNT]
        text_sizes = 2.0 ** np.arange(3, 15, 0.5)
        expected_counts = value_counts * -np.expm1(-np.outer(text_sizes, np.exp(values)))
        distinct_counts = expected_counts.sum(axis=1)
        common_counts = expected_counts * (values >= min_common_likelihood)
        expected_curves = (
            common_counts @ np.exp(values),
            common_counts.sum(axis=1),
            expected_counts @ values / distinct_counts,
        )
        return LanguageProfile(min_common_likelihood, values[0] + 1, distinct_counts, expected_curves)

    def _run_automaton(self, text: bytes) -> np.ndarray:
        """Return the id of the n-gram that ends at each byte, or -1.

        The state depends only on the last `MAX_NGRAM_BYTES` bytes, so overlapping lanes are evaluated in parallel.
        """
        overlap = MAX_NGRAM_BYTES - 1
        padded = np.frombuffer(bytes(overlap) + text + bytes(LANE_BYTES), np.uint8)
        windows = np.lib.stride_tricks.sliding_window_view(padded, overlap + LANE_BYTES)[::LANE_BYTES]
        lanes = windows.T.astype(np.int32, order="C")
        state = np.zeros(lanes.shape[1], np.int32)
        for lane_bytes in lanes:
            lane_bytes[:] = state = self._transitions.take(self._row_offsets.take(state) + lane_bytes)
        return self._outputs.take(lanes[overlap:].T.ravel())
