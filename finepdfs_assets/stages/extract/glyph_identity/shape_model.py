"""A small neural network that recognises a glyph and its style from its shape. `training/glyph_shapes.py` trains it."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.stages.extract.glyph_identity.outlines import GlyphImage, compute_features

SHAPE_MODEL_PATH = Path(__file__).with_name("shapes.npz")
OTHER = ""  # the label of every glyph that has no class of its own, such as an ideograph or an icon
Layers = list[tuple[NDArray[np.float32], NDArray[np.float32]]]  # weights and biases
# Characters that look like another one, which is their label.
_LOOKALIKES = str.maketrans("∗⋅∘◦∣∥∖⧵⟂∆µ⋃⋂⨁⨂⨀⋀⋁⨄✔✘✕✖⬤●‐\u00adІЈЅјѕ", "*·○○|‖\\\\⊥Δμ∪∩⊕⊗⊙∧∨⊎✓✗✗✗••--IJSjs")


@lru_cache(maxsize=4096)
def get_label(text: str) -> str:
    """Return the label of the class that would hold `text`: a styled letter counts as the plain letter."""
    is_styled = len(text) == 1 and (
        "\U0001d400" <= text <= "\U0001d7ff" or "\ufb00" <= text <= "\ufb06" or text in _STYLED
    )
    return (_STYLED_GREEK.get(text) or unicodedata.normalize("NFKC", text) if is_styled else text).translate(
        _LOOKALIKES
    )


_STYLED = "ℎℬℰℱℋℐℒℳℛℂℍℕℙℚℝℤ\u2126"
_STYLED_GREEK = dict(zip("𝜖𝜗𝜙𝜚𝜛", "ϵϑϕϱϖ", strict=True))


@dataclass(frozen=True, eq=False)
class ShapeModel:
    labels: list[str]
    indices: dict[str, int]
    heights: NDArray[np.float32]  # the usual height of each label's ink in ems, in Computer Modern if it has the glyph
    label_layers: Layers
    style_layers: Layers

    def get_index(self, text: str) -> int:
        return self.indices.get(get_label(text), self.indices[OTHER])

    def predict_labels(self, images: Sequence[GlyphImage], em: float | None) -> NDArray[np.float32]:
        """Return a row of probabilities for each image, with a column for each of `labels`."""
        logits = _evaluate(self.label_layers, images, em)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def predict_style(self, images: Sequence[GlyphImage]) -> tuple[bool, bool]:
        """Return whether the font of `images`, which are letters or digits, is bold and whether it is italic."""
        bold_logits, italic_logits = _evaluate(self.style_layers, images, 1).T.tolist()
        return median(bold_logits) > 0, median(italic_logits) > 0


def _evaluate(layers: Layers, images: Sequence[GlyphImage], em: float | None) -> NDArray[np.float32]:
    values = np.stack([compute_features(image, em) for image in images])
    for weights, biases in layers[:-1]:
        values = np.maximum(values @ weights + biases, 0)
    return values @ layers[-1][0] + layers[-1][1]


@cache
def load_shape_model() -> ShapeModel:
    with np.load(SHAPE_MODEL_PATH) as arrays:

        def read_layers(network: str) -> Layers:
            layer_count = sum(name.startswith(f"{network}_weights") for name in arrays)
            return [
                (arrays[f"{network}_weights_{index}"].astype(np.float32), arrays[f"{network}_biases_{index}"])
                for index in range(layer_count)
            ]

        labels = arrays["labels"].tolist()
        indices = {label: index for index, label in enumerate(labels)}
        return ShapeModel(labels, indices, arrays["heights"], read_layers("label"), read_layers("style"))
