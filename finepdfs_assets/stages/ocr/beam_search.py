"""Chooses among the characters that a recognizer finds possible, by how well each fits its neighbors."""

import math
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from finepdfs_assets.stages.ocr.character_model import ORDER, compute_cost

MAX_BEAM_SIZE = 6
MIN_RELATIVE_PROBABILITY = 0.003  # of a hypothesis, to the best one
MODEL_WEIGHT = 0.5  # the exponent of the character model's probabilities
TYPICAL_COST_NATS = 2.5  # refunded for each character, so that omitting one gains nothing

type Path = tuple[Path, int, int] | None
"""The earlier part, a frame, and the class at that frame."""


def search_classes(scores: np.ndarray, is_open: np.ndarray, class_texts: Sequence[str]) -> np.ndarray:
    """Return the class of each frame. It is the best of `scores`, except in the frames for which `is_open` is set.

    `class_texts` has the normalized text of each class, which is empty for the blank.
    """
    classes = scores.argmax(axis=1)
    choices = {frame: [(int(classes[frame]), 1.0)] for frame in _find_changes(classes, is_open)}
    open_frames = np.flatnonzero(is_open)
    ratios = scores[open_frames] / scores[open_frames].max(axis=1, keepdims=True)
    ratios[np.arange(len(ratios)), classes[open_frames]] = 0
    rows, indices = np.nonzero(ratios >= MIN_RELATIVE_PROBABILITY)
    for frame, index, ratio in zip(
        open_frames[rows].tolist(), indices.tolist(), ratios[rows, indices].tolist(), strict=True
    ):
        choices[frame].append((index, ratio))
    beam: list[tuple[float, str, int, Path]] = [(1.0, " ", -1, None)]
    for frame, frame_choices in choices.items():
        # Alignments that end in the same context and class are one hypothesis, with the path of the most probable.
        successors: dict[tuple[str, int], tuple[float, float, Path]] = {}
        is_contested = len(beam) > 1 or len(frame_choices) > 1
        for beam_probability, beam_context, last_class, path in beam:
            for index, class_probability in frame_choices:
                probability, context = beam_probability * class_probability, beam_context
                if probability < MIN_RELATIVE_PROBABILITY:
                    continue
                for character in class_texts[index] if index != last_class else "":
                    if is_contested:
                        probability *= math.exp(MODEL_WEIGHT * (TYPICAL_COST_NATS - compute_cost(context + character)))
                    context = (context + character)[1 - ORDER :]
                total, best, best_path = successors.get((context, index), (0, -1, None))
                if probability > best:
                    best, best_path = probability, (path, frame, index)
                successors[context, index] = total + probability, best, best_path
        top = max([total for total, _, _ in successors.values()])
        beam = [
            (total / top, context, index, path)
            for (context, index), (total, _, path) in successors.items()
            if total >= MIN_RELATIVE_PROBABILITY * top
        ]
        beam = sorted(beam, key=itemgetter(0))[-MAX_BEAM_SIZE:]
    path = beam[-1][3]
    while path:
        path, frame, classes[frame] = path
    return classes


def _find_changes(classes: np.ndarray, is_open: np.ndarray) -> list[int]:
    """Return the frames at which a hypothesis may change."""
    return np.flatnonzero(np.diff(classes, prepend=-1).astype(bool) | is_open | np.roll(is_open, 1)).tolist()
