"""The objects that every part of a build needs."""

from dataclasses import dataclass, field
from typing import Any

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.execution.pool import Pool
from finepdfs_assets.pipeline.early_builds import EarlyBuilds
from finepdfs_assets.pipeline.graph import Graph
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.settings import Settings


@dataclass(frozen=True)
class BuildContext:
    corpus: Corpus
    settings: Settings
    graph: Graph[Any]
    """A `Graph[Step]`. Naming `Step` here would make an import cycle."""
    pool: Pool = field(default_factory=Pool)
    progress: Progress = field(default_factory=Progress)
    selected_steps: frozenset[str] = frozenset()
    """The steps that the current run builds for its partition."""
    early_builds: EarlyBuilds | None = None
    """Lasts as long as the run. Without it, no step starts before its dependency ends."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "graph", self.graph.apply_settings(self.settings))
