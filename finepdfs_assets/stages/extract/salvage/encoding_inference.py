"""Inference of a missing font's encoding from its character codes. Ambiguous codes stay unmapped."""

import re
import string
import struct
from collections import Counter
from collections.abc import Iterable, Sequence

from finepdfs_assets.inference.letters import TEXT_SIGNALS, load_letter_model
from finepdfs_assets.stages.extract.salvage.encodings import (
    ASCII,
    CODE_PAGES,
    COLLECTION_COMMON_CHARACTERS,
    GLYPH_ORDERS,
    OT1,
    PROSE_PUNCTUATION,
    T1,
    TEX,
    TEX_CODE_PAGES,
    TEX_ITALIC,
    TEX_SYMBOLS,
    Encoding,
    load_collection,
)

Words = Sequence[Sequence[int]]  # the character codes of each word

SAMPLE_GLYPH_COUNT = 15_000  # on which an encoding is scored
COMMON_LETTERS = "etaoinsrоеаинтср"  # over half of the letters in most languages with these scripts
MIN_COMMON_LETTER_FRACTION = 0.3

MIN_EVEN_RUN_FRACTION = 0.9  # of the bytes of a two-byte font
MIN_DISTINCT_RUN_LENGTH_COUNT = 5  # fewer lengths can all be even by coincidence
MIN_DISTINCT_HIGH_BYTE_COUNT = 30
MAX_SMALL_HIGH_BYTE = 8

MIN_MATCHED_CODE_COUNT = 8  # to identify a font's ToUnicode map
MIN_USED_ENTRY_FRACTION = 0.6  # of the map of a one-byte font
MAX_ALTERNATIVE_MAP_SIZE_RATIO = 1.2

MIN_COLLECTION_CODE_COUNT = 21
MIN_COMMON_CJK_FRACTION = 0.06
MAX_CHARACTERS_PER_ENGLISH_ARTICLE = 200

MAX_MATH_WORD_LENGTH = 1.7  # mean number of glyphs
MIN_MATH_SYMBOL_FRACTION = 0.85
MIN_MATH_ITALIC_FRACTION = 0.97
MIN_MATH_LETTER_FRACTION = 0.5
MAX_TEX_SPACE_FRACTION = 0.02  # TeX positions words and draws no space glyphs
MIN_SEQUENTIAL_CODE_DENSITY = 0.9
MAX_CONTROL_CODE_FRACTION = 0.2
MAX_UNSEEN_NON_ASCII_RATIO = 0.3  # to all non-ASCII text
UNSEEN_FRACTION_TOLERANCE = 0.002

PUNCTUATION_WEIGHT = 7
ANOMALY_WEIGHT = 5
ANOMALY_SIGNALS = ("script_switch_share", "inner_capital_share", "symbol_share", "unmapped_share", "inner_symbol_share")

PLACEHOLDER_BASE = 0xF0000  # an unmapped code is represented by this private-use code point plus the code
_CONTRACTION = re.compile("(?<=[a-z])([\U000f0000-\U000fffff])[st]\\b")
_ELISION = re.compile("\\b(?:[cdjlmnsCDJLNS]|qu)([\U000f0000-\U000fffff])[aeiouéh]")
_DISTINCTIVE_SYMBOL_CODES = (0, 102, 106, 110)  # minus sign, left brace, vertical bar, backslash
_NON_OT1_LIGATURE_CODES = (2, 3, 27, 28, 29, 30, 31)
_OT1_FI_CODE = 12


def has_two_byte_codes(runs: Sequence[bytes]) -> bool:
    """Return whether the font that shows `runs` has two bytes for each glyph."""
    even_bytes = b"".join(run for run in runs if len(run) % 2 == 0)
    high_bytes = even_bytes[::2]
    is_coincidence = (
        len({len(run) for run in runs}) < MIN_DISTINCT_RUN_LENGTH_COUNT
        and sum(byte <= MAX_SMALL_HIGH_BYTE for byte in high_bytes) < len(high_bytes) / 2
        and len(set(high_bytes)) < MIN_DISTINCT_HIGH_BYTE_COUNT
    )
    return len(even_bytes) > MIN_EVEN_RUN_FRACTION * sum(map(len, runs)) and not is_coincidence


