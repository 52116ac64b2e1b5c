"""Drops a language's documents that share a bucket with the reference, in rounds of tasks of bounded size.

query     adds the buckets of the whole text, and of the redacted text, to a shard's band buckets
probe     splits the buckets of a batch of shards by the reference's bucket ranges
match     looks up some batches' buckets in the sorted files of some ranges
exclude   writes one shard's remaining candidates and ledger rows
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, batched

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.schema import BOOL, INT
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.stages.dedup.minhash import MinHasher
from finepdfs_assets.stages.release.privacy.redact import redact_text
from finepdfs_assets.steps.dedup import REFERENCE_SIGNATURES
from finepdfs_assets.steps.dedup.join import BUCKETS, CandidateBatch, scatter_buckets
from finepdfs_assets.steps.dedup.lookup import take_rows
from finepdfs_assets.steps.dedup.reference_signatures import EXACT_BIT, combine_buckets, compute_text_buckets
from finepdfs_assets.steps.dedup.rounds import group_into_batches, run_round
from finepdfs_assets.steps.language.slices import LanguageShard

DROP_REASON = "in_reference"
MATCHES = pa.schema([("document", INT), ("reference", INT), ("is_exact", BOOL)])


def exclude_reference_matches(
    build: PartitionBuild, shards: Sequence[LanguageShard], candidates: Sequence[ShardFile]
) -> list[ShardFile]:
    """Return a file like each of `candidates`, without the documents that are in the reference."""
    if (reference := build.corpus.get_manifest(REFERENCE_SIGNATURES)) is None:
        raise FinepdfsError(f"{REFERENCE_SIGNATURES} has not been built. Materialize it first.")
    index_files = list(enumerate(reference.get_files("index")))
    range_count = len(index_files)
    queries = run_round(
        build,
        [
            Task(f"query-{file.key_range.name}", write_queries, shard, file).set_weight(shard.byte_count)
            for shard, file in zip(shards, candidates, strict=True)
        ],
    )
    batches = group_into_batches(queries)
    scattered = run_round(build, [Task(f"probe-{b.start}", scatter_buckets, b, range_count) for b in batches])
    match_tasks = [
        Task(f"match-{group[0][0].start}-{ranges[0][0]}", match_buckets, group, ranges)
        for group in batched(zip(batches, scattered, strict=True), range_count, strict=False)
        for ranges in batched(index_files, range_count if len(shards) == 1 else 1, strict=False)
    ]
    matches, signatures = FileIndex(run_round(build, match_tasks)), reference.get_files("signatures")
    starts = accumulate((file.row_count for file in candidates), initial=0)
    tasks = [
        Task(f"exclude-{file.key_range.name}", exclude_matches, file, start, matches[file.key_range], signatures)
        for file, start in zip(candidates, starts, strict=False)
    ]
    return [file for file in run_round(build, tasks) if file.table == "unmatched"]


@define_task("write_queries")
def write_queries(writer: ShardWriter, shard: LanguageShard, candidate_file: ShardFile) -> None:
    """Write the buckets of each candidate. A reference may hold a document as it was extracted, or as published."""
    candidates = writer.corpus.read_table(candidate_file, ["uid", "text_hash", "buckets"])
    texts = take_rows(shard.read_table(writer.corpus, ["uid", "text"]), candidates["uid"])["text"]
    hasher, queries = MinHasher(writer.settings.dedup), []
    for text_scalar, text_hash, bands in zip(texts, candidates["text_hash"], candidates["buckets"], strict=True):
        buckets = [combine_buckets(bands.values.to_numpy(), text_hash.as_py())]
        if (redacted_text := redact_text(text := text_scalar.as_py())) != text:
            buckets += compute_text_buckets(hasher, [redacted_text])
        queries.append(np.unique(np.concatenate(buckets)))
    table = pa.table({"buckets": pa.array(queries, BUCKETS)})
    writer.write_table("queries", table, shard.key_range, meta={"buckets": sum(map(len, queries))})


@define_task("match_buckets")
def match_buckets(
    writer: ShardWriter,
    scattered: Sequence[tuple[CandidateBatch, ShardFile]],
    index_files: Sequence[tuple[int, ShardFile]],
) -> None:
    """Write the `matches` of each batch."""
    tables = []
    for range_index, index_file in index_files:
        queries = pa.concat_tables(writer.corpus.read_table(file, row_group=range_index) for _, file in scattered)
        tables += _look_up_buckets(writer.corpus, index_file, queries.sort_by("bucket"))
    matches = pa.concat_tables([MATCHES.empty_table(), *tables])
    for batch, _ in scattered:
        if rows := matches.filter((pc.field("document") >= batch.start) & (pc.field("document") < batch.end)):
            writer.write_table("matches", rows, batch.key_range)


def _look_up_buckets(corpus: Corpus, index_file: ShardFile, queries: pa.Table) -> list[pa.Table]:
    """Return the matches of the sorted `queries`, reading only the row groups that can hold one."""
    buckets, documents = queries["bucket"].to_numpy(), queries["document"].to_numpy()
    bounds = [*np.searchsorted(buckets, np.array(index_file.meta["first_buckets"], np.uint64)), len(buckets)]
    row_groups = [index for index in range(len(bounds) - 1) if bounds[index] < bounds[index + 1]]
    tables = []
    for row_group in row_groups:
        index, part = corpus.read_table(index_file, row_group=row_group), slice(*bounds[row_group : row_group + 2])
        index_buckets = index["bucket"].to_numpy()
        rows = np.searchsorted(index_buckets, buckets[part]).clip(max=len(index) - 1)
        is_match = index_buckets[rows] == buckets[part]
        columns = (documents[part], index["document"].to_numpy()[rows], buckets[part] >= EXACT_BIT)
        tables.append(pa.table([column[is_match] for column in columns], schema=MATCHES))
    return tables


@define_task("exclude_matches")
def exclude_matches(
    writer: ShardWriter,
    candidate_file: ShardFile,
    start: int,
    match_files: Sequence[ShardFile],
    signature_files: Sequence[ShardFile],
) -> None:
    """Write `unmatched`. A ledger row names an exact copy, or else the document that shares most buckets."""
    import polars as pl

    candidates = writer.corpus.read_table(candidate_file)
    matches = (
        pl.DataFrame(writer.corpus.read_tables(match_files, MATCHES))
        .filter(pl.col("document").is_between(start, start + len(candidates), closed="left"))
        .group_by(pl.col("document") - start, "reference")
        .agg(pl.col("is_exact").any(), pl.len())
        .sort("document", "is_exact", "len", "reference", descending=[False, True, True, False])
        .unique("document", keep="first", maintain_order=True)
    )
    names = _read_names(writer.corpus, signature_files, matches["reference"].to_list())
    rows = candidates.select(["uid", "id", "url"]).take(matches["document"].to_arrow()).to_pylist()
    for row, reference, is_exact in zip(rows, matches["reference"], matches["is_exact"], strict=True):
        reference_id, file_name = names[reference]
        detail = f"{'an exact' if is_exact else 'a near'} copy of {reference_id} in {file_name}"
        writer.record_exclusion(row, "dropped", DROP_REASON, detail, kept={"uid": None, "id": reference_id})
    unmatched = candidates.filter(~np.isin(np.arange(len(candidates)), matches["document"].to_numpy()))
    writer.write_table("unmatched", unmatched, candidate_file.key_range, meta=candidate_file.meta)


def _read_names(corpus: Corpus, files: Sequence[ShardFile], references: Sequence[int]) -> dict[int, tuple[str, str]]:
    """Return reference document index -> its id and the name of its file."""
    starts, references_by_file = [0, *accumulate(file.row_count for file in files)], defaultdict(list)
    for reference in references:
        references_by_file[bisect_right(starts, reference) - 1].append(reference)
    names: dict[int, tuple[str, str]] = {}
    for file_index, file_references in references_by_file.items():
        file, ids = files[file_index], corpus.read_table(files[file_index], ["id"])["id"]
        names |= {index: (ids[index - starts[file_index]].as_py(), file.meta["name"]) for index in file_references}
    return names
