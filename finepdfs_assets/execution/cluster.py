"""Runs the calls of a pool on the workers of a Dask cluster."""

import logging
import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Any

from finepdfs_assets.environment import CLUSTER_WORKERS, prepare_environment
from finepdfs_assets.errors import FinepdfsError, create_missing_extra_error
from finepdfs_assets.execution.local_executor import hide_main_module
from finepdfs_assets.execution.pool import Pool, WorkerKind
from finepdfs_assets.settings.execution import ExecutionSettings

try:
    import dask
    import distributed
except ImportError as error:
    raise create_missing_extra_error("execution.executor=dask", "cluster") from error

GPU = "GPU"
"""The Dask resource that marks a GPU worker."""
GPU_MODEL_KEY = "finepdfs-gpu-model"
"""The scheduler's metadata key for the reservation of the GPU workers, which all runs of a backfill share."""
POLL_INTERVAL_SECONDS = 2.0
CLIENT_ERRORS = (OSError, RuntimeError, ValueError, distributed.client.ClosedClientError)
LOOPBACK = "127.0.0.1"
IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"  # the driver handles Ctrl-C


class DaskPool(Pool):
    """Connects on first use. Dask runs a dead worker's calls again on another."""

    def __init__(self, settings: ExecutionSettings, has_queued_work: Callable[[], bool] = lambda: False) -> None:
        super().__init__(settings.workers, has_queued_work)
        self.address = settings.scheduler.strip()
        self.wait_seconds = settings.wait_seconds
        self._exit_stack = ExitStack()
        self._client: Any = None
        self._worker_names: dict[bool, list[str]] = {False: [], True: []}
        self._error_message = ""

    def run_calls[T](
        self, calls: Iterable[Callable[[], T] | None], gpu: bool = False, is_client: bool = False
    ) -> Generator[tuple[int, T]]:
        if gpu and not self.address:  # the cluster is this machine, and so is the GPU
            yield from super().run_calls(calls, gpu, is_client)
            return
        with self._lock:
            self._connect_client()
        try:
            with self._monitor_workers(gpu):
                yield from super().run_calls(calls, gpu)
        except distributed.KilledWorker as error:
            raise FinepdfsError("One shard keeps killing its Dask worker. Give the workers more memory.") from error
        except (CancelledError, distributed.client.ClosedClientError, distributed.comm.CommClosedError) as error:
            message = self._error_message or f"The Dask scheduler {self.address} is gone."
            self._error_message = message
            self.close()
            raise FinepdfsError(f"{message} Then build again; finished work is kept.") from error

    def start_workers(self, call: Callable[[], object], kind: WorkerKind = WorkerKind.CPU) -> None:
        """Do nothing, because a cluster's workers are already running."""

    def swap_gpu_model(self, model: str | None) -> str | None:
        previous_model = super().swap_gpu_model(model)
        if self.address and model:
            self._connect_client()
        if self.address and self._client and not self._error_message:
            with suppress(*CLIENT_ERRORS):  # the next call reports a lost scheduler
                previous_model = self._client.get_metadata(GPU_MODEL_KEY, None)
                self._client.set_metadata(GPU_MODEL_KEY, model)
        return previous_model

    def stop_gpu_workers(self) -> None:
        super().stop_gpu_workers()
        if self.address and self._client and not self._error_message:
            with suppress(*CLIENT_ERRORS):
                self._refresh_worker_names()
                self._client.restart_workers(self._worker_names[True], raise_for_error=False)

    def get_capacity(self, kind: WorkerKind) -> int:
        if self._is_local(kind):
            return super().get_capacity(kind)
        return 2 * len(self._worker_names[kind.uses_gpu]) + 1

    def create_executor(self, kind: WorkerKind, /) -> Executor:
        if self._is_local(kind):
            return super().create_executor(kind)
        if self._client is None:
            raise CancelledError  # another thread has lost the scheduler
        executor = self._client.get_executor(pure=False, resources={GPU: 1} if kind.uses_gpu else None)
        return _ShardExecutor(executor, lambda: len(self._worker_names[False]))

    def stop_executor(self, kind: WorkerKind, /, abort: bool = False) -> None:
        if self._is_local(kind):
            super().stop_executor(kind, abort)
        # After an error, the monitor is closing the client, which cancels all calls.
        elif (executor := self._executors.pop(kind, None)) and not self._error_message:
            with suppress(*CLIENT_ERRORS):
                executor.shutdown(wait=False)

    def close(self) -> None:
        with self._lock:
            self.release_gpu()
            super().close()
            self._exit_stack.close()
            self._client = None

    def _is_local(self, kind: WorkerKind) -> bool:
        return kind.uses_gpu and not self.address

    def _connect_client(self) -> None:
        if self._client is not None:
            return
        self._error_message = ""
        target = self.address or self._exit_stack.enter_context(_start_local_cluster(self.workers))
        try:
            self._client = distributed.Client(target, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FinepdfsError(
                f"There is no Dask scheduler at {self.address}. Start it, correct execution.scheduler, or go on "
                "without the cluster: finepdfs build --set execution.executor=local"
            ) from error
        self._exit_stack.callback(self._client.close)

    @contextmanager
    def _monitor_workers(self, gpu: bool) -> Iterator[None]:
        """Track the workers, and close the client if there are none for `wait_seconds`."""
        stop_event, client = threading.Event(), self._client

        def poll_workers() -> None:
            last_seen_time = time.monotonic()
            while not stop_event.wait(POLL_INTERVAL_SECONDS):
                with suppress(OSError):  # the client reports a lost scheduler by itself
                    self._refresh_worker_names()
                if self._worker_names[gpu]:
                    last_seen_time = time.monotonic()
                elif time.monotonic() - last_seen_time > self.wait_seconds:
                    self._error_message = (
                        f"The Dask cluster has had no {'GPU ' * gpu}worker for {self.wait_seconds:g} s. Start one: "
                        f"dask worker {self.address} --nthreads 1{f' --resources {GPU}=1' * gpu}."
                    )
                    client.close()
                    return

        self._refresh_worker_names()
        if not self._worker_names[gpu]:
            logging.getLogger(__name__).warning(f"Waiting for a {'GPU ' * gpu}worker to join {self.address}.")
        monitor = threading.Thread(target=poll_workers, daemon=True)
        monitor.start()
        try:
            yield
        finally:
            stop_event.set()
            monitor.join()

    def _refresh_worker_names(self) -> None:
        client = self._client
        workers = client.scheduler_info(n_workers=-1).get("workers", {}) if client else {}
        self._worker_names = {
            False: list(workers),
            True: [name for name in workers if workers[name]["resources"].get(GPU)],
        }


class _ShardExecutor(Executor):
    """Passes the package's release and the worker count with each call."""

    def __init__(self, executor: Executor, workers: Callable[[], int]) -> None:
        self._executor = executor
        self._workers = workers
        self._release = version("finepdfs-assets")

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Any:
        return self._executor.submit(run_shard, partial(fn, *args, **kwargs), self._release, self._workers())

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._executor.shutdown(wait)


def run_shard[T](call: Callable[[], T], release: str, workers: int) -> T:
    worker = distributed.get_worker()
    if worker.state.nthreads != 1:  # a process has one sandbox and one set of models
        raise FinepdfsError(f"The Dask worker {worker.address} has several threads. Start it with --nthreads 1.")
    if (worker_release := version("finepdfs-assets")) != release:
        raise FinepdfsError(
            f"The Dask worker {worker.address} has release {worker_release}, not {release}. Upgrade it."
        )
    prepare_environment()
    os.environ[CLUSTER_WORKERS] = str(workers)
    try:
        return call()
    except FinepdfsError as error:
        error.args = (f"{error} (on the Dask worker {worker.address})",)
        raise


@contextmanager
def _start_local_cluster(workers: int) -> Iterator[Any]:
    with (
        hide_main_module(),  # for as long as Dask may replace a worker
        dask.config.set({"distributed.worker.daemon": False, "distributed.worker.profile.enabled": False}),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=0,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=None,
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,  # a shard's error is raised in the driver
            preload=[IGNORE_CTRL_C],
        ) as cluster,
    ):
        yield cluster
