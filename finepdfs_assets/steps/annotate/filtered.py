"""Drops the documents that a filter matches, and then keeps one exact copy of each remaining text."""

from collections.abc import Sequence
from typing import Any

import pyarrow.compute as pc

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.formats.sql import list_identifiers
from finepdfs_assets.pipeline.assets import ColumnLineage
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.steps.annotate import FILTERED, ROW_FEATURES
from finepdfs_assets.steps.annotate.annotations import AnnotationIndex, ShardAnnotations, append_annotations
from finepdfs_assets.steps.annotate.filters import Filters, apply_filters, split_filters, validate_filters
from finepdfs_assets.steps.annotate.optional_partitions import register_partition
from finepdfs_assets.steps.annotate.row_features import COPIES, FEATURES, read_candidate_rows
from finepdfs_assets.steps.dedup import EXACT_DEDUPED
from finepdfs_assets.steps.dedup.exact_deduped import DROP_REASON
from finepdfs_assets.steps.dedup.join import write_candidates
from finepdfs_assets.steps.dedup.lookup import take_rows
from finepdfs_assets.steps.dedup.representatives import REPRESENTATIVES
from finepdfs_assets.steps.dedup.rounds import deduplicate_candidates, list_candidate_files
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.slices import LanguageShard, list_language_shards


class Filtered(Step):
    name = FILTERED
    description = "The documents that pass the filters, with one exact copy of each text."
    scope = PartitionScope.LANGUAGE
    schema = REPRESENTATIVES
    column_lineage = ColumnLineage((ROW_FEATURES,), {"copies": ((LID_SHARDS, "text_hash"),)})
    progress_label = "Filtering"
    stores_text = False

    def __init__(self, filters: Filters, annotators: Sequence[str]) -> None:
        self.filters = filters
        self.annotators = annotators
        self.deps = (ROW_FEATURES, *annotators)

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        if partition is None:
            validate_filters(self.filters, bool(self.annotators))
        return {}

    def get_state(self, context: BuildContext, partition: str) -> Filters:
        return split_filters(self.filters)[0]

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        register_partition(build)
        candidates = FileIndex(build.get_upstream(EXACT_DEDUPED).get_files("candidates"))
        features, copies = (FileIndex(build.get_upstream(ROW_FEATURES).get_files(t)) for t in ("features", "copies"))
        annotations = AnnotationIndex(map(build.get_upstream, self.annotators))
        tasks = []
        for shard in list_language_shards(build.corpus, build.partition):
            key_range = shard.key_range
            [candidate_file] = candidates[key_range]
            inputs = (candidate_file, features[key_range], copies[key_range], annotations[key_range])
            tasks.append(Task(key_range.name, filter_rows, shard, *inputs, build.state).set_weight(shard.byte_count))
        return deduplicate_candidates(build, list_candidate_files(build.run_cpu_tasks(tasks)), DROP_REASON)


@define_task("filter_rows")
def filter_rows(
    writer: ShardWriter,
    shard: LanguageShard,
    candidate_file: ShardFile,
    feature_files: Sequence[ShardFile],
    copy_files: Sequence[ShardFile],
    annotations: Sequence[ShardAnnotations],
    filters: Filters,
) -> None:
    """Write the rows of `candidate_file` that pass, and ledger rows for the copies of low-quality documents."""
    corpus = writer.corpus
    candidates, features = corpus.read_table(candidate_file), corpus.read_tables(feature_files, FEATURES)
    unscored_copies = corpus.read_tables(copy_files, COPIES).filter(~pc.field("is_scored"))
    for row, copy in zip(
        take_rows(candidates, unscored_copies["uid"]).to_pylist(), unscored_copies.to_pylist(), strict=True
    ):
        writer.record_exclusion(row, "dropped", DROP_REASON, kept={"uid": copy["kept_uid"], "id": copy["kept_id"]})
    names = {name for condition in filters.values() for name in list_identifiers(condition)}
    rows = append_annotations(corpus, read_candidate_rows(corpus, shard, features, names), features["uid"], annotations)
    candidates = take_rows(candidates, features["uid"])
    kept = candidates.filter(apply_filters(writer, rows, candidates.select(["uid", "id", "url"]), filters))
    write_candidates(writer, kept.drop_columns("buckets"), kept["buckets"].combine_chunks(), shard.key_range)
