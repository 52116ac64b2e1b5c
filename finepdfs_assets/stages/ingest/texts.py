"""Imports the text rows of Parquet and JSON Lines files, such as published FinePDFs shards."""

import hashlib
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

from finepdfs_assets.corpus.document import (
    IMPORTED_EXTRACTOR,
    InputRecord,
    Page,
    RejectedInput,
    TextRecord,
    are_offsets_valid,
    split_pages,
)
from finepdfs_assets.corpus.storage import Entry, Storage
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.formats.expansion import RowBudget
from finepdfs_assets.formats.properties import normalize_date, normalize_title
from finepdfs_assets.formats.rows import Row, normalize_row_keys, read_rows
from finepdfs_assets.stages.ingest.file_types import JSON_FILE, IgnoredFile
from finepdfs_assets.stages.ingest.files import create_document_id, to_display_path
from finepdfs_assets.stages.ingest.metadata import encode_metadata, parse_nested_fields

IMPORTED_COLUMNS = {"text", "id", "url", "dump", "date", "file_path", "offset", "is_truncated"}
IMPORTED_COLUMNS |= {"extractor", "processor", "page_ends", "page_numbers", "per_page_extractors"}
IMPORTED_COLUMNS |= {"pdf_sha1", "page_count", "title", "pdf_created"}
NESTED_COLUMNS = IMPORTED_COLUMNS - {"text", "id", "file_path", "offset"}
"""The columns that a row's `metadata` may fill. The other four identify the row, which must not change."""
CRAWL_DATE_FIELDS = ("date_download", "created")
"""Dolma's names for `date`."""
SHA1 = re.compile("[0-9a-f]{40}")
MAX_LEADING_INVALID_ROWS = 1000
MAX_TEXT_CHARACTERS = 50_000_000  # 20,000 full pages
JSON_SAMPLE_ROWS = 16
JSON_HEAD_BYTES = 2**16
JSON_ARRAY_OR_UTF16 = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*\{|\xff\xfe|\xfe\xff")
JSON_TEXT_KEY = re.compile(rb'"text"\s*:\s*"', re.IGNORECASE)


def scan_texts(storage: Storage, entry: Entry, is_named: bool) -> Iterator[TextRecord | RejectedInput]:
    """Yield a record or a rejection for each row.

    A file with no usable row gives a single rejection, or `FinepdfsError` if the user named it.
    """
    return _convert_rows(_read_file_rows(storage, entry.path), to_display_path(entry.path), is_named)


def scan_text_stream(
    stream: BinaryIO, name: str, path: str, budget: RowBudget | None = None
) -> Iterator[TextRecord | RejectedInput | IgnoredFile]:
    """Yield the rows of the seekable `stream`, whose format `name` gives, as rows of the file at `path`.

    A `.json` file is ignored unless at least half of its first lines are objects with `text`.
    """
    head = stream.read(JSON_HEAD_BYTES)
    rows = read_rows(stream, name, budget=budget)
    sample = list(islice(rows, JSON_SAMPLE_ROWS))
    text_row_count = sum(isinstance(row, dict) and "text" in normalize_row_keys(row) for row in sample)
    if not JSON_FILE.search(name) or 2 * text_row_count >= len(sample) > 0:
        yield from _convert_rows(chain(sample, rows), path, is_named=False)
    elif JSON_ARRAY_OR_UTF16.match(head) and JSON_TEXT_KEY.search(head.replace(b"\0", b"")):
        yield RejectedInput(
            create_document_id(path), path, "bad_row", "not JSON Lines; save one object per line, as UTF-8"
        )
    else:
        yield IgnoredFile(path)


def _convert_rows(rows: Iterator[Any], path: str, is_named: bool) -> Iterator[TextRecord | RejectedInput]:
    rejections: list[RejectedInput] = []  # buffered until the first usable row
    has_usable_row = False
    for row_index, row in enumerate(rows):
        try:
            record = _convert_row(row, path, row_index)
        except DocumentError as error:
            rejections.append(
                RejectedInput(
                    create_document_id(path, row_index), path, error.reason, f"row {row_index + 1}: {error.detail}"
                )
            )
            if not has_usable_row and len(rejections) < MAX_LEADING_INVALID_ROWS:
                continue
            if not has_usable_row and error.reason != "empty_text":
                break
        else:
            has_usable_row = True
            yield record
        yield from rejections
        rejections.clear()
    if rejections and is_named:
        raise FinepdfsError(f"{path} has no usable text: {rejections[0].detail}.")
    yield from rejections[:1]


def _convert_row(row: Any, path: str, row_index: int) -> TextRecord:
    try:
        return _parse_text_record(*_split_fields(row), path, row_index)
    except RecursionError:
        raise DocumentError("bad_row", "a value is nested too deeply") from None


def _read_file_rows(storage: Storage, path: str) -> Iterator[Any]:
    try:
        with storage.open(path) as stream:
            yield from read_rows(stream, path)
    except OSError as error:
        yield DocumentError("unreadable", f"the file can't be opened ({error.strerror})")


def _split_fields(raw_row: Any) -> tuple[Row, Row]:
    """Return the values of `IMPORTED_COLUMNS`, and the other fields. Those under `metadata` join the top level."""
    aliased_row = normalize_row_keys(raw_row, "text")
    row = {name: aliased_row.get(name) for name in IMPORTED_COLUMNS}
    nested_fields = parse_nested_fields(aliased_row.get("metadata"))
    used_names = IMPORTED_COLUMNS if nested_fields is None else {*IMPORTED_COLUMNS, "metadata"}
    fields = {name: value for name, value in raw_row.items() if name.strip().lower() not in used_names}
    for name, value in (nested_fields or {}).items():
        if (column := name.strip().lower()) in NESTED_COLUMNS and row[column] in (None, "", value):
            row[column] = value
        elif fields.get(name) in (None, value):
            fields[name] = value
        else:
            fields[f"metadata.{name}"] = value
    row["date"] = row["date"] or next(filter(None, map(fields.get, CRAWL_DATE_FIELDS)), None)
    return row, fields


def _parse_properties(row: Row, fields: Row, text: str) -> Row:
    sha1, page_count = (_coerce_string(row["pdf_sha1"]) or "").lower(), _coerce_integers(row["page_count"])
    return {
        "pdf_sha1": sha1 if SHA1.fullmatch(sha1) else None,
        "page_count": page_count if _is_nonnegative_int64(page_count) else None,
        "title": normalize_title(_coerce_string(row["title"])),
        "pdf_created": normalize_date(_coerce_string(row["pdf_created"])),
        "metadata": encode_metadata(fields, text),
    }


def _parse_text_record(row: Row, fields: Row, path: str, row_index: int) -> TextRecord:
    if not isinstance(row["text"], str | None):
        raise DocumentError("bad_row", "`text` is not a string")
    if len(row["text"] or "") > MAX_TEXT_CHARACTERS:
        raise DocumentError("too_large", f"`text` is longer than {MAX_TEXT_CHARACTERS:,} characters")
    text = _coerce_string(row["text"])
    if text is None or text.isspace():
        raise DocumentError("empty_text", "`text` is empty")
    data = text.encode()
    digest = hashlib.sha1(data).hexdigest()
    file_path, offset = _coerce_string(row.get("file_path")), _coerce_integers(row.get("offset"))
    record = InputRecord(
        id=(_coerce_string(row.get("id")) or "").strip() or create_document_id(digest, path, row_index),
        digest=digest,
        url=_coerce_string(row.get("url")),
        dump=_coerce_string(row.get("dump")),
        date=_coerce_string(row.get("date")),
        file_path=file_path or path,
        offset=(offset if _is_nonnegative_int64(offset) else None) if file_path else row_index,
        is_truncated=str(row.get("is_truncated")).lower() in ("true", "1"),
        size=len(data),
        reader="text",
        location=f"{path}#{row_index}",
    )
    return TextRecord(record, tuple(_parse_pages(text, row)), _parse_properties(row, fields, text))


def _parse_pages(text: str, row: Row) -> list[Page]:
    """Split `text` at the row's `page_ends` if they are valid, or else return one page. `text` is not altered."""
    extractor = _coerce_string(row.get("extractor") or row.get("processor")) or IMPORTED_EXTRACTOR
    page_ends, page_numbers = _coerce_integers(row.get("page_ends")), _coerce_integers(row.get("page_numbers"))
    extractors = row.get("per_page_extractors")
    if not (isinstance(page_ends, list) and are_offsets_valid(text, page_ends)):
        return [Page(1, text, extractor)]
    if not (
        isinstance(page_numbers, list)
        and len(page_numbers) == len(page_ends)
        and all(map(_is_nonnegative_int64, page_numbers))
    ):
        page_numbers = list(range(1, len(page_ends) + 1))
    if not (isinstance(extractors, list) and len(extractors) == len(page_ends)):
        extractors = [extractor] * len(page_ends)
    return split_pages(text, page_ends, page_numbers, [_coerce_string(name) or extractor for name in extractors])


def _coerce_integers(values: Any) -> Any:
    """Convert `17.0` and `"17"` to `17`. pandas writes nullable integers as floats; some exports quote numbers."""
    if isinstance(values, list):
        return [_coerce_integers(value) for value in values]
    is_quoted = isinstance(values, str) and values.isdecimal() and len(values) < 19
    return int(values) if is_quoted or (isinstance(values, float) and values.is_integer()) else values


def _is_nonnegative_int64(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _coerce_string(value: Any) -> str | None:
    """Return `value` as a string, or None if it is empty. A lone surrogate from a JSON escape becomes `?`."""
    if value is None or value == "":
        return None
    return (value.isoformat() if hasattr(value, "isoformat") else str(value)).encode(errors="replace").decode()
