"""Retains the inputs of a source after a mass disappearance of its files, until the user confirms their removal.

Retained inputs are stored in scan shards of their own, so later steps and takedowns treat them like any other input.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.manifest import Manifest, Shard, ShardFile
from finepdfs_assets.corpus.schema import EXTRACTIONS, LEDGER
from finepdfs_assets.corpus.source import Source
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.stages.ingest.sources import SourcePart
from finepdfs_assets.steps.extract import TEXT_EXTRACTIONS
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.ingest.missing_inputs import find_missing_inputs, list_reachable_parts
from finepdfs_assets.steps.ingest.scan_tables import (
    SCAN_PREFIX,
    count_inputs,
    get_scan_shards,
    is_retained,
    list_input_files,
)

MAX_REMOVED_FRACTION = 0.1
MIN_REMOVAL_LIMIT = 10
MAX_REMOVAL_LIMIT = 1000
CONFIRMED_LISTING = "confirmed_listing"
"""The summary key for the fingerprint of the listing whose missing inputs the next build removes."""


@dataclass(frozen=True)
class RetentionState:
    """The part of a `raw_pdfs` summary that describes missing inputs."""

    is_out_of_reach: bool = False
    retained_count: int = 0
    """Inputs that are stored although the last successful listing lacked their files."""
    removed_count: int = 0
    """Inputs that were removed with their files since the last confirmation."""
    listing: str = ""
    """The fingerprint of the listing, if inputs are retained or the source is out of reach."""

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        return cls(**{f.name: manifest.summary[f.name] for f in fields(cls) if f.name in manifest.summary})

    def to_summary(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


def is_mass_disappearance(missing_count: int, total_count: int) -> bool:
    limit = min(max(MIN_REMOVAL_LIMIT, MAX_REMOVED_FRACTION * total_count), MAX_REMOVAL_LIMIT, total_count / 2)
    return missing_count > limit


def confirm_removal(corpus: Corpus, source: Source) -> None:
    """Make the next build remove the missing inputs of `source`, unless its listing changes before that."""
    if manifest := corpus.get_manifest(RAW_PDFS, source.name):
        summary = manifest.summary | {
            CONFIRMED_LISTING: compute_fingerprint(list_reachable_parts(source, corpus.load_settings()))
        }
        corpus.commit_manifest(replace(manifest, fingerprint="", summary=summary))


def describe_retention(source: Source, state: RetentionState) -> str | None:
    """Return the warning that every build repeats while inputs of `source` are missing."""
    if state.is_out_of_reach:
        return (
            f"The source {source.name} ({source.location}) is gone, or holds no inputs. Its documents stay. "
            f"If it was moved, build the new path; to drop it: finepdfs sources --remove {source.name}"
        )
    if state.retained_count:
        return (
            f"The corpus keeps {_describe_inputs(state.retained_count, source)}. "
            f"To confirm the removal: finepdfs build --drop-missing {source.name} "
            "(in the UI, `drop_missing` of the job build_everything)"
        )
    return None


def warn_about_unchanged_retention(
    progress: Progress, source: Source, manifest: Manifest, parts: list[SourcePart] | None
) -> None:
    """Warn again if `manifest` was built from `parts`, since such a build has no other work for `source`."""
    state = RetentionState.from_manifest(manifest)
    warning = describe_retention(source, state)
    if warning and CONFIRMED_LISTING not in manifest.summary and state.listing == compute_fingerprint(parts):
        progress.report_warning(warning)


def merge_previous_scans(
    build: PartitionBuild, parts: list[SourcePart] | None, scans: list[Shard]
) -> tuple[list[Shard], RetentionState]:
    """Compare `scans` with the previous build, and return the scan shards to publish, which `build` then holds."""
    manifest, listing = build.corpus.get_manifest(build.step_name, build.partition), compute_fingerprint(parts)
    if manifest is None:
        _check_stored_extractions(build, scans)
        return scans, RetentionState()
    previous_scans, previous_state = get_scan_shards(manifest), RetentionState.from_manifest(manifest)
    is_confirmed = manifest.summary.get(CONFIRMED_LISTING) == listing
    unreachable_state = replace(previous_state, is_out_of_reach=count_inputs(previous_scans) > 0, listing=listing)
    if parts is None and not is_confirmed:
        return build.keep_shards(SCAN_PREFIX), unreachable_state

    missing = find_missing_inputs(build, previous_scans, scans, is_confirmed)
    missing_count = sum(len(uids) for _, uids in missing)
    failed_uids = _read_failed_uids(build) if missing else set()  # they have no text to protect
    removed_count = previous_state.removed_count + sum(uid not in failed_uids for _, uids in missing for uid in uids)
    total_count = previous_state.removed_count + max(0, count_inputs(previous_scans) - len(failed_uids))
    is_protected = any(is_retained(shard) for shard, _ in missing) or is_mass_disappearance(removed_count, total_count)
    if is_confirmed or not missing or not is_protected:
        if missing:
            build.context.progress.report_warning(
                f"Removed {_describe_inputs(missing_count, build.corpus.get_sources()[build.partition])}."
            )
        return scans, RetentionState(removed_count=0 if is_confirmed else removed_count)
    if not count_inputs(scans):
        return _restore_previous_scans(build, scans), unreachable_state
    state = RetentionState(retained_count=missing_count, removed_count=previous_state.removed_count, listing=listing)
    return scans + _store_retained_inputs(build, missing), state


def _read_failed_uids(build: PartitionBuild) -> set[str]:
    shards = (
        shard for shard in build.corpus.list_shards(TEXT_EXTRACTIONS, build.partition) if "failed" in shard.ledger
    )
    ledger = build.corpus.read_tables(list_input_files(shards, ["ledger"]), LEDGER, ["uid", "outcome"])
    return set(ledger["uid"].filter(pc.equal(ledger["outcome"], "failed")).to_pylist())


def _check_stored_extractions(build: PartitionBuild, scans: list[Shard]) -> None:
    """Raise if the `raw_pdfs` manifest is lost, and `scans` lack so many PDFs that it may have retained them."""
    files = list_input_files(build.corpus.list_shards(TEXT_EXTRACTIONS, build.partition), ["extractions"])
    stored_count = len(build.corpus.read_tables(files, EXTRACTIONS, ["digest"])["digest"].unique())
    if is_mass_disappearance(stored_count - count_inputs(scans), stored_count):
        raise FinepdfsError(
            f"The raw_pdfs manifest of {build.partition} is missing or damaged, and the source now has "
            f"{count_inputs(scans):,} of its {stored_count:,} PDFs. Restore the manifest or the PDFs, or remove the "
            f"source and add it again: finepdfs sources --remove {build.partition}"
        )


def _restore_previous_scans(build: PartitionBuild, scans: list[Shard]) -> list[Shard]:
    """Replace `scans`, which found no input, with those of the previous build. A transient read error is retried."""
    build.shards = []
    build.keep_shards(SCAN_PREFIX)
    if any(shard.retry for shard in scans):
        build.shards[0] = replace(build.shards[0], retry=True)
    return list(build.shards)


def _store_retained_inputs(build: PartitionBuild, missing: list[tuple[Shard, list[str]]]) -> list[Shard]:
    unchanged, tasks = [], []
    for shard, uids in missing:
        if is_retained(shard) and len(uids) == count_inputs([shard]):
            unchanged.append(replace(shard, retry=False))
        else:
            tasks.append(Task(shard.name, copy_missing_inputs, list_input_files([shard]), uids))
    build.shards += unchanged
    return unchanged + build.run_cpu_tasks(tasks)


@define_task("copy_missing_inputs")
def copy_missing_inputs(writer: ShardWriter, files: Sequence[ShardFile], uids: list[str]) -> None:
    """Store the rows of `files` that have one of `uids`."""
    selected_uids = set(uids)  # `pc.is_in` would hash them again for each file
    for file in files:
        mask = [uid in selected_uids for uid in writer.corpus.read_table(file, ["uid"])["uid"].to_pylist()]
        if not (row_count := sum(mask)):
            continue
        if row_count == file.row_count:
            writer.files.append(file)
        else:
            writer.write_table(
                file.table, writer.corpus.read_table(file).filter(pa.array(mask)), file.key_range, meta=file.meta
            )
        writer.add_counts(inputs=row_count, retained_inputs=row_count)
        if file.table == "texts":
            writer.add_counts(documents=row_count)
        else:
            sizes = writer.corpus.read_table(writer.files[-1], ["size"])["size"]
            writer.add_counts(pdfs=row_count, pdf_bytes=pc.sum(sizes).as_py())


def _describe_inputs(count: int, source: Source) -> str:
    subject = "document whose file is" if count == 1 else "documents whose files are"
    return f"{count:,} {subject} no longer in {source.location}"
