"""Computes the router's input features: those of the FinePDFs router, and statistics of the text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pymupdf
from numpy.typing import NDArray

from finepdfs_assets.inference.letters import TEXT_SIGNALS, load_letter_model
from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.math.markup import remove_formula_markup
from finepdfs_assets.layout.page import Line, PageGeometry

SCANNER_PATTERN = re.compile(
    "scan|epson|canon|xerox|ricoh|konica|minolta|bizhub|kyocera|fujitsu|toshiba|lexmark|brother|kodak|sharp|samsung"
    "|digital send|paper capture",
    re.IGNORECASE,
)
MARGIN_FRACTION = 0.1  # of the page height; the margins hold stamps, running headers and page numbers
MAX_LOGO_AREA_FRACTION = 0.1  # of a page, for an image that is repeated on every page
MIN_LOGO_PAGE_COUNT = 3
STRIP_ALIGNMENT_POINTS = 5
MAX_GLYPH_HEIGHT_FRACTION = 0.08  # of the page's longer side
_LINE_SIGNALS = ("characters", "lines", "line_area", "area_share")
# Model files store these names.
SIGNALS = (
    "is_form",
    "from_scanner",
    "fonts",
    "strokes",
    "paths",
    *(f"visible_{name}" for name in _LINE_SIGNALS),
    *(f"hidden_{name}" for name in _LINE_SIGNALS),
    "body_characters",
    "type_size",
    "mono_share",
    "images",
    "own_images",
    "image_share",
    "largest_image_share",
    "glyph_shapes",
    "glyph_shapes_in_rows",
    "word_shapes",
    "shapes_per_character",
    *TEXT_SIGNALS,
)


class RoutablePage(Protocol):
    """The attributes of a parsed page that the router reads."""

    @property
    def geometry(self) -> PageGeometry: ...
    @property
    def visible(self) -> Sequence[Line]: ...
    @property
    def hidden(self) -> Sequence[Line]: ...
    @property
    def fonts(self) -> frozenset[str]: ...
    @property
    def stroke_count(self) -> int: ...
    @property
    def path_count(self) -> int: ...


def measure_pages(document: pymupdf.Document, pages: Sequence[RoutablePage]) -> NDArray[np.float32]:
    """Return one row of `SIGNALS` for each page."""
    metadata = document.metadata or {}
    from_scanner = bool(SCANNER_PATTERN.search(f"{metadata.get('creator')} {metadata.get('producer')}"))
    is_form = bool(document.is_form_pdf)
    repeated_boxes = (
        set.intersection(*(set(page.geometry.images) for page in pages)) if len(pages) >= MIN_LOGO_PAGE_COUNT else set()
    )
    rows = np.empty((len(pages), len(SIGNALS)), np.float32)
    for row, page in zip(rows, pages, strict=True):
        geometry = page.geometry
        area = max(geometry.width * geometry.height, 1)
        text = remove_formula_markup("\n".join([line.text for line in geometry.lines]))
        row[:] = [
            *(is_form, from_scanner, len(page.fonts), page.stroke_count, page.path_count),
            *_compute_line_signals(page.visible, area),
            *_compute_line_signals(page.hidden, area),
            *_compute_body_signals(geometry),
            sum([len(line.text) for line in geometry.lines if line.mono]) / (len(text) + 1),
            *_compute_image_signals(geometry, repeated_boxes, area),
            *_compute_outline_signals(geometry, len(text)),
            *load_letter_model().compute_signals(text),
        ]
    return rows if np.isfinite(rows).all() else np.nan_to_num(rows)


def measure_image_fraction(geometry: PageGeometry) -> float:
    """Return the fraction of the page's area that images cover, up to 1."""
    return _compute_image_signals(geometry, set(), max(geometry.width * geometry.height, 1))[2]


def _compute_line_signals(lines: Sequence[Line], page_area: float) -> tuple[float, ...]:
    if not lines:
        return 0, 0, 0, 0
    area = sum([(line.x1 - line.x0) * (line.y1 - line.y0) for line in lines]) / page_area
    return sum([len(line.text) for line in lines]), len(lines), area / len(lines), area


def _compute_body_signals(geometry: PageGeometry) -> tuple[float, float]:
    """Return the number of characters outside the margins, and the largest font size relative to the page height.

    A stamp on a scan is small and in the margin, unlike the title on a slide's background image.
    """
    top, bottom = geometry.height * MARGIN_FRACTION, geometry.height * (1 - MARGIN_FRACTION)
    body_length = sum([len(line.text) for line in geometry.lines if line.y1 > top and line.y0 < bottom])
    return body_length, max([line.size for line in geometry.lines], default=0) / max(geometry.height, 1)


def _compute_image_signals(geometry: PageGeometry, repeated_boxes: set[Box], page_area: float) -> tuple[float, ...]:
    """Return the image count, the count without logos, and the total and the largest area fraction.

    Scanners split a page into strips, so images with the same left and right, or top and bottom, count as one.
    """
    strip_fractions: defaultdict[tuple[str, float, float], float] = defaultdict(float)
    own_count, total_fraction = 0, 0.0
    for box in geometry.images:
        x0, y0, x1, y1 = max(box[0], 0), max(box[1], 0), min(box[2], geometry.width), min(box[3], geometry.height)
        fraction = max(x1 - x0, 0) * max(y1 - y0, 0) / page_area
        if box in repeated_boxes and fraction < MAX_LOGO_AREA_FRACTION:
            continue
        own_count += 1
        total_fraction += fraction
        strip_fractions["rows", x0 // STRIP_ALIGNMENT_POINTS, x1 // STRIP_ALIGNMENT_POINTS] += fraction
        strip_fractions["columns", y0 // STRIP_ALIGNMENT_POINTS, y1 // STRIP_ALIGNMENT_POINTS] += fraction
    return len(geometry.images), own_count, min(total_fraction, 1), min(max(strip_fractions.values(), default=0), 1)


def _compute_outline_signals(geometry: PageGeometry, character_count: int) -> tuple[float, ...]:
    """Count the shapes of outlined text: small, of differing widths, and adjacent on a baseline."""
    if len(geometry.curves) < 3:
        return 0, 0, 0, 0
    x0, y0, x1, y1 = np.array(geometry.curves, np.float64).T
    width, height = x1 - x0, y1 - y0
    has_text_height = (height > 2) & (height < MAX_GLYPH_HEIGHT_FRACTION * max(geometry.height, geometry.width))
    is_glyph = has_text_height & (width < 2 * height)
    advance = x0[1:] - x0[:-1]
    is_adjacent = (advance > 0) & (advance < 3 * height[1:]) & (abs(y1[1:] - y1[:-1]) < 0.4 * height[1:])
    aligned_count = int((is_glyph[1:] & is_adjacent & (abs(width[1:] - width[:-1]) > 0.02)).sum())
    word_count = int((has_text_height & ~is_glyph).sum())
    return int(is_glyph.sum()), aligned_count, word_count, (aligned_count + 5 * word_count) / (character_count + 1)
