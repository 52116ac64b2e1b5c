"""Finds partitions whose inputs have changed since they were built, without loading any model."""

from dataclasses import replace
from typing import Any

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.watching import check_watched_location
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.lineage import list_partitions
from finepdfs_assets.pipeline.runner import collect_inputs
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.takedown.takedown_list import is_list_applied


def has_pending_work(context: BuildContext) -> bool:
    """Return whether any built partition has changed inputs or an unapplied takedown. Pending retries do not count."""
    corpus = context.corpus
    if not all(is_list_applied(corpus, name) for name in corpus.get_sources() if corpus.get_header(RAW_PDFS, name)):
        return True
    return any(
        has_changed_inputs(context, step, partition)
        for step in context.graph.list_steps()
        for partition in list_partitions(context, step.scope)
        if corpus.get_header(step.name, partition)
    )


def describe_pending_work(context: BuildContext) -> dict[PartitionScope, list[str]]:
    """Return a line for each partition that a build would change, by scope, and for each unusable watched location."""
    pending: dict[PartitionScope, list[str]] = {scope: [] for scope in PartitionScope}
    for scope in PartitionScope if context.corpus.get_sources() else ():
        for partition in list_partitions(context, scope):
            if cause := _describe_first_change(context, context.graph.list_steps(scope), partition):
                pending[scope].append(cause if scope == PartitionScope.CORPUS else f"{partition}: {cause}")
    for location in context.settings.watch.sources:
        try:
            check_watched_location(location)
        except (FinepdfsError, OSError) as error:
            pending[PartitionScope.SOURCE].append(str(error))
    return pending


def _describe_first_change(context: BuildContext, steps: list[Step], partition: str) -> str | None:
    for step in steps:
        try:
            if not context.corpus.get_header(step.name, partition):
                return f"{step.name} is not built"
            if has_changed_inputs(context, step, partition, compares_models=True):
                return f"the settings or inputs of {step.name} have changed"
        except (FinepdfsError, OSError) as error:
            return f"{step.name} can't be built: {error}"
    return None


def has_changed_inputs(context: BuildContext, step: Step, partition: str, compares_models: bool = False) -> bool:
    """Return whether `partition` is unbuilt, or an input other than the takedown list has changed."""
    if (manifest := context.corpus.get_header(step.name, partition)) is None:
        return True

    def restore_takedown_version(state: Any) -> Any:
        return replace(state, takedowns=manifest.summary["takedowns"]) if step.name == RAW_PDFS else state

    inputs = collect_inputs(
        context, step, partition, None if compares_models else manifest.models, restore_takedown_version
    )
    return manifest.fingerprint != inputs.fingerprint
