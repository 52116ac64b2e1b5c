"""A scorer that is linear in a text's word pieces, its static embedding and its length statistics."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference.embedding import get_embedder_identity
from finepdfs_assets.inference.logits import sigmoid
from finepdfs_assets.stages.quality.chunks import Chunk
from finepdfs_assets.stages.quality.features import TextFeatures, count_features
from finepdfs_assets.stages.quality.nonlinear import NonlinearTerms

MAX_SPAM_SCORE = 0.5


@dataclass(frozen=True)
class LinearScorer:
    """With `spam` weights, only English spam scores below `MAX_SPAM_SCORE`, so that forms and tables are kept.

    Only the bundled scorer has `spam` and `nonlinear`.
    """

    quality: np.ndarray
    spam: np.ndarray | None = None
    nonlinear: NonlinearTerms | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as stored:
                arrays = {name: stored[name].astype(np.float32) for name in stored if name != "embedding"}
                if str(stored["embedding"]) == get_embedder_identity() and len(arrays["quality"]) == count_features():
                    terms = {field.name: arrays[field.name] for field in fields(NonlinearTerms) if field.name in arrays}
                    return cls(arrays["quality"], arrays.get("spam"), NonlinearTerms(**terms) if terms else None)
        except OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error:
            pass
        raise FinepdfsError(f"{path} is not a scorer of this release. Make one with `finepdfs train-scorer`.")

    def save(self, stream: BinaryIO) -> None:
        weights = {"quality": self.quality, "spam": self.spam}
        arrays = {name: array.astype(np.float16) for name, array in weights.items() if array is not None}
        for field in fields(NonlinearTerms) if self.nonlinear else ():
            array = getattr(self.nonlinear, field.name)
            # The kernel's terms largely cancel, so its small arrays keep their precision.
            arrays[field.name] = array.astype(np.float16 if array.size > 10_000 else np.float32)
        np.savez_compressed(stream, allow_pickle=False, embedding=get_embedder_identity(), **arrays)

    def score(self, chunks: Sequence[Chunk], is_english: bool) -> list[float]:
        return [self.score_features(TextFeatures(chunk.text), is_english) for chunk in chunks]

    def predict_grade(self, features: TextFeatures) -> float:
        """Return the grade on the scale of the training labels, without the spam weights."""
        linear_term = features.linear.dot(self.quality)
        return self.nonlinear.predict_grade(features, linear_term) if self.nonlinear else linear_term

    def score_features(self, features: TextFeatures, is_english: bool) -> float:
        if self.spam is None:
            return self.predict_grade(features)
        spam_probability = float(sigmoid(features.linear.dot(self.spam))) if is_english else 0
        if spam_probability > 0.5:
            return 2 * MAX_SPAM_SCORE * (1 - spam_probability)
        quality_margin = float(np.logaddexp(0, 3 * (self.predict_grade(features) - MAX_SPAM_SCORE))) / 3
        # Borderline spam passes the filter, but ranks too low for the Edu subset.
        return MAX_SPAM_SCORE + quality_margin * (1 - 2 * spam_probability)
