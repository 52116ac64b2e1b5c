"""Lists and reads the files of a reference corpus."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.source import MARKER_FILE
from finepdfs_assets.corpus.storage import Entry
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.formats.file_names import ROW_FILE
from finepdfs_assets.formats.rows import normalize_row_keys, read_rows

HIDDEN_PATH = re.compile(r"(^|/)(\.|__MACOSX/)")
MAX_NAME_CHARACTERS = 150


def list_reference_files(location: str) -> tuple[str, list[Entry]]:
    """Return a root and the row files under it, which are none if `location` is out of reach.

    `location` is a file, a directory, or a corpus, which stands for its dataset `full`.
    """
    storage = open_storage(location)
    directory, _, name = storage.uri.rpartition("/")
    if ROW_FILE.search(name) and directory != "s3:/" and (entry := open_storage(directory or "/").get_entry(name)):
        return directory or "/", [entry]
    if storage.local_root and not storage.local_root.is_dir():
        return storage.uri, []
    if storage.get_entry(MARKER_FILE):
        storage = open_storage(f"{storage.uri}/datasets/full")
    entries = storage.list_entries()
    return storage.uri, [
        entry for entry in entries if ROW_FILE.search(entry.path) and not HIDDEN_PATH.search(entry.path)
    ]


def read_reference_texts(stream: BinaryIO, path: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each row that has text. Raise `FinepdfsError` at an invalid row.

    A file whose first row has no `text` is not a dataset's data, and yields nothing.
    """
    for row_number, raw_row in enumerate(read_rows(stream, path, ("text", "id", "url")), 1):
        try:
            row = normalize_row_keys(raw_row, "text")
            if not isinstance(row["text"], str | None):
                raise DocumentError("bad_row", "`text` is not a string")
        except DocumentError as error:
            has_no_text = isinstance(raw_row, dict) and "text" not in normalize_row_keys(raw_row)
            if row_number == 1 and (has_no_text or path.lower().endswith(".json")):
                return
            raise FinepdfsError(f"dedup.reference: can't read row {row_number} of {path}: {error.detail}.") from None
        if row["text"] and not row["text"].isspace():
            name = next((str(row[key]) for key in ("id", "url") if row.get(key) not in (None, "")), "")
            name = name if 0 < len(name) <= MAX_NAME_CHARACTERS else f"row {row_number}"
            yield name.encode(errors="replace").decode(), row["text"].encode(errors="replace").decode()
