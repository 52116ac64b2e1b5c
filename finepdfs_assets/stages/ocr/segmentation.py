"""Segments a page image into foreground and text rows, without recognizing the text."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

type Pixels = NDArray[np.uint8]

MIN_CONTRAST_GRAY_LEVELS = 22  # between foreground and background
STRIP_HEIGHT, STRIP_WIDTH = 32, 192
STRIP_HEIGHT_ROW_THICKNESSES = 2.4  # a strip's height, in thicknesses of its row
MAX_ROW_SKEW_DEGREES = 20
SKEW_SAMPLE_PIXELS = 20_000

cv2.setNumThreads(0)


@dataclass(frozen=True, slots=True)
class Row:
    """A straight run of glyphs, in pixels. For most scripts `thickness` is about the x-height."""

    x: float  # the center
    y: float
    length: float
    thickness: float
    angle: float  # degrees clockwise from left to right: near 0, or near 90 for a vertical row


@dataclass(frozen=True)
class Foreground:
    contrast: Pixels  # absolute difference from the local background, so light text on a dark background counts too
    mask: cv2.typing.MatLike
    glyph_size: float  # the median, in pixels; 0 if there is none
    component_count: int  # connected components of glyph size or larger
    has_pictures: bool  # whether large shapes cover part of the page, in which rows may be missed


def compute_contrast(image: Pixels) -> Pixels:
    """Return each pixel's absolute difference from the local background."""
    height, width = image.shape
    step = max(2, max(height, width) // 200)
    background = cv2.medianBlur(np.ascontiguousarray(image[::step, ::step]), 15)
    return np.asarray(cv2.absdiff(image, cv2.resize(background, (width, height), interpolation=cv2.INTER_NEAREST)))


def threshold_contrast(contrast: Pixels) -> Pixels:
    """Return a mask that is 255 in the foreground."""
    sample = np.ascontiguousarray(contrast[::3, ::3])
    threshold = max(
        MIN_CONTRAST_GRAY_LEVELS,
        cv2.threshold(sample, 0, 1, cv2.THRESH_OTSU)[0],
        5 * float(np.median(sample[::3, ::3])),
    )
    return np.asarray(cv2.threshold(contrast, threshold, 255, cv2.THRESH_BINARY)[1])


def measure_components(mask: Pixels) -> np.ndarray:
    """Return the left, top, width, height and area of each connected component, in a third of the default's time."""
    left, top, width, height = cv2.boundingRect(mask)
    x, y = left & ~1, top & ~1  # the algorithm reads blocks of 2 × 2 pixels, which determine the order
    region = mask[y : top + max(height, 1), x : left + max(width, 1)]
    stats = cv2.connectedComponentsWithStatsWithAlgorithm(region, 8, cv2.CV_32S, cv2.CCL_BBDT)[2][1:]
    return stats + np.array([x, y, 0, 0, 0], np.int32)


def find_foreground(image: Pixels) -> Foreground:
    (height, width), contrast = image.shape, compute_contrast(image)
    mask = threshold_contrast(contrast)
    stats = measure_components(mask)
    short_sides, long_sides = np.sort(stats[:, 2:4], axis=1).T
    is_glyph_shaped = (long_sides >= 6) & (short_sides >= 3) & (long_sides < 20 * short_sides)
    glyph_sizes = short_sides[is_glyph_shaped & (short_sides < min(height, width) / 3)]
    has_pictures = bool(stats[short_sides > max(height, width) / 30, 4].sum() > image.size / 500)
    size = compute_weighted_median(glyph_sizes, np.minimum(glyph_sizes, 20)) if len(glyph_sizes) else 0
    return Foreground(contrast, mask, size, len(glyph_sizes), has_pictures)


def find_rows(foreground: Foreground, vertical: bool = False) -> list[Row]:
    """Blur the foreground along one axis, so that glyphs merge into bands while lines that touch stay separate."""
    mask, size = foreground.mask, foreground.glyph_size
    if not size:
        return []
    downscale = 2 if size >= 12 else 1
    if downscale > 1:
        mask = cv2.pyrDown(mask)
    kernel_length = int(4 * size / downscale) | 1
    blurred = cv2.blur(mask, (1, kernel_length) if vertical else (kernel_length, 1))
    bands = cv2.threshold(blurred, 48, 1, cv2.THRESH_BINARY)[1]
    rows = []
    for contour in cv2.findContours(bands, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        area = cv2.contourArea(contour, oriented=True) * -(downscale**2)  # negative for a hole
        if area < size * size * 0.8:
            continue
        (x, y), (length, breadth), angle = cv2.minAreaRect(contour)
        if length < breadth:
            length, breadth, angle = breadth, length, angle + 90
        length, angle = (length + 1) * downscale, (angle + 45) % 180 - 45
        thickness = max(area / length + downscale, 0.8 * size, 4)  # Arabic merges only along its baseline
        if 0.3 * size <= breadth * downscale <= 3.3 * thickness and length >= 3 * thickness:
            rows.append(Row(x * downscale, y * downscale, length, thickness, angle))
    return [row for row in rows if abs(row.angle - 90 * vertical) < MAX_ROW_SKEW_DEGREES]


def score_straightness(rows: Iterable[Row]) -> float:
    """Score long, thin rows highest. Blurring across a page's lines gives short or thick bands."""
    return sum(row.length * min(row.length / row.thickness, 20) for row in rows)


def refine_angle(foreground: Foreground, angle: float) -> float:
    """Return the angle near `angle` at which the foreground falls into the sharpest rows. A tie goes to `angle`."""
    y, x = np.nonzero(foreground.mask)
    step = len(x) // SKEW_SAMPLE_PIXELS + 1

    def measure_sharpness(candidate: float) -> int:
        offsets = y[::step] * math.cos(math.radians(candidate)) - x[::step] * math.sin(math.radians(candidate))
        counts = np.bincount(((offsets - offsets.min(initial=0)) / 2).astype(int))
        return int(counts @ counts)

    return max((angle + tenths / 10 for tenths in sorted(range(-20, 21), key=abs)), key=measure_sharpness)


def compute_weighted_median(
    values: NDArray[np.generic] | list[float], weights: NDArray[np.generic] | list[float]
) -> float:
    return float(np.quantile(np.asarray(values, float), 0.5, weights=np.asarray(weights, float), method="inverted_cdf"))


def split_windows(row: Row) -> list[Row]:
    """Split `row` into windows of about fifteen letters."""
    count = max(1, round(row.length / (row.thickness * STRIP_HEIGHT_ROW_THICKNESSES * STRIP_WIDTH / STRIP_HEIGHT)))
    length, angle_radians = row.length / count, math.radians(row.angle)
    offsets = [(index + 0.5 - count / 2) * length for index in range(count)]
    cosine, sine = math.cos(angle_radians), math.sin(angle_radians)
    return [Row(row.x + offset * cosine, row.y + offset * sine, length, row.thickness, row.angle) for offset in offsets]


def crop_rotated(image: Pixels, x: float, y: float, width: float, height: float, angle: float) -> Pixels:
    """Return the rectangle centered on (`x`, `y`) and rotated by `angle`, as an axis-aligned image."""
    size = (max(1, round(width)), max(1, round(height)))
    matrix = cv2.getRotationMatrix2D((float(x), float(y)), angle, 1)
    matrix[:, 2] += (np.array(size) - 1) / 2 - (x, y)
    return np.asarray(cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE))


def extract_strip(foreground: Foreground, window: Row) -> Pixels:
    """Return `window` at the size and contrast that the script model expects."""
    height = window.thickness * STRIP_HEIGHT_ROW_THICKNESSES
    crop = crop_rotated(
        foreground.contrast, window.x, window.y, height * STRIP_WIDTH / STRIP_HEIGHT, height, window.angle
    )
    interpolation = cv2.INTER_AREA if height > 1.5 * STRIP_HEIGHT else cv2.INTER_LINEAR
    scaled = cv2.resize(crop, (STRIP_WIDTH, STRIP_HEIGHT), interpolation=interpolation)
    return np.asarray(cv2.convertScaleAbs(scaled, alpha=255 / max(MIN_CONTRAST_GRAY_LEVELS, int(scaled.max()))))
