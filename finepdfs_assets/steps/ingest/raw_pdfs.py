"""Lists every input of a source, and sorts the PDFs into shards by their digest."""

from collections import Counter
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.document import InputRecord
from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.keys import ALL_KEYS, KeyRange
from finepdfs_assets.corpus.manifest import Manifest, Shard, ShardFile
from finepdfs_assets.corpus.schema import RECORDS
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.assets import (
    Metadata,
    TextBlock,
    describe_counts,
)
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.stages.ingest.crawl import is_crawl
from finepdfs_assets.stages.ingest.sources import SourceMissingError, SourcePart, list_parts, scan_source_part
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.ingest.inputs import HAS_PROPERTIES, store_inputs
from finepdfs_assets.steps.ingest.refetching import (
    RefetchRound,
    discard_taken_down,
    get_refetch_round,
    refetch_truncated,
)
from finepdfs_assets.steps.ingest.retention import (
    RetentionState,
    describe_retention,
    merge_previous_scans,
    warn_about_unchanged_retention,
)
from finepdfs_assets.steps.ingest.scan_tables import SCAN_PREFIX
from finepdfs_assets.steps.language.slices import filter_key_range
from finepdfs_assets.steps.takedown.hooks import has_unlisted_rows, merge_shard_traces, withhold_inputs, withhold_texts
from finepdfs_assets.steps.takedown.new_entries import trace_new_entries
from finepdfs_assets.steps.takedown.takedown_list import load_takedowns

PDFS_PER_SHARD = 500
BYTES_PER_SHARD = 512 * 2**20
PDFS_PER_SMALL_SHARD = 4  # a small source is still split, so that all cores of a laptop have work
MAX_SMALL_SHARD_COUNT = 32
RECORDS_PER_SORT = 500_000


@dataclass(frozen=True)
class RawPdfsState:
    """The inputs that make the step stale. In `select_settings`, a change to one would repeat every scan."""

    parts: list[SourcePart] | None
    """None while the source is unreachable."""
    nested_paths: tuple[str, ...]
    file_mb: int
    sample: float | None
    refetch: RefetchRound | None
    takedowns: str
    summary_version: int = 3
    """An increment rewrites the manifest, and repeats only the scans that `_is_scan_stale` selects."""


