"""Reads the evaluation texts that users supply. Every string in a row is a text, whatever its field is called."""

import csv
import hashlib
import io
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.environment import expand_home
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.formats.csv_files import detect_separator
from finepdfs_assets.formats.file_names import ROW_FILE
from finepdfs_assets.formats.rows import iter_strings, read_all_rows
from finepdfs_assets.formats.text import read_text

SUFFIXES = (".txt", ".jsonl", ".json", ".csv", ".tsv", ".parquet")


def compute_evaluation_identity(location: str) -> str:
    """Return the name and content hash of `location`, without its directory, for fingerprints and manifests."""
    hashes = [(file.name, _hash_file(file, file.stat().st_ctime_ns)) for file in _list_files(location)]
    return f"{Path(location).name}@{compute_fingerprint(hashes)[:16]}"


@cache
def _hash_file(file: Path, ctime_ns: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha1").hexdigest()


def _list_files(location: str) -> list[Path]:
    root = expand_home(location)
    if not root.exists():
        raise FinepdfsError(f"decontaminate.texts={location} does not exist. Correct it or unset it.")
    visible_paths = [
        path for path in root.rglob("*") if not any(part[0] == "." for part in path.relative_to(root).parts)
    ]
    files = sorted(path for path in visible_paths or [root] if _has_known_suffix(path) and path.is_file())
    if not files:
        raise FinepdfsError(f"In decontaminate.texts={location}, no file ends in {', '.join(SUFFIXES)}.")
    return files


def _has_known_suffix(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or ROW_FILE.search(path.name) is not None


def read_evaluation_texts(location: str) -> Iterator[tuple[str, str]]:
    """Yield `(name, text)` for each text, with a name such as `gsm8k.jsonl row 12`."""
    for file in _list_files(location):
        row_number = 0
        try:
            for row_number, row in enumerate(_read_rows(file), 1):
                yield from ((f"{file.name} row {row_number}", text) for text in iter_strings(row))
        except (ValueError, csv.Error, RecursionError) as error:
            raise FinepdfsError(
                f"Can't read row {row_number + 1} of the evaluation texts in {file}: {error}"
            ) from error


def _read_rows(file: Path) -> Iterator[Any]:
    suffix = file.suffix.lower()
    if suffix == ".json":
        document = json.loads(read_text(file))
        yield from document if isinstance(document, list) else [document]
    elif ROW_FILE.search(file.name):
        yield from read_all_rows(file)
    elif suffix == ".txt":
        yield from read_text(file).split("\n")
    else:  # a spreadsheet that separates with semicolons puts no quotes around a comma
        text = read_text(file)
        yield from csv.reader(io.StringIO(text), delimiter="\t" if suffix == ".tsv" else detect_separator(text))
