"""Reads the content streams that a page draws, and detects missing, zeroed and undecodable ones.

MuPDF reads those as empty or short, without an error.
"""

import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.corpus.document import PageRoute, Route
from finepdfs_assets.stages.extract.image_streams import is_mostly_damaged, list_filters
from finepdfs_assets.stages.extract.salvage.objects import (
    MAX_STREAM_BYTES,
    MUPDF_ERRORS,
    read_stream_prefix,
)

MAX_EMPTY_STREAM_BYTES = 32  # the encoded size of an empty stream, under any filters
ZERO_RUN, ENCODED_ZERO_RUN = bytes(32), bytes(8)
MAX_BINARY_FRACTION = 0.2  # of a stream that has no text and no inline image
_PRINTABLE_BYTES = bytes(range(32, 127)) + b"\t\n\f\r"
_SYNC_FLUSH_MARKER = b"\0\0\xff\xff"  # some producers end a Flate stream with it, and write no final block
_XOBJECT_CALL = re.compile(rb"/([\w.+-]{1,127})\s+Do\b")
_BINARY_OPERAND = re.compile(rb"\sID\s|[)>\]]\s*(?:T[jJ]|['\"])\s")  # an inline image, or a string that is shown


class DrawnImage(NamedTuple):
    xobjects: mupdf.PdfObj  # the dictionary that has it
    name: str
    stream: mupdf.PdfObj


@dataclass(slots=True)
class PageContent:
    """What a page draws. It starts with the page's own operators, which are followed by those of each form XObject."""

    operators: list[tuple[bytes, mupdf.PdfObj]] = field(default_factory=list)  # with their resources
    images: list[DrawnImage] = field(default_factory=list)
    has_damaged_stream: bool = False
    has_missing_xobject: bool = False


def read_drawn_content(page: pymupdf.Page) -> PageContent:
    """Follow the `Do` operators of `page`. The document keeps the result, less its operators, for `validate_route`."""
    content, page_object = PageContent(), get_page_object(page)
    pending = [(_list_content_streams(page_object), page_object.pdf_dict_gets_inheritable("Resources"))]
    visited_xrefs = set()
    while pending:
        streams, resources = pending.pop()
        parts = [*map(_read_operators, streams)]
        operators = b"\n".join([part for part, _ in parts])
        content.operators.append((operators, resources))
        content.has_damaged_stream |= not all(is_intact for _, is_intact in parts)
        for name in map(bytes.decode, dict.fromkeys(_XOBJECT_CALL.findall(operators))) if b"Do" in operators else ():
            xobjects = resources.pdf_dict_gets("XObject")
            xobject = xobjects.pdf_dict_gets(name)
            content.has_missing_xobject |= not xobject.pdf_is_stream()
            if (xref := xobject.pdf_to_num()) in visited_xrefs:
                continue
            visited_xrefs.add(xref)
            subtype = xobject.pdf_dict_gets("Subtype").pdf_to_name()
            if subtype == "Form":
                form_resources = xobject.pdf_dict_gets("Resources")
                pending.append(([xobject], form_resources if form_resources.pdf_is_dict() else resources))
            elif subtype == "Image":
                content.images.append(DrawnImage(xobjects, name, xobject))
    _get_summaries(page.parent)[page.number] = replace(content, operators=[])
    return content


def _get_summaries(document: pymupdf.Document) -> dict[int, PageContent]:
    """Return the content of the pages that were read, by index. It is kept in `document`, to have its lifetime."""
    return vars(document).setdefault("_page_contents", {})


def validate_route(document: pymupdf.Document, route: PageRoute, may_be_scan: bool = False) -> PageRoute:
    """Return a `lost` route if the page's images or content are damaged, unless OCR has something to read.

    The images of a page with usable text count only if it `may_be_scan` with a typed stamp. A missing XObject counts
    as damage only on a blank page: beside text it may be a logo.
    """
    is_blank, index = route.route is Route.BLANK, route.number - 1
    content = PageContent(has_damaged_stream=True)
    with suppress(*MUPDF_ERRORS):
        content = _get_summaries(document).get(index) or read_drawn_content(document[index])
    if content.has_damaged_stream or (is_blank and content.has_missing_xobject):
        if route.route in (Route.TEXT, Route.BLANK, Route.GARBLED):
            reason = "its content is missing or can't be decoded"
            return PageRoute(route.number, Route.LOST, 0.0, reason if is_blank else f"part of {reason}")
    elif (may_be_scan or route.route in (Route.BLANK, Route.SCAN, Route.BAD_OCR_LAYER)) and is_mostly_damaged(
        [image.stream for image in content.images]
    ):
        return PageRoute(route.number, Route.LOST, 0.0, "its image is zeroed or can't be decoded")
    return route


