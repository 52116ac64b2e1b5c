"""A remote file as a seekable stream."""

import io
from collections.abc import Callable
from typing import BinaryIO, cast

INITIAL_READ_BYTES = 256 * 2**10
MAX_READ_AHEAD_BYTES = 16 * 2**20

RangeFetcher = Callable[[int, int], tuple[bytes, int]]
"""Takes an offset and a length, and returns those bytes and the file's total size."""


def open_ranges(fetch_range: RangeFetcher) -> BinaryIO:
    """Return a seekable stream. A file of up to `INITIAL_READ_BYTES` needs one request."""
    initial_bytes, size = fetch_range(0, INITIAL_READ_BYTES)
    return (
        io.BytesIO(initial_bytes)
        if len(initial_bytes) == size
        else cast(BinaryIO, _RangeStream(fetch_range, initial_bytes, size))
    )


class _RangeStream(io.BufferedIOBase):
    """Reads ahead by the length of the current sequential read.

    A WARC therefore needs few requests, and a Parquet column fetches few unused bytes.
    """

    def __init__(self, fetch_range: RangeFetcher, initial_bytes: bytes, size: int) -> None:
        self._fetch_range = fetch_range
        self._size = size
        self._block, self._block_start = initial_bytes, 0
        self._position = 0
        self._sequential_start = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position != self._position:
            self._position = self._sequential_start = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        start = self._position
        end = self._size if size is None or size < 0 else min(self._size, start + size)
        if end <= start:
            return b""
        data = self._block[start - self._block_start : end - self._block_start] if start >= self._block_start else b""
        if missing_count := end - start - len(data):
            offset = end - missing_count
            length = max(missing_count, min(MAX_READ_AHEAD_BYTES, start - self._sequential_start))
            self._block, self._block_start = self._fetch_range(offset, min(length, self._size - offset))[0], offset
            data += self._block[:missing_count]
        self._position += len(data)
        return data

    read1 = read
