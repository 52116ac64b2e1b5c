"""Decides by fingerprint whether a partition is stale, and builds it."""

import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_jsonable_python

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.manifest import WHOLE_CORPUS, Manifest
from finepdfs_assets.corpus.store import Corpus, DamagedFileError, get_partition_directory
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.checks.results import run_checks
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.early_builds import EarlyBuilds
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.lineage import get_upstream_versions, list_partitions, matches_upstream_versions
from finepdfs_assets.pipeline.model_revisions import resolve_at_stored_revisions
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.recovery import retry_after_damage
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.streaming import ShardQueue, StreamedStep, list_streamed_steps
from finepdfs_assets.pipeline.warm_up import warm_up_workers
from finepdfs_assets.settings import Settings


@dataclass(frozen=True)
class PartitionInputs:
    """Everything that a partition is built from."""

    settings: Any
    models: dict[str, str]
    config_fingerprint: str
    state: Any
    upstream: dict[str, str]
    fingerprint: str


def check_models(graph: Graph[Step], settings: Settings, corpus: Corpus | None = None) -> None:
    """Raise one FinepdfsError that names every missing model, program and extra. `corpus` stores their revisions."""
    messages = []
    for step in graph.list_steps():
        try:
            with resolve_at_stored_revisions(corpus, settings, stores_new=True) if corpus else nullcontext():
                step.resolve_models(settings, None)
        except FinepdfsError as error:
            messages.append(str(error))
    if messages:
        raise FinepdfsError("\n".join(dict.fromkeys(messages)))


def find_stale_steps(context: BuildContext, steps: list[Step], partition: str) -> list[Step]:
    """Return those of `steps` that are stale for `partition`, or have a stale ancestor."""
    stale: dict[str, Step] = {}
    for step in steps:
        if stale.keys() & context.graph.list_ancestors(step.name) or not is_current(context, step, partition):
            stale[step.name] = step
    return list(stale.values())


def is_current(context: BuildContext, step: Step, partition: str, inputs: PartitionInputs | None = None) -> bool:
    manifest = context.corpus.get_manifest(step.name, partition)
    return (
        manifest is not None
        and manifest.fingerprint == (inputs or collect_inputs(context, step, partition)).fingerprint
        and not any(shard.retry for shard in manifest.shards)
        and step.is_complete(context.corpus, manifest)
    )


def materialize_partition(context: BuildContext, step: Step, partition: str = WHOLE_CORPUS) -> Manifest:
    """Check that the inputs of the partition are current, and build it. The caller holds its lock."""
    if partition not in list_partitions(context, step.scope):
        raise FinepdfsError(f"This corpus has no {step.scope} {partition}.")
    required = [(name, WHOLE_CORPUS) for name in context.graph.list_corpus_inputs(step.name)]
    required += [(name, partition) for name in context.graph.list_ancestors(step.name)]
    for name, upstream_partition in required:
        if not matches_upstream_versions(context.corpus, name, upstream_partition):
            raise FinepdfsError(f"{step.name} needs {name} ({upstream_partition}), which is missing or out of date.")
    return build_partition(context, step, partition)


def build_partition(context: BuildContext, step: Step, partition: str) -> Manifest:
    """Build the partition unless it is current. The caller has checked its inputs."""
    corpus = context.corpus
    inputs = collect_inputs(context, step, partition)
    if is_current(context, step, partition, inputs) and (manifest := corpus.get_manifest(step.name, partition)):
        return manifest

    def is_reused_file(error: DamagedFileError) -> bool:
        """Another source deletes its old files when it commits. Its new files have the rows that it still needs."""
        directory = error.path.rpartition("/")[0]
        return directory != get_partition_directory(step.name, partition) and directory.startswith(
            get_partition_directory(step.name, "")
        )

    return retry_after_damage(lambda: _run_step(context, step, partition, inputs), should_retry=is_reused_file)


