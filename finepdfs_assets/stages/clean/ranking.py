"""The linear model that ranks documents by their similarity to advertising. Its scores are not calibrated.

SciPy and scikit-learn are imported inside functions: every process of a build imports this module, and only those that
plan a cleanup should spend the time.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from finepdfs_assets.inference.logits import sigmoid
from finepdfs_assets.stages.clean.features import WORD_SLOTS, Features, concatenate_features, hash_prefix

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OVERLAP_SCALE = 0.4
"""The scale of the overlap feature. The TF-IDF vector and the embedding both have unit length."""
SEED_AD_OVERLAP = 0.25
"""The overlap assumed for the seed ads. It is small because forms and statutes share sentences too."""
L2_PENALTY = 2e-4
UNREVIEWED_L2_PENALTY = 2e-3
"""Used until spam is reviewed: a close fit to the seed texts would treat any large family of spam as normal text."""
MAX_UNLABELLED_LOG_ODDS = -1.5
"""Above this score, an unlabelled document is no longer used as an example of useful text."""
SMALL_LANGUAGE_DOCUMENTS = 300
"""With fewer documents, the useful seed texts get their weight, so that scores are comparable across languages."""


@dataclass(frozen=True)
class Ranker:
    words: np.ndarray  # the hashed words of the training set
    idf: np.ndarray  # their inverse document frequencies
    weights: np.ndarray  # of those words, the embedding's dimensions and the overlap; then the bias

    def predict_scores(self, features: Features) -> np.ndarray:
        word_weights, dense_weights = np.split(self.weights, [len(self.words)])
        word_scores = _build_tfidf_matrix(features, self.words, self.idf) @ word_weights
        return sigmoid(word_scores + _build_dense_matrix(features) @ dense_weights).astype(np.float32)


@dataclass(frozen=True)
class Examples:
    ads: Features
    useful: Features


class _TrainingGroup(NamedTuple):
    features: Features
    is_ad: bool
    max_total_weight: float
    half_weight_size: int = 2
    """The number of rows at which the group has half of `max_total_weight`."""

    @property
    def row_weight(self) -> float:
        return self.max_total_weight / (len(self.features) + self.half_weight_size)


@cache
def load_seed_texts(kind: str) -> tuple[str, ...]:
    """Return the model-written `ads` or `useful` texts, which train the ranker before any review."""
    return tuple(Path(__file__).with_name(f"seed_{kind}.txt").read_text("utf-8").splitlines())


def build_seed_examples(vectors: np.ndarray) -> Examples:
    """Return the features of the seed texts. `vectors` embeds the seed ads, followed by the useful seed texts."""

    def build_features(kind: str, embeddings: np.ndarray, overlap: float) -> Features:
        words = [hash_prefix(text)[0] for text in load_seed_texts(kind)]
        word_counts = np.array(list(map(len, words)))
        return Features(embeddings, np.full(len(words), overlap), np.concatenate(words), word_counts)

    ads, useful = np.split(vectors, [len(load_seed_texts("ads"))])
    return Examples(build_features("ads", ads, SEED_AD_OVERLAP), build_features("useful", useful, 0))


def fit_ranker(reviewed: Examples, assumed: Examples, unlabelled: Features) -> Ranker:
    """Fit a logistic regression on the `reviewed` documents and on weakly labelled examples.

    `assumed` contains seed texts and template matches. `unlabelled` is a sample of the corpus, nearly all of it useful.
    Each group has a bounded total weight, so a few decisions have an effect in a corpus of any size.
    """
    from scipy.sparse import csr_array, hstack
    from sklearn.linear_model import LogisticRegression

    smallness = SMALL_LANGUAGE_DOCUMENTS / (len(unlabelled) + SMALL_LANGUAGE_DOCUMENTS)
    groups = [
        _TrainingGroup(reviewed.ads, is_ad=True, max_total_weight=1.0),
        _TrainingGroup(reviewed.useful, is_ad=False, max_total_weight=0.5),
        _TrainingGroup(assumed.ads, is_ad=True, max_total_weight=0.1),
        _TrainingGroup(assumed.useful, is_ad=False, max_total_weight=0.05 + 4 * smallness**2),
        _TrainingGroup(unlabelled, is_ad=False, max_total_weight=1.0, half_weight_size=SMALL_LANGUAGE_DOCUMENTS),
    ]
    group_sizes = [len(group.features) for group in groups]
    features = concatenate_features([group.features for group in groups])
    targets = np.repeat([group.is_ad for group in groups], group_sizes)
    sample_weights = np.repeat([group.row_weight for group in groups], group_sizes)

    document_frequencies = np.bincount(features.words)
    words = np.flatnonzero(document_frequencies)
    idf = 1 + np.log(len(features) / document_frequencies[words])
    matrix = hstack([_build_tfidf_matrix(features, words, idf), csr_array(_build_dense_matrix(features))], "csr")

    penalty = L2_PENALTY if len(reviewed.ads) else UNREVIEWED_L2_PENALTY
    model = LogisticRegression(alpha=penalty, solver="newton-cg", fit_intercept=False, warm_start=True)
    model.fit(matrix, targets, sample_weights)
    if len(reviewed.ads):  # unlabelled documents that resemble reviewed spam would lower their own scores
        is_unlabelled = np.arange(len(features)) >= len(features) - len(unlabelled)
        sample_weights[is_unlabelled & (model.decision_function(matrix) > MAX_UNLABELLED_LOG_ODDS)] = 0
        model.fit(matrix, targets, sample_weights)
    return Ranker(words, idf, model.coef_[0])


def _build_tfidf_matrix(features: Features, words: np.ndarray, idf: np.ndarray) -> csr_array:
    """Return one column for each of `words`. Other words get the maximum `idf`, and only add to a row's norm."""
    from scipy.sparse import csr_array

    column_by_word = np.full(WORD_SLOTS, -1, np.int32)
    column_by_word[words] = np.arange(len(words))
    rows, columns = np.repeat(np.arange(len(features)), features.word_counts), column_by_word[features.words]
    values = np.append(idf, idf.max(initial=1))[columns]
    values /= np.sqrt(np.bincount(rows, values**2))[rows]
    is_known = columns >= 0
    return csr_array((values[is_known], (rows[is_known], columns[is_known])), shape=(len(features), len(words)))


def _build_dense_matrix(features: Features) -> np.ndarray:
    """Return the embedding, the overlap and a constant, which gives a bias that is penalised like the weights."""
    return np.column_stack([features.vectors, OVERLAP_SCALE * features.overlap, np.ones(len(features))])
