"""The input and the output of table detection for one page."""

from dataclasses import dataclass
from typing import NamedTuple

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.rows import Row
from finepdfs_assets.layout.tables.table import Table


class PageText(NamedTuple):
    geometry: PageGeometry
    rows: list[Row]  # the upright text
    rotated_lines: list[Line]
    right_to_left: bool = False


@dataclass(slots=True)
class TableDetection:
    """The tables of a page, and the text that is not part of any."""

    tables: list[Table]
    chart_boxes: list[Box]  # rule grids that are charts
    remaining_rows: list[Row]
    remaining_rotated_lines: list[Line]
