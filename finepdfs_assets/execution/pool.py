"""Distributes calls over a `concurrent.futures.Executor`, and repeats them when a worker dies."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from enum import StrEnum
from typing import ClassVar, Self

from finepdfs_assets.cancellation import check_cancellation
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.local_executor import LocalExecutor

MAX_CONSECUTIVE_RESTARTS = 3
MAX_PRESTARTED_WORKERS = 4
MAX_GPU_CLIENT_WORKERS = 3  # while one waits for the last pages of its shard, the others keep the server busy
CANCELLATION_POLL_SECONDS = 0.2

_in_process_lock = threading.RLock()


class WorkerKind(StrEnum):
    """A set of workers. A client mostly waits for a model server, so it does not occupy one of the `CPU` workers."""

    CPU = "cpu"
    CLIENT = "client"
    GPU = "gpu"
    GPU_CLIENT = "gpu-client"

    @classmethod
    def select_kind(cls, gpu: bool, is_client: bool) -> WorkerKind:
        return (cls.GPU_CLIENT if gpu else cls.CLIENT) if is_client else (cls.GPU if gpu else cls.CPU)

    @property
    def uses_gpu(self) -> bool:
        return self in (WorkerKind.GPU, WorkerKind.GPU_CLIENT)


class Pool:
    """Local worker processes, started on first use and shared by all threads. A subclass supplies other executors."""

    has_workers: ClassVar[bool] = True

    def __init__(self, workers: int = 0, has_queued_work: Callable[[], bool] = lambda: False) -> None:
        self.has_queued_work = has_queued_work
        """Whether other runs use the same workers, now or next."""
        self.workers = workers or count_available_cores()
        self._executors: dict[WorkerKind, Executor] = {}
        self._is_gpu_reserved = False
        self._gpu_model: str | None = None
        self._lock = threading.RLock()

    def run_calls[T](
        self, calls: Iterable[Callable[[], T] | None], gpu: bool = False, is_client: bool = False
    ) -> Generator[tuple[int, T]]:
        """Yield the index and result of each call as it finishes. An error is raised after the running calls end.

        `calls` is read as workers become free. A None in it, which has no index, means that no call came within the
        time that it waited. GPU workers exit afterwards, unless `reserve_gpu` was called.
        """
        kind = WorkerKind.select_kind(gpu, is_client)
        unread_calls = iter(calls)
        call_count, has_unread_calls = 0, True
        pending: deque[tuple[int, Callable[[], T]]] = deque()
        running: dict[Future[T], tuple[int, Callable[[], T]]] = {}
        failure: BaseException | None = None
        executor: Executor | None = None
        restart_count = 0
        try:
            while running or ((pending or has_unread_calls) and not failure):
                check_cancellation()
                try:
                    while pending and not failure and len(running) < self.get_capacity(kind):
                        with self._lock:
                            if running and executor is not self._executors.get(kind):
                                raise BrokenExecutor("Another thread stopped the workers.")
                            executor = self.get_executor(kind)
                            future = executor.submit(pending[0][1])
                        running[future] = pending.popleft()
                    if has_unread_calls and not failure and len(running) < self.get_capacity(kind):
                        try:
                            if call := next(unread_calls):
                                pending.append((call_count, call))
                                call_count += 1
                                continue
                        except StopIteration:
                            has_unread_calls = False
                    else:
                        wait(running, CANCELLATION_POLL_SECONDS, FIRST_COMPLETED)
                    for future in [future for future in running if future.done()]:
                        if future.cancelled() and executor is not self._executors.get(kind):
                            raise BrokenExecutor("Another thread stopped the workers.")
                        if isinstance(error := future.exception(), BrokenExecutor):
                            raise error
                        index, _ = running.pop(future)
                        failure = failure or error
                        if error is None:
                            restart_count = 0
                            yield index, future.result()
                except BrokenExecutor as error:
                    pending.extendleft(running.values())
                    running.clear()
                    self._abort_executor(kind, executor)
                    restart_count += 1
                    if restart_count > MAX_CONSECUTIVE_RESTARTS:
                        raise FinepdfsError("Workers keep dying. If memory is short, lower --workers.") from error
        finally:
            if running:  # commits are atomic, so an interrupted call leaves nothing behind
                self._abort_executor(kind, executor)
            if gpu and not self._is_gpu_reserved:
                self.stop_gpu_workers()
        if failure:
            raise failure

    def start_workers(self, call: Callable[[], object], kind: WorkerKind = WorkerKind.CPU) -> None:
        """Start a few workers with `call`, without waiting. Its errors are ignored: a real call will raise them."""
        with self._lock:
            if kind not in self._executors:
                for _ in range(min(self.workers, MAX_PRESTARTED_WORKERS) if kind == WorkerKind.CPU else 1):
                    self.get_executor(kind).submit(call)

    def reserve_gpu(self, model: str) -> None:
        """Keep the GPU workers, with what they load, until `release_gpu` or the reservation of another `model`.

        No calls of another model may be running.
        """
        with self._lock:
            if self.swap_gpu_model(model) not in (model, None):
                self.stop_gpu_workers()
            self._is_gpu_reserved = True

    def release_gpu(self) -> None:
        """Stop the GPU workers, unless other runs may need them."""
        with self._lock:
            self._is_gpu_reserved = False
            if not self.has_queued_work() and self.swap_gpu_model(None) is not None:
                self.stop_gpu_workers()

    def swap_gpu_model(self, model: str | None) -> str | None:
        """Return the previous reservation. A pool whose workers serve other processes also stores `model` for them."""
        previous_model, self._gpu_model = self._gpu_model, model
        return previous_model

    def stop_gpu_workers(self) -> None:
        """Release the GPU's memory, which only the exit of a process does."""
        for kind in (WorkerKind.GPU, WorkerKind.GPU_CLIENT):
            self.stop_executor(kind)

    def count_workers(self, kind: WorkerKind) -> int:
        gpu_client_count = min(max(2, self.workers), MAX_GPU_CLIENT_WORKERS)
        return {WorkerKind.GPU: 1, WorkerKind.GPU_CLIENT: gpu_client_count}.get(kind, self.workers)

    def get_capacity(self, kind: WorkerKind) -> int:
        """Return how many calls one thread may submit at once."""
        return self.count_workers(kind) + (not kind.uses_gpu)

    def get_executor(self, kind: WorkerKind) -> Executor:
        if kind not in self._executors:
            self._executors[kind] = self.create_executor(kind)
        return self._executors[kind]

    def create_executor(self, kind: WorkerKind, /) -> Executor:
        return LocalExecutor(self.count_workers(kind))

    def stop_executor(self, kind: WorkerKind, /, abort: bool = False) -> None:
        if executor := self._executors.pop(kind, None):
            if abort and hasattr(executor, "abort"):
                executor.abort()
            executor.shutdown(cancel_futures=True)

    def close(self) -> None:
        for kind in list(self._executors):
            self.stop_executor(kind)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _abort_executor(self, kind: WorkerKind, executor: Executor | None) -> None:
        """Kill the workers of `executor`, unless another thread has done that. Its other users repeat their calls."""
        with self._lock:
            if self._executors.get(kind) is executor:
                self.stop_executor(kind, abort=True)


class InProcessPool(Pool):
    """A pool without workers, for work that is small or already runs in a worker."""

    has_workers = False

    def run_calls[T](
        self, calls: Iterable[Callable[[], T] | None], gpu: bool = False, is_client: bool = False
    ) -> Generator[tuple[int, T]]:
        for index, call in enumerate(filter(None, calls)):
            with _in_process_lock:  # a process has one sandbox and one set of models
                check_cancellation()
                result = call()
            yield index, result

    def start_workers(self, call: Callable[[], object], kind: WorkerKind = WorkerKind.CPU) -> None:
        """Do nothing, because there are no workers."""


def count_available_cores() -> int:
    return os.process_cpu_count() or 1
