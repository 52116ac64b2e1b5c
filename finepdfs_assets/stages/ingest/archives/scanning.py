"""Turns the members of an archive into records, imported text and ledger rows."""

import hashlib
import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO, cast

from finepdfs_assets.corpus.document import InputRecord, RejectedInput, TextRecord
from finepdfs_assets.corpus.storage import Entry, Storage
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.formats.expansion import RowBudget
from finepdfs_assets.formats.file_names import ROW_FILE
from finepdfs_assets.stages.ingest import file_types, files
from finepdfs_assets.stages.ingest.archives.member import COMPRESSED, UNSUPPORTED_ARCHIVE, Member, SequentialStream
from finepdfs_assets.stages.ingest.archives.tar import is_tar_header, iterate_tar_members
from finepdfs_assets.stages.ingest.archives.zip import LOCAL_SIGNATURE, iterate_zip_members
from finepdfs_assets.stages.ingest.file_types import IgnoredFile

BUFFER_BYTES = 2**18
MAX_NAME_LENGTH = 1024
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")

type PdfMember = tuple[InputRecord, bytes]
type ScanResult = PdfMember | TextRecord | RejectedInput | IgnoredFile


def scan_archive(
    storage: Storage, entry: Entry, limit_mb: int, include_text: bool = True
) -> Iterator[InputRecord | TextRecord | RejectedInput | IgnoredFile]:
    """Yield the inputs and ignored files in the archive `entry`. Text files are ignored unless `include_text`."""
    for result in read_archive(storage, entry, limit_mb, include_text):
        yield result[0] if isinstance(result, tuple) else result


def find_pdf_digests(storage: Storage, path: str, limit_mb: int) -> list[str]:
    """Return the digests of the PDFs that `path` names: a file, an archive, or a member such as `a.zip/b.pdf`."""
    prefixes = [path[:index] for index, character in enumerate(f"{path}/") if character == "/"]
    entry = next(filter(None, map(storage.get_entry, filter(file_types.has_archive_name, prefixes))), None)
    if entry is None or files.is_pdf(storage, entry):
        return [storage.compute_digest(path)] if storage.get_entry(path) else []
    records = (
        item for item in scan_archive(storage, entry, limit_mb, include_text=False) if isinstance(item, InputRecord)
    )
    return [record.digest for record in records if f"{record.url}/".startswith(f"{files.to_display_path(path)}/")]


def read_archive(storage: Storage, entry: Entry, limit_mb: int, include_text: bool) -> Iterator[ScanResult]:
    """Yield the results of `scan_archive`, each PDF's record with its bytes."""
    archive_url = files.to_display_path(entry.path)
    name_counts: Counter[str] = Counter()
    row_budget = RowBudget(entry.size)
    member_error = None
    try:
        with storage.open(entry.path) as stream:
            buffered = cast(BinaryIO, io.BufferedReader(cast(io.RawIOBase, stream), BUFFER_BYTES))
            for index, member in enumerate(_iterate_members(buffered, entry, limit_mb)):
                if isinstance(member, DocumentError):
                    if member is not member_error:
                        yield RejectedInput(
                            files.create_document_id(archive_url, index), archive_url, member.reason, member.detail
                        )
                    continue
                if member.reader == COMPRESSED:
                    url = archive_url
                else:
                    member = replace(member, name=_get_unique_name(member.name, name_counts))
                    url = f"{archive_url}/{member.name}"
                    if files.IGNORED_PATH_PATTERN.search(member.name):
                        continue
                try:
                    yield from _read_member(member, entry, url, limit_mb, include_text, row_budget)
                except DocumentError as error:
                    member_error = error
                    yield RejectedInput(files.create_document_id(url), url, error.reason, error.detail)
    except OSError as error:
        yield files.reject_unreadable_file(entry, error)


