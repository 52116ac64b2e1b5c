"""Clusters the documents that share a bucket. A document is identified by its zero-based index."""

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.stages.dedup.words import Hashes

type DocumentIndices = NDArray[np.int64]


def link_bucket_members(buckets: Hashes, documents: DocumentIndices) -> tuple[DocumentIndices, DocumentIndices]:
    """Return sorted, distinct pairs that connect each member of a bucket to its lowest: n - 1 pairs for n members."""
    import polars as pl

    pairs = (
        pl.DataFrame({"bucket": buckets, "right": documents})
        .sort("bucket")
        .select(pl.col("right").min().over("bucket").alias("left"), "right")
        .filter(pl.col("left") != pl.col("right"))
        .unique()
        .sort("left", "right")
    )
    return pairs["left"].to_numpy(), pairs["right"].to_numpy()


def assign_representatives(buckets: Hashes) -> DocumentIndices:
    """Return, for each row of `buckets` (documents by bands, best document first), the index of the row kept for it.

    A row is assigned to the first kept row that shares a bucket with it, and is kept itself if there is none.
    """
    row_count, band_count = buckets.shape
    bucket_ids = np.empty(buckets.shape, np.uint32)
    bucket_count = 0
    for band in range(band_count):
        distinct_buckets, inverse = np.unique(buckets[:, band], return_inverse=True)
        bucket_ids[:, band] = inverse + bucket_count
        bucket_count += len(distinct_buckets)
    kept_row_by_bucket = np.full(bucket_count, row_count, np.uint32)
    representatives = np.arange(row_count)
    for row, row_bucket_ids in enumerate(bucket_ids):
        if (kept_row := kept_row_by_bucket.take(row_bucket_ids).min()) < row:
            representatives[row] = kept_row
        else:
            kept_row_by_bucket[row_bucket_ids] = row
    return representatives


class UnionFind:
    """An array-based union-find that takes pairs in batches, and uses four bytes per document."""

    def __init__(self, size: int) -> None:
        self._parents = np.arange(size, dtype=np.uint32)

    def merge_pairs(self, left: DocumentIndices, right: DocumentIndices) -> None:
        while len(left):
            left, right = self.find_roots(left), self.find_roots(right)
            is_separate = left != right
            left, right = np.minimum(left, right)[is_separate], np.maximum(left, right)[is_separate]
            np.minimum.at(self._parents, right, left.astype(np.uint32))
            self.find_roots(right)  # compresses the new paths, all of whose nodes are in `right`

    def find_roots(self, documents: DocumentIndices) -> DocumentIndices:
        """Return the lowest index in each document's cluster."""
        parents = self._parents[documents]
        while not np.array_equal(grandparents := self._parents[parents], parents):
            self._parents[documents] = parents = grandparents
        return parents.astype(np.int64)
