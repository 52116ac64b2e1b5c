"""Lists failed checks, and accepts one."""

from finepdfs_assets.corpus.manifest import CheckResult, Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.checks.acceptance import record_acceptance
from finepdfs_assets.pipeline.checks.results import iter_failed_checks
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.language.index import get_languages


def list_failed_checks(corpus: Corpus) -> list[tuple[Manifest, CheckResult]]:
    """Return the failed checks that are not accepted, blocking ones first."""
    scopes = {PartitionScope.SOURCE: list(corpus.get_sources()), PartitionScope.LANGUAGE: list(get_languages(corpus))}
    failures = (
        pair
        for scope, names in scopes.items()
        for name in names
        for pair in iter_failed_checks(corpus, GRAPH, scope, name)
    )
    return sorted(failures, key=lambda pair: not pair[1].blocking)


def accept_failed_check(
    corpus: Corpus, partition: str, check: str, reason: str, reviewer: str = ""
) -> tuple[Manifest, CheckResult]:
    """Accept the failed `check` of a source or a language. The caller holds the corpus's lock."""
    failures = list_failed_checks(corpus)
    for manifest, result in failures:
        if (manifest.partition.lower(), result.check) == (partition.strip().lower(), check.strip().lower()):
            record_acceptance(corpus, manifest, result, reason, reviewer)
            return corpus.get_manifest(manifest.step, manifest.partition) or manifest, result
    choices = ", ".join(f"{manifest.partition} {result.check}" for manifest, result in failures[:10]) or "none"
    raise FinepdfsError(f"{partition} has no failed check {check} to accept. Failed checks: {choices}.")


def format_value_and_limit(result: CheckResult) -> tuple[str, str]:
    """Format both as percentages if the check measures a fraction, and as counts otherwise."""
    if result.limit or result.value % 1:
        return f"{result.value:.1%}", f"{result.limit:.1%}"
    return f"{result.value:,.0f}", "0"
