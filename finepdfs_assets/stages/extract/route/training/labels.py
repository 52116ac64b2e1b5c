"""Reads a CSV file of page labels."""

import re
from pathlib import Path

from finepdfs_assets.corpus.document import Route
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.formats.csv_files import read_csv_rows
from finepdfs_assets.formats.text import read_text
from finepdfs_assets.stages.extract.route.model import CLASSES

COLUMNS = ("file", "pages", "route")
MAX_PAGE_NUMBER = 100_000
ALL_PAGES = 0
Labels = dict[Path, dict[int, Route]]
"""File -> page number -> route. The route under `ALL_PAGES` applies to the pages that are not listed."""


def read_labels(path: Path, root: Path) -> Labels:
    """Read the rows `file,pages,route`. Files are relative to `root`; pages are like `3`, `1-4 9`, or empty for all."""
    labels: Labels = {}
    read_csv_rows(
        read_text(path), path, COLUMNS, lambda row: _add_label(labels, root, *row.values()), synonyms={"page": "pages"}
    )
    if not labels:
        raise FinepdfsError(f"{path} has no labels.")
    return labels


def _add_label(labels: Labels, root: Path, name: str, page_ranges: str, label: str) -> None:
    file = root / name.replace("\\", "/")
    if not file.is_file():
        raise ValueError(f"there is no file {file}")
    if (route := re.sub("[ -]", "_", label.lower())) not in CLASSES:
        raise ValueError(f"the route {label!r} isn't one of {', '.join(CLASSES)}")
    for number in _parse_page_numbers(page_ranges):
        if labels.setdefault(file, {}).setdefault(number, Route(route)) != route:
            raise ValueError(f"an earlier row gives these pages of {name} another route")


def _parse_page_numbers(page_ranges: str) -> list[int]:
    numbers: list[int] = []
    for part in re.findall(r"[^\s,;]+", re.sub(r"\s*[-–]\s*", "-", page_ranges)):
        match = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= MAX_PAGE_NUMBER:
            raise ValueError(f"{part!r} isn't a page, such as 3, or a range, such as 1-4")
        numbers += range(int(match[1]), int(match[2] or match[1]) + 1)
    return numbers or [ALL_PAGES]
