"""Clears most suspects with the page's operations and one coarse rendering of their background."""

from collections.abc import Sequence

import numpy as np

from finepdfs_assets.layout.geometry import merge_boxes
from finepdfs_assets.stages.extract.textpage import RawLine, TextPage
from finepdfs_assets.stages.extract.visibility.display_list import DisplayList
from finepdfs_assets.stages.extract.visibility.operations import Operations
from finepdfs_assets.stages.extract.visibility.rendering import RegionRenderer, create_renderer
from finepdfs_assets.stages.extract.visibility.suspects import (
    MIN_CLEAR_CONTRAST,
    Suspects,
    intersects,
    is_crossed,
    shrink_box,
)

PIXELS_PER_EM = 4
MAX_PAIRS = 100_000  # of lines and masked runs; with more, all lines are tested
MAX_UNREVIEWED_LINES = 8  # if glyphs are tested anyway, so few more cost less than decoding the images twice
SPAN_INSET_FRACTION = 0.25  # of a box's shorter side


def review_suspects(
    text_page: TextPage, display_list: DisplayList, suspects: Suspects, has_hiding_state: bool
) -> list[RawLine]:
    """Return the crossed and faint lines whose glyphs need testing. With `has_hiding_state`, add all masked lines."""
    lines = []
    if has_hiding_state:
        operations = display_list.list_operations((0, 0, text_page.width, text_page.height))
        lines += _select_masked_lines(text_page.list_lines(), operations)
    if suspects.crossed:
        operations = display_list.list_operations(merge_boxes([line["bbox"] for line in suspects.crossed]))
        lines += [line for line in suspects.crossed if is_crossed(line, operations.thick_strokes)]
    selected_ids = {*map(id, lines), *map(id, suspects.covered)}
    faint = [line for line in suspects.faint if id(line) not in selected_ids]
    if selected_ids and len(faint) <= MAX_UNREVIEWED_LINES:
        return lines + faint
    if faint:
        # With whole images in the region, MuPDF's cache serves each later page that has the same background.
        area = merge_boxes([line["bbox"] for line in faint])
        images = [image for image in text_page.images if intersects(image, area)]
        if renderer := create_renderer(text_page, display_list, faint, PIXELS_PER_EM, *images):
            lines += _select_masked_lines(faint, renderer.operations) + _select_faint_lines(faint, renderer)
    return lines


def _select_masked_lines(lines: Sequence[RawLine], operations: Operations) -> list[RawLine]:
    boxes = {run.measure_box() for run in operations.list_runs() if run.is_masked}
    if len(boxes) * len(lines) > MAX_PAIRS:
        return [*lines]
    return [line for line in lines if any(intersects(box, line["bbox"]) for box in boxes)]


def _select_faint_lines(lines: Sequence[RawLine], renderer: RegionRenderer) -> list[RawLine]:
    """Return the lines that have a pixel of about their own colour behind the middle of a span."""
    background = renderer.background.transpose(2, 0, 1)
    spans = [
        (index, span)
        for index, line in enumerate(lines)
        for span in line["spans"]
        if span["alpha"] and not span["text"].isspace()
    ]
    boxes = renderer.convert_boxes([shrink_box(span["bbox"], SPAN_INSET_FRACTION) for _, span in spans])
    faint_indices = set()
    for (index, span), (x0, y0, x1, y1) in zip(spans, boxes.tolist(), strict=True):
        pixels = background[:, y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]
        contrasts = abs(pixels - np.array([*span["color"].to_bytes(3)], np.int16)[:, None, None]).max(axis=0)
        if not contrasts.size or int(contrasts.min()) * span["alpha"] < MIN_CLEAR_CONTRAST * 255:
            faint_indices.add(index)
    return [lines[index] for index in sorted(faint_indices)]
