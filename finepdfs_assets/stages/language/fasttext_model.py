"""GlotLID, or any other fastText classifier whose labels are languages."""

import re
import struct
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from finepdfs_assets.errors import FinepdfsError, create_missing_extra_error
from finepdfs_assets.inference.hub import ModelFiles, find_model

SETTING_KEY = "language.model"
GLOTLID, GLOTLID_FILE = "cis-lmu/glotlid", "model_v3.bin"  # its `model.bin` changes with each release
MAGIC, HEADER = 793712314, struct.Struct("<i4xi60xi")
MIN_PROBABILITY = 0.001


def find_fasttext_model(name: str) -> ModelFiles:
    """Locate and validate the model file, without reading its weights."""
    if find_spec("fasttext") is None:
        raise create_missing_extra_error(f"The language model {name}", "fasttext")
    file_name = GLOTLID_FILE if name.partition("@")[0] == GLOTLID else "model.bin"
    model_files = find_model(name, SETTING_KEY, (file_name,))
    if not model_files.is_downloaded:
        return model_files
    path = model_files.path
    if path.is_dir():
        candidates = [*path.glob(GLOTLID_FILE)] or [*path.glob("*.bin"), *path.glob("*.ftz")]
        if len(candidates) != 1:
            raise FinepdfsError(
                f"{name} has {len(candidates)} .bin or .ftz files. Set {SETTING_KEY} to one model file."
            )
        path = candidates[0]
    if problem := _check_model_file(path):
        raise FinepdfsError(f"{path} {problem}. Set {SETTING_KEY} to a complete fastText classifier, or to py3langid.")
    return ModelFiles(path, model_files.identity)


def _check_model_file(path: Path) -> str | None:
    """Return what is wrong with the file, or None. A complete file ends with one matrix row per label.

    fastText itself loads a partial download without an error, or hangs on it.
    """
    with path.open("rb") as stream:
        magic, dimension_count, label_count = HEADER.unpack(stream.read(HEADER.size).ljust(HEADER.size))
        if magic != MAGIC or label_count < 1:
            return "is not a fastText model with labels"
        stream.seek(max(0, path.stat().st_size - 4 * label_count * dimension_count - 16))
        if path.suffix != ".ftz" and stream.read(16) != struct.pack("<qq", label_count, dimension_count):
            return "is truncated"
    return None


class FastTextModel:
    def __init__(self, path: Path) -> None:
        import fasttext

        try:
            # The compiled object behaves alike in every package that installs as `fasttext`; their wrappers don't.
            self._model = fasttext.load_model(str(path)).f
            self._model.predict("\n", 1, 0.0, "strict")
        except (ValueError, RuntimeError, MemoryError) as error:
            raise FinepdfsError(f"Can't load {path} ({error}). Set {SETTING_KEY} to a fastText classifier.") from error

    def predict(self, texts: Sequence[str]) -> list[dict[str, float]]:
        predictions = (self._model.predict(f"{text}\n", -1, MIN_PROBABILITY, "strict") for text in texts)
        return [{_sanitize_label(label): score for score, label in prediction} for prediction in predictions]


def _sanitize_label(label: str) -> str:
    """Return `label` in a form that is valid as a directory name and a partition key."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", label.removeprefix("__label__"))
