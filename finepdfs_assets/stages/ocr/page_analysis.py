"""Analyzes a page before OCR: whether it has text, how much, in which orientation, and in which script."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from finepdfs_assets.inference.logits import softmax
from finepdfs_assets.inference.onnx import load_onnx
from finepdfs_assets.stages.ocr import paddle
from finepdfs_assets.stages.ocr.scripts import SCRIPTS
from finepdfs_assets.stages.ocr.segmentation import (
    Foreground,
    Pixels,
    Row,
    compute_weighted_median,
    crop_rotated,
    extract_strip,
    find_foreground,
    find_rows,
    refine_angle,
    score_straightness,
    split_windows,
)

MODEL_PATH = Path(__file__).with_name("scripts.onnx")
MAX_WINDOW_COUNT = 400
MIN_UNSUPPORTED_PROBABILITY = 0.85  # for one window
MIN_UNSUPPORTED_FRACTION = 0.12  # of a page's words; less is a quotation, or an error of the script model
MIN_EXTENDED_LATIN_FRACTION = 0.22
SPARSE_PAGE_CHARACTERS = 100  # a page with fewer may be analyzed again with the line detector
MIN_MEDIAN_CONFIDENCE = 0.6  # of a page's windows; below it they may be dust
MIN_SKEW_DEGREES = 0.1
MIN_SKEW_ROW_CHARACTERS = 25  # the angles of shorter rows, as in tables, are imprecise


@dataclass(frozen=True)
class PageAnalysis:
    character_count: int = 0  # an estimate; 0 if the page is blank or has only specks
    component_count: int = 0
    angle: float = 0.0  # clockwise rotation of the text, in degrees
    x_height: float = 12.0  # in pixels
    windows: tuple[Row, ...] = ()  # the sampled segments of the text rows
    probabilities: np.ndarray = field(default_factory=lambda: np.zeros((0, len(SCRIPTS))))
    """Indexed by window and script. The remainder to 1 is the probability that the window has only digits."""
    shape: tuple[int, ...] = (0, 0)  # of the image

    def locate_windows(self, deskewed_shape: tuple[int, ...]) -> np.ndarray:
        """Return the centers of the windows on the deskewed page."""
        centers = np.array([(window.x, window.y) for window in self.windows]).reshape(-1, 2)
        rotation = cv2.getRotationMatrix2D((0, 0), self.angle, 1)[:, :2]
        return (centers - np.array(self.shape[::-1]) / 2) @ rotation.T + np.array(deskewed_shape[::-1]) / 2

    def compute_script_fractions(self) -> Counter[str]:
        """Return each script's fraction of the words."""
        votes = _estimate_character_counts(self.windows) @ self.probabilities
        return Counter(dict(zip(SCRIPTS, votes / max(votes.sum(), 1e-9), strict=True)))

    def find_unsupported_script(self, supported_scripts: Collection[str]) -> str | None:
        """Return the script that prevents an engine with `supported_scripts` from reading the page, if any."""
        mask = self._compute_unsupported_mask(supported_scripts)
        letter_counts = _estimate_character_counts(self.windows) * self.probabilities.sum(axis=1)
        min_fraction = MIN_UNSUPPORTED_FRACTION if mask.sum() > 2 else 0.5
        has_enough_windows = mask.sum() >= len(mask) / 25  # fewer are misclassified cells in a numeric table
        if has_enough_windows and letter_counts[mask].sum() > letter_counts.sum() * min_fraction:
            votes = zip(letter_counts[mask] @ self.probabilities[mask], SCRIPTS, strict=True)
            return max(vote for vote in votes if vote[1] not in supported_scripts)[1]
        # If one word in five has an ɛ or an ọ, few windows are confident, but all favor the same script.
        fractions = self.compute_script_fractions()
        extended = {script: fractions[script] for script in ("Latx", "Viet") if script not in supported_scripts}
        if letter_counts.sum() > 2 * SPARSE_PAGE_CHARACTERS and sum(extended.values()) > MIN_EXTENDED_LATIN_FRACTION:
            return max(extended, key=extended.__getitem__)
        return None

    def find_unsupported_windows(self, supported_scripts: Collection[str]) -> list[Row]:
        """Return the runs of windows in other scripts, such as quotations. A single window may be misclassified."""
        mask = [False, *self._compute_unsupported_mask(supported_scripts), False]
        return [
            window
            for index, window in enumerate(self.windows, 1)
            if mask[index] and (mask[index - 1] or mask[index + 1])
        ]

    def _compute_unsupported_mask(self, supported_scripts: Collection[str]) -> np.ndarray:
        columns = [script not in supported_scripts for script in SCRIPTS]
        return self.probabilities[:, columns].sum(axis=1) > MIN_UNSUPPORTED_PROBABILITY


def analyze_page(image: Pixels, window_count: int = MAX_WINDOW_COUNT) -> PageAnalysis:
    """Classify up to `window_count` windows of the page's rows."""
    foreground = find_foreground(image)
    analysis, straightness = _classify_rows(foreground, find_rows(foreground), window_count)
    # Han may be vertical. In other scripts, horizontal rows that cover the foreground rule that out.
    if (
        analysis.character_count < foreground.component_count * 0.8
        or analysis.compute_script_fractions()["Hani"] > 0.1
        or analysis.character_count < SPARSE_PAGE_CHARACTERS
    ):
        vertical_rows = find_rows(foreground, vertical=True)
        if score_straightness(vertical_rows) > straightness:
            vertical_analysis, vertical_straightness = _classify_rows(foreground, vertical_rows, window_count)
            if vertical_straightness > straightness:
                analysis = vertical_analysis
    # Rows are missed among pictures and in hairline or blurred print, and fine dust forms rows of no known script.
    may_miss_rows = analysis.character_count < SPARSE_PAGE_CHARACTERS and (
        foreground.has_pictures or foreground.component_count > 3 * analysis.character_count + 3
    )
    confidences = np.maximum(analysis.probabilities.max(axis=1), 1 - analysis.probabilities.sum(axis=1))
    is_dust = bool(analysis.windows) and np.median(confidences) < MIN_MEDIAN_CONFIDENCE
    return _analyze_with_detector(image, foreground, analysis, window_count) if may_miss_rows or is_dust else analysis


