"""Local workers that the runs of one corpus share across processes, so that their number and their models stay fixed.

There is no coordinator. A worker is a numbered slot: a lock file and a Unix socket. A call locks a free slot, and
starts its worker if none listens there.
"""

import os
import pickle
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, BinaryIO

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.execution import shared_worker
from finepdfs_assets.execution.pool import Pool, WorkerKind
from finepdfs_assets.execution.worker_start import start_worker
from finepdfs_assets.file_locks import create_runtime_directory, hold_lock, is_locked, try_lock_file

KEEP_ALIVE_SECONDS = 120  # the time that Dagster may take to start the next queued run
MIN_SLOT_POLL_SECONDS = 0.004
MAX_SLOT_POLL_SECONDS = 0.04
SLOT_POLL_GROWTH = 1.2  # the delay stays near 20% of the time waited
CONNECTION_POLL_SECONDS = 0.1


class SharedPool(Pool):
    """The workers exit when no pool is open, unless the last one to close had queued work."""

    def __init__(self, workers: int, corpus_uri: str, has_queued_work: Callable[[], bool]) -> None:
        super().__init__(workers, has_queued_work)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DAGSTER")}
        key = compute_fingerprint(ascii((corpus_uri, sys.executable, os.getcwd(), sorted(environment.items()))))
        self.directory = create_runtime_directory(key[:12])
        self._exit_stack = ExitStack()
        self._exit_stack.enter_context(hold_lock(self.directory / shared_worker.CLIENTS_LOCK, shared=True))
        self._keep_workers(0)

    def create_executor(self, kind: WorkerKind, /) -> Executor:
        return _SlotExecutor(self.directory, kind, self.count_workers(kind))

    def start_workers(self, call: Callable[[], object], kind: WorkerKind = WorkerKind.CPU) -> None:
        """Do nothing if another run uses the workers: `close` would have to wait until `call` has had its turn."""
        if not is_locked(self.directory / f"{kind}-0.lock"):
            super().start_workers(call, kind)

    def get_capacity(self, kind: WorkerKind) -> int:
        return self.count_workers(kind) + 1

    def swap_gpu_model(self, model: str | None) -> str | None:
        (path := self.directory / "gpu-model").touch()
        previous_model = path.read_text()
        path.write_text(model or "")
        return previous_model or None

    def stop_gpu_workers(self) -> None:
        super().stop_gpu_workers()
        for path in self.directory.glob("gpu-*.socket"):
            with hold_lock(path.with_suffix(".lock")), suppress(OSError, EOFError), _connect_worker(path) as connection:
                _kill_worker(connection.recv(), connection)

    def close(self) -> None:
        with self._exit_stack:
            super().close()
            self._keep_workers(KEEP_ALIVE_SECONDS if self.has_queued_work() else 0)

    def _keep_workers(self, seconds: float) -> None:
        (path := self.directory / shared_worker.KEEP_ALIVE_FILE).touch()
        os.utime(path, (time.time() + seconds,) * 2)


class _SlotExecutor(ThreadPoolExecutor):
    """Each thread waits for a free slot, and then for the result from its worker."""

    def __init__(self, directory: Path, kind: WorkerKind, slot_count: int) -> None:
        super().__init__(slot_count + 1)
        self._slot_paths = [directory / f"{kind}-{index}.lock" for index in range(slot_count)]
        self._polling_lock = threading.Lock()
        self._is_aborted = threading.Event()

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._run_call, partial(fn, *args, **kwargs))

    def abort(self) -> None:
        """Kill the workers that run this process's calls. Those calls then fail with BrokenExecutor."""
        self._is_aborted.set()

    def _run_call(self, call: Callable[[], Any]) -> Any:
        request = pickle.dumps(call)
        with (
            self._acquire_slot() as slot,
            _connect_or_start_worker(Path(slot.name).with_suffix(".socket")) as connection,
        ):
            process_id = None
            try:
                process_id = self._receive_message(connection)
                connection.send(sys.path)
                connection.send_bytes(request)
                has_failed, result = self._receive_message(connection)
            except (EOFError, OSError) as error:
                raise BrokenExecutor("A worker process exited.") from error
            except BrokenExecutor:
                if process_id:
                    _kill_worker(process_id, connection)
                raise
        if has_failed:
            raise result[0] from RuntimeError(f"In the worker:\n{result[1]}")
        return result

    def _acquire_slot(self) -> BinaryIO:
        poll_seconds = MIN_SLOT_POLL_SECONDS
        with self._polling_lock, ExitStack() as stack:
            slots = [stack.enter_context(path.open("ab", buffering=0)) for path in self._slot_paths]
            while not (slot := next(filter(try_lock_file, slots), None)):
                if self._is_aborted.is_set():
                    raise BrokenExecutor("The call was aborted.")
                time.sleep(poll_seconds)
                poll_seconds = min(poll_seconds * SLOT_POLL_GROWTH, MAX_SLOT_POLL_SECONDS)
            return open(slot.name, "ab", opener=lambda *_: os.dup(slot.fileno()))  # a duplicate shares the lock

    def _receive_message(self, connection: Connection) -> Any:
        while not self._is_aborted.is_set():
            if connection.poll(CONNECTION_POLL_SECONDS):
                return connection.recv()
        raise BrokenExecutor("The call was aborted.")


def _connect_worker(socket_path: Path) -> Connection:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(socket_path))
        return Connection(client.detach())


def _connect_or_start_worker(socket_path: Path) -> Connection:
    with suppress(FileNotFoundError, ConnectionRefusedError):
        return _connect_worker(socket_path)
    socket_path.unlink(missing_ok=True)
    with socket.create_server(str(socket_path), family=socket.AF_UNIX) as listener:
        start_worker(listener, socket_path.parent)
        return _connect_worker(socket_path)


def _kill_worker(process_id: int, connection: Connection) -> None:
    """Return when the worker's end of `connection` is closed, after which it writes nothing."""
    with suppress(EOFError, OSError):
        os.kill(process_id, signal.SIGKILL)
        while True:
            connection.recv_bytes()
