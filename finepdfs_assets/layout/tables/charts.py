"""Recognition of charts, whose grid lines and aligned labels resemble tables."""

from collections.abc import Sequence

from finepdfs_assets.layout.geometry import expand_box
from finepdfs_assets.layout.page import Box, Line, PageGeometry, count_boxes_in_box, select_lines_in_box
from finepdfs_assets.layout.rows import group_rows
from finepdfs_assets.layout.scripts import is_numeric
from finepdfs_assets.layout.tables.borders import Rule, merge_rules
from finepdfs_assets.layout.tables.rules import RuleGrid, find_rule_grids
from finepdfs_assets.layout.tables.table import Table

MAX_TABLE_BORDER_DISTANCE_POINTS = 8
MIN_CHART_SIDE_POINTS = 40
MIN_CHART_RULE_COUNT = 6
MAX_CHART_TEXT_AREA_FRACTION = 0.12
MAX_EMPTY_GRID_TEXT_AREA_FRACTION = 0.02
MIN_TABLE_LABEL_COUNT = 4  # lines that are not numbers
MIN_CHART_MARK_COUNT = 3  # curves or bars
MIN_CURVE_SIDE_POINTS = 20
MAX_CURVE_OVERHANG_POINTS = 20
MIN_TABULAR_LINE_COUNT = 15  # lines in rows of three or more
MIN_TABULAR_LINE_FRACTION = 0.85
MIN_BAR_HEIGHT_COUNT = 4  # distinct extents of the vertical rules
MIN_BAR_HEIGHT_FRACTION = 0.3  # of the number of vertical rules
MIN_BAR_EDGE_COUNT = 8  # distinct positions of the vertical rules


def find_chart_boxes(geometry: PageGeometry, tables: Sequence[Table]) -> list[Box]:
    """Return the boxes of the rule grids that are charts and contain none of `tables`."""
    if len(geometry.rules) + 4 * len(geometry.panels) < MIN_CHART_RULE_COUNT:
        return []
    rules, panels = geometry.rules, geometry.panels
    for table in tables:
        left, top, right, bottom = expand_box(table.box, MAX_TABLE_BORDER_DISTANCE_POINTS)
        rules, panels = (
            [box for box in boxes if box[0] > right or box[2] < left or box[1] > bottom or box[3] < top]
            for boxes in (rules, panels)
        )
    if not panels and all(x1 - x0 > y1 - y0 for x0, y0, x1, y1 in rules):
        return []
    sides = [
        side
        for x0, y0, x1, y1 in panels
        for side in ((x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1))
    ]
    grids = find_rule_grids(*merge_rules([*rules, *sides]))
    return [grid.box for grid in grids if is_chart_grid(grid, select_lines_in_box(geometry.lines, grid.box), geometry)]


def is_chart_grid(grid: RuleGrid, lines: Sequence[Line], geometry: PageGeometry) -> bool:
    """Return whether the rules of `grid`, which contains `lines`, are the axes, grid lines and bars of a chart."""
    left, top, right, bottom = grid.box
    if min(right - left, bottom - top) < MIN_CHART_SIDE_POINTS or grid.rule_count < MIN_CHART_RULE_COUNT:
        return False
    text_fraction = sum((line.x1 - line.x0) * (line.y1 - line.y0) for line in lines) / grid.area
    if text_fraction > MAX_CHART_TEXT_AREA_FRACTION:
        return False
    curve_count = _count_large_curves(geometry.curves, grid.box)
    if curve_count >= MIN_CHART_MARK_COUNT:
        return True
    if sum(not is_numeric(line.text) for line in lines) >= MIN_TABLE_LABEL_COUNT:
        if _is_tabular(lines):
            return False
    elif text_fraction < MAX_EMPTY_GRID_TEXT_AREA_FRACTION:
        return True
    return curve_count > 0 or _has_bar_outlines(grid.vertical_rules)


def _count_large_curves(curves: Sequence[Box], box: Box) -> int:
    max_width = box[2] - box[0] + MAX_CURVE_OVERHANG_POINTS
    large_curves = [
        curve
        for curve in curves
        if MIN_CURVE_SIDE_POINTS < curve[2] - curve[0] < max_width and curve[3] - curve[1] > MIN_CURVE_SIDE_POINTS
    ]
    return count_boxes_in_box(large_curves, box)


def _is_tabular(lines: Sequence[Line]) -> bool:
    tabular_count = sum(len(row) for row in group_rows(lines) if len(row) > 2)
    return tabular_count > max(MIN_TABULAR_LINE_COUNT, MIN_TABULAR_LINE_FRACTION * len(lines))


def _has_bar_outlines(vertical_rules: Sequence[Rule]) -> bool:
    extents = {(round(start), round(end)) for _, start, end in vertical_rules}
    positions = {round(position) for position, _, _ in vertical_rules}
    has_varied_heights = len(extents) > max(MIN_BAR_HEIGHT_COUNT, MIN_BAR_HEIGHT_FRACTION * len(vertical_rules))
    return has_varied_heights and len(positions) > MIN_BAR_EDGE_COUNT
