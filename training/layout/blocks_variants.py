"""Derives further examples from a labelled document: single pages, spreads, excerpts, OCR lines and more."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from finepdfs_assets.layout.page import Line, PageGeometry, compute_bounding_box
from training.layout.labels.annotation import get_annotation

OCR_FRACTION = 0.15  # of the documents
SPREAD_FRACTION = 0.08
DECORATED_FRACTION = 0.35
MAX_DECORATED_PAGES = 2
EXCERPT_FRACTION = 0.6
SENTENCE_HEADING_FRACTION = 0.12
MAX_OCR_PAGES = 4


def iter_variants(pages: Sequence[PageGeometry], rng: random.Random) -> Iterator[Sequence[PageGeometry]]:
    if rng.random() < SENTENCE_HEADING_FRACTION:
        pages = list(map(_punctuate_headings, pages))
    yield pages
    if len(pages) > 1:
        for length in (1, rng.choice([1, 1, 2]), 1)[: 1 + len(pages) // 4]:
            start = rng.randrange(len(pages))
            yield _renumber_pages(pages[start : start + length])
        if rng.random() < SPREAD_FRACTION:
            yield _renumber_pages([_join_pages(*pair) for pair in zip(pages[::2], pages[1::2], strict=False)])
    if rng.random() < DECORATED_FRACTION:
        yield [_decorate_page(page, rng) for page in pages[:MAX_DECORATED_PAGES]]
    if rng.random() < EXCERPT_FRACTION:
        selected = rng.sample(list(pages), min(len(pages), rng.choice([1, 1, 2, 4])))
        yield _renumber_pages([_cut_excerpt(page, pages, rng) for page in selected])
    if rng.random() < OCR_FRACTION:
        yield [_simulate_ocr(page, rng) for page in pages[: rng.randint(1, MAX_OCR_PAGES)]]


def _punctuate_headings(page: PageGeometry) -> PageGeometry:
    """End each heading with a full stop."""
    lines = list(page.lines)
    for index, (line, following) in enumerate(pairwise(page.lines)):
        if get_annotation(line).is_heading and not get_annotation(following).is_heading and line.text[-1].isalpha():
            lines[index] = replace(line, text=line.text + ".")
    return replace(page, lines=lines)


def _renumber_pages(pages: Sequence[PageGeometry]) -> list[PageGeometry]:
    return [replace(page, number=number) for number, page in enumerate(pages, 1)]


def _join_pages(left: PageGeometry, right: PageGeometry) -> PageGeometry:
    shifted = [
        replace(line, x0=line.x0 + left.width, x1=line.x1 + left.width, index=line.index + len(left.lines))
        for line in right.lines
    ]
    return PageGeometry(left.number, left.width + right.width, left.height, [*left.lines, *shifted])


def _decorate_page(page: PageGeometry, rng: random.Random) -> PageGeometry:
    """Add pictures and frames behind and beside short lines, which does not make them the labels of a figure."""
    short_lines = [line for line in page.lines if len(line.text) < 30 and get_annotation(line).is_picture is False]
    images, curves = list(page.images), list(page.curves)
    for line in rng.sample(short_lines, min(len(short_lines), 2)):
        x, y = line.x0 - rng.uniform(0, 120), line.y0 - rng.uniform(0, 80)
        box = x, y, x + rng.uniform(60, 400), y + rng.uniform(50, 220)
        rng.choice([images, curves]).extend([box] * rng.choice([1, 1, 2, 5, 12]))
    return replace(page, images=images, curves=curves)


def _cut_excerpt(page: PageGeometry, pages: Sequence[PageGeometry], rng: random.Random) -> PageGeometry:
    """Keep some whole paragraphs and no header or footer, and move them towards an edge, as on a page of a leaflet."""
    elsewhere = {get_annotation(line).element for other in pages if other is not page for line in other.lines}
    elsewhere.add(None)
    lines = [line for line in page.lines if get_annotation(line).element not in elsewhere]
    lines = [line for line in lines if not (get_annotation(line).is_margin or get_annotation(line).is_picture)]
    top, bottom = rng.choice([0, 0.3, 0.5]) * page.height, rng.choice([0.7, 1, 1]) * page.height
    outside = {get_annotation(line).element for line in lines if not top < line.y0 < bottom}
    if not (lines := [line for line in lines if get_annotation(line).element not in outside]):
        return PageGeometry(page.number, page.width, page.height, [])
    _, top, _, bottom = compute_bounding_box(lines)
    shift, bottom_margin = rng.uniform(28, 75) - top, rng.uniform(35, 80)
    if rng.random() < 0.4:
        shift = max(shift, page.height - bottom_margin - bottom)
    shifted = [replace(line, y0=line.y0 + shift, y1=line.y1 + shift) for line in lines]
    return PageGeometry(page.number, page.width, max(page.height, bottom + shift + 20), shifted)


def _simulate_ocr(page: PageGeometry, rng: random.Random) -> PageGeometry:
    """Keep only the text, a noisy box and the annotation of each line."""
    lines, padding, noise = [], rng.uniform(-0.05, 0.2), rng.uniform(0.02, 0.1)
    for line in page.lines:
        x0, y0, x1, y1 = (side + rng.gauss(0, noise * line.size) for side in line.box)
        margin = padding * line.size
        if not line.turns and x0 < x1 and y0 - margin < y1 + margin:
            lines.append(Line(x0, y0 - margin, x1, y1 + margin, line.text, span_sources=line.span_sources))
    return PageGeometry(page.number, page.width, page.height, lines, page.rules)
