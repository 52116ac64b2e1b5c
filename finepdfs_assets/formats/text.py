"""Reads UTF-8 text files, with or without a byte order mark."""

from pathlib import Path

from finepdfs_assets.errors import FinepdfsError


def decode_utf8(data: bytes, name: object) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        format_name = '"CSV UTF-8"' if str(name).lower().endswith(".csv") else "UTF-8"
        raise FinepdfsError(f"{name} is not UTF-8 text. Save it as {format_name}.") from error


def read_text(path: Path) -> str:
    """Return the file's text with all line endings converted to `\\n`."""
    return decode_utf8(path.read_bytes(), path).replace("\r\n", "\n").replace("\r", "\n")
