"""Writes rows as JSON Lines or Parquet."""

from collections.abc import Iterator, Sequence
from compression import zstd
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl

from finepdfs_assets.operations.export.selection import Selection

ZSTD_LEVEL = 1
ROW_GROUP_ROWS = 1000
TOP_LEVEL_COLUMNS = ("id", "text", "source")  # those that Dolma requires


def write_table_file(selection: Selection, names: Sequence[str], path: Path) -> int:
    """Write the selected rows of the data files `names` to `path`, unless there are none. Return their count."""
    frames = selection.iter_frames(names)
    if (first_frame := next(frames, None)) is None:
        return 0
    write_frames = _write_parquet if path.suffix == ".parquet" else _write_json_lines
    return write_frames(chain([first_frame], frames), path)


def _write_json_lines(frames: Iterator[pl.DataFrame], path: Path) -> int:
    row_count = 0
    with zstd.open(path, "wb", level=ZSTD_LEVEL) as stream:
        for frame in frames:
            frame.select(*TOP_LEVEL_COLUMNS, metadata=pl.struct(pl.exclude(TOP_LEVEL_COLUMNS))).write_ndjson(
                cast("IO[bytes]", stream)
            )
            row_count += len(frame)
    return row_count


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> int:
    # An annotator's column has no type in a language where it is all null.
    frame = pl.concat(frames, how="vertical_relaxed")
    frame.write_parquet(path, row_group_size=ROW_GROUP_ROWS)
    return len(frame)
