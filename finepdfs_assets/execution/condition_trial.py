"""Tries a user's SQL condition in a child process, because some make Polars hang or abort the process."""

import string
from contextlib import suppress
from functools import cache

import pyarrow as pa

from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.execution.isolation import SandboxProcess
from finepdfs_assets.formats.sql import create_condition_error, evaluate_condition, may_be_expensive

TRIAL_TIMEOUT_SECONDS = 10
TRIAL_MEMORY_MB = 500


@cache
def validate_condition_cost(condition: str, schema: pa.Schema) -> None:
    """Raise `FinepdfsError` if `condition` exceeds the limits on one row of `schema`. Other errors are ignored."""
    if not may_be_expensive(condition):
        return
    try:
        with SandboxProcess(TRIAL_TIMEOUT_SECONDS, TRIAL_MEMORY_MB) as sandbox:
            sandbox.call_function(_evaluate_sample_row, condition, schema)
    except DocumentError:
        limits = f"{TRIAL_TIMEOUT_SECONDS} s or {TRIAL_MEMORY_MB} MB"
        raise create_condition_error(condition, f"needs over {limits} for one row. Simplify it.") from None


def _evaluate_sample_row(condition: str, schema: pa.Schema) -> None:
    import polars as pl

    row = {field.name: string.printable for field in schema if field.type in (pa.string(), pa.large_string())}
    with suppress(FinepdfsError):
        evaluate_condition(pl.DataFrame(pa.Table.from_pylist([row], schema)), condition)
