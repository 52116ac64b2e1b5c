"""Reads one table from every partition that is up to date."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.steps.annotate import FILTERED
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.language.index import get_languages


def iter_current_frames(
    corpus: Corpus, table: str, columns: Sequence[str], step: str | None = None
) -> Iterator[pl.DataFrame]:
    """Yield `columns` of each file of `table`, in `step` or else in all steps."""
    for manifest in _iter_manifests(corpus, step):
        for file in manifest.get_files(table):
            yield pl.DataFrame(corpus.read_table(file, columns))


def _iter_manifests(corpus: Corpus, selected_step: str | None) -> Iterator[Manifest]:
    partitions: dict[PartitionScope, Iterable[str]] = {
        PartitionScope.SOURCE: corpus.get_sources(),
        PartitionScope.LANGUAGE: get_languages(corpus),
    }
    for scope, names in partitions.items():
        steps = [*GRAPH.list_names(scope), *[FILTERED] * (scope == PartitionScope.LANGUAGE)]  # a step only with filters
        for step in (step for step in steps if selected_step in (None, step)):
            for name in names:
                if (manifest := corpus.get_manifest(step, name)) and matches_upstream_versions(corpus, step, name):
                    yield manifest
