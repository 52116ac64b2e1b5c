"""Normalisation of PDF artefacts in text: ligatures, presentation forms, mojibake and spurious spaces."""

import re
import unicodedata

from finepdfs_assets.layout.scripts import CJK_SCRIPTS, select_special_characters
from finepdfs_assets.stages.extract.glyph_identity.private_use import STANDARD_PRIVATE_USE

_LIGATURES = "\ufb00-\ufdf9\ufe70-\ufefc\u2f00-\u2fd5"  # also Arabic presentation forms and Kangxi radicals
_DELETED_CHARACTERS = (
    "\x00-\x08\x0b-\x1f\x7f\u00ad\u200b\u200e\u200f\u202a-\u202e\ufeff\ufffd-\uffff\ue000-\uf8ff\U000f0000-\U0010ffff"
)
_SPACES = "\u00a0\u2000-\u200a\u202f"
_REPLACED_CHARACTER = re.compile(f"[{_LIGATURES}{_DELETED_CHARACTERS}{_SPACES}\u2028\u2029\ud800-\udfff]")
_is_ligature = re.compile(f"[{_LIGATURES}]").match
_is_space = re.compile(f"[{_SPACES}]").match
PRIVATE_USE_REPLACEMENTS = {0xF001: "fi", 0xF002: "fl"} | STANDARD_PRIVATE_USE  # Apple's ligatures
# TeX builds some symbols from two glyphs. It draws the slash of a negation before the relation.
_COMPOSED_SYMBOL = re.compile("\u0338 ?([=<>≡≈≃∼∈⊂⊆≤≥])|[↦↪↩]→")
# TeX's Cyrillic fonts draw the Ukrainian and Belarusian `і` with the Latin glyph.
_is_ukrainian_or_belarusian = re.compile("[єїўЄЇЎ]").search
_LATIN_I_IN_CYRILLIC = re.compile("[iI](?<![A-Za-z].)(?![A-Za-z])(?:(?<=[Ѐ-ӿ].)|(?=[Ѐ-ӿ])|(?<=[Ѐ-ӿ] i)(?= [Ѐ-ӿ]))")
_GLYPH_NAME = re.compile(r"/uni(FB0[0-6])")
_SPACE_IN_HAN = re.compile(f" (?<=[{CJK_SCRIPTS}] )(?=[{CJK_SCRIPTS}])")
# Typesetters leave a gap on both sides of digits and Latin words among ideographs, and MuPDF makes one a space.
_IDEOGRAPHS = "ぁ-ヿ\u3400-\u9fff"
_LATIN_RUN = r"[0-9A-Za-z][-+.,:/%\w]{0,40}+(?: [-+.,:/%\w]{1,40}+){0,5}+"
_ONE_SIDED_SPACE = re.compile(
    rf"(?<=[{_IDEOGRAPHS}])(?:(?<![图圖図表]){_LATIN_RUN} | {_LATIN_RUN})(?=[{_IDEOGRAPHS}])"
    rf"|(?<![\d.])(?<![{_IDEOGRAPHS}] )\d{{1,4}}+ (?=[年月日])|(?<=[图圖図表])[\d.-]{{1,9}}+ (?=[所中にのはを])",
    re.ASCII,
)
_HAN = re.compile(f"[{CJK_SCRIPTS}]")
_SECTION_NUMBER = re.compile(r"第\s?\w{1,4}\s?[章节節条條部编編回課课]$")
_MAX_SECTION_NUMBER_CHARACTERS = 8

# UTF-8 read as Latin-1, Windows-1250, -1251 or -1252, Mac Roman or DOS. ftfy's check is 20 times slower.
_CONTINUATION = "\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ"
_MOJIBAKE_LEAD = "[\x80-\x9fÂ-ÅÎ-Ñ×-Ùà-ïðĂĹРСв√‚├Γ]"
_has_mojibake_lead = re.compile(_MOJIBAKE_LEAD).search
_MOJIBAKE = re.compile(
    rf"{_MOJIBAKE_LEAD}(?:(?<=[\x80-\x9f])|(?<=[Â-ÙĂĹ])[{_CONTINUATION}]"
    rf"|(?<=Ã) |(?<=[à-ð])[{_CONTINUATION}]{{2}}"
    r"|(?<=[РСв])[ЂЃѓЉЊЌЋЏђљњќћџЎЈЅѕјµ°±‚]|(?<=[√├])[¡-ÿ]|(?<=‚)Ä|(?<=Γ)Ç)"
)


def clean_text(text: str) -> str:
    """Return `text` in NFC, without PDF artefacts, surrounding white space or consecutive blank lines."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if _has_mojibake_lead(specials := select_special_characters(text)) and _MOJIBAKE.search(text):
        text = "\n".join(map(_fix_encoding, text.split("\n")))
        specials = select_special_characters(text)
    if "/uni" in text:
        text = _GLYPH_NAME.sub(lambda match: chr(int(match[1], 16)), text)
        specials = select_special_characters(text)
    if has_replacements := bool(_REPLACED_CHARACTER.search(specials)):
        text = _REPLACED_CHARACTER.sub(_replace_character, text)
        specials = select_special_characters(text)
    if specials:
        if "\u0338" in specials or "→" in specials:
            text = _COMPOSED_SYMBOL.sub(_compose_symbol, text)
        if _is_ukrainian_or_belarusian(specials):
            text = _LATIN_I_IN_CYRILLIC.sub(lambda match: "і" if match[0] == "i" else "І", text)
        text = unicodedata.normalize("NFC", text)
        if _HAN.search(specials):
            text = _SPACE_IN_HAN.sub(_replace_han_space, text)
            text = _ONE_SIDED_SPACE.sub(lambda match: match[0].strip(), text)
    if has_replacements or " \n" in text or "\n\n\n" in text:
        text = re.sub(r"\n{3,}", "\n\n", "\n".join([line.rstrip() for line in text.split("\n")]))
    return text.strip()


def _fix_encoding(line: str) -> str:
    if not _MOJIBAKE.search(line):
        return line
    import ftfy

    return ftfy.fix_text(
        line,
        unescape_html=False,
        fix_latin_ligatures=False,
        fix_character_width=False,
        uncurl_quotes=False,
        normalization=None,
    )


def _replace_character(match: re.Match[str]) -> str:
    char = match.group()
    if _is_ligature(char):
        return unicodedata.normalize("NFKC", char).lstrip(" ")
    if ord(char) in PRIVATE_USE_REPLACEMENTS:
        return PRIVATE_USE_REPLACEMENTS[ord(char)]
    return " " if _is_space(char) else "\n" if char in "\r\u2028\u2029" else ""


def _compose_symbol(match: re.Match[str]) -> str:
    return f"{match[1]}\u0338" if match[1] else "↦" if match[0][0] == "↦" else "↪"


def _replace_han_space(match: re.Match[str]) -> str:
    """Delete the space, unless it separates a section number such as `第3章` from its title."""
    start = match.start()
    return " " if _SECTION_NUMBER.search(match.string[max(0, start - _MAX_SECTION_NUMBER_CHARACTERS) : start]) else ""
