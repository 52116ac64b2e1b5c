"""The out-of-core join on buckets. A document is identified by its index among all of a language's candidates."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.keys import KeyRange
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.task import define_task
from finepdfs_assets.stages.dedup.clusters import UnionFind, link_bucket_members

BUCKETS = pa.list_(pa.uint64())


@dataclass(frozen=True, slots=True)
class CandidateBatch:
    """Consecutive `candidates` files, and the index of their first document."""

    start: int
    files: tuple[ShardFile, ...]

    @property
    def end(self) -> int:
        return self.start + sum(file.row_count for file in self.files)

    @property
    def key_range(self) -> KeyRange:
        return KeyRange(self.files[0].key_range.low, self.files[-1].key_range.high)


def write_candidates(writer: ShardWriter, table: pa.Table, buckets: pa.Array, key_range: KeyRange) -> None:
    """Write the ranking columns in `table`, and the list in `buckets` for each of its rows."""
    writer.write_table(
        "candidates", table.append_column("buckets", buckets), key_range, meta={"buckets": len(buckets.flatten())}
    )


@define_task("scatter")
def scatter_buckets(writer: ShardWriter, batch: CandidateBatch, range_count: int) -> None:
    """Write the `(bucket, document)` rows of `batch`, with one row group for each bucket range."""
    candidates = pa.concat_tables(writer.corpus.read_table(file, ["buckets"]) for file in batch.files)
    bucket_lists = candidates["buckets"].combine_chunks()
    buckets = bucket_lists.flatten().to_numpy()
    documents = pc.list_parent_indices(bucket_lists).to_numpy() + batch.start
    range_indices = (buckets % np.uint64(range_count)).astype(np.uint16)
    table = pa.table({"bucket": buckets, "document": documents}).take(np.argsort(range_indices, kind="stable"))
    sizes = np.bincount(range_indices, minlength=range_count)
    writer.write_table(
        "buckets", [table.slice(end - size, size) for end, size in zip(sizes.cumsum(), sizes, strict=True)]
    )


@define_task("join")
def join_buckets(writer: ShardWriter, bucket_files: list[ShardFile], range_index: int) -> None:
    """Write the pairs of documents that share a bucket in the range `range_index`."""
    table = pa.concat_tables(writer.corpus.read_table(file, row_group=range_index) for file in bucket_files)
    left, right = link_bucket_members(table["bucket"].to_numpy(), table["document"].to_numpy())
    if len(left):
        writer.write_table("pairs", pa.table({"left": left, "right": right}))


@define_task("cluster")
def cluster_pairs(writer: ShardWriter, pair_files: list[ShardFile], batches: list[CandidateBatch]) -> None:
    """Write, for each batch, the documents that belong to a pair, with the root of their connected component."""
    clusters = UnionFind(batches[-1].end)
    is_paired = np.zeros(batches[-1].end, np.bool_)
    for file in pair_files:
        left, right = (column.to_numpy() for column in writer.corpus.read_table(file).columns)
        clusters.merge_pairs(left, right)
        is_paired[left] = is_paired[right] = True
    for batch in batches:
        rows = np.flatnonzero(is_paired[batch.start : batch.end])
        writer.write_table(
            "members", pa.table({"row": rows, "cluster": clusters.find_roots(rows + batch.start)}), batch.key_range
        )
