"""Extracts one PDF in memory, in child processes, so that the caller loads no parser and survives a crash."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from finepdfs_assets.corpus.document import PAGE_SEPARATOR, Extraction, Page
from finepdfs_assets.corpus.page_blocks import Block, PageBlocks
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.execution.sandbox_cache import borrow_sandbox
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.outcome import Assembly, Outcome, assemble_document

OCR_TIMEOUT_SECONDS = 30 * 24 * 3600  # as in a build, limits.seconds applies to rendering each page, not to all OCR


@dataclass(frozen=True, slots=True)
class ExtractedPage:
    number: int
    """The 1-based position in the PDF."""
    text: str
    extractor: str
    width: float | None
    """In points, after the page is rotated so that its text is upright. None if there are no `blocks`."""
    height: float | None
    blocks: tuple[Block, ...] = field(repr=False)
    """In reading order, with the headers, footers and figure labels that `text` omits. Docling and vision models
    give none."""


@dataclass(frozen=True, slots=True)
class ExtractedDocument:
    pages: tuple[ExtractedPage, ...] = field(repr=False)
    """The pages that have text."""
    page_count: int
    missing_pages: dict[int, str]
    """Page number -> reason, for each page that is not blank and could not be read."""

    @property
    def text(self) -> str:
        return PAGE_SEPARATOR.join(page.text for page in self.pages)


def extract_document(pdf: Path | bytes, settings: Settings) -> ExtractedDocument:
    """Return the document, or raise `DocumentError` with the reason that a build would write to the ledger."""
    data = _read_within_limit(pdf, settings.limits.file_mb)
    with borrow_sandbox("parse", settings.limits.seconds, settings.limits.memory_mb) as sandbox:
        result = sandbox.call_function(_extract_without_ocr, data, settings)
    if isinstance(result, ExtractedDocument):
        return result
    with borrow_sandbox("ocr", OCR_TIMEOUT_SECONDS, sys.maxsize) as sandbox:
        return sandbox.call_function(_complete_with_ocr, data, result, settings)


def finish_document(extraction: Extraction, outcomes: list[Outcome]) -> tuple[Assembly, list[Page]]:
    """Merge the OCR `outcomes` into `extraction`, and post-process the pages, as a build does."""
    from finepdfs_assets.stages.extract.postprocess import finish_pages

    assembly = assemble_document(extraction, outcomes)
    return assembly, finish_pages(assembly.pages)


def _read_within_limit(pdf: Path | bytes, limit_mb: int) -> bytes:
    from finepdfs_assets.stages.ingest.files import check_size_limit

    check_size_limit(len(pdf) if isinstance(pdf, bytes) else os.path.getsize(pdf), limit_mb)
    return pdf if isinstance(pdf, bytes) else pdf.read_bytes()


def _extract_without_ocr(data: bytes, settings: Settings) -> ExtractedDocument | Extraction:
    """Return the `Extraction` instead of the document if pages must go to OCR."""
    from finepdfs_assets.stages.ocr.engines import create_engine
    from finepdfs_assets.steps.extract.reading import read_pdf

    extraction = read_pdf(data, settings, with_blocks=True)
    if any(route.needs_ocr for route in extraction.routes) and create_engine(settings).is_enabled:
        return extraction
    return _build_document(extraction, [])


def _complete_with_ocr(data: bytes, extraction: Extraction, settings: Settings) -> ExtractedDocument:
    from finepdfs_assets.steps.ocr.recognition import check_engine, recognize_pdf, start_engine_server

    check_engine(settings)
    with start_engine_server(settings, keep_alive=True) as server_settings:
        return _build_document(extraction, recognize_pdf(data, extraction, server_settings))


def _build_document(extraction: Extraction, outcomes: list[Outcome]) -> ExtractedDocument:
    assembly, pages = finish_document(extraction, outcomes)
    if not pages:
        raise DocumentError(assembly.reason or "no_text", assembly.detail)
    missing_pages = dict(sorted((gap.number, gap.reason) for gap in assembly.gaps))
    return ExtractedDocument(tuple(map(_build_page, pages)), len(extraction.routes), missing_pages)


def _build_page(page: Page) -> ExtractedPage:
    if page.layout is None:
        return ExtractedPage(page.number, page.text, page.extractor, None, None, ())
    return ExtractedPage(page.number, page.text, page.extractor, *_clean_blocks(page.layout))


def _clean_blocks(layout: PageBlocks) -> PageBlocks:
    """Normalise the text of each block like that of the page. Table cells are cleaned one by one, to keep the tabs."""
    from finepdfs_assets.stages.extract.postprocess.characters import clean_text

    def clean_block(block: Block) -> Block:
        if block.label != "table":
            return block._replace(text=clean_text(block.text))
        rows = ["\t".join(map(clean_text, row.split("\t"))) for row in block.text.split("\n")]
        return block._replace(text="\n".join(rows))

    return layout._replace(blocks=tuple(map(clean_block, layout.blocks)))
