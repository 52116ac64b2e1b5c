"""Identification of a glyph from what its font states about it: its name, its code, and the program's cmap."""

import re
import unicodedata
from functools import lru_cache

from finepdfs_assets.stages.extract.glyph_identity.glyph_names import resolve_glyph_name
from finepdfs_assets.stages.extract.glyph_identity.loaded_font import LoadedFont
from finepdfs_assets.stages.extract.glyph_identity.private_use import STANDARD_PRIVATE_USE
from finepdfs_assets.stages.extract.glyph_identity.symbol_fonts import (
    SYMBOL,
    Encoding,
    find_glyph_order,
    find_private_use_encoding,
    find_symbol_encoding,
)
from finepdfs_assets.stages.extract.glyph_identity.unknown import is_known

_MATH_FONT = re.compile(
    r"math|^(?:cm|lm|cc|ec|eu|x?cc)(?:b?sy|mi|ex|r[mb]|s[mb]|f[mb])|^ms[ab]m|^(?:r|n|new)?[tp]xb?(?:mi|sy|ex)|kp--m"
    r"|^r?mt2?b?(?:mi|sy|ex)|^(?:stmary|wasy|[mf][nd]symbol)",
    re.IGNORECASE,
)
# Word maps a mathematical letter to two copies of itself.
DOUBLED_LETTER = re.compile("([\U0001d400-\U0001d7ff])\\1")
# Fonts disagree on which of two forms has the plain name, but TeX's math italic encoding fixes their codes.
_GREEK_FORMS = {(15, "ε"): "ϵ", (34, "ϵ"): "ε", (30, "φ"): "ϕ", (39, "ϕ"): "φ"}
SYMBOL_PAGE = range(0xF020, 0xF100)  # where Windows puts the codes of a symbol font


@lru_cache(maxsize=4096)
def is_math_font(font_name: str) -> bool:
    return bool(_MATH_FONT.search(font_name))


is_pi_font = re.compile(r"^Adv(?!OT|TT)|P[iI](?![A-Za-z])|MathPi|^MSTT|Greek").search  # a publisher's assorted symbols
MAX_PI_GLYPH_COUNT = 48  # a larger subset is a text font
_has_math_character = re.compile("[α-κ∀-∑∓-⋿\ud400-\ud7ff]").search  # MuPDF keeps 16 bits of a styled letter
_BORROWED_CHARACTERS = frozenset("ðÞþ¼½@;")


def has_borrowed_names(font: LoadedFont) -> bool:
    """Return whether the glyphs of `font` may have the names of other characters, so that `(x) =` reads `ðxÞ ¼`."""
    if not font.has_own_glyphs or find_symbol_encoding(font.name):
        return False
    if is_pi_font(font.name):
        return len(font.simple_codes) <= MAX_PI_GLYPH_COUNT
    if "math" not in font.name.lower():
        return False
    characters = {font.get_encoded_text(code) for code in font.simple_codes}
    return not (characters.isdisjoint(_BORROWED_CHARACTERS) or _has_math_character("".join(characters)))


def read_label(font: LoadedFont, code: int) -> str:
    """Return the right text for `code`, or "" if the font does not state it."""
    current = font.get_current_text(code)
    if len(current) == 2 and DOUBLED_LETTER.fullmatch(current):
        return current[0]
    if encoding := find_symbol_encoding(font.name):
        return _decode_symbol(font, code, current, encoding)
    if font.subtype == "Type0" and (current == chr(code) or not is_known(current)):
        current = find_glyph_order(font.name).get(code, current)
    is_math = is_math_font(font.name) and font.subtype != "Type0"
    named = resolve_glyph_name(font.get_glyph_name(code), is_math)
    if named and is_math and not _is_styled_form(current, named):
        return _GREEK_FORMS.get((code, named), named)
    if is_known(current):
        return named if len(named) > 1 and len(current) == 1 and current in named else current
    candidates = (
        lambda: named,
        lambda: current.translate(find_private_use_encoding(font.name)).translate(STANDARD_PRIVATE_USE),
        lambda: read_program_cmap(font, code),
    )
    return next((text for read_text in candidates if is_known(text := read_text())), "")


def _is_styled_form(text: str, letter: str) -> bool:
    """Return whether `text` is `letter` in a mathematical alphabet, which says more than the glyph's name does."""
    return text > "\u2100" and text.isalnum() and unicodedata.normalize("NFKC", text) == letter


def read_program_cmap(font: LoadedFont, code: int) -> str:
    """Read the cmap of a composite font. That of a simple font is often made up for its subset."""
    if font.subtype != "Type0":
        return ""
    text = font.program_characters.get(font.get_glyph_id(code), "")
    return text.translate(find_private_use_encoding(font.name)).translate(STANDARD_PRIVATE_USE)


def _decode_symbol(font: LoadedFont, code: int, current: str, encoding: Encoding) -> str:
    """Decode a glyph of a symbol font, whose code a producer may have passed off as a character."""
    if len(current) > 1:
        return current
    if current and ord(current) in SYMBOL_PAGE:
        return encoding.get(ord(current) & 0xFF, "")
    named = resolve_glyph_name(font.get_glyph_name(code))
    if encoding is SYMBOL:
        if font.name.startswith("StandardSym") and named in ("φ", "ϕ"):  # TeX's copy, whose names are swapped
            return "ϕ" if named == "φ" else "φ"
        current = current.translate(STANDARD_PRIVATE_USE)
        if is_known(current) and (current in SYMBOL.values() or current in "µ·" or current > "\xff"):
            return current
        if named and not named.isascii() and named in SYMBOL.values():
            return named
    elif is_known(current) and not current.encode("cp1252", "ignore"):
        return current
    if font.subtype != "Type0" and not is_known(font.get_declared_text(code)):
        return encoding.get(code, "") if code >= 32 or not named else named
    if is_known(current) and (code_page_byte := current.encode("cp1252", "ignore")) and current != "•":
        return encoding.get(code_page_byte[0], "")
    return current if is_known(current) else encoding.get(ord(read_program_cmap(font, code) or "\0") & 0xFF, "")
