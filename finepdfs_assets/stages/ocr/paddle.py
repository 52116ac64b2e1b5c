"""Runs the PP-OCR line detector and recognizer that ship in RapidOCR's wheel.

RapidOCR's own pipeline detects at 2,000 pixels, pads lines into batches and orients each line with a third model.
On a deskewed page whose x-height is known, none of that is needed.
"""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np

from finepdfs_assets.inference.onnx import load_onnx
from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.stages.ocr.ctc import collapse_frames
from finepdfs_assets.stages.ocr.reading import Reading
from finepdfs_assets.stages.ocr.segmentation import Pixels, crop_rotated

DETECTOR_X_HEIGHT_PIXELS = 6.0
DETECTOR_SIDE_RANGE_PIXELS = (480, 1920)
MIN_PIXEL_PROBABILITY, MIN_BOX_PROBABILITY = 0.3, 0.45
CONVERTED_RECOGNIZER_PATH = Path(__file__).with_name("recognizers") / "PP-OCRv6.onnx"
LINE_HEIGHT_PIXELS = 48
WIDTH_SCALE = 0.82  # condensed letters cost no accuracy
RETRY_WIDTH_FACTOR = 1.4
MAX_CHARACTERS_PER_STEP = 0.74  # of the recognizer's output; above it, characters are skipped
RETRY_CONFIDENCE_RANGE = (0.6, 0.94)  # in which a second, wider pass may do better
MIN_SPACE_CONFIDENCE = 0.95


@dataclass(frozen=True, slots=True)
class RotatedBox:
    x: float  # the center
    y: float
    width: float
    height: float
    angle: float

    @property
    def is_vertical(self) -> bool:
        return self.height > 2 * self.width

    @property
    def bounds(self) -> Box:
        """The extent of the box without its rotation."""
        return self.x - self.width / 2, self.y - self.height / 2, self.x + self.width / 2, self.y + self.height / 2


@dataclass(frozen=True, slots=True)
class Recognizer:
    """A model, and the size at which it gets a line. Its cost is proportional to that area."""

    path: Path
    line_height: int  # in pixels
    width_scale: float  # the factor by which a long line is condensed
    short_width_scale: float


@cache
def locate_model(kind: str) -> Path:
    return Path(str(distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{kind}_small.onnx")))


@cache
def _load_alphabet(path: Path) -> list[str]:
    return ["", *load_onnx(path).get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


def _run_model(path: Path, image: Pixels, width: int, height: int) -> np.ndarray:
    interpolation = cv2.INTER_AREA if height < 0.7 * image.shape[0] else cv2.INTER_LINEAR
    scaled = cv2.resize(image, (width, height), interpolation=interpolation).astype(np.float32) / 127.5 - 1
    return load_onnx(path).run(None, {"x": np.repeat(scaled[None, None], 3, axis=1)})[0][0]


def detect_lines(image: Pixels, x_height: float, page_side: int = 0) -> list[RotatedBox]:
    """Return the text lines of a deskewed page, or of a part of one whose longer side is `page_side` pixels."""
    side = page_side or max(image.shape)
    scale = np.clip(side * DETECTOR_X_HEIGHT_PIXELS / x_height, *DETECTOR_SIDE_RANGE_PIXELS) / side
    height, width = (max(1, round(extent * scale / 32)) * 32 for extent in image.shape)
    probabilities = _run_model(locate_model("det"), image, width, height)[0]
    cores = cv2.dilate((probabilities > MIN_PIXEL_PROBABILITY).astype(np.uint8), np.ones((2, 2), np.uint8))
    zoom = np.array([image.shape[1] / width, image.shape[0] / height], np.float32)
    boxes = []
    for contour in cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, box_width, box_height = cv2.boundingRect(contour)
        area = np.s_[top : top + box_height, left : left + box_width]
        if min(box_width, box_height) < 3 or probabilities[area][cores[area] > 0].mean() < MIN_BOX_PROBABILITY:
            continue
        (x, y), (w, h), angle = cv2.minAreaRect(contour.astype(np.float32) * zoom)
        quarter_turns = round(angle / 90)
        w, h, angle = (h, w, angle - 90 * quarter_turns) if quarter_turns % 2 else (w, h, angle - 90 * quarter_turns)
        margin = 2 * 1.6 * w * h / (2 * (w + h))  # the detector marks a line's core, shrunk by area over perimeter
        boxes.append(RotatedBox(x, y, w + margin, h + margin, angle))
    return boxes


def recognize_line(image: Pixels, box: RotatedBox) -> Reading:
    line = crop_rotated(image, box.x, box.y, box.width, box.height, box.angle)
    return recognize_image(
        np.rot90(line) if box.is_vertical else line, Recognizer(locate_model("rec"), LINE_HEIGHT_PIXELS, WIDTH_SCALE, 1)
    )


def recognize_image(line: Pixels, recognizer: Recognizer) -> Reading:
    if line.shape[1] < 6 * line.shape[0]:
        return _decode_line(line, recognizer, recognizer.short_width_scale)[0]
    reading, characters_per_step = _decode_line(line, recognizer, recognizer.width_scale)
    min_confidence, max_confidence = RETRY_CONFIDENCE_RANGE
    if characters_per_step > MAX_CHARACTERS_PER_STEP or min_confidence < reading.confidence < max_confidence:
        candidates = reading, _decode_line(line, recognizer, recognizer.width_scale * RETRY_WIDTH_FACTOR)[0]
        return max(candidates, key=lambda candidate: candidate.confidence * len(candidate.text))
    return reading


def _decode_line(line: Pixels, recognizer: Recognizer, width_scale: float) -> tuple[Reading, float]:
    """Return the reading, and its number of characters for each step of the output."""
    width = int(np.clip(recognizer.line_height * width_scale * line.shape[1] / line.shape[0], 16, 8000))
    probabilities = _run_model(recognizer.path, line, width, recognizer.line_height)
    best_indices = probabilities.argmax(axis=1)
    steps, confidences = collapse_frames(best_indices, probabilities[np.arange(len(best_indices)), best_indices])
    letters = [_load_alphabet(recognizer.path)[index] for index in best_indices[steps]]
    kept = [
        index
        for index, letter in enumerate(letters)
        if letter != " " or confidences[index] > MIN_SPACE_CONFIDENCE or not _has_constant_pitch(steps, index)
    ]
    positions = (steps[kept] + 0.5) * line.shape[1] / len(best_indices)
    return Reading([letters[index] for index in kept], confidences[kept], positions), len(steps) / len(best_indices)


def _has_constant_pitch(steps: np.ndarray, space_index: int) -> bool:
    """Return whether the letters around a space have a constant pitch.

    In a monospaced font, the padding of a narrow letter resembles a space.
    """
    if not 3 <= space_index < len(steps) - 1:
        return False
    pitches, gap = np.diff(steps[space_index - 3 : space_index]), steps[space_index + 1] - steps[space_index - 1]
    return bool(pitches.min() >= 2 and gap <= pitches.mean() + 1)
