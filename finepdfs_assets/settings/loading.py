"""Reads and validates settings from TOML and from `KEY=VALUE`."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from finepdfs_assets.environment import expand_home
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.formats.text import read_text
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.base import LOCATION, Section
from finepdfs_assets.settings.functions import pin_function

RESET = "default"
"""`--set KEY=default` removes a stored override."""


def iter_fields(section: type[Section] = Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield the dotted key and the field of every setting."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from iter_fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


FIELDS = dict(iter_fields())
TABLES = tuple(key for key, field in FIELDS.items() if get_origin(field.annotation) is dict)
"""The settings whose keys the user chooses. Each entry is a setting of its own, such as `filters.short`."""
SURROGATE = re.compile("[\ud800-\udfff]")
TABLE_ENTRY = FieldInfo.from_annotation(str)


def merge_overrides(
    stored: Mapping[str, Any],
    config: str | os.PathLike[str] | None = None,
    assignments: Iterable[str] | Mapping[str, Any] = (),
) -> dict[str, Any]:
    """Return `stored`, overridden by the file `config` and then by `assignments`."""
    layers = (
        [] if config is None else [(parse_toml(read_text(Path(config)), str(config)), Path(config).absolute().parent)]
    )
    if isinstance(assignments, Mapping):
        layers.append((dict(assignments), Path()))
    else:
        layers += [(dict([_parse_assignment(assignment)]), Path()) for assignment in assignments]
    overrides = dict(flatten_settings(stored))
    for values, base in layers:
        for key, value in flatten_settings(values):
            if key in TABLES and value == RESET:
                overrides = {name: entry for name, entry in overrides.items() if not name.startswith(f"{key}.")}
            overrides[key] = _resolve_location(key, value, base)
    return _nest_keys((key, value) for key, value in overrides.items() if value not in (RESET, None, {}))


def validate_settings(overrides: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(_nest_keys(flatten_settings(overrides)))
    except ValidationError as error:
        messages = (f"{'.'.join(map(str, e['loc']))} = {e['input']!r}: {e['msg']}" for e in error.errors())
        raise FinepdfsError(f"Invalid setting {'; '.join(messages)}") from None


def parse_toml(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = " Write a path with backslashes in 'single quotes'." if "\\" in text else ""
        raise FinepdfsError(f"{origin} is not valid TOML: {error}.{hint}") from None


def flatten_settings(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        key = prefix + _normalize_key(name)
        if isinstance(value, Mapping) and (key not in FIELDS or (key in TABLES and value)):
            yield from flatten_settings(value, f"{key}.")
        else:
            annotation = _get_field(key).annotation
            if SURROGATE.search("".join(map(str, value)) if isinstance(value, list | tuple) else str(value)):
                raise FinepdfsError(f"The value of {key} is not UTF-8, so it can't be stored: {value!a}")
            choices = (
                {str(choice).lower(): choice for choice in get_args(annotation)}
                if get_origin(annotation) is Literal
                else {}
            )
            yield key, choices.get(value.strip().lower(), value) if isinstance(value, str) else value


def _nest_keys(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in sorted(pairs, key=lambda pair: pair[0]):
        *sections, name = key.split(".")
        table = nested
        for section in sections:
            if not isinstance(table := table.setdefault(section, {}), dict):
                raise FinepdfsError(f"{section} is a table: set {section}.NAME instead.")
        table[name] = value
    return nested


def _normalize_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _get_field(key: str) -> FieldInfo:
    if key.rpartition(".")[0] in TABLES:
        return TABLE_ENTRY
    if key not in FIELDS:
        same_name = [known for known in FIELDS if known.endswith(f".{key}")]
        nearest = " or ".join(same_name or difflib.get_close_matches(key, FIELDS, n=1, cutoff=0))
        raise FinepdfsError(f"There is no setting {key}. Did you mean {nearest}?")
    return FIELDS[key]


def _parse_assignment(assignment: str) -> tuple[str, Any]:
    """Parse the value as TOML, or as plain text if it is not valid TOML."""
    key, equals, text = assignment.partition("=")
    if not equals:
        raise FinepdfsError(f"--set takes KEY=VALUE, such as ocr.engine=none, not {assignment!r}.")
    field, text = _get_field(key := _normalize_key(key)), text.strip()
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except ValueError, RecursionError:
        value = text
    if get_origin(field.annotation) in (tuple, list) and not isinstance(value, list) and value != RESET:
        return key, [item.strip() for item in text.split(",") if item.strip()]
    return key, text if field.annotation is str and not isinstance(value, str) else value


def _resolve_location(key: str, value: Any, base: Path) -> Any:
    """Make a local path absolute, so that it stays valid in another working directory."""
    if isinstance(value, list | tuple):
        return [_resolve_location(key, item, base) for item in value]
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if key.startswith("annotators.") and isinstance(value, str):
        return pin_function(value, [] if base == Path() and "/" not in value else [base])
    if is_location(key) and isinstance(value, str) and value not in ("", RESET):
        path = base / expand_home(value)
        return str(path.resolve()) if os.path.exists(path) else value
    return value


def is_location(key: str) -> bool:
    field = _get_field(key)
    return LOCATION in field.metadata or any(
        LOCATION in getattr(argument, "__metadata__", ()) for argument in get_args(field.annotation)
    )
