"""Parses SOURCE arguments, and splits each source into the parts that workers scan."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from finepdfs_assets.corpus.document import InputRecord, RejectedInput, TextRecord
from finepdfs_assets.corpus.fingerprint import NOT_FINGERPRINTED, compute_fingerprint
from finepdfs_assets.corpus.keys import ALL_KEYS, get_key
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.source import SAMPLE_LOCATION, Source
from finepdfs_assets.corpus.storage import Entry, Storage
from finepdfs_assets.environment import expand_home
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.formats.file_names import ROW_FILE
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest import files
from finepdfs_assets.stages.ingest.crawl import PUBLISHED_BASE_URI, is_crawl
from finepdfs_assets.stages.ingest.file_types import (
    JSON_FILE,
    OTHER_ARCHIVE,
    WARC_FILE,
    IgnoredFile,
    has_archive_name,
    has_pdf_name,
)

SAMPLE_DIRECTORY = Path(__file__).parents[2] / "sample"
FILES_PER_PART = 500
MAX_GROUPED_BYTES = 4 * 2**20
"""A larger archive or `.json` file gets its own part."""


class SourceMissingError(FinepdfsError):
    """The entire source is unreachable, for example because its drive is not mounted."""


@dataclass(frozen=True)
class SourcePart:
    """The files of a source that one task scans."""

    name: str
    kind: str
    entries: tuple[Entry, ...]
    root: str = field(metadata=NOT_FINGERPRINTED)
    is_named: bool = False
    """The user named these files, so an unusable one is an error instead of being ignored."""

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.entries)


def parse_sources(arguments: Iterable[str], known_sources: Mapping[str, Source]) -> list[Source]:
    """Parse `arguments`. Files named individually share one source per directory, also with `known_sources`."""
    sources_by_name: dict[str, Source] = {}
    for argument in arguments:
        source = _parse_source(argument)
        if source.files and (previous := sources_by_name.get(source.name) or known_sources.get(source.name)):
            source = Source(source.name, source.location, tuple(sorted({*previous.files, *source.files})))
        sources_by_name[source.name] = source
    return list(sources_by_name.values())


def _parse_source(argument: str) -> Source:
    if not argument.strip():
        raise FinepdfsError("A source can't be an empty name.")
    if is_crawl(crawl := argument.strip().upper()) and not os.path.exists(argument):
        return Source(crawl, crawl)
    storage = open_storage(argument)
    if storage.local_root:  # identify a file by the given name, not by the target of a link
        path = expand_home(argument)
        directory, name = str(path.parent.resolve()), path.name
    else:
        directory, _, name = storage.uri.rpartition("/")
    if name not in ("", "..") and directory != "s3:/" and open_storage(directory).get_entry(name):
        return Source(_create_source_name(directory, "-files"), directory, (name,))
    if not any(True for _ in storage.list_entries()):
        raise FinepdfsError(f"{argument} doesn't exist, or holds no files.")
    return Source(_create_source_name(storage.uri), storage.uri)


def check_source_exists(source: Source, settings: Settings) -> None:
    """Raise for an unknown crawl id, before it is stored in the corpus. `parse_sources` checks other sources."""
    if is_crawl(source.location):
        from finepdfs_assets.stages.ingest.crawl_client import CommonCrawlClient

        CommonCrawlClient(settings).list_crawl_files(source.location)


def _create_source_name(location: str, suffix: str = "") -> str:
    slug = re.sub(r"[^A-Za-z0-9]+", "-", os.path.basename(location))[:40].strip("-") or "source"
    return f"{slug}{suffix}-{compute_fingerprint(location)[:8]}"


def get_source_root(source: Source) -> str:
    return str(SAMPLE_DIRECTORY) if source.location == SAMPLE_LOCATION else source.location


def list_entries(source: Source) -> list[Entry]:
    if is_crawl(source.location):
        raise FinepdfsError(f"{source.location} is a crawl, not a directory. Use `finepdfs build`.")
    storage = open_storage(get_source_root(source))
    entries = (
        filter(None, map(storage.get_entry, source.files))
        if source.files
        else files.filter_ignored_entries(storage.list_entries())
    )
    if sorted_entries := sorted(entries, key=lambda entry: entry.path):
        return sorted_entries
    raise SourceMissingError(f"The source {source.name} ({source.location}) is gone, or holds no files.")


def list_parts(source: Source, settings: Settings) -> list[SourcePart]:
    """List the parts of `source`. A crawl has none, because it is immutable.

    It is cheap enough to call on every build, and adding a file changes only one part.
    """
    if is_crawl(source.location):
        return []
    root, is_named = get_source_root(source), bool(source.files)
    parts, pdf_entries, other_entries = [], [], []
    nested_paths, nested_directories = (
        set(source.nested_paths),
        tuple(path for path in source.nested_paths if path.endswith("/")),
    )
    for entry in list_entries(source):
        if entry.path in nested_paths or entry.path.startswith(nested_directories):
            continue
        if has_archive_name(entry.path) or JSON_FILE.search(entry.path):
            if entry.size > MAX_GROUPED_BYTES:
                parts.append(SourcePart(f"other-{compute_fingerprint(entry.path)}", "other", (entry,), root, is_named))
            else:
                other_entries.append(entry)
        elif ROW_FILE.search(entry.path):
            parts.append(SourcePart(f"text-{compute_fingerprint(entry.path)}", "text", (entry,), root, is_named))
        elif WARC_FILE.search(entry.path):
            parts.append(SourcePart(f"warc-{compute_fingerprint(entry.path)}", "warc", (entry,), root, is_named))
        elif is_named or has_pdf_name(entry.path):
            pdf_entries.append(entry)
        else:
            other_entries.append(entry)
    return (
        parts
        + _group_entries(pdf_entries, "files", root, is_named)
        + _group_entries(other_entries, "other", root, is_named)
    )


def _group_entries(entries: list[Entry], kind: str, root: str, is_named: bool) -> list[SourcePart]:
    key_count = ALL_KEYS.split(len(entries) / FILES_PER_PART)[0].high + 1
    groups = defaultdict(list)
    for entry in entries:
        groups[get_key(compute_fingerprint(entry.path)) // key_count].append(entry)
    return [
        SourcePart(f"{kind}-{index}", kind, tuple(group), root, is_named) for index, group in sorted(groups.items())
    ]


def scan_source_part(
    part: SourcePart, limit_mb: int
) -> Iterator[InputRecord | TextRecord | RejectedInput | IgnoredFile]:
    storage = open_storage(part.root)
    for entry in part.entries:
        if part.kind == "text":
            from finepdfs_assets.stages.ingest.texts import scan_texts

            yield from scan_texts(storage, entry, part.is_named)
        elif part.kind == "warc":
            yield from _scan_warc(storage, entry, limit_mb)
        elif OTHER_ARCHIVE.search(path := files.to_display_path(entry.path)):
            detail = "convert it to .zip, .tar.gz or .warc.gz"
            yield RejectedInput(files.create_document_id(path), path, "unsupported_archive", detail)
        elif (part.is_named and part.kind == "files") or files.is_pdf(storage, entry):
            yield files.scan_file(storage, entry, limit_mb)
        elif has_archive_name(entry.path):
            from finepdfs_assets.stages.ingest.archives.scanning import scan_archive

            yield from scan_archive(storage, entry, limit_mb)
        elif JSON_FILE.search(entry.path):
            yield from _scan_json(storage, entry)
        else:
            yield IgnoredFile(path)


def _scan_json(storage: Storage, entry: Entry) -> Iterator[TextRecord | RejectedInput | IgnoredFile]:
    from finepdfs_assets.stages.ingest.texts import scan_text_stream

    try:
        with storage.open(entry.path) as stream:
            yield from scan_text_stream(stream, entry.path, files.to_display_path(entry.path))
    except OSError as error:
        yield files.reject_unreadable_file(entry, error)


def _scan_warc(storage: Storage, entry: Entry, limit_mb: int) -> Iterator[InputRecord | RejectedInput]:
    from finepdfs_assets.stages.ingest.warc import WarcScanner

    uri = f"{storage.uri}/{entry.path}"
    file_path = uri if uri.startswith(PUBLISHED_BASE_URI) else files.to_display_path(entry.path)
    try:
        with storage.open(entry.path) as stream:
            yield from WarcScanner(file_path, files.encode_location(entry.path), limit_mb).scan_stream(stream)
    except OSError as error:
        yield files.reject_unreadable_file(entry, error)


def read_records(
    source: Source, records: Iterable[InputRecord], settings: Settings, corpus_storage: Storage
) -> Iterator[tuple[InputRecord, bytes | DocumentError]]:
    """Yield each record with its bytes or an error, in the order that is cheapest to read."""
    from finepdfs_assets.stages.ingest.readers import RecordReader

    return RecordReader(get_source_root(source), settings, corpus_storage).read_all(records)
