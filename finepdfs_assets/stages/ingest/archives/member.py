"""The member type and the limits that all archive formats share."""

import bz2
import gzip
import io
import lzma
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.formats.expansion import MIN_EXPANSION_BYTES
from finepdfs_assets.stages.ingest.files import DAMAGED_RECORD

ZIP, TAR, COMPRESSED_TAR, COMPRESSED = MEMBER_READERS = ("zip", "tar", "tar-compressed", "compressed")
"""The values of `InputRecord.reader` for members."""
UNSUPPORTED_ARCHIVE = "unsupported_archive"
CHUNK_BYTES = 2**20
DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,  # pzstd starts with a skippable frame
}
DATA_ERRORS = (EOFError, ValueError, OverflowError, struct.error, zlib.error, lzma.LZMAError, zstd.ZstdError)


@dataclass(frozen=True, slots=True)
class Member:
    """One file in an archive. `read` is valid until the next member is requested, and raises `DocumentError`."""

    name: str
    read: Callable[[int], bytes]
    reader: str
    size: int = 0
    """The declared size after decompression; 0 if the format declares none."""
    offset: int = 0
    """The offset of the member's header in a zip archive, or of its data in the decompressed tar archive."""
    length: int | None = None
    """The number of bytes from `offset` that hold the member."""


def create_failing_reader(reason: str, detail: str) -> Callable[[int], bytes]:
    """Return a `Member.read` for a member whose content is unavailable."""

    def raise_error(byte_count: int) -> bytes:
        raise DocumentError(reason, detail)

    return raise_error


def get_expansion_allowance(limit_mb: int) -> int:
    """Return the number of bytes that an archive may expand to beyond `MAX_EXPANSION_RATIO` times its size."""
    return max(MIN_EXPANSION_BYTES, 4 * limit_mb * 2**20)


@contextmanager
def translate_data_errors() -> Iterator[None]:
    """Raise `DocumentError` for invalid data. An `OSError` with an `errno` is an I/O error, and propagates."""
    try:
        yield
    except (*DATA_ERRORS, OSError, tarfile.TarError, zipfile.BadZipFile) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise DocumentError(
            DAMAGED_RECORD, f"the archive is damaged or truncated ({str(error) or 'data ends'})"
        ) from error


class SequentialStream:
    """Reads a file forwards, and decompresses it if its first bytes name a codec.

    All data before a damaged position is delivered. The read that reaches that position raises `DocumentError`.
    """

    def __init__(self, stream: BinaryIO) -> None:
        stream.seek(0)
        magic = stream.read(8)
        stream.seek(0)
        decompress = next((codec for pattern, codec in DECOMPRESSORS.items() if re.match(pattern, magic)), None)
        self.is_compressed = decompress is not None
        self.error: DocumentError | None = None
        self._stream = decompress(stream) if decompress else stream
        self._buffer = io.BytesIO()
        self._position = 0

    def tell(self) -> int:
        return self._position

    def read(self, byte_count: int) -> bytes:
        buffer = io.BytesIO()
        buffer.write(self._buffer.read(byte_count))
        while (missing_count := byte_count - buffer.tell()) > 0 and (chunk := self._read_chunk(missing_count)):
            buffer.write(chunk)
        self._position += buffer.tell()
        if self.error and byte_count and not buffer.tell():
            raise self.error
        return buffer.getvalue()

    def unread(self, data: bytes) -> None:
        """Make the next read start with `data`, which must be the bytes last read."""
        self._buffer = io.BytesIO(data + self._buffer.read())
        self._position -= len(data)

    def seek(self, position: int) -> int:
        """Advance to `position`, or to the end of a shorter compressed file."""
        if position < self._position:
            raise DocumentError(DAMAGED_RECORD, f"the archive is damaged (a header points back to byte {position})")
        if not self.is_compressed and position - self._position > CHUNK_BYTES:
            self._buffer, self._position = io.BytesIO(), self._stream.seek(position)
        while self._position < position and self.read(min(CHUNK_BYTES, position - self._position)):
            pass
        return self._position

    def _read_chunk(self, byte_count: int) -> bytes:
        if not self.error:
            try:
                with translate_data_errors():
                    return self._stream.read1(min(CHUNK_BYTES, byte_count))  # type: ignore[union-attr]
            except DocumentError as error:
                self.error = error
        return b""
