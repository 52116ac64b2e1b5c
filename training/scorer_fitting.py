"""Fits the bundled scorer's grades to web texts and PDFs: one ridge regression over all of its terms."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from finepdfs_assets.stages.quality.chunks import split_chunks
from finepdfs_assets.stages.quality.features import BIGRAM_BUCKET_COUNT, TextFeatures, count_features
from finepdfs_assets.stages.quality.fitting import stack_features
from finepdfs_assets.stages.quality.linear import LinearScorer
from finepdfs_assets.stages.quality.models import ENGLISH
from finepdfs_assets.stages.quality.nonlinear import (
    NonlinearTerms,
    build_dense_features,
    build_kernel_input,
    compress_grades,
)

RIDGE_ALPHA = 1.5
CENTROID_COUNT = 1000
# A larger scale means a weaker penalty on that group's weights.
BIGRAM_SCALE, DENSE_SCALE = 0.63, 0.45
# The scales of the kernel's inputs. Character classes are standardised first.
SUBJECT_SCALE, CHARACTER_SCALE, LENGTH_SCALE = 0.75, 0.09, 0.25
# Sample weights. A classifier's grades are less noisy than a language model's integers.
CLASSIFIER_LABEL_WEIGHT, OTHER_LANGUAGE_WEIGHT, PDF_WEIGHT = 3.0, 1.5, 1.5


@dataclass(frozen=True)
class Example:
    features: TextFeatures
    grade: float
    weight: float
    kind: Literal["web", "passage", "chunk"]


@dataclass(frozen=True)
class LabelledPdf:
    id: str
    held_out: bool
    grade: float  # the mean of its passages' grades, weighted by length
    text: str
    passages: list[Example]
    chunks: list[Example]


def load_labelled_pdfs(path: Path) -> list[LabelledPdf]:
    """Read the output of `training.scorer_pdfs`, and mark a quarter of the publishers as held out."""
    pdfs = []
    for row in map(json.loads, path.read_text("utf-8").splitlines()):
        grade = float(np.average(row["grades"], weights=[len(passage) + 1 for passage in row["passages"]]))
        passages = [
            Example(TextFeatures(text), passage_grade, PDF_WEIGHT, "passage")
            for text, passage_grade in zip(row["passages"], row["grades"], strict=True)
        ]
        chunks = [
            Example(TextFeatures(chunk.text), grade, PDF_WEIGHT / 2 if chunk.from_end else PDF_WEIGHT, "chunk")
            for chunk in split_chunks(row["text"])
        ]
        held_out = zlib.crc32(row["publisher"].encode()) % 4 == 0
        pdfs.append(LabelledPdf(row["id"], held_out, grade, row["text"], passages, chunks))
    return pdfs


def build_web_examples(texts: pl.DataFrame) -> list[Example]:
    examples = []
    for text, grade, labeller, language in texts.select("text", "score", "labeller", "language").iter_rows():
        weight = CLASSIFIER_LABEL_WEIGHT if labeller.endswith("classifier") else 1
        weight *= 1 if language == ENGLISH else OTHER_LANGUAGE_WEIGHT
        examples.append(Example(TextFeatures(text), grade, weight, "web"))
    return examples


def fit_scorer(web_examples: Sequence[Example], pdfs: Sequence[LabelledPdf], spam: np.ndarray | None) -> LinearScorer:
    examples = [*web_examples, *(example for pdf in pdfs for example in pdf.passages + pdf.chunks)]
    rows = [example.features for example in examples]
    mean_embedding = np.mean([row.embedding for row in rows], axis=0)
    points = np.array([build_kernel_input(row, mean_embedding) for row in rows])
    scales = CHARACTER_SCALE / (points.std(axis=0) + 0.01)
    scales[: len(mean_embedding)], scales[-len(rows[0].lengths) :] = SUBJECT_SCALE, LENGTH_SCALE
    points *= scales
    clustering = KMeans(CENTROID_COUNT, init="random", n_init=1, max_iter=8, random_state=0).fit(points)
    centroids = clustering.cluster_centers_.astype(np.float16).astype(float)  # the precision of the stored file
    # The Nyström method: after this projection, ridge regression approximates kernel ridge regression.
    eigenvalues, eigenvectors = np.linalg.eigh(rbf_kernel(centroids, gamma=1))
    projection = eigenvectors / np.sqrt(np.maximum(eigenvalues, 1e-4))
    blocks = [
        stack_features([row.linear for row in rows], count_features()),
        BIGRAM_SCALE * stack_features([row.hash_bigrams() for row in rows], BIGRAM_BUCKET_COUNT),
        DENSE_SCALE * np.array([build_dense_features(row) for row in rows]),
        rbf_kernel(points, centroids, gamma=1) @ projection,
        # Each kind of example has its own intercept, which absorbs differences between labellers and is then discarded.
        np.array([[example.kind == "passage", example.kind == "chunk"] for example in examples]),
    ]
    ridge = Ridge(RIDGE_ALPHA, fit_intercept=False, solver="lsqr", tol=1e-5).fit(
        hstack([csr_array(block, dtype=np.float32) for block in blocks], format="csr"),
        compress_grades(np.array([example.grade for example in examples])),
        np.array([example.weight for example in examples]),
    )
    linear, bigrams, dense, kernel, _ = np.split(ridge.coef_, np.cumsum([block.shape[1] for block in blocks[:-1]]))
    terms = NonlinearTerms(
        BIGRAM_SCALE * bigrams, DENSE_SCALE * dense, mean_embedding, scales, centroids, projection @ kernel
    )
    return LinearScorer(linear, spam, terms)
