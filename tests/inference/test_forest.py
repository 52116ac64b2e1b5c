import numpy as np
import pytest

from finepdfs_assets.inference.boosting import train_forest
from finepdfs_assets.inference.forest import BATCH_ROWS, Forest, load_forest


def test_binary_classifier_survives_saving_and_rejects_other_signals(tmp_path):
    rows = np.random.default_rng(0).random((500, 2), np.float32)
    targets = (rows[:, 0] > 0.3) & (rows[:, 1] < 0.6)
    train_forest(rows, targets, None, {"objective": "binary:logistic", "max_depth": 3}, 10).save(
        tmp_path / "model.npz", ("x", "y")
    )
    probabilities = load_forest(tmp_path / "model.npz", ("x", "y")).predict_probabilities(rows)
    assert (probabilities.argmax(axis=1) == targets).mean() > 0.99
    with pytest.raises(ValueError, match="other signals"):
        load_forest(tmp_path / "model.npz", ("x", "z"))


@pytest.mark.parametrize("depth", [1, 2, 5, 8])
@pytest.mark.parametrize("row_count", [0, 1, 9, BATCH_ROWS + 3])
def test_margins_equal_those_of_a_scalar_traversal(depth, row_count):
    generator, split_count = np.random.default_rng(depth), 2**depth - 1
    signals = generator.integers(0, 4, (6, split_count), np.int16)
    thresholds = generator.integers(-3, 4, signals.shape).astype(np.float32)
    leaves = generator.random((3, 2, split_count + 1), np.float32)
    rows = generator.integers(-3, 4, (row_count, 4)).astype(np.float32)
    expected = np.zeros((row_count, 2))
    for index, tree in np.ndindex(row_count, len(signals)):
        node = 0
        while node < split_count:
            node = 2 * node + 1 + int(rows[index, signals[tree, node]] >= thresholds[tree, node])
        expected[index, tree % 2] += leaves[tree // 2, tree % 2, node - split_count]
    np.testing.assert_allclose(Forest(signals, thresholds, leaves).predict_margins(rows), expected)
