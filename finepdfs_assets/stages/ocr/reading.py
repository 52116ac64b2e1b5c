"""What a recognizer reads in the image of a line, and the replacement of its uncertain words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from finepdfs_assets.stages.ocr.segmentation import Pixels


@dataclass(frozen=True, slots=True)
class Reading:
    characters: list[str]  # from left to right, also in Arabic and Hebrew
    probabilities: np.ndarray
    positions: np.ndarray  # in pixels from the left edge of the image

    @property
    def text(self) -> str:
        return "".join(self.characters).strip()

    @property
    def confidence(self) -> float:
        """The mean probability of the characters."""
        return float(self.probabilities.mean()) if self.characters else 0.0

    def find_spaces(self) -> list[int]:
        return [index for index, character in enumerate(self.characters) if character == " "]

    def slice_characters(self, start: int, end: int | None) -> Reading:
        return Reading(self.characters[start:end], self.probabilities[start:end], self.positions[start:end])

    def shift_positions(self, offset: float) -> Reading:
        return replace(self, positions=self.positions + offset)


def join_readings(parts: Sequence[Reading]) -> Reading:
    return Reading(
        [character for part in parts for character in part.characters],
        np.concatenate([part.probabilities for part in parts]),
        np.concatenate([part.positions for part in parts]),
    )


def replace_words(
    line: Pixels,
    reading: Reading,
    spaces: Sequence[int],
    is_uncertain: Callable[[Reading], bool],
    reread: Callable[[Pixels, Reading], Reading],
) -> Reading:
    """Replace each run of uncertain words between `spaces` by `reread(image of the run, its first reading)`."""
    spans: list[list[int]] = []
    for space, end in pairwise([-1, *spaces, len(reading.characters)]):
        if (word := reading.slice_characters(space + 1, end)).text and is_uncertain(word):
            if spans and spans[-1][1] == space:
                spans[-1][1] = end
            else:
                spans.append([space + 1, end])
    parts, previous_end = [], 0
    for start, end in spans:
        left, right = _find_gap(line, reading, start - 1), _find_gap(line, reading, end)
        if right > left:
            words = reread(line[:, left:right], reading.slice_characters(start, end).shift_positions(-left))
            parts += [reading.slice_characters(previous_end, start), words.shift_positions(left)]
            previous_end = end
    return join_readings([*parts, reading.slice_characters(previous_end, None)]) if parts else reading


def measure_column_contrasts(line: Pixels) -> np.ndarray:
    """Return the contrast of each column, without the margins, into which other lines may reach."""
    margin = line.shape[0] // 6
    return np.ptp(line[margin : line.shape[0] - margin], axis=0)


def _find_gap(line: Pixels, reading: Reading, space_index: int) -> int:
    """Return the column in the middle of the space at `space_index`, or the edge of `line` if that is out of range."""
    if not 0 < space_index < len(reading.characters) - 1:
        return 0 if space_index <= 0 else line.shape[1]
    left, right = sorted(reading.positions[[space_index - 1, space_index + 1]].astype(int))
    window = line.shape[0] // 4 + 1
    start = max(0, min(left, line.shape[1] - 1) - window)
    contrasts = measure_column_contrasts(line[:, start : right + window])
    return int(start + np.convolve(contrasts, np.ones(window), "valid").argmin() + window // 2)
