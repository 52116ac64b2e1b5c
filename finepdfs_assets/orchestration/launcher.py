"""The launcher that makes a Dagster run, in the calling process, of each piece of work.

It imports Dagster for its first run, so a build with nothing to do never does.
"""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.orchestration.tags import get_corpus_tags
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.early_builds import EarlyBuilds
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.launcher import Launcher
from finepdfs_assets.pipeline.small_languages import StaleSteps, build_small_languages
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.warm_up import warm_up_workers
from finepdfs_assets.settings import Settings

if TYPE_CHECKING:
    import dagster as dg

    from finepdfs_assets.orchestration.events import AssetEvent

QUIET_RUN_CONFIG = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class DagsterLauncher(Launcher, ExitStack):
    """Records runs in `instance`, or in the corpus's own, which it closes on exit. It prints nothing.

    The caller holds the corpus's lock. Several threads may launch runs at once.
    """

    def __init__(
        self, corpus: Corpus, instance: dg.DagsterInstance | None = None, tags: Mapping[str, str] | None = None
    ) -> None:
        super().__init__()
        self._corpus = corpus
        self._shared_instance = instance
        self._tags = {**(tags or {}), **get_corpus_tags(corpus)}
        self._lock = threading.RLock()
        self._instance: dg.DagsterInstance | None = None
        self._contexts: dict[tuple[PartitionScope, str], BuildContext] = {}
        self._jobs_key: tuple[Settings, list[str]] | None = None
        self._jobs_by_step: dict[str, dg.JobDefinition] = {}

    @property
    def instance(self) -> dg.DagsterInstance:
        with self._lock:
            if self._instance is None:
                from finepdfs_assets.orchestration.connections import reuse_connections
                from finepdfs_assets.orchestration.instance import open_instance
                from finepdfs_assets.orchestration.runs import fail_runs, list_unfinished_runs

                instance = self._shared_instance or self.enter_context(open_instance(self._corpus))
                self.enter_context(reuse_connections(Path(instance.root_directory)))
                fail_runs(instance, list_unfinished_runs(instance, get_corpus_tags(self._corpus)))
                # Each run would call `logging.config.dictConfig`, which deadlocks with a thread that logs an event.
                handlers = instance.get_yaml_python_handlers()
                instance.get_yaml_python_handlers = lambda: handlers  # type: ignore[method-assign]
                self._instance = instance
                if not self._shared_instance:
                    self._prune_history(instance)
            return self._instance

    def open_context(self, scope: PartitionScope, partition: str) -> AbstractContextManager[BuildContext]:
        """Return the context that `run_partition` received. The assets of its runs call this."""
        return nullcontext(self._contexts[scope, partition])

    def run_partition(self, context: BuildContext, steps: list[Step], partition: str) -> None:
        scope = steps[0].scope
        warm_up_workers(context, steps)  # while Dagster loads
        with self._lock:
            from finepdfs_assets.orchestration.assets import list_asset_keys, resolve_phase_jobs

            if (jobs_key := (context.settings, context.graph.list_names())) != self._jobs_key:
                self._jobs_key, self._jobs_by_step = jobs_key, resolve_phase_jobs(context.graph, context.settings, self)
        job, asset_keys = self._jobs_by_step[steps[0].name], list_asset_keys(steps)
        early_builds = EarlyBuilds()
        self._contexts[scope, partition] = replace(context, early_builds=early_builds)
        try:
            self._execute_job(
                job,
                partition_key=None if scope == PartitionScope.CORPUS else partition,
                asset_selection=None if set(asset_keys) == job.asset_layer.selected_asset_keys else asset_keys,
            )
        finally:
            del self._contexts[scope, partition]
            early_builds.close()

    def run_small_languages(self, context: BuildContext, stale_steps: StaleSteps) -> set[str]:
        """Use one run for all of them, because a run costs more than building a small language."""
        context.pool.start_workers(context.graph.list_steps)
        from finepdfs_assets.orchestration.events import iter_partition_events

        built_languages = set()

        def iter_events() -> Iterator[AssetEvent]:
            with closing(build_small_languages(context, stale_steps)) as finished_languages:
                for language, steps in finished_languages:
                    manifests = filter(None, (context.corpus.get_manifest(step.name, language) for step in steps))
                    yield from iter_partition_events(self.instance, context.corpus, context.graph, manifests)
                    built_languages.add(language)

        self._record_events("build_small_languages", "small_languages", iter_events())
        return built_languages

    def record_takedown(self, context: BuildContext, manifests: Iterable[Manifest]) -> None:
        """Record the partitions that a takedown rebuilt without Dagster."""
        from finepdfs_assets.orchestration.events import iter_partition_events

        events = iter_partition_events(self.instance, context.corpus, context.graph, manifests)
        self._record_events("record_takedown", "takedown", events)

    def record_acceptance(self, context: BuildContext, manifest: Manifest) -> None:
        """Record the partition again, because its metadata lists its failed checks."""
        from finepdfs_assets.orchestration.events import iter_partition_events

        events = iter_partition_events(self.instance, context.corpus, context.graph, [manifest])
        self._record_events("record_acceptance", "acceptance", events)

    def _prune_history(self, instance: dg.DagsterInstance) -> None:
        from finepdfs_assets.orchestration.history import prune_history

        with suppress(FinepdfsError):  # a takedown runs although the settings are invalid
            prune_history(
                instance, self._corpus.load_settings().execution.history_runs, [get_corpus_tags(self._corpus)]
            )

    def _record_events(self, job_name: str, op_name: str, events: Iterable[AssetEvent]) -> None:
        """Record `events` in a run. Without a run, Dagster stores only one result for each check and partition."""
        from finepdfs_assets.orchestration.events import build_event_job

        self._execute_job(build_event_job(job_name, op_name, events))

    def _execute_job(self, job: dg.JobDefinition, **selection: Any) -> None:
        import dagster as dg
        from dagster._core.errors import DagsterAssetCheckFailedError

        from finepdfs_assets.orchestration.partitions import sync_partitions

        try:
            with self._lock:
                sync_partitions(self.instance, self._corpus)
            job.execute_in_process(QUIET_RUN_CONFIG, instance=self.instance, tags=self._tags, **selection)
        except DagsterAssetCheckFailedError:
            pass  # the result is in the manifest and blocks that partition only
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
