"""Defines a check, and the data that it may read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice

import pyarrow as pa

from finepdfs_assets.corpus.manifest import CheckResult, Manifest
from finepdfs_assets.pipeline.checks.sample import read_sample
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.stages.release.privacy.redact import redact_text

MAX_EXAMPLE_COUNT = 5
MAX_EXAMPLE_CHARACTERS = 200
INTERNAL_FAULT_REMEDIATION = (
    "This is a fault in the pipeline or its storage, not in your documents. Delete this partition's directories "
    "under stages/ and build again. If it fails again, report it with these examples."
)


class BlockingPolicy(Enum):
    """When a failure keeps the partition out of the datasets."""

    ALWAYS = auto()
    IF_LARGE = auto()
    """Only with at least `checks.min_documents` documents, below which a fraction is not meaningful."""
    NEVER = auto()


@dataclass(frozen=True)
class Measurement:
    value: float
    """Higher is worse."""
    summary: str
    examples: Iterable[str] = ()
    """Ids, never text. They are read only if the check fails, so a generator can do the search."""
    population: int = 0


class CheckContext:
    """A partition that is about to be committed."""

    def __init__(self, context: BuildContext, manifest: Manifest) -> None:
        self.corpus = context.corpus
        self.settings = context.settings
        self.graph = context.graph
        self.manifest = manifest

    def get_upstream(self, step_name: str) -> Manifest:
        """Return the manifest of the ancestor `step_name` for this partition."""
        return {manifest.step: manifest for manifest in self.list_chain()}[step_name]

    def list_chain(self) -> list[Manifest]:
        """Return the manifests of this partition's ancestors, followed by its own."""
        names = self.graph.list_ancestors(self.manifest.step)
        return [
            *filter(None, (self.corpus.get_manifest(name, self.manifest.partition) for name in names)),
            self.manifest,
        ]

    @cached_property
    def sample(self) -> list[pa.Table]:
        """A few whole files of documents."""
        return read_sample(self.corpus, self.manifest.get_files("rows") or self.manifest.get_files("documents"))

    def iter_sampled_rows(self, *columns: str) -> Iterable[tuple]:
        """Yield `columns` of each sampled document. A table that lacks one is left to the schema check."""
        for table in self.sample:
            if set(columns) <= set(table.column_names):
                for batch in table.select(columns).to_batches(max_chunksize=64):
                    yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


@dataclass(frozen=True)
class Check:
    name: str
    measure: Callable[[CheckContext], Measurement]
    blocks: BlockingPolicy
    description: str
    remediation: str
    setting: str | None = None
    """The field of `[checks]` that holds the limit. Without one, the limit is 0."""

    def run(self, context: CheckContext) -> CheckResult:
        limits = context.settings.checks
        measurement, limit = self.measure(context), getattr(limits, self.setting) if self.setting else 0
        is_large = measurement.population >= limits.min_documents
        blocking = self.blocks == BlockingPolicy.ALWAYS or (self.blocks == BlockingPolicy.IF_LARGE and is_large)
        if measurement.value <= limit:
            return CheckResult(self.name, True, blocking, measurement.value, limit, measurement.summary)
        examples = tuple(
            redact_text(str(example))[:MAX_EXAMPLE_CHARACTERS]
            for example in islice(measurement.examples, MAX_EXAMPLE_COUNT)
        )
        return CheckResult(
            self.name, False, blocking, measurement.value, limit, measurement.summary, examples, self.remediation
        )


def compute_fraction(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0.0
