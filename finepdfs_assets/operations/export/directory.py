"""Replaces the content of an export's directory once all files are written."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.steps.release.cards import SPLITS

STAGING_NAME = ".partial"


def format_file_name(dataset: str, split: str, index: int, suffix: str) -> str:
    return f"{split}/{dataset}-{index:05}{suffix}"


@contextmanager
def stage_export(directory: Path, dataset: str, suffix: str) -> Iterator[Path]:
    """Yield a temporary directory, whose splits then replace those of `directory`.

    Only an earlier export of the same dataset and format is replaced. All of it is, since it may hold a document that
    has been taken down.
    """
    _check_replaceable(directory, dataset, suffix)
    staging_directory = directory / STAGING_NAME
    shutil.rmtree(staging_directory, ignore_errors=True)
    for split in SPLITS:
        (staging_directory / split).mkdir(parents=True)
    try:
        yield staging_directory
        for split in SPLITS:
            if (directory / split).exists():
                (directory / split).rename(staging_directory / f"old-{split}")
            if any((staging_directory / split).iterdir()):
                (staging_directory / split).rename(directory / split)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def _check_replaceable(directory: Path, dataset: str, suffix: str) -> None:
    if directory.exists() and not directory.is_dir():
        raise FinepdfsError(f"{directory} is a file. Name a directory with --out.")
    own_name = re.compile(rf"{dataset}-\d{{5,}}{re.escape(suffix)}(\.index|\.metadata)?|\.DS_Store")
    for split in SPLITS:
        path = directory / split
        entries = sorted(path.iterdir()) if path.is_dir() and not path.is_symlink() else [path] * path.exists()
        if other_path := next((entry for entry in entries if not own_name.fullmatch(entry.name)), None):
            raise FinepdfsError(
                f"The export would delete {other_path}, which is not from an export of this dataset in this format. "
                "Choose another --out."
            )
