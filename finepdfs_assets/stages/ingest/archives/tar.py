"""Iterates over a tar archive in one pass, and resumes at the next valid header after a damaged one."""

import tarfile
from collections.abc import Iterator
from contextlib import suppress
from tarfile import BLOCKSIZE
from typing import BinaryIO, cast

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.formats.expansion import MAX_EXPANSION_RATIO
from finepdfs_assets.stages.ingest.archives.member import (
    COMPRESSED_TAR,
    TAR,
    UNSUPPORTED_ARCHIVE,
    Member,
    SequentialStream,
    create_failing_reader,
    get_expansion_allowance,
    translate_data_errors,
)
from finepdfs_assets.stages.ingest.files import DAMAGED_RECORD

MAX_HEADER_BYTES = 2**20
SEARCH_BYTES = 128 * BLOCKSIZE
MEMBER_COST_BYTES = 8192  # counts towards the expansion limit, which thereby also limits the number of members


def is_tar_header(block: bytes) -> bool:
    with suppress(tarfile.HeaderError):
        tarfile.TarInfo.frombuf(block[:BLOCKSIZE], "utf-8", "surrogateescape")
        return True
    return False


def iterate_tar_members(stream: SequentialStream, archive_size: int, limit_mb: int) -> Iterator[Member | DocumentError]:
    """Yield each member, and an error for each damaged range. Concatenated archives are read to the end."""
    max_position = get_expansion_allowance(limit_mb) + MAX_EXPANSION_RATIO * archive_size
    try:
        while True:
            search_start, max_position = stream.tell(), max_position - MEMBER_COST_BYTES
            has_header, skipped_data = _skip_to_header(stream, max_position)
            if skipped_data or (has_header and not search_start and stream.tell()):
                yield DocumentError(DAMAGED_RECORD, f"no valid tar header from byte {search_start} to {stream.tell()}")
            elif not has_header and stream.tell() - search_start < BLOCKSIZE:
                yield DocumentError(
                    DAMAGED_RECORD, f"the archive is truncated: it has no end marker at byte {search_start}"
                )
            if not has_header:
                return
            for info in _iterate_headers(stream, max_position):
                max_position -= MEMBER_COST_BYTES
                if isinstance(info, DocumentError):
                    yield info
                    continue
                if not info.isdir():
                    yield _create_member(stream, info)
                _check_expansion(stream, info.offset_data + (0 if info.issparse() else info.size), max_position)
    except DocumentError as error:
        yield error


def _check_expansion(stream: SequentialStream, position: int, max_position: int) -> None:
    if stream.is_compressed and position > max_position:
        raise DocumentError(
            "too_large",
            f"the archive expands more than {MAX_EXPANSION_RATIO} times, and is not read after byte {stream.tell()}",
        )


def _skip_to_header(stream: SequentialStream, max_position: int) -> tuple[bool, bool]:
    """Advance to the next header. Return whether there is one, and whether non-zero bytes were skipped."""
    skipped_data = False
    while chunk := stream.read(SEARCH_BYTES):
        _check_expansion(stream, stream.tell(), max_position)
        is_first_chunk = stream.tell() == len(chunk)
        for index in range(0, len(chunk), BLOCKSIZE) if chunk.count(0) < len(chunk) else ():
            block = chunk[index : index + BLOCKSIZE]
            may_be_header = block.startswith(b"ustar", 257) or (is_first_chunk and not index)  # V7 has no magic
            if may_be_header and is_tar_header(block):
                stream.unread(chunk[index:])
                return True, skipped_data
            skipped_data |= block.count(0) < len(block)
    return False, skipped_data


class _HeaderStream:
    """Limits the bytes that `tarfile` reads for one header, and records the last read."""

    def __init__(self, stream: SequentialStream) -> None:
        self.tell, self.seek = stream.tell, stream.seek
        self.remaining_bytes = MAX_HEADER_BYTES
        self.last_read = b""
        self._stream = stream

    def read(self, byte_count: int) -> bytes:
        if not 0 <= byte_count <= self.remaining_bytes:
            raise tarfile.ReadError(f"a header is larger than {MAX_HEADER_BYTES} bytes")
        self.remaining_bytes -= byte_count
        self.last_read = self._stream.read(byte_count)
        return self.last_read


def _iterate_headers(stream: SequentialStream, max_position: int) -> Iterator[tarfile.TarInfo | DocumentError]:
    """Yield consecutive headers, and leave `stream` at the first block that is not one."""
    headers = _HeaderStream(stream)
    try:
        with translate_data_errors():
            archive = tarfile.TarFile(fileobj=cast(BinaryIO, headers), encoding="utf-8", stream=True)
            while info := archive.next():
                if info.size < 0:
                    raise tarfile.ReadError(f"a header declares a size of {info.size} bytes")
                yield info
                headers.remaining_bytes = MAX_HEADER_BYTES
    except (DocumentError, RecursionError, IndexError) as error:  # tarfile recurses into chained extension headers
        if error is stream.error:
            raise
        damage = (
            error if isinstance(error, DocumentError) else DocumentError(DAMAGED_RECORD, "invalid extension header")
        )
        if not _skip_to_header(stream, max_position)[0]:
            raise damage from None
        yield damage
    else:
        stream.unread(headers.last_read)


def _create_member(stream: SequentialStream, info: tarfile.TarInfo) -> Member:
    def read_data(byte_count: int) -> bytes:
        expected_count = min(byte_count, info.offset_data + info.size - stream.tell())
        if len(data := stream.read(expected_count)) < expected_count:
            raise stream.error or DocumentError(DAMAGED_RECORD, "the archive is truncated inside this member")
        return data

    reader = COMPRESSED_TAR if stream.is_compressed else TAR
    if info.issparse():
        return Member(
            info.name, create_failing_reader(UNSUPPORTED_ARCHIVE, "a sparse member; unpack the archive"), reader
        )
    if not info.isreg():
        return Member(info.name, create_failing_reader("unreadable", "a link or a device, not a regular file"), reader)
    return Member(info.name, read_data, reader, info.size, info.offset_data, info.size)
