"""Static token embeddings: a text's vector is a weighted mean of its word pieces' vectors.

The table ships with the package. It is distilled from sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
(Apache-2.0) and product-quantised: each piece has one byte for each slice of its vector.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from finepdfs_assets.inference.embedding_tokens import TABLE_FILE, Bag, load_vocabulary
from finepdfs_assets.inference.hub import find_model

WINDOW_COUNT = 4
WINDOW_CHARACTERS = 2000
"""A longer text than these windows cover is sampled at equal intervals."""


def get_embedder_identity() -> str:
    return find_model(str(TABLE_FILE), "").identity


class StaticEmbedder:
    def __init__(self) -> None:
        self._vocabulary = load_vocabulary()
        with np.load(TABLE_FILE) as table:
            self._codes, codebooks = table["codes"], table["codebooks"].astype(np.float32)
        slice_count, entry_count, slice_width = codebooks.shape
        self.dimensions: int = slice_count * slice_width
        self._entries = codebooks.reshape(-1, slice_width)
        self._first_entries = np.arange(slice_count) * entry_count

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return one float32 row of unit length for each text, or zeros if it has no words. Long texts are sampled."""
        rows = [self.embed_bag(self._vocabulary.count_pieces(_sample_windows(text))) for text in texts]
        return np.array(rows, np.float32).reshape(len(texts), self.dimensions)

    def embed_bag(self, bag: Bag) -> np.ndarray:
        slices = self._entries.take(self._codes[bag.ids] + self._first_entries, axis=0)
        vector = bag.compute_weights() @ slices.reshape(len(bag.ids), self.dimensions)
        return vector / (np.linalg.norm(vector) or 1)


@cache
def load_embedder() -> StaticEmbedder:
    return StaticEmbedder()


def _sample_windows(text: str) -> str:
    if len(text) <= WINDOW_COUNT * WINDOW_CHARACTERS:
        return text
    stride = len(text) // WINDOW_COUNT
    return " ".join(text[index * stride : index * stride + WINDOW_CHARACTERS] for index in range(WINDOW_COUNT))
