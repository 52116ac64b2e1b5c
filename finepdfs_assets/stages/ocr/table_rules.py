"""Finds the rules of a scanned table, which layout analysis needs to rebuild its grid."""

from collections.abc import Sequence

import cv2
import numpy as np

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.stages.ocr.lines import RecognizedLine
from finepdfs_assets.stages.ocr.segmentation import Pixels

MIN_RULE_LENGTHS_X_HEIGHTS = (6, 3.5)  # horizontal and vertical: longer than any letter's stroke


def find_rules(image: Pixels, x_height: float, lines: Sequence[RecognizedLine]) -> list[Box]:
    """Return the thin straight lines of a deskewed page, as boxes of zero thickness."""
    block_size = int(2 * x_height) | 1
    mask = cv2.adaptiveThreshold(image, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, block_size, 20)
    rules: list[Box] = []
    for is_vertical, min_length in enumerate(MIN_RULE_LENGTHS_X_HEIGHTS):
        kernel = np.ones((1, int(min_length * x_height) | 1), np.uint8)
        strokes = cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel.T if is_vertical else kernel)
        for contour in cv2.findContours(strokes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(contour)
            if cv2.contourArea(contour) < max(width, height) * x_height / 2:
                center = x + width / 2 if is_vertical else y + height / 2
                rules.append((center, y, center, y + height) if is_vertical else (x, center, x + width, center))
    return [rule for rule in rules if not any(_is_inside_line(rule, line.box, x_height) for line in lines)]


def _is_inside_line(rule: Box, line: Box, x_height: float) -> bool:
    """Return whether `rule` is a stroke of the text, such as Devanagari's headline or Arabic's baseline."""
    margin = (line[3] - line[1]) / 8
    is_within_height = line[1] + margin < rule[1] and rule[3] < line[3] - margin
    return is_within_height and line[0] - x_height < rule[0] and rule[2] < line[2] + x_height
