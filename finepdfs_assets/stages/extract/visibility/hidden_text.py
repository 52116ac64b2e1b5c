"""Removes the text that a reader can't see. MuPDF has already omitted hidden layers and text outside clip boxes."""

from collections.abc import Iterable, Sequence
from itertools import compress
from operator import itemgetter

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.layout.geometry import Box, merge_boxes
from finepdfs_assets.stages.extract.content_streams import read_drawn_content
from finepdfs_assets.stages.extract.textpage import PAINTED_FLAGS, RawLine, RawSpan, RawVector, TextPage
from finepdfs_assets.stages.extract.visibility.contribution import find_invisible_glyphs
from finepdfs_assets.stages.extract.visibility.display_list import DisplayList
from finepdfs_assets.stages.extract.visibility.editing import (
    estimate_em,
    is_blank,
    is_painted,
    iterate_glyphs,
    remove_glyphs,
)
from finepdfs_assets.stages.extract.visibility.graphics_state import may_hide_text
from finepdfs_assets.stages.extract.visibility.ocr_layer import WordPictures
from finepdfs_assets.stages.extract.visibility.preview import review_suspects
from finepdfs_assets.stages.extract.visibility.rendering import create_renderer, sum_boxes
from finepdfs_assets.stages.extract.visibility.suspects import find_suspects, intersects, list_shapes

MIN_SIZE_POINTS = 1.6  # on a page of at least `FULL_PAGE_POINTS`, and in proportion on a smaller one
FULL_PAGE_POINTS = 792
MAX_BOX_HEIGHT_EMS = 2
PIXELS_PER_EM = 10  # of the smallest text under test
# Fractions of the words of a text layer that must have ink at their position. OCR programs can misplace a layer, but
# painted text under a picture is more often covered by accident.
MIN_INKED_FRACTION_OVER_IMAGE, MIN_INKED_FRACTION = 0.1, 0.6

_get_style = itemgetter("color", "alpha", "char_flags", "size")


def remove_hidden_text(text_page: TextPage) -> None:
    """Edit `text_page`, and set its `has_ocr_layer`. A line that is unpainted as a whole is left to the caller."""
    styles = {_get_style(span) for line in text_page.list_lines() for span in line["spans"]}
    if not styles:
        return
    min_size = MIN_SIZE_POINTS * min(max(text_page.width, text_page.height) / FULL_PAGE_POINTS, 1)
    if any(size < min_size for *_, size in styles):
        _remove_microscopic_text(text_page, min_size)
    shapes = list_shapes(text_page)
    suspects = find_suspects(text_page, shapes, {(colour, alpha) for colour, alpha, *_ in styles if alpha})
    content = read_drawn_content(text_page.page)
    has_hiding_state = may_hide_text(content)
    lines = suspects.covered
    if not all(alpha and flags & PAINTED_FLAGS for _, alpha, flags, _ in styles):
        lines += _select_unpainted_suspects(text_page.list_lines())
    if lines or has_hiding_state or suspects.crossed or suspects.faint:
        display_list = DisplayList(text_page.page, content.images)
        if lines := lines + review_suspects(text_page, display_list, suspects, has_hiding_state):
            _remove_invisible_glyphs(text_page, display_list, lines, shapes)


def _remove_microscopic_text(text_page: TextPage, min_size: float) -> None:
    def list_small_spans(line: RawLine) -> list[RawSpan]:
        """Return the small spans. The nominal size of a Type 3 font is small too, but not its boxes or advances."""
        spans = [span for span in line["spans"] if span["size"] < min_size and is_painted(span)]
        nominal_sizes = {span["size"] for span in spans if estimate_em(line, span) >= min_size}
        return [
            span
            for span in spans
            if span["size"] not in nominal_sizes and _measure_height(line, span) < MAX_BOX_HEIGHT_EMS * min_size
        ]

    with text_page.edit_lines([line for line in text_page.list_lines() if list_small_spans(line)]) as lines:
        for line in lines:
            spans = list_small_spans(line)
            remove_glyphs(line, {id(char) for span in spans for char in span["chars"] if not is_blank(char)})


def _measure_height(line: RawLine, span: RawSpan) -> float:
    x0, y0, x1, y1 = span["bbox"]
    return float(y1 - y0 if abs(line["dir"][0]) >= abs(line["dir"][1]) else x1 - x0)


