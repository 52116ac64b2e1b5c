"""Selects, parses and labels the documents that the block models are trained and validated on."""

import csv
import pickle
import random
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pymupdf

from finepdfs_assets.layout.page import PageGeometry
from finepdfs_assets.stages.extract.tags import has_tags
from training.layout.labels.annotation import parse_pages
from training.layout.labels.editions import annotate_from_edition, read_blocks
from training.layout.labels.markup import (
    annotate_from_colors,
    annotate_from_forms,
    annotate_from_outline,
    annotate_from_tags,
)
from training.layout.labels.recurrence import annotate_from_recurrence
from training.layout.labels.sentences import annotate_from_sentences

EDITIONS_PATH = Path(__file__).with_name("blocks_editions.csv")
RESERVED_PATH = Path(__file__).with_name("blocks_reserved.txt")  # patterns of the files that are never read
MAX_EDITION_PAGES = 45
MAX_TAGGED_PAGES = 40
MAX_OTHER_PAGES = 10
MAX_PACKAGE_DOCUMENTS = 6
VALIDATION_PERIOD = 7  # one of so many generated documents, papers and Debian packages


@dataclass(frozen=True, slots=True)
class Document:
    name: str
    source: str  # generated, edition, tagged or other
    is_validation: bool
    pages: Sequence[PageGeometry]


def load_documents(data_directory: Path, yardstick: Path, debian_directory: Path) -> Iterator[Document]:
    """Yield all labelled documents, the generated ones first. They are cached in `data_directory`."""
    is_reserved = re.compile("|".join(RESERVED_PATH.read_text().split())).search
    loaders: dict[str, Callable[[], Iterator[Document]]] = {
        "generated": partial(_iter_generated, data_directory / "generated"),
        "editions": partial(_iter_editions, data_directory / "editions"),
        "others": lambda: _iter_others(
            [
                path
                for path in _list_others(yardstick, debian_directory)
                if not is_reserved(f"/{path.parent.name}/{path.name}")
            ]
        ),
    }
    for name, iter_documents in loaders.items():
        cache_path = data_directory / f"{name}.pickle"
        if not cache_path.exists():
            cache_path.write_bytes(pickle.dumps(list(iter_documents())))
        yield from pickle.loads(cache_path.read_bytes())


def is_validation(group: str) -> bool:
    return zlib.crc32(group.encode()) % VALIDATION_PERIOD == 0


def _iter_generated(directory: Path) -> Iterator[Document]:
    for path in sorted(directory.glob("*.pdf")):
        with pymupdf.open(path) as document:
            pages = parse_pages(document, range(min(len(document), MAX_OTHER_PAGES)))
            annotate_from_colors(document, pages)
        yield Document(path.stem, "generated", is_validation(path.stem), pages)


def list_editions(directory: Path) -> list[tuple[str, Path, list[Path]]]:
    """Return the split, the PDF and the HTML files of each manual."""
    with EDITIONS_PATH.open(encoding="utf-8") as stream:
        return [
            (
                row["split"],
                directory / row["package"] / row["pdf"],
                sorted((directory / row["package"]).glob(row["html"])),
            )
            for row in csv.DictReader(stream)
        ]


def _iter_editions(directory: Path) -> Iterator[Document]:
    for split, path, html_paths in list_editions(directory):
        if split != "test":
            with pymupdf.open(path) as document:
                pages = parse_pages(document, _select_pages(len(document), MAX_EDITION_PAGES, len(document) // 8))
            annotate_from_recurrence(pages)
            annotate_from_edition(read_blocks(html_paths), pages)
            yield Document(path.stem, "edition", split == "validation", pages)


def _select_pages(page_count: int, max_count: int, start: int) -> range:
    start = max(0, min(start, page_count - max_count))
    return range(start, min(page_count, start + max_count))


def _list_others(yardstick: Path, debian_directory: Path) -> list[Path]:
    paths = [path for name in ("tagged", "variety", "papers") for path in sorted(yardstick.glob(f"sets/{name}/*.pdf"))]
    for package in sorted(debian_directory.iterdir()):
        candidates = sorted(package.glob("*.pdf"))
        max_count = len(candidates) if package.name == "simh" else MAX_PACKAGE_DOCUMENTS  # written in Word, and tagged
        paths += random.Random(package.name).sample(candidates, min(len(candidates), max_count))
    return paths


def _iter_others(paths: Sequence[Path]) -> Iterator[Document]:
    for path in paths:
        with pymupdf.open(path) as document:
            if document.needs_pass:
                continue
            is_tagged = has_tags(document)
            start = random.Random(path.name).choice([0, len(document) // 3])
            pages = parse_pages(
                document, _select_pages(len(document), MAX_TAGGED_PAGES if is_tagged else MAX_OTHER_PAGES, start)
            )
            annotate_from_recurrence(pages)
            if is_tagged:
                annotate_from_tags(document, pages)
            else:
                annotate_from_sentences(pages)
                annotate_from_outline(document, pages)
                annotate_from_forms(document, pages)
        group = path.stem.split("_")[0] if path.parent.parent.name == "sets" else path.parent.name
        yield Document(
            f"{path.parent.name}/{path.stem}", "tagged" if is_tagged else "other", is_validation(group), pages
        )
