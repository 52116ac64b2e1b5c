"""Dagster's SQLite storages with one engine for each database, so that a statement is compiled once.

Dagster creates an engine for each statement, and reads its migration scripts whenever it loads an instance, which it
does for each tick of a sensor. These classes require databases that its own classes have created.
"""

from functools import lru_cache
from typing import Any, Self

import sqlalchemy
from dagster._core.instance import InstanceRef
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.schedules import SqliteScheduleStorage
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS, create_db_conn_string
from dagster._serdes import ConfigurableClassData


@lru_cache(maxsize=12)
def _get_engine(url: str) -> sqlalchemy.Engine:
    """The engine keeps no file open, so it stays valid if its database is replaced."""
    return sqlalchemy.create_engine(
        url, poolclass=sqlalchemy.NullPool, connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
    )


class RunStorage(SqliteRunStorage):
    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Any) -> Self:
        return cls(create_db_conn_string(config_value["base_dir"], "runs"), inst_data)

    def connect(self) -> Any:
        return _get_engine(self._conn_string).begin()


class ScheduleStorage(SqliteScheduleStorage):
    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Any) -> Self:
        return cls(create_db_conn_string(config_value["base_dir"], "schedules"), inst_data)

    def connect(self) -> Any:
        return _get_engine(self._conn_string).begin()


class EventLogStorage(ConsolidatedSqliteEventLogStorage):
    def _connect(self) -> Any:
        return _get_engine(self._conn_string).begin()

    def has_table(self, table_name: str) -> bool:
        with self._connect() as connection:
            return connection.dialect.has_table(connection, table_name)


def select_storage_classes(instance_ref: InstanceRef) -> InstanceRef:
    """Return `instance_ref` with this module's classes if it has the three that they extend. Nothing is stored."""
    replacements: dict[str, Any] = {"storage_data": None}
    for field, storage_class in (
        ("run_storage_data", RunStorage),
        ("schedule_storage_data", ScheduleStorage),
        ("event_storage_data", EventLogStorage),
    ):
        data = getattr(instance_ref, field)
        if not data or data.class_name != storage_class.__bases__[0].__name__:
            return instance_ref
        replacements[field] = ConfigurableClassData(__name__, storage_class.__name__, data.config_yaml)
    return instance_ref._replace(**replacements)
