"""Reads Parquet and JSON Lines files, one row at a time."""

import io
import json
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.formats.expansion import RowBudget

CODECS = {"gz": "gzip", "zst": "zstd"}
MAX_ROW_CHARACTERS = 100_000_000
MAX_BATCH_ROWS = 128
MAX_BATCH_EXPANSION = 512  # a batch's rows times the compression ratio: a dictionary may repeat one huge value
CONVERSION_ERRORS = (ValueError, OverflowError, LookupError, pa.ArrowException)  # LookupError: an unknown time zone

Row = dict[str, Any]


def read_rows(
    stream: BinaryIO, name: str, columns: Container[str] | None = None, budget: RowBudget | None = None
) -> Iterator[Any]:
    """Yield each row, or a `DocumentError` for an invalid one. In Parquet, columns outside `columns` are None.

    `stream` must be seekable. Without `budget`, its own size limits how far it may expand.
    """
    suffix = name.rpartition(".")[2].lower()
    try:
        stored_bytes = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        budget = budget or RowBudget(stored_bytes)
        if suffix == "parquet":
            yield from _read_parquet_rows(stream, stored_bytes, columns, budget)
        else:
            content = pa.CompressedInputStream(stream, CODECS[suffix]) if suffix in CODECS else stream
            yield from _read_json_rows(content, budget)
    except DocumentError as error:
        yield error
    except (OSError, ValueError, OverflowError, pa.ArrowException) as error:
        yield DocumentError("unreadable", f"the file can't be read from here on ({error})")


def read_all_rows(path: Path, columns: Container[str] | None = None) -> Iterator[Any]:
    """Yield each row of `path`. Raise `FinepdfsError` at the first invalid one."""
    with path.open("rb") as stream:
        for row_number, row in enumerate(read_rows(stream, path.name, columns), 1):
            if isinstance(row, DocumentError):
                raise FinepdfsError(f"Can't read row {row_number} of {path}: {row.detail}.")
            yield row


def normalize_row_keys(row: Any, *required: str) -> Row:
    """Return `row` with lowercase, stripped aliases for its keys.

    Raise `DocumentError` if `row` is not an object, or lacks a `required` key.
    """
    if isinstance(row, DocumentError):
        raise row
    if not isinstance(row, dict):
        raise DocumentError("bad_row", "not a JSON object")
    values = {_normalize_column_name(name): value for name, value in row.items()} | row
    if missing_names := [name for name in required if name not in values]:
        raise DocumentError("bad_row", f"no `{missing_names[0]}` among {', '.join(row)}")
    return values


def iter_strings(value: Any) -> Iterator[str]:
    """Yield the strings in a row or a value, at any depth. Keys are omitted."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iter_strings(item)


def _read_parquet_rows(
    stream: BinaryIO, stored_bytes: int, columns: Container[str] | None, budget: RowBudget
) -> Iterator[Row | DocumentError]:
    reader = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    null_row = dict.fromkeys(reader.schema_arrow.names)
    selected_columns = [name for name in null_row if columns is None or _normalize_column_name(name) in columns]
    decoded_bytes = sum(reader.metadata.row_group(index).total_byte_size for index in range(reader.num_row_groups))
    batch_rows = max(1, min(MAX_BATCH_ROWS, MAX_BATCH_EXPANSION * stored_bytes // max(1, decoded_bytes)))
    for batch in reader.iter_batches(batch_rows, columns=selected_columns, use_threads=False):
        budget.consume_rows(len(batch), batch.nbytes)
        yield from _convert_batch(batch, null_row)


def _convert_batch(batch: pa.RecordBatch, null_row: Row) -> list[Row | DocumentError]:
    """Return the rows as Python values. A value that has no such form fails only its own row."""
    try:
        converted_batch = batch.cast(pa.schema(map(_to_microseconds, batch.schema)), safe=False)
        return [null_row | row for row in converted_batch.to_pylist()]
    except CONVERSION_ERRORS as error:
        if len(batch) == 1:
            return [DocumentError("bad_row", f"a value is invalid ({error})")]
        return [row for index in range(len(batch)) for row in _convert_batch(batch.slice(index, 1), null_row)]


def _to_microseconds(column: pa.Field) -> pa.Field:
    """Reduce a timestamp column to microseconds. pandas writes nanoseconds, which `datetime` can't represent."""
    return column.with_type(pa.timestamp("us", column.type.tz)) if pa.types.is_timestamp(column.type) else column


def _read_json_rows(stream: BinaryIO, budget: RowBudget) -> Iterator[Any]:
    lines = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
    while line := lines.readline(MAX_ROW_CHARACTERS):
        budget.consume_rows(1, len(line))
        if len(line) == MAX_ROW_CHARACTERS:
            while not line.endswith("\n") and (line := lines.readline(2**20)):
                budget.consume_rows(0, len(line))
            yield DocumentError("too_large", f"longer than {MAX_ROW_CHARACTERS:,} characters")
        elif not line.isspace():
            yield _parse_json_row(line)


def _parse_json_row(line: str) -> Any:
    try:
        line.encode()
        return json.loads(line, strict=False)
    except UnicodeEncodeError:
        return DocumentError("bad_row", "not UTF-8; save the file as UTF-8")
    except (ValueError, RecursionError) as error:
        return DocumentError("bad_row", f"not one JSON object on one line ({error})")


def _normalize_column_name(column: str) -> str:
    return column.strip().lower()
