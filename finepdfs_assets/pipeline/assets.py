"""How a step declares its assets, and the values with which it describes a materialized partition."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from finepdfs_assets.corpus.manifest import Manifest

MAX_BAR_COUNT = 20


@dataclass(frozen=True)
class ColumnLineage:
    copied_from: tuple[str, ...] = ()
    """Assets that provide the columns of the same name. The first that has a column is its origin."""
    derived_from: Mapping[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)
    """Column -> the (asset, column) pairs that it is computed from."""


@dataclass(frozen=True)
class Asset:
    name: str
    description: str
    schema: pa.Schema | None = None
    column_lineage: ColumnLineage = field(default_factory=ColumnLineage)


@dataclass(frozen=True)
class BarChart:
    values: Mapping[str, float]


@dataclass(frozen=True)
class Histogram:
    values: Sequence[float]
    bin_edges: Sequence[float]


@dataclass(frozen=True)
class TextBlock:
    """Lines that are shown verbatim. They must not contain document text."""

    lines: Sequence[str]


type Metadata = dict[str, int | float | str | BarChart | Histogram | TextBlock]


def describe_counts(manifest: Manifest, *count_names: str) -> Metadata:
    """Return the sum of each of `count_names` over the shards of `manifest`."""
    return {name.replace("_", " "): int(manifest.sum_counts(name)) for name in count_names}


def plot_largest_counts(counts: Mapping[str, int]) -> BarChart:
    """Return a chart of the `MAX_BAR_COUNT` largest counts, with one more bar for all others."""
    values = dict(Counter(counts).most_common(MAX_BAR_COUNT))
    if omitted_count := len(counts) - len(values):
        values[f"{omitted_count} more"] = sum(counts.values()) - sum(values.values())
    return BarChart(values)