def _read_operators(stream: mupdf.PdfObj) -> tuple[bytes, bool]:
    """Return as much of `stream` as MuPDF interprets, and whether it is intact."""
    with suppress(*MUPDF_ERRORS):
        if (content := decode_stream(stream)) is not None:
            # In valid Flate data, zeros among strings that are shown are glyph codes.
            is_damaged = _is_overwritten(content) and not (_is_plain_flate(stream) and _BINARY_OPERAND.search(content))
            return content, not is_damaged
    with suppress(*MUPDF_ERRORS):
        return read_stream_prefix(mupdf.pdf_open_stream(stream)), False
    return b"", False


def _is_plain_flate(stream: mupdf.PdfObj) -> bool:
    """Return whether `FlateDecode` without a predictor is the only filter of `stream`."""
    return list_filters(stream) == ["FlateDecode"] and not stream.pdf_dict_gets("DecodeParms").pdf_is_dict()


def _list_content_streams(page: mupdf.PdfObj) -> list[mupdf.PdfObj]:
    streams = [contents := page.pdf_dict_gets("Contents")]
    if contents.pdf_is_array():
        streams = [contents.pdf_array_get(index) for index in range(contents.pdf_array_len())]
    return [stream for stream in streams if stream.pdf_is_indirect()]


def get_page_object(page: pymupdf.Page) -> mupdf.PdfObj:
    return (page.this if isinstance(page.this, mupdf.PdfPage) else mupdf.pdf_page_from_fz_page(page.this)).obj()


def read_page_content(page: pymupdf.Page) -> bytes:
    """Return the operators of `page`. Unlike `Page.read_contents`, this does not fail on a damaged stream."""
    return b"\n".join([_read_operators(stream)[0] for stream in _list_content_streams(get_page_object(page))])


def decode_stream(stream: mupdf.PdfObj) -> bytes | None:
    """Return up to `MAX_STREAM_BYTES` decoded bytes, or None if `stream` is missing or undecodable."""
    if not stream.pdf_is_stream():
        return b"" if stream.pdf_is_dict() and not stream.pdf_dict_gets("Length").pdf_to_int() else None
    is_plain_flate = _is_plain_flate(stream)
    if not (is_plain_flate or list_filters(stream)):  # a stream that was added in memory has no raw form
        return read_stream_prefix(mupdf.pdf_open_stream(stream))
    encoded = read_stream_prefix(mupdf.pdf_open_raw_stream(stream))
    if not encoded.strip():
        return b""
    if is_plain_flate:
        return _inflate_stream(encoded)
    content = read_stream_prefix(mupdf.pdf_open_stream(stream))
    return content if content or len(encoded) <= MAX_EMPTY_STREAM_BYTES else None


def _inflate_stream(encoded: bytes) -> bytes | None:
    """Decompress zlib data. A wrong checksum alone is tolerated, because some producers write one."""
    if ENCODED_ZERO_RUN in encoded and len(encoded) < MAX_STREAM_BYTES and not _has_valid_checksum(encoded):
        return None
    decompressor = zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        zlib.decompressobj().decompress(encoded[:2])  # validates the header
        content = decompressor.decompress(encoded[2:], MAX_STREAM_BYTES)
    except zlib.error:
        return None
    is_prefix = max(len(encoded), len(content)) >= MAX_STREAM_BYTES
    return content if decompressor.eof or is_prefix or _SYNC_FLUSH_MARKER in encoded[-10:] else None


def _has_valid_checksum(encoded: bytes) -> bool:
    """Decompress all of `encoded` in bounded memory. Zeros are valid Flate codes, and can expand a thousandfold."""
    decompressor = zlib.decompressobj()
    with suppress(zlib.error):
        while decompressor.decompress(encoded, MAX_STREAM_BYTES):
            encoded = decompressor.unconsumed_tail
    return decompressor.eof


def _is_overwritten(content: bytes) -> bool:
    """Return whether `content` holds a run of zeros outside an inline image, or binary data instead of operators."""
    if content.isascii() and b"\0" not in content:
        return False
    if content.endswith(b"\0") and (unpadded := content.rstrip(b"\0")).rstrip().endswith((b"ET", b"Q")):
        content = unpadded  # padding after the last operator
    if ZERO_RUN in content:
        return not re.search(rb"\sID\s", content)
    if _BINARY_OPERAND.search(content):
        return False
    return len(content.translate(None, _PRINTABLE_BYTES)) > max(3, MAX_BINARY_FRACTION * len(content))
