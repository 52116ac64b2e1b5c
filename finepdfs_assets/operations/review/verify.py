"""Verifies, from the published files only, that `full` and the plan produce `cleaned` and that it is complete."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from finepdfs_assets.corpus.fingerprint import compute_checksum
from finepdfs_assets.corpus.storage import Storage
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool import InProcessPool, Pool
from finepdfs_assets.steps.clean.release_files import CHECKPOINT_PATH, CONTRACT_PATH, PLAN_PATH, format_plan_line
from finepdfs_assets.steps.clean.verification import verify_changes

FileEntry = Mapping[str, Any]
"""The `file`, `checksum` and `rows` of a published file."""
CHECKSUMMED_DIRECTORIES = ("full/data", "cleaned/data", "cleaned/changes")
MIN_POOL_ROWS = 5000
"""With fewer rows than this, verification takes less time than starting a worker."""


@dataclass(frozen=True)
class VerificationResult:
    problems: list[str]
    source_rows: int = 0
    removed: int = 0
    repaired: int = 0


@dataclass(frozen=True)
class BatchResult:
    problems: list[str] = field(default_factory=list)
    plan: str = ""


class _InvalidFileError(Exception):
    """A published file is missing, or its checksum differs from the recorded one."""


def verify_release(storage: Storage, pool: Pool) -> VerificationResult:
    if storage.get_entry(f"datasets/cleaned/{CHECKPOINT_PATH}") is None:
        raise FinepdfsError(
            f"{storage.uri} has no finished cleaned copy: {CHECKPOINT_PATH} is missing. Run `finepdfs build`."
        )
    try:
        return _verify_files(storage, pool)
    except _InvalidFileError as error:
        return VerificationResult([str(error)])
    except (ValueError, LookupError, TypeError) as error:  # the checkpoint has no checksum, so it may be malformed
        return VerificationResult([f"cleaned/{CHECKPOINT_PATH} is damaged ({error!r})"])


def _verify_files(storage: Storage, pool: Pool) -> VerificationResult:
    checkpoint = json.loads(storage.read(f"datasets/cleaned/{CHECKPOINT_PATH}"))
    contract_entry = {"file": f"cleaned/{CONTRACT_PATH}", "checksum": checkpoint["contract_checksum"]}
    contract = json.loads(_read_verified_file(storage, contract_entry))
    plan_entry = {"file": f"cleaned/{PLAN_PATH}", "checksum": contract["plan_checksum"]}
    plan = _read_verified_file(storage, plan_entry).decode()
    problems = []
    if checkpoint["status"] != "complete":
        problems.append(f"The copy is incomplete: failed checks withhold {', '.join(checkpoint['withheld_languages'])}")
    batch_entries = [
        (source, batch.get("rows"), batch.get("changes"))
        for source, batch in zip(contract["source"], checkpoint["batches"], strict=True)
    ]
    expected_paths = {f"datasets/{entry['file']}" for batch in batch_entries for entry in batch if entry}
    actual_paths = (
        entry.path for directory in CHECKSUMMED_DIRECTORIES for entry in storage.list_entries(f"datasets/{directory}")
    )
    problems += [
        f"{path} is not part of the release" for path in actual_paths if path not in expected_paths and "/." not in path
    ]
    row_count = sum(source["rows"] for source in contract["source"])
    calls = [partial(verify_batch, storage, *batch) for batch in batch_entries]
    results = dict((pool if row_count >= MIN_POOL_ROWS else InProcessPool()).run_calls(calls))
    problems += [problem for index in sorted(results) for problem in results[index].problems]
    if not problems and plan != "".join(results[index].plan for index in sorted(results)):
        problems.append(f"cleaned/{PLAN_PATH} and cleaned/changes list different changes")
    actions = [json.loads(line)["action"] for line in plan.splitlines()]
    return VerificationResult(problems, row_count, actions.count("remove"), actions.count("repair"))


def verify_batch(
    storage: Storage, source: FileEntry, cleaned: FileEntry | None, changes: FileEntry | None
) -> BatchResult:
    try:
        source_bytes = _read_verified_file(storage, source)
        cleaned_bytes = _read_verified_file(storage, cleaned) if cleaned else None
        change_rows = _parse_parquet(_read_verified_file(storage, changes)).to_pylist() if changes else []
    except _InvalidFileError as error:
        return BatchResult([str(error)])
    if cleaned_bytes == source_bytes and not change_rows:
        return BatchResult()
    source_table = _parse_parquet(source_bytes)
    cleaned_table = _parse_parquet(cleaned_bytes) if cleaned_bytes else source_table.slice(0, 0)
    problems = verify_changes(source_table, cleaned_table, change_rows)
    return BatchResult(
        [f"{source['file']}: {problem}" for problem in problems], "".join(map(format_plan_line, change_rows))
    )


def _read_verified_file(storage: Storage, entry: FileEntry) -> bytes:
    if ".." in entry["file"].split("/"):
        raise _InvalidFileError(f"{entry['file']} is outside the datasets directory")
    try:
        data = storage.read(f"datasets/{entry['file']}")
    except FileNotFoundError:
        raise _InvalidFileError(f"{entry['file']} is missing") from None
    if compute_checksum(data) != entry["checksum"]:
        raise _InvalidFileError(f"{entry['file']} was altered after it was published")
    return data


def _parse_parquet(data: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
