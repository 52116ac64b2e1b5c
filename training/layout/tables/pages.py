"""Pages whose table cells are known, from text colours, structure tags or transcribed grids."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pymupdf

from finepdfs_assets.layout.geometry import Box, merge_boxes, rotate_box
from finepdfs_assets.layout.page import PageGeometry
from finepdfs_assets.layout.scripts import is_marker
from finepdfs_assets.layout.tags import CELL_ROLES, Element
from finepdfs_assets.stages.extract.parse import parse_page
from finepdfs_assets.stages.extract.tags import read_tagged_text
from training.layout.printing import read_colored_text

UNKNOWN = -1


class CellText(NamedTuple):
    """A run of text in one line and one cell. `row` and `column` are where the cell starts."""

    box: Box
    text: str
    row: int
    column: int
    is_header: int = UNKNOWN


@dataclass
class LabelledPage:
    geometry: PageGeometry
    tables: list[list[CellText]]
    has_all_tables: bool = True  # otherwise the page teaches structure only
    has_column_indices: bool = True  # otherwise `column` only distinguishes the cells of a row
    has_cells: bool = True  # otherwise the page teaches extent only

    @property
    def table_boxes(self) -> list[Box]:
        return [merge_boxes(run.box for run in table) for table in self.tables]


def label_page(page: pymupdf.Page, tables: Iterable[Sequence[CellText]], **flags: bool) -> LabelledPage:
    """Parse `page`, and convert `tables` to its upright coordinates."""
    parsed = parse_page(page)
    _, _, width, height = page.rect * page.derotation_matrix
    upright_tables = [
        _attach_affixes([run._replace(box=rotate_box(run.box, parsed.turns, width, height)) for run in table])
        for table in tables
    ]
    lines = [replace(line, span_sources=()) for line in parsed.geometry.lines]
    return LabelledPage(replace(parsed.geometry, lines=lines, read_tags=None), upright_tables, **flags)


def _attach_affixes(runs: list[CellText]) -> list[CellText]:
    """Put a currency sign in the cell of the text after it, and a closing bracket or percent sign in that before it."""
    attached = []
    for run in runs:
        is_prefix = run.text.strip() in ("$", "€", "£")
        if is_prefix or re.fullmatch(r"[)%\s]+", run.text):
            x, y = run.box[0], (run.box[1] + run.box[3]) / 2
            level = [other for other in runs if other.box[1] < y < other.box[3] and other is not run]
            side = [other for other in level if (other.box[0] > x) == is_prefix]
            nearest = min(side, key=lambda other: abs(other.box[0] - x), default=None)
            if nearest and re.search(r"[\d—–-]", nearest.text):
                run = nearest._replace(box=run.box, text=run.text)
        attached.append(run)
    return attached


def _has_grid(runs: Sequence[CellText]) -> bool:
    """Return whether two rows have several cells."""
    columns = defaultdict(set)
    for run in runs:
        columns[run.row].add(run.column)
    return sum(len(row) > 1 for row in columns.values()) > 1


MIN_COLUMN_BREAK_POINTS = 100  # a table that jumps up so far continues in the next column of the page


def read_generated_pages(path: Path) -> Iterator[LabelledPage]:
    cells = json.loads(path.with_suffix(".json").read_text())
    for page in pymupdf.open(path):
        tables: defaultdict[int, list[CellText]] = defaultdict(list)
        other_centres = []
        for box, text, index in read_colored_text(page):
            if not 0 < index < len(cells):
                other_centres.append(((box[0] + box[2]) / 2, (box[1] + box[3]) / 2))
            elif text.strip(". "):
                tables[cells[index][0]].append(CellText(box, text, *cells[index][1:]))
        parts = [part for runs in tables.values() for part in _split_at_column_breaks(runs)]
        labelled = label_page(page, filter(_has_grid, parts), has_all_tables=all(map(_has_grid, parts)))
        boxes = labelled.table_boxes
        overflows = any(x0 < x < x1 and y0 < y < y1 for x0, y0, x1, y1 in boxes for x, y in other_centres)
        overlaps = sum(pymupdf.Rect(box).intersects(other) for box in boxes for other in boxes) > len(boxes)
        if not overflows and not overlaps:
            yield labelled


def _split_at_column_breaks(runs: list[CellText]) -> list[list[CellText]]:
    tops: dict[int, float] = {}
    for run in runs:
        tops[run.row] = min(run.box[1], tops.get(run.row, run.box[1]))
    breaks = [below for above, below in pairwise(sorted(tops)) if tops[below] < tops[above] - MIN_COLUMN_BREAK_POINTS]
    return [[run for run in runs if start <= run.row < end] for start, end in pairwise([0, *breaks, max(tops) + 1])]


def read_reviewed_pages(path: Path, table_boxes: Mapping[int, Sequence[Box]]) -> Iterator[LabelledPage]:
    """Yield the pages whose numbers are the keys of `table_boxes`. The boxes are those of the upright page."""
    document = pymupdf.open(path)
    for number, boxes in table_boxes.items():
        page = label_page(document[number - 1], [], has_cells=False)
        yield replace(page, tables=[[CellText(box, "", 0, 0)] for box in boxes])


def read_tagged_pages(path: Path, max_page_count: int) -> Iterator[LabelledPage]:
    """Yield evenly spaced pages. Tables that only lay out a list or a table of contents are labelled as text."""
    document = pymupdf.open(path)
    for page in document.pages(step=len(document) // max_page_count + 1):
        tables: defaultdict[Element, list[CellText]] = defaultdict(list)
        row_indices: dict[Element, int] = {}
        runs = read_tagged_text(page)
        for run in runs:
            table, row, cell = (run.find_element(roles) for roles in ({"Table"}, {"TR"}, CELL_ROLES))
            if table and row and cell:
                row_index = row_indices.setdefault(row, len(row_indices))
                tables[table].append(CellText(run.box, run.text, row_index, cell.path[-1]))
        if 2 * sum(run.is_artifact for run in runs) < len(runs):
            selected = [cells for cells in tables.values() if _has_grid(cells) and not _is_list(cells)]
            yield label_page(page, selected, has_column_indices=False)


MIN_CONTENTS_ENTRY_COUNT = 6


def _is_list(runs: Sequence[CellText]) -> bool:
    rows: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for run in runs:
        rows[run.row].setdefault(run.column, run.text)
    texts = [list(row.values()) for row in rows.values() if len(row) > 1]
    if all(len(row) == 2 and (is_marker(row[0]) or len(row[0]) == 1) for row in texts):
        return True
    pages = [int(row[-1]) for row in texts if len(row) < 4 and row[-1].isdecimal()]
    return len(pages) >= max(MIN_CONTENTS_ENTRY_COUNT, 0.7 * len(texts)) and pages == sorted(pages)
