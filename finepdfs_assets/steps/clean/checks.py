"""The checks of `cleaned`."""

from finepdfs_assets.pipeline.checks.check import (
    INTERNAL_FAULT_REMEDIATION,
    BlockingPolicy,
    Check,
    CheckContext,
    Measurement,
)
from finepdfs_assets.steps.release import CORPUS_ROWS


def measure_verification_problems(context: CheckContext) -> Measurement:
    full, cleaned = context.get_upstream(CORPUS_ROWS), context.manifest
    removed_count, problems = int(cleaned.sum_counts("removed")), list(cleaned.summary["problems"])
    if cleaned.document_count + removed_count != full.document_count:
        problems.append(
            f"{cleaned.document_count:,} rows and {removed_count:,} removals don't add up to "
            f"{full.document_count:,} rows"
        )
    change_summary = f"{removed_count:,} removals and {int(cleaned.sum_counts('repaired')):,} repairs"
    return Measurement(len(problems), f"{change_summary} were replayed, with {len(problems):,} errors.", problems)


CHECKS = (
    Check(
        name="cleaning_proof",
        measure=measure_verification_problems,
        blocks=BlockingPolicy.ALWAYS,
        description="The corpus and the change manifest give exactly the cleaned copy, and every repair can be undone.",
        remediation=INTERNAL_FAULT_REMEDIATION,
    ),
)
