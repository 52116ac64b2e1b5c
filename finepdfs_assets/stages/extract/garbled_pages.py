"""A second reading of garbled pages, with their glyphs identified by shape. It costs far less than OCR."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import pymupdf

from finepdfs_assets.corpus.document import PageRoute, Route
from finepdfs_assets.stages.extract.glyph_identity.repair import correct_garbled_fonts
from finepdfs_assets.stages.extract.parse import ParsedPage, parse_page
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS


def route_and_reread_pages(
    document: pymupdf.Document,
    pages: Sequence[ParsedPage],
    route_pages: Callable[[Sequence[ParsedPage]], list[PageRoute]],
) -> tuple[list[ParsedPage], list[PageRoute]]:
    """Return `pages` and their routes. A garbled page is replaced if its second reading is routed as text."""
    pages, routes = list(pages), route_pages(pages)
    second_readings = {}
    for index, route in enumerate(routes):
        if route.route is Route.GARBLED:
            with suppress(*MUPDF_ERRORS):
                if correct_garbled_fonts(page := document[route.number - 1]):
                    second_readings[index] = parse_page(page)
    if second_readings:
        for index, route in zip(second_readings, route_pages(list(second_readings.values())), strict=True):
            if route.route is Route.TEXT:
                pages[index], routes[index] = second_readings[index], route
    return pages, routes
