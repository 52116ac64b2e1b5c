"""Array operations on many pages or tables at once. A NumPy call on one table costs far more than its arithmetic."""

from collections.abc import Sequence, Sized
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.tables.models import Flags, Floats, Indices

MAX_COORDINATE_POINTS = 1e5
# A search key is a coordinate plus this multiple of its group index, so that one sorted array serves all groups.
KEY_STRIDE = 2.0**18


class Groups:
    """Consecutive ranges of the last axis of arrays, such as the lines of each page or the rows of each table.

    The `compute_` methods return one value for each group, and require that no group is empty.
    """

    def __init__(self, sizes: Indices) -> None:
        self.sizes, self.stops = sizes, sizes.cumsum()
        self.starts = self.stops - sizes
        self.owners = np.arange(len(sizes)).repeat(sizes)  # the group of each element

    @classmethod
    def from_lengths(cls, collections: Sequence[Sized]) -> Groups:
        return cls(np.fromiter(map(len, collections), np.intp, len(collections)))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def ranks(self) -> Indices:
        """The index of each element within its group."""
        return np.arange(len(self.owners)) - self.starts.repeat(self.sizes)

    @cached_property
    def key_offsets(self) -> Floats:
        return self.owners * KEY_STRIDE

    @cached_property
    def pair_starts(self) -> Indices:
        """The elements that are followed by another of their group."""
        return (self.owners[:-1] == self.owners[1:]).nonzero()[0]

    @cached_property
    def adjacent(self) -> Indices:
        """The previous and the next element of each element, or the element itself at that end of its group."""
        adjacent = np.arange(len(self.owners))[None].repeat(2, axis=0)
        adjacent[0][self.pair_starts + 1] = self.pair_starts
        adjacent[1][self.pair_starts] += 1
        return adjacent

    def broadcast[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        """Repeat the value of each group for each of its elements."""
        return values.repeat(self.sizes, axis=-1)

    def compute_minima[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        return np.minimum.reduceat(values, self.starts, axis=-1)

    def compute_maxima[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        return np.maximum.reduceat(values, self.starts, axis=-1)

    def compute_sums(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.starts, axis=-1)

    def compute_means(self, values: NDArray[Any]) -> Floats:
        return self.compute_sums(values) / self.sizes

    def compute_medians[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        """Return the upper median of each group."""
        return values[np.lexsort((values, self.owners))[self.starts + self.sizes // 2]]

    def sum_preceding(self, values: Floats) -> Floats:
        """Return, for each element, the sum of `values` before it in its group."""
        sums = values.cumsum(dtype=np.float64) - values
        return sums - self.broadcast(sums[self.starts])


def expand_ranges(starts: Indices, stops: Indices) -> tuple[Groups, Indices]:
    """Return a group for each range from `starts` to `stops`, and the concatenated ranges."""
    groups = Groups(np.maximum(stops - starts, 0))
    return groups, np.arange(len(groups.owners)) + groups.broadcast(starts - groups.starts)


def group_by_label(labels: Indices) -> tuple[Groups, Indices]:
    """Return a group for each non-negative value in `labels`, in ascending order, and the indices of its elements."""
    indices = (labels >= 0).nonzero()[0]
    labels = labels[indices]
    sizes = np.bincount(labels)
    return Groups(sizes[sizes > 0]), indices[labels.argsort(kind="stable")]


def average_by_label(labels: Indices, values: Floats | Flags, label_count: int) -> Floats:
    """Return the mean of `values` for each label, or 0 for an unused label."""
    return np.bincount(labels, values, label_count) / np.maximum(np.bincount(labels, minlength=label_count), 1)


def compute_median_by_label(labels: Indices, values: Floats, label_count: int) -> Floats:
    """Return the upper median of `values` for each label, or 0 for an unused label."""
    sizes = np.bincount(labels, minlength=label_count)
    ordered = np.concatenate([values[np.lexsort((values, labels))], [0]])
    return ordered[sizes.cumsum() - (sizes + 1) // 2] * (sizes > 0)


def count_covering(starts: Indices, stops: Indices, position_count: int) -> Indices:
    """Count the ranges that contain each position. All `starts` and `stops` must be less than `position_count`."""
    return (np.bincount(starts, minlength=position_count) - np.bincount(stops, minlength=position_count)).cumsum()


def find_runs(flags: Flags) -> Indices:
    """Return the starts and the stops of the runs of true `flags`."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    return (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2).T
