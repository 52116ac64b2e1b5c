"""Greedy decoding of a recognizer's frames (connectionist temporal classification)."""

import numpy as np


def collapse_frames(classes: np.ndarray, probabilities: np.ndarray, blank: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return the first frame and the peak probability of each character. It may last several frames."""
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    is_character = classes[starts] != blank
    return starts[is_character], np.maximum.reduceat(probabilities, starts)[is_character]
