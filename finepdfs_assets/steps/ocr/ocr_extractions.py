"""Recognizes the pages that were routed to OCR, each once per corpus."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.document import InputRecord
from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.keys import KeyRange, get_key
from finepdfs_assets.corpus.manifest import Manifest, Shard, ShardFile
from finepdfs_assets.corpus.schema import parse_extraction
from finepdfs_assets.corpus.source import Source
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.pipeline.assets import (
    ColumnLineage,
    Metadata,
    describe_counts,
)
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import ShardPlan, Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.sources import read_records
from finepdfs_assets.stages.ocr.engines import create_engine
from finepdfs_assets.stages.ocr.engines.cpu import get_batch_index
from finepdfs_assets.stages.ocr.engines.server import ServerEngine
from finepdfs_assets.stages.ocr.outcome import Outcome, Status
from finepdfs_assets.steps.extract import ROUTED_PDFS, TEXT_EXTRACTIONS
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.ingest.availability import SourceAvailability
from finepdfs_assets.steps.ingest.raw_pdfs import parse_record
from finepdfs_assets.steps.ocr import OCR_EXTRACTIONS, PROGRESS_LABEL, recognition
from finepdfs_assets.steps.ocr.outcomes import OUTCOMES

PAGES_PER_CPU_TASK = 100
MAX_TASKS_PER_SHARD = 32
CHECKPOINT_INTERVAL_SECONDS = 60

Row = dict[str, Any]
PageKey = tuple[str, int]


@dataclass(frozen=True)
class ShardSlice:
    """One task's pages of a shard. A scanned book takes minutes on a CPU, so it is split over several workers."""

    index: int
    slice_count: int

    def contains_page(self, digest: str, number: int) -> bool:
        return (get_key(digest) + get_batch_index(number)) % self.slice_count == self.index


class OcrExtractions(Step):
    name = OCR_EXTRACTIONS
    description = (
        "The pages that were routed to OCR: their text, or why there is none and which engine would read them."
    )
    scope = PartitionScope.SOURCE
    deps = (TEXT_EXTRACTIONS,)
    schema = OUTCOMES
    column_lineage = ColumnLineage((ROUTED_PDFS,), {"number": ((ROUTED_PDFS, "routes"),)})
    progress_label = PROGRESS_LABEL

    def select_settings(self, settings: Settings, partition: str) -> Any:
        return _select_outcome_settings(settings) | {"reread": settings.ocr.reread}

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        return recognition.check_engine(settings) if partition is None else create_engine(settings).resolve_models()

    def get_state(self, context: BuildContext, partition: str) -> str:
        return context.graph.get_step(TEXT_EXTRACTIONS).get_state(context, partition)

    def needs_gpu(self, settings: Settings) -> bool:
        """Return False for an engine that can't be imported: the assets must load, and the preflight reports it."""
        try:
            return create_engine(settings).needs_gpu
        except FinepdfsError:
            return False

    def calls_model_server(self, settings: Settings) -> bool:
        return isinstance(create_engine(settings), ServerEngine)

    def create_warm_up(self, settings: Settings) -> Callable[[], object] | None:
        return partial(recognition.load_server_client, settings) if self.calls_model_server(settings) else None

    def build_partition(self, build: PartitionBuild) -> None:
        plan = self.plan_shards(build)
        tasks = [task for shard in build.get_upstream(TEXT_EXTRACTIONS).shards for task in plan.create_tasks([shard])]
        build.run_tasks(tasks, gpu=self.needs_gpu(build.settings), is_stale=plan.is_stale)

    def plan_shards(self, build: PartitionBuild) -> ShardPlan:
        settings, source = build.settings, build.corpus.get_sources()[build.partition]
        engine_fingerprint = compute_fingerprint(
            self.version, _select_outcome_settings(settings), self.resolve_models(settings, build.partition)
        )
        reusable_files = build.find_reusable_files("outcomes", all_sources=True, any_config=True)
        records = FileIndex(build.get_upstream(RAW_PDFS).get_files("records"))
        engine = create_engine(settings)
        availability = SourceAvailability.load(build)

        def create_tasks(shards: Sequence[Shard]) -> list[Task]:
            [shard], tasks = shards, []
            [file], page_count = shard.get_files("extractions"), shard.counts.get("ocr_pages", 0)
            cache_inputs: dict[str, Any] = {
                "source": source,
                "reusable_files": reusable_files[file.key_range],
                "availability": availability.select_key_range(file.key_range),
            }
            if not page_count or not (engine.is_enabled or cache_inputs["reusable_files"]):
                return []
            max_slice_count = MAX_TASKS_PER_SHARD if engine.is_cpu_bound else 1
            slice_count = min(max_slice_count, math.ceil(page_count / PAGES_PER_CPU_TASK))
            for index in range(slice_count):
                shard_slice = ShardSlice(index, slice_count)
                arguments = (file, records[file.key_range], shard_slice, engine_fingerprint, build.state)
                task = Task(f"{file.key_range.name}-{index}", recognize_shard, *arguments, **cache_inputs)
                tasks.append(task.set_weight(page_count / slice_count))
            return tasks

        return ShardPlan(create_tasks, availability.is_stale)

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        return describe_counts(manifest, "pages", "text_pages", "blank_pages", "waiting_pages")


