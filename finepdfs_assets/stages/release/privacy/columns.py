"""Redacts the metadata columns of a table. The schema selects them, so a new string column is covered."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import pyarrow as pa

from finepdfs_assets.stages.release.privacy.json_values import redact_escaped, redact_json
from finepdfs_assets.stages.release.privacy.redact import redact_url, to_public_id


def redact_metadata(table: pa.Table) -> pa.Table:
    """Redact every string at any depth, except in `text`, which `redact_pages` redacts together with its offsets."""
    redact_value = cache(redact_escaped)
    redactors: dict[str, Callable[[str], Any]] = {
        "url": redact_url,
        "file_path": redact_url,
        "id": to_public_id,
        "metadata": partial(redact_json, redact_string=redact_value),
    }
    for index, field in enumerate(table.schema):
        if field.name != "text" and _contains_strings(field.type):
            values = map_strings(redactors.get(field.name, redact_value), table[index].to_pylist())
            table = table.set_column(index, field, pa.array(values, field.type))
    return table


def map_strings(function: Callable[[str], Any], value: Any) -> Any:
    """Apply `function` to each string in nested lists, tuples and dictionary values."""
    if isinstance(value, str):
        return function(value)
    if isinstance(value, dict):
        return {key: map_strings(function, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map_strings(function, item) for item in value)
    return value


def _contains_strings(data_type: pa.DataType) -> bool:
    if pa.types.is_dictionary(data_type):
        return _contains_strings(data_type.value_type)
    child_types = (data_type.field(index).type for index in range(data_type.num_fields))
    return data_type in (pa.string(), pa.large_string(), pa.string_view()) or any(map(_contains_strings, child_types))
