"""Finds the PDFs in a WARC, and resumes at the next intact record after damage."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, BinaryIO

from fastwarc.warc import WarcRecord, WarcRecordType

from finepdfs_assets.corpus.document import InputRecord, RejectedInput
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.stages.ingest.captures import detect_capture, get_header, get_target_uri, iter_warc_records
from finepdfs_assets.stages.ingest.crawl import CRAWL_ID_PATTERN
from finepdfs_assets.stages.ingest.files import DAMAGED_RECORD, create_document_id

GZIP_MAGIC = b"\x1f\x8b\x08"
VERSION_PATTERN = re.compile(rb"WARC/[01]\.\d+\r?\n")
RECORD_START_PATTERN = re.compile(re.escape(GZIP_MAGIC) + b"|" + VERSION_PATTERN.pattern)
PLAIN_HEADER_PATTERN = re.compile(
    VERSION_PATTERN.pattern + rb"(?:[^\r\n]+\r\n)*?(?i:content-length): *(\d{1,18}) *\r\n(?:[^\r\n]+\r\n)*\r\n"
)
BLOCK_BYTES = 2**16

WARC_READER, SOLID_WARC_READER = "warc", "warc-solid"
"""The values of `InputRecord.reader` for WARCs.

A solid WARC is gzipped as one member, and its offsets count decompressed bytes. Other offsets count the file's bytes.
"""


@dataclass
class WarcScanner:
    file_path: str
    location: str
    limit_mb: int
    dump: str | None = None

    def scan_stream(self, stream: BinaryIO) -> Iterator[InputRecord | RejectedInput]:
        if not _is_solid(stream):
            yield from self._scan_records(stream, WARC_READER)
            return
        decompressed = SolidGzipStream(stream)
        yield from self._scan_records(decompressed, SOLID_WARC_READER)
        if decompressed.is_damaged:
            detail = "the file is gzipped as a whole and damaged, so all that follows the damage is lost"
            yield RejectedInput(create_document_id(self.file_path), self.file_path, DAMAGED_RECORD, detail)

    def _scan_records(self, stream: Any, reader: str) -> Iterator[InputRecord | RejectedInput]:
        """Yield each record's result when the next record starts, because only then has its checksum been verified."""
        position: int | None = 0
        while position is not None:
            start, last_record, result, is_parsed = position, None, None, False
            stream.seek(position)
            try:
                for record in iter_warc_records(stream):
                    if result:
                        yield _set_record_length(result, record.stream_pos)
                    start, last_record, result, is_parsed = record.stream_pos, record, None, False
                    result, is_parsed = self._parse_record(record, reader), True
            except OSError as error:
                if error.errno:  # an I/O error, not invalid data
                    raise
            end = _find_record_end(stream, start)
            if end and is_parsed:
                if result:
                    yield _set_record_length(result, end)
                start, last_record, end = end, None, None
            position = _find_next_record(stream, end or start + 1)
            if not _is_padding(stream, start, position):
                yield self._reject_damaged_range(last_record, start, position)

    def _parse_record(self, record: WarcRecord, reader: str) -> InputRecord | RejectedInput | None:
        if record.record_type == WarcRecordType.warcinfo and not self.dump:
            match = re.search(
                rf"isPartOf: *({CRAWL_ID_PATTERN.pattern})", record.reader.read(BLOCK_BYTES).decode("latin-1")
            )
            self.dump = match[1] if match else None
        if (capture := detect_capture(record)) is None:
            return None
        record_id, url = self._get_record_id(record, record.stream_pos), get_target_uri(record) or None
        try:
            digest, size = capture.compute_digest_and_size(self.limit_mb)
        except DocumentError as error:
            return RejectedInput(record_id, url, error.reason, error.detail)
        return InputRecord(
            id=record_id,
            digest=digest,
            url=url,
            dump=self.dump,
            date=get_header(record, "WARC-Date") or None,
            file_path=self.file_path,
            offset=record.stream_pos,
            is_truncated=capture.is_truncated(self.dump, size),
            size=size,
            reader=reader,
            location=self.location,
        )

    def _get_record_id(self, record: WarcRecord | None, offset: int) -> str:
        return (record is not None and get_header(record, "WARC-Record-ID")) or create_document_id(
            self.file_path, offset
        )

    def _reject_damaged_range(self, record: WarcRecord | None, start: int, end: int | None) -> RejectedInput:
        url = (record is not None and get_target_uri(record)) or self.file_path
        detail = f"{self.file_path} can't be read from byte {start} to {'its end' if end is None else end}"
        return RejectedInput(self._get_record_id(record, start), url, DAMAGED_RECORD, detail)


