"""A character trigram model that measures whether text resembles any natural language.

A wrong ToUnicode map or a bad OCR layer gives real letters in an order that no language uses. One trigram table, pooled
over hundreds of languages, detects that without knowing the page's language.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

LETTER_MODEL_PATH = Path(__file__).with_name("letters.npz")
LAST_CODE_POINT = 0x20000  # the tables end here; higher code points count as this rare ideograph
PAIR_BITS, TRIPLE_BITS = 18, 21
STEPS_PER_BIT = 8  # costs are stored in bytes, where 0 means "never seen"
BACKOFF_BITS, UNSEEN_BITS = 2, 16
WINDOW_LETTERS = 32  # scored together, so that one garbled font among intact ones is detected
# Thresholds on a window's mean gain from context, in bits per letter. Changing one requires retraining the router.
VERY_LOW_GAIN_BITS, LOW_GAIN_BITS, NEUTRAL_GAIN_BITS, HIGH_GAIN_BITS = -2.5, -1.2, -0.1, 0.6


class CharacterKind(IntEnum):
    SPACE = 0
    LOWER = 1
    UPPER = 2
    CASELESS = 3
    MARK = 4
    DIGIT = 5
    PUNCTUATION = 6
    ASCII_SYMBOL = 7
    SYMBOL = 8
    UNMAPPED = 9  # U+FFFD, control characters, private use and unassigned code points


SPELLING_SIGNALS = (
    "unknown_letter_share",
    "script_switch_share",
    "latin_share",
    "cjk_share",
    "rare_cjk_share",
    "letters_scored",
    "letter_cost",
    "triple_cost",
    "context_gain",
    "unseen_pair_share",
    "unseen_triple_share",
    "senseless_share",
    "doubtful_share",
    "sensible_share",
    "gibberish_share",
    "non_ascii_share",
    "non_ascii_gain",
    "non_ascii_unseen_share",
)
TEXT_SIGNALS = (
    *(f"{kind.name.lower()}_share" for kind in CharacterKind),
    "inner_capital_share",
    "inner_symbol_share",
    "inner_digit_share",
    "inner_unmapped_share",
    "unmapped_run_share",
    "stray_mark_share",
    "mark_run_share",
    "symbol_run_share",
    "repeat_share",
    "word_length",
    *SPELLING_SIGNALS,
)
LATIN, CJK = 1, 2  # in `LetterModel.scripts`, where 0 is "no letter"
# In `LetterModel.symbols`: vowel points, joiners and the like, which the same word may have or lack; and the ideographs
# and Hangul syllables that aren't in everyday use.
OPTIONAL_SYMBOL, RARE_CJK = 1, 0x4E01
_BACKOFF_COSTS = np.array([UNSEEN_BITS, *(np.arange(1, 256) / STEPS_PER_BIT + BACKOFF_BITS)])  # by pair cost
_KIND_COUNT = len(CharacterKind)


def _build_transition_weights() -> NDArray[np.intp]:
    """Return the matrix that converts the counts of pairs of adjacent kinds into those of the first `TEXT_SIGNALS`."""
    kind, pair = CharacterKind, np.array(np.divmod(np.arange(_KIND_COUNT**2), _KIND_COUNT))
    first, second = pair
    is_letter = (pair >= kind.LOWER) & (pair <= kind.MARK)
    is_symbol = (pair >= kind.PUNCTUATION) & (pair <= kind.SYMBOL)
    patterns = [
        *(second == member for member in kind),
        (first == kind.LOWER) & (second == kind.UPPER),
        is_symbol[0] & is_letter[1],
        is_letter.any(axis=0) & (pair == kind.DIGIT).any(axis=0),
        is_letter.any(axis=0) & (pair == kind.UNMAPPED).any(axis=0),
        (pair == kind.UNMAPPED).all(axis=0),
        ~is_letter[0] & (second == kind.MARK),
        (pair == kind.MARK).all(axis=0),
        is_symbol.all(axis=0),
        (pair == kind.SPACE).all(axis=0),
    ]
    return np.array(patterns, np.intp)


_TRANSITION_WEIGHTS = _build_transition_weights()


@dataclass(frozen=True, eq=False)
class LetterModel:
    """Lookup tables, whose field names are the array names of the .npz file.

    `kinds`, `scripts`, `symbols` and `single_costs` are indexed by code point, and the others by `compute_slots`.
    """

    kinds: NDArray[np.uint8]
    scripts: NDArray[np.uint8]
    symbols: NDArray[np.uint16]  # letters in lower case, ideographs as "common" or "rare", all else 0
    single_costs: NDArray[np.uint8]  # of a symbol within its script
    pair_costs: NDArray[np.uint8]  # of a symbol after one other
    triple_costs: NDArray[np.uint8]  # of a symbol after two others

    def compute_signals(self, text: str) -> list[float]:
        """Return the values of `TEXT_SIGNALS` for `text`."""
        codes = get_code_points(f"  {text} ")
        kinds = self.kinds.take(codes)
        transitions = np.bincount(kinds[1:-1] * _KIND_COUNT + kinds[2:], minlength=_KIND_COUNT**2)
        *counts, double_space_count = (_TRANSITION_WEIGHTS @ transitions).tolist()
        space_count = counts[CharacterKind.SPACE]
        character_count = max(len(codes) - 2 - space_count, 1)
        repeat_count = _count_nonzero(codes[1:] == codes[:-1]) - double_space_count - 1
        return [
            *[count / character_count for count in (*counts, repeat_count)],
            character_count / max(space_count - double_space_count, 1),
            *self._compute_spelling_signals(codes),
        ]

    def _compute_spelling_signals(self, codes: NDArray[np.intp]) -> list[float]:
        symbols, scripts = self.symbols.take(codes), self.scripts.take(codes)
        if _count_nonzero(is_optional := symbols == OPTIONAL_SYMBOL):
            symbols, scripts = symbols[~is_optional], scripts[~is_optional]
        symbol_costs, letter_count = self.single_costs.take(symbols), _count_nonzero(scripts)
        is_known, is_letter, keeps_script = symbol_costs > 0, scripts > 0, scripts[1:-1] == scripts[2:]
        unknown_count = letter_count - _count_nonzero(is_known[2:])
        masks = is_letter[1:-1] & is_letter[2:] & ~keeps_script, scripts == LATIN, scripts == CJK, symbols == RARE_CJK
        fractions = [count / max(letter_count, 1) for count in (unknown_count, *map(_count_nonzero, masks))]
        # Skip the first letter of a word, which only indicates its script, and letters that are rare in the tables.
        (scored_indices,) = (keeps_script & is_known[2:] & is_known[1:-1]).nonzero()
        scored_count = len(scored_indices)
        if scored_count <= unknown_count / 4:  # an acronym must not score a page in an unknown script
            return fractions + [0] * (len(SPELLING_SIGNALS) - len(fractions))
        pair_slots, triple_slots = compute_slots(symbols)
        pair_cost = self.pair_costs.take(pair_slots.take(scored_indices))
        triple_cost = self.triple_costs.take(triple_slots.take(scored_indices))
        (unseen_indices,) = (triple_cost == 0).nonzero()
        cost = triple_cost / STEPS_PER_BIT
        cost[unseen_indices] = _BACKOFF_COSTS.take(pair_cost.take(unseen_indices))
        gain = symbol_costs[2:].take(scored_indices) / STEPS_PER_BIT - cost
        starts = np.arange(0, max(scored_count - WINDOW_LETTERS + 1, 1), WINDOW_LETTERS)
        window_sums = np.add.reduceat(gain, starts).tolist()
        window_gains = sorted([total / min(scored_count, WINDOW_LETTERS) for total in window_sums])
        (non_ascii,) = (symbols[2:] > 127).take(scored_indices).nonzero()  # source code also scores low, but is ASCII
        mean_cost, mean_gain = np.add.reduce(cost) / scored_count, sum(window_sums) / scored_count
        return [
            *fractions,
            scored_count,
            mean_cost + mean_gain,
            mean_cost,
            mean_gain,
            1 - _count_nonzero(pair_cost) / scored_count,
            len(unseen_indices) / scored_count,
            bisect_left(window_gains, LOW_GAIN_BITS) / len(window_gains),
            bisect_left(window_gains, NEUTRAL_GAIN_BITS) / len(window_gains),
            1 - bisect_right(window_gains, HIGH_GAIN_BITS) / len(window_gains),
            bisect_left(window_gains, VERY_LOW_GAIN_BITS) / len(window_gains),
            len(non_ascii) / scored_count,
            np.add.reduce(gain.take(non_ascii)) / max(len(non_ascii), WINDOW_LETTERS),
            (len(non_ascii) - _count_nonzero(triple_cost.take(non_ascii))) / scored_count,
        ]


@cache
def load_letter_model() -> LetterModel:
    with np.load(LETTER_MODEL_PATH) as arrays:
        return LetterModel(**arrays)


def get_code_points(text: str) -> NDArray[np.intp]:
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    return np.minimum(codes, LAST_CODE_POINT, dtype=np.intp)


def compute_slots(symbols: NDArray[np.uint16]) -> tuple[NDArray, NDArray]:
    """Return the hash table indices of the bigram and the trigram that end at each symbol from the third on."""
    symbols_32 = symbols.astype(np.uint32)
    pairs = (symbols_32[1:-1] << 16 | symbols_32[2:]) * np.uint32(0x9E3779B1)
    triples = ((pairs ^ pairs >> 15) + symbols_32[:-2]) * np.uint32(0x85EBCA6B)
    return pairs >> 32 - PAIR_BITS, triples >> 32 - TRIPLE_BITS


def _count_nonzero(values: NDArray) -> int:
    return int(np.count_nonzero(values))
