"""OCR of the routed pages of documents, for both `finepdfs extract` and the `ocr_extractions` step.

No heavy library is imported until a page needs OCR.
"""

import importlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from finepdfs_assets.corpus.document import Extraction
from finepdfs_assets.execution.isolation import get_worker_sandbox
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.engines import create_engine
from finepdfs_assets.stages.ocr.outcome import Outcome
from finepdfs_assets.steps.ocr.rendering import render_pages


@dataclass(frozen=True)
class RoutedPdf:
    key: str
    data: bytes
    page_numbers: Sequence[int]


def check_engine(settings: Settings) -> dict[str, str]:
    """Return the engine's models. Raise `FinepdfsError` if the engine, its server or its GPU is unavailable."""
    engine = create_engine(settings)
    engine.check_requirements()
    return engine.resolve_models()


def start_engine_server(settings: Settings, keep_alive: bool = False) -> AbstractContextManager[Settings]:
    """Call `Engine.start_server` on the configured engine."""
    return create_engine(settings).start_server(keep_alive)


def load_server_client(settings: Settings) -> None:
    """Import what a page for a server needs, here and in the sandbox. No server is started."""
    importlib.import_module("finepdfs_assets.stages.ocr.request_queue")
    get_worker_sandbox(settings.limits).call_function(_import_renderer)


def _import_renderer() -> None:
    importlib.import_module("finepdfs_assets.stages.extract.containers")


def recognize_pdf(data: bytes, extraction: Extraction, settings: Settings) -> list[Outcome]:
    """Return an outcome for each page of one PDF that was routed to OCR, or no outcomes with `ocr.engine=none`."""
    if not (page_numbers := [route.number for route in extraction.routes if route.needs_ocr]):
        return []
    outcomes = [outcome for _, outcome in recognize_pdfs([RoutedPdf("", data, page_numbers)], settings)]
    return sorted(outcomes, key=lambda outcome: outcome.number)


def recognize_pdfs(pdfs: Iterable[RoutedPdf], settings: Settings) -> Iterator[tuple[str, Outcome]]:
    """Yield the PDF's key and the outcome of each page as it completes. An outage raises `FinepdfsError`."""
    engine = create_engine(settings)
    compute_zoom = engine.get_zoom_function()
    documents = ((pdf.key, render_pages(pdf.data, pdf.page_numbers, compute_zoom, settings.limits)) for pdf in pdfs)
    return engine.recognize_documents(documents)
