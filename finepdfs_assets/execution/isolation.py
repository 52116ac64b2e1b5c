"""Runs one document's work in a child process, so that a crash, hang or memory overrun affects only that document."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Self

import psutil

from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.execution.forking import stop_child, take_forked_child
from finepdfs_assets.inference.revisions import call_at_commits, get_active_revisions
from finepdfs_assets.settings.limits import LimitsSettings

POLL_INTERVAL_SECONDS = 0.05
START_TIMEOUT_SECONDS = 120


class SandboxProcess:
    """A child process that is kept between calls and replaced when it fails.

    It is a plain subprocess, because Dask's workers are daemonic and may not start `multiprocessing` children.
    One thread may use it at a time.
    """

    def __init__(self, timeout_seconds: float, memory_mb: int) -> None:
        self.timeout_seconds = timeout_seconds
        self.memory_mb = memory_mb
        self._child: tuple[psutil.Process, Connection] | None = None
        self._aborted = False

    def call_function[T](self, function: Callable[..., T], *args: Any) -> T:
        """Return `function(*args)`, for a top-level function. Raise DocumentError if the document fails."""
        is_reused = self._child is not None
        try:
            return self._call_once(function, args)
        except DocumentError as error:
            # The cause may be state left by earlier documents, or an external signal.
            if error.reason == "crash" or (error.reason == "memory" and is_reused):
                return self._call_once(function, args)
            raise

    def _start_child(self) -> tuple[psutil.Process, Connection]:
        if self._aborted:
            raise FinepdfsError("Interrupted.")
        if self._child is None:
            self._child = take_forked_child() or _spawn_child()
            self._child[1].send((sys.path, self.timeout_seconds))
        return self._child

    def abort(self) -> None:
        """Terminate the running call and refuse later ones. Thread-safe."""
        self._aborted = True
        if child := self._child:
            with suppress(psutil.Error):
                child[0].kill()

    def close(self) -> None:
        if child := self._child:
            self._child = None
            stop_child(*child)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call_once[T](self, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        process, connection = self._start_child()
        try:
            connection.send((call_at_commits, (get_active_revisions().commits, function, *args)))
            self._receive_message(process, connection, START_TIMEOUT_SECONDS)  # sent when the imports are done
            has_failed, result = self._receive_message(process, connection, self.timeout_seconds)
            if self._measure_memory_mb(process) > self.memory_mb * 0.6:
                self.close()
        except EOFError, OSError, psutil.Error:
            self.close()
            raise DocumentError("crash", f"the parser ended with status {process.wait()}") from None
        except BaseException:
            self.close()
            raise
        if has_failed:
            if isinstance(result, FinepdfsError) or result.reason == "memory":
                self.close()
            raise result
        return result

    def _receive_message(self, process: psutil.Process, connection: Connection, seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        while not connection.poll(POLL_INTERVAL_SECONDS):
            if self._measure_memory_mb(process) > self.memory_mb:
                raise DocumentError("memory", f"needed more than {self.memory_mb} MB (limits.memory_mb)")
            if time.monotonic() > deadline:
                raise DocumentError("timeout", f"took more than {seconds:g} s (limits.seconds)")
        return connection.recv()

    @staticmethod
    def _measure_memory_mb(process: psutil.Process) -> float:
        return process.memory_info().rss / 2**20


def _spawn_child() -> tuple[psutil.Process, Connection]:
    parent_end, child_end = Pipe()
    with child_end:
        process = psutil.Popen(
            [sys.executable, "-P", "-m", "finepdfs_assets.execution.child", str(child_end.fileno())],
            pass_fds=[child_end.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    return process, parent_end


@cache
def get_worker_sandbox(limits: LimitsSettings) -> SandboxProcess:
    """Return this worker's sandbox, which is reused across shards and exits with the worker."""
    return SandboxProcess(limits.seconds, limits.memory_mb)
