"""Runs the bundled line recognizers: Tesseract's networks, which `training/ocr_tesseract_models.py` converts."""

import json
import unicodedata
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from finepdfs_assets.inference.onnx import load_onnx
from finepdfs_assets.stages.ocr.beam_search import search_classes
from finepdfs_assets.stages.ocr.character_model import normalize_characters
from finepdfs_assets.stages.ocr.ctc import collapse_frames
from finepdfs_assets.stages.ocr.reading import Reading
from finepdfs_assets.stages.ocr.segmentation import MIN_CONTRAST_GRAY_LEVELS, Pixels

MODEL_DIRECTORY = Path(__file__).with_name("recognizers")
MAX_INPUT_WIDTH_PIXELS = 12_000
MAX_CLASSES_PER_CHARACTER = 4
MIN_CERTAIN_PROBABILITY = 0.98  # below it, the character model helps to choose a character
ROUND_LETTERS = str.maketrans("0οо", "ooo")  # a digit, Greek and Cyrillic
MAX_REPEAT_FRAMES, MAX_REPEAT_PROBABILITY = 2, 0.9  # of two variants of a letter that are one glyph


@cache
def _load_characters(model: str) -> dict[tuple[int, ...], str]:
    metadata = load_onnx(MODEL_DIRECTORY / f"{model}.onnx").get_modelmeta().custom_metadata_map
    return {tuple(classes): text for classes, text in reversed(json.loads(metadata["characters"]))}


@cache
def _get_blank_class(model: str) -> int:
    return max(classes[0] for classes, text in _load_characters(model).items() if not text)


@cache
def _load_class_texts(model: str) -> list[str]:
    """Return the text of each class for the character model. A syllable's classes are its letters."""
    texts = [""] * load_onnx(MODEL_DIRECTORY / f"{model}.onnx").get_outputs()[0].shape[1]
    for classes, text in sorted(_load_characters(model).items(), key=lambda item: -len(item[0])):
        letters = normalize_characters(text)
        for index, letter in zip(classes, letters if len(classes) > 1 else [letters], strict=False):
            texts[index] = letter
    return texts


def read_line(line: Pixels, model: str, width_scale: float) -> Reading:
    """Recognize the image of one line, condensed by `width_scale`. The cost is proportional to the width."""
    session = load_onnx(MODEL_DIRECTORY / f"{model}.onnx")
    zoom = (height := session.get_inputs()[0].shape[2]) / line.shape[0]
    width = int(np.clip(line.shape[1] * zoom * width_scale, 9, MAX_INPUT_WIDTH_PIXELS))
    scaled = cv2.resize(line, (width, height), interpolation=cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_LINEAR)
    [scores] = session.run(None, {"line": 1 - 2 * _measure_ink(np.asarray(scaled))[None, None]})
    best_classes, blank = scores.argmax(axis=1), _get_blank_class(model)
    frames, peaks = _find_characters(scores, best_classes, blank)
    if (is_uncertain := peaks < MIN_CERTAIN_PROBABILITY).any():
        # The frames of each uncertain character, and those of the character before it.
        following = np.searchsorted(frames, np.arange(len(scores)), "right")
        is_open = is_uncertain[(following - 1).clip(0)] | is_uncertain[following.clip(max=len(frames) - 1)]
        best_classes = search_classes(scores, is_open, _load_class_texts(model))
        frames, peaks = _find_characters(scores, best_classes, blank)
    classes, texts = tuple(best_classes[frames].tolist()), _load_characters(model)
    characters, starts, start = [], [], 0
    while start < len(classes):
        length = next((n for n in range(MAX_CLASSES_PER_CHARACTER, 1, -1) if classes[start : start + n] in texts), 1)
        characters.append(texts.get(classes[start : start + length], ""))
        starts.append(start)
        start += length
    probabilities = np.minimum.reduceat(peaks, starts) if starts else peaks
    kept = _find_distinct_characters(characters, frames[starts].tolist(), probabilities.tolist())
    positions = (frames[starts][kept] + 0.5) * line.shape[1] / len(scores)
    return Reading([characters[index] for index in kept], probabilities[kept], positions)


def _find_characters(scores: np.ndarray, classes: np.ndarray, blank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first frame and the probability of each character in `classes`.

    The probability is lower before blank frames in which the network suspects another character.
    """
    steps = np.arange(len(scores))
    frames, peaks = collapse_frames(classes, scores.max(axis=1), blank)
    if not len(frames):
        return frames, peaks
    previous = (np.searchsorted(frames, steps, "right") - 1).clip(0)
    following = (previous + 1).clip(max=len(frames) - 1)
    explained = scores[:, blank] + scores[steps, classes[frames[previous]]] + scores[steps, classes[frames[following]]]
    certainties = np.where(classes == blank, explained, 1)
    return frames, np.minimum(peaks, np.minimum.reduceat(certainties, frames))


def _find_distinct_characters(characters: list[str], frames: list[int], probabilities: list[float]) -> list[int]:
    """Return the indices of `characters` without second readings of one glyph, as in "Cchannel", "υὑπό" or "Το0"."""
    kept: list[int] = []
    for index, character in enumerate(characters):
        if kept and frames[index] - frames[previous := kept[-1]] <= MAX_REPEAT_FRAMES:
            is_variant = character != characters[previous] and _get_base_shape(character) == _get_base_shape(
                characters[previous]
            )
            if is_variant and min(probabilities[index], probabilities[previous]) < MAX_REPEAT_PROBABILITY:
                kept[-1] = max(previous, index, key=probabilities.__getitem__)
                continue
        kept.append(index)
    return kept


@cache
def _get_base_shape(character: str) -> str:
    return unicodedata.normalize("NFKD", character)[:1].lower().translate(ROUND_LETTERS)


def _measure_ink(line: Pixels) -> np.ndarray:
    """Return `line` with the background at 0 and the ink at 1, whether the ink is darker or lighter."""
    cumulative_counts = np.bincount(line.ravel(), minlength=256).cumsum()
    darkest, dark, light, lightest = np.searchsorted(
        cumulative_counts, line.size * np.array([0.004, 0.35, 0.65, 0.996])
    )
    margin = np.median(np.concatenate([line[[1, -2]].ravel(), line[:, [0, -1]].ravel()]))
    is_inverted = margin - darkest < (lightest - margin) / 2
    background, contrast = (dark, lightest - dark) if is_inverted else (light, light - darkest)
    levels = (np.arange(256) - background) / max(float(contrast), MIN_CONTRAST_GRAY_LEVELS) * (1 if is_inverted else -1)
    return cv2.LUT(line, levels.clip(0, 1).astype(np.float32))