def unpack_codes(run: bytes, is_two_byte: bool) -> Sequence[int]:
    """Return the character codes in `run`, or none if it is not a whole number of codes."""
    if not is_two_byte:
        return run
    return () if len(run) % 2 else struct.unpack(f">{len(run) // 2}H", run)


def infer_encoding(words: Words, is_two_byte: bool, is_kerned: bool, unicode_maps: Sequence[Encoding]) -> Encoding:
    """Return the likeliest encoding of `words`. The recovered `unicode_maps` may include that of their font."""
    counts = Counter(code for word in words for code in word)
    if not counts:
        return {} if is_two_byte else ASCII
    if unicode_map := _match_unicode_map(counts, is_two_byte, unicode_maps):
        return unicode_map
    words = words[: len(words) * SAMPLE_GLYPH_COUNT // counts.total() + 1]
    return _infer_glyph_order(words, counts) if is_two_byte else _infer_code_page(words, counts, is_kerned)


def _match_unicode_map(counts: Counter[int], is_two_byte: bool, unicode_maps: Sequence[Encoding]) -> Encoding | None:
    """Return the smallest map that covers all codes, if the covering maps of a similar size agree with it.

    The map of a subset font lists only the glyphs that the document uses.
    """
    covering_maps = sorted((encoding for encoding in unicode_maps if counts.keys() <= encoding.keys()), key=len)
    if len(counts) < MIN_MATCHED_CODE_COUNT or not covering_maps:
        return None
    best = covering_maps[0]
    if not is_two_byte and len(counts) <= MIN_USED_ENTRY_FRACTION * len(best):
        return None
    alternatives = [other for other in covering_maps[1:] if len(other) < MAX_ALTERNATIVE_MAP_SIZE_RATIO * len(best)]
    return best if all(other[code] == best[code] for other in alternatives for code in counts) else None


def _infer_glyph_order(words: Words, counts: Counter[int]) -> Encoding:
    if orders := [order for order in GLYPH_ORDERS if _has_common_letters(counts, order)]:
        best = max(orders, key=lambda order: _score_encoding(words, order))
        return best | _infer_apostrophe(words, best)
    if len(counts) >= MIN_COLLECTION_CODE_COUNT:
        for name, common_characters in COLLECTION_COMMON_CHARACTERS.items():
            if _measure_fraction(counts, load_collection(name), common_characters) > MIN_COMMON_CJK_FRACTION:
                return load_collection(name)
    return {}


def _infer_apostrophe(words: Words, encoding: Encoding) -> Encoding:
    """Identify the apostrophe, whose glyph ID varies between fonts, by its context in English or French."""
    text = "\n".join("".join(encoding.get(code) or chr(PLACEHOLDER_BASE + code) for code in word) for word in words)
    is_english = text.count("the") > len(text) / MAX_CHARACTERS_PER_ENGLISH_ARTICLE
    match_counts = Counter((_CONTRACTION if is_english else _ELISION).findall(text))
    return {
        ord(placeholder) - PLACEHOLDER_BASE: "’"
        for placeholder, count in match_counts.items()
        if count > max(1, text.count(placeholder) / 2)
    }


def _infer_code_page(words: Words, counts: Counter[int], is_kerned: bool) -> Encoding:
    if sum(map(len, words)) < MAX_MATH_WORD_LENGTH * len(words) and (math_encoding := _infer_math_encoding(counts)):
        return math_encoding
    if _has_subset_codes(counts):
        return {}
    lower_half, upper_halves = ASCII, CODE_PAGES
    if _is_unspaced(counts):
        lower_half, upper_halves = _infer_tex_lower_half(counts) if is_kerned else ASCII, TEX_CODE_PAGES
    if max(counts) < 128:
        return lower_half
    candidates = (lower_half | dict(enumerate(upper_half, 128)) for upper_half in upper_halves)
    best = max(candidates, key=lambda encoding: _score_encoding(words, encoding))
    signals = _measure_signals(words, best)
    max_unseen_fraction = MAX_UNSEEN_NON_ASCII_RATIO * signals["non_ascii_share"] + UNSEEN_FRACTION_TOLERANCE
    return best if signals["non_ascii_unseen_share"] <= max_unseen_fraction else lower_half


def _has_subset_codes(counts: Counter[int]) -> bool:
    """Return whether the codes were assigned in order of use, as in a subset font, and so follow no code page."""
    first, last = min(counts), max(counts)
    is_dense = len(counts) > max(3, MIN_SEQUENTIAL_CODE_DENSITY * (last - first))
    is_sequential = is_dense and first <= ord("!") and last < ord("z")
    return is_sequential or _count_codes(counts, range(32)) > MAX_CONTROL_CODE_FRACTION * counts.total()


def _is_unspaced(counts: Counter[int]) -> bool:
    return counts[ord(" ")] < MAX_TEX_SPACE_FRACTION * counts.total()


def _infer_tex_lower_half(counts: Counter[int]) -> Encoding:
    """Return the codes below 128 of a kerned TeX font."""
    is_seven_bit = max(counts) < 128
    if is_seven_bit and not _has_common_letters(counts, ASCII):
        return ASCII  # not a text font
    is_ot1 = not _count_codes(counts, _NON_OT1_LIGATURE_CODES) and (is_seven_bit or counts[_OT1_FI_CODE] > 0)
    return ASCII | TEX | (OT1 if is_ot1 else T1)


def _infer_math_encoding(counts: Counter[int]) -> Encoding | None:
    """Recognise TeX's symbol and math italic fonts, which reuse the codes of ASCII letters and control characters."""
    total = counts.total()
    has_symbols = _count_codes(counts, _DISTINCTIVE_SYMBOL_CODES) > 0
    if has_symbols and _count_codes(counts, TEX_SYMBOLS) > MIN_MATH_SYMBOL_FRACTION * total:
        return TEX_SYMBOLS
    is_italic = (
        _count_codes(counts, TEX_ITALIC) > MIN_MATH_ITALIC_FRACTION * total
        and _is_unspaced(counts)
        and _measure_fraction(counts, TEX_ITALIC, string.ascii_letters) > MIN_MATH_LETTER_FRACTION
    )
    return TEX_ITALIC if is_italic else None


def _count_codes(counts: Counter[int], codes: Iterable[int]) -> int:
    return sum(counts[code] for code in codes)


def _has_common_letters(counts: Counter[int], encoding: Encoding) -> bool:
    return _measure_fraction(counts, encoding, COMMON_LETTERS) > MIN_COMMON_LETTER_FRACTION


def _measure_fraction(counts: Counter[int], encoding: Encoding, characters: str) -> float:
    """Return the fraction of the glyphs that `encoding` maps to one of `characters`."""
    return sum(count for code, count in counts.items() if encoding.get(code, "\ufffd") in characters) / counts.total()


def _measure_signals(words: Words, encoding: Encoding) -> dict[str, float]:
    text = " ".join("".join([encoding.get(code, "\ufffd") for code in word]) for word in words)
    signals = dict(zip(TEXT_SIGNALS, load_letter_model().compute_signals(text), strict=True))
    return signals | {
        "scored_fraction": signals["letters_scored"] / (len(text) + 1),
        "punctuation_fraction": sum(map(text.count, PROSE_PUNCTUATION)) / (len(text) + 1),
    }


def _score_encoding(words: Words, encoding: Encoding) -> float:
    """Score how closely `words` resemble natural language when decoded with `encoding`."""
    signals = _measure_signals(words, encoding)
    return (
        signals["context_gain"] * signals["scored_fraction"]
        + PUNCTUATION_WEIGHT * signals["punctuation_fraction"]
        - ANOMALY_WEIGHT * sum(signals[name] for name in ANOMALY_SIGNALS)
    )
