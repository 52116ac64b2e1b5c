"""Converts log-odds to probabilities. SciPy has both functions, but its import takes longer than a short PDF."""

from typing import Any

import numpy as np


def sigmoid(log_odds: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def softmax(log_odds: np.ndarray) -> np.ndarray:
    """Normalize along the last axis."""
    odds = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
