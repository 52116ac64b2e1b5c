"""Samples the bytes of a text that the default model scores."""

import re
import string
import unicodedata

WINDOW_COUNT = 4
MIN_NON_LATIN_FRACTION = 0.4  # of the bytes of letters

_CODE_OR_NUMBER = re.compile(r"(?<![!-~])[!-~]*?[0-9/@_\\=<>{}$][!-~]*")
_NON_LATIN_LETTERS = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u2e80-\ud7ff\ufb50-\ufeff]+")
_LATIN_WORD_OR_VOWEL_POINTS = re.compile("[A-Za-z][!-~]*|[\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u0652]+")
_ASCII_LETTERS = string.ascii_letters.encode()


def sample_bytes(text: str, byte_count: int) -> bytes:
    """Return about `byte_count` bytes from evenly spaced windows, without numbers, addresses and identifiers."""
    probe = text[:: len(text) // 64 + 1]
    character_count = byte_count * len(probe) // max(len(probe.encode(errors="replace")), 1)
    if len(text) > character_count:
        width, stride = character_count // WINDOW_COUNT, len(text) // WINDOW_COUNT
        starts = range((stride - width) // 2, len(text) - width, stride or 1)
        text = " ".join(text[start : start + width] for start in starts)
    text = _CODE_OR_NUMBER.sub("", unicodedata.normalize("NFKC", text))
    if not text.isascii() and _is_non_latin(text):
        text = _LATIN_WORD_OR_VOWEL_POINTS.sub("", text)  # such as the commands in a Russian manual
    probe = text[::5]
    if sum(map(str.isupper, probe)) > sum(map(str.islower, probe)):
        text = text.lower()
    return f" {' '.join(text.split())} ".encode(errors="replace")


def _is_non_latin(text: str) -> bool:
    non_latin_bytes = len("".join(_NON_LATIN_LETTERS.findall(text)).encode())
    ascii_bytes = text.encode("ascii", "ignore")
    latin_bytes = len(ascii_bytes) - len(ascii_bytes.translate(None, _ASCII_LETTERS))
    return non_latin_bytes > MIN_NON_LATIN_FRACTION * (non_latin_bytes + latin_bytes)
