"""Runs one review round: applies the decisions, draws samples for approved buckets, and writes the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from finepdfs_assets.corpus.reports import REVIEW_REPORT_FILE
from finepdfs_assets.operations.review.model_reviewer import get_reviewer_endpoint, request_model_decisions
from finepdfs_assets.operations.review.overview import IS_UNDECIDED, PlanOverview
from finepdfs_assets.operations.review.report import format_core_status, render_report
from finepdfs_assets.operations.review.selection import Selection, select_review_items
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.pipeline.runner import is_current
from finepdfs_assets.stages.clean.cores import draw_core
from finepdfs_assets.steps.clean import CLEANED, CLEANUP_PLAN
from finepdfs_assets.steps.clean.matched_decisions import redact_decision
from finepdfs_assets.steps.clean.reviews import load_reviews, record_core, record_decisions
from finepdfs_assets.steps.clean.tables import group_decisions_by_row
from finepdfs_assets.steps.language.index import get_languages, resolve_languages
from finepdfs_assets.steps.release import DATASET_CARDS


@dataclass(frozen=True)
class ReviewResult:
    selection: Selection
    notes: list[str]
    removed: int
    repaired: int


def run_review_round(
    context: BuildContext,
    rebuild: Callable[[BuildContext], object],
    languages: Sequence[str] = (),
    max_cards: int = 100,
    with_model: bool = False,
    query: str = "",
) -> ReviewResult:
    """Run one round. A non-empty `languages` limits the report to them. The caller holds the corpus's lock."""
    corpus, settings = context.corpus, context.settings.clean
    endpoint = get_reviewer_endpoint(settings) if with_model else None

    def update_overviews() -> dict[str, PlanOverview]:
        plan = context.graph.get_step(CLEANUP_PLAN)
        if not matches_upstream_versions(corpus, DATASET_CARDS) or not all(
            is_current(context, plan, language) for language in get_languages(corpus)
        ):
            rebuild(context)
        return {language: PlanOverview.load_language(corpus, language) for language in get_languages(corpus)}

    def select_report_items(overviews: dict[str, PlanOverview]) -> tuple[list[PlanOverview], Selection]:
        selected_languages = resolve_languages(corpus, languages) or overviews
        selected_overviews = [overview for language, overview in overviews.items() if language in selected_languages]
        return selected_overviews, select_review_items(
            selected_overviews, load_reviews(corpus), max_cards, settings.core_min_score, query
        )

    notes = _draw_cores(context, update_overviews())
    if endpoint:
        _, model_selection = select_report_items(update_overviews())
        samples = [card for cards in model_selection.samples.values() for card in cards]
        cards = [
            card for card in (*samples, *model_selection.candidates, *model_selection.loops) if card.decision is None
        ]
        notes.append(
            request_model_decisions(
                endpoint, cards, lambda decisions: record_decisions(corpus, decisions, endpoint.model)
            )
        )
    overviews = update_overviews()
    selected_overviews, selection = select_report_items(overviews)
    corpus.storage.write(
        REVIEW_REPORT_FILE, render_report(corpus, selected_overviews, selection).encode(), durable=False
    )
    notes += [
        f"{name}. {format_core_status(core)}"
        for overview in selected_overviews
        for name, core in overview.plan.summary["cores"].items()
    ]
    if query and not selection.found:
        notes.append(f"No document of the dataset full has {query!r} in its id or URL.")
    cleaned = [manifest for language in overviews if (manifest := corpus.get_manifest(CLEANED, language))]
    totals = (int(sum(manifest.sum_counts(name) for manifest in cleaned)) for name in ("removed", "repaired"))
    return ReviewResult(selection, notes + _describe_unmatched_decisions(context, overviews), *totals)


def _draw_cores(context: BuildContext, overviews: dict[str, PlanOverview]) -> list[str]:
    """Draw and store the core of each newly approved bucket. Return a note for each bucket that has no core."""
    reviews, settings = load_reviews(context.corpus), context.settings.clean
    new_buckets = set(filter(reviews.index.is_approved, reviews.index.by_id)) - {core.bucket for core in reviews.cores}
    notes = []
    for language, overview in overviews.items() if new_buckets else ():
        if not (buckets := new_buckets.intersection(overview.list_bucket_names())):
            continue
        new_buckets -= buckets
        in_core = IS_UNDECIDED & pl.col("bucket").is_in(list(buckets)) & (pl.col("ad_score") >= settings.core_min_score)
        core_rows = pl.concat(frame.filter(in_core).select("bucket", "text_sha256") for frame in overview.iter_frames())
        for bucket in sorted(buckets):
            if members := set(core_rows.filter(bucket=bucket)["text_sha256"]):
                core = draw_core(bucket, language, settings.core_min_score, members, settings.core_sample)
                record_core(context.corpus, core)
            else:
                notes.append(f"{bucket} has no core: no unreviewed document in it scores {settings.core_min_score}.")
    return notes + [
        f"{name} is not a bucket now. Buckets change with the corpus: approve one again."
        for name in sorted(new_buckets)
    ]


def _describe_unmatched_decisions(context: BuildContext, overviews: dict[str, PlanOverview]) -> list[str]:
    files = [file for overview in overviews.values() for file in overview.plan.get_files("rulings") if file.row_count]
    file_decisions = (
        rows for file in files for rows in group_decisions_by_row(context.corpus.read_table(file)).values()
    )
    applied = {decision for rows in file_decisions for decisions in rows.values() for decision in decisions}
    published_decisions = map(redact_decision, load_reviews(context.corpus).decisions)
    unmatched_ids = [
        decision.id for decision in published_decisions if decision.category != "bucket" and decision not in applied
    ]
    if not unmatched_ids:
        return []
    examples = ", ".join(map(repr, unmatched_ids[:3]))
    return [f"Decisions that match no document of the corpus: {len(unmatched_ids)}, such as {examples}."]
