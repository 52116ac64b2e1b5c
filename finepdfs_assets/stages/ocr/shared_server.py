"""One LMDeploy server for all workers of a machine, since it takes minutes to start and fills the GPU.

Each process that uses it holds a shared lock, its lease. A supervisor, which runs this module, stops the server when
the last lease ends. The kernel ends the lease of a process that is killed.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.environment import CLUSTER_WORKERS
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.file_locks import create_runtime_directory, hold_lock, try_lock
from finepdfs_assets.stages.ocr import lmdeploy_server

CLUSTER_IDLE_SECONDS = 600
"""A Dask worker outlives a driver that crashes, so its lease ends when it has been unused for this long."""
POLL_INTERVAL_SECONDS = 0.1
STATUS_FILE = "status.json"


class ServerLease:
    """This process's use of a server. It lasts until the process exits, needs another model, or has an error."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._exit_stack = ExitStack()
        self._directory: Path | None = None
        self._use_count = 0

    @contextmanager
    def run_server(self, model_directory: Path, name: str, gpu_count: int) -> Iterator[str]:
        """Yield the URL of the server for these arguments, and start it if none runs."""
        arguments = [str(model_directory), name, str(gpu_count)]
        key = compute_fingerprint(ascii((arguments, os.environ.get("CUDA_VISIBLE_DEVICES"))))
        directory = create_runtime_directory(f"lmdeploy-{key[:12]}")
        with self._lock:
            self._use_count += 1
            if directory != self._directory:
                self._end_lease()
                self._exit_stack.enter_context(hold_lock(directory / "lease", shared=True))
                self._directory = directory
            try:
                yield _wait_for_server(directory, arguments)
            except BaseException:
                self._end_lease()
                raise
            if CLUSTER_WORKERS in os.environ:
                timer = threading.Timer(CLUSTER_IDLE_SECONDS, self._end_lease_if_idle, (self._use_count,))
                timer.daemon = True
                timer.start()

    def _end_lease_if_idle(self, use_count: int) -> None:
        with self._lock:
            if use_count == self._use_count:
                self._end_lease()

    def _end_lease(self) -> None:
        self._directory = None
        self._exit_stack.close()


SERVER_LEASE = ServerLease()


def _wait_for_server(directory: Path, arguments: list[str]) -> str:
    """Return the server's URL, or raise the error of a supervisor that exits during this call."""
    storage, is_first_attempt = open_storage(str(directory)), True
    while True:
        with hold_lock(directory / "start"):
            supervisor_lock = try_lock(directory / "supervisor")
            status = json.loads(storage.read_text(STATUS_FILE) or "{}")
            if supervisor_lock is None and "url" in status:
                return status["url"]
            if supervisor_lock:
                with supervisor_lock:
                    if not is_first_attempt:
                        raise FinepdfsError(status.get("error", "LMDeploy was stopped while it started."))
                    storage.delete([STATUS_FILE])
                    _start_supervisor(directory, arguments, supervisor_lock.fileno())
        is_first_attempt = False
        time.sleep(POLL_INTERVAL_SECONDS)


def _start_supervisor(directory: Path, arguments: list[str], lock_descriptor: int) -> None:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(lock_descriptor), directory, *arguments],
        pass_fds=[lock_descriptor],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()


def _exit_after_last_lease(directory: Path, lock_descriptor: int) -> None:
    with hold_lock(directory / "lease"):
        os.close(lock_descriptor)  # before a new lease can begin, so that its holder starts a new supervisor
        os._exit(0)  # the guard of the server's process group kills it


def main() -> None:
    lock_descriptor, directory, model_directory, name, gpu_count = sys.argv[1:]
    storage = open_storage(directory)
    threading.Thread(target=_exit_after_last_lease, args=(Path(directory), int(lock_descriptor)), daemon=True).start()
    try:
        with lmdeploy_server.run_server(Path(model_directory), name, int(gpu_count), wait_for_exit=True) as url:
            storage.write(STATUS_FILE, json.dumps({"url": url}).encode(), durable=False)
    except (FinepdfsError, OSError) as error:
        storage.write(STATUS_FILE, json.dumps({"error": str(error)}).encode(), durable=False)


if __name__ == "__main__":
    main()
