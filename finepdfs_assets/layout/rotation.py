"""Converts rotated text to an upright page of its own, and the results back to the coordinates of the original page."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from finepdfs_assets.layout.geometry import Box, rotate_box_freely
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.tables.table import Table


@dataclass(frozen=True, slots=True)
class Rotation:
    """The rotation of the page `geometry` that makes lines with these `turns` and this `skew` upright."""

    geometry: PageGeometry
    turns: int
    skew: float

    def build_upright_page(self, lines: Sequence[Line]) -> PageGeometry:
        upright = []
        cosine, sine = abs(math.cos(self._angle)), abs(math.sin(self._angle))
        for line in lines:
            x0, y0, x1, y1 = self._rotate_box(line.box)
            x, y, height = (x0 + x1) / 2, (y0 + y1) / 2, line.size
            width = (line.x1 - line.x0 + line.y1 - line.y0) / (cosine + sine) - height if self.skew else x1 - x0
            box = {"x0": x - width / 2, "y0": y - height / 2, "x1": x + width / 2, "y1": y + height / 2}
            upright.append(replace(line, **box, turns=0, skew=0.0))  # type: ignore[arg-type]
        rules = [] if self.skew else list(map(self._rotate_box, self.geometry.rules))
        _, _, width, height = self._rotate_box((0, 0, self.geometry.width, self.geometry.height))
        return PageGeometry(self.geometry.number, width, height, upright, rules)

    def restore_lines(self, lines: Iterable[Line]) -> list[Line]:
        restored = []
        for line in lines:
            x0, y0, x1, y1 = self._restore_box(line.box)
            restored.append(replace(line, x0=x0, y0=y0, x1=x1, y1=y1, turns=self.turns, skew=self.skew))
        return restored

    def restore_table(self, table: Table) -> Table:
        rows = [[replace(cell, lines=self.restore_lines(cell.lines)) for cell in row] for row in table.rows]
        return replace(table, box=self._restore_box(table.box), rows=rows)

    @property
    def _angle(self) -> float:
        return math.radians(90 * self.turns + self.skew)

    @property
    def _origin(self) -> tuple[float, float]:
        """The top left corner of the rotated page."""
        return rotate_box_freely((0, 0, self.geometry.width, self.geometry.height), -self._angle)[:2]

    def _rotate_box(self, box: Box) -> Box:
        (x0, y0, x1, y1), (left, top) = rotate_box_freely(box, -self._angle), self._origin
        return x0 - left, y0 - top, x1 - left, y1 - top

    def _restore_box(self, box: Box) -> Box:
        (x0, y0, x1, y1), (left, top) = box, self._origin
        return rotate_box_freely((x0 + left, y0 + top, x1 + left, y1 + top), self._angle)
