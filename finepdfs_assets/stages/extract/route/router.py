"""Converts the model's class probabilities into a route and its reason."""

import re
from collections.abc import Container, Sequence

import pymupdf

from finepdfs_assets.corpus.document import PageRoute, Route
from finepdfs_assets.inference.forest import Forest
from finepdfs_assets.layout.math.markup import remove_formula_markup
from finepdfs_assets.stages.extract.route.model import CLASSES, FIRST_OCR_CLASS
from finepdfs_assets.stages.extract.route.signals import SIGNALS, RoutablePage, measure_pages

_TEXT_QUALITY_REASON = (
    "{unmapped_share:.0%} of the characters are unmapped, and {doubtful_share:.0%} of the text reads like no language"
)
REASON_TEMPLATES = {
    Route.SCAN: "images cover {image_share:.0%} of the page, beside {visible_characters:.0f} characters of text",
    Route.BAD_OCR_LAYER: "text lies over an image of the page; " + _TEXT_QUALITY_REASON,
    Route.GARBLED: _TEXT_QUALITY_REASON,
    Route.OUTLINED: "{glyph_shapes:.0f} shapes have the size of letters, and {word_shapes:.0f} that of words or lines",
}
# Fractions of a damaged page's characters that may be unmapped: in total, and inside words.
MAX_UNMAPPED_FRACTION, MAX_INNER_UNMAPPED_FRACTION = 0.05, 0.002
_INNER_UNMAPPED_PATTERN = re.compile(r"(?<=[^\W\d])\ufffd{1,2}[^\W\d]")


def route_pages(
    document: pymupdf.Document,
    pages: Sequence[RoutablePage],
    forest: Forest,
    ocr_threshold: float,
    damaged: Container[int] = (),
) -> list[PageRoute]:
    """Return a route for each page. Pages are classified independently, since a font can fail on any page.

    `damaged` holds the numbers of salvaged pages that lost content or fonts. OCR would only see the same damage.
    """
    rows = measure_pages(document, pages)
    ocr_probabilities = forest.predict_probabilities(rows)[:, FIRST_OCR_CLASS:]
    routes = []
    for page, row, class_probabilities in zip(pages, rows.tolist(), ocr_probabilities.tolist(), strict=True):
        signals = dict(zip(SIGNALS, row, strict=True))
        route = _select_route(page, signals, class_probabilities, ocr_threshold)
        if route.number in damaged and _is_lost(route, page, signals):
            route = PageRoute(route.number, Route.LOST, 0.0, "its content or fonts were cut off")
        routes.append(route)
    return routes


def _select_route(
    page: RoutablePage, signals: dict[str, float], class_probabilities: list[float], ocr_threshold: float
) -> PageRoute:
    geometry, probability = page.geometry, round(sum(class_probabilities), 4)
    if not (geometry.lines or geometry.images or page.path_count):
        return PageRoute(geometry.number, Route.BLANK, 0.0, "nothing is drawn")
    if probability >= ocr_threshold:
        route = CLASSES[FIRST_OCR_CLASS + class_probabilities.index(max(class_probabilities))]
        return PageRoute(geometry.number, route, probability, REASON_TEMPLATES[route].format_map(signals))
    if geometry.lines:
        return PageRoute(geometry.number, Route.TEXT, probability, "the text reads well")
    return PageRoute(geometry.number, Route.BLANK, probability, "the drawings hold no text")


def _is_lost(route: PageRoute, page: RoutablePage, signals: dict[str, float]) -> bool:
    """Return whether a damaged page has no usable text."""
    if route.route is Route.TEXT:
        text = remove_formula_markup(" ".join([line.text for line in page.geometry.lines]))
        inner_unmapped_count = len(_INNER_UNMAPPED_PATTERN.findall(text)) if signals["inner_unmapped_share"] else 0
        return signals[
            "unmapped_share"
        ] > MAX_UNMAPPED_FRACTION or inner_unmapped_count > MAX_INNER_UNMAPPED_FRACTION * len(text)
    return route.route in (Route.BLANK, Route.GARBLED)
