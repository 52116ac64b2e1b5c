"""Chooses a character for each glyph of a font that follows no known encoding, from its shape and its neighbours."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.stages.extract.glyph_identity.shape_model import OTHER, load_shape_model
from finepdfs_assets.stages.extract.salvage.encodings import PROSE_PUNCTUATION

Guess = tuple[str, float]  # a label and its probability
Words = Sequence[Sequence[int]]  # the codes of each word

# How likely each kind of label is in a Latin, a Cyrillic, a Greek and a math font, to tell `o` from `о`, `ο` and `○`.
_PRIORS = {
    "ASCII": (1, 0.03, 0.03, 0.5),
    "LATIN": (0.5, 0.002, 0.002, 0.01),
    "CYRILLIC": (0, 3, 0, 0),
    "GREEK": (0.02, 0.005, 3, 1),
    "SYMBOL": (0.03, 0.03, 0.03, 1),
    "PUNCTUATION": (1, 1, 1, 1),
}
SCRIPT_PENALTIES = (0, 6, 6, 1)  # in units of log probability
MIN_EXPLAINED_PROBABILITY = 0.05  # a glyph of another script gets no confidence for lack of rivals


@cache
def _build_priors() -> NDArray[np.float32]:
    """Return a row of weights for each kind of font, with a column for each label."""

    def get_kind(label: str) -> str:
        if not label.isalpha():
            return "PUNCTUATION" if label.isascii() or label in PROSE_PUNCTUATION else "SYMBOL"
        script = "ASCII" if label.isascii() else unicodedata.name(label).split()[0]
        return script if script in _PRIORS else "SYMBOL"

    return np.array([_PRIORS[get_kind(label)] for label in load_shape_model().labels], np.float32).T


def compute_posteriors(probabilities: NDArray[np.float32], stated_texts: Sequence[str]) -> NDArray[np.float32]:
    """Weigh the labels of each glyph, given that all are in one script, like the font's `stated_texts`."""
    priors, model = _build_priors(), load_shape_model()
    weighted = probabilities * priors[:, None, :]
    scores = np.log(weighted.sum(axis=2) + 1e-4).sum(axis=1) - SCRIPT_PENALTIES
    scores += np.log(priors[:, [model.get_index(text) for text in stated_texts]].clip(1e-3, 1)).sum(axis=1)
    posteriors = weighted[scores.argmax()]
    return posteriors / np.maximum(posteriors.sum(axis=1, keepdims=True), MIN_EXPLAINED_PROBABILITY)


def select_guess(posteriors: NDArray[np.float32]) -> Guess:
    label = load_shape_model().labels[index := int(posteriors.argmax())]
    return label, float(posteriors[index]) if label != OTHER else 0


LOWER, UPPER, DIGIT, STOP, PUNCTUATION, SYMBOL, SPACE = range(7)
# The log probability of each kind of character (column) after another (row), relative to the usual ones.
_TRANSITIONS: NDArray[np.float64] = np.array(
    [
        [0, -4, -3, -0.5, -0.5, -3, 0],
        [0, -0.5, -2, -1, -1, -3, -1],
        [-2.5, -2.5, 0, 0, 0, -1, 0],
        [-2, -2, 0, -1, 0, -3, 0],
        [0, 0, 0, -1, -1, -2, 0],
        [-2, -2, -1, -2, -2, -1, 0],
        [0, -0.15, -1, -3, -1, -2, 0],
    ]
)
BOUNDARY_CODE = -1  # before and after each word
MAX_EVIDENCE_COUNT = 6  # of a glyph's occurrences, which are not independent
DUPLICATE_PROBABILITY = 0.02  # that a font has a second glyph for a character
MIN_RIVAL_PROBABILITY = 0.005


def _get_kind(label: str) -> int:
    if label.isalnum():
        return DIGIT if label.isdigit() else UPPER if label[0].isupper() else LOWER
    return STOP if label in ".,;:!?" else PUNCTUATION if label in f"-/()[]'\"{PROSE_PUNCTUATION}" else SYMBOL


@cache
def _list_label_kinds() -> list[int]:
    return [_get_kind(label) if label != OTHER else SYMBOL for label in load_shape_model().labels]


def guess_in_context(posteriors: Mapping[int, NDArray[np.float32]], words: Words) -> dict[int, Guess]:
    """Tell glyphs that look alike, such as `l`, `I` and `1`, by the kinds of their neighbours in `words`."""
    indices, label_kinds = load_shape_model().indices, _list_label_kinds()
    pair_counts = Counter(pair for word in words for pair in pairwise([BOUNDARY_CODE, *word, BOUNDARY_CODE]))
    guesses = {code: select_guess(row) for code, row in posteriors.items()}
    used_codes = guesses.keys() & {code for code, _ in pair_counts}
    ambiguous_codes = [code for code in used_codes if guesses[code][1] < 1 - MIN_RIVAL_PROBABILITY]
    for code in 2 * sorted(ambiguous_codes, key=lambda code: (-guesses[code][1], code)):
        kinds = {other: label_kinds[indices[label]] for other, (label, _) in guesses.items() if label != OTHER}
        row = posteriors[code]
        weights = row * np.exp(_score_kinds(code, pair_counts, kinds)[label_kinds]) * (row >= MIN_RIVAL_PROBABILITY)
        for other in used_codes:
            label, confidence = guesses[other]
            if posteriors[other][index := indices[label]] > row[index]:
                weights[index] *= max(1 - confidence, DUPLICATE_PROBABILITY)
        guesses[code] = select_guess(weights * row.sum() / max(weights.sum(), 1e-30))
    return guesses


def _score_kinds(code: int, pair_counts: Counter[tuple[int, int]], kinds: Mapping[int, int]) -> NDArray[np.float64]:
    """Return the log probability, relative to the best, of each kind for `code` among neighbours of the `kinds`."""
    evidence, occurrence_count = np.zeros(len(_TRANSITIONS)), 0
    for (left, right), count in pair_counts.items():
        if left == code:
            evidence += count * (_TRANSITIONS.diagonal() if right == code else _TRANSITIONS[:, kinds.get(right, SPACE)])
            occurrence_count += count
        elif right == code:
            evidence += count * _TRANSITIONS[kinds.get(left, SPACE)]
    return (evidence - evidence.max()) * min(1, MAX_EVIDENCE_COUNT / occurrence_count)
