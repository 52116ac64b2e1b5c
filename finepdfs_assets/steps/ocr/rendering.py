"""Renders pages for OCR in a child process, so that a crash or a hang fails only one page."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.execution.isolation import get_worker_sandbox
from finepdfs_assets.settings.limits import LimitsSettings
from finepdfs_assets.stages.ocr.outcome import Outcome, Status
from finepdfs_assets.stages.ocr.presets import ZoomFunction

if TYPE_CHECKING:
    from finepdfs_assets.stages.ocr.segmentation import Pixels

MAX_CONSECUTIVE_FAILURES = 3  # after which the document's remaining pages are not tried

_open_documents: dict[str, Any] = {}  # in the child: cached between calls, so that a PDF is sent once


def render_pages(
    data: bytes, page_numbers: Sequence[int], compute_zoom: ZoomFunction, limits: LimitsSettings
) -> Iterator[tuple[int, Pixels | Outcome]]:
    """Yield each page's number with its grayscale image, or with a failed outcome."""
    import numpy as np

    sandbox = get_worker_sandbox(limits)
    document_id = uuid4().hex
    failures: list[DocumentError] = []
    for number in page_numbers:
        image = None
        if len(failures) < MAX_CONSECUTIVE_FAILURES:
            try:
                image = sandbox.call_function(_render_page, document_id, None, number, compute_zoom)
                image = image or sandbox.call_function(_render_page, document_id, data, number, compute_zoom)
                failures.clear()
            except DocumentError as error:
                if error.reason == "corrupt":  # it fails fast, so trying the next pages is cheap
                    failures.clear()
                failures.append(error)
        if image:
            yield number, np.frombuffer(image[0], np.uint8).reshape(image[1])
        else:
            yield number, Outcome(number, Status.FAILED, reason=failures[-1].reason, detail=failures[-1].detail)


def _render_page(
    document_id: str, data: bytes | None, number: int, compute_zoom: ZoomFunction
) -> tuple[bytes, tuple[int, int]] | None:
    """Return the pixels and their shape, or None if this process, which may have been restarted, needs `data`."""
    import pymupdf

    from finepdfs_assets.stages.extract.containers import open_container

    if document_id not in _open_documents:
        _open_documents.clear()
        if data is None:
            return None
        _open_documents[document_id] = open_container(data)
    try:
        page = _open_documents[document_id][number - 1]
        scale = compute_zoom(page.rect.width, page.rect.height)
        pixmap = page.get_pixmap(matrix=pymupdf.Matrix(scale, scale), colorspace=pymupdf.csGRAY)
    except (RuntimeError, ValueError, IndexError, ZeroDivisionError, pymupdf.mupdf.FzErrorBase) as error:
        raise DocumentError("corrupt", str(error)) from None
    finally:
        pymupdf.TOOLS.store_shrink(100)  # a scan's image is used once, and MuPDF would keep it
    return pixmap.samples, (pixmap.height, pixmap.width)
