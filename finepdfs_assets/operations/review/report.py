"""The review report: one HTML file that needs no server, and exports the decisions made in it."""

import base64
import hashlib
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations.review.overview import PlanOverview
from finepdfs_assets.operations.review.selection import Selection
from finepdfs_assets.steps.clean.reviews import load_reviews

TEMPLATE_DIRECTORY = Path(__file__).parent
STORAGE_ID_PATH = "review/browser-storage-id.txt"


def render_report(corpus: Corpus, overviews: Sequence[PlanOverview], selection: Selection) -> str:
    plans = [overview.plan for overview in overviews]
    script = (TEMPLATE_DIRECTORY / "report.js").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["thousands"] = "{:,.0f}".format
    environment.filters["short_hash"] = _compute_short_hash
    return environment.from_string((TEMPLATE_DIRECTORY / "report.html.jinja").read_text("utf-8")).render(
        selection=selection,
        storage_id=_get_or_create_storage_id(corpus),
        corpus_uri=corpus.storage.uri,
        recorded_decisions=_summarize_recorded_decisions(corpus),
        sum_counts=lambda *names: sum(plan.sum_counts(name) for plan in plans for name in names),
        cores={bucket: format_core_status(core) for plan in plans for bucket, core in plan.summary["cores"].items()},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _get_or_create_storage_id(corpus: Corpus) -> str:
    """Return the random id under which browsers store the pending decisions on `corpus`."""
    if not corpus.storage.get_entry(STORAGE_ID_PATH):
        corpus.storage.write(STORAGE_ID_PATH, f"{uuid.uuid4()}\n".encode())
    return _compute_short_hash(corpus.storage.read(STORAGE_ID_PATH).strip())


def _summarize_recorded_decisions(corpus: Corpus) -> dict[str, list[str]]:
    """Map the hash of each id to people's recorded decisions on it, as `isApplied` in report.js reads them."""
    return {
        _compute_short_hash(id): sorted(summaries)
        for id, decisions in load_reviews(corpus).index.by_id.items()
        if (summaries := {f"{d.decision} {d.text_sha256[:8]} {d.loop}" for d in decisions if not d.model_labelled})
    }


def _compute_short_hash(value: object) -> str:
    return compute_fingerprint(value)[:12]


def format_core_status(core: Mapping[str, Any]) -> str:
    size_text = f"Documents in the core: {core['members']:,}."
    if core["reviewed"] < core["sampled"]:
        return f"{size_text} Waiting: {core['reviewed']} of its sample of {core['sampled']} are reviewed."
    spam_text = f"Spam in its sample: {core['spam']} of {core['sampled']}"
    if core["sampled"] == core["members"]:
        return f"{size_text} {spam_text}, which is the whole core: those marked as spam are removed."
    interval = f"95% interval {core['low']:.1%} to {core['high']:.1%}, threshold {core['min_purity']:.0%}"
    return f"{size_text} {spam_text} ({interval}). {'Removed' if core['passed'] else 'Not removed'}."
