"""Combines the records of one input into a trace, which has no personal data, and no text but a quotation."""

from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from finepdfs_assets.corpus.schema import LANGUAGES, PROVENANCE, SCORES
from finepdfs_assets.operations.explain.inputs import find_inputs_by_uid
from finepdfs_assets.operations.explain.records import InputRecords, Row
from finepdfs_assets.operations.status import BLOCKED, NOT_BUILT
from finepdfs_assets.pipeline.checks.results import list_blocking_checks
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.stages.ingest.refetch_store import RefetchStore
from finepdfs_assets.stages.release.privacy.redact import find_pii, redact_text, redact_url
from finepdfs_assets.steps.annotate import ROW_FEATURES
from finepdfs_assets.steps.clean import CLEANED
from finepdfs_assets.steps.quality import QUALITY_SCORES
from finepdfs_assets.steps.release import DATASET_CARDS

MAX_LISTED_COPIES = 20


@dataclass(frozen=True)
class DocumentTrace:
    source: str
    record: Row
    refetch: str
    """The outcome of refetching a truncated PDF, if that was tried."""
    outcome: str
    """`kept`, `dropped`, `failed` or `waiting`, for the `full` dataset."""
    stage: str
    reason: str
    detail: str
    pages: list[Row]
    language: Row
    scores: dict[str, list[float]]
    duplicate_of: list[Row]
    """The copy that was preferred to it, then the one that was preferred to that."""
    copies: list[Row]
    """Some of the copies that were dropped in its favour; `copy_count` counts them all."""
    copy_count: int
    changes: list[str]
    datasets: dict[str, str]
    """Dataset -> the file under `datasets/` that holds it."""
    token_count: int | None


def build_document_trace(records: InputRecords) -> DocumentTrace:
    row, document = records.input.row, records.document or {}
    release = records.corpus.get_manifest(DATASET_CARDS)
    published = {
        step.dataset: records.find_published_row(step.name, f"{step.dataset}/data", ["token_count"])
        for step in records.graph.list_steps()
        if step.dataset
    }
    files = {name: match[0].published_name for name, match in published.items() if match}
    datasets = {name: file for name, file in files.items() if release and file in release.summary["files"]}
    outcome = records.ledger_row or _describe_unexcluded(records, "full" in datasets)
    scores = records.find_row(QUALITY_SCORES, "scores") or records.find_row(ROW_FEATURES, "features") or {}
    representatives = (records.find_row(step, "survivors") for step in records.dedup_steps)
    return DocumentTrace(
        source=records.input.source,
        record=_redact_locations({name: (row | document).get(name) for name in (*dict(PROVENANCE), "digest", "size")}),
        refetch=_describe_refetch(records),
        outcome=outcome["outcome"],
        stage=outcome.get("stage", ""),
        reason=outcome.get("reason", ""),
        detail=redact_text(outcome.get("detail", "")),
        pages=_describe_pages(records),
        language={name: document[name] for name, _ in LANGUAGES[:-1]} if document else {},
        scores={name: scores[name] for name, _ in SCORES if scores.get(name)}
        | ({} if (quality := document.get("extraction_quality")) is None else {"extraction_quality": [quality]}),
        duplicate_of=_list_preferred_copies(records),
        copies=[
            _describe_copy(copy, copy["reason"]) for copy in islice(records.iter_dropped_copies(), MAX_LISTED_COPIES)
        ],
        copy_count=sum(representative["copies"] - 1 for representative in representatives if representative),
        changes=_list_changes(records) if published["full"] else [],
        datasets=datasets,
        token_count=published["full"][1]["token_count"] if published["full"] else None,
    )


def _describe_refetch(records: InputRecords) -> str:
    row = records.input.row
    if row.get("reader") == "refetched":
        return "fetched whole from its site"
    refetch = row.get("is_truncated") and row["url"] and RefetchStore(records.corpus.storage).get_result(row["url"])
    return redact_text(f"{refetch.outcome} {refetch.detail}".strip()) if refetch else ""


def _describe_unexcluded(records: InputRecords, is_released: bool) -> Row:
    if is_released:
        return {"outcome": "kept"}
    failed = list_blocking_checks(records.corpus, records.graph, PartitionScope.SOURCE, records.input.source)
    if records.language:
        failed += list_blocking_checks(records.corpus, records.graph, PartitionScope.LANGUAGE, records.language)
    return {"outcome": "waiting", "reason": BLOCKED if failed else NOT_BUILT, "detail": ", ".join(failed)}


def _describe_pages(records: InputRecords) -> list[Row]:
    pages: dict[int, Row] = {}
    for route in (records.extraction or {}).get("routes") or ():
        pages[route["number"]] = route
    for outcome in records.ocr_outcomes:
        pages[outcome["number"]] |= {"ocr": outcome["status"], "ocr_reason": outcome["reason"]}
    if document := records.document:
        lengths = (end - start for start, end in pairwise([0, *document["page_ends"]]))
        columns = (document[name] for name in ("page_numbers", "per_page_extractors", "per_page_languages"))
        for number, extractor, language, length in zip(*columns, lengths, strict=True):
            fields = {"number": number, "extractor": extractor, "language": language, "characters": length}
            pages[number] = pages.get(number, {}) | fields
    return [pages[number] for number in sorted(pages)]


def _list_preferred_copies(records: InputRecords) -> list[Row]:
    if not (records.ledger_row and (uid := records.ledger_row["kept_uid"])):
        return []
    kept = find_inputs_by_uid(records.corpus, [uid]).get(uid)
    if kept is None:  # its source has been removed since the language was built
        return [_describe_copy({"id": records.ledger_row["kept_id"], "url": None}, records.ledger_row["reason"])]
    return [
        _describe_copy(kept.row, records.ledger_row["reason"]),
        *_list_preferred_copies(InputRecords(records.corpus, kept, records.graph)),
    ]


def _list_changes(records: InputRecords) -> list[str]:
    kinds = [finding.kind for finding in find_pii((records.document or {})["text"])]
    changes = [
        f"{count} {noun}{'es' * (count > 1)} replaced"
        for kind, noun in (("email", "e-mail address"), ("ip", "IP address"))
        if (count := kinds.count(kind))
    ]
    if published := records.find_published_row(CLEANED, "cleaned/changes", ["action", "reason", "spans"]):
        change = published[1]
        cut_count = sum(span["end"] - span["start"] for span in change["spans"] or ())
        extent = f", {cut_count:,} characters cut" if cut_count else ""
        changes.append(f"the cleaned dataset's action: {change['action']} ({change['reason']}{extent})")
    return changes


def _describe_copy(row: Row, reason: str) -> Row:
    return _redact_locations({"id": row["id"], "url": row["url"], "reason": reason})


def _redact_locations(row: dict[str, Any]) -> Row:
    return {name: redact_url(value) if name in ("url", "file_path") else value for name, value in row.items()}