def _iterate_members(stream: BinaryIO, entry: Entry, limit_mb: int) -> Iterator[Member | DocumentError]:
    """Detect the format from the content, and from the name only if the content matches no format."""
    content = SequentialStream(stream)
    try:
        content.unread(head := content.read(files.HEAD_BYTES))
    except DocumentError as error:
        yield error
        return
    is_zip = not content.is_compressed and (head.startswith(LOCAL_SIGNATURE) or file_types.ZIP_FILE.search(entry.path))
    if is_tar_header(head) or (file_types.TAR_FILE.search(entry.path) and not is_zip and not files.starts_as_pdf(head)):
        yield from iterate_tar_members(content, entry.size, limit_mb)
    elif is_zip:
        yield from iterate_zip_members(stream, entry.size, limit_mb)
    else:

        def read_data(byte_count: int) -> bytes:
            if len(data := content.read(byte_count)) < byte_count and content.error:
                raise content.error
            return data

        yield Member(file_types.remove_compression_suffix(entry.path), read_data, COMPRESSED)


def _get_unique_name(stored_name: str, name_counts: Counter[str]) -> str:
    """Return a relative, printable name. The second `a.pdf` of an archive becomes `a (2).pdf`."""
    text = CONTROL_CHARACTER.sub("_", files.to_display_path(stored_name.replace("\\", "/"))[-MAX_NAME_LENGTH:])
    name = base_name = "/".join(part for part in text.split("/") if part not in ("", ".", "..")) or "_"
    stem, extension = os.path.splitext(uncompressed_name := file_types.remove_compression_suffix(name))
    while name in name_counts:
        name_counts[base_name] += 1
        name = f"{stem} ({name_counts[base_name]}){extension}{base_name.removeprefix(uncompressed_name)}"
    name_counts[name] = 1
    return name


def _read_member(
    member: Member, entry: Entry, url: str, limit_mb: int, include_text: bool, row_budget: RowBudget
) -> Iterator[ScanResult]:
    name = member.name
    is_text, is_nested = bool(ROW_FILE.search(name)), _is_nested_archive(name)
    is_expected = file_types.has_pdf_name(name) or (is_text and include_text and not file_types.JSON_FILE.search(name))
    try:
        head = member.read(files.HEAD_BYTES)
    except DocumentError:
        if is_expected or is_nested or (is_text and include_text) or "." not in os.path.basename(name):
            raise
        head = b""
    if file_types.has_pdf_name(name) or files.has_pdf_header(name, head):
        data = _read_content(member, head, limit_mb)
        digest = hashlib.sha1(data).hexdigest()
        record = InputRecord(
            id=files.create_document_id(digest, url),
            digest=digest,
            url=url,
            file_path=files.to_display_path(entry.path),
            size=len(data),
            reader=member.reader,
            location=f"{files.encode_location(entry.path)}?{member.offset}",
            length=member.length,
        )
        yield record, data
    elif is_text and include_text:
        from finepdfs_assets.stages.ingest.texts import scan_text_stream

        yield from scan_text_stream(io.BytesIO(_read_content(member, head, limit_mb)), name, url, row_budget)
    elif is_nested:
        raise DocumentError(UNSUPPORTED_ARCHIVE, "an archive or a WARC inside an archive; unpack the outer archive")
    else:
        yield IgnoredFile(url)


def _is_nested_archive(name: str) -> bool:
    if ROW_FILE.search(name):
        return False
    inner_name = file_types.remove_compression_suffix(name)
    patterns = (file_types.ZIP_FILE, file_types.TAR_FILE, file_types.WARC_FILE, file_types.OTHER_ARCHIVE)
    if any(pattern.search(name) or pattern.search(inner_name) for pattern in patterns):
        return True
    return inner_name != name and (file_types.has_pdf_name(inner_name) or bool(ROW_FILE.search(inner_name)))


def _read_content(member: Member, head: bytes, limit_mb: int) -> bytes:
    """Return `head` and the remaining bytes of `member`. Raise `DocumentError` above `limit_mb`."""
    files.check_size_limit(member.size, limit_mb)
    content = io.BytesIO()
    content.write(head)
    while chunk := member.read(BUFFER_BYTES):
        if content.tell() + len(chunk) > limit_mb * 2**20:
            raise DocumentError("too_large", f"decompresses to more than {limit_mb} MB (limits.file_mb)")
        content.write(chunk)
    return content.getvalue()
