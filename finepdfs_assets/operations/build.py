"""Builds every stale partition, from the sources to the datasets."""

from collections.abc import Collection
from itertools import groupby

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.store import DamagedFileError
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.takedown.purge import purge_sources
from finepdfs_assets.operations.takedown.tracing import trace_withheld_pdfs
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.launcher import DIRECT_LAUNCHER, Launcher, TakedownWaitingError, run_phase
from finepdfs_assets.pipeline.recovery import retry_after_damage
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.takedown.new_entries import trace_new_entries
from finepdfs_assets.steps.takedown.takedown_list import is_list_applied, load_takedowns


def build_corpus(
    context: BuildContext, launcher: Launcher = DIRECT_LAUNCHER, sources: Collection[str] | None = None
) -> int:
    """Return the number of runs. Of the sources, only `sources` are built, if given. The caller holds the lock."""
    run_count = 0

    def run_phases() -> None:
        nonlocal run_count
        for phase in context.graph.list_phases():
            if phase[0].scope == PartitionScope.SOURCE:
                run_count += build_sources(context, launcher, phase, sources)
            else:
                run_count += run_phase(context, launcher, phase)
            context.pool.release_gpu()

    def report_damage(error: DamagedFileError) -> None:
        context.progress.report_warning(f"{str(error).partition('. ')[0]}; making it again.")

    while True:
        try:
            retry_after_damage(run_phases, report_damage)
            return run_count
        except TakedownWaitingError:
            _wait_for_takedown(context)


def _wait_for_takedown(context: BuildContext) -> None:
    corpus = context.corpus
    overrides = corpus.load_overrides()
    context.progress.report_warning("The build pauses for a takedown.")
    corpus.wait_for_takedown(lambda _: None)
    if corpus.load_overrides() != overrides:
        raise FinepdfsError("The settings were changed while the build paused for a takedown. Build again.")


def build_sources(context: BuildContext, launcher: Launcher, phase: list[Step], sources: Collection[str] | None) -> int:
    """Build `sources`, or all, and purge taken-down documents from the others. Return the number of runs.

    A source that brings a copy of a taken-down document adds it to the list, and another pass removes it.
    """
    corpus = context.corpus
    run_count, applied_version = 0, None
    if load_takedowns(corpus).list_untraced_entries():
        corpus.unshare_lock(True, context.progress.report_wait)
    trace_new_entries(context)
    while applied_version != (takedowns := load_takedowns(corpus)).version:
        applied_version = takedowns.version
        names = list(corpus.get_sources()) if sources is None else _add_outer_sources(context, sources)
        # An inner source copies the extractions of its files before the outer source deletes them.
        nested_counts = {name: len(corpus.get_sources()[name].nested_paths) for name in names}
        for _, group in groupby(sorted(names, key=nested_counts.__getitem__), nested_counts.__getitem__):
            run_count += run_phase(context, launcher, phase, list(group))
        corpus.unshare_lock(True, context.progress.report_wait)
        if takedowns.entries:
            trace_new_entries(context)
            for name in corpus.get_sources():
                trace_withheld_pdfs(context, name)
            trace_new_entries(context)
        other_sources = (n for n in corpus.get_sources() if n not in names and corpus.get_header(RAW_PDFS, n))
        purge_sources(context, [name for name in other_sources if not is_list_applied(corpus, name)])
    return run_count


def _add_outer_sources(context: BuildContext, sources: Collection[str]) -> list[str]:
    """Add each source whose nested sources have changed, so that no file is an input of two."""
    names = context.corpus.get_sources().keys() & sources  # one may have been removed since it was named
    for name, source in context.corpus.get_sources().items():
        manifest = context.corpus.get_header(RAW_PDFS, name)
        if manifest and manifest.summary.get("without") != compute_fingerprint(source.nested_paths):
            names.add(name)
    return sorted(names)
