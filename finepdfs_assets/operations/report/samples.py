"""Selects the documents that the report shows, deterministically."""

import base64
from collections import defaultdict
from dataclasses import dataclass

from finepdfs_assets.corpus.schema import parse_pages
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.inference.text_quality import score_texts
from finepdfs_assets.operations.explain.inputs import find_inputs_by_uid
from finepdfs_assets.operations.explain.records import InputRecords
from finepdfs_assets.operations.explain.trace import DocumentTrace, build_document_trace
from finepdfs_assets.operations.report.images import render_page_image
from finepdfs_assets.operations.status import Status
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.release.privacy.redact import redact_pages, redact_text
from finepdfs_assets.steps.dedup import DEDUPED
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.release.chain import list_language_chain
from finepdfs_assets.steps.takedown.takedown_list import REASON as TAKEN_DOWN

MAX_SAMPLED_LANGUAGES = 8
MAX_SCORED_PAGES = 200
EXCERPT_CHARACTERS = 3000
FULL_PAGE_CHARACTERS = 600  # a cover says little about the extraction


@dataclass(frozen=True)
class Sample:
    trace: DocumentTrace
    page: int
    text: str
    is_truncated: bool
    image: str
    """Base64 JPEG; if empty, `missing_image_reason` gives the reason."""
    missing_image_reason: str


def select_samples(corpus: Corpus, status: Status, sample_count: int) -> dict[tuple[str, str], list[Sample]]:
    """Return (`kept`, language) or (outcome, reason) -> samples."""
    groups = _select_kept(corpus, status, sample_count) | _select_excluded(corpus, sample_count)
    inputs = find_inputs_by_uid(corpus, [uid for uids in groups.values() for uid in uids])
    settings = corpus.load_settings()
    samples = {
        group: [build_sample(InputRecords(corpus, inputs[uid]), settings) for uid in uids if uid in inputs]
        for group, uids in groups.items()
    }
    # A representative of duplicates can still be dropped as contaminated.
    samples = {
        group: [sample for sample in group_samples if sample.trace.outcome == group[0]]
        for group, group_samples in samples.items()
    }
    return {group: group_samples for group, group_samples in samples.items() if group_samples}


def _select_kept(corpus: Corpus, status: Status, sample_count: int) -> dict[tuple[str, str], list[str]]:
    """Select the lowest `uid`s of a shard, which are a random sample because a `uid` is a hash."""
    groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for language in list(status.languages)[:MAX_SAMPLED_LANGUAGES]:
        manifest, uids = corpus.get_manifest(DEDUPED, language), groups["kept", language]
        for file in manifest.get_files("survivors") if manifest else ():
            if len(uids) < sample_count:
                uids += sorted(corpus.read_table(file, ["uid"])["uid"].to_pylist())[: sample_count - len(uids)]
    return groups


def _select_excluded(corpus: Corpus, sample_count: int) -> dict[tuple[str, str], list[str]]:
    partitions = [(step, source) for step in GRAPH.list_chain(LID_SHARDS) for source in corpus.get_sources()]
    partitions += [
        (step, language) for language in get_languages(corpus) for step in list_language_chain(corpus, GRAPH, language)
    ]
    groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for step, partition in partitions:
        manifest = corpus.get_manifest(step, partition)
        for shard in manifest.shards if manifest and matches_upstream_versions(corpus, step, partition) else ():
            shard_groups = {(outcome, reason) for outcome, reasons in shard.ledger.items() for reason in reasons}
            if unfilled_groups := {
                group for group in shard_groups if group[1] != TAKEN_DOWN and len(groups[group]) < sample_count
            }:
                for row in corpus.read_table(shard.get_files("ledger")[0]).sort_by("uid").to_pylist():
                    if (group := (row["outcome"], row["reason"])) in unfilled_groups and len(
                        groups[group]
                    ) < sample_count:
                        groups[group].append(row["uid"])
    return dict(sorted(groups.items()))


def _select_page(pages: list[tuple[int, str]], is_worst: bool) -> tuple[int, str]:
    """Return the first full page, or if `is_worst`, the full page with the lowest quality."""
    full_pages = [page for page in pages if len(page[1]) >= FULL_PAGE_CHARACTERS]
    if is_worst and full_pages:
        full_pages = full_pages[:: len(full_pages) // MAX_SCORED_PAGES + 1]
        return min(zip(score_texts([text for _, text in full_pages]), full_pages, strict=True))[1]
    return max(pages, key=lambda page: min(len(page[1]), FULL_PAGE_CHARACTERS), default=(1, ""))


def build_sample(records: InputRecords, settings: Settings, shows_worst_page: bool = False) -> Sample:
    if records.document:
        # Redacted as a whole, since an address may span two pages.
        text, ends = redact_pages(records.document["text"], records.document["page_ends"])
        pages = [(page.number, page.text) for page in parse_pages(records.document | {"text": text, "page_ends": ends})]
    else:
        pages = [(page["number"], redact_text(page["text"])) for page in (records.extraction or {}).get("pages") or ()]
    number, text = _select_page(pages, shows_worst_page)
    image: bytes | str = "not a PDF" if records.document else "not read"
    if "reader" in records.input.row:
        image = render_page_image(records.corpus, records.input.source, records.input.row, number, settings)
    encoded, missing_reason = (base64.b64encode(image).decode(), "") if isinstance(image, bytes) else ("", image)
    return Sample(
        build_document_trace(records),
        number,
        text[:EXCERPT_CHARACTERS],
        len(text) > EXCERPT_CHARACTERS,
        encoded,
        missing_reason,
    )
