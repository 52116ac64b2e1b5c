"""The features of a text that the scorers use. Markup is removed first, so that it does not affect a score."""

import re
import string
from dataclasses import dataclass
from functools import cache

import numpy as np

from finepdfs_assets.formats.latex import reduce_formulas
from finepdfs_assets.inference.embedding import load_embedder
from finepdfs_assets.inference.embedding_tokens import Bag, load_vocabulary

WORD_PIECE_SCALE = 0.7
BIAS_VALUE = 3.0
BIGRAM_BUCKET_COUNT = 2**18
OPENING_PIECE_COUNT = 60  # about a title and a first sentence
LENGTH_KNOTS = np.arange(-4.0, 3.0)  # in the units of `TextFeatures.lengths`
_CHARACTER_CLASSES = (string.ascii_letters[:26], string.ascii_letters[26:], string.digits, *".,?!:;()=\\{\"'-/_")
_TABLE_RULE = re.compile("---+")


@dataclass(frozen=True, slots=True)
class SparseFeatures:
    columns: np.ndarray
    values: np.ndarray

    def dot(self, weights: np.ndarray) -> float:
        return float(self.values @ weights[self.columns])


class TextFeatures:
    def __init__(self, text: str) -> None:
        text = reduce_formulas(text).replace("|", " ").replace("#", " ").replace("`", " ")
        self._text = _TABLE_RULE.sub(" ", text)
        vocabulary = load_vocabulary()
        self._piece_ids = vocabulary.split_pieces(self._text)
        bag = Bag.from_pieces(self._piece_ids)
        self.embedding = load_embedder().embed_bag(bag)
        self.lengths = np.log1p([len(self._piece_ids), len(bag.ids)]) - (6, 5.5)
        values = np.concatenate([WORD_PIECE_SCALE * bag.compute_weights(), self.embedding, self.lengths, [BIAS_VALUE]])
        dense_columns = np.arange(vocabulary.size, vocabulary.size + len(values) - len(bag.ids))
        # Word pieces, the embedding, the lengths and a bias term. Stored scorers depend on this order.
        self.linear = SparseFeatures(np.concatenate([bag.ids, dense_columns]), values)

    def hash_bigrams(self) -> SparseFeatures:
        """Return a vector of unit length over `BIGRAM_BUCKET_COUNT` hash buckets of adjacent pieces."""
        piece_ids = self._piece_ids.view(np.uint32)
        bag = Bag.from_pieces((piece_ids[:-1] * 1_000_003 + piece_ids[1:]) & (BIGRAM_BUCKET_COUNT - 1))
        return SparseFeatures(bag.ids, np.sqrt(bag.counts / max(1, len(piece_ids) - 1)))

    def embed_opening(self) -> np.ndarray:
        return load_embedder().embed_bag(Bag.from_pieces(self._piece_ids[:OPENING_PIECE_COUNT]))

    def expand_lengths(self) -> np.ndarray:
        """Return Gaussian basis functions of each length, on which a linear model can fit a curve."""
        return np.exp(-np.square(self.lengths[:, None] - LENGTH_KNOTS)).ravel()

    def measure_characters(self) -> np.ndarray:
        """Return the square root of each character class's fraction of the bytes. Whitespace is not counted."""
        byte_counts = np.bincount(np.frombuffer(self._text.encode(errors="replace"), np.uint8), minlength=256)
        class_counts = byte_counts @ _build_class_matrix()
        return np.sqrt(class_counts / (1 + class_counts.sum()))


@cache
def _build_class_matrix() -> np.ndarray:
    """Return a matrix of byte -> class. Non-ASCII bytes count as lowercase letters; the last class is other signs."""
    matrix = np.zeros((256, len(_CHARACTER_CLASSES) + 1))
    for index, characters in enumerate(_CHARACTER_CLASSES):
        matrix[list(characters.encode()), index] = 1
    matrix[128:, 0] = 1
    matrix[33:128, -1] = 1 - matrix[33:128].sum(axis=1)
    return matrix


def extract_features(text: str) -> SparseFeatures:
    return TextFeatures(text).linear


def count_features() -> int:
    return int(extract_features("").columns[-1]) + 1
