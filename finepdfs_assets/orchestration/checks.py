"""Converts the steps' checks and their results to Dagster's types."""

import warnings
from collections.abc import Sequence
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from finepdfs_assets.corpus.manifest import CheckResult, Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations.accept import format_value_and_limit
from finepdfs_assets.orchestration.partitions import PARTITIONS, find_materialization, get_partition_key
from finepdfs_assets.pipeline.checks.acceptance import find_acceptance
from finepdfs_assets.pipeline.checks.check import BlockingPolicy
from finepdfs_assets.pipeline.graph import Graph
from finepdfs_assets.pipeline.step import Step

POLICY_DESCRIPTIONS = {
    BlockingPolicy.ALWAYS: "A failure keeps the partition out of the datasets.",
    BlockingPolicy.IF_LARGE: "A failure keeps the source out of the datasets, unless it is under "
    "`checks.min_documents`.",
    BlockingPolicy.NEVER: "A failure is only a warning.",
}


def build_check_specs(step: Step) -> list[dg.AssetCheckSpec]:
    # Partitioned checks are a preview feature, which does not change within the required minor version.
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return [
            dg.AssetCheckSpec(
                check.name,
                asset=step.name,
                description=f"{check.description} {POLICY_DESCRIPTIONS[check.blocks]}"
                + (f" The limit is the setting `checks.{check.setting}`." if check.setting else ""),
                blocking=check.blocks != BlockingPolicy.NEVER,
                partitions_def=PARTITIONS.get(step.scope),
            )
            for check in step.checks
        ]


def build_check_result(corpus: Corpus, manifest: Manifest, result: CheckResult) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(**_build_result_fields(corpus, manifest, result))


def build_check_evaluations(
    instance: dg.DagsterInstance, corpus: Corpus, graph: Graph[Step], manifest: Manifest, results: Sequence[CheckResult]
) -> list[dg.AssetCheckEvaluation]:
    """Return `results` as events that refer to the partition's latest materialization, for any op to yield."""
    if not results:
        return []
    partition_key = get_partition_key(graph.get_step(manifest.step).scope, manifest.partition)
    target = find_check_target(instance, manifest.step, partition_key)
    return [
        dg.AssetCheckEvaluation(
            **_build_result_fields(corpus, manifest, result),
            partition=partition_key,
            target_materialization_data=target,
        )
        for result in results
    ]


def find_check_target(
    instance: dg.DagsterInstance, asset_name: str, partition_key: str | None
) -> AssetCheckEvaluationTargetMaterializationData | None:
    record = find_materialization(instance, asset_name, partition_key)
    return record and AssetCheckEvaluationTargetMaterializationData(
        storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
    )


def _build_result_fields(corpus: Corpus, manifest: Manifest, result: CheckResult) -> dict[str, Any]:
    """Use plain text for the examples: a check's page shows it without a click, and never parses it as markup."""
    value, limit = format_value_and_limit(result)
    description = f"{result.summary} Figure {value}, limit {limit}."
    metadata: dict[str, Any] = {"figure": round(float(result.value), 4), "limit": float(result.limit or 0)}
    metadata |= {f"example {number}": example for number, example in enumerate(result.examples, 1)}
    acceptance = None if result.passed else find_acceptance(corpus, manifest, result)
    if acceptance:
        description = f"Failed, and accepted by a reviewer. {description}"
        metadata["accepted"] = f"{acceptance.reason} ({acceptance.reviewer}, {acceptance.date})"
    elif not result.passed:
        metadata["what to do"] = result.remediation
        if result.blocking:
            description = f"Kept out of the datasets. {description}"
            command = f"finepdfs accept {manifest.partition} {result.check} --reason TEXT"
            metadata["to ship it anyway"] = f"Launch the job accept_check, or run `{command}`."
    return {
        "asset_key": dg.AssetKey(manifest.step),
        "check_name": result.check,
        "passed": result.passed or acceptance is not None,
        "severity": dg.AssetCheckSeverity.ERROR if result.blocking else dg.AssetCheckSeverity.WARN,
        "description": description,
        "metadata": metadata,
    }
