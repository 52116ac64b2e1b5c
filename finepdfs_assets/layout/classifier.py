"""The interface between geometry, which proposes candidates, and the learned models, which decide about them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from itertools import starmap
from pathlib import Path
from struct import Struct

import numpy as np
from numpy.typing import ArrayLike, NDArray

from finepdfs_assets.inference.forest import load_forest
from finepdfs_assets.layout.blocks import Fragment

MODEL_DIRECTORY = Path(__file__).parent / "models"

Signals = Mapping[str, ArrayLike]  # a column for each name; a scalar applies to all candidates


class Model(StrEnum):
    """The name of a file in `MODEL_DIRECTORY`. All models but `ROLES` are binary."""

    MARGINS = auto()  # the row is a running header or footer
    FIGURES = auto()  # the line is a label of a figure
    BREAKS = auto()  # the lower of two lines starts a paragraph
    HEADINGS = auto()  # the paragraph is a heading
    ROLES = auto()  # the label of a paragraph that is no heading
    CONTINUATIONS = auto()  # the second line, in another region, continues the paragraph of the first


_MODEL_PATHS = {model: MODEL_DIRECTORY / f"{model}.npz" for model in Model}


@dataclass(frozen=True, slots=True)
class Candidates:
    """All that one model has to decide in one document."""

    model: Model
    signal_names: tuple[str, ...]
    rows: NDArray[np.float32]
    get_fragments: Callable[[int], Sequence[Fragment]]  # the text that a row describes: one fragment, or a pair


Classifier = Callable[[Candidates], NDArray[np.float64]]  # returns candidates × classes


def predict_probabilities(candidates: Candidates) -> NDArray[np.float64]:
    return load_forest(_MODEL_PATHS[candidates.model], candidates.signal_names).predict_probabilities(candidates.rows)


def stack_signals(signals: Signals, row_count: int) -> tuple[tuple[str, ...], NDArray[np.float32]]:
    """Return the names of `signals`, and a row of their values for each candidate."""
    rows = np.empty((len(signals), row_count), np.float32)
    for index, column in enumerate(signals.values()):
        rows[index] = column
    return tuple(signals), rows.T


def stack_records(records: Sequence[Mapping[str, float]]) -> tuple[tuple[str, ...], NDArray[np.float32]]:
    """Return the same as `stack_signals`, for one mapping of signals for each candidate."""
    return tuple(records[0]), build_matrix([record.values() for record in records])


def build_matrix(rows: Sequence[Collection[float]]) -> NDArray[np.float32]:
    """Convert `rows`, which must not be empty. `struct` converts numbers three times as fast as `np.array`."""
    data = b"".join(starmap(Struct(f"{len(rows[0])}d").pack, rows))
    return np.frombuffer(data).reshape(len(rows), -1).astype(np.float32)
