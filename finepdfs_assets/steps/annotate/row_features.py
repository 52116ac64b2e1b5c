"""Gives each document that annotators and filters see its token count and its scores.

Only one exact copy of a text is scored. The others get its scores, so that any of them can replace it if a filter drops
it, and no filter causes scoring.
"""

from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.schema import BOOL, DOCUMENTS, INT, SCORES, STRING
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.inference.tokens import find_tokenizer, load_token_counter
from finepdfs_assets.pipeline.assets import ColumnLineage
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.release.privacy.columns import redact_metadata
from finepdfs_assets.steps.annotate import ROW_FEATURES
from finepdfs_assets.steps.annotate.optional_partitions import register_partition
from finepdfs_assets.steps.dedup import EXACT_DEDUPED
from finepdfs_assets.steps.dedup.lookup import look_up_rows, take_rows
from finepdfs_assets.steps.dedup.representatives import ASSIGNMENTS
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.slices import LanguageShard, list_language_shards
from finepdfs_assets.steps.quality import QUALITY_SCORES
from finepdfs_assets.steps.release.rows import CANDIDATE_ROWS, ROWS_VERSION, iter_texts, redact_texts

SCORED = pa.schema([("uid", STRING), *SCORES])
FEATURES = SCORED.append(pa.field("token_count", INT))
COPIES = pa.schema([*SCORED, ("kept_uid", STRING), ("kept_id", STRING), ("is_scored", BOOL)])
"""`is_scored` is false if `quality_scores` dropped the copy that it scored."""


class RowFeatures(Step):
    name = ROW_FEATURES
    description = (
        "The token count and the scores of each document that annotators and filters see, exact copies included."
    )
    scope = PartitionScope.LANGUAGE
    deps = (QUALITY_SCORES,)
    version = ROWS_VERSION
    schema = FEATURES
    column_lineage = ColumnLineage((QUALITY_SCORES,), {"token_count": ((LID_SHARDS, "text"),)})
    progress_label = "Counting tokens"
    stores_text = False

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        return {"tokenizer": find_tokenizer(settings.output.tokenizer).identity}

    def build_partition(self, build: PartitionBuild) -> None:
        register_partition(build)
        exact, score_files = build.get_upstream(EXACT_DEDUPED), build.get_upstream(QUALITY_SCORES).get_files("scores")
        assignments, candidates = (FileIndex(exact.get_files(table)) for table in ("verdicts", "candidates"))
        copy_tasks = [
            Task(f"copies-{batch.name}", copy_scores, assignments[batch], candidates[batch], score_files)
            for batch in sorted({file.key_range for file in exact.get_files("verdicts")})
        ]
        copies = FileIndex(file for shard in build.run_cpu_tasks(copy_tasks) for file in shard.files)
        scores = FileIndex(score_files)
        build.run_cpu_tasks(
            [
                Task(
                    shard.key_range.name, count_tokens, shard, scores[shard.key_range], copies[shard.key_range]
                ).set_weight(shard.byte_count)
                for shard in list_language_shards(build.corpus, build.partition)
            ]
        )


@define_task("copy_scores")
def copy_scores(
    writer: ShardWriter,
    assignment_files: Sequence[ShardFile],
    candidate_files: Sequence[ShardFile],
    score_files: Sequence[ShardFile],
) -> None:
    """Write the `copies` of each shard in one batch of exact deduplication."""
    assignments = writer.corpus.read_tables(assignment_files, ASSIGNMENTS)
    assignments = assignments.filter(pc.field("uid") != pc.field("kept_uid"))
    kept_uids, tables = set(assignments["kept_uid"].to_pylist()), [SCORED.empty_table()]
    for file in score_files:  # `pc.is_in` would hash `kept_uids` again for each file
        table = writer.corpus.read_table(file, SCORED.names)
        tables.append(table.filter(pa.array([uid in kept_uids for uid in table["uid"].to_pylist()], BOOL)))
    scores = look_up_rows(pa.table({"uid": assignments["kept_uid"]}), scored := pa.concat_tables(tables))
    columns = {name: table[name] for table in (scores, assignments) for name in table.column_names}
    columns["is_scored"] = pc.is_in(assignments["kept_uid"], scored["uid"])
    copies = pa.table({name: columns[name] for name in COPIES.names}, COPIES)
    for file in candidate_files:
        if rows := copies.filter(pc.is_in(copies["uid"], writer.corpus.read_table(file, ["uid"])["uid"])):
            writer.write_table("copies", rows, file.key_range)


@define_task("count_tokens")
def count_tokens(
    writer: ShardWriter, shard: LanguageShard, score_files: Sequence[ShardFile], copy_files: Sequence[ShardFile]
) -> None:
    copies = writer.corpus.read_tables(copy_files, COPIES).filter(pc.field("is_scored")).select(SCORED.names)
    scores = pa.concat_tables([writer.corpus.read_tables(score_files, SCORED), copies])
    documents = redact_texts(take_rows(shard.read_table(writer.corpus, ["uid", "text", "page_ends"]), scores["uid"]))
    token_counts = pa.array(map(load_token_counter(writer.settings.output.tokenizer), iter_texts(documents)), INT)
    writer.write_table("features", scores.append_column("token_count", token_counts), shard.key_range)
    writer.add_counts(documents=len(scores))


def read_candidate_rows(corpus: Corpus, shard: LanguageShard, features: pa.Table, names: Collection[str]) -> pa.Table:
    """Return those of `CANDIDATE_ROWS` that are in `names`, as they would be published, in the order of `features`."""
    names = {"id", *names, *(("text", "page_ends") if {"text", "page_ends"} & set(names) else ())}
    schema = pa.schema([field for field in CANDIDATE_ROWS if field.name in names])
    documents = shard.read_table(corpus, ["uid", *(name for name in schema.names if name in DOCUMENTS.names)])
    documents = take_rows(documents, features["uid"])
    documents = redact_texts(documents) if "text" in names else documents
    columns = {name: table[name] for table in (documents, features) for name in table.column_names}
    return redact_metadata(pa.table({name: columns[name] for name in schema.names}, schema))
