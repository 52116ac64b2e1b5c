"""Locates and configures the `DAGSTER_HOME` of a corpus, without importing Dagster."""

import os
from pathlib import Path

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.environment import get_cache_directory
from finepdfs_assets.errors import FinepdfsError

DIRECTORY_NAME = ".dagster"
CONFIG_FILE = "dagster.yaml"
EVENT_LOG_FILE = "event_log.db"
SETUP_LOCK_FILE = "setup.lock"
STORAGE_CONFIG = """\
# One event log for all runs: Dagster's default creates a database for each run, which takes longer than a small build.
event_log_storage:
  module: dagster._core.storage.event_log
  class: ConsolidatedSqliteEventLogStorage
  config: {base_dir: {env: DAGSTER_HOME}}
run_storage:
  module: dagster._core.storage.runs
  class: SqliteRunStorage
  config: {base_dir: {env: DAGSTER_HOME}}
schedule_storage:
  module: dagster._core.storage.schedules
  class: SqliteScheduleStorage
  config: {base_dir: {env: DAGSTER_HOME}}
"""
COMPUTE_LOG_CONFIG = """\
# Capturing stdout and stderr would hide the progress bars.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""
CONCURRENCY_CONFIG = """\
concurrency:
  runs:
    max_concurrent_runs: 24
    tag_concurrency_limits:
      - key: finepdfs/queue # jobs that lock the whole corpus
        value: {applyLimitPerUniqueValue: true}
        limit: 1
  pools:
    default_limit: 4 # partitions at a time in each of the pools cpu and gpu; they share the workers
    granularity: run
run_queue:
  dequeue_interval_seconds: 1
  dequeue_use_threads: true
"""
DEFAULT_CONFIG = f"""\
# This corpus's Dagster instance. You may edit it. It contains no path, so the corpus can be moved.
{CONCURRENCY_CONFIG}retention:
  sensor:
    purge_after_days:
      skipped: 1
      success: 90
      failure: 90
telemetry:
  enabled: false
nux:
  enabled: false
{STORAGE_CONFIG}{COMPUTE_LOG_CONFIG}"""


def get_default_directory(corpus: Corpus) -> Path:
    """Return the directory that only this corpus uses. A bucket can't hold a database, so it gets a local one."""
    if corpus.storage.local_root:
        return corpus.storage.local_root / DIRECTORY_NAME
    return get_cache_directory() / "dagster" / compute_fingerprint(corpus.storage.uri)


def get_instance_directory(corpus: Corpus) -> Path:
    """Return `DAGSTER_HOME` if it is set and the corpus is in a bucket, and otherwise the default directory."""
    if not corpus.storage.local_root and (dagster_home := os.environ.get("DAGSTER_HOME")):
        return Path(dagster_home).expanduser().resolve()
    return get_default_directory(corpus)


def write_config(directory: Path, config_text: str) -> None:
    """Replace `dagster.yaml` atomically, also on a full disk."""
    open_storage(str(directory)).write(CONFIG_FILE, config_text.encode())


def create_instance_error(directory: Path, cause: BaseException | None) -> FinepdfsError:
    """Return the error to show for a failure of the instance's databases or configuration."""
    if getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return FinepdfsError(
            f"Can't write Dagster's history in {directory} ({cause}). "
            "Free some space on that disk, and run the command again: finished work is kept."
        )
    return FinepdfsError(
        f"Dagster's history in {directory} can't be used: {cause}\n"
        "Repair it, or move that directory away. The datasets don't depend on it."
    )
