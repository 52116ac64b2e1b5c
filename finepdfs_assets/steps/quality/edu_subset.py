"""Publishes each language's most educational documents."""

import math
import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.schema import FLOAT, INT, PUBLISHED
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.assets import (
    ColumnLineage,
    Metadata,
    describe_counts,
)
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.quality.edu import Cutoff, compute_cutoff, is_natural_language, raise_cutoff
from finepdfs_assets.stages.quality.models import EDU_COLUMN
from finepdfs_assets.steps.quality import EDU_SUBSET
from finepdfs_assets.steps.quality.checks import CHECKS
from finepdfs_assets.steps.release import CORPUS_ROWS

if TYPE_CHECKING:
    import polars as pl

HISTOGRAM = pa.schema([("score", FLOAT), ("documents", INT)])
FILES_PER_HISTOGRAM_TASK = 64
DAMAGED_SCORE = -math.inf  # replaces the score of a document below `quality.edu_min_extraction_quality`


class EduSubset(Step):
    name = EDU_SUBSET
    description = "The rows of the `edu` dataset: each language's top tenth by educational score, with its cut-off."
    scope = PartitionScope.LANGUAGE
    deps = (CORPUS_ROWS,)
    schema = PUBLISHED
    column_lineage = ColumnLineage(copied_from=(CORPUS_ROWS,))
    checks = CHECKS
    progress_label = "Writing edu"
    dataset = "edu"

    def select_settings(self, settings: Settings, partition: str) -> Any:
        return settings.quality.model_dump(
            include={"edu_share", "edu_min_extraction_quality", "edu_min_score"}, exclude_none=True
        )

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        files = build.get_upstream(CORPUS_ROWS).get_files("rows") if is_natural_language(build.partition) else []
        groups = [
            tuple(files[start : start + FILES_PER_HISTOGRAM_TASK])
            for start in range(0, len(files), FILES_PER_HISTOGRAM_TASK)
        ]
        histogram_shards = build.run_cpu_tasks(
            [Task(f"tally-{index}", write_histograms, group) for index, group in enumerate(groups)]
        )
        histograms = [file for shard in histogram_shards for file in shard.files]
        total_counts: Counter[float] = Counter()
        for histogram in histograms:
            total_counts.update(_read_histogram(build, histogram))
        cutoff = compute_cutoff(total_counts, build.settings.quality.edu_share)
        summary: dict[str, Any] = {}
        if (min_score := build.settings.quality.edu_min_score) is None:
            min_score = -sys.float_info.max  # excludes only `DAMAGED_SCORE`
        else:
            summary["eligible"] = sum(count for score, count in total_counts.items() if score >= min_score)
        if cutoff is None or (cutoff := raise_cutoff(cutoff, total_counts, min_score)) is None:
            return summary | {"cutoff": None}
        tasks, remaining_ties = [], cutoff.tie_count
        for file, histogram in zip(files, histograms, strict=True):
            counts = _read_histogram(build, histogram)
            file_cutoff = Cutoff(cutoff.score, min(remaining_ties, counts.get(cutoff.score, 0)))
            remaining_ties -= file_cutoff.tie_count
            if file_cutoff.tie_count or any(score > cutoff.score for score in counts):
                tasks.append(
                    Task(
                        f"select-{file.key_range.name}-{file.meta['split']}", select_rows, file, file_cutoff
                    ).set_weight(file.size)
                )
        build.run_cpu_tasks(tasks)
        return summary | {"cutoff": cutoff.score, "candidates": total_counts.total()}

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        cutoff = manifest.summary["cutoff"]
        return describe_counts(manifest, "tokens") | ({} if cutoff is None else {"lowest score": round(cutoff, 3)})


@define_task("tally")
def write_histograms(writer: ShardWriter, files: tuple[ShardFile, ...]) -> None:
    """Write, for each file, the number of documents with each score."""
    for file in files:
        rows = writer.corpus.read_table(file, [EDU_COLUMN, "extraction_quality"])
        scores = _compute_scores(rows, writer.settings).to_frame("score")
        histogram = scores.drop_nulls().group_by("score", maintain_order=True).len("documents")
        writer.write_table("histogram", histogram.to_arrow().cast(HISTOGRAM), file.key_range)


@define_task("select")
def select_rows(writer: ShardWriter, file: ShardFile, cutoff: Cutoff) -> None:
    """Write the rows that score above `cutoff.score`, and the first `cutoff.tie_count` rows that equal it."""
    rows = writer.corpus.read_table(file)
    scores = _compute_scores(rows, writer.settings)
    is_tied = scores == cutoff.score
    selected_rows = rows.filter(
        ((scores > cutoff.score) | (is_tied & (is_tied.cum_sum() <= cutoff.tie_count))).to_arrow()
    )
    meta = {"split": file.meta["split"], "tokens": pc.sum(selected_rows["token_count"]).as_py()}
    writer.write_table("rows", selected_rows, file.key_range, f"edu/data/{writer.partition}/{meta['split']}", meta)
    writer.add_counts(documents=len(selected_rows), tokens=meta["tokens"])


def _compute_scores(rows: pa.Table, settings: Settings) -> pl.Series:
    """Return the best educational score of each row, or `DAMAGED_SCORE`. Rows of earlier releases have no quality."""
    import polars as pl

    scores = pl.Series(rows[EDU_COLUMN]).list.max()
    if "extraction_quality" not in rows.column_names:
        return scores
    is_damaged = pl.Series(rows["extraction_quality"]) < settings.quality.edu_min_extraction_quality
    return scores.set(is_damaged.fill_null(False), DAMAGED_SCORE)


def _read_histogram(build: PartitionBuild, histogram: ShardFile) -> dict[float, int]:
    return dict(zip(*build.corpus.read_table(histogram).to_pydict().values(), strict=True))
