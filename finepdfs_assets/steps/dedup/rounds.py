"""Keeps one document of each cluster. Exact and near deduplication differ only in their buckets.

A step writes a `candidates` table for each shard. Five rounds of tasks of bounded size follow. By task name:

scatter   splits the buckets of a batch of shards by bucket range
join      turns one bucket range of all batches into pairs of documents
cluster   merges all pairs into components (the only task that grows with the language: five bytes per document)
elect     selects representatives for some components: one each, or as many as leave no indirect match
settle    writes one shard's kept documents and ledger rows
"""

from collections.abc import Sequence
from math import ceil

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.manifest import Shard, ShardFile
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.task import Task
from finepdfs_assets.steps.dedup.join import CandidateBatch, cluster_pairs, join_buckets, scatter_buckets
from finepdfs_assets.steps.dedup.representatives import (
    apply_assignments,
    select_direct_representatives,
    select_transitive_representatives,
)

MAX_BUCKETS_PER_TASK = 4_000_000
MAX_MEMBERS_PER_TASK = 500_000


def deduplicate_candidates(
    build: PartitionBuild, candidates: Sequence[ShardFile], reason: str | None, transitive: bool = True
) -> dict[str, int]:
    """Write each shard's `survivors`, and a ledger row with `reason` for the other copies, unless that is None.

    Unless `transitive`, a document is dropped only if it shares a bucket with a kept document.
    """
    batches = group_into_batches(candidates)
    range_count = len(batches)
    bucket_files = run_round(
        build, [Task(f"scatter-{index}", scatter_buckets, batch, range_count) for index, batch in enumerate(batches)]
    )
    pairs = run_round(build, [Task(f"join-{index}", join_buckets, bucket_files, index) for index in range(range_count)])
    members = run_round(build, [Task("cluster", cluster_pairs, pairs, batches)] if pairs else [])
    task_count = ceil(sum(file.row_count for file in members) / MAX_MEMBERS_PER_TASK)
    select_representatives = select_transitive_representatives if transitive else select_direct_representatives
    selection_shards = build.run_cpu_tasks(
        [
            Task(f"elect-{index}", select_representatives, members, batches, index, task_count)
            for index in range(task_count)
        ]
    )
    assignment_files = FileIndex(file for shard in selection_shards for file in shard.files)
    build.run_cpu_tasks(
        [
            Task(f"settle-{file.key_range.name}", apply_assignments, file, assignment_files[file.key_range], reason)
            for file in candidates
        ]
    )
    return {
        "clusters": sum(shard.result["clusters"] for shard in selection_shards),
        "largest_cluster": max((shard.result["largest"] for shard in selection_shards), default=1),
    }


def list_candidate_files(shards: Sequence[Shard]) -> list[ShardFile]:
    return [file for shard in shards for file in shard.get_files("candidates")]


def run_round(build: PartitionBuild, tasks: Sequence[Task]) -> list[ShardFile]:
    return [file for shard in build.run_cpu_tasks(tasks) for file in shard.files]


def group_into_batches(files: Sequence[ShardFile]) -> list[CandidateBatch]:
    groups: list[list[ShardFile]] = []
    bucket_count = 0
    for file in files:
        bucket_count += file.meta["buckets"]
        if not groups or bucket_count > MAX_BUCKETS_PER_TASK:
            groups.append([])
            bucket_count = file.meta["buckets"]
        groups[-1].append(file)
    batches: list[CandidateBatch] = []
    for group in groups:
        batches.append(CandidateBatch(batches[-1].end if batches else 0, tuple(group)))
    return batches
