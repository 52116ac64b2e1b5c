"""Estimates how well a text was extracted, from the text alone: 1 if its words are intact, and 0 if they are ruined."""

import math
from collections.abc import Sequence
from pathlib import Path

MODEL_PATH = Path(__file__).with_name("trees.npz")
LEXICON_PATH = Path(__file__).with_name("lexicon.npz")
DECIMALS = 3


def score_texts(texts: Sequence[str]) -> list[float]:
    """Return the quality of each of `texts`. One without any prose, such as a formula, has no known fault."""
    import numpy as np

    from finepdfs_assets.inference.forest import load_forest
    from finepdfs_assets.inference.text_quality.lexicon import load_lexicon
    from finepdfs_assets.inference.text_quality.signals import SIGNALS, measure_text

    groups = [measure_text(text, load_lexicon(LEXICON_PATH)) for text in texts]
    rows = np.array([row for group in groups for row in group], np.float32).reshape(-1, len(SIGNALS))
    margins = load_forest(MODEL_PATH, SIGNALS).predict_margins(rows)
    scores = (1 / (1 + math.exp(-margin)) for margin in margins[:, 0].tolist())
    return [round(sum([next(scores) for _ in group]) / len(group), DECIMALS) if group else 1.0 for group in groups]


def is_plainly_intact(text: str) -> bool:
    """Return True only if `score_texts` would give about 0.7 or more. It recognizes most such texts, and is faster."""
    from finepdfs_assets.inference.text_quality.lexicon import load_lexicon
    from finepdfs_assets.inference.text_quality.samples import select_samples
    from finepdfs_assets.inference.text_quality.screening import MAX_SUSPECT_FRACTION, measure_suspect_fraction

    lexicon = load_lexicon(LEXICON_PATH)
    return all(measure_suspect_fraction(sample, lexicon) < MAX_SUSPECT_FRACTION for sample in select_samples(text))


def score_document(page_texts: Sequence[str]) -> float:
    """Return the `extraction_quality` of a document."""
    return score_texts(["\n\n".join(page_texts)])[0]
