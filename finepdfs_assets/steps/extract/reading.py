"""Reads one PDF: opens it, parses each page once, routes it, and lays out the pages that need no OCR."""

import importlib
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

from finepdfs_assets.corpus.document import OCR_LAYER_EXTRACTOR, Extraction, Page, PageRoute, Route
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.inference.hub import find_model
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.route import BUNDLED_ROUTER

if TYPE_CHECKING:
    from finepdfs_assets.stages.extract.opening import OpenedPdf

MISSING_REASON, UNREADABLE_REASON = "the page tree lists it, but it is not in the file", "the page can't be read"
ENGINE_MODULES = (
    "stages.extract.containers",
    "stages.extract.garbled_pages",
    "stages.extract.route.router",
    "steps.extract.low_quality",
    "steps.extract.scan_detection",
)


def read_pdf(data: bytes, settings: Settings, with_blocks: bool = False) -> Extraction:
    """Return a route for every page and the text of usable pages, not yet post-processed, or raise `DocumentError`.

    `with_blocks` sets each page's `layout`.
    """
    from finepdfs_assets.stages.extract.containers import open_container
    from finepdfs_assets.stages.extract.properties import read_properties

    pages: list[Page] = []
    routes: list[PageRoute] = []
    with closing(open_container(data, settings.limits.pages, settings.limits.file_mb)) as container:
        title, created = read_properties(container.root.document)
        is_salvaged = container.root.salvaged
        for part in container.parts:
            offset = len(routes)
            if isinstance(part, DocumentError):
                routes.append(PageRoute(offset + 1, Route.LOST, 0.0, part.detail))
                continue
            part_pages, part_routes = _read_part(part, settings, with_blocks)
            pages += [replace(page, number=offset + page.number) for page in part_pages]
            routes += [replace(route, number=offset + route.number) for route in part_routes]
            is_salvaged |= part.salvaged
    if all(route.reason.startswith((MISSING_REASON, UNREADABLE_REASON)) for route in routes):
        raise DocumentError("corrupt", routes[0].reason)
    return Extraction(tuple(pages), tuple(routes), is_salvaged, title, created)


def _read_part(opened: OpenedPdf, settings: Settings, with_blocks: bool) -> tuple[list[Page], list[PageRoute]]:
    """Return the texts and the routes of a PDF that is not a portfolio, and close it."""
    from finepdfs_assets.stages.extract.content_streams import validate_route
    from finepdfs_assets.stages.extract.garbled_pages import route_and_reread_pages
    from finepdfs_assets.stages.extract.parse import extract_page_texts, parse_page
    from finepdfs_assets.stages.extract.route.model import load_router
    from finepdfs_assets.stages.extract.route.router import route_pages
    from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS
    from finepdfs_assets.steps.extract.low_quality import reroute_low_quality
    from finepdfs_assets.steps.extract.scan_detection import is_scan_candidate, list_lines_without_stamps, reroute_scan

    forest = load_router(get_router_path(settings))
    with opened.document as document:
        parsed_pages, routes = [], []
        for index in range(document.page_count):
            if index + 1 in opened.missing:
                routes.append(PageRoute(index + 1, Route.LOST, 0.0, MISSING_REASON))
                continue
            try:
                parsed_pages.append(parse_page(document[index]))
            except MUPDF_ERRORS as error:
                routes.append(PageRoute(index + 1, Route.LOST, 0.0, f"{UNREADABLE_REASON} ({error})"))
            except (SystemError, LookupError, ArithmeticError) as error:  # an unsupported font or geometry
                routes.append(PageRoute(index + 1, Route.GARBLED, 1.0, f"the parse failed ({error!r})"))
        if not parsed_pages:
            return [], routes
        select_routes = partial(
            route_pages, document, forest=forest, ocr_threshold=settings.route.ocr_threshold, damaged=opened.damaged
        )
        parsed_pages, parsed_routes = route_and_reread_pages(document, parsed_pages, select_routes)
        has_text = [route.route is Route.TEXT for route in parsed_routes]
        parsed_routes = [
            validate_route(document, route, is_scan_candidate(page, route))
            for page, route in zip(parsed_pages, parsed_routes, strict=True)
        ]
        parsed_routes = [
            reroute_scan(document, page, route) for page, route in zip(parsed_pages, parsed_routes, strict=True)
        ]
        text_pages = list(compress(zip(parsed_pages, parsed_routes, strict=True), has_text))
        usable_pages = [page for page, route in text_pages if route.route is Route.TEXT]
        accepted_numbers = set()  # of the pages that the user's router was trained to accept
        if settings.route.model:
            bundled_routes = select_routes(usable_pages, forest=load_router(BUNDLED_ROUTER))
            accepted_numbers = {route.number for route in bundled_routes if route.needs_ocr}
        if settings.extract.engine == "docling":
            from finepdfs_assets.stages.extract.docling.convert import convert_document
            from finepdfs_assets.stages.extract.docling.weights import find_heron

            pages = convert_document(document, usable_pages, find_heron(settings.extract).path)
        else:
            pages = extract_page_texts(usable_pages, with_blocks)
        # Partial pages are laid out apart from the others, so that no paragraph is joined across the missing text.
        pages += extract_page_texts([page for page, route in text_pages if route.route is Route.LOST], with_blocks)
        for page, route in text_pages:
            if route.route is Route.SCAN and (lines := list_lines_without_stamps(page.geometry)):
                pages += extract_page_texts([replace(page, geometry=replace(page.geometry, lines=lines))], with_blocks)
    layer_numbers = {page.number for page in parsed_pages if page.has_ocr_layer}
    pages = [replace(page, extractor=OCR_LAYER_EXTRACTOR) if page.number in layer_numbers else page for page in pages]
    pages.sort(key=lambda page: page.number)
    scored_pages = [page for page in pages if page.number not in accepted_numbers]
    routes += reroute_low_quality(scored_pages, parsed_routes, settings.route.ocr_threshold)
    return pages, sorted(routes, key=lambda route: route.number)


def load_engine() -> None:
    """Import the extraction modules before the first PDF arrives."""
    for module in ENGINE_MODULES:
        importlib.import_module(f"finepdfs_assets.{module}")


def resolve_extraction_models(settings: Settings) -> dict[str, str]:
    """Return role -> identity of each model that `read_pdf` will use. Raise `FinepdfsError` if one is missing."""
    if settings.route.model:
        from finepdfs_assets.stages.extract.route.model import load_router

        load_router(get_router_path(settings))
    models = {"router": find_model(str(get_router_path(settings)), "route.model").identity}
    if settings.extract.engine == "docling":
        from finepdfs_assets.stages.extract.docling.weights import find_heron

        models["layout"] = find_heron(settings.extract).identity
    return models


def get_router_path(settings: Settings) -> Path:
    return Path(settings.route.model).expanduser() if settings.route.model else BUNDLED_ROUTER
