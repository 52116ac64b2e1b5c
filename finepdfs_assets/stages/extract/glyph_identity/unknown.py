"""The characters that stand for a glyph without a known Unicode value."""

import re

UNKNOWN_CHARACTERS = "\x00-\x06\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd-\uffff\ue000-\uf8ff\U000f0000-\U0010ffff"
has_unknown_character = re.compile(f"[{UNKNOWN_CHARACTERS}]").search


def is_known(text: str) -> bool:
    """Return whether `text` can be the Unicode value of a glyph."""
    return bool(text) and not has_unknown_character(text)