def _select_outcome_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings that determine a page's outcome."""
    return settings.ocr.model_dump(include={"engine", *create_engine(settings).fingerprinted_settings})


@define_task("read_shard")
def recognize_shard(
    writer: ShardWriter,
    extractions: ShardFile,
    records: tuple[ShardFile, ...],
    shard_slice: ShardSlice,
    engine_fingerprint: str,
    attempt: str,
    source: Source,
    reusable_files: tuple[ShardFile, ...],
    availability: SourceAvailability,
) -> str | None:
    page_keys = {page for page in _iterate_routed_pages(writer.corpus, extractions) if shard_slice.contains_page(*page)}
    rows = _find_reusable_rows(writer, reusable_files, page_keys, engine_fingerprint, attempt)
    writer.add_counts(reused_pages=len(rows))
    pending_pages = defaultdict(list)
    for digest, number in sorted(page_keys - rows.keys()) if create_engine(writer.settings).is_enabled else ():
        pending_pages[digest].append(number)
    record_files = records if pending_pages else ()
    record_rows = {row["digest"]: row for file in record_files for row in writer.corpus.read_table(file).to_pylist()}
    pending_records = [parse_record(record_rows[digest]) for digest in pending_pages]
    deferred_digests = {record.digest for record in pending_records if availability.is_missing(record)}
    unread_pages: set[PageKey] = set()
    unsaved_rows: list[Row] = []
    saved_at = time.monotonic()
    try:
        for digest, outcome in _recognize_records(
            writer, source, pending_records, pending_pages, deferred_digests, unread_pages
        ):
            unsaved_rows.append(asdict(outcome) | {"digest": digest, "reader": engine_fingerprint, "attempt": attempt})
            rows[digest, outcome.number] = unsaved_rows[-1]
            writer.add_counts(worked_pages=1)
            if time.monotonic() - saved_at > CHECKPOINT_INTERVAL_SECONDS:
                _save_checkpoint(writer, unsaved_rows, extractions.key_range)
                unsaved_rows, saved_at = [], time.monotonic()
    except BaseException:
        _save_checkpoint(writer, unsaved_rows, extractions.key_range)
        raise
    writer.retry = any(row["transient"] and row["digest"] not in deferred_digests for row in rows.values())
    rows |= _select_best_rows(
        writer, reusable_files, unread_pages, engine_fingerprint, lambda row: not row["transient"]
    )
    for row in rows.values():
        writer.counts[f"{row['status']}_pages"] += 1
    writer.add_counts(pages=len(rows))
    writer.write_table(
        "outcomes", pa.Table.from_pylist([rows[page] for page in sorted(rows)], OUTCOMES), extractions.key_range
    )
    return availability.version if deferred_digests else None


