"""Classes of the text of one line. Similar classes have adjacent values, because a tree splits at thresholds."""

import re
import unicodedata
from enum import IntEnum, auto
from functools import lru_cache

from finepdfs_assets.layout.hyphenation import HYPHENS, SOFT_HYPHEN
from finepdfs_assets.layout.math.markup import FORMULA_END, FORMULA_START
from finepdfs_assets.layout.scripts import (
    CLOSING_MARKS,
    SENTENCE_TERMINATORS,
    match_bullet,
    match_check_box,
    match_enumerator,
    starts_in_unspaced_script,
)


class Character(IntEnum):
    """The class of the first or last character of a line."""

    HYPHEN = auto()
    LOWERCASE = auto()
    UNSPACED = auto()  # a letter of a script without spaces
    CASELESS = auto()
    COMMA = auto()
    FORMULA = auto()
    OPENING = auto()
    UPPERCASE = auto()
    DIGIT = auto()
    SYMBOL = auto()
    CLOSING = auto()
    SEMICOLON = auto()
    COLON = auto()
    TERMINATOR = auto()


class Marker(IntEnum):
    """What a line starts with that may mark a list item."""

    NONE = 0
    NUMBER = auto()  # without punctuation
    ENUMERATOR = auto()
    DASH = auto()  # also starts dialogue and footnotes, and occurs within sentences
    BULLET = auto()  # or a check box


_CLASS_BY_CHARACTER = {
    **dict.fromkeys(SENTENCE_TERMINATORS, Character.TERMINATOR),
    **dict.fromkeys(HYPHENS + SOFT_HYPHEN, Character.HYPHEN),
    **dict.fromkeys(",，、،", Character.COMMA),
    **dict.fromkeys(";；؛", Character.SEMICOLON),
    **dict.fromkeys(":：", Character.COLON),
    **dict.fromkeys(FORMULA_START + FORMULA_END, Character.FORMULA),
    **dict.fromkeys("\"'", Character.OPENING),
}
_CLASS_BY_CATEGORY = {
    "Ll": Character.LOWERCASE,
    "Nd": Character.DIGIT,
    **dict.fromkeys(["Lu", "Lt"], Character.UPPERCASE),
    **dict.fromkeys(["Lo", "Lm", "Mn", "Mc"], Character.CASELESS),
    **dict.fromkeys(["Ps", "Pi"], Character.OPENING),
    **dict.fromkeys(["Pe", "Pf"], Character.CLOSING),
}


@lru_cache(maxsize=16384)
def classify_character(character: str) -> int:
    kind = _CLASS_BY_CHARACTER.get(character) or _CLASS_BY_CATEGORY.get(unicodedata.category(character))
    if kind is Character.CASELESS and starts_in_unspaced_script(character):
        kind = Character.UNSPACED
    return int(kind or Character.SYMBOL)


def classify_ending(text: str) -> int:
    """Classify the last character of `text`, or the end of a sentence before closing quotes and note marks."""
    last = text[-1]
    if last in CLOSING_MARKS and (inner := text.rstrip(CLOSING_MARKS)[-1:]) in SENTENCE_TERMINATORS:
        last = inner
    return classify_character(last)


_match_bare_number = re.compile(r"\d{1,4}:? ").match


def classify_marker(text: str) -> int:
    if text.partition(" ")[0].isalpha():
        return 0
    if match_bullet(text):
        return Marker.DASH if text[0] in "-–—−*∗" else Marker.BULLET
    if match_check_box(text):
        return Marker.BULLET
    return Marker.ENUMERATOR if match_enumerator(text) else Marker.NUMBER if _match_bare_number(text) else 0


_match_ordinal = re.compile(r"\W?(?:[\d.]*?(\d{1,4})(?![\d]|\.\d)|(\w)\W)").match


def parse_ordinal(text: str) -> int:
    """Return the last number of the enumerator that starts `text`, the code of its letter, or -1."""
    match = _match_ordinal(text[:16])
    return -1 if not match else int(match[1]) if match[1] else ord(match[2])


_is_italic_name = re.compile(r"ital|obli|slant|kursiv|[-,]\w*It\b|-\w*I$|^(?:CM|SF|EC)\w*(?:TI|SL)\d", re.I).search


@lru_cache(maxsize=4096)
def is_italic_font(font: str) -> bool:
    return bool(_is_italic_name(font))
