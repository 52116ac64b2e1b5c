"""Settings of where work runs. None of them changes a row."""

from typing import Literal

from pydantic import Field

from finepdfs_assets.settings.base import Section


class ExecutionSettings(Section):
    executor: Literal["local", "dask"] = "local"
    """Where shards run: local processes or a Dask cluster."""
    workers: int = Field(default=0, ge=0, le=1024)
    """Local worker processes; 0 is one for each core."""
    scheduler: str = ""
    """The Dask scheduler, such as `tcp://scheduler:8786`. With none, a cluster is started on this machine."""
    wait_seconds: float = Field(default=900, gt=0)
    """How long a build waits while the Dask cluster has no worker of the kind that it needs."""
    history_runs: int = Field(default=1000, ge=0)
    """How many runs Dagster's history keeps, besides the latest of each partition; 0 keeps all."""
