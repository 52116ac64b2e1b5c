"""Routes and extracts each distinct PDF once per corpus, in a process of its own."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_jsonable_python

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.schema import EXTRACTIONS, build_extraction_columns
from finepdfs_assets.corpus.source import RETRIES_FILE, Source
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.execution.isolation import get_worker_sandbox
from finepdfs_assets.pipeline.assets import (
    Asset,
    BarChart,
    ColumnLineage,
    Metadata,
    describe_counts,
)
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.files import DAMAGED_RECORD
from finepdfs_assets.stages.ingest.sources import SourceMissingError, read_records
from finepdfs_assets.steps.extract import PROGRESS_LABEL, ROUTED_PDFS, TEXT_EXTRACTIONS
from finepdfs_assets.steps.extract.checks import CHECKS
from finepdfs_assets.steps.extract.reading import load_engine, read_pdf, resolve_extraction_models
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.ingest.availability import SourceAvailability
from finepdfs_assets.steps.ingest.missing_inputs import list_reachable_parts
from finepdfs_assets.steps.ingest.raw_pdfs import parse_record
from finepdfs_assets.steps.ingest.scan_tables import read_rows
from finepdfs_assets.steps.language import LID_SHARDS

BYTES_PER_PDF = 300_000  # the fixed cost of a PDF in a task's weight, which is in bytes
ROUTING_COLUMNS = ("routes", "page_count", "ocr_pages")
OUTDATED = "outdated"
"""The `attempt` of a row that is kept only because its PDF can't be read. It is never reused for a readable PDF."""


class TextExtractions(Step):
    name = TEXT_EXTRACTIONS
    description = "The text of every page that needs no OCR. Identical bytes are extracted once per corpus."
    scope = PartitionScope.SOURCE
    deps = (RAW_PDFS,)
    version = 4
    schema = pa.schema([field for field in EXTRACTIONS if field.name not in ROUTING_COLUMNS])
    column_lineage = ColumnLineage(copied_from=(RAW_PDFS,))
    by_products = (
        Asset(
            ROUTED_PDFS,
            "For every page: its own text or OCR, the probability, and the reason.",
            pa.schema([EXTRACTIONS.field(name) for name in ("digest", *ROUTING_COLUMNS)]),
            column_lineage,
        ),
    )
    checks = CHECKS
    progress_label = PROGRESS_LABEL

    def select_settings(self, settings: Settings, partition: str) -> Any:
        return {"extract": settings.extract, "route": settings.route}

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        return resolve_extraction_models(settings)

    def get_state(self, context: BuildContext, partition: str) -> str:
        """Return the attempt id. A failure is reused until the limits change or the user requests a retry."""
        return compute_fingerprint(context.settings.limits, context.corpus.read_json(RETRIES_FILE))

    def build_partition(self, build: PartitionBuild) -> None:
        source = build.corpus.get_sources()[build.partition]
        reusable_files = build.find_reusable_files("extractions", all_sources=True)
        stored_files = build.find_reusable_files("extractions", any_config=True)
        document_files = FileIndex(
            file
            for shard in build.corpus.list_shards(LID_SHARDS, build.partition)
            for file in shard.get_files("documents")
        )
        availability, has_new_settings = SourceAvailability.load(build), self._has_new_settings(build)
        build.run_tasks(
            [
                Task(
                    records.key_range.name,
                    extract_shard,
                    records,
                    build.state,
                    source=source,
                    reusable_files=reusable_files[records.key_range],
                    stored_files=stored_files[records.key_range],
                    document_files=document_files[records.key_range],
                    availability=availability.select_key_range(records.key_range),
                    has_new_settings=has_new_settings,
                ).set_weight(records.meta["bytes"] + records.row_count * BYTES_PER_PDF)
                for records in build.get_upstream(RAW_PDFS).get_files("records")
            ],
            is_stale=availability.is_stale,
        )

    def create_warm_up(self, settings: Settings) -> Callable[[], object]:
        return partial(_load_parser, settings)

    def _has_new_settings(self, build: PartitionBuild) -> bool:
        """Return whether the settings changed under one step version. A release may add settings or move defaults."""
        if not (manifest := build.corpus.get_manifest(self.name, build.partition)):
            return False
        config_fingerprint = compute_fingerprint(self.name, self.version, manifest.settings, manifest.models)
        is_same_version = any(shard.config_fingerprint == config_fingerprint for shard in manifest.shards)
        return is_same_version and manifest.settings != to_jsonable_python(
            self.select_settings(build.settings, build.partition)
        )

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        if asset_name == self.name:
            return describe_counts(manifest, "pages", "salvaged")
        names = sorted({name for shard in manifest.shards for name in shard.counts if name.startswith("route_")})
        routes = {name.removeprefix("route_"): manifest.sum_counts(name) for name in names}
        return describe_counts(manifest, "pages") | {"routes": BarChart(routes)}


def _load_parser(settings: Settings) -> None:
    get_worker_sandbox(settings.limits).call_function(load_engine)


