"""Checks the locations of `watch.sources`, and counts their files that no build has listed yet."""

from contextlib import suppress

from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.source import Source
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.crawl import is_crawl
from finepdfs_assets.stages.ingest.sources import list_parts, parse_sources
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.ingest.relocation import resolve_source
from finepdfs_assets.steps.ingest.scan_tables import SCAN_PREFIX, get_scan_shards, is_retained


def check_watched_location(location: str) -> None:
    """Raise FinepdfsError if `location` can never be listed. An empty directory or prefix is valid."""
    storage = open_storage(location)
    if not location.strip() or (storage.local_root and not storage.local_root.exists()):
        is_crawl_id = is_crawl(location.strip().upper())
        remedy = "A crawl never changes: add it as a source." if is_crawl_id else "Correct the path, or create it."
        raise FinepdfsError(f"watch.sources has {location!r}, which doesn't exist. {remedy}")
    next(iter(storage.list_entries()), None)  # raises for a missing bucket


def check_new_watched_locations(corpus: Corpus, settings: Settings) -> None:
    """Check the locations that the stored settings lack. An unmounted disk must not block other settings."""
    stored_locations: tuple[str, ...] = ()
    with suppress(FinepdfsError):
        stored_locations = corpus.load_settings().watch.sources
    for location in settings.watch.sources:
        if location not in stored_locations:
            check_watched_location(location)


def resolve_watched_source(corpus: Corpus, location: str) -> Source:
    [source] = parse_sources([location], {})
    source = resolve_source(source, corpus.get_sources())
    return registered if (registered := corpus.get_sources().get(source.name)) == source else source


def count_unlisted_files(corpus: Corpus) -> dict[str, int]:
    """Return source name -> new PDFs, WARCs and files of rows in its watched location. Each counts as one input."""
    counts = {}
    with suppress(FinepdfsError):
        settings = corpus.load_settings()
        for location in settings.watch.sources:
            with suppress(FinepdfsError, OSError):
                source = resolve_watched_source(corpus, location)
                counts[source.name] = _count_new_files(corpus, settings, source)
    return {name: count for name, count in counts.items() if count}


def _count_new_files(corpus: Corpus, settings: Settings, source: Source) -> int:
    manifest = corpus.get_manifest(RAW_PDFS, source.name)
    scans = [shard for shard in get_scan_shards(manifest) if not is_retained(shard)] if manifest else []
    scan_names, parts = {shard.name.removeprefix(SCAN_PREFIX) for shard in scans}, list_parts(source, settings)
    pdf_count = sum(len(part.entries) for part in parts if part.kind == "files")
    listed_count = sum(
        shard.counts.get("inputs", 0) for shard in scans if shard.name.startswith(f"{SCAN_PREFIX}files-")
    )
    new_parts = [part for part in parts if part.kind in ("text", "warc") and part.name not in scan_names]
    return max(0, pdf_count - int(listed_count)) + len(new_parts)