class RawPdfs(Step):
    name = RAW_PDFS
    description = "Every input of a source, with its digest and location. Only refetched PDFs are copied."
    scope = PartitionScope.SOURCE
    deps = ()
    schema = RECORDS
    progress_label = "Listing"
    job_name = "build_source"
    job_description = "Takes one source from its files to documents with a language."

    def get_state(self, context: BuildContext, partition: str) -> RawPdfsState:
        source, settings = context.corpus.get_sources()[partition], context.settings
        return RawPdfsState(
            parts=self._list_parts(context, partition),
            nested_paths=source.nested_paths,
            file_mb=settings.limits.file_mb,
            sample=settings.crawl.sample if is_crawl(source.location) else None,
            refetch=get_refetch_round(context.corpus, settings, source),
            takedowns=load_takedowns(context.corpus).version,
        )

    def _list_parts(self, context: BuildContext, partition: str) -> list[SourcePart] | None:
        source, manifest = context.corpus.get_sources()[partition], context.corpus.get_manifest(self.name, partition)
        try:
            parts = list_parts(source, context.settings)
        except SourceMissingError as error:
            if manifest is None:
                raise SourceMissingError(f"{error} To remove it: finepdfs sources --remove {partition}") from None
            parts = None
        if manifest:
            warn_about_unchanged_retention(context.progress, source, manifest, parts)
        return parts

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        state: RawPdfsState = build.state
        trace_new_entries(build.context)
        scans, retention = _scan_source(build, state)
        withhold_texts(build)
        truncated_files = [file for shard in scans for file in shard.get_files("truncated")]
        refetches = refetch_truncated(build, truncated_files, state.refetch) if state.refetch else []
        record_files = [file for shard in scans for file in shard.get_files("found")]
        record_files += [file for shard in refetches for file in shard.get_files("refetched")] or truncated_files
        counts: Counter[str] = Counter()
        for shard in (*scans, *refetches):
            counts.update({name: int(value) for name, value in shard.counts.items()})  # stored counts load as floats
        pdf_count = counts["pdfs"]
        shard_count = max(
            min(MAX_SMALL_SHARD_COUNT, pdf_count / PDFS_PER_SMALL_SHARD),
            pdf_count / PDFS_PER_SHARD,
            counts["pdf_bytes"] / BYTES_PER_SHARD,
        )
        key_ranges = ALL_KEYS.split(pdf_count / RECORDS_PER_SORT)
        build.run_tasks(
            [
                Task(
                    f"sort-{key_range.name}{state.takedowns}",
                    sort_records,
                    record_files,
                    key_range,
                    key_range.split(shard_count / len(key_ranges)),
                )
                for key_range in key_ranges
            ]
        )
        merge_shard_traces(build.corpus, build.shards)
        discard_taken_down(build.corpus)
        summary: dict[str, Any] = {name: counts[name] for name in ("inputs", "pdfs", "pdf_bytes")}
        summary |= {
            "takedowns": state.takedowns,
            "without": compute_fingerprint(state.nested_paths),
        } | retention.to_summary()
        outcomes = {
            name.removeprefix("refetch_"): count for name, count in counts.items() if name.startswith("refetch_")
        }
        return summary | {
            "truncated": sum(file.row_count for file in truncated_files),
            "refetch": dict(sorted(outcomes.items())),
        }

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        location = corpus.get_sources()[manifest.partition].location
        refetches = {f"refetch: {outcome}": count for outcome, count in manifest.summary.get("refetch", {}).items()}
        return {"location": TextBlock([location]), **describe_counts(manifest, "inputs"), **refetches}


def _scan_source(build: PartitionBuild, state: RawPdfsState) -> tuple[list[Shard], RetentionState]:
    if is_crawl(location := build.corpus.get_sources()[build.partition].location):
        from finepdfs_assets.steps.ingest.crawling import scan_crawl

        return scan_crawl(build, location), RetentionState()
    parts = state.parts or []
    tasks = [
        Task(f"{SCAN_PREFIX}{part.name}", scan_part, part, state.file_mb).set_weight(part.size + 1) for part in parts
    ]
    scans = build.run_tasks(tasks, is_stale=partial(_is_scan_stale, build.corpus))
    scans, retention = merge_previous_scans(build, state.parts, scans)
    if warning := describe_retention(build.corpus.get_sources()[build.partition], retention):
        build.context.progress.report_warning(warning)
    return scans, retention


def _is_scan_stale(corpus: Corpus, scan: Shard) -> bool:
    return any(HAS_PROPERTIES not in file.meta for file in scan.get_files("texts")) or has_unlisted_rows(corpus, scan)


@define_task("scan_part")
def scan_part(writer: ShardWriter, part: SourcePart, limit_mb: int) -> None:
    store_inputs(writer, part.name, scan_source_part(part, limit_mb))


@define_task("sort_records")
def sort_records(
    writer: ShardWriter, record_files: list[ShardFile], key_range: KeyRange, shard_ranges: list[KeyRange]
) -> None:
    tables = (
        withhold_inputs(writer, filter_key_range(writer.corpus.read_table(file), key_range)) for file in record_files
    )
    records = pa.concat_tables([RECORDS.empty_table(), *tables]).sort_by(
        [("digest", "ascending"), ("uid", "ascending")]
    )
    for shard_range in shard_ranges:
        if rows := filter_key_range(records, shard_range):
            writer.write_table("records", rows, shard_range, meta={"bytes": pc.sum(rows["size"]).as_py()})
            writer.add_counts(documents=len(rows))


def parse_record(row: dict[str, Any]) -> InputRecord:
    return InputRecord(**{field.name: row[field.name] for field in fields(InputRecord)})
