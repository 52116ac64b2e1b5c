"""Keeps one copy of each text, ignoring whitespace."""

from typing import Any

import pyarrow as pa

from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.assets import ColumnLineage
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.dedup.ranking import RANKING_INPUT_COLUMNS, TIE_BREAK_COLUMNS, build_ranking_columns
from finepdfs_assets.steps.annotate.optional_partitions import delete_unused_partitions
from finepdfs_assets.steps.dedup import EXACT_DEDUPED
from finepdfs_assets.steps.dedup.join import BUCKETS, write_candidates
from finepdfs_assets.steps.dedup.representatives import REPRESENTATIVES
from finepdfs_assets.steps.dedup.rounds import deduplicate_candidates, list_candidate_files
from finepdfs_assets.steps.language import LANGUAGE_INDEX, LID_SHARDS
from finepdfs_assets.steps.language.slices import LanguageShard, list_language_shards

DROP_REASON = "exact_duplicate"


class ExactDeduped(Step):
    name = EXACT_DEDUPED
    description = "One copy of each text in a language, across all sources. Whitespace is ignored."
    scope = PartitionScope.LANGUAGE
    deps = (LANGUAGE_INDEX,)
    schema = REPRESENTATIVES
    column_lineage = ColumnLineage((LID_SHARDS,), {"copies": ((LID_SHARDS, "text_hash"),)})
    progress_label = "Finding exact duplicates"
    stores_text = False
    job_name = "build_language"
    job_description = "Builds one language's rows of the three datasets."

    def __init__(self, has_filters: bool = False) -> None:
        """With filters, it only selects the copy to score: `filtered` selects the one to keep, and drops the rest."""
        self.has_filters = has_filters

    def expand_steps(self, settings: Settings) -> list[Step]:
        return [ExactDeduped(has_filters=True) if settings.filters else self]

    def get_state(self, context: BuildContext, partition: str) -> str | None:
        return "without ledger" if self.has_filters else None

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        delete_unused_partitions(build.corpus, build.partition, build.context.graph.list_names())
        shards = list_language_shards(build.corpus, build.partition)
        tasks = [Task(shard.key_range.name, hash_shard, shard) for shard in shards]
        candidates = list_candidate_files(build.run_cpu_tasks(tasks))
        return deduplicate_candidates(build, candidates, None if self.has_filters else DROP_REASON)


@define_task("hash_shard")
def hash_shard(writer: ShardWriter, shard: LanguageShard) -> None:
    """Write the shard's `candidates`, with the first 64 bits of `text_hash` as each document's only bucket."""
    documents = shard.read_table(writer.corpus, [*TIE_BREAK_COLUMNS, *RANKING_INPUT_COLUMNS, "text_hash"])
    buckets = pa.array([[int(text_hash[:16], 16)] for text_hash in documents["text_hash"].to_pylist()], BUCKETS)
    write_candidates(writer, build_ranking_columns(documents, by_length=False), buckets, shard.key_range)
