"""A process pool that neither hangs nor leaves a worker behind when one of its workers dies."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import wait
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import Any

from finepdfs_assets.environment import prepare_process

SHUTDOWN_TIMEOUT_SECONDS = 30.0

_main_module_lock = threading.Lock()
_hidden_main_modules: list[ModuleType] = []


@contextmanager
def hide_main_module() -> Iterator[None]:
    """Keep a spawned process from importing the caller's script, which would start the build again."""
    with _main_module_lock:
        _hidden_main_modules.append(sys.modules["__main__"])
        sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        with _main_module_lock:  # threads leave in any order, and the last one restores the real module
            sys.modules["__main__"] = _hidden_main_modules.pop()


class LocalExecutor(ProcessPoolExecutor):
    """Sends SIGKILL to all workers as soon as one exits before `shutdown`.

    The base class can block forever after a worker's death. It sends the others SIGTERM, which they may ignore, and
    joins them without a timeout; it can miss the exit of the worker that it started last; and it waits for the rest
    of a result that the dead worker had begun to send.
    """

    def __init__(self, worker_count: int) -> None:
        self._workers: list[SpawnProcess] = []
        self._abort_lock = threading.Lock()
        self._is_aborted = False
        self._is_shutting_down = False
        context: Any = SpawnContext()
        context.Process = self._create_worker
        super().__init__(worker_count, context, _initialize_worker)
        self._result_writer = self._result_queue._writer  # type: ignore[attr-defined]

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        with self._abort_lock, hide_main_module():
            if self._is_aborted:
                raise BrokenExecutor("A worker process exited.")
            worker_count = len(self._workers)
            future = super().submit(fn, *args, **kwargs)
            for worker in self._workers[worker_count:]:
                threading.Thread(target=self._monitor_worker, args=(worker,), daemon=True).start()
        return future

    def abort(self) -> None:
        """Kill every worker. Unfinished futures then fail with BrokenExecutor."""
        self._kill_workers()  # first without the lock: `submit` may hold it while the base class joins a worker
        with self._abort_lock:
            if not self._is_aborted:
                self._is_aborted = True
                self._kill_workers()
                self._result_writer.close()  # with no writer left, a blocked read of a result gets EOF

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Let the workers exit, and kill those that still run after `SHUTDOWN_TIMEOUT_SECONDS`."""
        self._is_shutting_down = True
        timer = threading.Timer(SHUTDOWN_TIMEOUT_SECONDS, self.abort)
        timer.daemon = True
        timer.start()
        super().shutdown(wait, cancel_futures=cancel_futures)
        timer.cancel()

    def _create_worker(self, **arguments: Any) -> SpawnProcess:
        self._workers.append(SpawnProcess(**arguments))
        return self._workers[-1]

    def _monitor_worker(self, worker: SpawnProcess) -> None:
        wait([worker.sentinel])
        if not self._is_shutting_down:
            self.abort()

    def _kill_workers(self) -> None:
        for worker in self._workers:
            if worker.pid is not None:
                worker.kill()


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver handles Ctrl-C
    prepare_process()
    threading.Thread(target=_wait_for_driver_exit, daemon=True).start()


def _wait_for_driver_exit() -> None:
    if driver := multiprocessing.parent_process():
        driver.join()
        os._exit(1)
