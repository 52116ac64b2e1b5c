"""The checks of `edu_subset`."""

import math

from finepdfs_assets.pipeline.checks.check import BlockingPolicy, Check, CheckContext, Measurement, compute_fraction
from finepdfs_assets.stages.quality.edu import is_natural_language
from finepdfs_assets.steps.release import CORPUS_ROWS


def measure_edu_share(context: CheckContext) -> Measurement:
    """Measure by how many documents the subset differs from its expected size, beyond rounding."""
    full, selected_count = context.get_upstream(CORPUS_ROWS), context.manifest.document_count
    expected_count = (
        full.document_count * context.settings.quality.edu_share if is_natural_language(full.partition) else 0
    )
    expected_count = min(expected_count, context.manifest.summary.get("eligible", math.inf))  # `edu_min_score`
    fraction = compute_fraction(selected_count, full.document_count)
    summary = (
        f"{selected_count:,} of {full.document_count:,} documents ({fraction:.1%}); {expected_count:,.1f} are due."
    )
    deviation = max(0, math.floor(expected_count) - selected_count, selected_count - math.ceil(expected_count))
    return Measurement(deviation, summary, (document_id for (document_id,) in context.iter_sampled_rows("id")))


CHECKS = (
    Check(
        name="edu_share",
        measure=measure_edu_share,
        blocks=BlockingPolicy.NEVER,
        description="How many documents the subset is from `quality.edu_share` of the language, beyond rounding.",
        remediation=(
            "Documents without a score, or below `quality.edu_min_extraction_quality`, can't be chosen. See that the "
            "`quality` settings name a model for this language."
        ),
    ),
)
