"""Detects, scans and reads the PDF files in a directory or under an S3 prefix."""

import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterable
from urllib.parse import quote, unquote_to_bytes

from finepdfs_assets.corpus.document import InputRecord, RejectedInput
from finepdfs_assets.corpus.source import MARKER_FILE
from finepdfs_assets.corpus.storage import Entry, Storage
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.stages.ingest.file_types import has_pdf_name

IGNORED_PATH_PATTERN = re.compile(
    r"(^|/)(\._[^/]*$|(__MACOSX|\.git|\.venv|\.AppleDouble|\.Trash[^/]*|\$RECYCLE\.BIN|lost\+found)/)"
)
HEAD_BYTES = 1024
DAMAGED_RECORD = "damaged_record"


def filter_ignored_entries(entries: Iterable[Entry]) -> list[Entry]:
    """Exclude the metadata files of operating systems and tools, and any corpus stored inside the source."""
    candidates = [entry for entry in entries if not IGNORED_PATH_PATTERN.search(entry.path)]
    corpus_directories = tuple(
        entry.path.removesuffix(MARKER_FILE) for entry in candidates if f"/{entry.path}".endswith(f"/{MARKER_FILE}")
    )
    return [entry for entry in candidates if not entry.path.startswith(corpus_directories)]


def is_pdf(storage: Storage, entry: Entry) -> bool:
    """Detect a PDF by its name, or else by its header. An archive or a note that contains `%PDF-` is not one."""
    if has_pdf_name(entry.path):
        return True
    try:
        return has_pdf_header(entry.path, storage.read_range(entry.path, 0, HEAD_BYTES)[0])
    except OSError:
        return False


def has_pdf_header(path: str, head: bytes) -> bool:
    """Return whether `head` starts a PDF. Other bytes may precede the header only if `path` has no extension."""
    if "." not in os.path.basename(path):
        return re.search(rb"%PDF-\d", head) is not None
    return starts_as_pdf(head)


def starts_as_pdf(head: bytes) -> bool:
    return head.lstrip(b"\xef\xbb\xbf \t\r\n\0").startswith(b"%PDF-")


def to_display_path(path: str) -> str:
    """Return `path` as valid Unicode, with backslash escapes for bytes that are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def create_document_id(*components: object) -> str:
    """Return an id in the published format that depends only on `components`."""
    return f"<{uuid.uuid5(uuid.NAMESPACE_URL, '|'.join(map(str, components))).urn}>"


def check_size_limit(size: int, limit_mb: int) -> None:
    if size > limit_mb * 2**20:
        raise DocumentError("too_large", f"{size / 2**20:,.0f} MB is more than {limit_mb} MB (limits.file_mb)")


def scan_file(storage: Storage, entry: Entry, limit_mb: int) -> InputRecord | RejectedInput:
    url = to_display_path(entry.path)
    try:
        check_size_limit(entry.size, limit_mb)
        digest = storage.compute_digest(entry.path)
    except DocumentError as error:
        return RejectedInput(create_document_id(url), url, error.reason, error.detail)
    except OSError as error:
        return reject_unreadable_file(entry, error)
    return InputRecord(
        create_document_id(digest, url),
        digest,
        url,
        file_path=url,
        size=entry.size,
        location=encode_location(entry.path),
    )


def reject_unreadable_file(entry: Entry, error: OSError) -> RejectedInput:
    """Return the rejection for `error`. A dangling link needs no retry: it gets a version when its target appears."""
    url = to_display_path(entry.path)
    return RejectedInput(
        create_document_id(url), url, "unreadable", error.strerror or str(error), transient=bool(entry.version)
    )


def read_verified[*Args](
    record: InputRecord, read: Callable[[*Args], bytes], *arguments: *Args
) -> bytes | DocumentError:
    """Return `read(*arguments)` if it matches `record.digest`, and an error otherwise."""
    try:
        data = read(*arguments)
    except DocumentError:
        data = b""
    except OSError as error:
        return DocumentError("unreadable", error.strerror or str(error))
    if hashlib.sha1(data).hexdigest() != record.digest:
        return DocumentError("source_changed", "the file changed after it was listed")
    return data


def encode_location(path: str) -> str:
    return quote(os.fsencode(path))


def decode_location(location: str) -> str:
    """Return the file's path. The location of an archive member ends in `?` and its offset."""
    return os.fsdecode(unquote_to_bytes(location.partition("?")[0]))
