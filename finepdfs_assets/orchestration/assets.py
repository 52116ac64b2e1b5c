"""Defines the assets and their jobs from a graph of steps.

Consecutive steps of a phase share one op, because an op costs more than a small step. Any subset of an op's assets
can still be materialized alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import dagster as dg

from finepdfs_assets.corpus.manifest import WHOLE_CORPUS, Manifest
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.orchestration.checks import build_check_evaluations, build_check_result, build_check_specs
from finepdfs_assets.orchestration.columns import build_column_schema
from finepdfs_assets.orchestration.corpus_checks import BLOCKED_CHECK, build_blocked_evaluations
from finepdfs_assets.orchestration.metadata import build_metadata
from finepdfs_assets.orchestration.partitions import PARTITIONS, register_crawl_source, sync_partitions
from finepdfs_assets.orchestration.pools import CPU_POOL, GPU_POOL
from finepdfs_assets.orchestration.provenance import build_provenance_tags
from finepdfs_assets.orchestration.resources import ContextProvider
from finepdfs_assets.orchestration.runs import cancel_on_interrupt
from finepdfs_assets.pipeline.checks.results import run_checks
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.lineage import list_partitions, matches_upstream_versions
from finepdfs_assets.pipeline.runner import materialize_partition
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.settings import Settings
from finepdfs_assets.steps.release import DATASET_CARDS

AssetResult = dg.MaterializeResult | dg.AssetCheckResult | dg.AssetCheckEvaluation
type AssetHook = Callable[[dg.AssetExecutionContext, BuildContext], None]


def build_assets(
    graph: Graph[Step], settings: Settings, before_language_fan_in: AssetHook | None = None
) -> list[dg.AssetsDefinition]:
    """Return the assets of `graph`. `settings` decide only which steps need a GPU, and so an op in its pool."""
    return [
        _build_multi_asset(graph, list(steps), needs_gpu, before_language_fan_in)
        for phase in graph.list_phases()
        for needs_gpu, steps in groupby(phase, lambda step: step.needs_gpu(settings))
    ]


def list_asset_keys(steps: list[Step]) -> list[dg.AssetKey]:
    return [dg.AssetKey(asset.name) for step in steps for asset in step.list_assets()]


def get_job_name(phase: list[Step]) -> str:
    """Return the first `job_name` that a step of `phase` declares, or one derived from its first step."""
    return next((step.job_name for step in phase if step.job_name), f"materialize_{phase[0].name}")


def build_phase_jobs(graph: Graph[Step]) -> list[Any]:
    """Return an unresolved asset job for each phase. Dagster does not export that type."""
    return [
        dg.define_asset_job(
            get_job_name(phase),
            list_asset_keys(phase),
            description=next((step.job_description for step in phase if step.job_description), phase[0].description),
        )
        for phase in graph.list_phases()
    ]


def resolve_phase_jobs(graph: Graph[Step], settings: Settings, builder: ContextProvider) -> dict[str, dg.JobDefinition]:
    """Return step name -> the job of its phase, bound to the lock and the workers that `builder` already has."""
    definitions = dg.Definitions(
        build_assets(graph, settings),
        jobs=build_phase_jobs(graph),
        resources={"builder": dg.ResourceDefinition.hardcoded_resource(builder)},
    )
    phases = graph.list_phases()
    return {step.name: definitions.resolve_job_def(get_job_name(phase)) for phase in phases for step in phase}


def _is_language_fan_in(graph: Graph[Step], step: Step) -> bool:
    dep_scopes = {graph.get_step(dep).scope for dep in step.deps}
    return step.scope == PartitionScope.CORPUS and PartitionScope.LANGUAGE in dep_scopes


def _get_group_name(graph: Graph[Step], step: Step) -> str:
    """Return one of three groups. The whole graph is so wide that a laptop's screen would show no asset."""
    if step.scope == PartitionScope.SOURCE:
        return "sources"
    return "release" if _is_language_fan_in(graph, step) else "languages"


def _iter_asset_specs(graph: Graph[Step], step: Step) -> Iterator[dg.AssetSpec]:
    for asset in step.list_assets():
        yield dg.AssetSpec(
            asset.name,
            description=asset.description,
            deps=list_asset_keys([graph.get_step(dep) for dep in step.deps]),
            partitions_def=PARTITIONS.get(step.scope),
            group_name=_get_group_name(graph, step),
            code_version=str(step.version),
            metadata={"dagster/column_schema": build_column_schema(graph, asset)} if asset.schema is not None else None,
            skippable=True,
        )


