"""Converts a line recognizer's characters to text."""

import re
import unicodedata
from collections import Counter
from functools import cache

from finepdfs_assets.layout.bidi import to_logical_order

RIGHT_TO_LEFT_LETTER = re.compile("[\u05d0-\u05ea\u0621-\u064a\u0671-\u06d3]")
# Reversed, a mark precedes its letter.
REVERSED_CLUSTER = re.compile("[\u05b0-\u05bd\u05c1\u05c2\u064b-\u0652\u0670\u200c]*.")
WORD = re.compile(r"[^\W\d_]+")
# The systematic errors of the networks, which come from their alphabets and their training text.
REPAIRS = (
    (re.compile("[\u200e\u200f\u202a-\u202e]|(?<=[\u0900-\u0bff])[\u200c\u200d]"), ""),
    # The Arabic network has no comma, and reads one as a hamza or a guillemet. A final hamza follows only these stems.
    (
        re.compile(
            r"(?<=[\u0621-\u06d3])(?:»ء|ء»|,|(?<![اآوىي])(?<!جز|عب|دف|مل|بد|بط|مر|نش|كف|بر|در|رد|وط|هز)ء)(?= |$)"
        ),
        "،",
    ),
    (re.compile("µ(?=[ά-ώ])|(?<=[Ά-ώ])µ"), "μ"),
    (re.compile(r"(?<=[ά-ώ]λ)\.(?=[ά-ώ]{2}|[αεηιουω])"), ""),  # the foot of a lambda
    (re.compile("\u0e4d([\u0e48-\u0e4b]?)\u0e32"), "\\1\u0e33"),  # Thai SARA AM, read as its two parts
)
SHORT_LATIN_WORD = re.compile(r"(?<![A-Za-z] )(?<!\S)([A-Z]?[a-z]{1,2})(?<!\b[xy])(?= ([Ά-ώЁ-џ]))")
GREEK_WORD, POLYTONIC_LETTER = re.compile("[Ά-ώἀ-ῼ]+"), re.compile("[ἀ-ῼ]")
MIN_POLYTONIC_FRACTION = 0.4  # of a line's Greek words; fewer breathings and accents are errors in modern text
MONOTONIC_MARKS = str.maketrans("\u0300\u0342", "\u0301\u0301", "\u0313\u0314\u0345")
# Letters that look the same, in the same position; "." is none.
HOMOGLYPHS = {
    "LATIN": "ABCEHIKMOPTXYNZaceijopsxyëïSJ...",
    "CYRILLIC": "АВСЕНІКМОРТХ...асеіјорѕхуёїЅЈГПФ",
    "GREEK": "ΑΒ.ΕΗΙΚΜΟΡΤΧΥΝΖ.....ο........ΓΠΦ",
}
CONVERSIONS = {
    script: {ord(a): b for row in HOMOGLYPHS.values() for a, b in zip(row, letters, strict=True) if "." not in (a, b)}
    for script, letters in HOMOGLYPHS.items()
}


@cache
def get_script_name(character: str) -> str:
    """Return the first word of a letter's Unicode name, such as "GREEK", or "" for another character."""
    return unicodedata.name(character, "?").split()[0] if character.isalpha() else ""


def convert_to_text(characters: str, is_page_right_to_left: bool) -> str:
    """Return `characters`, given from left to right, in logical order and composed."""
    text = " ".join(characters.split())
    if right_to_left_count := len(RIGHT_TO_LEFT_LETTER.findall(text)):
        fraction = right_to_left_count / sum(map(str.isalpha, text))
        clusters = [cluster[::-1] for cluster in REVERSED_CLUSTER.findall(text)]
        text = to_logical_order(clusters, fraction > (0.25 if is_page_right_to_left else 0.7))
    if text.isascii():
        return text
    for pattern, replacement in REPAIRS:
        text = pattern.sub(replacement, text)
    if 0 < len(POLYTONIC_LETTER.findall(text)) < MIN_POLYTONIC_FRACTION * len(GREEK_WORD.findall(text)):
        text = POLYTONIC_LETTER.sub(
            lambda match: unicodedata.normalize("NFD", match[0]).translate(MONOTONIC_MARKS), text
        )
    text = WORD.sub(lambda match: _unify_script(match[0]), unicodedata.normalize("NFC", text))
    return SHORT_LATIN_WORD.sub(_adopt_script, text)


def _adopt_script(match: re.Match[str]) -> str:
    """Return a short word in the alphabet of the next word, if it looks the same there and follows no Latin word."""
    script = get_script_name(match[2])
    converted = match[1].translate(CONVERSIONS.get(script, {}))
    return converted if set(map(get_script_name, converted)) == {script} else match[1]


def _unify_script(word: str) -> str:
    """Return `word` in one alphabet, if replacing letters by their homoglyphs achieves that."""
    counts = Counter(map(get_script_name, word))
    for script, _ in counts.most_common() if len(counts) > 1 else ():
        converted = word.translate(CONVERSIONS.get(script, {}))
        if set(map(get_script_name, converted)) == {script}:
            return converted
    return word
