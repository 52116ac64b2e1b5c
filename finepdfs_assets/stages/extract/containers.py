"""Opens a file as the PDFs that a reader sees: itself, or the members of a portfolio.

Their pages are numbered consecutively. Every reader of a file uses `open_container`, so that page numbers agree.
"""

import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.stages.extract.annotations import cover_redactions
from finepdfs_assets.stages.extract.broken_tags import detach_broken_tags
from finepdfs_assets.stages.extract.opening import HEADER_SEARCH_BYTES, OpenedPdf, open_pdf
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS, get_pdf_document, read_stream_prefix

MAX_NESTING_DEPTH = 8  # of portfolios in portfolios
MAX_PLACEHOLDER_CHARACTERS = 2500
# A placeholder tells the user which program to open the file with. Most languages keep these names.
_names_viewer = re.compile(r"adobe|acrobat|foxit|portfolio|pdf[ -](?:viewer|reader)|please wait|\bxfa", re.I).search

type Part = OpenedPdf | DocumentError  # a member that can't be opened counts as one page


@dataclass(slots=True)
class Container:
    root: OpenedPdf
    parts: list[Part] = field(default_factory=list)
    page_count: int = 0

    def __getitem__(self, index: int) -> pymupdf.Page:
        """Return a page for rendering, with its marked redactions covered."""
        for part in self.parts:
            if index < count_pages(part):
                if isinstance(part, DocumentError):
                    raise part
                cover_redactions(page := part.document[index])
                detach_broken_tags(page)
                return page
            index -= count_pages(part)
        raise IndexError(f"the file has {self.page_count} pages")

    def close(self) -> None:
        for part in [self.root, *self.parts]:
            if isinstance(part, OpenedPdf) and not part.document.is_closed:
                part.document.close()


def count_pages(part: Part) -> int:
    return 1 if isinstance(part, DocumentError) else int(part.document.page_count)


def open_container(data: bytes, max_pages: int = sys.maxsize, max_megabytes: int = sys.maxsize) -> Container:
    """Open `data` or raise `DocumentError`. The limits apply to all members together. The caller closes the result."""
    container = Container(open_pdf(data, max_pages))
    for part in _PortfolioReader(data, max_pages, max_megabytes).iterate_parts(container.root, 0):
        container.parts.append(part)
        container.page_count += count_pages(part)
        if container.page_count > max_pages:
            raise DocumentError("too_many_pages", f"limits.pages is {max_pages}")
    errors = [part for part in container.parts if isinstance(part, DocumentError)]
    if len(errors) == len(container.parts):
        raise errors[0] if errors else DocumentError("not_a_pdf", "the file is a portfolio that contains no PDF")
    return container


class _PortfolioReader:
    def __init__(self, root_data: bytes, max_pages: int, max_megabytes: int) -> None:
        self._root_data = root_data
        self._max_pages, self._max_megabytes = max_pages, max_megabytes
        self._byte_count = 0
        self._digests: set[bytes] = set()  # a repeated member is read once, which also ends a cycle

    def iterate_parts(self, opened: OpenedPdf, depth: int) -> Iterator[Part]:
        """Yield `opened` unless it is a placeholder, and then its members if it is a portfolio."""
        pdf = get_pdf_document(opened.document)
        catalog = mupdf.pdf_trailer(pdf).pdf_dict_gets("Root")
        if not catalog.pdf_dict_gets("Collection").pdf_is_dict():
            is_unrendered = _is_dynamic_form(catalog) and _is_placeholder(opened.document)
            yield DocumentError("xfa_form", "its only page stands in for an XFA form") if is_unrendered else opened
            return
        if not _is_placeholder(opened.document):
            yield opened
        if depth >= MAX_NESTING_DEPTH:
            raise DocumentError("too_large", f"portfolios are nested more than {MAX_NESTING_DEPTH} deep")
        for stream in _list_embedded_files(pdf):
            try:
                if (member := self._open_member(stream)) is None:
                    continue
            except DocumentError as error:
                if error.reason in ("too_large", "too_many_pages"):
                    raise
                yield DocumentError(error.reason, f"a member of the portfolio can't be read: {error.detail}")
            else:
                yield from self.iterate_parts(member, depth + 1)

    def _open_member(self, stream: mupdf.PdfObj) -> OpenedPdf | None:
        """Return None if `stream` is not a PDF, or was read before."""
        chunks: list[bytes] = []
        try:
            reader = mupdf.pdf_open_stream(stream)
            while chunk := read_stream_prefix(reader):
                self._byte_count += len(chunk)
                if self._byte_count > self._max_megabytes << 20:
                    raise DocumentError("too_large", f"its members exceed limits.file_mb, {self._max_megabytes}")
                if not chunks and (chunk.startswith(b"PK") or b"%PDF-" not in chunk[:HEADER_SEARCH_BYTES]):
                    return None
                chunks.append(chunk)
        except MUPDF_ERRORS as error:
            raise DocumentError("corrupt", str(error)) from error
        data = b"".join(chunks)
        if (digest := hashlib.sha256(data).digest()) in self._digests or data == self._root_data:
            return None
        self._digests.add(digest)
        return open_pdf(data, self._max_pages) if data else None


def _list_embedded_files(pdf: mupdf.PdfDocument) -> list[mupdf.PdfObj]:
    """Return the streams of the embedded files, in the order of their names."""
    try:
        tree = mupdf.pdf_load_name_tree(pdf, mupdf.pdf_new_name("EmbeddedFiles"))
    except MUPDF_ERRORS as error:
        raise DocumentError("corrupt", f"the portfolio's list of files can't be read ({error})") from error
    files = [tree.pdf_dict_get_val(index).pdf_dict_gets("EF") for index in range(tree.pdf_dict_len())]
    return [
        file.pdf_dict_geta(mupdf.pdf_new_name("F"), mupdf.pdf_new_name("UF")) for file in files if file.pdf_is_dict()
    ]


def _is_dynamic_form(catalog: mupdf.PdfObj) -> bool:
    """Return whether the viewer must lay out an XFA form itself. A static form has pages and fields of its own."""
    return bool(catalog.pdf_dict_getp("AcroForm/XFA").m_internal) and bool(
        catalog.pdf_dict_gets("NeedsRendering").pdf_to_bool()
        or not catalog.pdf_dict_getp("AcroForm/Fields").pdf_array_len()
    )


def _is_placeholder(document: pymupdf.Document) -> bool:
    """Return whether `document` is one page that is empty, or only asks for another viewer."""
    if document.page_count > 1:
        return False
    with suppress(*MUPDF_ERRORS):
        page = document[0]
        if text := page.get_text().strip():
            return len(text) <= MAX_PLACEHOLDER_CHARACTERS and bool(_names_viewer(text))
        return not page.get_images()
    return True
