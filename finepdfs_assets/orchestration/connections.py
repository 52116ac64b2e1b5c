"""Pools the connections of Dagster's SQLite storage, through SQLAlchemy's `do_connect` event.

The storage opens a connection for each statement, and SQLite syncs and checkpoints whenever the last one closes.
That is over half of the cost of an event, and a build of 20 languages stores about 400.
"""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy

from finepdfs_assets.orchestration.instance_directory import EVENT_LOG_FILE

CHECKPOINT_INTERVAL_SECONDS = 1
"""The UI's live log refreshes when the database file changes, which is at a checkpoint."""


class PooledConnection(sqlite3.Connection):
    idle_connections: list[PooledConnection]

    def close(self) -> None:
        """Return to the pool."""
        self.idle_connections.append(self)


@contextmanager
def reuse_connections(directory: Path) -> Iterator[None]:
    """Reuse the connections to the databases in `directory`, if it has a consolidated event log."""
    if not (directory / EVENT_LOG_FILE).exists():
        yield
        return
    pools: defaultdict[str, list[PooledConnection]] = defaultdict(list)

    def get_connection(dialect: sqlalchemy.Dialect, _: object, args: Any, kwargs: Any) -> PooledConnection | None:
        if dialect.name != "sqlite" or Path(args[0]).parent != directory:
            return None
        with suppress(IndexError):
            return pools[args[0]].pop()
        connection = sqlite3.connect(*args, **kwargs | {"check_same_thread": False}, factory=PooledConnection)
        connection.idle_connections = pools[args[0]]
        # A power failure can then lose the last events, but can't corrupt the file. Builds depend on manifests only.
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection

    is_stopped = threading.Event()
    checkpointer = threading.Thread(target=_run_checkpoints, args=(directory / EVENT_LOG_FILE, is_stopped), daemon=True)
    checkpointer.start()
    sqlalchemy.event.listen(sqlalchemy.Engine, "do_connect", get_connection)
    try:
        yield
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "do_connect", get_connection)
        is_stopped.set()
        checkpointer.join()
        for idle_connections in pools.values():
            for connection in idle_connections:
                sqlite3.Connection.close(connection)


def _run_checkpoints(database_path: Path, is_stopped: threading.Event) -> None:
    while not is_stopped.wait(CHECKPOINT_INTERVAL_SECONDS):
        # The run's next write reports a full disk or a corrupt file.
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(database_path)) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
