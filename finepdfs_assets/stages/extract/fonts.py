"""What a font's name and flags say about its weight and pitch."""

import re
from functools import lru_cache

import pymupdf

_BOLD = re.compile(r"bold|black|heavy|demi|-medi|[-.]bd?\b|cmbx|cmb\d|sfbx|ecbx", re.IGNORECASE)
_MONO = re.compile(
    r"mono(?!type)|monl|courier|consol|typewriter|menlo|code(?:pro|-)|(?:cm|sf|ec|tx|t1x)\w{0,2}tt", re.I
)
_DINGBATS = re.compile("dings|dingbat", re.IGNORECASE)


@lru_cache(maxsize=4096)
def classify_font(font: str, flags: int) -> tuple[bool, bool, bool]:
    """Return whether `font` is bold, whether it is monospaced, and whether it is a dingbat font."""
    bold = flags & pymupdf.TEXT_FONT_BOLD or _BOLD.search(font)
    mono = flags & pymupdf.TEXT_FONT_MONOSPACED or _MONO.search(font)
    return bool(bold), bool(mono), bool(_DINGBATS.search(font))
