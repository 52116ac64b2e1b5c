"""Turns the rotated lines of a page upright, and a table that is found among them back."""

from collections.abc import Sequence
from dataclasses import replace

from finepdfs_assets.layout.geometry import Box, rotate_box, unrotate_box
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.tables.table import Table


def rotate_page(geometry: PageGeometry, lines: Sequence[Line], turns: int) -> PageGeometry:
    """Return the shapes of `geometry` with `lines`, rotated so that lines with `turns` are upright."""
    width, height = geometry.width, geometry.height
    upright = []
    for line in lines:
        x0, y0, x1, y1 = rotate_box(line.box, turns, width, height)
        upright.append(replace(line, x0=x0, y0=(y0 + y1 - line.size) / 2, x1=x1, y1=(y0 + y1 + line.size) / 2, turns=0))
    rules, curves, images, panels = (
        [rotate_box(box, turns, width, height) for box in boxes]
        for boxes in (geometry.rules, geometry.curves, geometry.images, geometry.panels)
    )
    size = (height, width) if turns % 2 else (width, height)
    return PageGeometry(geometry.number, *size, upright, rules, curves, images, panels)


def restore_lines(lines: Sequence[Line], geometry: PageGeometry, turns: int) -> list[Line]:
    """Invert `rotate_page` for `lines`."""
    boxes: list[Box] = [unrotate_box(line.box, turns, geometry.width, geometry.height) for line in lines]
    return [
        replace(line, x0=x0, y0=y0, x1=x1, y1=y1, turns=turns)
        for line, (x0, y0, x1, y1) in zip(lines, boxes, strict=True)
    ]


def restore_table(table: Table, geometry: PageGeometry, turns: int) -> Table:
    rows = [[replace(cell, lines=restore_lines(cell.lines, geometry, turns)) for cell in row] for row in table.rows]
    return replace(table, box=unrotate_box(table.box, turns, geometry.width, geometry.height), rows=rows)
