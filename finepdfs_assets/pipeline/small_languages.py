"""Builds small languages in parallel, each in one worker.

A step distributes its shards, and most languages have only one. Built in sequence, they would use one core.
"""

import logging
from collections.abc import Generator, Mapping
from functools import partial

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import Graph
from finepdfs_assets.pipeline.language_shards import split_key_ranges
from finepdfs_assets.pipeline.lineage import load_index_entries
from finepdfs_assets.pipeline.runner import build_partition
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.settings import Settings

PROGRESS_NAME = "small_languages"
PROGRESS_LABEL = "Building the small languages"

type StaleSteps = Mapping[str, list[Step]]
"""Language -> its stale steps."""


def select_small_languages(context: BuildContext, stale_steps: StaleSteps) -> StaleSteps:
    """Return the languages that have one shard and need no GPU, if there are at least two."""
    entries = load_index_entries(context)
    selected = {
        language: steps for language, steps in stale_steps.items() if _is_small(context, entries[language], steps)
    }
    return selected if len(selected) > 1 else {}


def build_small_languages(context: BuildContext, stale_steps: StaleSteps) -> Generator[tuple[str, list[Step]]]:
    """Yield each language when its worker finishes. One that fails is logged and stays stale, for a run of its own."""
    entries = load_index_entries(context)
    languages = sorted(stale_steps, key=lambda language: -entries[language]["bytes"])
    build_language = partial(_build_language, context.corpus, context.settings, context.graph)
    calls = [partial(build_language, language, stale_steps[language]) for language in languages]
    with context.progress.track_step(PROGRESS_NAME, "", len(languages), PROGRESS_LABEL) as advance_step:
        for index, error in context.pool.run_calls(calls):
            language = languages[index]
            for step in stale_steps[language]:
                context.corpus.invalidate_manifest(step.name, language)
            advance_step(1, {})
            if error is None:
                yield language, stale_steps[language]
            else:
                logging.getLogger(__name__).warning(
                    "%s failed in a worker, and is built again alone: %s", language, error
                )


def _is_small(context: BuildContext, index_entry: dict[str, int], steps: list[Step]) -> bool:
    return len(split_key_ranges(index_entry)) == 1 and not any(step.needs_gpu(context.settings) for step in steps)


def _build_language(
    corpus: Corpus, settings: Settings, graph: Graph[Step], language: str, steps: list[Step]
) -> str | None:
    """Return a description of the error, if there is one."""
    try:
        for step in steps:
            build_partition(BuildContext(corpus, settings, graph, InProcessPool()), step, language)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None
