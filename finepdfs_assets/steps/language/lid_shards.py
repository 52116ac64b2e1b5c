"""Assembles each document from its pages, identifies its language, and writes one row group per language."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from finepdfs_assets.corpus.document import Page
from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.fingerprint import compute_checksum, compute_fingerprint, compute_text_hash
from finepdfs_assets.corpus.keys import KeyRange
from finepdfs_assets.corpus.manifest import Manifest, Shard, ShardFile
from finepdfs_assets.corpus.schema import DOCUMENTS, build_page_columns, parse_extraction, parse_pages
from finepdfs_assets.corpus.source import get_source_label
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.formats.properties import is_file_stem
from finepdfs_assets.inference.text_quality import DECIMALS, score_document
from finepdfs_assets.pipeline.assets import (
    ColumnLineage,
    Metadata,
    plot_largest_counts,
)
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import ShardPlan, Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.postprocess import finish_pages
from finepdfs_assets.stages.language import identify_languages, resolve_language_models
from finepdfs_assets.stages.ocr.outcome import assemble_document
from finepdfs_assets.steps.extract import ROUTED_PDFS, TEXT_EXTRACTIONS
from finepdfs_assets.steps.extract.low_quality import measure_glyph_loss
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.checks import CHECKS
from finepdfs_assets.steps.ocr import OCR_EXTRACTIONS
from finepdfs_assets.steps.ocr.outcomes import read_outcomes
from finepdfs_assets.steps.takedown.hooks import create_takedown_matcher, exclude_copy, merge_shard_traces
from finepdfs_assets.steps.takedown.matcher import TakedownMatcher

PAGE_DERIVED_COLUMNS = (
    "text",
    "page_ends",
    "extraction_quality",
    "page_numbers",
    "language",
    "page_average_lid",
    "full_doc_lid",
    "per_page_languages",
    "extraction_quality",
)

Document = tuple[dict[str, Any], list[Page]]


class LidShards(Step):
    name = LID_SHARDS
    description = (
        "Whole documents: extracted and OCR pages merged and post-processed, with the language of each page "
        "and of the document."
    )
    scope = PartitionScope.SOURCE
    deps = (OCR_EXTRACTIONS,)
    version = 3
    schema = DOCUMENTS
    column_lineage = ColumnLineage(
        (RAW_PDFS, TEXT_EXTRACTIONS, ROUTED_PDFS),
        dict.fromkeys(PAGE_DERIVED_COLUMNS, ((TEXT_EXTRACTIONS, "pages"), (OCR_EXTRACTIONS, "text")))
        | {"pdf_sha1": ((RAW_PDFS, "digest"),)},
    )
    checks = CHECKS
    progress_label = "Identifying languages"
    shows_funnel = True

    def select_settings(self, settings: Settings, partition: str) -> Any:
        return settings.language.model_dump() | settings.quality.model_dump(include={"min_extraction_quality"})

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        return resolve_language_models(settings.language)

    def get_state(self, context: BuildContext, partition: str) -> str:
        """Return the value of the column `source`."""
        return get_source_label(partition, context.corpus.get_sources())

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        raw = build.get_upstream(RAW_PDFS)
        extractions = FileIndex(build.get_upstream(TEXT_EXTRACTIONS).get_files("extractions"))
        outcomes = FileIndex(build.get_upstream(OCR_EXTRACTIONS).get_files("outcomes"))
        screen = create_takedown_matcher(build)
        tasks = [
            Task(file.checksum, label_texts, file, build.state, screen=screen).set_weight(file.size)
            for file in raw.get_files("texts")
        ]
        for records in raw.get_files("records"):
            [extracted] = extractions[records.key_range]
            tasks.append(_create_pdf_task(records, extracted, outcomes, build.state, screen))
        shards = build.run_tasks(tasks)
        merge_shard_traces(build.corpus, shards)
        return {"languages": count_languages(shards)}

    def plan_shards(self, build: PartitionBuild) -> ShardPlan:
        record_files = FileIndex(build.get_upstream(RAW_PDFS).get_files("records"))
        screen = create_takedown_matcher(build)

        def create_tasks(shards: Sequence[Shard]) -> list[Task]:
            [extracted] = shards[0].get_files("extractions")
            [records] = record_files[extracted.key_range]
            outcomes = FileIndex(file for shard in shards[1:] for file in shard.get_files("outcomes"))
            return [_create_pdf_task(records, extracted, outcomes, build.state, screen)]

        return ShardPlan(create_tasks)

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        return {"languages": plot_largest_counts(manifest.summary["languages"])}


def _create_pdf_task(
    records: ShardFile, extracted: ShardFile, outcomes: FileIndex, source: str, screen: TakedownMatcher | None
) -> Task:
    arguments = (records, extracted, outcomes[records.key_range], source)
    return Task(records.key_range.name, label_pdfs, *arguments, screen=screen).set_weight(extracted.size)


def count_languages(shards: Iterable[Shard]) -> dict[str, int]:
    """Return the document count of each language in `shards`, largest first."""
    document_counts: defaultdict[str, int] = defaultdict(int)
    for file in (file for shard in shards for file in shard.get_files("documents")):
        for language, statistics in file.meta.items():
            document_counts[language] += statistics["documents"]
    return dict(sorted(document_counts.items(), key=lambda item: (-item[1], item[0])))


def describe_documents(table: pa.Table) -> dict[str, Any]:
    """Return the content hash, row count and text size of one language's `table`."""
    rows = (row for batch in table.to_batches(max_chunksize=64) for row in batch.to_pylist())
    hashed_rows = [[compute_checksum(row.pop("text").encode()), *row.values()] for row in rows]
    size = sum(table[name].nbytes for name in ("text", "metadata") if name in table.column_names)
    return {"content": compute_fingerprint(hashed_rows), "documents": len(table), "bytes": size}


