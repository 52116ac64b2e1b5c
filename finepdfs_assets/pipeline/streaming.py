"""Passes each finished shard on to the following steps, so that a model server and the CPUs work at the same time.

Each of those steps runs its tasks in a thread. Their shards stay uncommitted until the run reaches the step, which
finds them by their fingerprints. The rows therefore do not depend on what was built early.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from queue import Empty, SimpleQueue

from finepdfs_assets.cancellation import check_cancellation
from finepdfs_assets.corpus.manifest import Shard
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.early_builds import POLL_INTERVAL_SECONDS
from finepdfs_assets.pipeline.model_revisions import resolve_at_stored_revisions
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import ShardPlan, Task


@dataclass
class _ShardGroup:
    """One shard of the first step, followed by the shards that later steps have derived from it."""

    shards: list[Shard]
    fraction: float
    """Of the partition."""
    pending_task_count: int = 0


class ShardQueue:
    """The input of one step's thread."""

    def __init__(self) -> None:
        self._groups: SimpleQueue[_ShardGroup | None] = SimpleQueue()
        self.is_closed = threading.Event()

    def put_shards(self, shards: Sequence[Shard], fraction: float) -> None:
        self._groups.put(_ShardGroup(list(shards), fraction))

    def close(self) -> None:
        self._groups.put(None)
        self.is_closed.set()

    def __iter__(self) -> Iterator[_ShardGroup | None]:
        """Yield None whenever no group has arrived for `POLL_INTERVAL_SECONDS`."""
        while True:
            check_cancellation()
            try:
                if (group := self._groups.get(timeout=POLL_INTERVAL_SECONDS)) is None:
                    return
            except Empty:
                group = None
            yield group


def list_streamed_steps(context: BuildContext, step_name: str) -> list[Step]:
    """Return the chain of this run's steps that follows `step_name`, if its first step calls a model server."""
    steps: list[Step] = []
    for step in context.graph.list_steps(context.graph.get_step(step_name).scope):
        if step.name in context.selected_steps and step.deps == (steps[-1].name if steps else step_name,):
            steps.append(step)
    return steps if steps and context.pool.has_workers and steps[0].calls_model_server(context.settings) else []


class StreamedStep:
    """Runs the tasks of `step` for each group of `inputs`, and adds their shards to the group in `outputs`."""

    def __init__(self, step: Step, build: PartitionBuild, inputs: ShardQueue, first_queue: ShardQueue) -> None:
        self.outputs = ShardQueue()
        self._step, self._build, self._inputs, self._first_queue = step, build, inputs, first_queue
        self._groups: dict[Task, _ShardGroup] = {}
        self._unreported_fraction = 0.0

    def run_tasks(self) -> None:
        step, build = self._step, self._build
        with closing(self.outputs), resolve_at_stored_revisions(build.corpus, build.settings, stores_new=False):
            # The CPUs first finish the model server's input, so that it never runs out.
            while not (
                step.calls_model_server(build.settings) or self._first_queue.is_closed.wait(POLL_INTERVAL_SECONDS)
            ):
                check_cancellation()
            # Planning may lock out other sources, so it waits until this one has a shard.
            groups = iter(self._inputs)
            if not (first_group := next(filter(None, groups), None)) or not (plan := step.plan_shards(build)):
                return
            tasks = self._iter_pending_tasks(plan, chain([first_group], groups))
            if first_task := next(filter(None, tasks), None):
                build.execute_tasks(chain([first_task], tasks), 1, self._finish_task, step.needs_gpu(build.settings))

    def _iter_pending_tasks(self, plan: ShardPlan, groups: Iterator[_ShardGroup | None]) -> Iterator[Task | None]:
        finished = self._build.find_finished_shards(plan.is_stale)
        for group in groups:
            if group is None:
                yield None
                continue
            pending_tasks = []
            for task in plan.create_tasks(group.shards):
                if shard := finished.get(task.compute_fingerprint(self._build.config_fingerprint)):
                    group.shards.append(shard)
                else:
                    pending_tasks.append(task)
                    self._groups[task] = group
            group.pending_task_count = len(pending_tasks)
            self._forward_if_complete(group)
            yield from pending_tasks

    def _finish_task(self, task: Task, shard: Shard) -> float:
        group = self._groups.pop(task)
        group.shards.append(shard)
        group.pending_task_count -= 1
        self._forward_if_complete(group)
        fraction, self._unreported_fraction = self._unreported_fraction, 0
        return fraction

    def _forward_if_complete(self, group: _ShardGroup) -> None:
        if not group.pending_task_count:
            self._unreported_fraction += group.fraction
            self.outputs.put_shards(group.shards, group.fraction)
