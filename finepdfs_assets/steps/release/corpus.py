"""Writes the published rows of the kept documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.schema import PUBLISHED
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.inference.tokens import find_tokenizer, load_token_counter
from finepdfs_assets.pipeline.assets import (
    ColumnLineage,
    Histogram,
    Metadata,
)
from finepdfs_assets.pipeline.checks.sample import read_sample
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.dedup.contamination import load_evaluation_index, validate_evaluation_texts
from finepdfs_assets.stages.dedup.evaluation_texts import compute_evaluation_identity
from finepdfs_assets.stages.dedup.split import assign_split
from finepdfs_assets.stages.release.privacy.columns import redact_metadata
from finepdfs_assets.stages.release.privacy.redact import redact_excerpt
from finepdfs_assets.steps.annotate import FILTERED, ROW_FEATURES
from finepdfs_assets.steps.annotate.annotations import AnnotationIndex, ShardAnnotations, append_annotations
from finepdfs_assets.steps.annotate.filters import Filters, apply_filters, split_filters
from finepdfs_assets.steps.annotate.optional_partitions import delete_unused_partitions
from finepdfs_assets.steps.dedup import DEDUPED, EXACT_DEDUPED
from finepdfs_assets.steps.dedup.lookup import take_rows
from finepdfs_assets.steps.dedup.representatives import REPRESENTATIVES
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.slices import LanguageShard, list_language_shards
from finepdfs_assets.steps.quality import QUALITY_SCORES
from finepdfs_assets.steps.release import CORPUS_ROWS
from finepdfs_assets.steps.release.checks import CHECKS
from finepdfs_assets.steps.release.rows import ROWS_VERSION, iter_texts, redact_texts

SCORE_BIN_EDGES = [half / 2 for half in range(1, 10)]
TOKEN_BIN_EDGES = [100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000]
ROW_ORDER = [(name, "ascending") for name in ("key", "digest", "id", "url", "uid")]


class CorpusRows(Step):
    name = CORPUS_ROWS
    description = (
        "The rows of the `full` dataset: e-mail and public IP addresses replaced, tokens counted, "
        "and a small test split set aside."
    )
    scope = PartitionScope.LANGUAGE
    version = ROWS_VERSION
    schema = PUBLISHED
    column_lineage = ColumnLineage(
        (LID_SHARDS, QUALITY_SCORES),
        {
            "token_count": ((LID_SHARDS, "text"),),
            "minhash_cluster_size": ((DEDUPED, "copies"),),
            "duplicate_count": ((EXACT_DEDUPED, "copies"),),
        },
    )
    checks = CHECKS
    progress_label = "Writing full"
    dataset = "full"
    shows_funnel = True

    def __init__(self, annotators: Sequence[str] = (), filters: Filters | None = None) -> None:
        self.annotators = annotators
        self.filters = filters or {}
        self.deps = (DEDUPED, *annotators)

    def expand_steps(self, settings: Settings) -> list[Step]:
        has_user_steps = settings.annotators or settings.filters
        return [CorpusRows(tuple(settings.annotators), settings.filters) if has_user_steps else self]

    def select_settings(self, settings: Settings, partition: str) -> Any:
        ngram = settings.decontaminate.ngram if settings.decontaminate.texts else None
        return {"test_share": settings.output.test_share, "decontaminate_ngram": ngram}

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        models = {"tokenizer": find_tokenizer(settings.output.tokenizer).identity}
        if texts := settings.decontaminate.texts:
            models["evaluation texts"] = compute_evaluation_identity(texts)
            if partition is None:
                validate_evaluation_texts(texts)
        return models

    def get_state(self, context: BuildContext, partition: str) -> Filters | None:
        """Return the filters that need the counts of deduplication."""
        return split_filters(self.filters)[1] or None

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        delete_unused_partitions(build.corpus, build.partition, build.context.graph.list_names())
        tables = [
            (FILTERED if self.filters else EXACT_DEDUPED, "survivors"),
            (DEDUPED, "survivors"),
            (ROW_FEATURES, "features") if self.filters or self.annotators else (QUALITY_SCORES, "scores"),
        ]
        exact, near, scores = (FileIndex(build.get_upstream(step).get_files(table)) for step, table in tables)
        annotations, tasks = AnnotationIndex(map(build.get_upstream, self.annotators)), []
        for shard in list_language_shards(build.corpus, build.partition):
            key_range = shard.key_range
            inputs = ShardInputs(exact[key_range], near[key_range], scores[key_range], annotations[key_range])
            task = Task(key_range.name, publish_shard, shard, inputs, build.state or {})
            tasks.append(task.set_weight(shard.byte_count))
        return {"tokens": sum(shard.counts.get("tokens", 0) for shard in build.run_cpu_tasks(tasks))}

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        tables = read_sample(corpus, manifest.get_files("rows"), ["token_count", "fw_edu_scores"])
        rows = [row for table in tables for row in table.to_pylist()]
        scores = [max(row["fw_edu_scores"]) for row in rows if row["fw_edu_scores"]]
        return {
            "tokens": int(manifest.sum_counts("tokens")),
            "with addresses replaced": int(manifest.sum_counts("with_pii")),
            "edu scores (sampled)": Histogram(scores, SCORE_BIN_EDGES),
            "length in tokens (sampled)": Histogram([row["token_count"] or 0 for row in rows], TOKEN_BIN_EDGES),
        }


@dataclass(frozen=True)
class ShardInputs:
    """The files of earlier steps that cover one shard."""

    exact_representatives: tuple[ShardFile, ...]
    near_representatives: tuple[ShardFile, ...]
    scores: tuple[ShardFile, ...]
    """They also have `token_count` if they are those of `row_features`."""
    annotations: tuple[ShardAnnotations, ...]


@define_task("publish_shard")
def publish_shard(writer: ShardWriter, shard: LanguageShard, inputs: ShardInputs, filters: Filters) -> None:
    corpus = writer.corpus
    representatives = corpus.read_tables(inputs.near_representatives, REPRESENTATIVES)
    documents = shard.read_table(corpus)
    documents = documents.filter(pc.is_in(documents["uid"], representatives["uid"])).sort_by(ROW_ORDER)
    if not (documents := _drop_contaminated(writer, documents)):
        return
    uids, redacted = documents["uid"], redact_texts(documents)
    score_rows = take_rows(pa.concat_tables(map(corpus.read_table, inputs.scores)), uids)
    columns = {name: table[name] for table in (redacted, score_rows) for name in table.column_names}
    if "token_count" not in columns:
        columns["token_count"] = list(map(load_token_counter(writer.settings.output.tokenizer), iter_texts(redacted)))
    columns["minhash_cluster_size"] = take_rows(representatives, uids)["copies"]
    exact_copies = take_rows(corpus.read_tables(inputs.exact_representatives, REPRESENTATIVES), uids)["copies"]
    columns["duplicate_count"] = pc.subtract(exact_copies, 1)
    rows = redact_metadata(pa.table({name: columns[name] for name in PUBLISHED.names}, PUBLISHED))
    rows = append_annotations(corpus, rows, uids, inputs.annotations)
    if filters:
        passes = apply_filters(writer, rows, documents.select(["uid", "id", "url"]), filters)
        rows, documents = rows.filter(passes), documents.filter(passes)
    writer.add_counts(
        with_pii=pc.sum(pc.not_equal(rows["text"], documents["text"]), min_count=0).as_py(),
        characters=pc.sum(pc.utf8_length(rows["text"]), min_count=0).as_py(),
    )
    splits = [
        assign_split(text_hash, writer.settings.output.test_share) for text_hash in documents["text_hash"].to_pylist()
    ]
    for split in sorted(set(splits)):
        split_rows = rows.filter([row_split == split for row_split in splits])
        meta = {"split": split, "tokens": pc.sum(split_rows["token_count"]).as_py()}
        writer.write_table("rows", split_rows, shard.key_range, f"full/data/{writer.partition}/{split}", meta)
        writer.add_counts(documents=len(split_rows), tokens=meta["tokens"])


def _drop_contaminated(writer: ShardWriter, documents: pa.Table) -> pa.Table:
    settings = writer.settings.decontaminate
    if not settings.texts:
        return documents
    index = load_evaluation_index(settings, compute_evaluation_identity(settings.texts))
    is_clean = []
    for row in documents.select(["uid", "id", "url", "text"]).to_pylist():
        if quoted_name := index.find_quoted_text(row["text"]):
            quotation = redact_excerpt(row["text"], *index.locate_quotation(row["text"]))
            writer.record_exclusion(row, "dropped", "contaminated", f'quotes {quoted_name}: "{quotation}"')
        is_clean.append(quoted_name is None)
    return documents.filter(pa.array(is_clean, pa.bool_()))
