"""Reads the uncertain words of a line again in the other scripts that it may contain."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from finepdfs_assets.stages.ocr.reading import Reading, join_readings, measure_column_contrasts, replace_words
from finepdfs_assets.stages.ocr.segmentation import Pixels

type Recognizer = Callable[[Pixels], Reading]

MIN_WORD_CONFIDENCE = 0.94  # below it, a word is uncertain
MIN_CHARACTER_PROBABILITY = 0.85  # a word with a less probable character is uncertain too
MIN_OTHER_SCRIPT_CONFIDENCE = 0.9
MIN_CONFIDENCE_GAIN = 0.015  # for another script to replace the line's own
MIN_GAP_LINE_HEIGHTS = 0.14  # between two words
# What the networks make of Latin letters: digits inside a word, or the Cyrillic letters that look Latin.
MISREAD_LATIN = re.compile(r"[α-ωа-џ][\d!{}][α-ωа-џ]|[α-ωа-џ]{3}\d|[ء-ي][\d)]+[ء-ي]|[ء-ي]{2}\d|\d[ء-ي]{2}")
LATIN_LOOKALIKE = re.compile("[іѕјһћђѓќ]|ё.{,2}$")
DISTINCTLY_LATIN = re.compile("[a-z][dfghijlqstvwz]|[dfghijlqstvwz][a-z]")  # no Cyrillic or Greek word looks like it
LATIN_RUN = re.compile("[A-Za-z]{3}")
AMBIGUOUS_LATIN = re.compile("[A-Z]?[a-z ]+[.,]?")


def read_other_scripts(line: Pixels, reading: Reading, recognizers: Sequence[Recognizer], is_latin: bool) -> Reading:
    """Return `reading`, which the first of `recognizers` made, with the words that another reads better."""

    def reread(image: Pixels, first: Reading) -> Reading:
        others = [recognize(image) for recognize in recognizers[1:]]
        best = _choose_reading(first, others)
        if is_latin or _score_words(best) >= MIN_WORD_CONFIDENCE or not any(map(_has_latin_letters, [first, *others])):
            return best
        parts = []
        for left, right in _split_at_gaps(image):  # alone, a Latin word may be legible to the line's own network too
            primary, *alternatives = (recognize(image[:, left:right]) for recognize in recognizers)
            word = _choose_reading(primary, alternatives)
            parts += [Reading([" "], np.ones(1), np.array([left])), word.shift_positions(left)]
        words = join_readings(parts[1:])
        has_latin_word = DISTINCTLY_LATIN.search(words.text)
        return words if has_latin_word and _score_words(words) > _score_words(best) + MIN_CONFIDENCE_GAIN else best

    def is_uncertain(word: Reading) -> bool:
        may_be_latin = LATIN_LOOKALIKE.search(word.text) or (not is_latin and DISTINCTLY_LATIN.search(word.text))
        is_unsure = _score_words(word) < MIN_WORD_CONFIDENCE or word.probabilities.min() < MIN_CHARACTER_PROBABILITY
        return bool(is_unsure or may_be_latin)

    return replace_words(line, reading, reading.find_spaces(), is_uncertain, reread)


def _choose_reading(first: Reading, others: Sequence[Reading]) -> Reading:
    others = [
        other
        for other in others
        if other.confidence >= MIN_OTHER_SCRIPT_CONFIDENCE and len(other.text) >= len(first.text) / 3
    ]
    best = max(others, key=_score_alternative, default=first)
    return best if _score_alternative(best) > _score_words(first) + MIN_CONFIDENCE_GAIN else first


def _has_latin_letters(words: Reading) -> bool:
    """Return whether `words` have a run of confident Latin letters, so that a part of them may be a Latin word."""
    is_confident = words.probabilities >= MIN_OTHER_SCRIPT_CONFIDENCE
    return bool(LATIN_RUN.search("".join(np.where(is_confident, words.characters, " ")))) if words.text else False


def _score_words(words: Reading) -> float:
    """Return the confidence of `words`, adjusted for what a recognizer makes of letters that it lacks."""
    return words.confidence - 0.15 * bool(MISREAD_LATIN.search(words.text))


def _score_alternative(words: Reading) -> float:
    """Return the score of `words` as a replacement. Latin letters count for more if no other script resembles them."""
    if DISTINCTLY_LATIN.search(words.text):
        return _score_words(words) + 0.04 * (words.confidence > 0.97)
    return _score_words(words) - 0.05 * bool(AMBIGUOUS_LATIN.fullmatch(words.text))


def _split_at_gaps(image: Pixels) -> list[tuple[int, int]]:
    """Return the left and right edges of the words in `image`. A recognizer skips the spaces around foreign words."""
    contrasts = measure_column_contrasts(image)
    ink_columns = np.flatnonzero(contrasts > contrasts.max() / 3)
    gaps = np.flatnonzero(np.diff(ink_columns) > MIN_GAP_LINE_HEIGHTS * image.shape[0])
    return list(pairwise([0, *((ink_columns[gaps] + ink_columns[gaps + 1]) // 2).tolist(), image.shape[1]]))
