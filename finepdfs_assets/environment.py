"""Configures our processes before any library is imported."""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NO_TELEMETRY = {
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
}
# Shards are the unit of parallelism; a library's own threads would only compete with the other workers.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "FASTOKENS_BPE_THREADS": "1",
}
CLUSTER_WORKERS = "FINEPDFS_CLUSTER_WORKERS"
"""Tells a Dask worker among how many it shares a rate limit."""


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, accept a name such as `~$report.pdf`, which is no user's."""
    return Path(os.path.expanduser(path))


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "finepdfs")


def prepare_environment() -> None:
    """Switch off telemetry and library threads, here and in child processes, unless the user chose otherwise."""
    for name, value in (NO_TELEMETRY | ONE_THREAD).items():
        os.environ.setdefault(name, value)


@contextmanager
def disable_telemetry() -> Iterator[None]:
    """Switch off telemetry during a call from a user's program, and restore its environment afterwards.

    Thread counts are left alone: a library reads them once, and would stay limited for the rest of that program.
    """
    added_variables = {name: value for name, value in NO_TELEMETRY.items() if name not in os.environ}
    os.environ.update(added_variables)
    try:
        yield
    finally:
        for name in added_variables:
            os.environ.pop(name, None)


def prepare_process() -> None:
    """Configure a process that runs only our code. Garbage collection is rarer, because imports make none."""
    prepare_environment()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # skips the final collections, which take longer than a short PDF
