"""Finds scans that the router classifies as `text` because of a typed stamp or paragraph.

The router sees no pixels, so it can't tell such a scan from a photo with a caption. The few pages whose geometry
allows both are rendered.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pymupdf
from numpy.typing import NDArray
from pymupdf import mupdf

from finepdfs_assets.corpus.document import PageRoute, Route
from finepdfs_assets.layout.geometry import Box, compute_area, expand_box, merge_boxes
from finepdfs_assets.layout.page import Line, PageGeometry, select_lines_in_box
from finepdfs_assets.stages.extract.broken_tags import detach_broken_tags
from finepdfs_assets.stages.extract.parse import ParsedPage
from finepdfs_assets.stages.extract.route.signals import measure_image_fraction
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS

MARGIN_FRACTION = 0.12  # of the page's width or height, on each side
MIN_MARGIN_SIZE_RATIO = 0.75  # to the smallest type in the body; smaller text in a margin is a stamp
MIN_IMAGE_FRACTION = 0.2  # of the page's area
MAX_TYPED_CHARACTERS = 1000  # in the body
MAX_HIDDEN_CHARACTERS = 300  # more are an OCR layer, which the router has classified
MIN_TITLE_SIZE = 14  # points
MIN_TITLE_FRACTION = 0.02  # of the page's longer side
RENDER_PIXELS = 1400  # on the longer side of the page
CROP_PADDING_PIXELS = 8
MIN_PROSE_CHARACTERS = 250
# A full-page image with only a stamp may be a title page, a form or a table, so any text in it counts.
FULL_PAGE_FRACTION, MIN_FULL_PAGE_CHARACTERS = 0.7, 40
MAX_CAPTION_DISTANCE_POINTS = 60  # above or below the largest image
_is_figure_caption = re.compile(
    r"(?:(?:fig|abb|graph|gr[aá]fi|chart|diagram|photo|map|kuva|obr|rys|рис)\w{0,8}\.?|[图圖図]|그림)\s?\d",
    re.IGNORECASE,
).match


def is_scan_candidate(page: ParsedPage, route: PageRoute) -> bool:
    """Return whether `route` is `text`, and the geometry of `page` also fits a scan with a typed stamp or paragraph."""
    geometry = page.geometry
    return (
        route.route is Route.TEXT
        and bool(geometry.images)
        and measure_image_fraction(geometry) >= MIN_IMAGE_FRACTION
        and not _is_slide(geometry)
        and _count_characters(list_body_lines(geometry)) <= MAX_TYPED_CHARACTERS
        and _count_characters(page.hidden) <= MAX_HIDDEN_CHARACTERS
        and not _has_figure_caption(geometry)
    )


def reroute_scan(document: pymupdf.Document, page: ParsedPage, route: PageRoute) -> PageRoute:
    """Return a `scan` route in place of a `text` one if the page's images hold more text than is typed in its body."""
    if not is_scan_candidate(page, route):
        return route
    image_fraction, typed_count = (
        measure_image_fraction(page.geometry),
        _count_characters(list_body_lines(page.geometry)),
    )
    try:
        if not _has_scanned_text(document[page.number - 1], page, typed_count):
            return route
    except MUPDF_ERRORS:  # OCR could not render the page either
        return route
    reason = (
        f"images cover {image_fraction:.0%} of the page, and hold more text than its {typed_count} typed characters"
    )
    return replace(route, route=Route.SCAN, ocr_probability=1.0, reason=f"{reason} outside the margins")


def list_body_lines(geometry: PageGeometry) -> list[Line]:
    """Return the lines of `geometry` without those in its margins, where stamps and running headers are."""
    x_margin, y_margin = MARGIN_FRACTION * geometry.width, MARGIN_FRACTION * geometry.height
    return select_lines_in_box(
        geometry.lines, (x_margin, y_margin, geometry.width - x_margin, geometry.height - y_margin)
    )


def list_lines_without_stamps(geometry: PageGeometry) -> list[Line]:
    """Return the body lines, and the upright lines in the margins whose type is not much smaller."""
    body_lines = set(list_body_lines(geometry))
    min_size = MIN_MARGIN_SIZE_RATIO * min((line.size for line in body_lines), default=math.inf)
    return [line for line in geometry.lines if line in body_lines or (line.size >= min_size and not line.turns)]


def _count_characters(lines: Iterable[Line]) -> int:
    return sum(len(line.text) for line in lines)


def _is_slide(geometry: PageGeometry) -> bool:
    min_size = max(MIN_TITLE_SIZE, MIN_TITLE_FRACTION * geometry.width)
    return geometry.width > geometry.height and any(line.size >= min_size for line in geometry.lines)


def _has_figure_caption(geometry: PageGeometry) -> bool:
    """Return whether typed text calls the largest image a figure. Most candidates are, and need no rendering."""
    _, top, _, bottom = max(geometry.images, key=compute_area)
    return any(
        0 <= max(top - line.y0, line.y1 - bottom) <= MAX_CAPTION_DISTANCE_POINTS and _is_figure_caption(line.text)
        for line in geometry.lines
    )


def _has_scanned_text(pdf_page: pymupdf.Page, page: ParsedPage, typed_count: int) -> bool:
    """Return whether the images of `page` show text. Unless they fill it, only their bounding box is analyzed."""
    from finepdfs_assets.stages.ocr.raster_text import has_raster_text

    geometry = page.geometry
    scale = RENDER_PIXELS / max(geometry.width, geometry.height)
    is_full_page = not typed_count and measure_image_fraction(geometry) >= FULL_PAGE_FRACTION
    region: Box = (0, 0, geometry.width, geometry.height)
    if not is_full_page:
        region = expand_box(merge_boxes(geometry.images), CROP_PADDING_PIXELS / scale)
    gray, (left, top) = _render_gray(pdf_page, page.turns, region, scale)
    origin = left, top, left, top
    images = np.array(geometry.images) * scale - origin
    typed_lines = np.array([line.box for line in geometry.lines]).reshape(-1, 4) * scale - origin
    min_characters = MIN_FULL_PAGE_CHARACTERS if is_full_page else max(MIN_PROSE_CHARACTERS, typed_count)
    return gray.size > 0 and has_raster_text(
        gray, images.tolist(), typed_lines.tolist(), min_characters, prose_only=not is_full_page
    )


def _render_gray(
    pdf_page: pymupdf.Page, turns: int, region: Box, scale: float
) -> tuple[NDArray[np.uint8], tuple[int, int]]:
    """Return `region` of the upright page, and its origin in pixels. Color management would double the time."""
    matrix = pymupdf.Matrix(scale, scale).prerotate(-90 * turns - pdf_page.rotation)
    left, top, _, _ = pdf_page.rect * matrix
    matrix *= pymupdf.Matrix(1, 0, 0, 1, -left, -top)
    mupdf.fz_disable_icc()
    try:
        clip = pymupdf.Rect(region) * scale * ~matrix
        detach_broken_tags(pdf_page)
        pixmap = pdf_page.get_pixmap(matrix=matrix, colorspace=pymupdf.csGRAY, clip=clip, annots=False)
    finally:
        mupdf.fz_enable_icc()
        pymupdf.TOOLS.store_shrink(100)  # MuPDF would cache the decoded image
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width), (pixmap.x, pixmap.y)
