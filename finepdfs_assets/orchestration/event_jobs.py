"""The jobs under whose names a launcher records events. A partition's page links to them, so they must exist."""

import dagster as dg

from finepdfs_assets.operations.takedown.applying import apply_takedowns, open_takedown_context
from finepdfs_assets.orchestration.jobs import CORPUS_QUEUE, Builder, create_launcher
from finepdfs_assets.pipeline.checks.acceptance import load_acceptances
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.lineage import list_partitions
from finepdfs_assets.pipeline.runner import find_stale_steps
from finepdfs_assets.pipeline.small_languages import select_small_languages


@dg.op(name="small_languages")
def build_stale_small_languages(context: dg.OpExecutionContext, builder: Builder) -> None:
    with builder.open_context() as build_context, create_launcher(context, build_context.corpus) as launcher:
        steps = build_context.graph.list_steps(PartitionScope.LANGUAGE)
        languages = list_partitions(build_context, PartitionScope.LANGUAGE)
        stale = {name: matches for name in languages if (matches := find_stale_steps(build_context, steps, name))}
        if small_languages := select_small_languages(build_context, stale):
            launcher.run_small_languages(build_context, small_languages)


@dg.op(name="takedown")
def apply_takedown_list(context: dg.OpExecutionContext, builder: Builder) -> None:
    with (
        builder.lock_for_takedown() as corpus,
        open_takedown_context(corpus, builder.progress) as build_context,
        create_launcher(context, corpus) as launcher,
    ):
        launcher.record_takedown(build_context, apply_takedowns(build_context))


@dg.op(name="acceptance")
def record_accepted_partitions(context: dg.OpExecutionContext, builder: Builder) -> None:
    with builder.open_context() as build_context, create_launcher(context, build_context.corpus) as launcher:
        for key in dict.fromkeys((entry.step, entry.partition) for entry in load_acceptances(build_context.corpus)):
            if manifest := build_context.corpus.get_manifest(*key):
                launcher.record_acceptance(build_context, manifest)


@dg.job(description="Builds the changed languages that have one shard, each in one worker.", tags=CORPUS_QUEUE)
def build_small_languages() -> None:
    build_stale_small_languages()


@dg.job(
    description="Completes an interrupted takedown, and records the partitions that it rebuilds.", tags=CORPUS_QUEUE
)
def record_takedown() -> None:
    apply_takedown_list()


@dg.job(description="Records the partitions whose failed checks were accepted.", tags=CORPUS_QUEUE)
def record_acceptance() -> None:
    record_accepted_partitions()


EVENT_JOBS = [build_small_languages, record_takedown, record_acceptance]
