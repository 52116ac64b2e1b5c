"""Chooses between the two readings of a `low_quality` page: its own text, and that of OCR."""

from collections.abc import Mapping
from dataclasses import replace

from finepdfs_assets.corpus.document import Extraction, Route
from finepdfs_assets.inference.text_quality import score_texts

MIN_QUALITY_GAIN = 0.02
MIN_LETTER_FRACTION = 0.6  # of the page's own letters; OCR that skips what it can't read would score well


def keep_better_readings(extraction: Extraction, ocr_texts: Mapping[int, str]) -> Extraction:
    """Return `extraction` with a `text` route for each `low_quality` page that OCR has not read better."""
    numbers = {route.number for route in extraction.routes if route.route is Route.LOW_QUALITY}
    if not numbers:
        return extraction
    numbers -= {
        page.number
        for page in extraction.pages
        if page.number in numbers and _is_better(ocr_texts.get(page.number, ""), page.text)
    }
    routes = [replace(route, route=Route.TEXT) if route.number in numbers else route for route in extraction.routes]
    return replace(extraction, routes=tuple(routes))


def _is_better(ocr_text: str, own_text: str) -> bool:
    if not ocr_text or sum(map(str.isalpha, ocr_text)) < MIN_LETTER_FRACTION * sum(map(str.isalpha, own_text)):
        return False
    ocr_quality, own_quality = score_texts([ocr_text, own_text])
    return ocr_quality >= own_quality + MIN_QUALITY_GAIN
