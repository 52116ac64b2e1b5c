"""Trains trees with XGBoost, and exports them as a `Forest`."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.errors import create_missing_extra_error
from finepdfs_assets.inference.forest import Forest


def import_xgboost() -> Any:
    try:
        import xgboost
    except ImportError as error:
        raise create_missing_extra_error("Training a model", "train") from error
    return xgboost


def train_forest(
    rows: NDArray,
    targets: NDArray,
    weights: NDArray | None,
    parameters: Mapping[str, Any],
    round_count: int,
    base_forest: Forest | None = None,
) -> Forest:
    """Train `round_count` trees for each output. They are appended to `base_forest`, if given, and correct it.

    `parameters` are XGBoost's, and must have `max_depth`.
    """
    xgboost = import_xgboost()
    output_count = parameters.get("num_class", 1)
    margins = base_forest.predict_margins(rows) if base_forest else np.zeros((len(rows), output_count))
    data = xgboost.DMatrix(rows, targets, weight=weights, base_margin=margins)
    booster = xgboost.train({"seed": 0, "nthread": 1, **parameters}, data, round_count)
    new_forest = export_forest(booster, parameters["max_depth"], output_count)
    if not base_forest:
        return new_forest
    return Forest(*map(np.concatenate, zip(vars(base_forest).values(), vars(new_forest).values(), strict=True)))


def export_forest(booster: Any, depth: int, output_count: int) -> Forest:
    """Convert the trees of an XGBoost `booster` into complete binary trees of `depth` levels."""
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    split_count = 2**depth - 1
    signals, thresholds = np.zeros((len(trees), split_count), np.int16), np.zeros((len(trees), split_count), np.float32)
    leaves = np.zeros((len(trees), split_count + 1), np.float32)
    for index, tree in enumerate(trees):
        nodes = [0]  # XGBoost's node at each position of the complete tree; a shallow leaf fills its subtree
        for position in range(split_count):
            node = nodes[position]
            if (left_child := tree["left_children"][node]) < 0:
                nodes += [node, node]
            else:
                nodes += [left_child, tree["right_children"][node]]
                signals[index, position] = tree["split_indices"][node]
                thresholds[index, position] = tree["split_conditions"][node]
        leaves[index] = [tree["split_conditions"][node] for node in nodes[split_count:]]
    return Forest(signals, thresholds, leaves.reshape(-1, output_count, split_count + 1))
