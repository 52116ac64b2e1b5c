"""Reads the lines of a deskewed page. PP-OCR's detector runs only where connected components give no legible lines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.stages.ocr import paddle
from finepdfs_assets.stages.ocr.boxes import measure_areas, measure_intersections, merge_regions
from finepdfs_assets.stages.ocr.line_boxes import normalize_boxes
from finepdfs_assets.stages.ocr.line_finding import find_lines
from finepdfs_assets.stages.ocr.line_reading import LineReader
from finepdfs_assets.stages.ocr.lines import RecognizedLine
from finepdfs_assets.stages.ocr.page_analysis import PageAnalysis
from finepdfs_assets.stages.ocr.segmentation import Pixels, crop_rotated

LINE_MARGIN = 0.11  # around a line's ink, in its heights
DETECTOR_MARGIN = 0.06  # cut from the top and the bottom of a detected box, in its heights
DETECTED_HEIGHT_EMS = 1.35
REGION_MARGIN_X_HEIGHTS = 3
MIN_REGION_SIDE_X_HEIGHTS = 3  # a smaller illegible box is a speck or a symbol
MIN_READ_FRACTION = 0.85  # of a detected line's length that legible lines cover, for it not to be read again
# With more illegible boxes, as on a page with shaded bands, the components of the legible ones are incomplete too.
MAX_ILLEGIBLE_BOX_COUNT, MAX_ILLEGIBLE_BOX_FRACTION = 40, 0.3


def read_page(image: Pixels, analysis: PageAnalysis) -> list[RecognizedLine]:
    reader, x_height = LineReader(analysis, image.shape), analysis.x_height
    page = find_lines(image, x_height)
    lines = [_read_ink_box(reader, image, box, x_height) for box in page.boxes.tolist()]
    illegible = _stack_boxes([line for line in lines if not line.is_confident])
    if len(illegible) > max(MAX_ILLEGIBLE_BOX_COUNT, MAX_ILLEGIBLE_BOX_FRACTION * len(lines)):
        return [_read_detected_box(reader, image, box) for box in paddle.detect_lines(image, x_height)]
    illegible = illegible[(illegible[:, 2:] - illegible[:, :2]).max(axis=1) > MIN_REGION_SIDE_X_HEIGHTS * x_height]
    lines = [line for line in lines if line.is_confident]
    legible, detected_lines = _stack_boxes(lines), []
    for region in merge_regions(np.vstack([page.regions, illegible]), REGION_MARGIN_X_HEIGHTS * x_height):
        for box in _detect_lines(image, region, x_height):
            if _measure_read_fraction(box, legible) < MIN_READ_FRACTION:
                detected_lines.append(_read_detected_box(reader, image, box))
    return _combine_lines(normalize_boxes(lines), detected_lines)


def _stack_boxes(lines: Sequence[RecognizedLine]) -> np.ndarray:
    return np.array([line.box for line in lines], float).reshape(-1, 4)


def _read_ink_box(reader: LineReader, image: Pixels, box: list[int], x_height: float) -> RecognizedLine:
    left, top, right, bottom = box
    height = max(bottom - top, 1.4 * x_height)
    size = (right - left + 2.4 * LINE_MARGIN * height, height * (1 + 2 * LINE_MARGIN))
    line = crop_rotated(image, (left + right - 1) / 2, (top + bottom - 1) / 2, *size, 0)
    return reader.read_text([line], (left, top, right, bottom))


def _detect_lines(image: Pixels, region: np.ndarray, x_height: float) -> Iterator[paddle.RotatedBox]:
    margins = np.array([-1, -1, 1, 1]) * REGION_MARGIN_X_HEIGHTS * x_height
    left, top, right, bottom = (region + margins).clip(0).astype(int).tolist()
    for box in paddle.detect_lines(image[top:bottom, left:right], x_height, max(image.shape)):
        x, y = box.x + left, box.y + top
        if region[0] - x_height <= x <= region[2] + x_height and region[1] <= y <= region[3]:
            yield paddle.RotatedBox(x, y, box.width, box.height, box.angle)


def _measure_read_fraction(box: paddle.RotatedBox, legible: np.ndarray) -> float:
    """Return the fraction of the center line of `box` that is inside the `legible` boxes."""
    half_length = max(box.width - box.height / 2, 1) / 2
    center_line: Box = (box.x - half_length, box.y, box.x + half_length, box.y + 1)
    fraction = measure_intersections(np.array([center_line]), legible).sum() / (2 * half_length)
    return 0 if box.is_vertical else float(fraction)


def _read_detected_box(reader: LineReader, image: Pixels, box: paddle.RotatedBox) -> RecognizedLine:
    line = crop_rotated(image, box.x, box.y, box.width, box.height, box.angle)
    orientations = [np.rot90(line, turns) for turns in ((1, 3) if box.is_vertical else (0,))]
    margin = round(DETECTOR_MARGIN * len(orientations[0]))
    crops = [np.ascontiguousarray(pixels[margin : len(pixels) - margin]) for pixels in orientations]
    recognized = reader.read_text(crops, box.bounds)
    return (
        recognized
        if box.is_vertical
        else replace(recognized, box=replace(box, height=box.height / DETECTED_HEIGHT_EMS).bounds)
    )


def _combine_lines(lines: list[RecognizedLine], detected_lines: list[RecognizedLine]) -> list[RecognizedLine]:
    """Return both lists. Where lines overlap, the one with more legible text remains."""
    boxes, detected_boxes = _stack_boxes(lines), _stack_boxes(detected_lines)
    areas = np.minimum(measure_areas(detected_boxes)[:, None], measure_areas(boxes))
    overlaps = measure_intersections(detected_boxes, boxes) > areas / 2
    lengths = np.array([len(line.text) for line in lines])
    is_better = overlaps @ lengths <= np.array([len(line.text) * line.is_confident for line in detected_lines])
    is_replaced = overlaps[is_better].any(axis=0)
    kept_lines = [line for line, replaced in zip(lines, is_replaced, strict=True) if not replaced]
    return kept_lines + [line for line, better in zip(detected_lines, is_better, strict=True) if better]
