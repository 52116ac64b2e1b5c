"""Writes small raised and lowered characters in prose as their Unicode forms: `H₂O`, `10⁻⁷`, `4°C`."""

import re

from finepdfs_assets.layout.scripts import SUPERSCRIPTS

_TO_SUPERSCRIPT = str.maketrans("0123456789+-−–()", SUPERSCRIPTS + "⁺⁻⁻⁻⁽⁾")
_TO_SUBSCRIPT = str.maketrans("0123456789+-−–()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₍₎")
_is_number = re.compile(r"[-−–+(\s]*[0-9][-−–+0-9(),.\s]*").fullmatch
_is_sign = re.compile(r"[-−–+]{1,3}\s*").fullmatch
_is_ring = re.compile(r"\s*[oO0º◦∘○]\s*").fullmatch
_starts_with_scale = re.compile(r"\s?[CFK](?![^\W\d])").match  # of temperature
_ends_with_number = re.compile(r"(\d+)\s?$").search


def convert_raised_text(text: str, before: str, after: str) -> str:
    """Return the Unicode form of the raised `text` that stands between `before` and `after`, or `text` itself."""
    if _is_ring(text) and (ring := _read_ring(text.strip(), before, after)):
        return text.replace(text.strip(), ring)
    if _is_number(text) or (_is_sign(text) and before[-1:].strip()):
        return text.translate(_TO_SUPERSCRIPT)
    return text


def _read_ring(ring: str, before: str, after: str) -> str:
    """Tell a degree sign from the exponent 0, and from the indicator of an ordinal such as `1º`."""
    if _starts_with_scale(after) and not before[-1:].isalpha():
        return "°"
    if ring in "0O" or not (number := _ends_with_number(before[-3:])):
        return ""
    return "º" if ring in "oº" and len(number[1]) == 1 else "°"


def convert_lowered_text(text: str, before: str) -> str:
    """Return the Unicode form of the lowered `text` that follows `before`, or `text` itself."""
    has_base = before[-1:].isalpha() or before[-1:] in (")", "]", *"⁺⁻", *SUPERSCRIPTS)
    return text.translate(_TO_SUBSCRIPT) if has_base and _is_number(text) else text
