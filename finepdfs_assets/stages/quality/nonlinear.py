"""The terms that the bundled scorer adds to the linear model. `training/scorer_fitting.py` fits them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from finepdfs_assets.stages.quality.features import TextFeatures


def compress_grades(grades: np.ndarray) -> np.ndarray:
    """Return the regression targets of `grades`. High grades are the noisiest, so their differences are reduced."""
    return 3 * np.sqrt(np.maximum(grades, 0) + 1) - 3


def expand_grade(target: float) -> float:
    return (max(target + 3, 0) / 3) ** 2 - 1


def build_dense_features(features: TextFeatures) -> np.ndarray:
    return np.concatenate([features.embed_opening(), features.expand_lengths()])


def build_kernel_input(features: TextFeatures, mean_embedding: np.ndarray) -> np.ndarray:
    """Return the subject, the character classes and the lengths, not yet scaled."""
    subject = features.embedding - mean_embedding
    return np.concatenate([subject / np.sqrt(subject @ subject), features.measure_characters(), features.lengths])


@dataclass(frozen=True)
class NonlinearTerms:
    """Weights of bigrams, of `build_dense_features`, and of a Gaussian kernel around each row of `centroids`."""

    bigram_weights: np.ndarray
    dense_weights: np.ndarray
    mean_embedding: np.ndarray
    kernel_scales: np.ndarray
    centroids: np.ndarray
    centroid_weights: np.ndarray

    @cached_property
    def _squared_norms(self) -> np.ndarray:
        return np.square(self.centroids).sum(axis=1)

    def predict_grade(self, features: TextFeatures, linear_term: float) -> float:
        point = (build_kernel_input(features, self.mean_embedding) * self.kernel_scales).astype(np.float32)
        similarities = np.exp(self.centroids @ (2 * point) - self._squared_norms - point @ point)
        return expand_grade(
            linear_term
            + features.hash_bigrams().dot(self.bigram_weights)
            + float(build_dense_features(features) @ self.dense_weights)
            + float(similarities @ self.centroid_weights)
        )
