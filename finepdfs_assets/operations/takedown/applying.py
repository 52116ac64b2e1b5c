"""Applies a change of the takedown list to the stored tables and the release, and leaves other work pending."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile

from finepdfs_assets.corpus.manifest import WHOLE_CORPUS, Manifest
from finepdfs_assets.corpus.store import Corpus, DamagedFileError
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool import Pool
from finepdfs_assets.execution.pool_factory import open_pool
from finepdfs_assets.operations.build import build_sources
from finepdfs_assets.operations.pending_work import has_changed_inputs
from finepdfs_assets.operations.takedown import editing
from finepdfs_assets.operations.takedown.built_settings import (
    load_current_settings,
    load_released_settings,
    load_step_settings,
)
from finepdfs_assets.operations.takedown.purge import purge_sources
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.launcher import DIRECT_LAUNCHER
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.pipeline.recovery import retry_after_damage
from finepdfs_assets.pipeline.runner import build_partition
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.language import LANGUAGE_INDEX, LID_SHARDS
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.language.language_index import LanguageIndex
from finepdfs_assets.steps.release import DATASET_CARDS
from finepdfs_assets.steps.release.dataset_cards import DATASETS_DIRECTORY, DatasetCards
from finepdfs_assets.steps.takedown.new_entries import trace_new_entries
from finepdfs_assets.steps.takedown.takedown_list import load_takedowns


class _RestrictedIndex(LanguageIndex):
    """Indexes only the sources that the last index had."""

    def get_state(self, context: BuildContext, partition: str) -> list[str]:
        index = context.corpus.get_manifest(self.name)
        indexed_sources = index.summary["sources"] if index else context.corpus.get_sources()
        sources = super().get_state(context, partition)
        return [
            name for name in sources if name in indexed_sources or not context.corpus.get_manifest(LID_SHARDS, name)
        ]


class _RestrictedRelease(DatasetCards):
    """Releases only `allowed_languages`."""

    def __init__(self, allowed_languages: Collection[str]) -> None:
        self.allowed_languages = allowed_languages

    def get_state(self, context: BuildContext, partition: str) -> list[str]:
        return [name for name in super().get_state(context, partition) if name in self.allowed_languages]

    def check_inputs(self, corpus: Corpus) -> None:
        """Accept any review decisions: an invalid one must not keep a document published."""


@contextmanager
def open_takedown_context(corpus: Corpus, progress: Progress, graph: Graph[Step] = GRAPH) -> Iterator[BuildContext]:
    """Yield a context with the released settings. It needs no model, and uses local workers if the cluster is down."""
    settings = load_released_settings(corpus, graph)
    try:
        pool = open_pool(settings.execution)
    except FinepdfsError as error:
        progress.report_warning(f"{error} The takedown uses local workers.")
        pool = Pool(settings.execution.workers)
    with pool:
        yield BuildContext(corpus, settings, graph, pool, progress)


def apply_takedowns(context: BuildContext) -> list[Manifest]:
    """Remove the listed documents from every stored table and from the release. Return the manifests that were rebuilt.

    The caller holds the corpus's lock. A call after an interruption completes the work.
    """
    rebuilt: list[Manifest] = []

    def remove_documents() -> None:
        trace_new_entries(context)
        purge_sources(context, context.corpus.get_sources())
        _update_release(context, rebuilt)

    retry_after_damage(remove_documents)
    return rebuilt


def restore_documents(context: BuildContext) -> list[Manifest]:
    """Read the documents of removed entries again, in the sources that have no other pending work."""
    corpus = context.corpus
    source_context = replace(context, settings=load_current_settings(corpus))
    entries = load_takedowns(corpus).entries
    for source in corpus.get_sources():
        if all(row["detail"] in entries for row in editing.read_withheld_rows(corpus, source)):
            continue
        try:
            if any(
                has_changed_inputs(source_context, step, source)
                for step in context.graph.list_steps(PartitionScope.SOURCE)
            ):
                raise FinepdfsError("It is out of reach, or has other pending work.")
            build_sources(source_context, DIRECT_LAUNCHER, context.graph.list_steps(PartitionScope.SOURCE), [source])
        except FinepdfsError as error:
            context.progress.report_warning(f"The documents of {source} return with its next build. {error}")
    return apply_takedowns(context)


def _update_release(context: BuildContext, rebuilt: list[Manifest]) -> None:
    """Rebuild the index, the affected languages and the release, and append their manifests to `rebuilt`."""
    corpus = context.corpus
    release = corpus.get_manifest(DATASET_CARDS)
    is_released = release is not None or any(True for _ in corpus.storage.list_entries(DATASETS_DIRECTORY))
    if not is_released and corpus.get_manifest(LANGUAGE_INDEX) is None:
        return
    known_languages = set(get_languages(corpus))
    _rebuild_partition(context, _RestrictedIndex(), WHOLE_CORPUS, rebuilt)
    allowed_languages = []
    for language in get_languages(corpus):
        was_released = language in release.summary["released"] if release else is_released
        is_required = is_released and (was_released or language not in known_languages)
        if not _update_language(context, language, is_required, rebuilt):
            continue
        if is_required or any(manifest.partition == language for manifest in rebuilt):
            allowed_languages.append(language)
    if is_released:
        _rebuild_partition(context, _RestrictedRelease(allowed_languages), WHOLE_CORPUS, rebuilt)


def _update_language(context: BuildContext, language: str, is_required: bool, rebuilt: list[Manifest]) -> bool:
    """Rebuild the steps whose input rows have changed, and return whether all steps of `language` are then built.

    Steps that were never built stay so, unless `is_required`. Text that cannot be rebuilt is deleted.
    """
    corpus = context.corpus
    steps = context.graph.list_steps(PartitionScope.LANGUAGE)
    try:
        for step in takewhile(lambda step: is_required or corpus.get_manifest(step.name, language), steps):
            manifest = corpus.get_manifest(step.name, language)
            if manifest is None or not _is_consistent(corpus, manifest):
                settings = load_step_settings(corpus, step, manifest) if manifest else context.settings
                _rebuild_partition(replace(context, settings=settings), step, language, rebuilt)
    except FinepdfsError as error:
        if isinstance(error, DamagedFileError) and not str(error).startswith("stages/lid_shards/"):
            raise
        context.progress.report_warning(f"{language} is left out of the datasets until the next build: {error}")
    for name in (step.name for step in context.graph.list_steps(PartitionScope.LANGUAGE) if step.stores_text):
        if (manifest := corpus.get_manifest(name, language)) and matches_upstream_versions(corpus, name, language):
            corpus.delete_unreferenced_files(manifest)
        else:
            corpus.delete_partition(name, language)
    manifests = (corpus.get_manifest(name, language) for name in context.graph.list_names(PartitionScope.LANGUAGE))
    return all(manifest and _is_consistent(corpus, manifest) for manifest in manifests)


def _is_consistent(corpus: Corpus, manifest: Manifest) -> bool:
    """Return whether `manifest` matches its upstream versions and has all its files. Settings are not compared."""
    stored_shards = corpus.list_shards(manifest.step, manifest.partition)[: len(manifest.shards)]
    return matches_upstream_versions(corpus, manifest.step, manifest.partition) and stored_shards == list(
        manifest.shards
    )


def _rebuild_partition(context: BuildContext, step: Step, partition: str, rebuilt: list[Manifest]) -> None:
    previous = context.corpus.get_manifest(step.name, partition)
    if (manifest := build_partition(context, step, partition)) is not previous:
        rebuilt.append(manifest)
