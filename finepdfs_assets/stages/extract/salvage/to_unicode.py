"""Parsing and writing of ToUnicode maps."""

import re
import sys
from collections.abc import Mapping

from finepdfs_assets.stages.extract.salvage.encodings import Encoding

MAX_RANGE_ENTRY_COUNT = 200_000  # expanded from the ranges of one map
MAX_TEXT_HEX_DIGITS = 32
_SECTION = re.compile(rb"beginbf(char|range)([<>\[\]\s0-9A-Fa-f]*+)")
_RANGE = re.compile(rb"<(\w{2,4})>\s*<(\w{2,4})>\s*(?:<(\w*+)>|\[([<>\w\s]*+)\])")
_HEX_STRING = re.compile(rb"<(\w*+)>")


def read_to_unicode(source: bytes) -> Encoding:
    """Return the entries of the ToUnicode map in `source`, or {} for any other stream."""
    encoding: Encoding = {}
    remaining_count = MAX_RANGE_ENTRY_COUNT
    for kind, body in _SECTION.findall(source):
        if kind == b"char":
            values = _HEX_STRING.findall(body)
            encoding |= {
                int(code, 16): _decode_hex(text)
                for code, text in zip(values[::2], values[1::2], strict=False)
                if 0 < len(code) <= 4
            }
            continue
        for first_code, last_code, first_hex, hex_array in _RANGE.findall(body):
            codes = range(int(first_code, 16), int(last_code, 16) + 1)[: max(remaining_count, 0)]
            remaining_count -= len(codes)
            first_text = _decode_hex(first_hex)
            prefix, first_code_point = first_text[:-1], ord(first_text[-1])
            consecutive = (prefix + chr(min(first_code_point + offset, sys.maxunicode)) for offset in range(len(codes)))
            texts = map(_decode_hex, _HEX_STRING.findall(hex_array)) if hex_array else consecutive
            encoding.update(zip(codes, texts, strict=False))
    return encoding


def _decode_hex(digits: bytes) -> str:
    """Decode the complete UTF-16 code units in `digits`."""
    length = min(len(digits), MAX_TEXT_HEX_DIGITS) // 4 * 4
    return bytes.fromhex(digits[:length].decode()).decode("utf-16-be", "replace") or "\ufffd"


def format_to_unicode(encoding: Mapping[int, str], bytes_per_code: int) -> bytes:
    """Return the source of a ToUnicode map with the entries of `encoding`."""
    entries = [
        f"<{code:0{2 * bytes_per_code}x}><{text.encode('utf-16-be', 'replace').hex()}>"
        for code, text in encoding.items()
    ]
    return f"begincmap {len(entries)} beginbfchar {' '.join(entries)} endbfchar endcmap".encode()