def _build_multi_asset(
    graph: Graph[Step], steps: list[Step], needs_gpu: bool, before_language_fan_in: AssetHook | None
) -> dg.AssetsDefinition:
    scope = steps[0].scope
    is_language_fan_in = any(_is_language_fan_in(graph, step) for step in steps)

    @dg.multi_asset(
        name="_to_".join(dict.fromkeys([steps[0].name, steps[-1].name])),
        specs=[spec for step in steps for spec in _iter_asset_specs(graph, step)],
        check_specs=[spec for step in steps for spec in build_check_specs(step)],
        can_subset=True,
        pool=GPU_POOL if needs_gpu else CPU_POOL,
        required_resource_keys={"builder"},
    )
    def run_steps(context: dg.AssetExecutionContext) -> Iterator[AssetResult]:
        builder: ContextProvider = context.resources.builder
        has_partition = scope in PARTITIONS and context.has_partition_key
        locked_scope, partition = (
            (scope, context.partition_key) if has_partition else (PartitionScope.CORPUS, WHOLE_CORPUS)
        )
        with cancel_on_interrupt(context), builder.open_context(locked_scope, partition) as build_context:
            if locked_scope != scope:
                yield from _check_all_partitions(context, build_context, steps)
                return
            if scope == PartitionScope.SOURCE:
                register_crawl_source(build_context, partition)
            elif is_language_fan_in and before_language_fan_in:
                before_language_fan_in(context, build_context)
            selected_keys = context.job_def.asset_layer.executable_asset_keys
            build_context = replace(build_context, selected_steps=frozenset(key.path[-1] for key in selected_keys))
            for step in steps:
                yield from _run_step(context, build_context, step, partition)
            if any(step.is_language_index for step in steps):
                sync_partitions(context.instance, build_context.corpus)

    return run_steps


def _run_step(
    context: dg.AssetExecutionContext, build_context: BuildContext, step: Step, partition: str
) -> Iterator[AssetResult]:
    """Yield the results of those assets and checks of `step` that the run selects."""
    if step.name not in build_context.graph.list_names():  # the settings have changed since the definitions were loaded
        return
    step = build_context.graph.get_step(step.name)
    assets = [asset for asset in step.list_assets() if dg.AssetKey(asset.name) in context.selected_asset_keys]
    check_names = _get_selected_checks(context, step)
    if not assets and not check_names:
        return
    manifest = (materialize_partition if assets else _rerun_checks)(build_context, step, partition)
    for asset in assets:
        key = dg.AssetKey(asset.name)
        metadata = build_metadata(build_context.corpus, build_context.graph, asset, manifest)
        context.add_asset_metadata(metadata, key)  # on the result, it would be stored a second time with the output
        tags = build_provenance_tags(context.instance, build_context.corpus, build_context.graph, manifest)
        yield dg.MaterializeResult(asset_key=key, data_version=dg.DataVersion(manifest.version), tags=tags)
    if step.name == DATASET_CARDS and BLOCKED_CHECK.key not in context.job_def.asset_layer.asset_graph.asset_check_keys:
        yield from build_blocked_evaluations(context.instance, build_context.corpus)
    for result in manifest.check_results:
        if result.check in check_names:
            yield build_check_result(build_context.corpus, manifest, result)


def _get_selected_checks(context: dg.AssetExecutionContext, step: Step) -> set[str]:
    return {key.name for key in context.selected_asset_check_keys if key.asset_key.path == [step.name]}


def _check_all_partitions(
    context: dg.AssetExecutionContext, build_context: BuildContext, steps: list[Step]
) -> Iterator[dg.AssetCheckEvaluation]:
    """Rerun the selected checks on each current partition. The UI's buttons that execute checks pass no partition."""
    if context.selected_asset_keys:
        raise FinepdfsError("These assets have partitions. Choose one, or launch a backfill.")
    corpus = build_context.corpus
    for step in steps:
        check_names = _get_selected_checks(context, step)
        for partition in list_partitions(build_context, step.scope) if check_names else ():
            if matches_upstream_versions(corpus, step.name, partition):
                manifest = _rerun_checks(build_context, step, partition)
                results = [result for result in manifest.check_results if result.check in check_names]
                yield from build_check_evaluations(context.instance, corpus, build_context.graph, manifest, results)


def _rerun_checks(context: BuildContext, step: Step, partition: str) -> Manifest:
    manifest = context.corpus.get_manifest(step.name, partition)
    if manifest is None or not matches_upstream_versions(context.corpus, step.name, partition):
        raise FinepdfsError(f"{step.name} of {partition} is missing or out of date. Materialize it first.")
    manifest = replace(manifest, check_results=tuple(run_checks(context, manifest)))
    context.corpus.commit_manifest(manifest)
    return manifest
