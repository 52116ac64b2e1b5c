"""A temporary cache of decompressed PDFs, named by digest and shared by one user's processes on a machine.

A compressed tar archive has no random access, and every shard needs members from all over it. Without this cache the
work would be the archive's size times the number of shards.

Each process that uses the cache holds a shared lock on its directory. A cleanup process, which runs this file, inherits
that lock, waits for its parent to exit, and empties the directory if no other lock remains. That also covers SIGKILL.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

MIN_FREE_BYTES = 2**30
MIN_FREE_FRACTION = 0.05

_mutex = threading.Lock()
_lease: tuple[Path, subprocess.Popen[bytes]] | None = None


def store_once(key: str, contents: Iterable[tuple[str, bytes]], blocking: bool) -> None:
    """Store (digest, data) pairs while disk space lasts, unless that was done for `key`.

    Raise `BlockingIOError` if another process is storing `key` and `blocking` is false.
    """
    directory = _acquire_lease()
    if (marker := directory / f"{key}.done").exists():
        return
    with (directory / f"{key}.lock").open("w") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
        if marker.exists():
            return
        for digest, data in contents:
            usage = shutil.disk_usage(directory)
            if usage.free - len(data) < max(MIN_FREE_BYTES, MIN_FREE_FRACTION * usage.total):
                break
            (partial_path := directory / f"{key}.partial").write_bytes(data)
            partial_path.replace(directory / digest)
        marker.touch()


def read_file(digest: str) -> bytes | None:
    """Return the cached data for `digest`, or None."""
    try:
        return (_acquire_lease() / digest).read_bytes()
    except OSError:
        return None


def release_lease() -> None:
    """End this process's use of the cache before it exits."""
    global _lease
    with _mutex:
        if _lease:
            _lease[1].communicate()
            _lease = None


def _acquire_lease() -> Path:
    global _lease
    with _mutex:
        if _lease is None:
            directory = Path(tempfile.gettempdir(), f"finepdfs-members-{os.getuid()}")
            directory.mkdir(mode=0o700, exist_ok=True)
            descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if (status := os.fstat(descriptor)).st_uid != os.getuid() or status.st_mode & 0o077:
                    raise PermissionError(f"{directory} is not private to this user")
                fcntl.flock(descriptor, fcntl.LOCK_SH)
                process = subprocess.Popen(
                    [sys.executable, "-I", "-S", __file__, str(descriptor)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[descriptor],
                    start_new_session=True,
                )
            finally:
                os.close(descriptor)
            _lease = directory, process
        return _lease[0]


def _clear_after_parent_exits(directory_descriptor: int) -> None:
    sys.stdin.buffer.read()
    fcntl.flock(directory_descriptor, fcntl.LOCK_UN)
    with suppress(BlockingIOError):
        fcntl.flock(directory_descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for name in os.listdir(directory_descriptor):
            os.unlink(name, dir_fd=directory_descriptor)


if __name__ == "__main__":
    _clear_after_parent_exits(int(sys.argv[1]))
