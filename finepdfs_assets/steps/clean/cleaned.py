"""Applies the plan: writes a copy of the rows without spam and loops, and the change manifest."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.schema import PUBLISHED
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.inference.tokens import find_tokenizer, load_token_counter
from finepdfs_assets.pipeline.assets import Asset, ColumnLineage, Metadata, describe_counts
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.base import BUNDLED
from finepdfs_assets.stages.clean.repair import remap_page_ends, remove_spans
from finepdfs_assets.steps.clean import CHANGE_MANIFEST, CLEANED, CLEANUP_PLAN
from finepdfs_assets.steps.clean.checks import CHECKS
from finepdfs_assets.steps.clean.tables import CHANGES, compute_sha256, get_source_files, should_run_in_process
from finepdfs_assets.steps.clean.verification import verify_changes
from finepdfs_assets.steps.release import CORPUS_ROWS

MAX_STORED_PROBLEMS = 20


class Cleaned(Step):
    name = CLEANED
    description = "The corpus without confirmed spam, and with loops repaired. Unchanged rows keep every field."
    scope = PartitionScope.LANGUAGE
    deps = (CORPUS_ROWS, CLEANUP_PLAN)
    schema = PUBLISHED
    column_lineage = ColumnLineage(
        (CORPUS_ROWS,), {name: ((CORPUS_ROWS, name), (CLEANUP_PLAN, "spans")) for name in ("text", "page_ends")}
    )
    by_products = (
        Asset(
            CHANGE_MANIFEST,
            "Every removal and repair, with its spans, hashes, evidence and original metadata.",
            CHANGES,
            ColumnLineage(copied_from=(CLEANUP_PLAN, CORPUS_ROWS)),
        ),
    )
    checks = CHECKS
    progress_label = "Writing cleaned"
    dataset = "cleaned"

    def select_settings(self, settings: Settings, partition: str) -> Any:
        return {"token_prompt": _get_content_tokenizer(settings)[1]}

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        return {"content_tokenizer": find_tokenizer(_get_content_tokenizer(settings)[0]).identity}

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        sources = get_source_files(build.get_upstream(CORPUS_ROWS))
        plans = build.get_upstream(CLEANUP_PLAN).get_files("actions")
        tasks = [
            Task(source.key_range.name, clean_rows, source, plan).set_weight(source.row_count)
            for source, plan in zip(sources, plans, strict=True)
        ]
        shards = build.run_tasks(tasks, in_process=should_run_in_process(sources))
        return {"problems": [problem for shard in shards for problem in shard.result][:MAX_STORED_PROBLEMS]}

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        if asset_name == self.name:
            return {}
        return describe_counts(manifest, "removed", "removed_tokens", "repaired", "cut_tokens")


@define_task("clean_rows")
def clean_rows(writer: ShardWriter, source: ShardFile, plan: ShardFile) -> list[str]:
    """Write the cleaned copy of `source`, read it back, and return the problems that verification finds."""
    publish_directory = f"cleaned/data/{writer.partition}/{source.meta['split']}"
    if not plan.row_count:
        writer.write_bytes(
            "rows",
            writer.corpus.read_bytes(source),
            ".parquet",
            source.row_count,
            source.key_range,
            publish_directory,
            source.meta,
        )
        writer.add_counts(documents=source.row_count)
        return []
    table, token_count = writer.corpus.read_table(source), source.meta["tokens"]
    row_indices = np.arange(len(table))
    repaired_rows: list[dict[str, Any]] = []
    changes = []
    for action in writer.corpus.read_table(plan).to_pylist():
        [row] = table.slice(action["source_row"], 1).to_pylist()
        token_count -= row["token_count"] or 0
        text = None
        if action["action"] == "repair":
            spans = [(span["start"], span["end"]) for span in action["spans"]]
            text, page_ends = remove_spans(row["text"], spans), remap_page_ends(row["text"], row["page_ends"], spans)
            repaired_rows.append(row | {"text": text, "page_ends": page_ends, "token_count": None})
            token_count += load_token_counter(writer.settings.output.tokenizer)(text)
        row_indices[action["source_row"]] = -1 if text is None else len(table) + len(repaired_rows) - 1
        changes.append(change := action | _describe_change(row, text, writer.settings))
        change |= {"language": writer.partition, "embedding_index": action["source_row"]}
        saved_tokens = change["original_content_tokens"] - change["cleaned_content_tokens"]
        if text is None:
            writer.add_counts(removed=1, removed_tokens=saved_tokens)
        else:
            writer.add_counts(repaired=1, cut_tokens=saved_tokens)
    cleaned = pa.concat_tables([table, pa.Table.from_pylist(repaired_rows, table.schema)]).take(
        row_indices[row_indices >= 0]
    )
    stored_file = writer.write_table(
        "rows", cleaned, source.key_range, publish_directory, source.meta | {"tokens": token_count}
    )
    writer.write_table(
        "changes", pa.Table.from_pylist(changes, CHANGES), source.key_range, f"cleaned/changes/{writer.partition}"
    )
    writer.add_counts(documents=len(cleaned))
    return verify_changes(table, writer.corpus.read_table(stored_file), changes)


def _describe_change(row: dict[str, Any], text: str | None, settings: Settings) -> dict[str, Any]:
    """Return the change manifest's columns for `row`, whose new text is `text`, or None for a removal."""
    return {
        "url": row["url"],
        "text_sha256_after": None if text is None else compute_sha256(text),
        "original_metadata_json": json.dumps({name: row[name] for name in row if name != "text"}, ensure_ascii=False),
        "original_content_tokens": _count_content_tokens(row["text"], settings),
        "cleaned_content_tokens": 0 if text is None else _count_content_tokens(text, settings),
        "needs_reembedding": text is not None,
    }


def _get_content_tokenizer(settings: Settings) -> tuple[str, str]:
    """Return the embedding model's tokenizer and prompt, or `output.tokenizer` for the bundled embeddings."""
    if settings.clean.embedding_model == BUNDLED:
        return settings.output.tokenizer, ""
    return settings.clean.embedding_model, settings.clean.document_prompt or ""


def _count_content_tokens(text: str, settings: Settings) -> int:
    tokenizer_name, prompt = _get_content_tokenizer(settings)
    count_tokens = load_token_counter(tokenizer_name)
    # The trailing space of `prompt` is part of the first token of `text`.
    return count_tokens(prompt + text) - count_tokens(prompt.rstrip())
