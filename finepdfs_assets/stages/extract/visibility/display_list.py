"""Records a page's drawing operations, to run them several times."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.stages.extract.annotations import get_derotation
from finepdfs_assets.stages.extract.content_streams import DrawnImage
from finepdfs_assets.stages.extract.image_streams import list_damaged_images, list_filters
from finepdfs_assets.stages.extract.salvage.objects import get_pdf_document
from finepdfs_assets.stages.extract.visibility.operations import Operations


class DisplayList:
    """The operations of a page, in the coordinates of the unrotated page. It owns the text of each `TextRun`."""

    def __init__(self, page: pymupdf.Page, images: Sequence[DrawnImage]) -> None:
        self._derotation = get_derotation(page)
        self._list = mupdf.FzDisplayList(mupdf.fz_bound_page(page.this))
        device = mupdf.fz_new_list_device(self._list)
        # For a device with these, MuPDF walks the structure tree, which never ends if that is broken.
        device.m_internal.begin_structure = device.m_internal.end_structure = None
        with _replace_damaged_images(page.parent, images):
            mupdf.fz_run_page(page.this, device, mupdf.FzMatrix(), mupdf.FzCookie())
        mupdf.fz_close_device(device)

    def list_operations(self, region: Box, counts_fills: bool = False) -> Operations:
        operations = Operations(region)
        operations.use_virtual_fill_path(counts_fills)
        self.run(operations, mupdf.FzMatrix(), mupdf.FzRect(*region))
        return operations

    def run(self, device: mupdf.FzDevice, matrix: mupdf.FzMatrix, scissor: mupdf.FzRect) -> None:
        """Send `device` the operations that touch `scissor` after `matrix`, and close it."""
        matrix = mupdf.fz_concat(self._derotation, matrix)
        mupdf.fz_run_display_list(self._list, device, matrix, scissor, mupdf.FzCookie())
        mupdf.fz_close_device(device)


@contextmanager
def _replace_damaged_images(document: pymupdf.Document, images: Sequence[DrawnImage]) -> Iterator[None]:
    """Make the undecodable `images` white. MuPDF would draw them black, which would hide dark text.

    Zeros without a filter are a valid black image.
    """
    damaged_ids = {*map(id, list_damaged_images([image.stream for image in images]))}
    damaged = [image for image in images if id(image.stream) in damaged_ids and list_filters(image.stream)]
    try:
        if damaged:
            xref = document.get_new_xref()
            document.update_object(xref, "<</Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8>>")
            document.update_stream(xref, b"\xff", compress=False)
            for image in damaged:
                image.xobjects.pdf_dict_puts(image.name, mupdf.pdf_new_indirect(get_pdf_document(document), xref, 0))
        yield
    finally:
        for image in damaged:
            image.xobjects.pdf_dict_puts(image.name, image.stream)
