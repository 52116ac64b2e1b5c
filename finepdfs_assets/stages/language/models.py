"""Finds and loads the language model that the settings name."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Protocol

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference.hub import pin_model_name
from finepdfs_assets.settings.language import PY3LANGID, LanguageSettings
from finepdfs_assets.stages.language.fasttext_model import FastTextModel, find_fasttext_model
from finepdfs_assets.stages.language.thresholds import read_thresholds

REVISION = 1
"""The revision of this package's additions to py3langid. Increment it when the same text would get other scores."""

Scores = dict[str, float]
"""Probabilities by label, such as `eng_Latn`. Negligible ones are left out."""


class LanguageModel(Protocol):
    def predict(self, texts: Sequence[str]) -> list[Scores]: ...


def resolve_language_models(settings: LanguageSettings) -> dict[str, str]:
    """Return the identities of the model and the thresholds. Raise `FinepdfsError` if either is unavailable."""
    bundled_identity = f"{PY3LANGID}@{version(PY3LANGID)}+{REVISION}"
    models = {
        "language": bundled_identity if settings.model == PY3LANGID else find_fasttext_model(settings.model).identity
    }
    if thresholds := read_thresholds(settings.thresholds_file):
        if settings.model == PY3LANGID and (
            unscripted := [key for key in thresholds if "_" not in key and key != "unknown"]
        ):
            raise FinepdfsError(
                f"{settings.thresholds_file} has the label {unscripted[0]}. Write language and script, as in eng_Latn."
            )
        models["language_thresholds"] = compute_fingerprint(thresholds)
    return models


def load_language_model(name: str) -> LanguageModel:
    return _load_pinned_model(pin_model_name(name))


@cache
def _load_pinned_model(name: str) -> LanguageModel:
    if name == PY3LANGID:
        from finepdfs_assets.stages.language.ngram_model import NgramModel

        return NgramModel()
    return FastTextModel(find_fasttext_model(name).path)
