"""Estimates how much text a page has only as pixels, at a fraction of the cost of OCR."""

from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.stages.ocr import segmentation
from finepdfs_assets.stages.ocr.segmentation import Foreground, Pixels, Row

MIN_ROW_CHARACTERS, MIN_PROSE_ROW_CHARACTERS = 5, 20
MIN_STROKES_PER_CHARACTER = 0.4
MAX_LINE_PITCH = 6  # in row thicknesses, which admits double spacing
# An image whose foreground is mostly not prose needs more characters than a chart's titles and legends have.
MIN_PROSE_FOREGROUND_FRACTION, MIN_ILLUSTRATED_CHARACTERS = 0.6, 1000
SAMPLE_WINDOW_COUNT = 40  # of the rows' windows that the script model classifies


def has_raster_text(
    gray: Pixels, images: Sequence[Box], typed_lines: Sequence[Box], min_characters: int, prose_only: bool
) -> bool:
    """Return whether `images` show `min_characters` outside `typed_lines`. Boxes are in pixels.

    Rows may run across or down the page. With `prose_only`, only long rows that form paragraphs count, which excludes
    the labels of charts, maps and screenshots.
    """
    foreground = segmentation.find_foreground(gray)
    for vertical in (False, True):
        rows = [
            row
            for row in segmentation.find_rows(foreground, vertical)
            if row.length >= (MIN_PROSE_ROW_CHARACTERS if prose_only else MIN_ROW_CHARACTERS) * row.thickness
            and _is_inside(row, images)
            and not _is_inside(row, typed_lines)
            and _has_glyph_strokes(foreground, row)
        ]
        threshold = min_characters
        if prose_only and (rows := _select_paragraph_rows(rows, vertical)):
            prose_fraction = _measure_foreground_fraction(foreground, rows, images, typed_lines)
            if prose_fraction < MIN_PROSE_FOREGROUND_FRACTION:
                threshold = max(threshold, MIN_ILLUSTRATED_CHARACTERS)
        if sum([row.length / row.thickness for row in rows]) >= threshold:
            from finepdfs_assets.stages.ocr.page_analysis import count_characters

            if count_characters(foreground, rows, SAMPLE_WINDOW_COUNT) >= threshold:
                return True
    return False


def _has_glyph_strokes(foreground: Foreground, row: Row) -> bool:
    """Return whether strokes cross the center line of `row` as often as in text. A grid line or a bar has few."""
    center_line = (
        segmentation.crop_rotated(np.asarray(foreground.mask), row.x, row.y, row.length, 1, row.angle)[0] > 127
    )
    stroke_count = np.count_nonzero(center_line[1:] & ~center_line[:-1])
    return bool(stroke_count >= MIN_STROKES_PER_CHARACTER * row.length / row.thickness)


def _select_paragraph_rows(rows: list[Row], vertical: bool) -> list[Row]:
    """Return the rows that have a parallel row directly before or after them."""
    if not rows:
        return rows
    x, y, length, thickness = np.array([(row.x, row.y, row.length, row.thickness) for row in rows]).T
    along, across = (y, x) if vertical else (x, y)
    pitch = abs(across - across[:, None]) / thickness[:, None]
    overlaps = abs(along - along[:, None]) < np.maximum(length, length[:, None]) / 2
    return list(compress(rows, (overlaps & (pitch > 1) & (pitch < MAX_LINE_PITCH)).any(axis=1)))


def _measure_foreground_fraction(
    foreground: Foreground, rows: Sequence[Row], images: Sequence[Box], typed_lines: Sequence[Box]
) -> float:
    """Return the fraction of the foreground pixels of `images`, outside `typed_lines`, that lie in `rows`."""
    mask = np.zeros(foreground.mask.shape, np.uint8)
    for boxes, value in ((images, 255), (typed_lines, 0)):
        for x0, y0, x1, y1 in np.clip(boxes, 0, max(mask.shape)).astype(int).tolist():
            mask[y0:y1, x0:x1] = value
    mask &= np.asarray(foreground.mask, np.uint8)
    total_count = np.count_nonzero(mask)
    for row in rows:
        corners = cv2.boxPoints(
            ((row.x, row.y), (row.length, row.thickness * segmentation.STRIP_HEIGHT_ROW_THICKNESSES), row.angle)
        )
        cv2.fillConvexPoly(mask, corners.astype(np.int32), 0)
    return 1 - int(np.count_nonzero(mask)) / max(int(total_count), 1)


def _is_inside(row: Row, boxes: Sequence[Box]) -> bool:
    return any(x0 <= row.x <= x1 and y0 <= row.y <= y1 for x0, y0, x1, y1 in boxes)
