"""Variants of labelled pages that the generators do not print."""

from dataclasses import replace

import numpy as np

from finepdfs_assets.layout.geometry import Box, expand_box, merge_boxes
from finepdfs_assets.layout.page import Line, PageGeometry, select_lines_in_box
from finepdfs_assets.layout.rows import group_rows
from finepdfs_assets.layout.scripts import is_numeric
from training.layout.tables.pages import LabelledPage

OCR_JITTER_EMS = 0.08
DIGIT_WIDTH_EMS = 0.5
MAX_BORDER_DISTANCE_EMS = 1.2


def imitate_ocr(geometry: PageGeometry, random: np.random.Generator) -> PageGeometry:
    """Remove what OCR does not find: fonts, drawing order and shapes other than rules. The boxes become inexact."""
    lines = []
    for line in geometry.lines:
        x0, y0, x1, y1 = (np.array(line.box) + random.normal(0, OCR_JITTER_EMS * line.size, 4)).tolist()
        margin = 0.1 * line.size
        lines.append(Line(x0 - margin, y0 - margin, max(x0, x1) + margin, y1 + margin, line.text, turns=line.turns))
    rules = geometry.rules if random.random() < 0.8 else ()
    return PageGeometry(geometry.number, geometry.width, geometry.height, lines, rules)


def remove_drawing_order(geometry: PageGeometry) -> PageGeometry:
    """Number the lines row by row, as producers do that do not draw cell by cell."""
    lines = [line for row in group_rows(geometry.lines) for line in row]
    return replace(geometry, lines=[replace(line, index=index) for index, line in enumerate(lines, 1)])


def duplicate_table(page: LabelledPage, random: np.random.Generator) -> LabelledPage:
    """Return a page with one table of `page` twice, side by side or stacked, so that all rows or columns align."""
    index = random.integers(len(page.tables))
    geometry, box = page.geometry, page.table_boxes[index]
    lines = select_lines_in_box(geometry.lines, box)
    em = max(line.size for line in lines)
    left, top, right, bottom = expand_box(box, MAX_BORDER_DISTANCE_EMS * em)
    rules, panels = (
        [
            (max(x0, left), max(y0, top), min(x1, right), min(y1, bottom))
            for x0, y0, x1, y1 in shapes
            if x0 < right and left < x1 and y0 < bottom and top < y1
        ]
        for shapes in (geometry.rules, geometry.panels)
    )
    left, top, right, bottom = merge_boxes([box, *rules, *panels])
    gap = em * random.uniform(*((0.8, 4) if rules else (2.5, 8)))
    dx, dy = (right - left + gap, 0) if random.random() < 0.6 else (0, bottom - top + gap)

    def shift_box(shape: Box) -> Box:
        return shape[0] + dx, shape[1] + dy, shape[2] + dx, shape[3] + dy

    copies = [
        replace(line, x0=line.x0 + dx, y0=line.y0 + dy, x1=line.x1 + dx, y1=line.y1 + dy, index=line.index + len(lines))
        for line in lines
    ]
    rules, panels = ([*shapes, *map(shift_box, shapes)] for shapes in (rules, panels))
    runs = page.tables[index]
    return LabelledPage(
        PageGeometry(1, geometry.width + dx, geometry.height + dy, lines + copies, rules, panels=panels),
        [runs, [run._replace(box=shift_box(run.box)) for run in runs]],
        has_cells=False,
    )


def number_last_columns(page: LabelledPage, random: np.random.Generator) -> PageGeometry:
    """Write ascending integers, as in a table of contents, in each last column that follows a column of numbers."""
    geometry, replacements = page.geometry, {}
    for box in page.table_boxes:
        value, max_step, is_left_aligned = random.integers(1, 90), random.choice([1, 1, 9]), random.random() < 0.5
        for row in group_rows(select_lines_in_box(geometry.lines, box)):
            if len(row) > 2 and is_numeric(row[-2].text) and is_numeric((line := row[-1]).text):
                value += random.integers(1, max_step + 1)
                width = DIGIT_WIDTH_EMS * line.size * len(str(value))
                x0 = line.x0 if is_left_aligned else line.x1 - width
                replacements[line] = replace(line, x0=x0, x1=x0 + width, text=str(value))
    geometry = replace(geometry, lines=[replacements.get(line, line) for line in geometry.lines])
    return replace(geometry, rules=(), panels=()) if random.random() < 0.6 else geometry


def decorate_tables(page: LabelledPage, random: np.random.Generator) -> PageGeometry:
    """Add what brochures draw: a rounded panel or a picture behind each table, or icons in its cells."""
    geometry = page.geometry
    curves, images = list(geometry.curves), list(geometry.images)
    for runs, box in zip(page.tables, page.table_boxes, strict=True):
        style = random.choice(["panel", "panel", "picture", "icons"])
        if style == "icons":
            boxes = [run.box for run in runs if random.random() < 0.2]
            curves += [(x1 + 3, y0, x1 + 3 + y1 - y0, y1) for _, y0, x1, y1 in boxes]
        else:
            shapes = [expand_box(box, random.uniform(3, 60)) for _ in range(random.integers(1, 4))]
            (images if style == "picture" else curves).extend(shapes)
    return replace(geometry, curves=curves, images=images)
