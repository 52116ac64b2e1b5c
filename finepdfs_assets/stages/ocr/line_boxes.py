"""Gives lines the heights of their fonts. The ink of "was" is half as high as that of "typed", in the same font."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from finepdfs_assets.stages.ocr.boxes import measure_overlaps
from finepdfs_assets.stages.ocr.lines import RecognizedLine
from finepdfs_assets.stages.ocr.segmentation import compute_weighted_median

# Extents from the baseline, in ems.
X_HEIGHT, ASCENT, ACCENTED_ASCENT, DESCENT = 0.48, 0.71, 0.88, 0.21
BOX_ASCENT, BOX_DESCENT = 0.8, 0.2  # layout analysis takes the height of a box for the font size
BODY_SIZE_RANGE = (0.85, 1.2)  # of the page's median, within which a line is taken to have that size
OTHER_SCRIPT_BODY_SIZE_RANGE = (0.55, 1.3)
# One line's size is imprecise. A block of lines is small print, such as a footnote, at a lesser difference.
MAX_SMALL_BLOCK_SIZE = 0.91  # of the page's median
MAX_BLOCK_SIZE_RATIO = 1.13  # between a line and another of its block
MAX_BLOCK_DISTANCE_EMS = 2.8  # between the baselines of a line and another of its block

OTHER_SCRIPT = re.compile("[\u0590-\u1dff\u2e80-\uffff]")
ONLY_LOW_CHARACTERS = re.compile(r"[acegmnopqrsuvwxyzавг-ик-ух-яαγεηικμ-ω\s.,:;=+<>_\-–—\u0323\u0326-\u0328]*")
ACCENTED_CAPITAL = re.compile("[A-ZА-Я][\u0300-\u030c]|[\u0302\u0306][\u0300-\u0309]")
DESCENDER = re.compile(r"[gjpqyQ()\[\]{}|@_руфβγζημξρςφχψ\u0323\u0326-\u0328]")
SHORT_DESCENDER = re.compile("[,;дцщДЦЩ]")


def normalize_boxes(lines: Sequence[RecognizedLine]) -> list[RecognizedLine]:
    """Return `lines`, whose boxes enclose their ink, with boxes that depend only on the baseline and the font size."""
    if not lines:
        return []
    metrics = [_estimate_metrics(line) for line in lines]
    body_size = compute_weighted_median([size for _, size in metrics], [len(line.text) + 1e-3 for line in lines])
    normalized = []
    for line, (baseline, size), block_size in zip(lines, metrics, _measure_block_sizes(lines, metrics), strict=True):
        is_other_script = bool(OTHER_SCRIPT.search(line.text))
        low, high = OTHER_SCRIPT_BODY_SIZE_RANGE if is_other_script else BODY_SIZE_RANGE
        is_small_print = 0 < block_size < MAX_SMALL_BLOCK_SIZE * body_size and not is_other_script
        if is_small_print:
            size = block_size
        elif low <= size / body_size <= high or not any(map(str.isalnum, line.text)):
            baseline, size = baseline + (body_size - size) / 4, body_size
        box = (line.box[0], baseline - BOX_ASCENT * size, line.box[2], baseline + BOX_DESCENT * size)
        normalized.append(replace(line, box=box, font_size=size * is_small_print))
    return normalized


def _measure_block_sizes(lines: Sequence[RecognizedLine], metrics: Sequence[tuple[float, float]]) -> list[float]:
    """Return the mean size of each line and the similar lines just above and below it, or 0 if it has none."""
    boxes, (baselines, sizes) = np.array([line.box for line in lines]), np.array(metrics).T
    lengths, block_sizes = np.array([len(line.text) + 1e-3 for line in lines]), []
    for box, baseline, size in zip(boxes, baselines, sizes, strict=True):
        in_block = (measure_overlaps(box[None], boxes, 0)[0] > 0) & (
            abs(baselines - baseline) < MAX_BLOCK_DISTANCE_EMS * size
        )
        weights = lengths * (in_block & (np.maximum(sizes / size, size / sizes) < MAX_BLOCK_SIZE_RATIO))
        block_sizes.append(float(weights @ sizes / weights.sum()) if np.count_nonzero(weights) > 1 else 0)
    return block_sizes


def _estimate_metrics(line: RecognizedLine) -> tuple[float, float]:
    """Return the baseline and the font size of `line`, from the height of its ink and the shapes of its letters."""
    text = unicodedata.normalize("NFD", line.text)
    if OTHER_SCRIPT.search(text):
        ascent, descent = 0.83, 0.17
    else:
        ascent = (
            ACCENTED_ASCENT
            if ACCENTED_CAPITAL.search(text)
            else X_HEIGHT
            if ONLY_LOW_CHARACTERS.fullmatch(text)
            else ASCENT
        )
        descent = DESCENT if DESCENDER.search(text) else 0.6 * DESCENT if SHORT_DESCENDER.search(text) else 0.01
    size = (line.box[3] - line.box[1]) / (ascent + descent)
    return line.box[3] - descent * size, size
