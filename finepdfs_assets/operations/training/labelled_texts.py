"""Reads the labelled texts that users pass to `fit-thresholds` and `train-scorer`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.formats.rows import normalize_row_keys, read_all_rows


def read_labelled_texts[Label](
    paths: Sequence[Path], column: str, parse: Callable[[Any], Label]
) -> Iterator[tuple[str, Label]]:
    """Yield each row's `text` and label from Parquet or JSON Lines. `parse` raises ValueError for an invalid label."""
    for path in paths:
        for row_number, raw_row in enumerate(read_all_rows(path, ("text", column)), 1):
            try:
                row = normalize_row_keys(raw_row, "text", column)
                if not isinstance(row["text"], str) or row[column] is None:
                    raise ValueError(f"it has no text or no {column}")
                yield row["text"].encode(errors="replace").decode(), parse(row[column])
            except (DocumentError, ValueError, TypeError) as error:
                cause = error.detail if isinstance(error, DocumentError) else error
                raise FinepdfsError(f"Can't use row {row_number} of {path}: {cause}.") from None
