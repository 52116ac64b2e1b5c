"""Upgrades an instance directory of format 1, which named a custom instance class and stored document excerpts.

Its databases already have Dagster's tables, so they stay where they are. The excerpts are erased first, and
`dagster.yaml` is replaced last: an interrupted migration starts again. Dagster is not imported.
"""

import json
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import filelock
import yaml

from finepdfs_assets.corpus.reports import REPORT_FILE
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.orchestration.instance_directory import (
    COMPUTE_LOG_CONFIG,
    CONCURRENCY_CONFIG,
    CONFIG_FILE,
    DEFAULT_CONFIG,
    EVENT_LOG_FILE,
    SETUP_LOCK_FILE,
    STORAGE_CONFIG,
    create_instance_error,
    get_default_directory,
    get_instance_directory,
    write_config,
)

LEGACY_MODULE = "finepdfs_assets.orchestration.instance"
STORAGE_KEYS = ("storage", "run_storage", "event_log_storage", "schedule_storage")
INSTANCE_CLASS_PATTERN = re.compile(r"^instance_class *:.*\n(?:[ \t].*\n)*", re.MULTILINE)
SAMPLES_PREFIX = '"[samples-of-'
SAMPLES_PATTERN = re.compile(rf'{re.escape(SAMPLES_PREFIX)}[^"\\]*(?:\\.[^"\\]*)*"')
"""Matches the JSON string that holds the `samples` metadata in a serialized event."""
SAMPLES_NOTICE = (
    f"Run `finepdfs report`, and open `{REPORT_FILE}` in the corpus. Dagster's history keeps no document text."
)
EVENT_COLUMNS = {"event_logs": "event", "asset_keys": "last_materialization"}
BUSY_TIMEOUT_SECONDS = 30
SERIAL_CONFIG = b"""\
concurrency:
  runs:
    max_concurrent_runs: 1  # a corpus has one writer, and that run uses every worker
  pools:
    default_limit: 1
    granularity: run
"""
"""The default of the releases that had one lock."""


def migrate_instance(corpus: Corpus) -> None:
    """Migrate each existing instance directory of `corpus`, unless it is current."""
    default_directory = get_default_directory(corpus)
    for directory in dict.fromkeys([default_directory, get_instance_directory(corpus)]):
        is_default = directory == default_directory
        try:
            if _plan_config(directory, is_default) is not None:
                with filelock.FileLock(directory / SETUP_LOCK_FILE):
                    if (config_text := _plan_config(directory, is_default)) is not None:
                        _erase_samples(directory / EVENT_LOG_FILE)
                        write_config(directory, config_text)
            _allow_concurrent_runs(directory)
        except (sqlite3.DatabaseError, yaml.YAMLError) as error:
            raise create_instance_error(directory, error) from error


def _allow_concurrent_runs(directory: Path) -> None:
    """Replace `SERIAL_CONFIG`, unless the user has edited it or configured the queue."""
    content = (directory / CONFIG_FILE).read_bytes() if (directory / CONFIG_FILE).exists() else b""
    if SERIAL_CONFIG in content and not yaml.safe_load(content).keys() & {"run_queue", "run_coordinator"}:
        write_config(directory, content.replace(SERIAL_CONFIG, CONCURRENCY_CONFIG.encode()).decode(errors="replace"))


def _plan_config(directory: Path, is_default: bool) -> str | None:
    """Return the new content of `dagster.yaml`, or None if `directory` needs no migration."""
    if not (directory / CONFIG_FILE).exists():
        return DEFAULT_CONFIG if is_default and (directory / EVENT_LOG_FILE).exists() else None
    content = (directory / CONFIG_FILE).read_bytes()
    match config := yaml.safe_load(content):
        case {"instance_class": {"module": module}} if module == LEGACY_MODULE:
            return _convert_config(content.decode("utf-8-sig", errors="replace"), config)
    return None


def _convert_config(config_text: str, config: dict[str, Any]) -> str:
    """Replace `instance_class` with the defaults that it supplied, and keep the user's settings and comments."""
    additions = "" if any(config.get(key) for key in STORAGE_KEYS) else STORAGE_CONFIG
    additions += "" if config.get("compute_logs") else COMPUTE_LOG_CONFIG
    expected = {key: value for key, value in config.items() if key != "instance_class"}
    expected |= yaml.safe_load(additions) or {}
    edited_text = INSTANCE_CLASS_PATTERN.sub("", "\n".join([*config_text.splitlines(), ""])) + additions
    with suppress(yaml.YAMLError):
        if yaml.safe_load(edited_text) == expected:
            return edited_text
    return yaml.safe_dump(expected, sort_keys=False)  # the file has another layout, such as flow style


def _erase_samples(event_log_path: Path) -> None:
    """Replace the samples in all events, and rewrite the file so that its free pages and its WAL contain none."""
    if not event_log_path.exists():
        return
    replacement = json.dumps(SAMPLES_NOTICE)
    with closing(sqlite3.connect(event_log_path, timeout=BUSY_TIMEOUT_SECONDS, autocommit=True)) as connection:
        connection.create_function("erase_samples", 1, lambda event: SAMPLES_PATTERN.sub(replacement, event))
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        for table, column in EVENT_COLUMNS.items():
            if table in tables:
                statement = f"UPDATE {table} SET {column} = erase_samples({column}) WHERE instr({column}, ?)"
                connection.execute(statement, (SAMPLES_PREFIX,))
        connection.execute("VACUUM")
        is_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_blocked:
        raise FinepdfsError(f"Another program is reading {event_log_path}. Stop it, and run the command again.")
