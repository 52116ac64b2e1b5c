"""Evaluates the user's filters on a shard's rows."""

from collections.abc import Mapping

import pyarrow as pa

from finepdfs_assets.corpus.schema import PUBLISHED
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.condition_trial import validate_condition_cost
from finepdfs_assets.formats.sql import evaluate_condition, list_identifiers
from finepdfs_assets.stages.release.privacy.redact import redact_text
from finepdfs_assets.steps.release.rows import DUPLICATE_COLUMNS

REASON_PREFIX = "filter:"

type Filters = Mapping[str, str]
"""Name -> condition."""


def split_filters(filters: Filters) -> tuple[Filters, Filters]:
    """Return the filters that run before deduplication, and those that need its counts."""
    early: dict[str, str] = {}
    late: dict[str, str] = {}
    for name, condition in filters.items():
        (early if list_identifiers(condition).isdisjoint(DUPLICATE_COLUMNS) else late)[name] = condition
    return early, late


def validate_filters(filters: Filters, has_annotators: bool) -> None:
    """Raise `FinepdfsError` for an invalid filter. The columns of annotators are known only after they have run."""
    import polars as pl

    rows = pl.DataFrame(pa.Table.from_pylist([{}], PUBLISHED))
    for name, condition in filters.items():
        try:
            validate_condition_cost(condition, PUBLISHED)
            evaluate_condition(rows, condition)
        except FinepdfsError as error:
            if not (has_annotators and isinstance(error.__cause__, pl.exceptions.ColumnNotFoundError)):
                raise FinepdfsError(f"filters.{name}: {error}") from None


def apply_filters(writer: ShardWriter, rows: pa.Table, identities: pa.Table, filters: Filters) -> pa.Array:
    """Return whether each of `rows` passes. The ledger names the first filter, by name, that drops a row."""
    import polars as pl

    passes = pl.repeat(True, len(rows), eager=True)
    for name, condition in sorted(filters.items()) if len(rows) else ():
        frame = pl.DataFrame(rows.select(["id", *(list_identifiers(condition) & set(rows.column_names)) - {"id"}]))
        try:
            try:
                matches = evaluate_condition(frame, condition)
            except FinepdfsError:  # with all columns, the error lists them
                matches = evaluate_condition(pl.DataFrame(rows), condition)
        except FinepdfsError as error:
            raise FinepdfsError(f"filters.{name}: {redact_text(str(error))}") from None
        for row in identities.filter((passes & matches).to_arrow()).to_pylist():
            writer.record_exclusion(row, "dropped", REASON_PREFIX + name, condition)
        passes &= ~matches
    return passes.to_arrow()