@define_task("label_texts")
def label_texts(writer: ShardWriter, file: ShardFile, source: str, screen: TakedownMatcher | None) -> None:
    rows = writer.corpus.read_table(file).to_pylist()
    documents = (
        (
            row | {"missing_pages": 0, "source": source, "extraction_quality": score_document([row["text"]])},
            parse_pages(row),
        )
        for row in rows
    )
    _label_documents(writer, documents, file.key_range, screen)


@define_task("label_pdfs")
def label_pdfs(
    writer: ShardWriter,
    records: ShardFile,
    extractions: ShardFile,
    outcomes: tuple[ShardFile, ...],
    source: str,
    screen: TakedownMatcher | None,
) -> None:
    documents = _assemble_documents(writer, records, extractions, outcomes)
    _label_documents(writer, ((row | {"source": source}, pages) for row, pages in documents), records.key_range, screen)


def _assemble_documents(
    writer: ShardWriter, records: ShardFile, extractions: ShardFile, outcomes: tuple[ShardFile, ...]
) -> Iterator[Document]:
    rows_by_digest = defaultdict(list)
    for row in writer.corpus.read_table(records).to_pylist():
        rows_by_digest[row["digest"]].append(row)
    outcomes_by_digest = read_outcomes(writer.corpus, outcomes)
    for batch in writer.corpus.read_table(extractions).to_batches(max_chunksize=1):
        [extraction_row] = batch.to_pylist()
        if extraction_row["error"]:
            continue
        assembly = assemble_document(
            parse_extraction(extraction_row), outcomes_by_digest.get(extraction_row["digest"], [])
        )
        pages = finish_pages(assembly.pages) if assembly.outcome == "kept" else []
        quality = round(score_document([page.text for page in pages]) * measure_glyph_loss(assembly.pages), DECIMALS)
        for row in rows_by_digest[extraction_row["digest"]]:
            if assembly.outcome != "kept":
                writer.record_exclusion(row, assembly.outcome, assembly.reason, assembly.detail)
            elif not pages:
                writer.record_exclusion(row, "dropped", "no_text")
            else:
                is_truncated = row["is_truncated"] or extraction_row["salvaged"]
                row |= _describe_pdf(row, extraction_row) | {"extraction_quality": quality}
                yield row | {"is_truncated": is_truncated, "missing_pages": len(assembly.gaps)}, pages


def _describe_pdf(record: dict[str, Any], extraction: dict[str, Any]) -> dict[str, Any]:
    """Return the `PROPERTIES` columns. An extraction that an earlier release stored has no title and no date."""
    title = extraction.get("title")
    return {
        "pdf_sha1": record["digest"],
        "page_count": extraction["page_count"],
        "title": None if is_file_stem(title, record["url"]) else title,
        "pdf_created": extraction.get("pdf_created"),
    }


def _label_documents(
    writer: ShardWriter, documents: Iterable[Document], key_range: KeyRange, screen: TakedownMatcher | None
) -> None:
    rows_by_language = defaultdict(list)
    for row, pages in documents:
        row |= build_page_columns(pages)
        row |= {"text_hash": compute_text_hash(row["text"]), "characters": len(row["text"])}
        if exclude_copy(writer, screen, row):
            continue
        if (quality := row["extraction_quality"]) < writer.settings.quality.min_extraction_quality:
            writer.record_exclusion(row, "dropped", "garbled", f"its extraction_quality is {quality:.2f}")
            continue
        languages = identify_languages([page.text for page in pages], writer.settings.language)
        if languages.drop_reason:
            writer.record_exclusion(row, "dropped", languages.drop_reason)
            continue
        rows_by_language[languages.language].append(row | asdict(languages))
        writer.add_counts(
            documents=1, pages=len(pages), characters=len(row["text"]), missing_pages=row["missing_pages"]
        )
    row_groups: list[pa.Table] = []
    meta = {}
    for language, rows in sorted(rows_by_language.items()):
        table = pa.Table.from_pylist(rows, DOCUMENTS)
        meta[language] = describe_documents(table) | {"row_group": len(row_groups)}
        row_groups.append(table)
    if row_groups:
        writer.write_table("documents", row_groups, key_range, meta=meta)
