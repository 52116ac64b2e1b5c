"""Opens the Dagster instance that stores a corpus's run history."""

import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import dagster as dg
import filelock
import sqlalchemy
import yaml

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.orchestration.instance_directory import (
    CONFIG_FILE,
    DEFAULT_CONFIG,
    EVENT_LOG_FILE,
    SETUP_LOCK_FILE,
    create_instance_error,
    get_default_directory,
    get_instance_directory,
    write_config,
)
from finepdfs_assets.orchestration.migration import migrate_instance
from finepdfs_assets.orchestration.sqlite_storage import select_storage_classes

SPECIAL_CHARACTER_PATTERN = re.compile(r"[*?\[%]")
"""Dagster puts its directory into glob patterns and database URLs without escaping these."""


@contextmanager
def open_instance(corpus: Corpus) -> Iterator[dg.DagsterInstance]:
    """Create or migrate the instance if necessary. Its database errors become FinepdfsError, in the body too."""
    migrate_instance(corpus)
    directory = get_instance_directory(corpus)
    directory.mkdir(parents=True, exist_ok=True)
    try:
        with create_safe_path(directory) as safe_path:
            with ExitStack() as stack:
                if directory == get_default_directory(corpus):
                    stack.enter_context(filelock.FileLock(directory / SETUP_LOCK_FILE))
                    _prepare_directory(directory)
                instance = _load_instance(directory, safe_path)
            with instance:
                yield instance
    except sqlalchemy.exc.DatabaseError as error:
        raise create_instance_error(directory, error.orig) from error


def _load_instance(directory: Path, safe_path: Path) -> dg.DagsterInstance:
    """Load the instance as if `DAGSTER_HOME` were `safe_path`, without changing the environment."""
    config_path = directory / CONFIG_FILE
    try:
        config = yaml.safe_load(config_path.read_bytes()) if config_path.exists() else None
        overrides = {} if isinstance(config, dict) else {"telemetry": {"enabled": False}, "nux": {"enabled": False}}
        for key, section in config.items() if isinstance(config, dict) else ():
            match section:
                case {"config": {"base_dir": {"env": "DAGSTER_HOME"}}}:
                    overrides[key] = section | {"config": section["config"] | {"base_dir": str(safe_path)}}
        with dg.DagsterInstance.local_temp(str(safe_path), overrides) as instance:  # creates the databases
            return dg.DagsterInstance.from_ref(select_storage_classes(instance.get_ref()))
    except (yaml.YAMLError, dg.DagsterInvalidConfigError) as error:
        raise create_instance_error(directory, error) from error


def _prepare_directory(directory: Path) -> None:
    """Write the default configuration, and delete an event log whose creation was interrupted.

    Dagster creates the event log's tables only if its file is missing.
    """
    if not (directory / CONFIG_FILE).exists():
        write_config(directory, DEFAULT_CONFIG)
    try:
        if (directory / EVENT_LOG_FILE).exists() and not _has_rows(directory / EVENT_LOG_FILE):
            for path in directory.glob(f"{EVENT_LOG_FILE}*"):
                path.unlink()
    except sqlite3.DatabaseError as error:
        raise create_instance_error(directory, error) from error


def _has_rows(database_path: Path) -> bool:
    """Return whether any table has a row. Dagster inserts the first rows after it has created all tables."""
    with closing(sqlite3.connect(database_path)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return any(connection.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchall() for (name,) in tables)


@contextmanager
def create_safe_path(directory: Path) -> Iterator[Path]:
    """Yield `directory`, or a path through a temporary symlink if it has characters that Dagster misreads."""
    if not SPECIAL_CHARACTER_PATTERN.search(str(directory)):
        yield directory
        return
    # Link to the parent if possible, because the event log's file watcher does not follow a final symlink.
    target = directory if SPECIAL_CHARACTER_PATTERN.search(directory.name) else directory.parent
    with tempfile.TemporaryDirectory() as link_directory:
        (link := Path(link_directory, "link")).symlink_to(target)
        yield link / directory.relative_to(target)
