"""The types that stages pass to each other. This module has no expensive imports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import accumulate, pairwise

from finepdfs_assets.corpus.page_blocks import PageBlocks

PAGE_SEPARATOR = "\n\n"
NATIVE_EXTRACTOR, DOCLING_EXTRACTOR, IMPORTED_EXTRACTOR = "pymupdf", "docling", "text"
"""The extractors that read existing text. All others are OCR engines."""
OCR_LAYER_EXTRACTOR = "ocr_layer"
"""The text of a scan's existing OCR layer."""


@dataclass(frozen=True, slots=True)
class Page:
    """The text of one page. A paragraph that crosses a page break belongs to the page on which it starts."""

    number: int  # 1-based position in the PDF
    text: str
    extractor: str
    separator: str = PAGE_SEPARATOR  # precedes the page; may be empty in imported text
    layout: PageBlocks | None = field(default=None, compare=False, repr=False)  # not stored


class Route(StrEnum):
    """The class that the router assigns to a page."""

    TEXT = "text"
    BLANK = "blank"
    SCAN = "scan"
    BAD_OCR_LAYER = "bad_ocr_layer"
    GARBLED = "garbled"
    OUTLINED = "outlined"
    LOW_QUALITY = "low_quality"  # its own text is extracted too, and the better reading is kept
    LOST = "lost"  # its content or fonts are missing or damaged in the file, so OCR can't help


@dataclass(frozen=True, slots=True)
class PageRoute:
    """The router's result for one page."""

    number: int
    route: Route
    ocr_probability: float
    reason: str

    @property
    def needs_ocr(self) -> bool:
        return self.route not in (Route.TEXT, Route.BLANK, Route.LOST)


@dataclass(frozen=True, slots=True)
class Extraction:
    """One parse of a PDF: a route for every page, and the text of the pages that need no OCR.

    `pages` also holds partial text: what remains of a `lost` page, and the typed body text of a `scan` page.
    """

    pages: tuple[Page, ...]
    routes: tuple[PageRoute, ...]
    salvaged: bool = False
    title: str | None = None
    created: str | None = None  # ISO 8601


@dataclass(frozen=True, slots=True)
class InputRecord:
    """One input of a source: its published provenance, and how to read its bytes again."""

    id: str
    digest: str  # hex SHA-1 of the bytes, which Common Crawl's index provides without a download
    url: str | None = None
    dump: str | None = None
    date: str | None = None
    file_path: str | None = None
    offset: int | None = None
    is_truncated: bool = False
    size: int = 0
    reader: str = "file"  # selects the code in `stages.ingest` that reads the bytes
    location: str = ""  # the reader's path to the bytes; never published
    length: int | None = None


@dataclass(frozen=True, slots=True)
class TextRecord:
    """An imported text row, which enters the pipeline after extraction."""

    record: InputRecord
    pages: tuple[Page, ...]
    properties: Mapping[str, str | int | None] = field(default_factory=dict)  # the columns `schema.PROPERTIES`


@dataclass(frozen=True, slots=True)
class RejectedInput:
    """An input that a source lists, but that is unreadable or unusable."""

    id: str
    url: str | None
    reason: str
    detail: str = ""
    transient: bool = False  # the next build retries it


def join_pages(pages: Sequence[Page]) -> tuple[str, list[int]]:
    """Return the columns `text` and `page_ends`. A separator counts towards the following page.

    No other code derives these columns, so they are always consistent.
    """
    segments = [page.separator + page.text if index else page.text for index, page in enumerate(pages)]
    return "".join(segments), list(accumulate(map(len, segments)))


def are_offsets_valid(text: str, page_ends: Sequence[int] | None) -> bool:
    """Return whether `page_ends` are ascending integer offsets that end at `len(text)`."""
    if not page_ends or not all(type(end) is int for end in page_ends):
        return False
    return page_ends[-1] == len(text) and all(start <= stop for start, stop in pairwise([0, *page_ends]))


def split_pages(
    text: str, page_ends: Sequence[int], page_numbers: Sequence[int], extractors: Sequence[str]
) -> list[Page]:
    """Invert `join_pages`. `page_ends` must be valid for `text`."""
    pages: list[Page] = []
    for (start, end), number, extractor in zip(pairwise([0, *page_ends]), page_numbers, extractors, strict=True):
        if not pages:
            pages.append(Page(number, text[start:end], extractor))
            continue
        separator = PAGE_SEPARATOR if text.startswith(PAGE_SEPARATOR, start, end) else ""
        pages.append(Page(number, text[start + len(separator) : end], extractor, separator))
    return pages
