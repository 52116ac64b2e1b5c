"""Evaluates gradient-boosted trees that XGBoost trained, with NumPy.

XGBoost is not used for inference: importing it costs 1.2 CPU seconds and 100 MB in every sandbox process, which nearly
doubles `extract` of one page, and it predicts no faster on the few pages of a document. A test checks that both give
equal probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.inference.logits import sigmoid, softmax

BATCH_ROWS = 256  # the signal values of one batch fit the CPU cache
_BINARY_SIGNS = np.array([-1.0, 1.0])  # convert the log-odds of class 1 into those of both classes


@dataclass(frozen=True, eq=False)
class Forest:
    """Complete binary trees, one in each row. The children of split n are 2n + 1 (signal < threshold) and 2n + 2.

    The field names are the array names of the .npz file. Signals must not be NaN. The depth is at most 8.
    """

    signals: NDArray[np.int16]  # trees × splits
    thresholds: NDArray[np.float32]  # trees × splits
    leaves: NDArray[np.float32]  # rounds × outputs × leaves

    def predict_margins(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """Return rows × outputs: the log-odds of each class, or the value of a regression."""
        round_count, output_count, _ = self.leaves.shape
        margins = np.empty((len(rows), output_count))
        for start in range(0, len(rows), BATCH_ROWS):
            leaves = self.leaves.take(_compile_trees(self).find_leaves(rows[start : start + BATCH_ROWS]), mode="clip")
            sums = np.add.reduce(leaves.reshape(round_count, output_count, -1), dtype=np.float64)
            margins[start : start + BATCH_ROWS] = sums.T
        return margins

    def predict_probabilities(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """Return rows × classes. The single output of a binary classifier gives two columns."""
        margins = self.predict_margins(rows)
        return sigmoid(margins * _BINARY_SIGNS) if margins.shape[1] == 1 else softmax(margins)

    def save(self, path: Path, signal_names: Sequence[str]) -> None:
        with path.open("wb") as stream:
            np.savez_compressed(stream, signal_names=np.array(signal_names), **vars(self))


class _BitSlicedTrees:
    """Traverses all trees for a batch of rows at once, with one bit for each split and row."""

    def __init__(self, forest: Forest) -> None:
        tree_count, split_count = forest.signals.shape
        self._depth = split_count.bit_length()
        preorder = _list_preorder(0, self._depth)
        keys = forest.signals.T[preorder].astype(np.int64) << 32 | forest.thresholds.T[preorder].view(np.uint32)
        conditions, self._split_conditions = np.unique(keys, return_inverse=True)  # the inverse is splits × trees
        self._signals = conditions >> 32
        self._thresholds = conditions.astype(np.uint32).view(np.float32)[:, None]
        self._level_weights = 2 ** np.arange(self._depth - 1, -1, -1, dtype=np.uint64)
        self._first_leaves = np.arange(tree_count)[:, None] << self._depth

    def find_leaves(self, rows: NDArray[np.float32]) -> NDArray[np.intp]:
        """Return trees × rows: indices into the flattened `Forest.leaves`."""
        row_count, signal_count = rows.shape
        byte_count = (row_count + 7) // 8
        columns = np.zeros((signal_count, 8 * byte_count), np.float32)
        columns[:, :row_count] = rows.T
        conditions = np.packbits(columns.take(self._signals, axis=0, mode="clip") >= self._thresholds)
        splits = conditions.reshape(-1, byte_count).take(self._split_conditions, axis=0, mode="clip")
        # In preorder, two equal subtrees follow a split. For the rows that turn right, the right subtree is copied over
        # the left one. The first `depth` splits then hold the turns of each row.
        for level in range(1, self._depth):
            middle = level + 2 ** (self._depth - level) - 1
            left, right = splits[level:middle], splits[middle : 2 * middle - level]
            right ^= left
            right &= splits[level - 1]
            left ^= right
        turns = np.unpackbits(splits[: self._depth]).view(np.uint64).reshape(self._depth, -1)  # 8 rows in each integer
        leaves = (self._level_weights @ turns).view(np.uint8).reshape(-1, 8 * byte_count)
        return leaves[:, :row_count] + self._first_leaves


_compile_trees = lru_cache(maxsize=64)(_BitSlicedTrees)


def _list_preorder(split: int, depth: int) -> list[int]:
    """Return the splits of the subtree that has `depth` levels and the root `split`."""
    return (
        [split, *_list_preorder(2 * split + 1, depth - 1), *_list_preorder(2 * split + 2, depth - 1)] if depth else []
    )


@cache
def load_forest(path: Path, signal_names: tuple[str, ...]) -> Forest:
    """Load an .npz file that `Forest.save` wrote. Raise `ValueError` if it was trained on other `signal_names`."""
    with np.load(path) as arrays:
        if tuple(arrays["signal_names"]) != signal_names:
            raise ValueError(f"{path} was trained on other signals")
        return Forest(*(arrays[field.name] for field in fields(Forest)))
