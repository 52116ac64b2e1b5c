"""What a font says about its characters: whether they are mathematics, and which alphabet its letters are in."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from finepdfs_assets.layout.math.atoms import COMMAND_END, DELIMITERS, Kind
from finepdfs_assets.layout.math.symbols import ACCENTED_LETTERS, GREEK, LATIN_BY_GREEK, SYMBOLS, escape_text

ITALIC, UPRIGHT = "", "mathrm"
BOLD_ALPHABETS = ("mathbf", "boldsymbol")
_ALPHABETS_BY_FONT = [  # the first match applies
    (re.compile(pattern, re.IGNORECASE), alphabet)
    for pattern, alphabet in [
        (r"msbm|^msym|_ams|bbm|bbold|dsrom|dsss|blackboard|[tp]xsy[bm]|symbol[ab]\b|m-syb|mt2hr|mathbb", "mathbb"),
        (r"^euf[mb]|frak|[tp]xmia", "mathfrak"),
        (r"rsfs|katex_script|math.*script|mt2ms|mtms", "mathscr"),
        (
            r"^(?:cm|[nr]?[tp]x|newtx|mt2?)b?sy|^eus[mb]|math.*(?:symbol|-cal|callig)|_caligraphic|-symbol-|m-sy|mnsymbol",
            "mathcal",
        ),
        (r"^cmmib|^eurb|[tp]xbmi|mt2?mib|mt2bmi|m-(?:medium|bold)italic|math.*bold.*ital|mathital.*bold", "boldsymbol"),
        (r"^cmmi|^eurm|[tp]xmi|mt2?mi|(?:math|-m-).*ital|mathmi|^cmbrmi|^hfbrmi", ITALIC),
        (
            r"math|-m-|^(?:cm|eu|[nr]?[tp]x|mt2?)ex|^msam|^msxm|^lasy|^stmary|^esint|mt-?extra|^stixsize|^katex_",
            UPRIGHT,
        ),
    ]
]
_is_symbol_font = re.compile(r"^(?:open|standard|euclid)?-?sym(?:bol|l)", re.IGNORECASE).search
_is_sans_font = re.compile(r"^(?:cmss|sfss|lmsans)", re.IGNORECASE).search


@dataclass(frozen=True, slots=True, eq=False)
class FontStyle:
    """One instance exists for each style, so it is compared and hashed by identity."""

    alphabet: str  # the LaTeX command for its Latin letters
    is_math: bool = False  # it is used only in formulas
    has_symbols: bool = False  # it may have stretched glyphs


_intern_style = lru_cache(maxsize=None)(FontStyle)
SYMBOL_FONT_STYLE = _intern_style(UPRIGHT, False, True)


@lru_cache(maxsize=4096)
def get_font_style(name: str, bold: bool, italic: bool, mono: bool) -> FontStyle:
    is_type3 = name.startswith("Type3")
    name = name.removeprefix("Type3-")
    for pattern, alphabet in _ALPHABETS_BY_FONT:
        if pattern.search(name):
            return _intern_style(alphabet, True, True)
    if _is_symbol_font(name) or (is_type3 and not bold and not mono):
        return _intern_style(ITALIC if italic else UPRIGHT, False, True)
    if mono:
        return _intern_style("mathtt")
    if bold:
        return _intern_style("boldsymbol" if italic else "mathbf")
    return _intern_style(ITALIC if italic else "mathsf" if _is_sans_font(name) else UPRIGHT)


# The LaTeX, the kind, `Atom.is_math`, the ascent and descent in ems, and whether the ink may be far from those.
CharacterInfo = tuple[str, Kind, bool, float, float, bool]

_ALPHABETS_BY_UNICODE_NAME = [
    ("DOUBLE-STRUCK", "mathbb"),
    ("FRAKTUR", "mathfrak"),
    ("BLACK-LETTER", "mathfrak"),
    ("SCRIPT", "mathcal"),
    ("MONOSPACE", "mathtt"),
    ("SANS-SERIF", "mathsf"),
    ("BOLD ITALIC", "boldsymbol"),
    ("BOLD", "mathbf"),
]
_is_styled_letter = re.compile("[\U0001d400-\U0001d7ffℂℋ-ℎℐ-ℒℕℙ-ℝℤℨℬℭℯ-ℱℳℴⅅ-ⅉ]").match
_is_math_symbol = re.compile("[∀-∐∓-∖∝-⋿⟂-⟯⨀-⫿⎛-⎮]").match
ASCENT_EMS = 0.69  # of capitals and digits
_ASCENTS_EMS = {
    char: ascent
    for chars, ascent in [(".,", 0.12), ("acegmnopqrsuvwxyzαγεϵηικμµνπρστυφχω=−∼→←·⋅×∞∗", 0.46), ("+", 0.56)]
    for char in chars
}
_DESCENDING_CHARACTERS = frozenset("fgjpqyQβγζημµξρφϕχψ,;")
_MEASURED_KINDS = frozenset([Kind.LARGE_OPERATOR, Kind.RADICAL, Kind.ACCENT, Kind.PIECE])


@lru_cache(maxsize=16384)
def describe_character(char: str, style: FontStyle) -> CharacterInfo:
    alphabet, is_math = style.alphabet, style.is_math or bool(_is_math_symbol(char))
    if char not in SYMBOLS and _is_styled_letter(char) and (name := unicodedata.name(char, "")):
        alphabet = next((command for word, command in _ALPHABETS_BY_UNICODE_NAME if word in name), ITALIC)
        char, is_math = chr(int(unicodedata.decomposition(char).split()[-1], 16)), True
    char = LATIN_BY_GREEK.get(char, char)
    latex, kind = _convert_character(char, alphabet, is_math)
    if kind in DELIMITERS or char in "/\\":
        return latex, kind, is_math, 0.75, 0.25, style.has_symbols
    if kind is Kind.ACCENT:
        return latex, kind, is_math, 0.7, -0.5, True
    ascent = _ASCENTS_EMS.get(char, ASCENT_EMS)
    descent = 0.2 if char in _DESCENDING_CHARACTERS else 0.0
    return latex, kind, is_math, ascent, descent, kind in _MEASURED_KINDS


def _convert_character(char: str, alphabet: str, is_math: bool) -> tuple[str, Kind]:
    if char.isascii() and char.isalpha():
        return (f"\\{alphabet}{{{char}}}" if alphabet else char), Kind.LETTER
    if char in ACCENTED_LETTERS and alphabet in (ITALIC, "boldsymbol"):
        return ACCENTED_LETTERS[char], Kind.LETTER
    if char == "ı" and is_math:
        return f"\\imath{COMMAND_END}", Kind.LETTER
    if char not in SYMBOLS:
        return f"\\text{{{escape_text(char)}}}", Kind.SYMBOL if is_math else Kind.TEXT_MARK
    latex, kind = SYMBOLS[char]
    if char in GREEK and alphabet in BOLD_ALPHABETS:
        return f"\\boldsymbol{{{latex}}}", kind
    if kind is Kind.DIGIT and alphabet in ("mathbf", "mathbb"):
        return f"\\{alphabet}{{{latex}}}", kind
    return latex, kind
