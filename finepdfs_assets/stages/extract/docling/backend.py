"""A Docling page backend on PyMuPDF. It reuses the parse that the router classified, on the page rotated upright."""

from collections.abc import Iterable

import pymupdf
from docling.backend.pdf_backend import PdfPageBackend
from docling_core.types.doc import BoundingBox, CoordOrigin, Size
from docling_core.types.doc.page import (
    BoundingRectangle,
    PdfPageBoundaryType,
    PdfPageGeometry,
    SegmentedPdfPage,
    TextCell,
)
from PIL import Image

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.page import Line, PageGeometry, select_lines_in_box
from finepdfs_assets.stages.extract.broken_tags import detach_broken_tags

_PAGE_BOXES = ("art_bbox", "bleed_bbox", "crop_bbox", "media_bbox", "trim_bbox")


def to_bounding_box(box: Box) -> BoundingBox:
    return BoundingBox.from_tuple(box, CoordOrigin.TOPLEFT)


class PyMuPdfPage(PdfPageBackend):
    def __init__(self, page: pymupdf.Page, geometry: PageGeometry) -> None:
        self.page = page
        self.geometry = geometry

    def to_box(self, bbox: BoundingBox) -> Box:
        return bbox.to_top_left_origin(self.geometry.height).as_tuple()

    @property
    def page_no(self) -> int:
        return self.geometry.number

    def get_size(self) -> Size:
        return Size(width=self.geometry.width, height=self.geometry.height)

    def get_text_in_rect(self, bbox: BoundingBox) -> str:
        return " ".join(line.text for line in select_lines_in_box(self.geometry.lines, self.to_box(bbox)))

    def get_text_cells(self) -> list[TextCell]:
        return [_create_text_cell(index, line) for index, line in enumerate(self.geometry.lines)]

    def get_segmented_page(self) -> SegmentedPdfPage:
        width, height = self.geometry.width, self.geometry.height
        box = to_bounding_box((0, 0, width, height)).to_bottom_left_origin(height)
        dimension = PdfPageGeometry(
            angle=0,
            rect=BoundingRectangle.from_bounding_box(box),
            boundary_type=PdfPageBoundaryType.CROP_BOX,
            **dict.fromkeys(_PAGE_BOXES, box),
        )
        cells = [*self.get_text_cells()]
        return SegmentedPdfPage(dimension=dimension, char_cells=[], word_cells=[], textline_cells=cells, has_lines=True)

    def get_bitmap_rects(self, scale: float = 1) -> Iterable[BoundingBox]:
        return [to_bounding_box(box).scaled(scale) for box in self.geometry.images]

    def get_page_image(self, scale: float = 1, cropbox: BoundingBox | None = None) -> Image.Image:
        detach_broken_tags(self.page)
        pixmap = self.page.get_pixmap(matrix=pymupdf.Matrix(scale, scale), clip=cropbox and self.to_box(cropbox))
        return Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples)

    def is_valid(self) -> bool:
        return True

    def unload(self) -> None:
        """Do nothing: the caller closes the document."""


def _create_text_cell(index: int, line: Line) -> TextCell:
    rect = BoundingRectangle.from_bounding_box(to_bounding_box((line.x0, line.y0, line.x1, line.y1)))
    return TextCell(index=index, rect=rect, text=line.text, orig=line.text, from_ocr=False)
