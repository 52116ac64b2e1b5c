"""Lists the files of a released dataset, for commands that copy it out of the corpus."""

import re

from finepdfs_assets.corpus.fingerprint import compute_checksum
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.pending_work import has_pending_work
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.steps.release import DATASET_CARDS
from finepdfs_assets.steps.release.dataset_cards import DATASETS_DIRECTORY

SHARD_PATH_PATTERN = re.compile(r"(data|changes|audit)/.*/[0-9a-f]{8}-(?P<checksum>[0-9a-f]{16})\.parquet")


def list_released_files(corpus: Corpus, dataset: str) -> dict[str, int]:
    """Return path within `dataset` -> size, for the last release."""
    if (release := corpus.get_manifest(DATASET_CARDS)) is None:
        raise FinepdfsError(f"The corpus at {corpus.storage.uri} has no datasets yet. Run `finepdfs build` first.")
    prefix = f"{dataset}/"
    return {
        name.removeprefix(prefix): size
        for name, size in sorted(release.summary["files"].items())
        if name.startswith(prefix)
    }


def list_current_files(context: BuildContext, dataset: str) -> dict[str, int]:
    """Return path -> size. Reject an outdated release, which could contain a document that was taken down."""
    sizes = list_released_files(context.corpus, dataset)
    if has_pending_work(context):
        raise FinepdfsError(
            "The datasets are not up to date: a takedown or another change is pending. Run `finepdfs build` first."
        )
    if not any(name.startswith("data/") for name in sizes):
        raise FinepdfsError(f"The dataset {dataset} has no documents. `finepdfs status` says where they went.")
    return sizes


def read_released_file(corpus: Corpus, dataset: str, name: str) -> bytes:
    """Return the content of a file of `dataset`. Raise `FinepdfsError` if it is missing or fails its checksum."""
    path = f"{DATASETS_DIRECTORY}/{dataset}/{name}"
    try:
        data = corpus.storage.read(path)
    except FileNotFoundError:
        raise FinepdfsError(f"{corpus.storage.uri}/{path} is missing. Run `finepdfs build`.") from None
    if (match := SHARD_PATH_PATTERN.fullmatch(name)) and not compute_checksum(data).startswith(match["checksum"]):
        raise FinepdfsError(f"{corpus.storage.uri}/{path} was altered. Delete it, and run `finepdfs build`.")
    return data


def get_split(name: str) -> str:
    """Return the split of the data file `data/<language>/<split>/<file>`."""
    return name.split("/")[-2]
