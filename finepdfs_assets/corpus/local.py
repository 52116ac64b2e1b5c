"""Storage in a local directory."""

import ctypes
import json
import os
import shutil
import stat
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from finepdfs_assets.cancellation import sleep_unless_cancelled
from finepdfs_assets.corpus.storage import CORPUS_LOCK, CorpusBusyError, Entry, Storage
from finepdfs_assets.environment import expand_home
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.file_locks import is_locked, try_lock

BUSY_GRACE_SECONDS = 0.5  # a sensor, or a run that locks a partition, holds the corpus for a moment
AT_FDCWD = -100
RENAME_EXCHANGE = 2  # has the same value as RENAME_SWAP on macOS


class LocalStorage(Storage):
    local_root: Path

    def __init__(self, location: str) -> None:
        self.local_root = expand_home(location).resolve()
        self.uri = str(self.local_root)

    def open(self, path: str) -> BinaryIO:
        return (self.local_root / path).open("rb")

    def write(self, path: str, data: bytes | memoryview, durable: bool = True) -> None:
        target = self.local_root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with temporary_path.open("wb") as stream:
                stream.write(data)
                if durable:
                    stream.flush()
                    os.fsync(stream.fileno())
            temporary_path.replace(target)
        except OSError as error:
            temporary_path.unlink(missing_ok=True)
            raise OSError(error.errno, error.strerror, str(target)) from None

    def get_entry(self, path: str) -> Entry | None:
        try:
            stat_result = os.stat(os.path.join(self.uri, path))
        except FileNotFoundError, NotADirectoryError:
            return None
        return _create_entry(path, stat_result) if stat.S_ISREG(stat_result.st_mode) else None

    def list_entries(self, directory: str = "") -> Iterator[Entry]:
        """Follow symbolic links, and visit each directory once, preferring its real path to a link.

        An unreadable directory is listed with a trailing slash, so that its reader reports the error.
        """
        visited_inodes = set()
        directories = [directory]
        symlinks: list[str] = []
        while directories or symlinks:
            current_path = directories.pop() if directories else symlinks.pop()
            try:
                stat_result = os.stat(absolute_path := os.path.join(self.uri, current_path))
                names = sorted(os.listdir(absolute_path))
            except FileNotFoundError, NotADirectoryError:
                continue
            except PermissionError:
                if current_path == directory:
                    raise
                yield Entry(f"{current_path}/", 0, "")
                continue
            if (stat_result.st_dev, stat_result.st_ino) in visited_inodes:
                continue
            visited_inodes.add((stat_result.st_dev, stat_result.st_ino))
            for name in names:
                path, child_path = f"{current_path}/{name}" if current_path else name, os.path.join(absolute_path, name)
                try:
                    stat_result = os.stat(child_path)
                except OSError:  # a dangling or circular link; its reader reports the error
                    yield Entry(path, 0, "")
                    continue
                if stat.S_ISDIR(stat_result.st_mode):
                    (symlinks if os.path.islink(child_path) else directories).append(path)
                elif stat.S_ISREG(stat_result.st_mode):
                    yield _create_entry(path, stat_result)

    def delete(self, paths: Iterable[str]) -> None:
        parents = set()
        for path in paths:
            (self.local_root / path).unlink(missing_ok=True)
            parents.add((self.local_root / path).parent)
        for parent in parents - {self.local_root}:
            with suppress(OSError):  # the directory is not empty
                parent.rmdir()

    def replace_directory(
        self, directory: str, copied_files: Mapping[str, str], new_files: Mapping[str, bytes], unchanged_names: Set[str]
    ) -> None:
        target = (self.local_root / directory).resolve()  # may be a link to a larger disk
        if (self.local_root / directory).is_symlink() and target.is_dir():
            release_names = {name.partition("/")[0] for name in (*copied_files, *new_files)}
            if unknown_names := sorted(
                name for name in os.listdir(target) if name not in release_names and name != ".DS_Store"
            ):
                raise FinepdfsError(
                    f"{self.uri}/{directory} links to {target}, where a release would delete {unknown_names[0]}. "
                    "Link to a directory that contains no other files."
                )
        staging = target.with_name(f".{target.name}.next")
        if staging.is_symlink():
            staging.unlink()
        shutil.rmtree(staging, ignore_errors=True)
        try:
            for parent in {(staging / name).parent for name in (*copied_files, *new_files)}:
                parent.mkdir(parents=True, exist_ok=True)
            for name, content in new_files.items():
                (staging / name).write_bytes(content)
            for name, source_path in copied_files.items():
                if not (name in unchanged_names and _try_hardlink(target / name, staging / name)):
                    shutil.copyfile(self.local_root / source_path, staging / name)
            if not (target.exists() and _swap_directories(staging, target)):
                shutil.rmtree(previous := target.with_name(f".{target.name}.last"), ignore_errors=True)
                with suppress(FileNotFoundError):
                    target.rename(previous)
                staging.rename(target)
                shutil.rmtree(previous, ignore_errors=True)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    @contextmanager
    def lock(
        self, holder: str, wait: bool, path: str = CORPUS_LOCK, report_wait: Callable[[str], None] = lambda _: None
    ) -> Iterator[None]:
        (lock_path := self.local_root / path).parent.mkdir(parents=True, exist_ok=True)
        grace_deadline = time.monotonic() + BUSY_GRACE_SECONDS
        while not (lock_file := try_lock(lock_path)):
            if time.monotonic() > grace_deadline:
                if not wait:
                    raise CorpusBusyError.from_holder(self.uri, _read_holder(lock_path))
                report_wait(_read_holder(lock_path))
            sleep_unless_cancelled(self.lock_poll_seconds)
        with lock_file:
            try:
                lock_file.truncate(0)
                lock_file.write(json.dumps({"holder": holder}).encode())
                yield
            finally:
                lock_file.truncate(0)

    def list_lock_holders(self, directory: str) -> dict[str, str]:
        paths = (self.local_root / entry.path for entry in self.list_entries(directory) if entry.size)
        return {path.name: _read_holder(path) for path in paths if is_locked(path)}


def _read_holder(lock_path: Path) -> str:
    try:
        return json.loads(lock_path.read_bytes())["holder"]
    except OSError, ValueError:  # the holder is just acquiring or releasing the lock
        return "another process"


def _create_entry(path: str, stat_result: os.stat_result) -> Entry:
    return Entry(path, stat_result.st_size, f"{stat_result.st_mtime_ns}-{stat_result.st_ctime_ns}")


def _try_hardlink(source_path: Path, target: Path) -> bool:
    try:
        target.hardlink_to(source_path)
    except OSError:  # a file system without hard links
        return False
    return True


def _swap_directories(first: Path, second: Path) -> bool:
    """Swap two directories atomically. Return False if the file system does not support that."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "renameat2"):
        return libc.renameat2(AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE) == 0
    return hasattr(libc, "renamex_np") and libc.renamex_np(bytes(first), bytes(second), RENAME_EXCHANGE) == 0
