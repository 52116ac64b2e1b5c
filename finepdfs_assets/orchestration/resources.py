"""The resources of a run that Dagster launches: the corpus's locks, its settings and the workers that runs share."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import dagster as dg

from finepdfs_assets.corpus.manifest import WHOLE_CORPUS
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.execution.pool import Pool
from finepdfs_assets.execution.pool_factory import open_shared_pool
from finepdfs_assets.orchestration.aws import build_aws_resources
from finepdfs_assets.orchestration.runs import has_other_work
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.early_builds import EarlyBuilds
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.progress import AdvanceStep, Progress
from finepdfs_assets.pipeline.runner import check_models
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.settings.execution import ExecutionSettings
from finepdfs_assets.steps.takedown.takedown_list import load_takedowns

LOG_INTERVAL_SECONDS = 30


class ContextProvider(Protocol):
    """The resource `builder`, from which an op gets the `BuildContext` of its partition."""

    def open_context(self, scope: PartitionScope, partition: str) -> AbstractContextManager[BuildContext]: ...


class RunBuilder(ExitStack):
    """Locks what a run writes, and waits while another writer has it. On exit, it closes its pools."""

    def __init__(self, corpus: Corpus, graph: Graph[Step], context: dg.InitResourceContext) -> None:
        super().__init__()
        self.corpus = corpus
        self.graph = graph
        self.progress = LoggedProgress(context.log or logging.getLogger(__name__))
        run_id = context.run.run_id if context.run else ""
        self._purpose = f"Dagster run {run_id}"
        self._has_other_work = partial(has_other_work, context.instance, run_id)
        self._pools: dict[ExecutionSettings, Pool] = {}
        self._pool_stack = self.enter_context(ExitStack())
        self._partition_stack = self.enter_context(ExitStack())
        self._partition_contexts: dict[tuple[PartitionScope, str], BuildContext] = {}

    @contextmanager
    def lock_corpus(self, can_share: bool = False) -> Iterator[Corpus]:
        self._partition_stack.close()
        with self.corpus.acquire_lock(self._purpose, True, self.progress.report_wait, can_share):
            yield self.corpus

    @contextmanager
    def lock_for_takedown(self) -> Iterator[Corpus]:
        with self.corpus.acquire_takedown_lock(self._purpose, self.progress.report_wait):
            yield self.corpus

    @contextmanager
    def open_context(
        self, scope: PartitionScope = PartitionScope.CORPUS, partition: str = WHOLE_CORPUS, can_share: bool = False
    ) -> Iterator[BuildContext]:
        """Yield a context with the stored settings, while `partition` of `scope` is locked.

        A source or language stays locked between the ops of its run, so that no takedown changes their inputs.
        `can_share` is passed to `Corpus.acquire_lock`.
        """
        if scope == PartitionScope.CORPUS:
            with self.lock_corpus(can_share) as corpus:
                yield self._create_context(corpus)
            return
        if (key := (scope, partition)) not in self._partition_contexts:
            self._partition_stack.close()
            context = self._create_context(self._partition_stack.enter_context(self._lock_partition(scope, partition)))
            early_builds = self._partition_stack.enter_context(EarlyBuilds())
            self._partition_stack.callback(self._partition_contexts.clear)
            self._partition_contexts[key] = replace(context, early_builds=early_builds)
        yield self._partition_contexts[key]

    @contextmanager
    def _lock_partition(self, scope: PartitionScope, partition: str) -> Iterator[Corpus]:
        with self.corpus.acquire_partition_lock(self._purpose, scope, partition, self.progress.report_wait) as corpus:
            if _allows_concurrent_runs(corpus):
                yield corpus
                return
        with self.corpus.acquire_lock(self._purpose, True, self.progress.report_wait):
            yield self.corpus

    def _create_context(self, corpus: Corpus) -> BuildContext:
        settings = corpus.load_settings()
        check_models(self.graph.apply_settings(settings), settings, corpus)
        if settings.execution not in self._pools:
            pool = open_shared_pool(settings.execution, corpus.storage.uri, self._has_other_work)
            self._pools[settings.execution] = self._pool_stack.enter_context(pool)
        return BuildContext(corpus, settings, self.graph, self._pools[settings.execution], self.progress)


class BuilderResource(dg.ConfigurableResource):
    """The corpus with its stored settings, and the local or Dask workers that they select."""

    location: dg.ResourceDependency[str]
    """Not a config field: a run stores its config, so a re-execution would use the path from before a move."""
    graph: dg.ResourceDependency[Graph[Step]]
    s3: dg.ResourceDependency[Any] = None  # type: ignore[assignment]

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[RunBuilder]:
        with RunBuilder(Corpus.open(self.location, create=True), self.graph, context) as builder:
            yield builder


def _allows_concurrent_runs(corpus: Corpus) -> bool:
    """Return False if each run would start a cluster of its own, or a takedown must first search all sources."""
    execution = corpus.load_settings().execution
    has_own_cluster = execution.executor == "dask" and not execution.scheduler.strip()
    return not has_own_cluster and not load_takedowns(corpus).list_untraced_entries()


def build_resources(location: str, graph: Graph[Step]) -> dict[str, Any]:
    aws_resources = build_aws_resources(location)
    return {"builder": BuilderResource(location=location, graph=graph, **aws_resources), **aws_resources}


class LoggedProgress(Progress):
    """Writes a line for each running step to the run's log every `LOG_INTERVAL_SECONDS`."""

    def __init__(self, logger: logging.Logger) -> None:
        self.logger = logger

    @contextmanager
    def track_step(self, step: str, partition: str, total: float, label: str = "") -> Iterator[AdvanceStep]:
        start_time = last_log_time = time.monotonic()
        completed = 0.0

        def advance_step(amount: float, counts: Mapping[str, float]) -> None:
            nonlocal completed, last_log_time
            completed += amount
            if (now := time.monotonic()) - last_log_time > LOG_INTERVAL_SECONDS and completed:
                last_log_time = now
                remaining_minutes = (now - start_time) * (total / completed - 1) / 60
                self.logger.info(
                    f"{step} {partition}: {completed / total:.0%}, about {remaining_minutes:,.0f} min left"
                )

        yield advance_step

    def report_warning(self, message: str) -> None:
        self.logger.warning(message)
