"""Hashes that are stored in a corpus. They depend only on values, never on a library's version."""

import dataclasses
import json
from typing import Any

import xxhash
from pydantic import BaseModel

NOT_FINGERPRINTED = {"fingerprint": False}
"""Metadata that excludes a dataclass field from fingerprints, such as a path that does not identify content."""


def compute_fingerprint(*values: Any) -> str:
    """Hash JSON values, sets, bytes, dataclasses and settings."""
    return xxhash.xxh3_128_hexdigest(json.dumps(values, sort_keys=True, default=_to_json_value).encode())


def compute_checksum(data: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def compute_text_hash(text: str) -> str:
    """Hash `text` without its whitespace. Exact deduplication compares these hashes."""
    return compute_checksum("".join(text.split()).encode())


def _to_json_value(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return [getattr(value, f.name) for f in dataclasses.fields(value) if f.metadata.get("fingerprint", True)]
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, bytes):
        return compute_checksum(value)
    raise TypeError(f"Can't fingerprint a value of type {type(value).__name__}")
