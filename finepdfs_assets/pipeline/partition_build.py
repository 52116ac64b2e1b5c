"""Builds one partition of one step: reuses the shards that are finished, and runs the other tasks."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from itertools import chain
from typing import Any

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.manifest import Manifest, Shard
from finepdfs_assets.corpus.source import MARKER_FILE
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.inference.revisions import call_at_commits
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.model_revisions import load_commits
from finepdfs_assets.pipeline.shared_inputs import has_shared_inputs
from finepdfs_assets.pipeline.task import Task


class PartitionBuild(ExitStack):
    """On exit, it releases the locks that kept other partitions from repeating its work."""

    def __init__(
        self, context: BuildContext, step_name: str, partition: str, config_fingerprint: str, state: Any
    ) -> None:
        super().__init__()
        self.context = context
        self.corpus = context.corpus
        self.settings = context.settings
        self.step_name = step_name
        self.partition = partition
        self.config_fingerprint = config_fingerprint
        self.state = state
        self.shards: list[Shard] = []
        """The shards of the new manifest."""
        self.report_shard: Callable[[Shard, float], None] = lambda shard, fraction: None
        """Receives each shard of `run_tasks` as soon as it exists, with its fraction of the tasks."""
        self.start_time = time.monotonic()
        self._new_shards: list[Shard] = []
        self._early_shards: list[Shard] = []
        self._has_reuse_lock = False
        self._stored_shards = self.corpus.list_shards(step_name, partition)

    def continue_build(self, early_build: PartitionBuild) -> None:
        """Take over the locks and the shards of a build that ran ahead of its step."""
        self.enter_context(early_build)
        self._has_reuse_lock = early_build._has_reuse_lock
        self._early_shards = early_build._new_shards
        self.start_time = early_build.start_time

    def get_upstream(self, step_name: str) -> Manifest:
        """Return the manifest of `step_name` for this partition."""
        if manifest := self.corpus.get_manifest(step_name, self.partition):
            return manifest
        raise FinepdfsError(f"{step_name} has not been built for {self.partition}. Materialize it first.")

    def find_reusable_files(self, table: str, all_sources: bool = False, any_config: bool = False) -> FileIndex:
        """Return the stored files of `table` whose rows need not be computed again."""
        shards = chain(self._stored_shards, self._iter_shards_of_other_sources() if all_sources else ())
        reusable = (shard for shard in shards if any_config or shard.config_fingerprint == self.config_fingerprint)
        return FileIndex(file for shard in reusable for file in shard.get_files(table))

    def run_tasks(
        self,
        tasks: Sequence[Task],
        gpu: bool = False,
        in_process: bool = False,
        is_stale: Callable[[Shard], bool] = lambda _: False,
    ) -> list[Shard]:
        """Return each task's shard, in order. A stored shard for which `is_stale` returns True is built again."""
        finished = self.find_finished_shards(is_stale)
        shards = {task: finished.get(task.compute_fingerprint(self.config_fingerprint)) for task in tasks}
        for shard in filter(None, shards.values()):
            self.report_shard(shard, 1 / len(tasks))

        def finish_task(task: Task, shard: Shard) -> float:
            shards[task] = shard
            self.report_shard(shard, 1 / len(tasks))
            return task.weight

        if pending := sorted((task for task in tasks if not shards[task]), key=lambda task: -task.weight):
            self.execute_tasks(pending, sum(task.weight for task in pending), finish_task, gpu, in_process)
        ordered_shards = list(filter(None, shards.values()))
        self.shards += ordered_shards
        return ordered_shards

    def find_finished_shards(self, is_stale: Callable[[Shard], bool]) -> dict[str, Shard]:
        """Return fingerprint -> shard, for the tasks that this build need not run, or not again."""
        stored_shards = (shard for shard in self._stored_shards if not (shard.retry or is_stale(shard)))
        return {shard.fingerprint: shard for shard in chain(stored_shards, self._early_shards)}

    def execute_tasks(
        self,
        tasks: Iterable[Task | None],
        total_weight: float,
        finish_task: Callable[[Task, Shard], float],
        gpu: bool = False,
        in_process: bool = False,
    ) -> None:
        """Run `tasks`, in which None means that the next is not known yet. `finish_task` returns the progress made."""
        step = self.context.graph.get_step(self.step_name)
        pool = InProcessPool() if in_process else self.context.pool
        open_writer = partial(ShardWriter, self.corpus, self.settings, self.step_name, self.partition)
        run_task = partial(call_at_commits, load_commits(self.corpus), _run_task, open_writer, self.config_fingerprint)
        started_tasks: list[Task] = []

        def create_call(task: Task) -> Callable[[], Shard]:
            started_tasks.append(task)
            return partial(run_task, task, task.compute_fingerprint(self.config_fingerprint))

        calls = (create_call(task) if task else None for task in tasks)
        with (
            self._reserve_gpu() if gpu else nullcontext(),
            self.context.progress.track_step(step.name, self.partition, total_weight, step.progress_label) as advance,
            closing(pool.run_calls(calls, gpu, step.calls_model_server(self.settings))) as results,
        ):
            for index, shard in results:
                self._new_shards.append(shard)
                advance(finish_task(started_tasks[index], shard), shard.counts)

    def run_cpu_tasks(self, tasks: Sequence[Task]) -> list[Shard]:
        """Call `run_tasks`, in this process if there is only one task, as in a small language."""
        return self.run_tasks(tasks, in_process=len(tasks) == 1)

    def keep_shards(self, name_prefix: str) -> list[Shard]:
        """Carry over the committed shards whose names start with `name_prefix`, when their inputs are unreachable."""
        shards = [shard for shard in self.get_upstream(self.step_name).shards if shard.name.startswith(name_prefix)]
        complete_fingerprints = {shard.fingerprint for shard in self._stored_shards}
        if any(shard.fingerprint not in complete_fingerprints for shard in shards):
            raise FinepdfsError(f"{self.step_name} of {self.partition} is damaged, and its source is out of reach.")
        self.shards += shards
        return shards

    def _iter_shards_of_other_sources(self) -> Iterator[Shard]:
        """First wait for the sources that run this step now, if they have a PDF in common with this one."""
        if not self._has_reuse_lock:
            listing_step = self.context.graph.list_chain(self.step_name)[0]
            conflicts_with = partial(has_shared_inputs, self.corpus, listing_step, self.partition)
            self.enter_context(self.corpus.exclude_other_partitions(self.step_name, self.partition, conflicts_with))
            self._has_reuse_lock = True
        for name in self.corpus.get_sources():
            if name != self.partition:
                yield from self.corpus.list_shards_without_lock(self.step_name, name)

    @contextmanager
    def _reserve_gpu(self) -> Iterator[None]:
        """Share the GPU with the partitions that use the same model."""
        model = self.config_fingerprint
        with self.corpus.exclude_other_partitions(
            "gpu", f"{model}-{self.partition}", lambda name: not name.startswith(model)
        ):
            with self.corpus.exclude_other_partitions("gpu-reservation"):
                self.context.pool.reserve_gpu(model)
            yield


def _run_task(open_writer: Callable[[], ShardWriter], config_fingerprint: str, task: Task, fingerprint: str) -> Shard:
    writer = open_writer()
    if (storage := writer.corpus.storage).local_root and not storage.get_entry(MARKER_FILE):
        is_cluster = writer.settings.execution.scheduler and writer.settings.execution.executor == "dask"
        remedy = "A cluster needs it on S3 or on a shared disk." if is_cluster else "If it was moved, build it there."
        raise FinepdfsError(f"A worker can't see the corpus {storage.uri}. {remedy}")
    result = task.function(writer, *task.args, **task.cache_inputs)
    return writer.commit_shard(task.name, fingerprint, config_fingerprint, result)
