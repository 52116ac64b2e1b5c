"""Selects the pool that `execution.executor` names."""

from collections.abc import Callable

from finepdfs_assets.execution.pool import Pool
from finepdfs_assets.settings.execution import ExecutionSettings


def open_pool(settings: ExecutionSettings) -> Pool:
    if settings.executor == "dask":
        from finepdfs_assets.execution.cluster import DaskPool

        return DaskPool(settings)
    return Pool(settings.workers)


def open_shared_pool(settings: ExecutionSettings, corpus_uri: str, has_queued_work: Callable[[], bool]) -> Pool:
    """Return workers that the runs of one corpus share. They stay up after `close` if `has_queued_work()`."""
    if settings.executor == "dask":
        from finepdfs_assets.execution.cluster import DaskPool

        return DaskPool(settings, has_queued_work)
    from finepdfs_assets.execution.shared_pool import SharedPool

    return SharedPool(settings.workers, corpus_uri, has_queued_work)
