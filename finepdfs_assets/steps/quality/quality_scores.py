"""Scores each document, and drops the English ones that score too low."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.fingerprint import compute_checksum
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.schema import SCORES, STRING
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.execution.pool import count_available_cores
from finepdfs_assets.pipeline.assets import ColumnLineage
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.quality.models import EDU_COLUMN, ENGLISH, resolve_scorers, score_texts, uses_classifiers
from finepdfs_assets.steps.dedup import EXACT_DEDUPED
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.slices import LanguageShard, list_language_shards
from finepdfs_assets.steps.quality import QUALITY_SCORES

SCORED = pa.schema([*((name, STRING) for name in ("uid", "id", "url", "text_checksum")), *SCORES])
SCORE_COLUMNS = [name for name, _ in SCORES]
DOCUMENTS_PER_BATCH = 1024


class QualityScores(Step):
    name = QUALITY_SCORES
    version = 2
    description = "Educational scores for the top and bottom of each document. English spam is dropped."
    scope = PartitionScope.LANGUAGE
    deps = (EXACT_DEDUPED,)
    schema = pa.schema([("uid", STRING), *SCORES])
    column_lineage = ColumnLineage((LID_SHARDS,), dict.fromkeys(SCORE_COLUMNS, ((LID_SHARDS, "text"),)))
    progress_label = "Scoring"
    stores_text = False

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        return {
            column: files.identity for column, files in resolve_scorers(settings.quality, partition or ENGLISH).items()
        }

    def get_state(self, context: BuildContext, partition: str) -> float | None:
        """Return the filter's threshold. It is not in the config fingerprint, so changing it reuses stored scores."""
        return context.settings.quality.english_min_score if partition == ENGLISH else None

    def needs_gpu(self, settings: Settings) -> bool:
        return uses_classifiers(settings.quality)

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        representative_files = FileIndex(build.get_upstream(EXACT_DEDUPED).get_files("survivors"))
        cached_files = build.find_reusable_files("scored")
        tasks = [
            Task(
                f"score-{shard.key_range.name}",
                score_shard,
                shard,
                representative_files[shard.key_range],
                cached_files=cached_files[shard.key_range],
            ).set_weight(shard.byte_count)
            for shard in list_language_shards(build.corpus, build.partition)
        ]
        needs_gpu = any(
            files.is_classifier for files in resolve_scorers(build.settings.quality, build.partition).values()
        )
        scored = [
            file
            for shard in (build.run_tasks(tasks, needs_gpu) if needs_gpu else build.run_cpu_tasks(tasks))
            for file in shard.files
        ]
        build.run_cpu_tasks([Task(f"filter-{file.key_range.name}", filter_shard, file, build.state) for file in scored])
        return {} if build.state is None else {"min_score": build.state}


@define_task("score_shard")
def score_shard(
    writer: ShardWriter,
    shard: LanguageShard,
    representative_files: tuple[ShardFile, ...],
    cached_files: tuple[ShardFile, ...],
) -> None:
    """Write `scored`. Only texts without a row in `cached_files` are scored."""
    kept_uids = writer.corpus.read_tables(representative_files, SCORED, ["uid"])["uid"]
    documents = shard.read_table(writer.corpus, ["uid", "id", "url", "text"])
    documents = documents.filter(pc.is_in(documents["uid"], kept_uids))
    cached_rows = writer.corpus.read_tables(cached_files, SCORED, ["text_checksum", *SCORE_COLUMNS]).to_pylist()
    scores_by_checksum = {row["text_checksum"]: row for row in cached_rows}
    scorers, rows = resolve_scorers(writer.settings.quality, writer.partition), []
    if any(files.is_classifier for files in scorers.values()):
        import torch

        # The other workers are idle during a GPU task.
        torch.set_num_threads(writer.settings.execution.workers or count_available_cores())
    for start in range(0, len(documents), DOCUMENTS_PER_BATCH):
        unscored_texts: dict[str, str] = {}
        for row in documents.slice(start, DOCUMENTS_PER_BATCH).to_pylist():
            text = row.pop("text")
            rows.append(row | {"text_checksum": (checksum := compute_checksum(text.encode()))})
            if checksum not in scores_by_checksum:
                scores_by_checksum[checksum], unscored_texts[checksum] = {}, text
        for column, files in scorers.items() if unscored_texts else ():
            for checksum, scores in zip(
                unscored_texts, score_texts(files, list(unscored_texts.values()), writer.partition), strict=True
            ):
                scores_by_checksum[checksum][column] = scores
        writer.add_counts(scored=len(unscored_texts))
    writer.write_table(
        "scored",
        pa.Table.from_pylist([row | scores_by_checksum[row["text_checksum"]] for row in rows], SCORED),
        shard.key_range,
    )


@define_task("filter_shard")
def filter_shard(writer: ShardWriter, scored: ShardFile, min_score: float | None) -> None:
    """Write `scores` for the documents that reach `min_score`, and a ledger row for each other document."""
    table = writer.corpus.read_table(scored)
    if min_score is not None:
        max_scores = pa.array(map(max, table[EDU_COLUMN].to_pylist()), pa.float64())
        is_low_quality = pc.less(max_scores, min_score)
        for row, score in zip(
            table.filter(is_low_quality).to_pylist(), max_scores.filter(is_low_quality).to_pylist(), strict=True
        ):
            writer.record_exclusion(
                row, "dropped", "low_quality", f"scored {score:g}, under quality.english_min_score {min_score:g}"
            )
        table = table.filter(pc.invert(is_low_quality))
    writer.write_table("scores", table.select(["uid", *SCORE_COLUMNS]), scored.key_range)
    writer.add_counts(documents=len(table))
