"""Renders the report."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2

from finepdfs_assets.corpus.reports import REPORT_FILE
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import OUTCOMES
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.explain import wording
from finepdfs_assets.operations.explain.inputs import find_inputs
from finepdfs_assets.operations.explain.records import InputRecords
from finepdfs_assets.operations.report.changes import Change, iter_changes
from finepdfs_assets.operations.report.index import MAX_INDEXED_INPUTS, build_search_index
from finepdfs_assets.operations.report.samples import Sample, build_sample, select_samples
from finepdfs_assets.operations.report.worst import select_worst
from finepdfs_assets.operations.status import Status, get_corpus_status
from finepdfs_assets.stages.release.privacy.redact import redact_text
from finepdfs_assets.steps.clean import CLEANED
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.quality import EDU_SUBSET
from finepdfs_assets.steps.release import CORPUS_ROWS, DATASET_CARDS
from finepdfs_assets.steps.release.chain import list_language_chain
from finepdfs_assets.steps.takedown.takedown_list import REASON as TAKEN_DOWN

DUPLICATE_REASONS = ("exact_duplicate", "near_duplicate", "in_reference")
MAX_LISTED_CHANGES = 200  # for each reason; the search box finds the others
MAX_FOUND_INPUTS = 20  # for each query


def write_report(corpus: Corpus, sample_count: int, queries: Sequence[str] = ()) -> str:
    """Write the report and return its location. Every value is escaped, and every string is redacted.

    The inputs that `queries` name, as in `explain`, are shown before the samples.
    """
    status = get_corpus_status(corpus)
    release = corpus.get_manifest(DATASET_CARDS)
    samples = _select_requested(corpus, queries) | select_samples(corpus, status, sample_count)
    changes, change_counts, change_summaries = _collect_changes(corpus, status)
    script = files(__package__).joinpath("search.js").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_redact_string)
    environment.filters["n"] = "{:,.0f}".format
    page = environment.from_string(files(__package__).joinpath("report.html.jinja").read_text("utf-8")).render(
        name=corpus.storage.uri.rstrip("/").rpartition("/")[2],
        released=release and release.built_at.replace("T", " ").replace("+00:00", " UTC"),
        status=status,
        funnel=[(outcome, *item) for outcome in OUTCOMES for item in getattr(status, outcome).most_common()],
        languages=[
            _build_language_row(corpus, status, language) for language in _sort_languages_by_size(corpus, status)
        ],
        samples=samples,
        worst_samples=select_worst(corpus, sample_count),
        count_group=lambda outcome, name: _count_group(corpus, status, outcome, name),
        changes=changes,
        change_counts=change_counts,
        search_index=build_search_index(corpus, status, change_summaries),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        wording=wording,
    )
    corpus.storage.write(REPORT_FILE, page.encode(errors="replace"))
    return f"{corpus.storage.uri}/{REPORT_FILE}"


def _select_requested(corpus: Corpus, queries: Sequence[str]) -> dict[tuple[str, str], list[Sample]]:
    groups, settings = {}, corpus.load_settings()
    for query in queries:
        if not (inputs := find_inputs(corpus, query)):
            raise FinepdfsError(f"No input has the id, URL, path or file name {query!r}.")
        records = [InputRecords(corpus, match) for match in inputs[:MAX_FOUND_INPUTS]]
        if any(record.ledger_row and record.ledger_row["reason"] == TAKEN_DOWN for record in records):
            raise FinepdfsError(f"{query!r} names a document that was taken down, which the report does not show.")
        groups["found", query] = [build_sample(record, settings) for record in records]
    return groups


def _count_group(corpus: Corpus, status: Status, outcome: str, name: str) -> int:
    """Return the size of the group from which samples were drawn."""
    if outcome == "found":
        return len(find_inputs(corpus, name))
    return status.languages[name] if outcome == "kept" else getattr(status, outcome)[name]


def _collect_changes(corpus: Corpus, status: Status) -> tuple[dict[str, list[Change]], Counter[str], dict[str, str]]:
    """Return the listed changes and the count of each kind, and id -> kind if the corpus has a search index."""
    listed_changes: dict[str, list[Change]] = {}
    counts: Counter[str] = Counter()
    summaries = {}
    for change in iter_changes(corpus):
        counts[change.summary] += 1
        if counts[change.summary] <= MAX_LISTED_CHANGES:
            listed_changes.setdefault(change.summary, []).append(change)
        if status.inputs <= MAX_INDEXED_INPUTS:
            summaries[change.id] = change.summary
    return dict(sorted(listed_changes.items())), counts, summaries


def _redact_string(value: Any) -> Any:
    return redact_text(value) if type(value) is str else value


def _sort_languages_by_size(corpus: Corpus, status: Status) -> list[str]:
    return [*status.languages, *(language for language in get_languages(corpus) if language not in status.languages)]


def _build_language_row(corpus: Corpus, status: Status, language: str) -> dict[str, Any]:
    def count_released(step: str, count_name: str = "documents") -> float:
        manifest = corpus.get_manifest(step, language)
        return manifest.sum_counts(count_name) if manifest and language in status.languages else 0

    manifests = (corpus.get_manifest(step, language) for step in list_language_chain(corpus, GRAPH, language))
    reasons = sum((manifest.count_reasons("dropped") for manifest in manifests if manifest), Counter[str]())
    duplicate_count = sum(reasons[reason] for reason in DUPLICATE_REASONS)
    return {
        "name": language,
        "found": get_languages(corpus)[language]["documents"],
        "duplicates": duplicate_count,
        "filtered": reasons.total() - duplicate_count,
        "full": count_released(CORPUS_ROWS),
        "tokens": count_released(CORPUS_ROWS, "tokens"),
        "edu": count_released(EDU_SUBSET),
        "cleaned": count_released(CLEANED),
    }
