"""Limits the run history. Dagster's own retention covers only sensor and schedule ticks."""

import json
import sqlite3
from contextlib import closing
from itertools import batched
from pathlib import Path

import dagster as dg

from finepdfs_assets.orchestration.instance_directory import EVENT_LOG_FILE
from finepdfs_assets.orchestration.migration import BUSY_TIMEOUT_SECONDS
from finepdfs_assets.orchestration.runs import FINISHED_STATUSES

NEXT_RUN_COUNT_KEY = "finepdfs/prune_history_at"
GROWTH_FRACTION = 0.1
"""The history is pruned again when it has grown by this fraction of the limit, since that reads every partition."""
QUERY_BATCH_SIZE = 500
DELETE_SUPERSEDED_CHECKS = """
    DELETE FROM asset_check_executions WHERE run_id IN (SELECT value FROM json_each(?))
    AND id NOT IN (SELECT max(id) FROM asset_check_executions GROUP BY asset_key, check_name, partition)
"""


def prune_history(instance: dg.DagsterInstance, max_run_count: int, tag_filters: list[dict[str, str]]) -> None:
    """Delete all but the newest `max_run_count` finished runs that match one of `tag_filters`.

    A run stays while it has the latest materialization of a partition, which would otherwise show as missing.
    """
    cursors, key = instance.daemon_cursor_storage, f"{NEXT_RUN_COUNT_KEY}/{max_run_count}"
    if not max_run_count or instance.get_runs_count() <= int(cursors.get_cursor_values({key}).get(key, max_run_count)):
        return
    filters = [dg.RunsFilter(statuses=FINISHED_STATUSES, tags=tags) for tags in tag_filters]
    own_run_ids = {run_id for runs_filter in filters for run_id in instance.get_run_ids(runs_filter)}
    expired_run_ids = set([run_id for run_id in instance.get_run_ids() if run_id in own_run_ids][max_run_count:])
    if expired_run_ids and (expired_run_ids := expired_run_ids - _list_current_run_ids(instance)):
        _delete_check_results(Path(instance.root_directory, EVENT_LOG_FILE), sorted(expired_run_ids))
        for run_id in expired_run_ids:
            instance.delete_run(run_id)
    next_count = max(max_run_count, instance.get_runs_count()) + int(GROWTH_FRACTION * max_run_count)
    cursors.set_cursor_values({key: str(next_count)})


def _list_current_run_ids(instance: dg.DagsterInstance) -> set[str]:
    run_ids = set()
    for key in instance.get_asset_keys():
        run_ids |= {record.run_id for record in instance.fetch_materializations(key, limit=1).records}
        storage_ids = instance.get_latest_storage_id_by_partition(key, dg.DagsterEventType.ASSET_MATERIALIZATION)
        for batch in batched(storage_ids.values(), QUERY_BATCH_SIZE, strict=False):
            records = instance.fetch_materializations(dg.AssetRecordsFilter(key, storage_ids=list(batch)), len(batch))
            run_ids |= {record.run_id for record in records.records}
    return run_ids


def _delete_check_results(event_log_path: Path, run_ids: list[str]) -> None:
    """Delete them from a corpus's SQLite event log. `delete_run` leaves them, and Dagster has no call for it."""
    if event_log_path.exists():
        with closing(sqlite3.connect(event_log_path, timeout=BUSY_TIMEOUT_SECONDS, autocommit=True)) as connection:
            connection.execute(DELETE_SUPERSEDED_CHECKS, (json.dumps(run_ids),))
