"""Dagster's concurrency pools, which limit how many partitions run at a time."""

import dagster as dg
from dagster._core.storage.event_log import SqlEventLogStorage

CPU_POOL = "cpu"
GPU_POOL = "gpu"


def register_pools(instance: dg.DagsterInstance) -> None:
    """Give the instance's default limit to the pools that have none.

    Dagster does so when it first finds a queued run of a pool, but in that pass it launches all such runs.
    """
    storage = instance.event_log_storage
    if isinstance(storage, SqlEventLogStorage) and instance.global_op_concurrency_default_limit:
        for pool in {CPU_POOL, GPU_POOL} - storage.get_concurrency_keys():
            storage.initialize_concurrency_limit_to_default(pool)
