"""Lists partitions, and compares the upstream versions in a manifest with the current ones."""

from collections.abc import Iterable
from typing import Any

from finepdfs_assets.corpus.manifest import WHOLE_CORPUS, Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope


def get_index_entries(index: Manifest | None) -> dict[str, dict[str, Any]]:
    """Return language -> its `version`, `documents` and `bytes`, from the manifest of the language index."""
    return index.summary["languages"] if index else {}


def load_index_entries(context: BuildContext) -> dict[str, dict[str, Any]]:
    """Return the entries of the graph's language index, or none if it has no built index."""
    index_step = context.graph.get_language_index()
    return get_index_entries(context.corpus.get_header(index_step.name) if index_step else None)


def list_partitions(context: BuildContext, scope: PartitionScope) -> list[str]:
    if scope == PartitionScope.CORPUS:
        return [WHOLE_CORPUS]
    if scope == PartitionScope.SOURCE:
        return list(context.corpus.get_sources())
    return list(load_index_entries(context))


def get_upstream_versions(corpus: Corpus, keys: Iterable[str], partition: str) -> dict[str, str]:
    """Return the data version of each upstream key of `partition`, or "" for one that is not built."""
    return {key: _get_version(corpus, key, partition) for key in keys}


def matches_upstream_versions(corpus: Corpus, step_name: str, partition: str = WHOLE_CORPUS) -> bool:
    """Return whether the partition is built, and none of its inputs has changed since. Settings are not compared."""
    manifest = corpus.get_header(step_name, partition)
    return manifest is not None and manifest.upstream == get_upstream_versions(corpus, manifest.upstream, partition)


def _get_version(corpus: Corpus, key: str, partition: str) -> str:
    """A language depends only on its own entry of the index, and on the whole of another unpartitioned step."""
    step_name, _, named_partition = key.partition("/")
    if named_partition or (manifest := corpus.get_header(step_name)) is None:
        manifest = corpus.get_header(step_name, named_partition or partition)
    elif partition != WHOLE_CORPUS and "languages" in manifest.summary:
        return get_index_entries(manifest).get(partition, {}).get("version", "")
    return manifest.version if manifest else ""
