"""Arranges the rows and the tables of one page as regions in reading order."""

from collections.abc import Sequence
from dataclasses import replace

from finepdfs_assets.layout.order import sort_regions
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.paragraph import FlowRegion
from finepdfs_assets.layout.regions import Region, group_regions
from finepdfs_assets.layout.rows import Row
from finepdfs_assets.layout.scripts import is_mostly_right_to_left
from finepdfs_assets.layout.style import DocumentStyle
from finepdfs_assets.layout.tables.table import Table


def order_regions(
    page_index: int,
    geometry: PageGeometry,
    rows: Sequence[Row],
    tables: Sequence[Table],
    right_to_left: bool,
    style: DocumentStyle,
) -> list[FlowRegion]:
    regions = group_regions(rows, style) + [Region(*table.box, table=table) for table in tables]
    flow = []
    for region, left, right in sort_regions(regions, right_to_left):
        lines, edges = region.lines, (region.x0, region.x1, left, right)
        if lines and _is_right_to_left(lines):
            width = geometry.width
            lines = [replace(line, x0=width - line.x1, x1=width - line.x0) for line in lines]
            edges = width - region.x1, width - region.x0, width - right, width - left
        flow.append(FlowRegion(page_index, geometry, lines, region.lines, *edges, region.table))
    return flow


DIRECTION_SAMPLE_LINES = 3


def _is_right_to_left(lines: Sequence[Line]) -> bool:
    if lines[0].text.isascii():
        return False
    return is_mostly_right_to_left(" ".join([line.text for line in lines[:DIRECTION_SAMPLE_LINES]]))
