"""Checks of the whole corpus. An asset shows only the latest result of a check, whichever partition that was for."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations.accept import list_failed_checks
from finepdfs_assets.operations.pending_work import describe_pending_work
from finepdfs_assets.orchestration.checks import find_check_target
from finepdfs_assets.orchestration.history import prune_history
from finepdfs_assets.orchestration.markdown import render_code_block
from finepdfs_assets.orchestration.resources import RunBuilder
from finepdfs_assets.orchestration.tags import CODE_LOCATION_TAG, get_corpus_tags
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.release import DATASET_CARDS

MAX_DESCRIBED_COUNT = 3
BLOCKED_CHECK = dg.AssetCheckSpec(
    "nothing_blocked", asset=DATASET_CARDS, description="No failed check keeps a source or a language out."
)
PENDING_CHECK = dg.AssetCheckSpec(
    "nothing_pending", asset=DATASET_CARDS, description="The datasets reflect all sources and settings."
)
PENDING_REMEDIATIONS = {
    PartitionScope.SOURCE: "Launch the job build_everything, or a backfill of build_source.",
    PartitionScope.CORPUS: "Launch the job update_datasets.",
}


@dg.multi_asset_check(specs=[BLOCKED_CHECK, PENDING_CHECK], name="corpus_checks", can_subset=True)
def corpus_checks(
    context: dg.AssetCheckExecutionContext, builder: dg.ResourceParam[RunBuilder]
) -> Iterator[dg.AssetCheckResult]:
    corpus = Corpus(builder.corpus.storage)
    if BLOCKED_CHECK.key in context.selected_asset_check_keys:
        yield _check_blocked_partitions(corpus)
    if PENDING_CHECK.key in context.selected_asset_check_keys:
        yield check_pending_work(corpus, builder.graph)
    tag_filters = [get_corpus_tags(corpus), {CODE_LOCATION_TAG: context.run.tags.get(CODE_LOCATION_TAG, "")}]
    prune_history(context.instance, corpus.load_settings().execution.history_runs, tag_filters)


check_corpus = dg.define_asset_job(
    "check_corpus",
    dg.AssetSelection.checks(corpus_checks),
    description="Shows the blocked partitions and the pending work on dataset_cards, and prunes the history.",
)


def check_pending_work(corpus: Corpus, graph: Graph[Step]) -> dg.AssetCheckResult:
    pending = describe_pending_work(BuildContext(corpus, corpus.load_settings(), graph))
    scope = PartitionScope.SOURCE if pending[PartitionScope.SOURCE] else PartitionScope.CORPUS
    lines = [line for scope_lines in pending.values() for line in scope_lines]
    return _build_result(PENDING_CHECK, "Not applied yet", lines, PENDING_REMEDIATIONS[scope])


def build_blocked_evaluations(instance: dg.DagsterInstance, corpus: Corpus) -> list[dg.AssetCheckEvaluation]:
    """Return the failure of `BLOCKED_CHECK`, if any, for a new release, which shows no result of an earlier one."""
    if (result := _check_blocked_partitions(corpus)).passed:
        return []
    return [
        dg.AssetCheckEvaluation(
            asset_key=BLOCKED_CHECK.asset_key,
            check_name=BLOCKED_CHECK.name,
            passed=False,
            metadata=result.metadata,
            target_materialization_data=find_check_target(instance, DATASET_CARDS, None),
            severity=result.severity,
            description=result.description,
        )
    ]


def _check_blocked_partitions(corpus: Corpus) -> dg.AssetCheckResult:
    failures = list_failed_checks(corpus)
    lines = [
        f"{manifest.partition}: {result.check} of {manifest.step}" for manifest, result in failures if result.blocking
    ]
    remediation = "Open that check's Partitions, and fix the cause or launch the job accept_check."
    return _build_result(BLOCKED_CHECK, "Kept out of the datasets", lines, remediation)


def _build_result(spec: dg.AssetCheckSpec, title: str, lines: list[str], remediation: str) -> dg.AssetCheckResult:
    """Use plain text, which a check's page shows without a click. The full list is Markdown."""
    metadata: dict[str, Any] = {"count": len(lines)}
    if lines:
        metadata |= {"what to do": remediation}
        metadata |= {f"example {number}": line for number, line in enumerate(lines[:MAX_DESCRIBED_COUNT], 1)}
    if len(lines) > MAX_DESCRIBED_COUNT:
        metadata["all"] = dg.MetadataValue.md(render_code_block(lines))
    return dg.AssetCheckResult(
        asset_key=spec.asset_key,
        check_name=spec.name,
        passed=not lines,
        severity=dg.AssetCheckSeverity.ERROR,  # the graph draws an asset with a warning in green
        description=f"{title}: {len(lines):,}. {remediation}" if lines else spec.description,
        metadata=metadata,
    )