def _run_step(context: BuildContext, step: Step, partition: str, inputs: PartitionInputs) -> Manifest:
    early_builds = context.early_builds or EarlyBuilds()
    selected_steps = (other for other in context.graph.list_steps() if other.name in context.selected_steps)
    warm_up_workers(
        context, (other for other in selected_steps if step.name in context.graph.list_ancestors(other.name))
    )
    try:
        if context.early_builds and not early_builds.has_started and len(step.deps) == 1:
            _stream_committed_shards(context, step.deps[0], partition)
        early_build = early_builds.wait_for_build(step.name)
        with PartitionBuild(context, step.name, partition, inputs.config_fingerprint, inputs.state) as build:
            if early_build:
                build.continue_build(early_build)
            with closing(_start_streamed_steps(context, step.name, partition)) as queue:
                build.report_shard = lambda shard, fraction: queue.put_shards([shard], fraction)
                return _commit_partition(build, step, inputs)
    except BaseException:
        early_builds.close()
        raise


def _start_streamed_steps(context: BuildContext, step_name: str, partition: str) -> ShardQueue:
    """Return the queue through which the shards of `step_name` reach the steps that can start early, if any."""
    first_queue = queue = ShardQueue()
    if context.early_builds:
        for step in list_streamed_steps(context, step_name):
            inputs = collect_inputs(context, step, partition)
            thread_context = replace(context, corpus=Corpus(context.corpus.storage, context.corpus.is_shared))
            build = PartitionBuild(thread_context, step.name, partition, inputs.config_fingerprint, inputs.state)
            streamed_step = StreamedStep(step, build, queue, first_queue)
            context.early_builds.start_build(step.name, build, streamed_step.run_tasks)
            queue = streamed_step.outputs
    return first_queue


def _stream_committed_shards(context: BuildContext, step_name: str, partition: str) -> None:
    """Start the steps that follow `step_name`, which this run did not have to build."""
    if list_streamed_steps(context, step_name) and (manifest := context.corpus.get_manifest(step_name, partition)):
        with closing(_start_streamed_steps(context, step_name, partition)) as queue:
            for shard in manifest.shards:
                queue.put_shards([shard], 1 / len(manifest.shards))


def _commit_partition(build: PartitionBuild, step: Step, inputs: PartitionInputs) -> Manifest:
    context, corpus, partition = build.context, build.corpus, build.partition
    with resolve_at_stored_revisions(corpus, context.settings, stores_new=True):
        step.resolve_models(context.settings, partition)  # a language may have a model of its own
    with resolve_at_stored_revisions(corpus, context.settings, stores_new=False):
        summary = to_jsonable_python(step.build_partition(build) or {})
    contents = [(shard.files, shard.ledger) for shard in build.shards]
    manifest = Manifest(
        step=step.name,
        partition=partition,
        fingerprint=inputs.fingerprint,
        version=compute_fingerprint(inputs.config_fingerprint, contents, summary),
        upstream=inputs.upstream,
        shards=tuple(build.shards),
        settings=to_jsonable_python(inputs.settings),
        models=inputs.models,
        summary=summary,
        built_at=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=time.monotonic() - build.start_time,
    )
    if corpus.is_shared and step.scope == PartitionScope.SOURCE and step.checks:
        corpus.clear_cache()  # a check may compare this source with those that have finished meanwhile
    manifest = replace(manifest, check_results=tuple(run_checks(context, manifest)))
    corpus.commit_manifest(manifest)
    return manifest


def collect_inputs(
    context: BuildContext,
    step: Step,
    partition: str,
    models: dict[str, str] | None = None,
    transform_state: Callable[[Any], Any] = lambda state: state,
) -> PartitionInputs:
    """Return the current inputs. `models` and `transform_state` exclude an input from a comparison with a manifest."""
    settings = step.select_settings(context.settings, partition)
    if models is None:
        with resolve_at_stored_revisions(context.corpus, context.settings, stores_new=False):
            models = step.resolve_models(context.settings, partition)
    config_fingerprint = compute_fingerprint(step.name, step.version, settings, models)
    state = transform_state(step.get_state(context, partition))
    upstream = get_upstream_versions(context.corpus, step.list_upstream_keys(context), partition)
    fingerprint = compute_fingerprint(config_fingerprint, state, upstream, context.settings.checks)
    return PartitionInputs(settings, models, config_fingerprint, state, upstream, fingerprint)