def _select_unpainted_suspects(lines: Sequence[RawLine]) -> list[RawLine]:
    """Return the lines whose unpainted text could be published: as the page's text layer, or beside painted text."""
    unpainted = [line for line in lines if any(not is_painted(span) and span["text"].strip() for span in line["spans"])]
    if 2 * _count_characters(unpainted) > _count_characters(lines):
        return unpainted
    return [line for line in unpainted if any(is_painted(span) or _is_clip(span) for span in line["spans"])]


def _count_characters(lines: Iterable[RawLine]) -> int:
    return sum([len("".join([span["text"] for span in line["spans"]]).strip()) for line in lines])


def _is_clip(span: RawSpan) -> bool:
    """Return whether `span` is a clipping path, as text with a gradient or a pattern is."""
    return bool(span["char_flags"] & mupdf.FZ_STEXT_CLIPPED) and not is_painted(span)


def _remove_invisible_glyphs(
    text_page: TextPage, display_list: DisplayList, suspects: Sequence[RawLine], shapes: Sequence[RawVector]
) -> None:
    suspect_boxes = {tuple(line["bbox"]) for line in suspects}
    if not (renderer := create_renderer(text_page, display_list, suspects, PIXELS_PER_EM)):
        return
    all_lines = text_page.list_lines()
    page_count = sum([len(span["text"].replace(" ", "")) for line in all_lines for span in line["spans"]])
    area = renderer.create_mask(list(suspect_boxes))
    boxes = renderer.convert_boxes([line["bbox"] for line in all_lines])
    with text_page.edit_lines(list(compress(all_lines, sum_boxes(area, boxes)))) as nearby_lines:
        lines = [line for line in nearby_lines if tuple(line["bbox"]) in suspect_boxes]
        glyphs = [(span, id(char)) for line in lines for span, char in iterate_glyphs(line) if not is_blank(char)]
        drawn_ids = {char_id for span, char_id in glyphs if is_painted(span) or _is_clip(span)}
        hidden_ids = find_invisible_glyphs(renderer, nearby_lines, area) & drawn_ids if drawn_ids else set()
        for span, char_id in glyphs:
            if _is_clip(span) and char_id not in hidden_ids:
                span["alpha"], span["char_flags"] = 255, mupdf.FZ_STEXT_FILLED
        unpainted_ids = {char_id for span, char_id in glyphs if not is_painted(span)}
        hidden_ids |= unpainted_ids
        is_text_layer = 2 * len(hidden_ids) > page_count
        if picture_ids := hidden_ids if is_text_layer else unpainted_ids:
            pictures = WordPictures(renderer, lines, picture_ids)
            is_depicted = _find_depicted_words(pictures, text_page.images, shapes, is_text_layer, unpainted_ids)
            hidden_ids -= {id(char) for word in compress(pictures.words, is_depicted) for char in word}
            text_page.has_ocr_layer = is_text_layer and bool(text_page.images) and any(is_depicted)
        for line in lines if hidden_ids else ():
            remove_glyphs(line, hidden_ids)
    if is_text_layer:
        pymupdf.TOOLS.store_shrink(100)  # MuPDF would cache the decoded scan


def _find_depicted_words(
    pictures: WordPictures,
    images: Sequence[Box],
    shapes: Sequence[RawVector],
    is_text_layer: bool,
    unpainted_ids: set[int],
) -> list[bool]:
    """Return whether the page shows each word in another way: as part of an image, or as outlines."""
    if not is_text_layer:
        return list(pictures.has_ink)
    image_area = merge_boxes(images) if images else (0, 0, 0, 0)
    is_unpainted = [id(word[0]) in unpainted_ids for word in pictures.words]
    is_on_image = [intersects(image_area, box) for box in pictures.boxes]
    first_image_number = next((shape["number"] for shape in shapes if shape["color"] is None), 0)
    covers = [shape["bbox"] for shape in shapes if shape["number"] > first_image_number] if images else []
    is_open = ~pictures.find_blanked_words(covers)
    inked_fraction = int((pictures.has_ink & is_open).sum()) / max(int(is_open.sum()), 1)
    if 2 * sum(is_unpainted) > len(is_unpainted):
        is_accepted = inked_fraction >= (MIN_INKED_FRACTION_OVER_IMAGE if images else MIN_INKED_FRACTION)
    else:
        is_accepted = bool(images and pictures.has_paper) and inked_fraction >= MIN_INKED_FRACTION
    return list(is_open & (is_on_image | (pictures.has_ink & is_unpainted)) & is_accepted)
