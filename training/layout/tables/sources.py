"""The documents that the table models are trained on."""

import csv
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from training.layout.tables.alignment import read_transcribed_pages
from training.layout.tables.pages import LabelledPage, read_generated_pages, read_reviewed_pages, read_tagged_pages

MAX_TAGGED_PAGE_COUNT = 80  # of each document
FOLD_COUNT = 2
REAL_PAGE_WEIGHT = 3
LOOSE_PAGE_WEIGHT = 2
REVIEWED_PAGES = Path(__file__).with_name("reviewed_pages.csv")


class Source(NamedTuple):
    path: Path
    read_pages: Callable[[Path], Iterable[LabelledPage]]
    is_generated: bool = False

    @property
    def weight(self) -> float:
        if not self.is_generated:
            return REAL_PAGE_WEIGHT
        return LOOSE_PAGE_WEIGHT if self.path.stem.startswith("loose") else 1


def get_fold(path: Path) -> int:
    """Return the fold of a real document. The filings of one company share a fold."""
    return sum(path.stem.split("_")[0].encode()) % FOLD_COUNT


def list_sources(sets: Path, generated_directory: Path, debian_directory: Path) -> list[Source]:
    read_tagged = partial(read_tagged_pages, max_page_count=MAX_TAGGED_PAGE_COUNT)
    sources = [Source(path, read_generated_pages, True) for path in sorted(generated_directory.glob("*.pdf"))]
    sources += [Source(path, read_tagged) for path in sorted(sets.glob("tagged/*.pdf"))]
    for name in ("tables", "paper_tables"):
        sources += [Source(path, read_transcribed_pages) for path in sorted(sets.glob(f"{name}/*.pdf"))]
    reviewed: defaultdict[str, dict[int, list]] = defaultdict(dict)
    for row in csv.DictReader(REVIEWED_PAGES.read_text().splitlines()):
        boxes = [tuple(map(float, box.split())) for box in row["table_boxes"].split(";") if box]
        reviewed[row["file"]][int(row["page"])] = boxes
    for name, table_boxes in reviewed.items():
        directory = sets.parent if name.startswith("sets/") else debian_directory
        sources.append(Source(directory / name, partial(read_reviewed_pages, table_boxes=table_boxes)))
    return sources


def load_pages(source: Source, cache_directory: Path) -> list[LabelledPage]:
    path = cache_directory / f"{source.path.parent.name}-{source.path.stem}.pickle"
    if not path.exists():
        cache_directory.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(list(source.read_pages(source.path))))
    return pickle.loads(path.read_bytes())
