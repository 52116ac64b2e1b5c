"""Collects the text objects that MuPDF paints for a page."""

from typing import Any, NamedTuple

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.stages.extract.annotations import get_derotation


class TextObject(NamedTuple):
    address: int  # of the `fz_text`
    matrix: tuple[float, float, float, float, float, float]
    owner: mupdf.FzText  # keeps `address` valid


class _TextCollector(mupdf.FzDevice2):
    def __init__(self) -> None:
        super().__init__()
        self.texts: dict[int, TextObject] = {}  # by address, as text that is filled and stroked arrives twice
        self.use_virtual_fill_text()
        self.use_virtual_stroke_text()

    def fill_text(self, _context: Any, text: mupdf.fz_text, matrix: mupdf.fz_matrix, *_: Any) -> None:
        address, owner = int(text.this), mupdf.FzText(mupdf.ll_fz_keep_text(text))
        self.texts[address] = TextObject(address, (matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f), owner)

    def stroke_text(self, context: Any, text: mupdf.fz_text, _stroke: Any, matrix: mupdf.fz_matrix, *_: Any) -> None:
        self.fill_text(context, text, matrix)


def read_text_objects(page: pymupdf.Page, rotation: mupdf.FzMatrix) -> list[TextObject]:
    """Interpret `page`, and return its text in drawing order. `rotation` is applied to the unrotated page."""
    collector, matrix = _TextCollector(), mupdf.fz_concat(get_derotation(page), rotation)
    mupdf.fz_run_page(page.this, collector, matrix, mupdf.FzCookie())
    mupdf.fz_close_device(collector)
    return list(collector.texts.values())
