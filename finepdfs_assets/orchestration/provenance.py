"""The tags with which Dagster links a materialization to its code version and its inputs.

Dagster derives them only inside an asset's op, from the latest event of any partition, which under concurrent runs may
be another partition's. These come from the manifests, in Dagster's format.
"""

from hashlib import sha256

import dagster as dg

from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.orchestration.partitions import find_materialization
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.step import Step


def build_provenance_tags(
    instance: dg.DagsterInstance, corpus: Corpus, graph: Graph[Step], manifest: Manifest
) -> dict[str, str]:
    step = graph.get_step(manifest.step)
    tags = {"dagster/code_version": str(step.version)}
    for dep in map(graph.get_step, step.deps):
        partition_key = manifest.partition if dep.scope == step.scope != PartitionScope.CORPUS else None
        for asset in dep.list_assets():
            record = find_materialization(instance, asset.name, partition_key)
            tags[f"dagster/input_data_version/{asset.name}"] = _compute_input_version(corpus, manifest, dep)
            tags[f"dagster/input_event_pointer/{asset.name}"] = str(record.storage_id) if record else "NULL"
    return tags


def _compute_input_version(corpus: Corpus, manifest: Manifest, dep: Step) -> str:
    """Return the version of an unpartitioned input, or a hash of the versions of the partitions that were read."""
    if dep.scope == PartitionScope.CORPUS:
        dep_manifest = corpus.get_manifest(dep.name)
        return dep_manifest.version if dep_manifest else ""
    versions = (version for key, version in sorted(manifest.upstream.items()) if key.partition("/")[0] == dep.name)
    return sha256("".join(versions).encode()).hexdigest()
