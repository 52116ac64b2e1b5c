"""A takedown without Dagster and without a new process."""

from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.operations.takedown.applying import apply_takedowns
from finepdfs_assets.operations.takedown.built_settings import load_released_settings
from finepdfs_assets.operations.takedown.editing import take_down
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.steps.graph import GRAPH


def remove_documents(corpus, *entries):
    with corpus.acquire_lock("a test"):
        context = BuildContext(corpus, load_released_settings(corpus, GRAPH), GRAPH, InProcessPool())
        take_down(context, entries)
        apply_takedowns(context)