@define_task("extract_shard")
def extract_shard(
    writer: ShardWriter,
    file: ShardFile,
    attempt: str,
    source: Source,
    reusable_files: tuple[ShardFile, ...],
    stored_files: tuple[ShardFile, ...],
    document_files: tuple[ShardFile, ...],
    availability: SourceAvailability,
    has_new_settings: bool,
) -> str | None:
    """Extract the PDFs of the records in `file`. Return the version of `availability` if some were deferred."""
    records = writer.corpus.read_table(file).to_pylist()
    results = _read_reusable_rows(writer, reusable_files, {row["digest"] for row in records}, attempt)
    writer.add_counts(reused=len(results))
    read_errors: dict[str, DocumentError] = {}
    sandbox = get_worker_sandbox(writer.settings.limits)
    pending_records = {row["digest"]: parse_record(row) for row in records if row["digest"] not in results}
    for record, data in read_records(source, pending_records.values(), writer.settings, writer.corpus.storage):
        if isinstance(data, DocumentError):
            read_errors[record.digest] = data
            continue
        try:
            columns = build_extraction_columns(sandbox.call_function(read_pdf, data, writer.settings))
            writer.add_counts(extracted=1, worked_pages=columns["page_count"])
        except DocumentError as error:
            detail = error.detail.encode(errors="replace").decode()
            columns = {"error": error.reason, "detail": detail, "attempt": attempt}
        results[record.digest] = columns | {"digest": record.digest}
    unread_digests = {digest for digest, error in read_errors.items() if error.reason != DAMAGED_RECORD}
    deferred_digests = {digest for digest in unread_digests if availability.is_missing(pending_records[digest])}
    writer.retry = unread_digests != deferred_digests
    fallback_digests = unread_digests - deferred_digests if has_new_settings else unread_digests
    for digest, row in _read_fallback_rows(writer, stored_files, fallback_digests, attempt).items():
        results[digest] = row
        del read_errors[digest]
    _check_discarded_text(
        writer, source, stored_files + document_files, unread_digests & read_errors.keys(), deferred_digests
    )
    for row in records:
        if read_error := read_errors.get(row["digest"]):
            writer.record_exclusion(
                row,
                "failed" if read_error.reason == DAMAGED_RECORD else "waiting",
                read_error.reason,
                read_error.detail,
            )
        elif (result := results[row["digest"]]).get("error"):
            writer.record_exclusion(row, "failed", result["error"], result["detail"])
        else:
            writer.add_counts(
                documents=1, pages=result["page_count"], ocr_pages=result["ocr_pages"], salvaged=result["salvaged"]
            )
            for page in result["routes"]:
                writer.counts[f"route_{page['route']}"] += 1
    writer.write_table(
        "extractions",
        pa.Table.from_pylist([results[digest] for digest in sorted(results)], EXTRACTIONS),
        file.key_range,
    )
    return availability.version if deferred_digests else None


def _read_fallback_rows(
    writer: ShardWriter, files: Iterable[ShardFile], digests: set[str], attempt: str
) -> dict[str, dict[str, Any]]:
    """Return a row of any configuration for each of `digests`, marked `OUTDATED`. Text is preferred to a failure."""
    is_selected = pc.field("digest").isin(pa.array(digests, pa.string()))
    rows = (row for file in files if digests for row in writer.corpus.read_table(file).filter(is_selected).to_pylist())
    return {
        row["digest"]: row | {"attempt": OUTDATED}
        for row in sorted(rows, key=lambda row: (not row["error"], row["attempt"] != OUTDATED))
        if (
            row["attempt"] in (attempt, OUTDATED) if row["error"] else row["page_count"] <= writer.settings.limits.pages
        )
    }


def _check_discarded_text(
    writer: ShardWriter,
    source: Source,
    stored_files: Iterable[ShardFile],
    unread_digests: set[str],
    deferred_digests: set[str],
) -> None:
    """Raise if this shard would discard the text of a PDF that is missing from `source`. Other PDFs can wait."""
    rows = read_rows(writer.corpus, stored_files if unread_digests else (), ["digest", "error"])
    discarded_digests = {row["digest"] for row in rows if row["digest"] in unread_digests and not row.get("error")}
    if discarded_digests & deferred_digests or (
        discarded_digests and list_reachable_parts(source, writer.settings) is None
    ):
        raise SourceMissingError(
            f"The source {source.name} ({source.location}) is gone, or files of it are. New settings, or damage under "
            "stages/, require those PDFs again. Bring it back, revert the settings, or drop their documents: "
            f"finepdfs build --drop-missing {source.name}"
        )


def _read_reusable_rows(
    writer: ShardWriter, reusable_files: Iterable[ShardFile], digests: set[str], attempt: str
) -> dict[str, dict[str, Any]]:
    """Return digest -> stored row, for those of `digests` that need not be extracted again."""
    results: dict[str, dict[str, Any]] = {}
    for file in reusable_files:
        pending_digests = pa.array(digests - results.keys(), pa.string())
        matches = pc.is_in(writer.corpus.read_table(file, ["digest"])["digest"], pending_digests)
        for row in writer.corpus.read_table(file).filter(matches).to_pylist() if pc.any(matches).as_py() else ():
            is_valid = row["attempt"] == attempt if row["error"] else row["page_count"] <= writer.settings.limits.pages
            if is_valid and row["attempt"] != OUTDATED:
                results[row["digest"]] = row
    return results
