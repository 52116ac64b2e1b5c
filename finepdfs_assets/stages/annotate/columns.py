"""Validates the frame that an annotator returns, and converts it to the types that datasets may have."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from finepdfs_assets.errors import FinepdfsError

if TYPE_CHECKING:
    import polars as pl


def select_new_columns(result: object, rows: pl.DataFrame, reserved_names: Collection[str]) -> pa.Table:
    """Return the columns that `result` adds to `rows`. It may repeat unchanged ones, as `with_columns` does."""
    import polars as pl

    if not isinstance(result, pl.DataFrame):
        raise FinepdfsError(f"It must return a Polars DataFrame, and returned a {type(result).__name__}.")
    if len(result) != len(rows):
        raise FinepdfsError(
            f"It must return one row for each input row, and returned {len(result):,} rows for {len(rows):,}."
        )
    new_columns = [column for column in result if not (column.name in rows and column.equals(rows[column.name]))]
    if not new_columns:
        raise FinepdfsError("It returned no new column.")
    for column in new_columns:
        if column.name in reserved_names:
            raise FinepdfsError(
                f"It returned {column.name}, which is a built-in column. Name a new column with .alias(), and keep "
                "the order of the rows."
            )
        if column.dtype == pl.Object:
            raise FinepdfsError(f"Its column {column.name} holds Python objects. Give it a Polars type.")
    table = pl.DataFrame(new_columns).to_arrow(compat_level=pl.CompatLevel.oldest())
    try:
        return table.cast(pa.schema((field.name, _to_json_type(field.type, field.name)) for field in table.schema))
    except pa.ArrowException as error:
        raise FinepdfsError(f"Its columns can't be stored: {error}") from None


def unify_schemas(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """Return a schema to which all batches can be cast. A batch of nulls, or of whole numbers, has a narrower type."""
    if different := next((schema for schema in schemas if set(schema.names) != set(schemas[0].names)), None):
        raise FinepdfsError(
            f"It must always return the same columns, and returned {schemas[0].names} and {different.names}."
        )
    try:
        return pa.unify_schemas(schemas, promote_options="permissive") if schemas else pa.schema([])
    except pa.ArrowException as error:
        raise FinepdfsError(f"It must always return the same types. {error}") from None


def _to_json_type(data_type: pa.DataType, column: str) -> pa.DataType:
    """Return the nearest type that JSON has, because change manifests and exports hold rows as JSON."""
    types = pa.types
    if types.is_struct(data_type):
        return pa.struct([(field.name, _to_json_type(field.type, column)) for field in data_type])
    if types.is_large_list(data_type) or types.is_fixed_size_list(data_type):
        return pa.list_(_to_json_type(data_type.value_type, column))
    if types.is_decimal(data_type) or types.is_float16(data_type):
        return pa.float64()
    if types.is_large_string(data_type) or types.is_dictionary(data_type) or types.is_temporal(data_type):
        return pa.string()
    if any(test(data_type) for test in (types.is_integer, types.is_floating, types.is_boolean, types.is_null)):
        return data_type
    raise FinepdfsError(f"Its column {column} has the type {data_type}, which can't be redacted or written as JSON.")
