"""Iterates over a zip archive by its central directory, or by its local headers if that directory is lost."""

import io
import stat
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import BinaryIO

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.formats.expansion import MAX_EXPANSION_RATIO
from finepdfs_assets.stages.ingest.archives.member import (
    DATA_ERRORS,
    UNSUPPORTED_ARCHIVE,
    ZIP,
    Member,
    create_failing_reader,
    get_expansion_allowance,
    translate_data_errors,
)
from finepdfs_assets.stages.ingest.files import DAMAGED_RECORD

LOCAL_SIGNATURE, DESCRIPTOR_SIGNATURE, END_SIGNATURE = b"PK\3\4", b"PK\7\x08", b"PK\5\6"
LOCAL_HEADER = struct.Struct("<4s2xHH4xIIIHH")
END_RECORD = struct.Struct("<10xH10x")
ENCRYPTED_FLAG, DESCRIPTOR_FLAG, UTF8_FLAG = 0x1, 0x8, 0x800
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD)
MAX_SHORT, ZIP64_MARKER = 0xFFFF, 0xFFFFFFFF
SEARCH_BYTES = 2**16


def iterate_zip_members(stream: BinaryIO, archive_size: int, limit_mb: int) -> Iterator[Member | DocumentError]:
    """Yield each member in storage order, after an error if the central directory is invalid."""
    infos: list[zipfile.ZipInfo] = []
    try:
        infos = zipfile.ZipFile(stream).infolist()
        _check_member_count(stream, len(infos))
    except (*DATA_ERRORS, zipfile.BadZipFile, NotImplementedError, OSError) as error:
        infos = max(infos, list(_recover_directory(stream)), key=len)
        yield DocumentError(
            DAMAGED_RECORD, f"the archive is damaged or truncated ({error}); members recovered: {len(infos):,}"
        )
    infos.sort(key=lambda info: info.header_offset)
    allowance = get_expansion_allowance(limit_mb)
    boundaries = pairwise([*(info.header_offset for info in infos), archive_size])
    for info, (start, end) in zip(infos, boundaries, strict=True):
        if (name := _decode_name(info)).endswith(("/", "\\")) and not info.file_size:
            continue
        excess = max(0, info.file_size - MAX_EXPANSION_RATIO * info.compress_size)
        length = None
        if info.flag_bits & ENCRYPTED_FLAG:
            read = create_failing_reader("encrypted", "the archive member needs a password")
        elif stat.S_ISLNK(info.external_attr >> 16):
            read = create_failing_reader("unreadable", "a link, not a regular file")
        elif info.compress_type not in METHODS:
            read = create_failing_reader(
                UNSUPPORTED_ARCHIVE, f"compression method {info.compress_type}; unpack the archive"
            )
        elif not 0 <= start < start + LOCAL_HEADER.size + info.compress_size <= min(end, archive_size):
            read = create_failing_reader(DAMAGED_RECORD, "the member overlaps the next one, or the archive's end")
        elif excess > allowance:
            read = create_failing_reader("too_large", f"the member expands more than {MAX_EXPANSION_RATIO} times")
        else:
            allowance -= excess if info.file_size <= limit_mb * 2**20 else 0
            read, length = _create_reader(stream, info), _measure_member(stream, info)
        yield Member(name, read, ZIP, info.file_size, start, length)


def decompress_zip_member(data: bytes, size: int) -> bytes:
    """Return the first `size` decompressed bytes of the member whose local header starts `data`."""
    with translate_data_errors():
        info = _read_local_header(stream := io.BytesIO(data))
        info.compress_size, info.file_size = len(data) - stream.tell(), size
        del info.CRC  # a streamed member's local header has none; the caller compares the SHA-1 digest
        return _open_data(stream, info).read(size)


def _check_member_count(stream: BinaryIO, member_count: int) -> None:
    """Compare `member_count` with the end record. `zipfile` silently drops the entries after a damaged length field."""
    stream.seek(max(0, stream.seek(0, io.SEEK_END) - END_RECORD.size - MAX_SHORT))
    tail = stream.read()
    [declared_count] = END_RECORD.unpack_from(tail, tail.rindex(END_SIGNATURE))
    if declared_count not in (member_count & MAX_SHORT, MAX_SHORT):
        raise zipfile.BadZipFile(f"the central directory lists {member_count} of {declared_count} members")


