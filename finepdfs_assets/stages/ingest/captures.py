"""Decides whether a WARC record contains a PDF and whether that is truncated, and decodes its payload."""

import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastwarc.stream_io import BrotliReader, ChunkedReader, ZstdReader
from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.stages.ingest.crawl import has_unreliable_length_marks, is_truncated_by_crawler
from finepdfs_assets.stages.ingest.files import DAMAGED_RECORD, HEAD_BYTES, check_size_limit, starts_as_pdf

PDF_MIME_TYPES = ("application/pdf", "application/x-pdf", "application/acrobat", "applications/vnd.pdf", "text/pdf")
PDF_TYPE_PATTERN = rf"(?i)^\s*({'|'.join(map(re.escape, PDF_MIME_TYPES))})\s*(;|$)"
PDF_URL_PATTERN = r"(?i)^[^?#]*\.pdf([?#]|$)"
"""Arrow also evaluates both patterns, on Common Crawl's index."""
NOT_A_PDF = "not_a_pdf"

_is_pdf_type, _is_pdf_url = re.compile(PDF_TYPE_PATTERN).match, re.compile(PDF_URL_PATTERN).match
_is_chunked = re.compile(rb"[0-9A-Fa-f]{1,16} *(;[^\r\n]*)?\r\n").match
_is_markup = re.compile(rb"(\xef\xbb\xbf)?\s*(<|$)").match
ZLIB_ENCODINGS = ("gzip", "x-gzip", "deflate")
BLOCK_DECODERS = {"br": BrotliReader, "zstd": ZstdReader}
MAX_HEADER_BYTES = 2**20
BLOCK_BYTES = 2**16
ENCODED_HEAD_BYTES = 2**18  # Brotli and Zstandard produce no output until their first block is complete


def iter_warc_records(stream: Any) -> ArchiveIterator:
    return ArchiveIterator(stream, parse_http=False, max_header_len=MAX_HEADER_BYTES)


def get_header(record: WarcRecord, name: str) -> str:
    return (record.headers.get(name) or "").strip()


def get_target_uri(record: WarcRecord) -> str:
    return get_header(record, "WARC-Target-URI").removeprefix("<").removesuffix(">")  # Wget adds the brackets


@dataclass(frozen=True, slots=True)
class Capture:
    """A record that appears to contain a PDF. `raw_head` has been read from its payload."""

    record: WarcRecord
    raw_head: bytes
    is_encoded: bool
    head: bytes
    """The first bytes of the decoded payload."""

    def validate_payload(self, limit_mb: int) -> None:
        check_size_limit(self.record.content_length, limit_mb)
        if b"%PDF-" not in self.head and _is_markup(self.head):
            raise DocumentError(NOT_A_PDF, "the server sent a web page" if self.head.strip() else "the body is empty")

    def read_pdf(self, limit_mb: int) -> bytes:
        return b"".join(self._iter_blocks(limit_mb))

    def compute_digest_and_size(self, limit_mb: int) -> tuple[str, int]:
        """Return the PDF's digest and size."""
        digest, size = hashlib.sha1(), 0
        for block in self._iter_blocks(limit_mb):
            digest.update(block)
            size += len(block)
        return digest.hexdigest(), size

    def is_truncated(self, crawl: str | None, size: int) -> bool:
        """Return whether the record's headers, or the payload's `size` in that `crawl`, show a truncation."""
        mark = get_header(self.record, "WARC-Truncated")
        is_mark_unreliable = mark.lower() == "length" and has_unreliable_length_marks(crawl)
        if (mark and not is_mark_unreliable) or is_truncated_by_crawler(crawl, size):
            return True
        if self.is_encoded or not self.record.is_http:
            return False
        http_headers = self.record.http_headers
        declared_size = (
            (http_headers.get("Content-Range") or "").rpartition("/")[2]
            or (is_mark_unreliable and http_headers.get("X-Crawler-Content-Length"))
            or http_headers.get("Content-Length")
            or ""
        )
        return bool(re.fullmatch(r"[0-9]{1,18}", declared_size)) and int(declared_size) > self.record.content_length

    def _iter_blocks(self, limit_mb: int) -> Iterator[bytes]:
        self.validate_payload(limit_mb)
        if self.is_encoded:
            data = _decode_payload(
                self.raw_head + b"".join(self._iter_remaining_blocks()), self.record, limit_mb * 2**20 + 1
            )
            check_size_limit(len(data), limit_mb)
            yield data
        else:
            yield self.raw_head.removeprefix(b"\r\n")  # CC-MAIN-2018-34 has a line break before every payload
            yield from self._iter_remaining_blocks()

    def _iter_remaining_blocks(self) -> Iterator[bytes]:
        remaining_count = self.record.content_length - len(self.raw_head)
        while remaining_count > 0:
            if not (block := self.record.reader.read(min(remaining_count, BLOCK_BYTES))):
                raise DocumentError(DAMAGED_RECORD, "the record ends early")
            remaining_count -= len(block)
            yield block


def detect_capture(record: WarcRecord, is_indexed_pdf: bool = False) -> Capture | None:
    """Return a `Capture` if the declared type, detected type, URL or first bytes of `record` indicate a PDF.

    `is_indexed_pdf` means that a crawl's index lists the record as a PDF.
    """
    if record.record_type != WarcRecordType.response and record.record_type != WarcRecordType.resource:
        return None
    status_code: int | None = 200
    if record.is_http:
        record.parse_http("none", MAX_HEADER_BYTES, True)
        status_code, declared_type = record.http_headers.status_code, record.http_content_type
        if status_code != 200 and status_code != 206:
            return None
    else:
        declared_type = record.headers.get("Content-Type")
    head = raw_head = record.reader.read(HEAD_BYTES)
    is_encoded = record.is_http and not starts_as_pdf(raw_head) and _has_encoding_header(record)
    if is_encoded:
        if _get_content_encoding(record) in BLOCK_DECODERS:
            raw_head += record.reader.read(ENCODED_HEAD_BYTES)
        head = _decode_payload(raw_head, record, HEAD_BYTES)[:HEAD_BYTES]
    is_declared_pdf = status_code == 200 and (
        is_indexed_pdf
        or _is_pdf_type(declared_type or "")
        or _is_pdf_type(get_header(record, "WARC-Identified-Payload-Type"))
        or _is_pdf_url(get_target_uri(record))
    )
    return Capture(record, raw_head, is_encoded, head) if is_declared_pdf or starts_as_pdf(head) else None


def read_capture(record_bytes: bytes, limit_mb: int, checks_trailer: bool = True) -> bytes:
    """Return the PDF in `record_bytes`, which are one record as stored in a WARC.

    A caller that compares the PDF's digest needs no `checks_trailer`, which also rejects stray bytes after the record.
    """
    try:
        record = next(records := iter_warc_records(io.BytesIO(record_bytes)), None)
        capture = None if record is None else detect_capture(record, is_indexed_pdf=True)
        if capture is None:
            raise DocumentError(DAMAGED_RECORD, "there is no response at this offset")
        data = capture.read_pdf(limit_mb)
        if checks_trailer:
            next(records, None)  # makes gzip verify its checksum
    except OSError as error:
        raise DocumentError(DAMAGED_RECORD, str(error)) from error
    return data


def _has_encoding_header(record: WarcRecord) -> bool:
    http_headers = record.http_headers
    return "Content-Encoding" in http_headers or "Transfer-Encoding" in http_headers


def _get_content_encoding(record: WarcRecord) -> str:
    return (record.http_headers.get("Content-Encoding") or "").strip().lower()


def _decode_payload(data: bytes, record: WarcRecord, max_bytes: int) -> bytes:
    """Undo the encodings that both the headers and `data` show. Some archivers decode a body but keep its header."""
    http_headers = record.http_headers
    if "chunked" in (http_headers.get("Transfer-Encoding") or "").lower() and _is_chunked(data):
        data = _read_until_error(ChunkedReader(io.BytesIO(data)), len(data)) or data
    if starts_as_pdf(data[:HEAD_BYTES]):
        return data
    if (encoding := _get_content_encoding(record)) in ZLIB_ENCODINGS:
        with suppress(zlib.error):
            return zlib.decompressobj(wbits=32 + zlib.MAX_WBITS).decompress(data, max_bytes)
    elif encoding in BLOCK_DECODERS:
        return _read_until_error(BLOCK_DECODERS[encoding](io.BytesIO(data)), max_bytes) or data
    return data


def _read_until_error(reader: Any, max_bytes: int) -> bytes:
    """Return up to `max_bytes` bytes, stopping at the first error. The input may be a head, or truncated."""
    decoded = io.BytesIO()
    with suppress(OSError):
        while (size := decoded.tell()) < max_bytes and (
            block := reader.read(min(BLOCK_BYTES, max(64, size), max_bytes - size))
        ):
            decoded.write(block)
    return decoded.getvalue()
