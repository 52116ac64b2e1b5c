"""Keeps one document of each cluster of near-duplicates."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.schema import STRING
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.assets import ColumnLineage
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.dedup.minhash import MinHasher
from finepdfs_assets.stages.dedup.ranking import RANKING_INPUT_COLUMNS, TIE_BREAK_COLUMNS, build_ranking_columns
from finepdfs_assets.steps.annotate import FILTERED
from finepdfs_assets.steps.annotate.expansion import create_user_steps
from finepdfs_assets.steps.dedup import DEDUPED, REFERENCE_SIGNATURES, SIGNATURE_VERSION
from finepdfs_assets.steps.dedup.join import BUCKETS, write_candidates
from finepdfs_assets.steps.dedup.lookup import look_up_rows
from finepdfs_assets.steps.dedup.reference_join import exclude_reference_matches
from finepdfs_assets.steps.dedup.reference_signatures import ReferenceSignatures
from finepdfs_assets.steps.dedup.representatives import REPRESENTATIVES
from finepdfs_assets.steps.dedup.rounds import deduplicate_candidates, list_candidate_files
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.slices import LanguageShard, list_language_shards
from finepdfs_assets.steps.quality import QUALITY_SCORES

DROP_REASON = "near_duplicate"
CACHE_KEY_COLUMNS = ["uid", "text_hash", "characters"]
"""A document reuses the buckets of a stored row that is equal in these columns."""


class Deduped(Step):
    name = DEDUPED
    description = (
        "One document of each cluster of near-duplicates, found by MinHash across all sources. "
        "The complete, better extracted copy is kept."
    )
    scope = PartitionScope.LANGUAGE
    deps: tuple[str, ...] = (QUALITY_SCORES,)
    version = SIGNATURE_VERSION
    schema = REPRESENTATIVES
    column_lineage = ColumnLineage((LID_SHARDS,), {"copies": ((LID_SHARDS, "text"),)})
    progress_label = "Finding near-duplicates"
    stores_text = False

    def expand_steps(self, settings: Settings) -> list[Step]:
        step = copy(self)
        step.deps = (FILTERED,) if settings.filters else self.deps
        if not settings.dedup.reference:
            return [*create_user_steps(settings), step]
        step.deps += (REFERENCE_SIGNATURES,)
        return [ReferenceSignatures(settings.dedup.reference), *create_user_steps(settings), step]

    def select_settings(self, settings: Settings, partition: str) -> Any:
        return settings.dedup

    def get_state(self, context: BuildContext, partition: str) -> str | None:
        """Return the clustering mode. It is not in `settings`, so changing it reuses the stored signatures."""
        return None if context.settings.duplicates.transitive else "direct"

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        upstream, table = (FILTERED, "survivors") if FILTERED in self.deps else (QUALITY_SCORES, "scores")
        accepted = FileIndex(build.get_upstream(upstream).get_files(table))
        cached_files = build.find_reusable_files("candidates")
        shards, tasks = list_language_shards(build.corpus, build.partition), []
        for shard in shards:
            key_range = shard.key_range
            task = Task(key_range.name, sign_shard, shard, accepted[key_range], cached_files=cached_files[key_range])
            tasks.append(task.set_weight(shard.byte_count))
        candidates = list_candidate_files(build.run_cpu_tasks(tasks))
        if REFERENCE_SIGNATURES in self.deps:
            candidates = exclude_reference_matches(build, shards, candidates)
        return deduplicate_candidates(build, candidates, DROP_REASON, build.settings.duplicates.transitive)


@define_task("sign_shard")
def sign_shard(
    writer: ShardWriter,
    shard: LanguageShard,
    accepted_files: tuple[ShardFile, ...],
    cached_files: tuple[ShardFile, ...],
) -> None:
    """Write the shard's `candidates`. Only documents without a row in `cached_files` get a new signature."""
    accepted_uids = writer.corpus.read_tables(accepted_files, pa.schema([("uid", STRING)]))["uid"]
    documents = shard.read_table(writer.corpus, [*TIE_BREAK_COLUMNS, *RANKING_INPUT_COLUMNS, "text_hash"])
    documents = documents.filter(pc.is_in(documents["uid"], accepted_uids))
    keys = documents.select(CACHE_KEY_COLUMNS)
    cached_rows = writer.corpus.read_tables(cached_files, keys.schema.append(pa.field("buckets", BUCKETS)))
    cached_buckets = look_up_rows(keys, cached_rows)["buckets"]
    new_uids = documents["uid"].filter(cached_buckets.is_null())
    new_buckets = look_up_rows(keys.select(["uid"]), _compute_buckets(writer, shard, new_uids))["buckets"]
    table = build_ranking_columns(documents, by_length=True)
    for name in CACHE_KEY_COLUMNS[1:]:
        table = table.append_column(name, documents[name])
    write_candidates(writer, table, pc.coalesce(cached_buckets, new_buckets).combine_chunks(), shard.key_range)
    writer.add_counts(signed=len(new_uids), reused=len(documents) - len(new_uids))


def _compute_buckets(writer: ShardWriter, shard: LanguageShard, uids: pa.ChunkedArray) -> pa.Table:
    """Return `uid` and `buckets` for `uids`. Text is read only from the slices that contain one of them."""
    hasher = MinHasher(writer.settings.dedup)
    signed_uids, signatures, requested_uids = [], [], set(uids.to_pylist())
    for part in (replace(shard, slices=(shard_slice,)) for shard_slice in shard.slices if requested_uids):
        if not requested_uids.isdisjoint(part.read_table(writer.corpus, ["uid"])["uid"].to_pylist()):
            for row in part.read_table(writer.corpus, ["uid", "text"]).to_pylist():
                if row["uid"] in requested_uids:
                    signed_uids.append(row["uid"])
                    signatures.append(hasher.compute_signature(row["text"]))
    buckets = hasher.compute_buckets(
        np.array([signature for signature in signatures if signature is not None], np.uint32)
    )
    offsets = np.cumsum([0, *(0 if signature is None else buckets.shape[1] for signature in signatures)])
    bucket_lists = pa.ListArray.from_arrays(offsets.astype(np.int32), buckets.ravel())
    return pa.table({"uid": pa.array(signed_uids, STRING), "buckets": bucket_lists})