def _measure_member(stream: BinaryIO, info: zipfile.ZipInfo) -> int | None:
    """Return the length of the local header and the data, so that a later read gets the same bytes as the scan."""
    stream.seek(info.header_offset)
    with suppress(zipfile.BadZipFile, *DATA_ERRORS):  # the member's reader reports it
        _read_local_header(stream)
        return stream.tell() - info.header_offset + info.compress_size
    return None


def _create_reader(stream: BinaryIO, info: zipfile.ZipInfo) -> Callable[[int], bytes]:
    @cache
    def open_member() -> zipfile.ZipExtFile:
        stream.seek(info.header_offset)
        if _read_local_header(stream).compress_type != info.compress_type:
            raise zipfile.BadZipFile("the local header contradicts the central directory")
        return _open_data(stream, info)

    def read_data(byte_count: int) -> bytes:
        with translate_data_errors():
            return open_member().read(min(byte_count, info.file_size + 1))

    return read_data


def _open_data(stream: BinaryIO, info: zipfile.ZipInfo) -> zipfile.ZipExtFile:
    if info.compress_type not in METHODS:
        raise zipfile.BadZipFile(f"compression method {info.compress_type}")
    return zipfile.ZipExtFile(stream, "r", info)


def _read_local_header(stream: BinaryIO) -> zipfile.ZipInfo:
    """Parse the header at the position of `stream`, and leave `stream` at the member's data."""
    info = zipfile.ZipInfo()
    info.header_offset = stream.tell()
    fields = LOCAL_HEADER.unpack(stream.read(LOCAL_HEADER.size))
    if fields[0] != LOCAL_SIGNATURE:
        raise zipfile.BadZipFile(f"no local header at byte {info.header_offset}")
    info.flag_bits, info.compress_type, info.CRC, info.compress_size, info.file_size = fields[1:6]
    encoding = "utf-8" if info.flag_bits & UTF8_FLAG else "cp437"
    info.filename, info.extra = stream.read(fields[6]).decode(encoding, "replace"), stream.read(fields[7])
    if info.compress_size == ZIP64_MARKER and info.extra.startswith(b"\1\0"):
        info.file_size, info.compress_size = struct.unpack_from("<QQ", info.extra, 4)
    return info


def _recover_directory(stream: BinaryIO) -> Iterator[zipfile.ZipInfo]:
    """Yield consecutive local headers from the start of `stream`, up to the first invalid one."""
    stream.seek(0)
    with suppress(zipfile.BadZipFile, *DATA_ERRORS):
        while True:
            info = _read_local_header(stream)
            end = (
                _read_descriptor(stream, info)
                if info.flag_bits & DESCRIPTOR_FLAG
                else stream.tell() + info.compress_size
            )
            yield info
            if end > stream.seek(0, io.SEEK_END):
                return
            stream.seek(end)


def _read_descriptor(stream: BinaryIO, info: zipfile.ZipInfo) -> int:
    """Copy the checksum and sizes that follow a streamed member's data into `info`, and return their end offset."""
    data_offset = position = stream.tell()
    while len(chunk := stream.read(SEARCH_BYTES + 24)) >= 16:
        index = -1
        while 0 <= (index := chunk.find(DESCRIPTOR_SIGNATURE, index + 1)) < SEARCH_BYTES:
            if int.from_bytes(chunk[index + 8 : index + 12], "little") == position + index - data_offset:
                is_zip64 = not b"PK".startswith(chunk[index + 16 : index + 18])
                descriptor = struct.Struct("<4xIQQ" if is_zip64 else "<4xIII")
                info.CRC, info.compress_size, info.file_size = descriptor.unpack_from(chunk, index)
                return position + index + descriptor.size
        position = stream.seek(position + SEARCH_BYTES)
    raise zipfile.BadZipFile("no data descriptor")


def _decode_name(info: zipfile.ZipInfo) -> str:
    """Return the member's name. macOS and Linux tools write UTF-8 without setting `UTF8_FLAG`."""
    if not info.flag_bits & UTF8_FLAG:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename
