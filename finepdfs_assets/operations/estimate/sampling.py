"""Samples PDFs from a source of any size, without listing all members of its archives."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from finepdfs_assets.corpus.document import InputRecord, RejectedInput, TextRecord
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.source import Source
from finepdfs_assets.corpus.storage import Entry
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.archives.scanning import scan_archive
from finepdfs_assets.stages.ingest.crawl import PUBLISHED_BASE_URI, has_usable_index, is_crawl
from finepdfs_assets.stages.ingest.file_types import JSON_FILE, IgnoredFile, has_archive_name
from finepdfs_assets.stages.ingest.sources import SourcePart, list_parts, scan_source_part

Input = InputRecord | RejectedInput | TextRecord
WeightedInput = tuple[Input, float]  # an input, and the number of the source's inputs that it represents
SAMPLED_ARCHIVE_COUNT = 3  # WARCs, and other archives
MAX_FILES_PER_PDF = 50  # inspected per sampled PDF, if PDFs are mixed with other files


def sample_source(source: Source, settings: Settings, sample_size: int) -> Iterator[WeightedInput]:
    """Yield up to `sample_size` PDFs each from loose files, WARCs and archives. Imported text needs no extraction."""
    if is_crawl(source.location):
        yield from _sample_crawl(source.location, settings, sample_size)
        return
    parts, limit_mb = list_parts(source, settings), settings.limits.file_mb
    entries = [(part, entry) for part in parts if part.kind in ("files", "other") for entry in part.entries]
    loose_files = _shuffle_items(
        [pair for pair in entries if not (has_archive_name(pair[1].path) or JSON_FILE.search(pair[1].path))]
    )
    inputs: list[Input] = []
    scanned_count = 0
    while scanned_count < min(len(loose_files), sample_size * MAX_FILES_PER_PDF) and len(inputs) < sample_size:
        part, entry = loose_files[scanned_count]
        inputs += _scan_inputs(replace(part, entries=(entry,)), limit_mb)
        scanned_count += 1
    yield from ((item, len(loose_files) / scanned_count) for item in inputs)
    if warcs := _shuffle_items([part for part in parts if part.kind == "warc"]):
        scale = sum(part.size for part in warcs) / max(1, sum(part.size for part in warcs[:SAMPLED_ARCHIVE_COUNT]))
        yield from _sample_items(
            [item for part in warcs[:SAMPLED_ARCHIVE_COUNT] for item in _scan_inputs(part, limit_mb)],
            sample_size,
            scale,
        )
    yield from _sample_archives([pair for pair in entries if has_archive_name(pair[1].path)], sample_size, limit_mb)


def _scan_inputs(part: SourcePart, limit_mb: int) -> Iterator[Input]:
    return (item for item in scan_source_part(part, limit_mb) if not isinstance(item, IgnoredFile))


def _sample_archives(archives: list[tuple[SourcePart, Entry]], sample_size: int, limit_mb: int) -> list[WeightedInput]:
    """Scan `SAMPLED_ARCHIVE_COUNT` archives, and more until they contain `sample_size` PDFs. Scale by archive size."""
    inputs: list[Input] = []
    scanned_bytes = 0
    for index, (part, entry) in enumerate(_shuffle_items(archives)[: sample_size * MAX_FILES_PER_PDF]):
        if index >= SAMPLED_ARCHIVE_COUNT and len(inputs) >= sample_size:
            break
        items = scan_archive(open_storage(part.root), entry, limit_mb, include_text=False)
        inputs += (item for item in items if not isinstance(item, IgnoredFile))
        scanned_bytes += entry.size
    return _sample_items(inputs, sample_size, max(1, sum(entry.size for _, entry in archives) / max(1, scanned_bytes)))


def _sample_crawl(crawl: str, settings: Settings, sample_size: int) -> Iterator[WeightedInput]:
    """Sample one file of `crawl`: its files have similar sizes, and each is a large download."""
    from finepdfs_assets.stages.ingest import index
    from finepdfs_assets.stages.ingest.crawl_client import CommonCrawlClient
    from finepdfs_assets.stages.ingest.warc import WarcScanner

    client, limit_mb = CommonCrawlClient(settings), settings.limits.file_mb
    paths = _shuffle_items(client.list_crawl_files(crawl))
    scale = len(paths) * settings.crawl.sample
    for path in paths[:1]:
        if has_usable_index(crawl):
            rows = [row for table in index.iter_pdf_candidates(client, path, 1) for row in table.to_pylist()]
            yield from (
                (index.locate_record(client, crawl, row, limit_mb), weight)
                for row, weight in _sample_items(rows, sample_size, scale)
            )
        else:
            with client.open_file(path) as stream:
                inputs = list(WarcScanner(PUBLISHED_BASE_URI + path, path, limit_mb, crawl).scan_stream(stream))
            yield from _sample_items(inputs, sample_size, scale)


def _sample_items[T](items: Sequence[T], sample_size: int, scale: float) -> list[tuple[T, float]]:
    sample = _shuffle_items(items)[:sample_size]
    return [(item, scale * len(items) / len(sample)) for item in sample]


def _shuffle_items[T](items: Sequence[T]) -> list[T]:
    return random.Random(0).sample(items, len(items))
