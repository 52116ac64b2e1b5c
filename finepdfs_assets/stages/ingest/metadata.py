"""Converts the fields of an imported row that have no column to the JSON of the column `metadata`."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Any

from finepdfs_assets.formats.rows import iter_strings

MAX_NESTING_DEPTH = 64
MIN_EXCERPT_CHARACTERS = 200  # a shorter part of the text, such as a heading, describes it
MIN_COPIED_FRACTION = 0.5
PROBE_COUNT = 32
PROBE_CHARACTERS = 24
TOKEN_ID_FIELDS = ("input_ids", "token_ids", "tokens")
ENCODED_PDF_PREFIXES = ("%PDF-", "JVBERi0", "data:application/pdf")

_MARKUP = re.compile(r"</?[a-z][^<>@]{0,500}+>|&#?\w{1,8};|\\[nrt]")
_MARKUP_OR_SEPARATOR = re.compile(rf"{_MARKUP.pattern}|[^\w<&\\]++|[<&\\_]")


def parse_nested_fields(value: Any) -> dict[str, Any] | None:
    """Return the fields of a `metadata` value: an object, a Parquet map, or an object as a JSON string.

    `finepdfs export` nests the column `metadata` among the others, so its fields are taken too.
    """
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, list) and all(isinstance(item, tuple) for item in value):
        return {str(key): item for key, item in value}
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("metadata"), str) and (inner_fields := parse_nested_fields(value["metadata"])):
        other_fields = {name: item for name, item in value.items() if name != "metadata"}
        return other_fields | inner_fields if other_fields.keys().isdisjoint(inner_fields) else value
    return value


def encode_metadata(fields: Mapping[str, Any], text: str) -> str | None:
    """Return `fields` as JSON, or None if none has a value.

    Copies of `text` are left out: they would keep what redaction, cleaning or a repair removes from it.
    """
    values = _remove_copies(_to_json_value(fields, 0), _CopyDetector(text))
    if all(value is None for value in values.values()):
        return None
    return json.dumps(values, ensure_ascii=False).encode(errors="replace").decode()


class _CopyDetector:
    """Compares letters and digits only, so that a copy with other spacing, case or markup is found in any script."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._min_copy_length = min(MIN_EXCERPT_CHARACTERS, len(text.strip()) * MIN_COPIED_FRACTION)

    @cached_property
    def _letters(self) -> str:
        return _extract_letters(self._text)

    @cached_property
    def _folded_text(self) -> str:
        return self._text.casefold()

    def _shares_words(self, value: str) -> bool:
        words = _MARKUP.sub(" ", value.casefold()).split()
        probes = {word[:PROBE_CHARACTERS] for word in words[:: max(1, len(words) // PROBE_COUNT)]}
        return len(words) < PROBE_COUNT // 2 or any(probe in self._folded_text for probe in probes)

    def is_copy(self, value: str) -> bool:
        if len(value) < self._min_copy_length:
            return False
        if len(value) < len(self._text) * MIN_COPIED_FRACTION and not self._shares_words(value):
            return False  # without the cost of `_letters`
        letters = _extract_letters(value)
        is_excerpt = len(value) >= MIN_EXCERPT_CHARACTERS and _is_contained(letters, self._letters)
        return is_excerpt or _is_contained(self._letters, letters)


def _extract_letters(text: str) -> str:
    return _MARKUP_OR_SEPARATOR.sub("", text.casefold())


def _is_contained(part: str, whole: str) -> bool:
    starts = range(0, max(1, len(part) - PROBE_CHARACTERS + 1), max(1, len(part) // PROBE_COUNT))
    match_count = sum(part[start : start + PROBE_CHARACTERS] in whole for start in starts)
    return bool(part) and match_count >= MIN_COPIED_FRACTION * len(starts)


def _remove_copies(fields: dict[str, Any], detector: _CopyDetector) -> dict[str, Any]:
    """Return `fields` without the copies. An object is tested after its own fields, and a list as a whole."""
    remaining = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            value = _remove_copies(value, detector)
        strings = list(iter_strings(value))
        is_encoded = (isinstance(value, list) and name.lower() in TOKEN_ID_FIELDS) or any(
            string.startswith(ENCODED_PDF_PREFIXES) for string in strings
        )
        if not (is_encoded or detector.is_copy(" ".join(strings))):
            remaining[name] = value
    return remaining


def _to_json_value(value: Any, depth: int) -> Any:
    """Convert `value` to standard JSON. Binary data, which can't be redacted, and non-finite numbers become null."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, bytes) or depth > MAX_NESTING_DEPTH:
        return None
    if isinstance(value, Mapping):
        return {str(name): _to_json_value(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(item, depth + 1) for item in value]
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