def count_characters(foreground: Foreground, rows: Iterable[Row], window_count: int) -> int:
    """Estimate the characters in `rows`, from `window_count` windows that are classified as text or noise."""
    return _classify_rows(foreground, rows, window_count)[0].character_count


def _analyze_with_detector(
    image: Pixels, foreground: Foreground, analysis: PageAnalysis, window_count: int
) -> PageAnalysis:
    """Locate the text with PP-OCR's line detector, which is slower and more accurate than `find_rows`."""
    rows = [_convert_to_row(box) for box in paddle.detect_lines(image, 12 * max(image.shape) / 2000)]
    rows = [row for row in rows if row.length > 4 * row.thickness]
    if not rows:
        return PageAnalysis()
    detector_analysis = _classify_rows(foreground, rows, window_count)[0]
    character_count = _estimate_character_counts(rows).sum()
    if not detector_analysis.character_count and character_count >= SPARSE_PAGE_CHARACTERS:
        return PageAnalysis(round(character_count), foreground.component_count)
    return max(analysis, detector_analysis, key=lambda candidate: candidate.character_count)


def _convert_to_row(box: paddle.RotatedBox) -> Row:
    if box.height > box.width:
        return Row(box.x, box.y, box.height, box.width / 2.6, box.angle + 90)
    return Row(box.x, box.y, box.width, box.height / 2.6, box.angle)


def _classify_rows(foreground: Foreground, rows: Iterable[Row], window_count: int) -> tuple[PageAnalysis, float]:
    """Return the analysis of a page whose text is in `rows`, and the straightness of those that contain text."""
    segments = [(row, window) for row in sorted(rows, key=lambda row: row.y) for window in split_windows(row)]
    if not segments:
        return PageAnalysis(), 0
    sample = [segments[index] for index in np.unique(np.linspace(0, len(segments) - 1, window_count).astype(int))]
    strips = np.stack([extract_strip(foreground, window) for _, window in sample])
    logits = load_onnx(MODEL_PATH).run(None, {"strips": strips})[0]
    probabilities = softmax(logits[:, :-1])
    noise = probabilities[:, -1]
    is_text = noise < (0.5 if np.median(noise) < 0.5 else 0.02)  # on a noisy page, some noise resembles text
    is_text &= ((strips.max(axis=2) > 100) & (strips.mean(axis=2) < 200)).sum(axis=1) > 8  # excludes rules and bars
    text_segments = [segment for segment, has_text in zip(sample, is_text, strict=True) if has_text]
    if not text_segments:
        return PageAnalysis(), 0
    windows, scale = tuple(window for _, window in text_segments), len(segments) / len(sample)
    character_counts = _estimate_character_counts(windows)
    is_upside_down = np.average(np.clip(logits[is_text, -1], -4, 4), weights=character_counts) > 0
    median_angle = compute_weighted_median([window.angle for window in windows], character_counts)
    if (
        compute_weighted_median([row.length / row.thickness for row, _ in text_segments], character_counts)
        < MIN_SKEW_ROW_CHARACTERS
    ):
        median_angle = refine_angle(foreground, median_angle)
    analysis = PageAnalysis(
        character_count=round(character_counts.sum() * scale),
        component_count=foreground.component_count,
        angle=median_angle + 180 * bool(is_upside_down),
        x_height=compute_weighted_median([window.thickness for window in windows], character_counts),
        windows=windows,
        probabilities=probabilities[is_text, : len(SCRIPTS)] / (1 - noise[is_text, None]),
        shape=foreground.mask.shape,
    )
    return analysis, scale * sum(
        score_straightness([row]) * window.length / row.length for row, window in text_segments
    )


def _estimate_character_counts(rows: Iterable[Row]) -> np.ndarray:
    return np.array([row.length / row.thickness for row in rows])


def erase_windows(image: Pixels, windows: Collection[Row]) -> Pixels:
    """Return a copy of `image` in which `windows` are filled with the background."""
    erased, background = image.copy(), float(np.median(image[::8, ::8]))
    for window in windows:
        size = (window.length + window.thickness, window.thickness * 2)
        cv2.fillConvexPoly(
            erased, cv2.boxPoints(((window.x, window.y), size, window.angle)).astype(np.int32), background
        )
    return erased


def deskew_page(image: Pixels, angle: float) -> Pixels:
    """Return `image` upright and without skew, enlarged so that its corners are kept."""
    quarter_turns = round(angle / 90)
    upright, skew = np.ascontiguousarray(np.rot90(image, quarter_turns)), angle - 90 * quarter_turns
    if abs(skew) < MIN_SKEW_DEGREES:
        return upright
    (height, width), sine, cosine = upright.shape, abs(np.sin(np.radians(skew))), np.cos(np.radians(skew))
    return crop_rotated(
        upright, width / 2, height / 2, width * cosine + height * sine, height * cosine + width * sine, skew
    )
