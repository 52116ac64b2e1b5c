"""Sends pages to OCR whose text passed the router, but has many damaged words."""

import math
from collections.abc import Sequence

from finepdfs_assets.corpus.document import OCR_LAYER_EXTRACTOR, Page, PageRoute, Route
from finepdfs_assets.inference.text_quality import is_plainly_intact, score_texts
from finepdfs_assets.stages.extract.postprocess.characters import clean_text
from finepdfs_assets.stages.extract.postprocess.unknown_glyphs import compute_unknown_glyph_factor

MIN_PAGE_CHARACTERS = 300  # a shorter page gives too little evidence
# A sample of the pages and the uncertain ones are scored. The others are scored only if one of those is damaged.
PAGES_PER_SAMPLE = 8
MIN_UNCERTAIN_PROBABILITY = 0.05  # the router's
MIN_SOUND_QUALITY = 0.7
MIN_UNKNOWN_GLYPH_FACTOR = 0.6  # unknown bullets, icons and leaders alone must not make a text garbled
MIN_OCR_LAYER_QUALITY = 0.95  # OCR can often improve on older OCR, and seldom on typed text


def reroute_low_quality(pages: Sequence[Page], routes: Sequence[PageRoute], ocr_threshold: float) -> list[PageRoute]:
    """Return `routes`, with `low_quality` for each `text` page that scores badly.

    An `ocr_threshold` of 0.5 means a quality of 0.5, or `MIN_OCR_LAYER_QUALITY` for an OCR layer.
    """
    probabilities = {route.number: route.ocr_probability for route in routes if route.route is Route.TEXT}
    pages = [page for page in pages if page.number in probabilities and len(page.text) >= MIN_PAGE_CHARACTERS]
    sampled_numbers = {page.number for page in pages[min(PAGES_PER_SAMPLE, len(pages)) // 2 :: PAGES_PER_SAMPLE]}
    scores = _score_pages(
        [
            page
            for page in pages
            if page.number in sampled_numbers
            or page.extractor == OCR_LAYER_EXTRACTOR
            or probabilities[page.number] >= MIN_UNCERTAIN_PROBABILITY
        ],
        ocr_threshold,
    )
    if any(score < MIN_SOUND_QUALITY for score in scores.values()):
        scores |= _score_pages([page for page in pages if page.number not in scores], ocr_threshold)
    new_routes = {}
    for page in pages:
        score = scores.get(page.number, 1.0)
        probability = 1 - score
        if page.extractor == OCR_LAYER_EXTRACTOR:
            probability = 1 - score ** math.log(0.5, MIN_OCR_LAYER_QUALITY)
        if probability >= ocr_threshold:
            reason = f"its extraction quality is {score:.2f}"
            new_routes[page.number] = PageRoute(page.number, Route.LOW_QUALITY, round(probability, 4), reason)
    return [new_routes.get(route.number, route) for route in routes]


def measure_glyph_loss(pages: Sequence[Page]) -> float:
    """Return the factor by which the unknown glyphs of `pages`, which post-processing removes, lower their quality."""
    return max(compute_unknown_glyph_factor([page.text for page in pages]), MIN_UNKNOWN_GLYPH_FACTOR)


def _score_pages(pages: Sequence[Page], ocr_threshold: float) -> dict[int, float]:
    """Return the quality by page number. The model is skipped for plainly intact text that it could not reroute."""
    scores, pending_texts = {}, {}
    for page in pages:
        text = clean_text(page.text)
        scores[page.number] = factor = measure_glyph_loss([page])
        is_sound_accepted = page.extractor != OCR_LAYER_EXTRACTOR and 1 - MIN_SOUND_QUALITY * factor < ocr_threshold
        if not (is_sound_accepted and is_plainly_intact(text)):
            pending_texts[page.number] = text
    if pending_texts:
        for number, score in zip(pending_texts, score_texts([*pending_texts.values()]), strict=True):
            scores[number] *= score
    return scores
