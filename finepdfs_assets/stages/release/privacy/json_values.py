"""Redacts JSON by its decoded strings, so that the result is valid JSON and no escape hides an address."""

import html
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from finepdfs_assets.stages.release.privacy.redact import redact_url

_ESCAPE = re.compile(r"\\++(?:u00|x)([2-7][0-9a-f])|&#?\w{1,8};", re.I)
_MAX_DECODING_PASSES = 3


def redact_json(document: str, redact_string: Callable[[str], str]) -> str:
    """Apply `redact_string` to the keys and strings of the JSON `document`."""
    value = json.loads(document)
    redacted = _redact_value(value, redact_string)
    if redacted == value:
        return document
    return json.dumps(redacted, ensure_ascii=False).encode(errors="replace").decode()


def redact_escaped(value: str) -> str:
    """Redact a metadata value that may be JSON itself, or contain backslash escapes or HTML entities."""
    if value.startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return redact_json(value, redact_escaped)
    decoded = value
    for _ in range(_MAX_DECODING_PASSES):
        decoded = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else html.unescape(match[0]), decoded)
    redacted = redact_url(decoded) or ""
    return value if redacted == decoded else redacted


def _redact_value(value: Any, redact_string: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return redact_string(value)
    if isinstance(value, list):
        return [_redact_value(item, redact_string) for item in value]
    if not isinstance(value, dict):
        return value
    fields: dict[str, Any] = {}
    for key, item in value.items():
        name = redact_string(key)
        fields[f"{name} ({len(fields)})" if name in fields else name] = _redact_value(item, redact_string)
    return fields
