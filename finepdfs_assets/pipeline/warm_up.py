"""Starts the workers of a run's steps before their first tasks exist."""

from collections.abc import Callable, Iterable
from functools import partial

from finepdfs_assets.execution.pool import WorkerKind
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import Graph
from finepdfs_assets.pipeline.step import Step


def warm_up_workers(context: BuildContext, steps: Iterable[Step]) -> None:
    """Return at once. Workers that already run are left alone."""
    for step in steps:
        if call := step.create_warm_up(context.settings):
            kind = WorkerKind.select_kind(step.needs_gpu(context.settings), step.calls_model_server(context.settings))
            context.pool.start_workers(partial(_run_warm_up, context.graph, call), kind)


def _run_warm_up(graph: Graph[Step], call: Callable[[], object]) -> None:
    """Unpickling `graph` has imported all steps."""
    call()
