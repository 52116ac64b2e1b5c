"""Makes MuPDF interpret an edited copy of a page's content. The file itself is never changed."""

from collections.abc import Iterator
from contextlib import contextmanager

from pymupdf import mupdf

from finepdfs_assets.stages.extract.content_streams import decode_stream
from finepdfs_assets.stages.extract.salvage.objects import MAX_STREAM_BYTES


def read_editable_content(contents: mupdf.PdfObj) -> bytes | None:
    """Return the operators in a stream or an array of streams, or None if a part is damaged or too long to read."""
    streams = [contents.pdf_array_get(index) for index in range(contents.pdf_array_len())] or [contents]
    parts = [part for stream in streams if (part := decode_stream(stream)) is not None]
    is_whole = len(parts) == len(streams) and max(map(len, parts)) < MAX_STREAM_BYTES
    return b"\n".join(parts) if is_whole else None


def set_content(pdf: mupdf.PdfDocument, page: mupdf.PdfObj, content: bytes) -> mupdf.PdfObj:
    """Give `page` a new stream with `content`, and return that stream."""
    stream = mupdf.pdf_add_stream(pdf, mupdf.fz_new_buffer_from_copied_data(content), mupdf.PdfObj(), 0)
    page.pdf_dict_puts("Contents", stream)
    return stream


@contextmanager
def substitute_content(pdf: mupdf.PdfDocument, page: mupdf.PdfObj, content: bytes) -> Iterator[None]:
    """Give `page` this `content` for the duration of the block."""
    original = page.pdf_dict_gets("Contents")
    stream = set_content(pdf, page, content)
    try:
        yield
    finally:
        page.pdf_dict_puts("Contents", original)
        mupdf.pdf_delete_object(pdf, stream.pdf_to_num())
