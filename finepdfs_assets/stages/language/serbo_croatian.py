"""Distinguishes Bosnian, Croatian and Serbian. py3langid alone labels Latin-script Serbian as Bosnian."""

from pathlib import Path

import numpy as np

from finepdfs_assets.inference.logits import softmax
from finepdfs_assets.stages.language.ngrams import INVERSE_TEMPERATURE, Ngrams

WEIGHTS_FILE = Path(__file__).with_name("serbo_croatian.npz")  # written by training/language_serbo_croatian.py
LABELS = ("bos_Latn", "hrv_Latn", "srp_Latn")
MIN_TOTAL_PROBABILITY = 0.01  # of `LABELS`; below it, the classifier is skipped


class SerboCroatianClassifier:
    def __init__(self, labels: list[str]) -> None:
        self._columns = [labels.index(label) for label in LABELS]
        with np.load(WEIGHTS_FILE) as arrays:
            self._weights = arrays["weights"].astype(np.float32)

    def redistribute_probabilities(self, probabilities: np.ndarray, ngrams: Ngrams) -> np.ndarray:
        """Return `probabilities` with the total of `LABELS` divided among them by this classifier."""
        total = probabilities[self._columns].sum()
        if total < MIN_TOTAL_PROBABILITY:
            return probabilities
        bosnian, croatian, _ = self._columns
        log_odds = INVERSE_TEMPERATURE * ngrams.log_odds[[bosnian, croatian, bosnian]] / ngrams.byte_count**0.5
        log_odds += self._weights[ngrams.ids].sum(axis=0)
        redistributed = probabilities.copy()
        redistributed[self._columns] = total * softmax(log_odds)
        return redistributed
