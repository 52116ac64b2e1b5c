"""Trains the linear scorer on labelled texts, and evaluates it."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import fmean
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import spearmanr
from sklearn.linear_model import Ridge

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.stages.quality.chunks import CHUNK_CHARACTERS
from finepdfs_assets.stages.quality.features import SparseFeatures, TextFeatures, count_features, extract_features
from finepdfs_assets.stages.quality.linear import LinearScorer
from finepdfs_assets.stages.quality.models import BUNDLED_FILE

RIDGE_ALPHA = 1.0
MAX_SAMPLE_WEIGHT = 5.0
MAX_SCORE = 100
MIN_TEXT_COUNT, MAX_TEXT_COUNT = 50, 500_000


@dataclass(frozen=True, slots=True)
class ScorerMetrics:
    text_count: int
    spearman: float
    mean_error: float
    top_precision: float  # the fraction of the top 10% by score that is also in the top 10% by label


@dataclass(frozen=True)
class TrainingResult:
    scorer: LinearScorer
    trained: ScorerMetrics
    bundled: ScorerMetrics
    held_out_scores: np.ndarray


def build_feature_matrix(texts: Sequence[str]) -> csr_array:
    return stack_features([extract_features(text[:CHUNK_CHARACTERS]) for text in texts], count_features())


def stack_features(rows: Sequence[SparseFeatures], column_count: int) -> csr_array:
    values = np.concatenate([row.values for row in rows], dtype=np.float32)
    columns = np.concatenate([row.columns for row in rows], dtype=np.int32)
    row_offsets = np.cumsum([0, *(len(row.values) for row in rows)], dtype=np.int32)
    return csr_array((values, columns, row_offsets), shape=(len(rows), column_count))


def compute_sample_weights(labels: np.ndarray) -> np.ndarray:
    """Return a weight for each example, higher for rare grades, and capped so that a few cannot dominate the fit."""
    _, grades, counts = np.unique(labels.round(), return_inverse=True, return_counts=True)
    weights = np.minimum(np.sqrt(counts.max() / counts), MAX_SAMPLE_WEIGHT)[grades]
    return weights / weights.mean()


def fit_quality_weights(features: csr_array, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    ridge = Ridge(RIDGE_ALPHA, fit_intercept=False, solver="lsqr", tol=1e-5)
    return ridge.fit(features, labels, weights).coef_


def evaluate_scores(scores: np.ndarray, labels: np.ndarray) -> ScorerMetrics:
    top_count = max(1, len(scores) // 10)
    is_top_label = labels[np.argsort(-scores)[:top_count]] >= np.sort(labels)[-top_count]
    spearman = spearmanr(scores, labels).statistic if np.ptp(scores) and np.ptp(labels) else 0
    return ScorerMetrics(
        len(scores), float(spearman), float(np.abs(scores - labels).mean()), float(is_top_label.mean())
    )


def parse_score(value: Any) -> float:
    if not abs(score := float(value)) <= MAX_SCORE:
        raise ValueError(f"its score, {value}, is not between -{MAX_SCORE} and {MAX_SCORE}")
    return score


def train_scorer(examples: Iterable[tuple[str, float]]) -> TrainingResult:
    """Evaluate a scorer that is trained on 80% of the texts, then train the final scorer on all of them."""
    scores_by_text = defaultdict(list)
    for text, score in examples:
        scores_by_text[" ".join(text[:CHUNK_CHARACTERS].split())].append(score)
    texts = sorted(scores_by_text)
    labels = np.array([fmean(scores_by_text[text]) for text in texts])
    is_held_out = np.array([zlib.crc32(text.encode()) % 5 == 0 for text in texts])
    if len(texts) < MIN_TEXT_COUNT or not 1 < is_held_out.sum() < len(texts):
        raise FinepdfsError(
            f"There are {len(texts)} different texts. Label at least {MIN_TEXT_COUNT}; thousands are better."
        )
    if len(texts) > MAX_TEXT_COUNT:
        raise FinepdfsError(f"There are {len(texts):,} texts. Give at most {MAX_TEXT_COUNT:,}.")
    if not np.ptp(labels):
        raise FinepdfsError(f"Every text has the score {labels[0]:g}, so there is nothing to learn.")
    features = build_feature_matrix(texts)
    scores = features[is_held_out] @ fit_quality_weights(
        features[~is_held_out], labels[~is_held_out], compute_sample_weights(labels[~is_held_out])
    )
    bundled = LinearScorer.load(BUNDLED_FILE)
    bundled_scores = np.array([bundled.predict_grade(TextFeatures(text)) for text in compress(texts, is_held_out)])
    return TrainingResult(
        LinearScorer(fit_quality_weights(features, labels, compute_sample_weights(labels))),
        evaluate_scores(scores, labels[is_held_out]),
        evaluate_scores(bundled_scores, labels[is_held_out]),
        scores,
    )
