"""Loads a language's cleanup plan as data frames, one per file, for selecting the documents to review."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.stages.clean.actions import get_label_decision, is_restored
from finepdfs_assets.steps.clean import CLEANUP_PLAN
from finepdfs_assets.steps.clean.models import read_buckets
from finepdfs_assets.steps.clean.tables import get_source_files, group_decisions_by_row
from finepdfs_assets.steps.release import CORPUS_ROWS

IS_UNDECIDED = pl.col("labeller").is_null() & ~pl.col("restored") & pl.col("action").ne_missing("remove")
"""True for a document that is neither reviewed nor removed."""


@dataclass(frozen=True)
class PlanOverview:
    corpus: Corpus
    language: str
    sources: list[ShardFile]
    plan: Manifest

    @classmethod
    def load_language(cls, corpus: Corpus, language: str) -> PlanOverview:
        source, plan = corpus.get_manifest(CORPUS_ROWS, language), corpus.get_manifest(CLEANUP_PLAN, language)
        if source is None or plan is None:
            raise FinepdfsError(f"{language} has no cleanup plan. Run `finepdfs build`.")
        return cls(corpus, language, get_source_files(source), plan)

    def list_bucket_names(self) -> list[str]:
        """Return the names of the fine buckets, by index."""
        models = [read_buckets(self.corpus, file) for file in self.plan.get_files("buckets")]
        return [model.get_name(self.language, fine) for model in models for fine in range(len(model.fine))]

    def iter_frames(self) -> Iterator[pl.DataFrame]:
        if not self.sources:
            return
        decisions_by_file = group_decisions_by_row(self.corpus.read_table(self.plan.get_files("rulings")[0]))
        bucket_names = pl.Series(self.list_bucket_names())
        tables = (self.plan.get_files(table) for table in ("scans", "scores", "actions"))
        for file_index, (source, scans, scores, actions) in enumerate(zip(self.sources, *tables, strict=True)):
            frame = pl.DataFrame(self.corpus.read_table(scans, ["id", "url", "text_sha256", "characters", "loops"]))
            score_frame = pl.DataFrame(self.corpus.read_table(scores, ["ad_score", "coarse_bucket", "fine_bucket"]))
            action_frame = pl.DataFrame(self.corpus.read_table(actions, ["source_row", "action", "reason", "spans"]))
            label_frame = pl.DataFrame(
                [
                    (row_index, label and ("model" if label.model_labelled else "person"), is_restored(decisions))
                    for row_index, decisions in decisions_by_file.get(source.published_name, {}).items()
                    for label in [get_label_decision(decisions)]
                ],
                {"source_row": pl.Int64, "labeller": pl.String, "restored": pl.Boolean},
                orient="row",
            )
            yield (
                frame.hstack(score_frame)
                .with_columns(
                    language=pl.lit(self.language),
                    file_index=pl.lit(file_index),
                    source_row=pl.int_range(pl.len()),
                    bucket=bucket_names.gather(score_frame["fine_bucket"]),
                )
                .join(action_frame, "source_row", "left")
                .join(label_frame, "source_row", "left")
                .with_columns(pl.col("restored").fill_null(False))
            )
