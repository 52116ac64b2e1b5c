"""Trains the router's letter model on clean text."""

import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.inference.letters import (
    CJK,
    LAST_CODE_POINT,
    LATIN,
    OPTIONAL_SYMBOL,
    PAIR_BITS,
    RARE_CJK,
    STEPS_PER_BIT,
    TRIPLE_BITS,
    CharacterKind,
    LetterModel,
    compute_slots,
    get_code_points,
)

COMMON_HAN, COMMON_HANGUL = 0x4E00, 0xAC00
# Each national standard lists its common characters first: codec, first and last code of that list.
COMMON_CJK_RANGES = [("gb2312", 0xB0A1, 0xD7F9), ("big5", 0xA440, 0xC67E), ("euc_jp", 0xB0A1, 0xCFD3)]
CJK_NAMES = {"CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HANGUL", "IDEOGRAPHIC", "BOPOMOFO"}
KINDS = {
    "Ll": CharacterKind.LOWER,
    "Lu": CharacterKind.UPPER,
    "Lt": CharacterKind.UPPER,
    "L": CharacterKind.CASELESS,
    "M": CharacterKind.MARK,
    "Nd": CharacterKind.DIGIT,
}
KINDS |= {
    "Z": CharacterKind.SPACE,
    "Cf": CharacterKind.MARK,
    "C": CharacterKind.UNMAPPED,
    "P": CharacterKind.PUNCTUATION,
}
TATWEEL = "\u0640"
MIN_NGRAM_COUNT = 2
MIN_SCRIPT_LETTERS = 20_000
MAX_RARE_FRACTION = 0.015  # of a script's letters, in trigrams that occur less than MIN_NGRAM_COUNT times


def train_letter_model(texts: Iterable[str]) -> LetterModel:
    kinds, scripts, symbols = _build_character_tables()
    stream = symbols[get_code_points("  " + "  ".join(texts))]
    stream = stream[stream != OPTIONAL_SYMBOL]
    first, second, last = (stream[start : len(stream) - 2 + start].astype(np.int64) for start in range(3))
    is_scored = last > 0
    pair_slots, triple_slots = (slots[is_scored] for slots in compute_slots(stream))
    first, second, last = first[is_scored], second[is_scored], last[is_scored]
    script, triple_costs = scripts[last], _compute_costs(first << 16 | second, last, triple_slots, TRIPLE_BITS)
    single_costs = _compute_costs(script.astype(np.int64), last, last, 16)
    # A script with too little training text is not scored, or its intact pages would score like garbled ones.
    letter_counts, rare_counts = np.bincount(script), np.bincount(script, triple_costs[triple_slots] == 0)
    single_costs[
        last[((letter_counts < MIN_SCRIPT_LETTERS) | (rare_counts > MAX_RARE_FRACTION * letter_counts))[script]]
    ] = 0
    return LetterModel(
        kinds,
        scripts,
        symbols,
        single_costs,
        _compute_costs(second, last, pair_slots, PAIR_BITS),
        triple_costs,
    )


def _compute_costs(contexts: NDArray, symbols: NDArray, slots: NDArray, bits: int) -> NDArray[np.uint8]:
    """Return a hash table of each symbol's cost in its context. In a collision, the more frequent n-gram wins."""
    ngrams, first_indices, counts = np.unique(contexts << 16 | symbols, return_index=True, return_counts=True)
    context = np.unique(ngrams >> 16, return_inverse=True)[1]
    totals = np.bincount(context, counts)[context] + 8  # smoothing for rare contexts
    costs = np.clip(np.round(np.log2(totals / counts) * STEPS_PER_BIT), 1, 255)
    order = np.argsort(counts, kind="stable")
    order = order[counts[order] >= MIN_NGRAM_COUNT]
    table = np.zeros(1 << bits, np.uint8)
    table[slots[first_indices[order]]] = costs[order]
    return table


def _build_character_tables() -> tuple[NDArray[np.uint8], NDArray[np.uint8], NDArray[np.uint16]]:
    size = LAST_CODE_POINT + 1
    kinds, scripts, symbols = np.zeros(size, np.uint8), np.zeros(size, np.uint8), np.zeros(size, np.uint16)
    script_ids = {"LATIN": LATIN} | dict.fromkeys(CJK_NAMES, CJK)
    for code in range(size):
        kinds[code] = kind = _classify_character(chr(code))
        if CharacterKind.LOWER <= kind <= CharacterKind.MARK:
            letter = unicodedata.normalize("NFKC", chr(code)).strip().lower()[:1] or chr(code)
            script = unicodedata.name(letter, "UNNAMED").split()[0] if ord(letter) <= 0xFFFF else "ANCIENT"
            script = "LATIN" if script in ("COMBINING", "MODIFIER") else "CJK" if code == LAST_CODE_POINT else script
            scripts[code] = script_ids.setdefault(script, len(script_ids))
            symbols[code] = _get_symbol(letter, script)
    return kinds, scripts, symbols


def _classify_character(character: str) -> CharacterKind:
    category = unicodedata.category(character)
    if character in "\t\n\r":
        return CharacterKind.SPACE
    if character == "\ufffd":
        return CharacterKind.UNMAPPED
    if character in '!"#$%&*+/<=>@[\\]^_`{|}~':
        return CharacterKind.ASCII_SYMBOL
    if "\U0001d400" <= character <= "\U0001d7ff":  # the letters of formulae
        return CharacterKind.SYMBOL
    return KINDS.get(category, KINDS.get(category[0], CharacterKind.SYMBOL))


def _get_symbol(letter: str, script: str) -> int:
    category = unicodedata.category(letter)
    if category == "Cf" or letter == TATWEEL or (category == "Mn" and (ord(letter) < 0x900 or script == "LATIN")):
        return OPTIONAL_SYMBOL
    if script == "GREEK":  # polytonic spelling reads like the modern one without its accents
        return ord(unicodedata.normalize("NFD", letter)[0])
    if script == "CJK":
        is_common = any(
            low <= int.from_bytes(letter.encode(codec, "ignore")) <= high for codec, low, high in COMMON_CJK_RANGES
        )
        return COMMON_HAN if is_common else RARE_CJK
    if "\uac00" <= letter <= "\ud7a3":
        return COMMON_HANGUL if len(letter.encode("euc_kr")) == 2 else RARE_CJK
    return min(ord(letter), 0xFFFF)
