"""Stores the settings and sources of a corpus before a build. The caller holds the corpus's lock."""

from collections.abc import Iterable, Sequence
from typing import Any

from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.source import RETRIES_FILE, SAMPLE_LOCATION, Source
from finepdfs_assets.corpus.store import SOURCES_FILE, Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool_factory import open_pool
from finepdfs_assets.formats.file_names import ROW_FILE
from finepdfs_assets.operations.watching import check_new_watched_locations
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.pipeline.runner import check_models
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.functions import pin_function
from finepdfs_assets.settings.loading import validate_settings
from finepdfs_assets.stages.ingest.sources import check_source_exists, parse_sources
from finepdfs_assets.stages.ingest.texts import scan_texts
from finepdfs_assets.steps.dedup.reference_signatures import list_references
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.ingest.relocation import find_moved_sources, resolve_source
from finepdfs_assets.steps.ingest.retention import confirm_removal


def store_settings(corpus: Corpus, overrides: dict[str, Any]) -> Settings:
    """Validate `overrides`, check that their models and extras are available, and store them."""
    settings = validate_settings(overrides)
    if settings.annotators:  # a hand-edited `settings.toml` may name a module beside it, or in the working directory
        directories = [corpus.storage.local_root] if corpus.storage.local_root else []
        annotators = {name: pin_function(value, directories) for name, value in settings.annotators.items()}
        settings = validate_settings(overrides := overrides | {"annotators": annotators})
    check_models(GRAPH.apply_settings(settings), settings, corpus)
    list_references(corpus, settings.dedup.reference, Progress())
    open_pool(settings.execution).close()
    check_new_watched_locations(corpus, settings)
    corpus.save_settings(overrides)
    return settings


def check_sources(arguments: Sequence[str], corpus_location: str) -> None:
    """Raise FinepdfsError for a source that is missing, has no usable text, or is the output of the corpus."""
    root = open_storage(corpus_location).uri
    for source in parse_sources(arguments, {}):
        output_prefixes = (f"{root}/datasets/", f"{root}/stages/")
        if f"{source.location}/".startswith(output_prefixes) or (source.location == root and not source.files):
            raise FinepdfsError(
                f"{source.location} is the corpus or its output. Choose another directory with --corpus."
            )
        for name in filter(ROW_FILE.search, source.files):
            storage = open_storage(source.location)
            if entry := storage.get_entry(name):
                next(scan_texts(storage, entry, is_named=True), None)


def add_sources(corpus: Corpus, arguments: Sequence[str], progress: Progress) -> list[Source]:
    """Add the sources that `arguments` name. Without any, a corpus that never had a source gets the sample."""
    with corpus.exclude_other_partitions("sources"):
        if corpus.is_shared:
            corpus.clear_cache()  # another run may have added its crawl
        return _register_sources(corpus, arguments, progress)


def _register_sources(corpus: Corpus, arguments: Sequence[str], progress: Progress) -> list[Source]:
    known_sources = corpus.get_sources()
    added = parse_sources(arguments, {})
    if not added and corpus.storage.get_entry(SOURCES_FILE) is None:
        added = [Source(SAMPLE_LOCATION, SAMPLE_LOCATION)]
    elif added and SAMPLE_LOCATION in known_sources:
        progress.report_warning(
            f"This corpus also holds the sample. To drop it: finepdfs sources --remove {SAMPLE_LOCATION}"
        )
    sources = dict(known_sources)
    added = [_register_source(corpus, source, sources, progress) for source in added]
    if sources != known_sources:
        corpus.save_sources(sources.values())
    return added


def _register_source(corpus: Corpus, source: Source, sources: dict[str, Source], progress: Progress) -> Source:
    """Add `source` to `sources`, or relocate the entry that moved to it. Return it under its registered name."""
    source, moved = resolve_source(source, sources), []
    if source.name not in sources:
        check_source_exists(source, corpus.load_settings())
        moved = find_moved_sources(corpus, source, sources.values())
    for relocated in moved:
        progress.report_warning(f"The source {relocated.name} has moved to {relocated.location}. Its work is kept.")
    sources |= {entry.name: entry for entry in moved or [source]}
    return moved[0] if moved else source


def drop_missing_inputs(corpus: Corpus, arguments: Iterable[str]) -> None:
    """Have the next build remove the inputs whose files are missing. `arguments` are source names or locations."""
    known_sources = corpus.get_sources()
    selected: dict[str, Source] = {}
    for argument in arguments:
        location = open_storage(argument).uri if argument.strip() else None
        matches = {
            name: source for name, source in known_sources.items() if argument == name or location == source.location
        }
        if not matches:
            raise FinepdfsError(f"The corpus has no source {argument}. It has: {', '.join(known_sources) or 'none'}.")
        selected |= matches
    for source in selected.values():
        confirm_removal(corpus, source)


def remove_sources(corpus: Corpus, names: Iterable[str]) -> None:
    """Remove the sources with these partition names. The next build removes their documents."""
    known_sources = corpus.get_sources()
    removed_names = set(names)
    if unknown := removed_names - known_sources.keys():
        raise FinepdfsError(f"The corpus has no source {min(unknown)}. It has: {', '.join(known_sources) or 'none'}.")
    for name in removed_names:
        for step in reversed(GRAPH.list_names(PartitionScope.SOURCE)):
            corpus.delete_partition(step, name)
    corpus.save_sources(source for name, source in known_sources.items() if name not in removed_names)


def retry_failed(corpus: Corpus) -> None:
    """Make the next build retry each PDF that failed."""
    corpus.write_json(RETRIES_FILE, (corpus.read_json(RETRIES_FILE, int) or 0) + 1)
