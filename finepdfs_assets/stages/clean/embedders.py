"""Embeds texts with `clean.embedding_model`: the bundled static table, or a sentence-transformers model."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from finepdfs_assets.errors import FinepdfsError, create_missing_extra_error, get_first_line
from finepdfs_assets.inference.embedding import get_embedder_identity, load_embedder
from finepdfs_assets.inference.hub import ModelFiles, find_model, pin_model_name
from finepdfs_assets.settings.base import BUNDLED
from finepdfs_assets.settings.clean import CleanSettings

MODEL_SETTING = "clean.embedding_model"
MODEL_FILE_PATTERNS = ("config.json", "*.json", "*.safetensors", "*.txt", "*.model", "*.jinja")
MAX_CHARACTERS_PER_TOKEN = 8
"""Above any tokenizer's average, so that truncating a text by characters drops no token that the model would read."""
STATIC_PREFIX_CHARACTERS = 1000
"""In a mean over more text, the scraped filler that follows a sales pitch would outweigh the pitch."""
TOKENS_PER_BATCH = 16_384
MAX_INPUT_TOKENS = 8192
"""EmbeddingGemma 2 was trained on this length, but its tokenizer declares no limit."""
TEXT_ONLY_CONFIGS = {"embedding_gemma2": {"vision_config": None, "audio_config": None}}
"""By model type: omits the encoders that text does not need, which have two thirds of the weights."""

EmbedFunction = Callable[[Sequence[str]], np.ndarray]


def get_embedding_identity(settings: CleanSettings) -> str:
    """Return a string with every input that determines a vector, without loading the model.

    Raise FinepdfsError if the model is not available.
    """
    if settings.embedding_model == BUNDLED:
        return f"{get_embedder_identity()} characters={STATIC_PREFIX_CHARACTERS}"
    identity = _find_model_files(settings.embedding_model).identity
    return identity if settings.document_prompt is None else f"{identity} prompt={settings.document_prompt!r}"


def embed_texts(texts: Sequence[str], settings: CleanSettings) -> np.ndarray:
    """Return one float32 row of unit length for each text."""
    if settings.embedding_model == BUNDLED:
        return load_embedder().embed_texts([text[:STATIC_PREFIX_CHARACTERS] for text in texts])
    return _load_transformer(pin_model_name(settings.embedding_model), settings.document_prompt)(texts)


def _find_model_files(name: str) -> ModelFiles:
    if find_spec("sentence_transformers") is None:
        raise create_missing_extra_error(f"The embedding model {name} ({MODEL_SETTING})", "models")
    model_files = find_model(name, MODEL_SETTING, MODEL_FILE_PATTERNS)
    if not model_files.is_downloaded:
        return model_files
    if not any(model_files.path.rglob("*.safetensors")):
        model_files = find_model(
            name, MODEL_SETTING, (*MODEL_FILE_PATTERNS, "pytorch_model.bin", "*/pytorch_model.bin")
        )
    if not any((model_files.path / filename).exists() for filename in ("modules.json", "config.json")):
        raise FinepdfsError(f"{name} contains no model that sentence-transformers can load. Check {MODEL_SETTING}.")
    if _read_model_type(model_files.path) in TEXT_ONLY_CONFIGS and find_spec("torchvision") is None:
        raise create_missing_extra_error(f"The embedding model {name} imports torchvision, and so", "models")
    return model_files


def _read_model_type(directory: Path) -> str:
    try:
        return str(json.loads((directory / "config.json").read_bytes())["model_type"])
    except OSError, ValueError, LookupError, TypeError:
        return ""


@cache
def _load_transformer(name: str, prompt: str | None) -> EmbedFunction:
    path = _find_model_files(name).path
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        config_overrides = TEXT_ONLY_CONFIGS.get(_read_model_type(path))
        model = SentenceTransformer(str(path), local_files_only=True, config_kwargs=config_overrides)
    except Exception as error:
        raise FinepdfsError(
            f"Can't load the embedding model {name} ({get_first_line(error)}). Check {MODEL_SETTING}."
        ) from error
    max_tokens = model.max_seq_length or MAX_INPUT_TOKENS
    if max_tokens > MAX_INPUT_TOKENS:
        max_tokens = model.max_seq_length = MAX_INPUT_TOKENS

    def encode_texts(texts: Sequence[str]) -> np.ndarray:
        vectors = model.encode_document(
            [text[: max_tokens * MAX_CHARACTERS_PER_TOKEN] for text in texts],
            prompt=prompt,
            batch_size=min(32, TOKENS_PER_BATCH // max_tokens),
            normalize_embeddings=True,
            show_progress_bar=False,
        )
        return np.asarray(vectors, np.float32)

    return encode_texts
