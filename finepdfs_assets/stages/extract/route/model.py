"""The router's classes, and its trees on disk and in training."""

import zipfile
from pathlib import Path

from numpy.typing import NDArray

from finepdfs_assets.corpus.document import Route
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference.boosting import train_forest
from finepdfs_assets.inference.forest import Forest, load_forest
from finepdfs_assets.stages.extract.route.signals import SIGNALS

CLASSES = (Route.TEXT, Route.BLANK, Route.SCAN, Route.BAD_OCR_LAYER, Route.GARBLED, Route.OUTLINED)
FIRST_OCR_CLASS = CLASSES.index(Route.SCAN)
PARAMETERS = {"objective": "multi:softprob", "num_class": len(CLASSES), "max_depth": 5}
PARAMETERS |= {"eta": 0.2, "subsample": 0.8, "colsample_bynode": 0.5, "max_delta_step": 2}


def load_router(path: Path) -> Forest:
    """Load a file that `save_router` wrote. Raise `FinepdfsError` if it is invalid or has other `SIGNALS`."""
    try:
        return load_forest(path, SIGNALS)
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise FinepdfsError(
            f"Can't load the router model {path}. Set route.model to a file from this version's "
            "`finepdfs train-router`."
        ) from error


def save_router(forest: Forest, path: Path) -> None:
    forest.save(path, SIGNALS)


def train_router_forest(
    rows: NDArray, classes: NDArray, weights: NDArray, round_count: int, base_forest: Forest | None
) -> Forest:
    # Rows that `base_forest` confidently misclassifies have a Hessian near 0, so a minimum would deny them a leaf.
    parameters = PARAMETERS | {"min_child_weight": 0 if base_forest else 0.5}
    return train_forest(rows, classes, weights, parameters, round_count, base_forest)
