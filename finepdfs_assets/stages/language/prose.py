"""Extracts the text of a page that is used for language identification."""

import re

from finepdfs_assets.formats.latex import remove_formulas

MIN_LETTER_BYTES = 50
MIN_LETTER_FRACTION = 0.2
MIN_PROSE_CHARACTERS = 400  # with this much text outside tables, the tables are ignored

_TABLE_ROW = re.compile(r"^[ \t]*\|.*", re.MULTILINE)
_DASHES = re.compile("---*")  # the literal prefix makes the search fast
_ASCII_NON_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalpha())
_PUNCTUATION_AND_SYMBOLS = re.compile("[\xa0-\xbf\u2000-\u2bff\u3000-\u3003\ue000-\uf8ff\ufffd]+")


def extract_prose(page: str) -> str:
    """Return `page` on one line, without markup or formulas. Table cells are kept only if there is little else."""
    page = remove_formulas(page)
    if "|" in page and len((without_tables := _TABLE_ROW.sub("", page)).strip()) >= MIN_PROSE_CHARACTERS:
        page = without_tables
    return " ".join(_DASHES.sub(" ", page).replace("|", " ").replace("*", " ").replace("#", " ").split())


def has_enough_letters(prose: str) -> bool:
    """Return whether `prose` can be scored. Letters are counted in UTF-8 bytes, and combining marks are included."""
    words = prose if prose.isascii() else _PUNCTUATION_AND_SYMBOLS.sub("", prose)
    letter_bytes = len(words.encode(errors="replace").translate(None, _ASCII_NON_LETTERS))
    visible_bytes = len(prose.encode(errors="replace")) - prose.count(" ")
    return letter_bytes >= max(MIN_LETTER_BYTES, MIN_LETTER_FRACTION * visible_bytes)
