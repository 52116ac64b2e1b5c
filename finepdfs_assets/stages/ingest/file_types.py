"""Classifies files and archive members by name."""

import re
from dataclasses import dataclass

from finepdfs_assets.formats.file_names import ROW_FILE

COMPRESSED_FILE = re.compile(r"\.(gz|bz2|xz|zstd?)$", re.IGNORECASE)
TAR_FILE = re.compile(r"\.(tar(\.(gz|bz2|xz|zstd?))?|tgz|tbz2?|txz|tzst)$", re.IGNORECASE)
ZIP_FILE = re.compile(r"\.zip$", re.IGNORECASE)
JSON_FILE = re.compile(r"\.json$", re.IGNORECASE)
WARC_FILE = re.compile(r"\.warc(\.gz)?(\.open)?$", re.IGNORECASE)
OTHER_ARCHIVE = re.compile(r"\.(warc\.(zst|lz4|bz2|xz)|wacz|arc\.gz|7z|rar|tar\.(z|lz|lz4|lzma|br))$", re.IGNORECASE)
EXTENSION = re.compile(r"(?<=[^/])\.(?=\d*[a-z])[a-z0-9]{1,8}$")
NO_EXTENSION = "other"


@dataclass(frozen=True, slots=True)
class IgnoredFile:
    """A file or archive member that is not an input."""

    path: str

    @property
    def extension(self) -> str:
        match = EXTENSION.search(self.path.lower())
        return match[0] if match else NO_EXTENSION


def has_pdf_name(path: str) -> bool:
    """Return whether `path` ends in `.pdf`, or in `/` like an unreadable directory, which may contain PDFs."""
    return path.lower().rstrip().endswith((".pdf", "/"))


def has_archive_name(path: str) -> bool:
    """Return whether `path` names a zip archive, a tar archive, or a compressed file that has no reader of its own."""
    if any(pattern.search(path) for pattern in (ROW_FILE, WARC_FILE, OTHER_ARCHIVE)):
        return False
    return any(pattern.search(path) for pattern in (ZIP_FILE, TAR_FILE, COMPRESSED_FILE))


def remove_compression_suffix(path: str) -> str:
    return COMPRESSED_FILE.sub("", path)