class SolidGzipStream(io.RawIOBase):
    """Decompresses a solid gzip file up to the first damage. A backward seek restarts at the beginning."""

    _file: gzip.GzipFile
    _position: int

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.is_damaged = False
        self._reset_stream()

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (0, self._position)[whence]
        if target < self._position:
            self._reset_stream()
        while self._position < target and self.read(min(16 * BLOCK_BYTES, target - self._position)):
            pass
        return self._position

    def read(self, size: int = -1) -> bytes:
        data = bytearray()
        try:
            while len(data) < size and (block := self._file.read1(size - len(data))):
                data += block
        except EOFError, zlib.error, gzip.BadGzipFile:
            self.is_damaged, self._file = True, gzip.GzipFile(fileobj=io.BytesIO())
        self._position += len(data)
        return bytes(data)

    def _reset_stream(self) -> None:
        self._stream.seek(0)
        self._file, self._position = gzip.GzipFile(fileobj=self._stream), 0


def _is_solid(stream: BinaryIO) -> bool:
    """Return whether the first gzip member contains a second record."""
    if stream.read(len(GZIP_MAGIC)) != GZIP_MAGIC:
        return False
    stream.seek(0)
    with suppress(OSError):
        for offset in [record.stream_pos for record in islice(iter_warc_records(stream), 2)][1:]:
            stream.seek(offset)
            return offset == 0 or stream.read(len(GZIP_MAGIC)) != GZIP_MAGIC
    return False


def _set_record_length(result: InputRecord | RejectedInput, end: int) -> InputRecord | RejectedInput:
    return replace(result, length=end - (result.offset or 0)) if isinstance(result, InputRecord) else result


def _find_record_end(stream: Any, start: int) -> int | None:
    """Return the end offset of the record at `start`, or None if the record is damaged."""
    stream.seek(start)
    block = stream.read(BLOCK_BYTES)
    if head := PLAIN_HEADER_PATTERN.match(block):
        end = start + head.end() + int(head[1])
        stream.seek(end - 1)
        return end if stream.read(5)[-4:] == b"\r\n\r\n" else None
    decompressor, first_block, size = zlib.decompressobj(wbits=31), b"", 0
    with suppress(zlib.error):
        while block:
            size += len(decompressed := decompressor.decompress(block))
            first_block = first_block or decompressed[:BLOCK_BYTES]
            if decompressor.eof:
                exceeds_member = (head := PLAIN_HEADER_PATTERN.match(first_block)) and head.end() + int(head[1]) > size
                return None if exceeds_member else stream.tell() - len(decompressor.unused_data)
            block = stream.read(BLOCK_BYTES)
    return None


def _find_next_record(stream: Any, position: int) -> int | None:
    stream.seek(position)
    window = stream.read(BLOCK_BYTES)
    while window:
        next_window = stream.read(BLOCK_BYTES)
        for match in RECORD_START_PATTERN.finditer(text := window + next_window):
            if match.start() < len(window) and _starts_record(text[match.start() : match.start() + 1024]):
                return position + match.start()
        position, window = position + len(window), next_window
    return None


def _starts_record(data: bytes) -> bool:
    with suppress(zlib.error):
        return bool(
            VERSION_PATTERN.match(zlib.decompressobj(wbits=31).decompress(data, 16) if data[:3] == GZIP_MAGIC else data)
        )
    return False


def _is_padding(stream: Any, start: int, end: int | None) -> bool:
    """Return whether the range contains only line breaks. Zero bytes may be records that were never written."""
    stream.seek(start)
    return not stream.read(BLOCK_BYTES if end is None else min(BLOCK_BYTES, end - start)).strip(b"\r\n")
