"""Finds a model that is named by a hub id or a local path."""

import hashlib
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from finepdfs_assets.environment import expand_home
from finepdfs_assets.errors import FinepdfsError, get_first_line
from finepdfs_assets.inference.revisions import get_active_revisions

LOCAL_PATH_PATTERN = re.compile(r"^[./~]|\.(npz|bin|ftz|onnx|json)$")


@dataclass(frozen=True)
class ModelFiles:
    path: Path
    identity: str
    """Name and revision, for fingerprints and manifests. It contains no local path."""
    is_downloaded: bool = True
    """If False, only `identity` is valid: see `ModelRevisions.identity_only`."""


def find_model(name: str, setting_key: str, file_patterns: tuple[str, ...] = ()) -> ModelFiles:
    """Return the file or directory of `name`: a local path, `owner/model` or `owner/model@revision`.

    `file_patterns` limit a download. A Hub model is used at the commit that the corpus stores. Without one, a copy in
    the Hub cache is used without a request. `setting_key` is the setting that error messages name.
    """
    revisions = get_active_revisions()
    if revisions.identity_only and name in revisions.commits:
        return ModelFiles(Path(), pin_model_name(name), is_downloaded=False)
    model_files = _locate_model(pin_model_name(name), setting_key, file_patterns)
    if not expand_home(name).exists():
        revisions.commits[name] = model_files.path.name
    return model_files


def pin_model_name(name: str) -> str:
    """Return `name` with the active commit. It is the key for caching a loaded model, as workers serve many corpora."""
    commit = get_active_revisions().commits.get(name)
    return f"{name.partition('@')[0]}@{commit}" if commit else name


@cache
def _locate_model(name: str, setting_key: str, file_patterns: tuple[str, ...]) -> ModelFiles:
    local_path = expand_home(name)
    if local_path.exists():
        return ModelFiles(local_path, f"{local_path.name}@{_hash_content(local_path)}")
    if LOCAL_PATH_PATTERN.search(name):
        raise FinepdfsError(f"Can't load the model {name}: no such file or directory. Check {setting_key}.")
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")

    def get_snapshot(offline: bool) -> Path:
        patterns = list(file_patterns) or None
        return Path(
            snapshot_download(repository, revision=revision or None, allow_patterns=patterns, local_files_only=offline)
        )

    try:
        try:
            directory = get_snapshot(offline=True)
            if not all(any(directory.glob(pattern)) for pattern in file_patterns if "*" not in pattern):
                raise FileNotFoundError(name)
        except OSError:
            directory = get_snapshot(offline=False)
    except Exception as error:
        raise FinepdfsError(
            f"Can't load the model {name} ({get_first_line(error)}). Check the connection, run `hf auth login` if the "
            f"model is gated, or set {setting_key} to a directory that contains it."
        ) from error
    return ModelFiles(directory, f"{repository}@{directory.name}")


def _hash_content(path: Path) -> str:
    import xxhash

    digest = xxhash.xxh3_64()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()
