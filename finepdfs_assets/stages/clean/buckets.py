"""Clusters embeddings into coarse buckets with k-means, and each coarse bucket into fine buckets.

k-means is implemented here, and not with scikit-learn, because a bucket's name contains a hash of its centroid. Other
centroids, even by a library update's rounding, would invalidate every stored approval.
"""

from dataclasses import dataclass
from math import ceil, isqrt

import numpy as np
import xxhash

MAX_KMEANS_ITERATIONS = 12
DOCUMENTS_PER_BUCKET = 200
"""The mean size of a fine bucket: large enough to contain a core that is larger than the core's sample."""


@dataclass(frozen=True)
class Buckets:
    coarse: np.ndarray  # one centroid per row
    fine: np.ndarray
    parents: np.ndarray  # the coarse bucket index of each fine bucket

    def assign_vectors(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the coarse and the fine bucket index of each vector."""
        coarse = _find_nearest_centroids(vectors, self.coarse)
        fine = np.zeros(len(vectors), np.int32)
        for bucket in np.unique(coarse):
            children = np.flatnonzero(self.parents == bucket)
            fine[coarse == bucket] = children[_find_nearest_centroids(vectors[coarse == bucket], self.fine[children])]
        return coarse, fine

    def get_name(self, language: str, index: int) -> str:
        """Return a fine bucket's name. It contains the centroid's hash, so an approval can't apply to a refit one."""
        return f"{language}-{index}-{xxhash.xxh3_64_hexdigest(self.fine[index].astype(np.float16).tobytes())[:6]}"


def fit_buckets(sample: np.ndarray, document_count: int, max_coarse: int, max_fine: int) -> Buckets:
    """Fit a number of buckets that grows with `document_count`. The result depends on the order of `sample`."""
    fine_count = min(max_fine, len(sample), ceil(document_count / DOCUMENTS_PER_BUCKET))
    coarse = _fit_kmeans(sample, min(max_coarse, fine_count, isqrt(2 * fine_count)))
    labels = _find_nearest_centroids(sample, coarse)
    nonempty_buckets = np.unique(labels)
    groups = [sample[labels == bucket] for bucket in nonempty_buckets]
    remaining_count = fine_count - len(groups)
    fine = [_fit_kmeans(group, 1 + remaining_count * len(group) // len(sample)) for group in groups]
    parents = np.repeat(np.arange(len(groups)), [len(centroids) for centroids in fine])
    return Buckets(coarse[nonempty_buckets], np.concatenate(fine), parents)


def _fit_kmeans(vectors: np.ndarray, cluster_count: int) -> np.ndarray:
    centroids = vectors[np.linspace(0, len(vectors) - 1, cluster_count).astype(int)]
    labels = None
    for _ in range(MAX_KMEANS_ITERATIONS):
        previous_labels, labels = labels, _find_nearest_centroids(vectors, centroids)
        if previous_labels is not None and np.array_equal(previous_labels, labels):
            break
        for bucket in np.unique(labels):
            centroids[bucket] = vectors[labels == bucket].mean(axis=0)
    return centroids


def _find_nearest_centroids(vectors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    return (vectors @ centroids.T - (centroids**2).sum(axis=1) / 2).argmax(axis=1).astype(np.int32)
