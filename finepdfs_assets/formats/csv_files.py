"""Reads CSV files as spreadsheet programs save them, in any locale."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from finepdfs_assets.errors import FinepdfsError

SEPARATORS = ",;\t"
MAX_HEADER_SEARCH_LINES = 20
SAMPLE_CHARACTERS = 100_000  # below the `csv` field size limit, since a wrong separator gives long fields


def read_csv_rows(
    data: str,
    name: object,
    required: Sequence[str],
    handle_row: Callable[[dict[str, str]], object],
    optional: Sequence[str] = (),
    synonyms: Mapping[str, str] = {},
) -> None:
    """Call `handle_row` with the known columns of each non-empty row. Its `ValueError` is reported with the line."""

    known_names = {_normalize_header(column): column for column in (*required, *optional)}
    known_names |= {_normalize_header(synonym): column for synonym, column in synonyms.items()}

    def parse_column_names(cells: Iterable[str]) -> list[str]:
        return [known_names.get(column, column) for column in map(_normalize_header, cells)]

    lines = io.StringIO(data, newline="").readlines()
    header_candidates = (
        (index, candidate, parse_column_names(line.split(candidate)))
        for index, line in enumerate(lines[:MAX_HEADER_SEARCH_LINES])
        for candidate in SEPARATORS
    )
    header_index, separator, header = next(
        (match for match in header_candidates if set(required) <= set(match[2])), (0, "", [])
    )
    if not header:
        raise FinepdfsError(f"{name} has no header. Begin it with the line: {','.join(required)}")
    columns = [*required, *optional]
    if duplicate_columns := [column for column in columns if header.count(column) > 1]:
        raise FinepdfsError(f"{name} has two columns called {duplicate_columns[0]}. Remove one.")
    reader = csv.reader(lines[header_index:], delimiter=separator, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells[len(header) :]).strip():
                raise ValueError(f"more cells than the header. Put quotes around text that contains {separator!r}")
            if "".join(cells).strip() and parse_column_names(cells) != header:
                row = dict(zip(header, cells, strict=False))
                handle_row({column: row.get(column, "").strip() for column in columns})
    except (csv.Error, ValueError) as error:
        raise FinepdfsError(f"{name}, line {header_index + reader.line_num}: {error}.") from None


def _normalize_header(cell: str) -> str:
    """Remove case, quotes and word separators, so that `Text SHA-256` equals `text_sha256`."""
    return re.sub(r'[\s"_-]', "", cell).lower()


def detect_separator(data: str) -> str:
    """Detect the separator without column names: it splits the most sampled rows into equally many cells."""

    def count_consistent_rows(separator: str) -> int:
        rows = csv.reader(io.StringIO(data[:SAMPLE_CHARACTERS]), delimiter=separator)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    counts = {separator: count_consistent_rows(separator) for separator in reversed(SEPARATORS)}
    best_separator = max(counts, key=lambda separator: counts[separator])
    return best_separator if counts[best_separator] > 1 else "\t"
