"""The base class with which a step declares itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import pyarrow as pa

from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.pipeline.assets import Asset, ColumnLineage, Metadata
from finepdfs_assets.pipeline.checks.check import Check
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.lineage import list_partitions
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.task import ShardPlan
from finepdfs_assets.settings import Settings


class Step(ABC):
    """Builds the partitions of one asset."""

    name: str
    """The asset key, and the directory under `stages/`."""
    description: str
    scope: ClassVar[PartitionScope]
    deps: tuple[str, ...] = ()
    version: ClassVar[int] = 1
    """Increment it when the same inputs would give other rows."""
    schema: ClassVar[pa.Schema | None] = None
    column_lineage: ColumnLineage = ColumnLineage()
    by_products: ClassVar[tuple[Asset, ...]] = ()
    """Further assets that the same tasks write."""
    checks: ClassVar[tuple[Check, ...]] = ()
    progress_label: str = ""
    """Shown beside the progress bar, in place of `name`."""
    dataset: ClassVar[str | None] = None
    """The dataset whose rows the step writes."""
    stores_text: ClassVar[bool] = True
    """Whether its tables may contain document text, which a takedown must then delete."""
    shows_funnel: ClassVar[bool] = False
    """Whether the UI shows the ledger of the step together with those of its ancestors."""
    job_name: ClassVar[str] = ""
    """The Dagster job of the phase that the step begins, with `job_description`."""
    job_description: ClassVar[str] = ""
    is_language_index: ClassVar[bool] = False
    """Whether its summary defines the language partitions: see `lineage.get_index_entries`."""

    @abstractmethod
    def build_partition(self, build: PartitionBuild) -> dict[str, Any] | None:
        """Run the tasks with `build.run_tasks`, and return a small JSON summary for the manifest."""

    def expand_steps(self, settings: Settings) -> list[Step]:
        """Return the steps that replace this one under `settings`, such as one for each annotator."""
        return [self]

    def select_settings(self, settings: Settings, partition: str) -> Any:
        """Return the settings that determine the rows. They are part of every task's fingerprint."""
        return None

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        """Return role -> model name and revision, without loading weights. `partition` is None in the preflight."""
        return {}

    def get_state(self, context: BuildContext, partition: str) -> Any:
        """Return any other input that makes the partition stale, such as a directory listing.

        It is not part of a task's fingerprint unless the task has it among its arguments.
        """
        return None

    def needs_gpu(self, settings: Settings) -> bool:
        return False

    def calls_model_server(self, settings: Settings) -> bool:
        """Return whether the tasks mostly wait for a model server. They then run beside the tasks that use the CPUs."""
        return False

    def plan_shards(self, build: PartitionBuild) -> ShardPlan | None:
        """Return a plan that creates the same tasks as `build_partition`, or None if the step needs its whole input.

        It is used from a step that calls a model server onward, while the step's only dependency is still being built.
        """
        return None

    def create_warm_up(self, settings: Settings) -> Callable[[], object] | None:
        """Return a call with which a worker loads what the tasks need, while earlier steps of the run are built."""
        return None

    def is_complete(self, corpus: Corpus, manifest: Manifest) -> bool:
        """Return whether all files of `manifest` exist, and no interrupted run has left other shards."""
        return corpus.list_shards(self.name, manifest.partition) == list(manifest.shards)

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        """Return what the UI shows for `asset_name`, in addition to counts, timings and failed checks."""
        return {}

    def list_assets(self) -> list[Asset]:
        return [*self.by_products, Asset(self.name, self.description, self.schema, self.column_lineage)]

    def list_upstream_keys(self, context: BuildContext) -> list[str]:
        """Return the keys of a manifest's `upstream`: `step`, or `step/partition` for a fan-in."""
        graph = context.graph
        keys = [*graph.list_corpus_inputs(self.name), *graph.list_ancestors(self.name)]
        if self.scope == PartitionScope.CORPUS:
            for dep in map(graph.get_step, self.deps):
                partitions = list_partitions(context, dep.scope) if dep.scope != self.scope else []
                keys += [f"{name}/{partition}" for partition in partitions for name in graph.list_chain(dep.name)]
        return keys
