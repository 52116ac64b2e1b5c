"""Finds the text lines of a deskewed page from its connected components, at a tenth of the detector's cost.

Boxes are rows of left, top, right and bottom, in pixels. Lengths in constants are in x-heights.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from finepdfs_assets.stages.ocr.boxes import merge_touching
from finepdfs_assets.stages.ocr.line_grouping import attach_marks, group_fragments
from finepdfs_assets.stages.ocr.segmentation import Pixels, compute_contrast, measure_components, threshold_contrast

MAX_MARK_HEIGHT = 0.55  # dots, accents, dashes and specks
MAX_BODY_GLYPH_HEIGHT = 2.7  # a taller component is in a heading, or joins two lines
MAX_GLYPH_HEIGHT = 9  # a taller one is a picture
MIN_RULE_LENGTH = 4
MAX_MARKS_PER_GLYPH = 2.5  # more are dust or a halftone
MAX_SINGLE_GLYPH_LINES = 40  # more are dust too, if they are also most of the lines
MAX_FRAGMENT_COUNT = 5000  # bounds the time of grouping; a newspaper page has about 3,000 words


@dataclass(frozen=True)
class PageLines:
    boxes: np.ndarray  # of each line's ink
    regions: np.ndarray  # pictures, inverted text and rotated text, in which only the detector finds lines


def find_lines(image: Pixels, x_height: float) -> PageLines:
    whole_page = PageLines(np.zeros((0, 4), int), np.array([[0, 0, image.shape[1], image.shape[0]]]))
    mask = threshold_contrast(compute_contrast(image))
    boxes, areas = _find_components(mask)
    widths, heights = _measure_sizes(boxes, x_height)
    is_filled = (areas > 0.6 * widths * heights * x_height**2) & (heights > 1.5) & (widths > 6)
    regions, vertical_rules = boxes[is_filled], boxes[:0]
    is_frame = (heights > MIN_RULE_LENGTH) & ~is_filled & (areas / x_height**2 < heights * (widths / 5 + 0.5))
    if is_frame.any():
        vertical_rules = _erase_rules(mask, boxes[is_frame], x_height)
        boxes, areas = _find_components(mask)
        widths, heights = _measure_sizes(boxes, x_height)
    is_picture = (heights > MAX_GLYPH_HEIGHT) & (widths > 2)
    regions = np.vstack([regions, boxes[is_picture]])
    is_kept = (areas > 2) & (heights <= MAX_GLYPH_HEIGHT) & ~_is_in_regions(boxes, regions)
    is_mark = is_kept & (heights <= MAX_MARK_HEIGHT)
    is_glyph = is_kept & ~is_mark
    if not is_glyph.any() or is_mark.sum() > MAX_MARKS_PER_GLYPH * is_glyph.sum():
        return whole_page
    is_tall = heights > MAX_BODY_GLYPH_HEIGHT
    fragments = [_chain_glyphs(boxes[is_glyph & selection]) for selection in (~is_tall, is_tall)]
    if sum(map(len, fragments)) > MAX_FRAGMENT_COUNT:
        return whole_page
    marks = boxes[is_mark & (widths < MIN_RULE_LENGTH)]
    lines = _split_merged_lines(mask, group_fragments(np.vstack(fragments), vertical_rules, x_height), x_height)
    lines = attach_marks(lines, marks, x_height)
    if (_measure_sizes(lines, x_height)[0] < 1.5).sum() > max(MAX_SINGLE_GLYPH_LINES, len(lines) / 2):
        return whole_page
    stacks = _find_stacks(lines, x_height)
    return PageLines(lines[~_is_in_regions(lines, stacks)], np.vstack([regions, stacks]))


def _find_components(mask: Pixels) -> tuple[np.ndarray, np.ndarray]:
    stats = measure_components(mask).astype(int)
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]), stats[:, 4]


def _measure_sizes(boxes: np.ndarray, x_height: float) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).T / x_height


def _erase_rules(mask: Pixels, frames: np.ndarray, x_height: float) -> np.ndarray:
    """Erase the long straight strokes within `frames` from `mask`, and return the boxes of the vertical ones."""
    vertical_rules = [np.zeros((0, 4), int)]
    kernel = np.ones((1, int(MIN_RULE_LENGTH * x_height) | 1), np.uint8)
    for left, top, right, bottom in frames.tolist():
        if max(right - left, bottom - top) < MAX_GLYPH_HEIGHT * x_height and right - left > 0.7 * x_height:
            continue  # a large letter
        area = mask[top:bottom, left:right]
        thickened = cv2.dilate(area, np.ones((2, 2), np.uint8))
        horizontal, vertical = (
            cv2.morphologyEx(thickened, cv2.MORPH_OPEN, k, borderValue=0) for k in (kernel, kernel.T)
        )
        area[cv2.dilate(horizontal | vertical, np.ones((3, 3), np.uint8)) > 0] = 0
        vertical_rules.append(_find_components(np.asarray(vertical))[0] + (left, top, left, top))
    return np.vstack(vertical_rules)


def _chain_glyphs(glyphs: np.ndarray) -> np.ndarray:
    """Join glyphs whose middle parts are side by side. Ascenders and descenders of adjacent lines don't join."""
    heights = glyphs[:, 3:] - glyphs[:, 1:2]
    return merge_touching(glyphs, glyphs + heights * (-0.3, 0.33, 0.3, -0.33), 2)


def _split_merged_lines(mask: Pixels, lines: np.ndarray, x_height: float) -> np.ndarray:
    """Split each box that has two dense bands of ink, with a nearly empty row of pixels between them."""
    pending, result, min_height = lines.tolist(), [], round(x_height)
    while pending:
        left, top, right, bottom = box = pending.pop()
        if bottom - top > 3.2 * x_height and right - left > 2 * (bottom - top):
            ink = mask[top:bottom, left:right] > 0
            profile = ink.sum(axis=1)
            cut = min_height + int(profile[min_height:-min_height].argmin())
            peaks = profile[:cut].max(), profile[cut:].max()
            if profile[cut] < min(peaks) / 8 and 0.3 < cut / len(profile) < 0.7:
                for start, end in ((0, cut), (cut, len(profile))):
                    columns = np.flatnonzero(ink[start:end].any(axis=0))
                    pending.append([left + columns[0], top + start, left + columns[-1] + 1, top + end])
                continue
        result.append(box)
    return np.array(result[::-1])


def _find_stacks(lines: np.ndarray, x_height: float) -> np.ndarray:
    """Return the columns of letters that nearly touch, which are rotated or vertical text."""
    letters = lines[_measure_sizes(lines, x_height)[0] < 3]
    stacks = merge_touching(letters, letters + np.array([0, -0.2, 0, 0.2]) * x_height, 2)
    widths, heights = _measure_sizes(stacks, x_height)
    return stacks[(heights > 4) & (heights > 2.5 * widths)]


def _is_in_regions(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    centers, is_inside = (boxes[:, :2] + boxes[:, 2:]) / 2, np.zeros(len(boxes), bool)
    for region in regions:
        is_inside |= ((centers >= region[:2]) & (centers <= region[2:])).all(axis=1)
    return is_inside
