"""Indic text in the order of its glyphs, as XeTeX writes it without ActualText.

Some vowel signs are drawn before the consonants that they follow, and an initial `r` is drawn after its syllable.
"""

import re

# Devanagari, Bengali, Gurmukhi, Gujarati and Tamil, whose blocks are laid out alike.
_BLOCK_STARTS = (0x900, 0x980, 0xA00, 0xA80, 0xB80)
LEADING_SIGNS = "\u093f\u09bf\u09c7\u09c8\u0a3f\u0abf\u0bc6\u0bc7\u0bc8"


def _format_class(*offset_ranges: tuple[int, int]) -> str:
    """Return the content of a character class that has these inclusive ranges of each block."""
    return "".join(f"{chr(start + low)}-{chr(start + high)}" for start in _BLOCK_STARTS for low, high in offset_ranges)


_CONSONANTS = _format_class((0x15, 0x39), (0x58, 0x5F)) + "\u09f0\u09f1\ufffd"  # an unmapped glyph is a conjunct
_NUKTAS, _VIRAMAS = _format_class((0x3C, 0x3C)), _format_class((0x4D, 0x4D))
_NASALS, _VOWEL_SIGNS = _format_class((0x01, 0x02)), _format_class((0x3E, 0x4C))
_CONJUNCT = f"(?:[{_CONSONANTS}][{_NUKTAS}]?[{_VIRAMAS}]){{0,4}}[{_CONSONANTS}][{_NUKTAS}]?"
_REPHS = ("\u0930\u094d", "\u09b0\u09cd", "\u0ab0\u0acd")
# The patterns are compiled on demand.
_SIGN_WITHOUT_BASE = f"[{LEADING_SIGNS}](?<![{_CONSONANTS}{_NUKTAS}].)"
_SIGN_BEFORE_BASE = f"[{LEADING_SIGNS}][{_NASALS}]?[{_CONSONANTS}]"
# Each has two groups to exchange, and strings of which a match needs one.
_SWAPS = (
    # Bengali's `y` and Gurmukhi's `r`, `h` and `v` are attached to a consonant, and mapped with the virama last.
    (
        f"(?<=[{_CONSONANTS}{_NUKTAS}{_VIRAMAS}])(\u09af(?!.\u09af)|\u0a30(?!.\u0a39)|[\u0a35\u0a39])([{_VIRAMAS}])",
        "\u09cd\u0a4d",
    ),
    (f"([{LEADING_SIGNS}][{_NASALS}]?)({_CONJUNCT})", LEADING_SIGNS),
    (f"({_CONJUNCT}[{_VOWEL_SIGNS}{_NASALS}]{{0,3}})({'|'.join(_REPHS)})", _REPHS),
    (f"([{_NASALS}])([{_VOWEL_SIGNS}])", "\u0901\u0981"),
)
# Devanagari's `o` and `au` are drawn in two parts before a nasal.
_COMPOSITIONS = {"\u093e\u0947": "\u094b", "\u093e\u0948": "\u094c", "\u0906\u0947": "\u0913", "\u0906\u0948": "\u0914"}

MIN_SIGN_COUNT = 5
MIN_BASELESS_FRACTION = 0.15  # of the leading signs; in logical order, each follows a consonant
MIN_PRECEDING_FRACTION = 0.97  # a font with a wrong map has them at the ends of words too
MAX_UNMAPPED_FRACTION = 0.01  # of the characters; with more, the page is better read by OCR


def is_in_glyph_order(text: str) -> bool:
    """Return whether the Indic vowel signs in the `text` of a page precede their consonants."""
    if (sign_count := sum(map(text.count, LEADING_SIGNS))) < MIN_SIGN_COUNT:
        return False
    return (
        len(re.findall(_SIGN_WITHOUT_BASE, text)) >= MIN_BASELESS_FRACTION * sign_count
        and len(re.findall(_SIGN_BEFORE_BASE, text)) >= MIN_PRECEDING_FRACTION * sign_count
        and text.count("\ufffd") <= MAX_UNMAPPED_FRACTION * len(text)
    )


def reorder_syllables(text: str) -> str:
    """Return `text`, which is in glyph order, in logical order."""
    for pattern, required in _SWAPS:
        if any(map(text.__contains__, required)):
            text = re.sub(pattern, lambda match: match[2] + match[1], text)
    for parts, composed in _COMPOSITIONS.items():
        text = text.replace(parts, composed)
    return text
