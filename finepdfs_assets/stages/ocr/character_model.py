"""A character n-gram model of all scripts but Han, which `training/ocr_character_model.py` counts.

Text is in lower case and from left to right, with Hangul syllables as their letters. The model is a hash table. An
entry has eight more bits of the n-gram's hash, and the cost of its last character after the others.
"""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

MODEL_PATH = Path(__file__).with_name("recognizers") / "characters.npy"
ORDER = 6
HASH_FACTOR, HASH_BITS = 0x9E3779B97F4A7C15, 64
INDEX_BITS, CHECK_BITS = 21, 8
COST_STEPS_PER_NAT = 16
BACKOFF_NATS = 0.7  # for each character of the context that has not been seen
MAX_COST_NATS = 7.5  # limits the bias against names, formulas and languages that were not counted
_HANGUL = re.compile("[가-힣]+")
_DIGIT = re.compile(r"\d")
_PUNCTUATION = str.maketrans("‘’“”„«»–—", '\'\'"""""--')


def normalize_characters(text: str) -> str:
    text = _HANGUL.sub(lambda match: unicodedata.normalize("NFD", match[0]), text.lower())
    return _DIGIT.sub("0", text).translate(_PUNCTUATION)


@cache
def _load_table() -> memoryview:
    return np.load(MODEL_PATH, mmap_mode="r").data


@lru_cache(maxsize=50_000)
def compute_cost(ngram: str) -> float:
    """Return the negative log probability of the last character of the normalized `ngram`, after the others."""
    table, key, cost = _load_table(), 0, MAX_COST_NATS
    for length, character in enumerate(reversed(ngram), 1):
        key = (key + ord(character)) * HASH_FACTOR % 2**HASH_BITS
        index, check = divmod(key >> (HASH_BITS - INDEX_BITS - CHECK_BITS), 2**CHECK_BITS)
        stored_check, steps = divmod(table[index], 256)
        if steps and stored_check == check:
            cost = steps / COST_STEPS_PER_NAT + BACKOFF_NATS * (len(ngram) - length)
    return min(cost, MAX_COST_NATS)


def compute_costs(words: str) -> list[float]:
    """Return the cost of each character of `words`, and that of the space after them."""
    text = f" {normalize_characters(words)} "
    return [compute_cost(text[max(0, end - ORDER) : end]) for end in range(2, len(text) + 1)]
