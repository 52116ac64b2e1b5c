"""Renders page images for the report, in the sandbox like every other use of a PDF."""

from typing import Any

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.execution.isolation import get_worker_sandbox
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.sources import read_records
from finepdfs_assets.stages.release.privacy.redact import find_pii
from finepdfs_assets.steps.ingest.raw_pdfs import parse_record

LONG_SIDE_PIXELS = 1000
RENDER_TIMEOUT_SECONDS = 20


def render_page_image(
    corpus: Corpus, source: str, row: dict[str, Any], page_number: int, settings: Settings
) -> bytes | str:
    """Return a JPEG, or the reason why there is none."""
    try:
        [(_, data)] = read_records(corpus.get_sources()[source], [parse_record(row)], settings, corpus.storage)
        if isinstance(data, DocumentError):
            raise data
        return get_worker_sandbox(settings.limits.model_copy(update={"seconds": RENDER_TIMEOUT_SECONDS})).call_function(
            _render_jpeg, data, page_number
        )
    except DocumentError as error:
        return error.reason
    except FinepdfsError, OSError:
        return "source out of reach"


def _render_jpeg(data: bytes, page_number: int) -> bytes:
    """Mask the addresses in the text layer. Those in a scan, and other personal data, remain visible."""
    import pymupdf

    from finepdfs_assets.stages.extract.containers import open_container

    page = open_container(data)[page_number - 1]
    scale = LONG_SIDE_PIXELS / max(page.rect.width, page.rect.height, 1)
    zoom = pymupdf.Matrix(scale, scale)
    image = page.get_pixmap(matrix=zoom)
    text = page.get_text()
    for address in {text[finding.start : finding.end] for finding in find_pii(text)}:
        for box in page.search_for(address):
            image.set_rect((box * page.rotation_matrix * zoom).irect, (60, 60, 60))
    return image.tobytes("jpeg", jpg_quality=70)