def _iterate_routed_pages(corpus: Corpus, extractions: ShardFile) -> Iterator[PageKey]:
    table = corpus.read_table(extractions, ["digest", "routes", "salvaged", "ocr_pages"])
    for row in table.filter(pc.field("ocr_pages") > 0).to_pylist():
        routes = parse_extraction(row | {"pages": []}).routes
        yield from ((row["digest"], route.number) for route in routes if route.needs_ocr)


def _find_reusable_rows(
    writer: ShardWriter,
    reusable_files: Iterable[ShardFile],
    page_keys: set[PageKey],
    engine_fingerprint: str,
    attempt: str,
) -> dict[PageKey, Row]:
    """Return the stored outcomes that are still valid: text from any engine, and this engine's final outcomes."""
    should_reread = writer.settings.ocr.reread and create_engine(writer.settings).is_enabled

    def is_reusable(row: Row) -> bool:
        if row["reader"] != engine_fingerprint:
            return _is_recognized(row) and not should_reread
        return _is_recognized(row) or (not row["transient"] and row["attempt"] == attempt)

    return _select_best_rows(writer, reusable_files, page_keys, engine_fingerprint, is_reusable)


def _is_recognized(row: Row) -> bool:
    return row["status"] in (Status.TEXT, Status.BLANK)


def _select_best_rows(
    writer: ShardWriter,
    reusable_files: Iterable[ShardFile],
    page_keys: set[PageKey],
    engine_fingerprint: str,
    is_usable: Callable[[Row], bool],
) -> dict[PageKey, Row]:
    """Return the best usable outcome in `reusable_files` for each of `page_keys` that has one."""
    if not page_keys:
        return {}
    digest_filter = pc.field("digest").isin(pa.array({digest for digest, _ in page_keys}, pa.string()))
    rows = (
        row
        for file in reusable_files
        for row in writer.corpus.read_table(file).filter(digest_filter).to_pylist()
        if is_usable(row)
    )
    ranked_rows = sorted(
        rows, key=lambda row: (_is_recognized(row), row["reader"] == engine_fingerprint, row["reader"], row["text"])
    )
    return {page: row for row in ranked_rows if (page := (row["digest"], row["number"])) in page_keys}


def _recognize_records(
    writer: ShardWriter,
    source: Source,
    records: list[InputRecord],
    page_numbers: dict[str, list[int]],
    deferred_digests: set[str],
    unread_pages: set[PageKey],
) -> Iterator[tuple[str, Outcome]]:
    """Yield an outcome for each page, and add those of unreadable PDFs to `unread_pages`.

    The PDFs in `deferred_digests` are not read.
    """
    unavailable = [(digest, DocumentError("unreadable", "the file is missing")) for digest in sorted(deferred_digests)]
    records = [record for record in records if record.digest not in deferred_digests]

    def read_pdfs() -> Iterator[recognition.RoutedPdf]:
        for record, data in read_records(source, records, writer.settings, writer.corpus.storage):
            if isinstance(data, DocumentError):
                unavailable.append((record.digest, data))
            else:
                yield recognition.RoutedPdf(record.digest, data, page_numbers[record.digest])

    if records:
        with recognition.start_engine_server(writer.settings, keep_alive=True) as server_settings:
            yield from recognition.recognize_pdfs(read_pdfs(), server_settings)
    for digest, error in unavailable:
        for number in page_numbers[digest]:
            unread_pages.add((digest, number))
            yield digest, Outcome(number, Status.WAITING, reason=error.reason, detail=error.detail, transient=True)


def _save_checkpoint(writer: ShardWriter, rows: list[Row], key_range: KeyRange) -> None:
    """Commit `rows` before their shard, so that the next run can reuse them if this one is interrupted."""
    if rows:
        checkpoint_writer = ShardWriter(writer.corpus, writer.settings, writer.step, writer.partition)
        file = checkpoint_writer.write_table("outcomes", pa.Table.from_pylist(rows, OUTCOMES), key_range)
        checkpoint_writer.commit_shard("saved", compute_fingerprint(file), "", None)
