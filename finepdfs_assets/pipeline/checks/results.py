"""Runs a step's checks and lists the failures. Results are stored in the manifest, so they also block later runs."""

from collections.abc import Iterator
from typing import Any

from finepdfs_assets.corpus.manifest import CheckResult, Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.pipeline.checks.acceptance import find_acceptance
from finepdfs_assets.pipeline.checks.check import CheckContext
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import Graph, PartitionScope


def run_checks(context: BuildContext, manifest: Manifest) -> list[CheckResult]:
    """Return the results for `manifest`, which need not be committed yet."""
    check_context = CheckContext(context, manifest)
    return [check.run(check_context) for check in context.graph.get_step(manifest.step).checks]


def iter_failed_checks(
    corpus: Corpus, graph: Graph[Any], scope: PartitionScope, partition: str
) -> Iterator[tuple[Manifest, CheckResult]]:
    """Yield the failed checks of a source or a language that are not accepted, including warnings.

    Each comes with the header of its manifest.
    """
    for step_name in graph.list_names(scope):
        if header := corpus.get_header(step_name, partition):
            for result in header.check_results:
                if not result.passed and not find_acceptance(corpus, header, result):
                    yield header, result


def list_blocking_checks(corpus: Corpus, graph: Graph[Any], scope: PartitionScope, partition: str) -> list[str]:
    """Return the names of the failed checks that keep a source or a language out of the datasets."""
    return [result.check for _, result in iter_failed_checks(corpus, graph, scope, partition) if result.blocking]
