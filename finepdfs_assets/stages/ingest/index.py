"""Finds a crawl's PDFs in its columnar index, and checks each against the first bytes of its record."""

import base64
import hashlib
import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from finepdfs_assets.corpus.document import InputRecord, RejectedInput
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.stages.ingest.captures import (
    PDF_TYPE_PATTERN,
    PDF_URL_PATTERN,
    detect_capture,
    get_header,
    iter_warc_records,
)
from finepdfs_assets.stages.ingest.crawl import PUBLISHED_BASE_URI, is_in_sample
from finepdfs_assets.stages.ingest.crawl_client import CommonCrawlClient
from finepdfs_assets.stages.ingest.files import DAMAGED_RECORD, HEAD_BYTES, create_document_id
from finepdfs_assets.stages.ingest.warc import WARC_READER

COLUMN_PATTERNS = {
    "url": PDF_URL_PATTERN,
    "content_mime_type": PDF_TYPE_PATTERN,
    "content_mime_detected": PDF_TYPE_PATTERN,
}
CANDIDATES_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("url", "warc_filename", "content_digest", "content_truncated")]
    + [(name, pa.int64()) for name in ("warc_record_offset", "warc_record_length")]
)
RECORD_HEAD_BYTES = 8192


def iter_pdf_candidates(client: CommonCrawlClient, path: str, fraction: float) -> Iterator[pa.Table]:
    """Yield the index rows that may be PDFs, for a sample of `fraction` of the URLs.

    The filter reads three columns. Five more are read only from row groups that have a match.
    """
    try:
        with client.open_file(path) as stream:
            index_file = pq.ParquetFile(stream, pre_buffer=False)
            for row_group in range(index_file.num_row_groups):
                filter_columns = index_file.read_row_group(row_group, list(COLUMN_PATTERNS), use_threads=False)
                matches = [
                    pc.match_substring_regex(filter_columns[name], pattern) for name, pattern in COLUMN_PATTERNS.items()
                ]
                row_indices = pc.indices_nonzero(pc.or_kleene(pc.or_kleene(*matches[:2]), matches[2]))
                urls = filter_columns["url"].take(row_indices).to_pylist()
                row_indices = row_indices.filter(pa.array([is_in_sample(url, fraction) for url in urls], pa.bool_()))
                if len(row_indices):
                    other_columns = index_file.read_row_group(
                        row_group, CANDIDATES_SCHEMA.names[1:], use_threads=False
                    ).take(row_indices)
                    yield (
                        other_columns.add_column(0, "url", filter_columns["url"].take(row_indices))
                        .select(CANDIDATES_SCHEMA.names)
                        .cast(CANDIDATES_SCHEMA)
                    )
    except (OSError, KeyError, pa.ArrowException) as error:
        raise FinepdfsError(f"The index file {client.base_url}/{path} can't be read: {error}") from error


def create_fallback_id(row: dict[str, Any]) -> str:
    """Return the id for a record whose `WARC-Record-ID` is unknown."""
    return create_document_id(PUBLISHED_BASE_URI + row["warc_filename"], row["warc_record_offset"])


def locate_record(
    client: CommonCrawlClient, crawl: str, row: dict[str, Any], limit_mb: int
) -> InputRecord | RejectedInput:
    """Read the record's id and the PDF's size, which the index lacks, from the head of the record."""
    path, offset, length = row["warc_filename"], row["warc_record_offset"], row["warc_record_length"]
    try:
        if (digest := parse_digest(row)) and length > RECORD_HEAD_BYTES:
            head = client.read_range(path, offset, RECORD_HEAD_BYTES)[0]
            with suppress(DocumentError):  # the headers are longer than `head`
                return _parse_record(head, crawl, row, digest, limit_mb)
        return _parse_record(client.read_range(path, offset, length)[0], crawl, row, None, limit_mb)
    except FileNotFoundError:
        return RejectedInput(create_fallback_id(row), row["url"], "unreadable", f"{path} doesn't exist")
    except DocumentError as error:
        return RejectedInput(
            create_fallback_id(row), row["url"], DAMAGED_RECORD, f"{path} at byte {offset}: {error.detail}"
        )


def _parse_record(
    data: bytes, crawl: str, row: dict[str, Any], digest: str | None, limit_mb: int
) -> InputRecord | RejectedInput:
    """Parse the head of a record in `data`. If `digest` is None, `data` must be the complete record."""
    try:
        record = next(iter_warc_records(io.BytesIO(data)), None)
        capture = None if record is None else detect_capture(record, is_indexed_pdf=True)
        if record is None or capture is None or len(capture.raw_head) < min(HEAD_BYTES, record.content_length):
            raise DocumentError(DAMAGED_RECORD, "there is no whole response")
        record_id, size = get_header(record, "WARC-Record-ID") or create_fallback_id(row), record.content_length
        try:
            capture.validate_payload(limit_mb)
            if digest is None:
                digest, size = capture.compute_digest_and_size(limit_mb)
        except DocumentError as error:
            return RejectedInput(record_id, row["url"], error.reason, error.detail)
    except OSError as error:
        raise DocumentError(DAMAGED_RECORD, str(error)) from error
    return InputRecord(
        id=record_id,
        digest=digest,
        url=row["url"],
        dump=crawl,
        date=get_header(record, "WARC-Date") or None,
        file_path=PUBLISHED_BASE_URI + row["warc_filename"],
        offset=row["warc_record_offset"],
        is_truncated=bool(row["content_truncated"]) or capture.is_truncated(crawl, size),
        size=size,
        reader=WARC_READER,
        location=row["warc_filename"],
        length=row["warc_record_length"],
    )


def parse_digest(row: dict[str, Any]) -> str | None:
    with suppress(ValueError):
        if len(digest := base64.b32decode(row["content_digest"] or "")) == hashlib.sha1().digest_size:
            return digest.hex()
    return None
