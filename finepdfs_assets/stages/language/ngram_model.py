"""The default language model: py3langid's nearest language, and a confidence that it is the right one."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from finepdfs_assets.inference.logits import sigmoid
from finepdfs_assets.stages.language.labels import NON_LANGUAGE_LABEL
from finepdfs_assets.stages.language.ngrams import Ngrams, NgramTables
from finepdfs_assets.stages.language.sampling import sample_bytes
from finepdfs_assets.stages.language.serbo_croatian import SerboCroatianClassifier

CONFIDENCE_FILE = Path(__file__).with_name("confidence.json")  # written by training/language_confidence.py
SAMPLE_BYTES_PER_DOCUMENT = 20_000
SAMPLE_BYTES_PER_TEXT_RANGE = (1000, 4000)
TEXTS_PER_BATCH = 256
MIN_NGRAMS = 12
MIN_PROBABILITY = 0.001
MAX_LABELS_PER_TEXT = 4
# Added to the confidence. Half of the training examples are in none of the languages; among real PDFs, few are.
PRIOR_LOG_ODDS, RARE_PRIOR_LOG_ODDS = 1.5, -0.5


class NgramModel:
    def __init__(self) -> None:
        self._tables = NgramTables()
        self._serbo_croatian = SerboCroatianClassifier(self._tables.labels)
        self._weights = np.array(json.loads(CONFIDENCE_FILE.read_bytes()))

    def predict(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """Score the pages of one document. The fewer `texts` there are, the larger the sample of each."""
        sample_byte_count = int(np.clip(SAMPLE_BYTES_PER_DOCUMENT // max(len(texts), 1), *SAMPLE_BYTES_PER_TEXT_RANGE))
        batches = (
            [sample_bytes(text, sample_byte_count) for text in texts[start : start + TEXTS_PER_BATCH]]
            for start in range(0, len(texts), TEXTS_PER_BATCH)
        )
        return [self._score_ngrams(ngrams) for batch in batches for ngrams in self._tables.count_ngrams(batch)]

    def _score_ngrams(self, ngrams: Ngrams) -> dict[str, float]:
        if len(ngrams.ids) < MIN_NGRAMS:
            return {}
        probabilities = self._tables.compute_probabilities(ngrams)
        ranking = np.argsort(-probabilities)
        prior = RARE_PRIOR_LOG_ODDS if self._tables.is_rare[ranking[0]] else PRIOR_LOG_ODDS
        confidence = sigmoid(prior + self._tables.compute_fit_features(ngrams, ranking) @ self._weights)
        scores = confidence * self._serbo_croatian.redistribute_probabilities(probabilities, ngrams)
        labels = self._tables.labels
        return {
            labels[index]: round(float(scores[index]), 4)
            for index in np.argsort(-scores)[:MAX_LABELS_PER_TEXT]
            if scores[index] > MIN_PROBABILITY and labels[index] != NON_LANGUAGE_LABEL
        }
