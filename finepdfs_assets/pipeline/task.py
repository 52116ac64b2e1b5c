"""A task: one call in a worker that writes one shard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, Self

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.manifest import Shard
from finepdfs_assets.corpus.writer import ShardWriter

type TaskFunction[**P] = Callable[Concatenate[ShardWriter, P], Any]


def define_task[F: Callable[..., Any]](key: str) -> Callable[[F], F]:
    """Give a task function the `key` that stored fingerprints contain, so that the function can be renamed."""

    def set_key(function: F) -> F:
        function.__dict__["task_key"] = key
        return function

    return set_key


class Task:
    """Calls `function(writer, *args, **cache_inputs)`. Its return value, small JSON, becomes the shard's `result`.

    `args` determine the rows, and so the fingerprint. `cache_inputs` only save work, such as files with reusable rows.
    """

    def __init__[**P](self, name: str, function: TaskFunction[P], /, *args: P.args, **cache_inputs: P.kwargs) -> None:
        if "task_key" not in vars(function):
            raise TypeError(f"The function of the task {name!r} needs the decorator @define_task.")
        self.name = name
        self.function: Callable[..., Any] = function
        self.args = args
        self.cache_inputs = cache_inputs
        self.weight: float = 1

    def set_weight(self, weight: float) -> Self:
        """Set the relative cost, which orders the tasks and scales the progress bar."""
        self.weight = weight
        return self

    def compute_fingerprint(self, config_fingerprint: str) -> str:
        return compute_fingerprint(config_fingerprint, self.name, vars(self.function)["task_key"], self.args)


@dataclass(frozen=True)
class ShardPlan:
    """Divides a step by the shards of an earlier step, so that it can start before that step ends."""

    create_tasks: Callable[[Sequence[Shard]], list[Task]]
    """Receives one shard of the earlier step, followed by those that the steps in between have derived from it."""
    is_stale: Callable[[Shard], bool] = lambda _: False
    """As in `PartitionBuild.run_tasks`."""
