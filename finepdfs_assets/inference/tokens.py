"""Exact token counts and token ids under any Hugging Face `tokenizer.json`."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference.hub import ModelFiles, find_model

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SETTING_KEY = "output.tokenizer"


class Tokenizer(ABC):
    """Adds no special token, and never truncates or pads."""

    @abstractmethod
    def count_tokens(self, text: str) -> int: ...

    @abstractmethod
    def encode_texts(self, texts: Sequence[str]) -> list[NDArray[np.uint32]]:
        """Return the ids of each text. The name of a special token, such as `</s>`, is encoded as ordinary text."""


class BpeTokenizer(Tokenizer):
    """fastokens supports only BPE, ten times as fast as `tokenizers` and with the same result."""

    def __init__(self, path: Path) -> None:
        import fastokens

        self._tokenizer: Any = fastokens.Tokenizer.from_file(str(path))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text))

    def encode_texts(self, texts: Sequence[str]) -> list[NDArray[np.uint32]]:
        import numpy as np

        ids, offsets = self._tokenizer.encode_batch_flat(texts, split_special_tokens=True)
        return np.split(np.frombuffer(ids, "<u4"), np.frombuffer(offsets, "<i8")[1:])[:-1]


class GeneralTokenizer(Tokenizer):
    def __init__(self, path: Path) -> None:
        import tokenizers

        specification = json.loads(path.read_bytes()) | {"truncation": None, "padding": None}
        self._tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(specification))
        # Version 1 compiles a tokenizer; transformers, in the `models` extra, requires version 0.
        self._is_compiled = hasattr(self._tokenizer, "compile")
        if self._is_compiled:
            self._tokenizer = self._tokenizer.compile()

    def count_tokens(self, text: str) -> int:
        return len(self._encode_text(text, splits_special_tokens=False))

    def encode_texts(self, texts: Sequence[str]) -> list[NDArray[np.uint32]]:
        import numpy as np

        return [np.array(self._encode_text(text, splits_special_tokens=True).ids, np.uint32) for text in texts]

    def _encode_text(self, text: str, splits_special_tokens: bool) -> Any:
        if self._is_compiled:
            return self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=splits_special_tokens)
        self._tokenizer.encode_special_tokens = splits_special_tokens
        return self._tokenizer.encode(text, add_special_tokens=False)


def find_tokenizer(name: str, setting_key: str = SETTING_KEY) -> ModelFiles:
    """Locate the tokenizer's files, without loading them."""
    return find_model(name, setting_key, ("tokenizer.json",))


def get_tokenizer_path(name: str, setting_key: str = SETTING_KEY) -> Path:
    location = find_tokenizer(name, setting_key).path
    return location / "tokenizer.json" if location.is_dir() else location


def load_tokenizer(name: str, setting_key: str = SETTING_KEY) -> Tokenizer:
    return _load_tokenizer_file(get_tokenizer_path(name, setting_key), name, setting_key)


@cache
def _load_tokenizer_file(path: Path, name: str, setting_key: str) -> Tokenizer:
    try:
        try:
            return BpeTokenizer(path)
        except ValueError:
            return GeneralTokenizer(path)
    except Exception as error:
        raise FinepdfsError(
            f"Can't load the tokenizer {name} ({error}). "
            f"Set {setting_key} to a model or directory that has a tokenizer.json."
        ) from error


def load_token_counter(name: str) -> Callable[[str], int]:
    return load_tokenizer(name).count_tokens
