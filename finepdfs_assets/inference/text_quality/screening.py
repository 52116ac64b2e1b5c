"""Recognizes plainly intact text at a fraction of the model's cost.

Nearly all damage makes words that are unknown, or short and rare, or puts capitals and symbols where prose has none.
The model finds no damage in a text that has few of these.
"""

import numpy as np

from finepdfs_assets.inference.letters import CharacterKind, load_letter_model
from finepdfs_assets.inference.text_quality.lexicon import FALLBACK_LANGUAGE, Lexicon, mark_tier
from finepdfs_assets.inference.text_quality.words import Words

MAX_SUSPECT_FRACTION = 0.12  # of the words
MAX_LINES_PER_WORD = 0.25  # more may be prose with a line for each word
MAX_FRAGMENT_LETTERS = 3  # nearly any string of this length is in the lexicon, but not among its frequent words


def measure_suspect_fraction(sample: str, lexicon: Lexicon) -> float:
    """Return the number of signs of damage for each word of `sample`."""
    words = Words(sample)
    if not len(words.starts):
        return 1.0
    vocabulary = lexicon.load_filter(lexicon.select_language(words.hash_ngrams()[0])[0])
    kinds = load_letter_model().kinds.take(words.codes)
    is_upper = kinds == CharacterKind.UPPER
    is_short = (words.lengths <= MAX_FRAGMENT_LETTERS) & ~is_upper.take(words.starts)
    is_known = vocabulary.contains_hashes(np.where(is_short, mark_tier(words.hashes, 1), words.hashes))
    is_known |= lexicon.load_filter(FALLBACK_LANGUAGE).contains_hashes(words.hashes) & ~is_short
    masks = (
        ~is_known,
        words.lengths[:-1] + words.lengths[1:] <= MAX_FRAGMENT_LETTERS,
        (kinds[:-1] == CharacterKind.LOWER) & is_upper[1:],
        kinds >= CharacterKind.ASCII_SYMBOL,
    )
    is_shredded = sample.count("\n") > MAX_LINES_PER_WORD * len(words.starts)
    return 1.0 if is_shredded else sum(map(np.count_nonzero, masks)) / len(words.starts)
