"""The interface to a directory or a bucket, for both corpora and sources."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, ClassVar, Self

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.formats.text import decode_utf8

CORPUS_LOCK = ".lock"


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    size: int
    version: str
    """Changes whenever the content may have."""


class CorpusBusyError(FinepdfsError):
    """Another running process holds the corpus lock."""

    @classmethod
    def from_holder(cls, uri: str, holder: str) -> Self:
        return cls(f"The corpus {uri} is held by {holder}. Try again when that ends.")


class Storage(ABC):
    """Files under one root. Paths are relative, with forward slashes. Instances can be pickled."""

    uri: str
    local_root: Path | None = None
    lock_poll_seconds: ClassVar[float] = 0.02

    @abstractmethod
    def open(self, path: str) -> BinaryIO:
        """Return a seekable stream. Raise `FileNotFoundError` if `path` does not exist."""

    def read(self, path: str) -> bytes:
        with self.open(path) as stream:
            return stream.read()

    def read_range(self, path: str, offset: int, length: int) -> tuple[bytes, int]:
        """Return up to `length` bytes from `offset`, and the file's total size."""
        with self.open(path) as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(offset)
            return stream.read(length), size

    def compute_digest(self, path: str) -> str:
        """Return the file's hex SHA-1, as in `InputRecord.digest`."""
        with self.open(path) as stream:
            return hashlib.file_digest(stream, "sha1").hexdigest()  # type: ignore[call-overload]

    def read_text(self, path: str) -> str | None:
        """Return the content of a small UTF-8 file, or None if it does not exist."""
        try:
            return decode_utf8(self.read(path), f"{self.uri}/{path}")
        except FileNotFoundError:
            return None

    @abstractmethod
    def write(self, path: str, data: bytes | memoryview, durable: bool = True) -> None:
        """Create or replace a file atomically. Unless `durable`, it may be lost in a power failure."""

    @abstractmethod
    def get_entry(self, path: str) -> Entry | None:
        """Return the entry of the file at `path`, or None if there is no such file."""

    @abstractmethod
    def list_entries(self, directory: str = "") -> Iterable[Entry]:
        """List all files under `directory` recursively, in a deterministic order. A missing directory has none."""

    @abstractmethod
    def delete(self, paths: Iterable[str]) -> None:
        """Delete the files at `paths`, ignoring missing ones."""

    @abstractmethod
    def replace_directory(
        self, directory: str, copied_files: Mapping[str, str], new_files: Mapping[str, bytes], unchanged_names: Set[str]
    ) -> None:
        """Replace the contents of `directory`, so that a reader sees either the old files or the new ones.

        Keys are relative to `directory`. `copied_files` maps each to its source path in this storage, and `new_files`
        to its content. `unchanged_names` are the keys of `copied_files` that need not be copied again.
        """

    @abstractmethod
    def lock(
        self, holder: str, wait: bool, path: str = CORPUS_LOCK, report_wait: Callable[[str], None] = lambda _: None
    ) -> AbstractContextManager[None]:
        """Acquire the lock at `path`. If it is held and `wait` is false, raise `CorpusBusyError` naming its holder."""

    @abstractmethod
    def list_lock_holders(self, directory: str) -> dict[str, str]:
        """Return name -> holder for each lock in `directory` that is held now."""
