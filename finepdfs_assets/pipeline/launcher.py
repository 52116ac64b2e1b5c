"""Runs the stale partitions of a phase, several at a time."""

from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from finepdfs_assets.cancellation import open_thread_group
from finepdfs_assets.corpus.locks import CorpusLock
from finepdfs_assets.corpus.store import Corpus, DamagedFileError
from finepdfs_assets.errors import get_first_line
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.early_builds import EarlyBuilds
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.lineage import list_partitions, matches_upstream_versions
from finepdfs_assets.pipeline.runner import find_stale_steps, materialize_partition
from finepdfs_assets.pipeline.small_languages import StaleSteps, build_small_languages, select_small_languages
from finepdfs_assets.pipeline.step import Step

MAX_CONCURRENT_PARTITIONS = 4


class TakedownWaitingError(Exception):
    """A phase has stopped, with no partition running, because a takedown waits for the corpus's lock."""


class Launcher:
    """Runs steps directly. `orchestration` has the subclass that makes a Dagster run of each call."""

    def run_partition(self, context: BuildContext, steps: list[Step], partition: str) -> None:
        """Run `steps`. Several threads call this at once, each with its own `context`."""
        with EarlyBuilds() as early_builds:
            context = replace(context, selected_steps=frozenset(step.name for step in steps), early_builds=early_builds)
            for step in steps:
                materialize_partition(context, step, partition)

    def run_small_languages(self, context: BuildContext, stale_steps: StaleSteps) -> set[str]:
        """Return the languages that were built."""
        return {language for language, _ in build_small_languages(context, stale_steps)}


DIRECT_LAUNCHER = Launcher()


def run_phase(
    context: BuildContext, launcher: Launcher, phase: list[Step], partitions: Iterable[str] | None = None
) -> int:
    """Run the stale steps of `phase` for `partitions`, or for all. Return the number of runs.

    The caller holds the lock of the corpus, which is left shared if a source was stale. Raise `TakedownWaitingError` if
    it should release that lock.
    """
    scope = phase[0].scope
    partitions = list_partitions(context, scope) if partitions is None else partitions
    stale = {partition: steps for partition in partitions if (steps := find_stale_steps(context, phase, partition))}
    if stale and context.corpus.is_takedown_waiting():
        raise TakedownWaitingError
    if stale and scope == PartitionScope.SOURCE:
        context.corpus.share_lock()
    run_count = 0
    if scope == PartitionScope.LANGUAGE and (small_languages := select_small_languages(context, stale)):
        for language in launcher.run_small_languages(context, small_languages):
            del stale[language]
        run_count += 1
    if len(stale) > 1 and context.pool.has_workers:
        _run_concurrently(context, launcher, stale)
    else:
        for partition, steps in stale.items():
            _run_locked_partition(context, launcher, steps, partition, context.corpus.lock)
    return run_count + len(stale)


def _run_locked_partition(
    context: BuildContext, launcher: Launcher, steps: list[Step], partition: str, lock: CorpusLock | None
) -> None:
    with lock.hold_source_lock(partition, context.progress.report_wait) if lock else nullcontext():
        if lock and lock.is_shared:  # a backfill may have built the source meanwhile, in whole or in part
            context.corpus.clear_cache()
            ancestors = context.graph.list_ancestors(steps[0].name)
            if not all(matches_upstream_versions(context.corpus, name, partition) for name in ancestors):
                steps = context.graph.list_steps(PartitionScope.SOURCE)
        launcher.run_partition(context, steps, partition)


def _run_concurrently(context: BuildContext, launcher: Launcher, stale: StaleSteps) -> None:
    """After an error, let the running partitions finish, and raise it."""
    lock, pending = context.corpus.lock, list(stale)
    running: dict[Future[None], str] = {}
    errors: dict[str, BaseException] = {}

    def run_partition(partition: str) -> None:
        corpus = Corpus(context.corpus.storage, is_shared=True)
        _run_locked_partition(replace(context, corpus=corpus), launcher, stale[partition], partition, lock)

    context.corpus.clear_cache()  # the threads change what is stored
    with open_thread_group(MAX_CONCURRENT_PARTITIONS) as start_thread:
        while True:
            if pending and not errors and not context.corpus.is_takedown_waiting():
                pending.sort(key=(lock.list_locked_sources() if lock else set()).__contains__)
                while pending and len(running) < MAX_CONCURRENT_PARTITIONS:
                    partition = pending.pop(0)
                    running[start_thread(partial(run_partition, partition))] = partition
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                partition = running.pop(future)
                if error := future.exception():
                    if not isinstance(error, Exception):
                        raise error
                    errors[partition] = error
                    if running and not isinstance(error, DamagedFileError):
                        cause = get_first_line(error)
                        context.progress.report_warning(f"{partition} failed; the others finish first. {cause}")
    if errors:
        raise next(errors[partition] for partition in stale if partition in errors)
    if pending:
        raise TakedownWaitingError
