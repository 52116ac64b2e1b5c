"""Access to the objects that MuPDF recovers from a damaged PDF."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.errors import DocumentError

MUPDF_ERRORS = (RuntimeError, ValueError, mupdf.FzErrorBase)
MAX_OBJECT_COUNT = 1_000_000
MAX_STREAM_BYTES = 4 << 20  # bytes read from a stream, which bounds the cost of a decompression bomb
MAX_DEPENDENCY_DEPTH = 6
_REFERENCE = re.compile(r"(?<![\d.])(\d{1,7}) \d{1,5} R\b")
_UNTYPED_STREAM = re.compile(r"<<(?:/(?:Length|Filter|DL|\w+Decode)[\d R\[\]]*+)++>>")


def parse_references(source: str) -> list[int]:
    """Return the xref of each indirect reference in the PDF syntax `source`."""
    return [int(number) for number in _REFERENCE.findall(source)]


def get_pdf_document(document: pymupdf.Document) -> mupdf.PdfDocument:
    return mupdf.pdf_specifics(document.this) if isinstance(document.this, mupdf.FzDocument) else document.this


def read_stream_prefix(stream: mupdf.FzStream) -> bytes:
    """Return the first `MAX_STREAM_BYTES` bytes of `stream`."""
    buffer, data = bytearray(1 << 16), bytearray()
    while len(data) < MAX_STREAM_BYTES and (
        size := mupdf.fz_read(stream, mupdf.python_mutable_buffer_data(buffer), len(buffer))
    ):
        data += memoryview(buffer)[:size]
    return bytes(data)


class RecoveredObjects:
    """The objects of a damaged file. `xref in objects` is False for a missing object, and for one added later."""

    def __init__(self, document: pymupdf.Document) -> None:
        self.document = document
        self.pdf = get_pdf_document(document)
        if document.xref_length() > MAX_OBJECT_COUNT:
            raise DocumentError(
                "corrupt", f"the file is damaged, and has more than {MAX_OBJECT_COUNT} objects to search"
            )
        self.sources: dict[int, str] = {}
        for xref in range(1, document.xref_length()):
            with suppress(*MUPDF_ERRORS):
                if (source := document.xref_object(xref, compressed=True)) != "null":
                    self.sources[xref] = source
        # Reserve the xrefs of missing objects that are still referenced, so that new objects do not reuse them.
        xrefs = (
            xref for source in self.sources.values() for xref in parse_references(source) if xref <= MAX_OBJECT_COUNT
        )
        for _ in range(document.xref_length(), max(xrefs, default=0) + 1):
            mupdf.pdf_create_object(self.pdf)
        self._is_incomplete: dict[int, bool] = {}  # by xref

    def __contains__(self, xref: int) -> bool:
        return xref in self.sources

    def add_object(self, source: str) -> int:
        """Add an object to the document, and return its xref."""
        xref = mupdf.pdf_create_object(self.pdf)
        self.document.update_object(xref, source)
        return xref

    def find_by_type(self, type_name: str) -> list[int]:
        return [
            xref
            for xref, source in self.sources.items()
            if f"/Type/{type_name}" in source and self.document.xref_get_key(xref, "Type") == ("name", f"/{type_name}")
        ]

    def iter_untyped_streams(self) -> Iterator[int]:
        """Yield the xrefs of streams that declare only a length and filters: page contents and ToUnicode maps."""
        return (xref for xref, source in self.sources.items() if _UNTYPED_STREAM.fullmatch(source))

    def read_stream(self, xref: int) -> bytes:
        """Return the decoded prefix of a stream, or no bytes if it is missing or unreadable."""
        if xref in self:
            with suppress(*MUPDF_ERRORS):
                return read_stream_prefix(mupdf.pdf_open_stream_number(self.pdf, xref))
        return b""

    def get_file_offset(self, xrefs: list[int]) -> float:
        """Return the byte offset of the first of `xrefs` that was recovered, or infinity if none was."""
        entries = (mupdf.ll_pdf_get_xref_entry_no_null(self.pdf.m_internal, xref) for xref in xrefs if xref in self)
        return next((entry.ofs for entry in entries), float("inf"))

    def get_references(self, xref: int, key: str) -> list[int]:
        """Return the xrefs in the value of `key`: one reference, or an array of them, which may itself be indirect."""
        references = parse_references(self.document.xref_get_key(xref, key)[1])
        source = self.sources.get(references[0], "") if len(references) == 1 else ""
        return parse_references(source) if source.startswith("[") else references

    def get_inherited_value(self, page_xref: int, key: str) -> str | None:
        """Return the value of `key` in the page or its nearest ancestor, in PDF syntax."""
        page = mupdf.pdf_new_indirect(self.pdf, page_xref, 0)
        with suppress(*MUPDF_ERRORS):  # a cycle of parents
            value = mupdf.pdf_dict_gets_inheritable(page, key)
            if not mupdf.pdf_is_null(value):
                return pymupdf.JM_EscapeStrFromBuffer(pymupdf.JM_object_to_buffer(value, 1, 1))
        return None

    def read_fonts(self, resources: str) -> dict[str, int]:
        """Return the xref of each font in the resource dictionary `resources`, by name."""
        wrapper = mupdf.pdf_new_indirect(self.pdf, self.add_object(f"<</R {resources}>>"), 0)
        fonts = mupdf.pdf_dict_getp(wrapper, "R/Font")
        entries = ((fonts.pdf_dict_get_key(i), fonts.pdf_dict_get_val(i)) for i in range(fonts.pdf_dict_len()))
        xrefs = {name.pdf_to_name(): font.pdf_to_num() for name, font in entries}
        return {name: xref for name, xref in xrefs.items() if 0 < xref < self.document.xref_length()}

    def is_missing_font(self, xref: int) -> bool:
        """Return whether the font, or a part that is required to decode its text, is missing."""
        if "/Subtype" not in self.sources.get(xref, ""):
            return True
        required_keys = ("Encoding", "ToUnicode", "DescendantFonts", "Widths")
        return not all(part in self for key in required_keys for part in self.get_references(xref, key))

    def has_missing_dependency(self, xrefs: Iterable[int], depth: int = MAX_DEPENDENCY_DEPTH) -> bool:
        """Return whether any of `xrefs`, or any object within `depth` references of them, is missing."""
        for xref in xrefs:
            if xref not in self._is_incomplete:
                self._is_incomplete[xref] = xref not in self  # set before the recursion, to terminate cycles
                if xref in self and depth:
                    references = parse_references(self.sources[xref])
                    self._is_incomplete[xref] = self.has_missing_dependency(references, depth - 1)
            if self._is_incomplete[xref]:
                return True
        return False
