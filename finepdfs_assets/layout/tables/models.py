"""The forests that make the decisions of table detection. `training/layout/tables` trains them."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.inference.forest import Forest, load_forest
from finepdfs_assets.inference.logits import sigmoid

MODEL_DIRECTORY = Path(__file__).parent / "forests"

type Floats = NDArray[np.floating[Any]]
type Flags = NDArray[np.bool_]
type Indices = NDArray[np.intp]
Signals = dict[str, NDArray[Any]]  # the last axis has one value for each proposal


class Proposals(NamedTuple):
    """Yes-or-no questions of one kind."""

    model: str
    names: tuple[str, ...]
    rows: NDArray[np.float32]  # proposals × signals
    subjects: Sequence[Any]  # what the proposals are about; training derives its labels from them


Predictor = Callable[[Proposals], Floats]


def build_proposals(model: str, signals: Signals, *subjects: Any) -> Proposals:
    """Stack `signals`. A matrix has a row for each of the space-separated words of its name, after a `prefix:`."""
    names = _expand_names(tuple(signals))
    columns = np.concatenate(list(signals.values()), axis=None, dtype=np.float32)
    return Proposals(model, names, columns.reshape(len(names), -1).T, subjects)


@cache
def _expand_names(keys: tuple[str, ...]) -> tuple[str, ...]:
    parts = [key.rpartition(":") for key in keys]
    return tuple(prefix + separator + word for prefix, separator, words in parts for word in words.split())


# These models have a proposal for each fragment or word. Their first trees settle most of those.
CASCADED_MODELS = frozenset(["members", "links", "gaps", "wraps"])
FIRST_TREE_COUNT = 16
MIN_SETTLED_MARGIN = 2.75  # in log-odds
SETTLED_MARGIN_FACTOR = 2.5  # about what the other trees would make of a settled margin


def predict_probabilities(proposals: Proposals) -> Floats:
    """Return the probability that each of `proposals` is true."""
    if not len(proposals.rows):
        return np.zeros(0)
    return evaluate_forest(_load_model(MODEL_DIRECTORY, proposals.model, proposals.names), proposals)


@cache
def _load_model(directory: Path, model: str, signal_names: tuple[str, ...]) -> Forest:
    return load_forest(directory / f"{model}.npz", signal_names)


def evaluate_forest(forest: Forest, proposals: Proposals) -> Floats:
    """Return the probabilities that `forest` gives to `proposals`."""
    rows = proposals.rows
    if proposals.model not in CASCADED_MODELS:
        margins = forest.predict_margins(rows)[:, 0]
    else:
        first_trees, other_trees = _split_forest(forest)
        margins = first_trees.predict_margins(rows)[:, 0]
        is_uncertain = abs(margins) < MIN_SETTLED_MARGIN
        margins[~is_uncertain] *= SETTLED_MARGIN_FACTOR
        margins[is_uncertain] += other_trees.predict_margins(rows.T.compress(is_uncertain, axis=1).T)[:, 0]
    return sigmoid(margins)


@cache
def _split_forest(forest: Forest) -> tuple[Forest, Forest]:
    first, other = zip(*(np.split(array, [FIRST_TREE_COUNT]) for array in vars(forest).values()), strict=True)
    return Forest(*first), Forest(*other)
