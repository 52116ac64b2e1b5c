"""Opens bytes as a PDF, and repairs or salvages it if necessary."""

import sys
from contextlib import suppress
from dataclasses import dataclass

import pymupdf

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.stages.extract.page_tree import repair_page_tree
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS

HEADER_SEARCH_BYTES = 1 << 16  # mail gateways and servers prepend their own headers


@dataclass(frozen=True, slots=True)
class OpenedPdf:
    document: pymupdf.Document
    salvaged: bool
    """The file was truncated or had lost its page tree, and `document` holds the recovered pages."""
    damaged: frozenset[int] = frozenset()
    """The numbers of the salvaged pages that lost their content, fonts or images."""
    missing: frozenset[int] = frozenset()
    """The numbers of the pages that the page tree lists and the file lacks. They are empty in `document`."""


def open_pdf(data: bytes, max_pages: int = sys.maxsize) -> OpenedPdf:
    """Open `data`, salvaging it if necessary. The result depends only on the bytes. The caller closes the document."""
    pymupdf.TOOLS.mupdf_display_errors(False)
    pymupdf.TOOLS.reset_mupdf_warnings()  # PyMuPDF would keep them for the life of the process
    header_offset = data.find(b"%PDF-", 0, HEADER_SEARCH_BYTES)
    if header_offset < 0:
        raise DocumentError("not_a_pdf", "the file has no PDF header" if data else "the file is empty")
    data = data[header_offset:]
    try:
        if (opened := _open_intact(data)) is None:
            from finepdfs_assets.stages.extract.salvage.pages import salvage_pdf

            document, damaged = salvage_pdf(data, max_pages)
            opened = OpenedPdf(document, True, damaged)
    except MUPDF_ERRORS as error:
        raise DocumentError("corrupt", f"the file is damaged beyond repair ({error})") from error
    if opened.document.page_count > max_pages:
        raise DocumentError("too_many_pages", f"limits.pages is {max_pages}")
    return opened


def _open_intact(data: bytes) -> OpenedPdf | None:
    """Return None if `data` needs salvage."""
    with suppress(*MUPDF_ERRORS):
        document = pymupdf.open(stream=data, filetype="pdf")
        if document.needs_pass:
            raise DocumentError("encrypted", "the file needs a password")
        if document.is_pdf and not (document.is_repaired and _is_truncated(data)):
            missing = repair_page_tree(document)
            if document.page_count:
                return OpenedPdf(document, salvaged=False, missing=missing)
    return None


def _is_truncated(data: bytes) -> bool:
    """Return whether objects follow the last trailer. Other bytes there, such as a server's footer, are harmless."""
    trailer_offset = max(data.rfind(b"%%EOF"), data.rfind(b"startxref"))
    return trailer_offset < 0 or data.find(b" 0 obj", trailer_offset) >= 0
