"""The OCR outcome of each page, and the resulting outcome of the document."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from finepdfs_assets.corpus.document import Extraction, Page, Route
from finepdfs_assets.corpus.page_blocks import PageBlocks
from finepdfs_assets.corpus.waiting import describe_missing_pages
from finepdfs_assets.stages.ocr.rereading import keep_better_readings

MIN_ASSUMED_PAGE_CHARACTERS = 500  # for a page that has not been analyzed


class Status(StrEnum):
    TEXT = "text"
    BLANK = "blank"
    DROPPED = "dropped"  # the engine's response was rejected
    FAILED = "failed"  # the page could not be rendered, or the server failed on it
    WAITING = "waiting"  # it needs another engine


@dataclass(frozen=True, slots=True)
class Outcome:
    """One page after OCR. The field names are stored as columns."""

    number: int
    status: Status
    text: str = ""
    extractor: str = ""
    reason: str = ""
    detail: str = ""
    characters: int = 0  # estimated from the image; 0 if it was not analyzed
    transient: bool = False  # the next build retries the page
    layout: PageBlocks | None = field(default=None, compare=False, repr=False)  # not stored


@dataclass(frozen=True, slots=True)
class Assembly:
    """A document after OCR. Unless it is kept it has no pages, and `reason` and `detail` go to the ledger."""

    outcome: Literal["kept", "dropped", "failed", "waiting"]
    pages: tuple[Page, ...] = ()
    reason: str = ""
    detail: str = ""
    gaps: tuple[Outcome, ...] = ()  # the pages that are not blank and gave no text


def _create_waiting_outcome(number: int) -> Outcome:
    return Outcome(number, Status.WAITING, reason="needs_ocr", detail="build with ocr.engine=builtin")


def assemble_document(extraction: Extraction, outcomes: Iterable[Outcome]) -> Assembly:
    """Merge OCR text into a document, in page order. A routed page that has no outcome waits.

    The document is kept if its pages with text have more characters than those that wait or failed. The text layer of
    a routed page is used only if OCR gave no text, and does not count toward that. Lost pages count as gaps.
    """
    outcomes_by_number = {outcome.number: outcome for outcome in outcomes}
    ocr_texts = {number: page.text for number, page in outcomes_by_number.items() if page.status == Status.TEXT}
    extraction = keep_better_readings(extraction, ocr_texts)
    routed = [
        outcomes_by_number.get(route.number) or _create_waiting_outcome(route.number)
        for route in extraction.routes
        if route.needs_ocr
    ]
    recognized = [
        Page(page.number, page.text, page.extractor, layout=page.layout)
        for page in routed
        if page.status == Status.TEXT
    ]
    pages_by_number = {page.number: page for page in (*extraction.pages, *recognized) if page.text.strip()}
    pages = [pages_by_number[number] for number in sorted(pages_by_number)]
    gaps = tuple(page for page in routed if page.status not in (Status.TEXT, Status.BLANK))
    missing = [page for page in gaps if page.status != Status.DROPPED]
    lost = tuple(
        Outcome(route.number, Status.FAILED, reason="corrupt", detail=route.reason)
        for route in extraction.routes
        if route.route == Route.LOST
    )

    unread_numbers = {page.number for page in gaps}
    character_count = sum(len(page.text) for page in pages if page.number not in unread_numbers)
    text_page_count = len(recognized) + sum(route.route == Route.TEXT for route in extraction.routes)
    assumed_page_characters = max(MIN_ASSUMED_PAGE_CHARACTERS, character_count / max(1, text_page_count))
    if character_count > sum(page.characters or assumed_page_characters for page in missing):
        return Assembly("kept", tuple(pages), gaps=gaps + lost)
    if lost and not gaps:
        return Assembly(
            "failed", (), "corrupt", describe_missing_pages(len(lost), len(extraction.routes), lost[0].detail), lost
        )
    if not gaps:
        return Assembly("dropped", reason="no_text", detail="no page holds any text")
    cause = max(missing or gaps, key=lambda page: (page.status == Status.WAITING, page.characters))
    cause_count = sum(page.reason == cause.reason for page in gaps)
    detail = describe_missing_pages(cause_count, len(extraction.routes), cause.detail or cause.reason)
    if cause.status == Status.WAITING:
        return Assembly("waiting", (), cause.reason, detail, gaps)
    return Assembly("failed" if missing else "dropped", (), cause.reason, detail, gaps)
