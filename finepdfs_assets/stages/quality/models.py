"""Finds and loads the scorers that the settings name for a language."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from glob import escape, glob
from importlib.util import find_spec
from os.path import expanduser
from pathlib import Path
from typing import Protocol

from finepdfs_assets.environment import expand_home
from finepdfs_assets.errors import FinepdfsError, create_missing_extra_error
from finepdfs_assets.inference.hub import find_model
from finepdfs_assets.settings.base import BUNDLED
from finepdfs_assets.settings.quality import QualitySettings
from finepdfs_assets.stages.quality.chunks import Chunk, split_chunks
from finepdfs_assets.stages.quality.edu_languages import EDU_LANGUAGES

ENGLISH = "eng_Latn"
EDU_COLUMN = "fw_edu_scores"
ENGLISH_ONLY_SETTING_KEYS = {
    "fw_edu_v2_scores": "edu_v2_model",
    "dclm_scores": "dclm_model",
    "ocr_quality_scores": "ocr_quality_model",
}
BUNDLED_FILE = Path(__file__).with_name("scorer.npz")  # written by training/scorer.py
LANGUAGE_PLACEHOLDER = "{language}"
CLASSIFIER_FILES = ("config.json", "model.safetensors", "tokenizer_config.json", "*token*.json", "vocab.*", "merges.*")
SCORE_DECIMALS = 4


class Scorer(Protocol):
    def score(self, chunks: Sequence[Chunk], is_english: bool) -> list[float]: ...


@dataclass(frozen=True)
class ScorerFiles:
    path: Path
    identity: str

    @property
    def is_classifier(self) -> bool:
        """Return whether this is a transformers model directory, and not the linear scorer's file."""
        return self.path.is_dir()


def resolve_scorers(settings: QualitySettings, language: str) -> dict[str, ScorerFiles]:
    """Return column -> scorer files, without loading a classifier. Raise `FinepdfsError` if one is unavailable."""
    setting_keys = {EDU_COLUMN: "edu_model"} if _has_model_for_language(settings.edu_model, language) else {}
    if language == ENGLISH:
        setting_keys |= {column: key for column, key in ENGLISH_ONLY_SETTING_KEYS.items() if getattr(settings, key)}
    return {
        column: find_scorer(getattr(settings, key).replace(LANGUAGE_PLACEHOLDER, language), f"quality.{key}")
        for column, key in setting_keys.items()
    }


def uses_classifiers(settings: QualitySettings) -> bool:
    names = (getattr(settings, key) for key in ("edu_model", *ENGLISH_ONLY_SETTING_KEYS.values()))
    return any(name not in ("", BUNDLED) and not name.endswith(".npz") for name in names)


def score_texts(files: ScorerFiles, texts: Sequence[str], language: str) -> list[list[float]]:
    """Return, for each text, the score of each of its chunks."""
    chunks_by_text = [split_chunks(text) for text in texts]
    scores = iter(
        _load_scorer(files).score([chunk for chunks in chunks_by_text for chunk in chunks], language == ENGLISH)
    )
    return [[round(next(scores), SCORE_DECIMALS) for _ in chunks] for chunks in chunks_by_text]


def _has_model_for_language(name: str, language: str) -> bool:
    """Decide without network access, so that a failed download is never mistaken for an unsupported language."""
    if LANGUAGE_PLACEHOLDER not in name or language == ENGLISH:
        return True
    if glob(escape(expanduser(name)).replace(LANGUAGE_PLACEHOLDER, "*")):
        return expand_home(name.replace(LANGUAGE_PLACEHOLDER, language)).exists()
    return language in EDU_LANGUAGES or language == "unknown"


def find_scorer(name: str, setting_key: str) -> ScorerFiles:
    model_files = find_model(str(BUNDLED_FILE) if name == BUNDLED else name, setting_key, CLASSIFIER_FILES)
    files = ScorerFiles(model_files.path, model_files.identity)
    if not model_files.is_downloaded:
        return files
    if files.is_classifier:
        _check_classifier(files.path, name, setting_key)
    elif name != BUNDLED:
        _load_scorer(files)  # loading is cheap, and validates the file
    return files


def _check_classifier(directory: Path, name: str, setting_key: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise create_missing_extra_error(f"The classifier {name}", "models")
    try:
        config = json.loads((directory / "config.json").read_bytes())
        output_count = len(config["id2label"]) if "id2label" in config else config["num_labels"]
    except OSError, ValueError, LookupError, TypeError:
        output_count = None
    if output_count != 1 or not any(directory.glob("*.safetensors")):
        raise FinepdfsError(
            f"{name} is not a classifier with one output. Set {setting_key} to a model with safetensors weights and "
            "one label in its config.json."
        )


@lru_cache(1 + len(ENGLISH_ONLY_SETTING_KEYS))
def _load_scorer(files: ScorerFiles) -> Scorer:
    if files.is_classifier:
        from finepdfs_assets.stages.quality.classifier import Classifier

        return Classifier(files.path)
    from finepdfs_assets.stages.quality.linear import LinearScorer

    return LinearScorer.load(files.path)
