"""Recognises a new location as a known source that was moved. The source keeps its name and its stored work."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from finepdfs_assets.corpus.document import InputRecord, TextRecord
from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.source import Source, list_nested_paths
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.crawl import is_crawl
from finepdfs_assets.stages.ingest.sources import SourcePart, scan_source_part
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.ingest.missing_inputs import list_reachable_parts
from finepdfs_assets.steps.ingest.scan_tables import count_inputs, list_input_files, read_rows

PROBE_INPUT_COUNT = 1000
PROBE_INPUTS_PER_FILE = 20
MIN_SAME_PATH_COUNT = 3
NO_MATCH = (0, 0)

InputKey = tuple[str, str | None]
"""An input's `digest` and `file_path`."""


def resolve_source(source: Source, known_sources: Mapping[str, Source]) -> Source:
    """Return `source` under its name in `known`, or under an unused one. A moved source keeps its first name."""
    for match in known_sources.values():
        if (match.location, bool(match.files)) == (source.location, bool(source.files)):
            return replace(source, name=match.name, files=tuple(sorted({*match.files, *source.files})))
    while source.name in known_sources:  # a source that moved away from this location has the default name
        source = replace(source, name=f"{source.name.rpartition('-')[0]}-{compute_fingerprint(source.name)[:8]}")
    return source


def find_moved_sources(corpus: Corpus, new: Source, known_sources: Collection[Source]) -> list[Source]:
    """Return the source of `known` that moved to `new`, then the nested ones that moved with it, all relocated.

    Return an empty list if `new` is not a moved source.
    """
    if is_crawl(new.location):
        return []
    settings, best_score, best_match = corpus.load_settings(), NO_MATCH, []
    for old in known_sources:
        shards = [] if is_crawl(old.location) else corpus.list_shards(RAW_PDFS, old.name)
        if not count_inputs(shards) or _has_inputs(old, settings):
            continue
        nested = _relocate_nested_sources(old, new, known_sources, settings)
        candidate = replace(new, name=old.name, nested_paths=list_nested_paths(new, [*known_sources, *nested]))
        rows = read_rows(corpus, list_input_files(shards), ["digest", "file_path"])
        score = _score_move({(row["digest"], row["file_path"]) for row in rows}, candidate, settings)
        if score > best_score:
            best_score, best_match = score, [candidate, *nested]
    return best_match


def _relocate_nested_sources(
    old: Source, new: Source, known_sources: Collection[Source], settings: Settings
) -> list[Source]:
    if old.files or new.files:
        return []
    relocated = (
        replace(source, location=new.location + source.location.removeprefix(old.location))
        for source in known_sources
        if source != old and f"{source.location}/".startswith(f"{old.location}/") and not _has_inputs(source, settings)
    )
    used_locations = {(source.location, bool(source.files)) for source in known_sources}
    return [
        source
        for source in relocated
        if (source.location, bool(source.files)) not in used_locations and _has_inputs(source, settings)
    ]


def _score_move(old_keys: set[InputKey], source: Source, settings: Settings) -> tuple[int, int]:
    """Count the inputs of `old_keys` in `source`, at the same path and at any path. Return `NO_MATCH` if too few.

    A move has more than half of the old inputs. They also make up more than half of `source`, or have their old paths.
    """
    old_digests = {digest for digest, _ in old_keys}
    probe = islice(_scan_records(source, settings, PROBE_INPUTS_PER_FILE), PROBE_INPUT_COUNT)
    if not any(record.digest in old_digests for record in probe):  # avoids a second full scan of an unrelated source
        return NO_MATCH
    new_keys = {(record.digest, record.file_path) for record in _scan_records(source, settings)}
    new_digests = {digest for digest, _ in new_keys}
    shared_count, same_path_count = len(old_digests & new_digests), len(old_keys & new_keys)
    has_same_contents = 2 * shared_count > max(len(old_digests), len(new_digests))
    has_same_paths = 2 * same_path_count > len(old_keys) and same_path_count >= MIN_SAME_PATH_COUNT
    return (same_path_count, shared_count) if has_same_contents or has_same_paths else NO_MATCH


def _has_inputs(source: Source, settings: Settings) -> bool:
    try:
        return next(_scan_records(source, settings), None) is not None
    except OSError:
        return True  # a directory that can't be listed has not moved


def _scan_records(source: Source, settings: Settings, limit_per_file: int | None = None) -> Iterator[InputRecord]:
    """Yield the usable inputs of `source`, with its files in a fixed pseudo-random order."""
    files = [(part, entry) for part in list_reachable_parts(source, settings) or () for entry in part.entries]
    for part, entry in sorted(files, key=lambda file: compute_fingerprint(file[1].path)):
        yield from islice(_scan_part(replace(part, entries=(entry,)), settings), limit_per_file)


def _scan_part(part: SourcePart, settings: Settings) -> Iterator[InputRecord]:
    with suppress(FinepdfsError):  # the build reports a named file that has no usable text
        for item in scan_source_part(part, settings.limits.file_mb):
            if isinstance(item, TextRecord):
                yield item.record
            elif isinstance(item, InputRecord):
                yield item
