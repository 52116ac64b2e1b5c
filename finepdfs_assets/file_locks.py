"""Locks between the processes of one machine. The kernel releases them when their process exits."""

import fcntl
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from finepdfs_assets.errors import FinepdfsError

MAX_TEMPORARY_PATH_BYTES = 50  # the path of a Unix socket below it must fit in 104 bytes


def try_lock(path: Path, shared: bool = False) -> BinaryIO | None:
    """Return the open file, which holds the lock until it is closed, or None if the lock is not available."""
    with ExitStack() as stack:
        if not try_lock_file(file := stack.enter_context(path.open("a+b", buffering=0)), shared):
            return None
        stack.pop_all()
    return file


def try_lock_file(file: BinaryIO, shared: bool = False) -> bool:
    """Return whether the lock was acquired. It is held until `file` is closed."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def hold_lock(path: Path, shared: bool = False) -> Iterator[None]:
    """Wait for the lock. Only a signal interrupts the wait."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    """Return whether `path` is locked exclusively."""
    if file := try_lock(path, shared=True):
        file.close()
    return file is None


def create_runtime_directory(name: str) -> Path:
    """Return a directory for locks and sockets that only this user can access."""
    parent = tempfile.gettempdir()
    root = Path(parent if len(os.fsencode(parent)) <= MAX_TEMPORARY_PATH_BYTES else "/tmp", f"finepdfs-{os.getuid()}")
    root.mkdir(mode=0o700, exist_ok=True)
    status = root.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise FinepdfsError(f"{root} must be a directory that only this user can access. Delete it, or set TMPDIR.")
    (root / name).mkdir(exist_ok=True)
    return root / name
