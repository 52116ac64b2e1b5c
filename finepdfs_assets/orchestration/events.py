"""Asset events for partitions that were built outside their asset's op, or whose checks were accepted."""

from collections.abc import Iterable, Iterator

import dagster as dg

from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.orchestration.checks import build_check_evaluations
from finepdfs_assets.orchestration.corpus_checks import build_blocked_evaluations
from finepdfs_assets.orchestration.metadata import build_metadata
from finepdfs_assets.orchestration.partitions import get_partition_key
from finepdfs_assets.orchestration.provenance import build_provenance_tags
from finepdfs_assets.orchestration.runs import cancel_on_interrupt
from finepdfs_assets.pipeline.graph import Graph
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.release import DATASET_CARDS

AssetEvent = dg.AssetMaterialization | dg.AssetCheckEvaluation


def iter_partition_events(
    instance: dg.DagsterInstance, corpus: Corpus, graph: Graph[Step], manifests: Iterable[Manifest]
) -> Iterator[AssetEvent]:
    """Yield the materializations and check results of those `manifests` that are still current.

    Store each event before requesting the next: a check result refers to the stored materialization.
    """
    for manifest in manifests:
        if corpus.get_manifest(manifest.step, manifest.partition) != manifest:
            continue
        step = graph.get_step(manifest.step)
        tags = {"dagster/data_version": manifest.version, "dagster/data_version_is_user_provided": "true"}
        tags |= build_provenance_tags(instance, corpus, graph, manifest)
        for asset in step.list_assets():
            metadata = build_metadata(corpus, graph, asset, manifest)
            partition_key = get_partition_key(step.scope, manifest.partition)
            yield dg.AssetMaterialization(asset.name, partition=partition_key, metadata=metadata, tags=tags)
        yield from build_check_evaluations(instance, corpus, graph, manifest, manifest.check_results)
        if step.name == DATASET_CARDS:
            yield from build_blocked_evaluations(instance, corpus)


def build_event_job(job_name: str, op_name: str, events: Iterable[AssetEvent]) -> dg.JobDefinition:
    """Return a job, for one execution, whose only op consumes and stores `events`."""

    @dg.op(name=op_name, out={})
    def emit_events(context: dg.OpExecutionContext) -> Iterator[AssetEvent]:
        with cancel_on_interrupt(context):
            yield from events

    return dg.GraphDefinition(job_name, node_defs=[emit_events]).to_job()
