"""Runs Dagster's web server and daemon for one corpus, as a process group that exits with its parent."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
import filelock

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.orchestration.instance import create_safe_path, open_instance
from finepdfs_assets.orchestration.instance_directory import get_default_directory, get_instance_directory
from finepdfs_assets.orchestration.partitions import sync_partitions
from finepdfs_assets.orchestration.pools import register_pools
from finepdfs_assets.orchestration.runs import ACTIVE_STATUSES, fail_runs
from finepdfs_assets.orchestration.tags import CORPUS_TAG
from finepdfs_assets.processes import start_process_group

HOST = "127.0.0.1"
DEFINITIONS_MODULE = "finepdfs_assets.definitions"
SERVICES_MODULE = "finepdfs_assets.orchestration.services"
SHUTDOWN_TIMEOUT_SECONDS = 3
POLL_INTERVAL_SECONDS = 0.2
ERROR_LOG_LINE_COUNT = 15


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen[bytes]
    log_path: Path

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def first_page_url(self) -> str:
        """The graph's three groups, with the release drawn in full and every asset's status in the sidebar."""
        open_nodes = "".join(f"&open-nodes=global@global:{group}" for group in ("sources", "languages", "release"))
        return f"{self.url}/asset-groups?expanded=global@global:release{open_nodes}"

    def wait_until_ready(self) -> None:
        while self.process.poll() is None:
            with suppress(OSError), socket.create_connection((HOST, self.port), timeout=1):
                return
            time.sleep(POLL_INTERVAL_SECONDS)
        self.wait_for_exit()

    def wait_for_exit(self) -> None:
        """Raise FinepdfsError when the process exits, which it does only after a failure."""
        self.process.wait()
        last_lines = "\n".join(self.log_path.read_text(errors="replace").splitlines()[-ERROR_LOG_LINE_COUNT:])
        raise FinepdfsError(f"Dagster stopped. The end of {self.log_path}:\n{last_lines}")


@contextmanager
def start_server(corpus: Corpus, port: int) -> Iterator[Server]:
    corpus.load_settings()  # an error is clearer here than as a code location that fails to load
    directory = get_instance_directory(corpus)
    with open_instance(corpus) as instance, _acquire_server_lock(directory), create_safe_path(directory) as safe_path:
        port = _resolve_port(port)
        sync_partitions(instance, corpus)
        register_pools(instance)
        _fail_server_runs(instance, corpus)
        command = [sys.executable, "-P", "-m", SERVICES_MODULE, DEFINITIONS_MODULE, str(directory)]
        command += ["--host", HOST, "--port", str(port)]
        environment = os.environ | {"DAGSTER_HOME": str(safe_path), "FINEPDFS_CORPUS": corpus.storage.uri}
        log_path = directory / "ui.log"
        try:
            with (
                log_path.open("wb") as log_file,
                start_process_group(command, log_file, SHUTDOWN_TIMEOUT_SECONDS, environment) as process,
            ):
                yield Server(port, process, log_path)
        finally:
            _fail_server_runs(instance, corpus)


@contextmanager
def _acquire_server_lock(directory: Path) -> Iterator[None]:
    """Allow one server for each instance, because two daemons would launch every run twice."""
    lock = filelock.FileLock(directory / "ui.lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise FinepdfsError(
            "`finepdfs ui` is already running on this corpus. Use that one, or stop it first."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _resolve_port(port: int) -> int:
    """Return `port` if it is available, or any available port for 0."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise FinepdfsError(
            f"Port {port} can't be used: {os.strerror(error.errno or 0)}. Choose one with --port."
        ) from None


def _fail_server_runs(instance: dg.DagsterInstance, corpus: Corpus) -> None:
    """Close the runs that exited with the server, which would block the queue. Skip an instance that may be shared."""
    if get_instance_directory(corpus) == get_default_directory(corpus):
        active_runs = instance.get_runs(dg.RunsFilter(statuses=ACTIVE_STATUSES))
        fail_runs(instance, [run for run in active_runs if CORPUS_TAG not in run.tags])
