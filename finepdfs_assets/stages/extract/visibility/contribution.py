"""Decides which glyphs change the rendered page. That covers shapes, images, colours, blending, masks and clips."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import compress
from operator import or_

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.geometry import expand_box, merge_boxes
from finepdfs_assets.stages.extract.textpage import RawChar, RawLine
from finepdfs_assets.stages.extract.visibility.editing import (
    estimate_em,
    get_band,
    is_blank,
    is_painted,
    iterate_glyphs,
)
from finepdfs_assets.stages.extract.visibility.rendering import RegionRenderer, sum_boxes

ASCENT_EMS, DESCENT_EMS = 0.7, 0.2
MIN_CONTRAST = 16  # of 255, in any channel
MIN_INK = 48  # of 255; the change in a pixel with less coverage is lost in rounding
MIN_VISIBLE_FRACTION, MIN_VISIBLE_OUTLINE_FRACTION = 0.35, 0.05  # of the area of a glyph
MIN_OVERLAP_EMS = 0.1  # that each of two spans must reach into the other, for them to be in different layers
MAX_LAYERS = 24

type GlyphKey = tuple[float, float, str]


def find_invisible_glyphs(renderer: RegionRenderer, lines: Sequence[RawLine], area: NDArray[np.bool_]) -> set[int]:
    """Return the `id` of each invisible glyph of `lines`, which must be all the lines that touch the mask `area`.

    A glyph that has no ink, such as the second letter of a ligature, is treated like the one before it.
    """
    drawn = _measure_drawn_glyphs(renderer, area)
    glyphs_by_key = defaultdict(list)
    for line in lines:
        for _, char in iterate_glyphs(line):
            glyphs_by_key[_get_key(char)].append(char)
    by_position: dict[tuple[float, float], list[bool]] = defaultdict(list)  # as ActualText replaces the letters
    for key, results in drawn.items():
        by_position[key[:2]] += results
    is_visible: dict[int, bool] = {}
    for key, chars in glyphs_by_key.items():
        if results := drawn.get(key) or by_position.get(key[:2], []):
            results = results if len(results) == len(chars) else [any(results)] * len(chars)
            is_visible |= zip(map(id, chars), results, strict=True)
    invisible_ids = set()
    for line in lines:
        result = next((is_visible[id(char)] for _, char in iterate_glyphs(line) if id(char) in is_visible), True)
        for span in line["spans"]:
            span_result = result and is_painted(span)
            for char in span["chars"]:
                if not (is_blank(char) or (span_result := is_visible.get(id(char), span_result))):
                    invisible_ids.add(id(char))
            result = span_result if is_painted(span) else result
    return invisible_ids


def _get_key(char: RawChar) -> GlyphKey:
    return round(char["origin"][0] + 0.013, 1), round(char["origin"][1] + 0.013, 1), char["c"]


def _measure_drawn_glyphs(renderer: RegionRenderer, area: NDArray[np.bool_]) -> dict[GlyphKey, list[bool]]:
    """Return whether each glyph with ink is visible. Glyphs with the same key are in drawing order.

    Runs that overlap are in different layers. The page is rendered once more for each layer.
    """
    chars, bands, run_indices, span_bands, span_run_indices = [], [], [], [], []
    lines = renderer.read_run_lines()
    for line in compress(lines, sum_boxes(area, renderer.convert_boxes([line["bbox"] for line in lines]))):
        for span in line["spans"]:
            em = estimate_em(line, span)
            if span_chars := [char for char in span["chars"] if not is_blank(char)]:
                chars += span_chars
                bands += [get_band(line, char, ASCENT_EMS * em, DESCENT_EMS * em) for char in span_chars]
                run_indices += [span["color"]] * len(span_chars)
                boxes = bands[-len(span_chars) :]
                boxes = boxes if all(line["dir"]) else [merge_boxes(boxes)]  # an oblique span's box is mostly empty
                span_bands += [expand_box(box, -MIN_OVERLAP_EMS * em) for box in boxes]
                span_run_indices += [span["color"]] * len(boxes)
    pixel_boxes, runs = renderer.convert_boxes(bands), renderer.runs
    previous = renderer.background
    run_layers = _assign_layers(renderer.convert_boxes(span_bands), span_run_indices, len(runs), previous.shape[:2])
    run_layers = run_layers.clip(max=min(renderer.max_render_count, MAX_LAYERS) - 1)
    glyph_layers, ink_sums, visible_sums = run_layers[run_indices], np.zeros(len(chars)), np.zeros(len(chars))
    for layer in range(run_layers.max(initial=-1) + 1):
        current = renderer.render_page([runs[index] for index in np.flatnonzero(run_layers > layer)])
        ink = renderer.render_ink([runs[index] for index in np.flatnonzero(run_layers == layer)])
        ink *= ink >= MIN_INK
        inked = np.flatnonzero(ink > 0)
        before, after = (pixels.reshape(-1, 3).take(inked, axis=0).astype(np.int32) for pixels in (previous, current))
        change = np.maximum.reduce(abs(after - before).T.copy())
        selected = glyph_layers == layer
        ink_sums[selected] = sum_boxes(ink, pixel_boxes[selected])
        ink.put(inked[change * 255 < MIN_CONTRAST * ink.take(inked).astype(np.int32)], 0)
        visible_sums[selected] = sum_boxes(ink, pixel_boxes[selected])
        previous = current
    results = defaultdict(list)
    for char, index, ink_sum, visible_sum in zip(chars, run_indices, ink_sums, visible_sums, strict=True):
        if ink_sum:
            min_fraction = MIN_VISIBLE_OUTLINE_FRACTION if runs[index].is_stroked else MIN_VISIBLE_FRACTION
            results[_get_key(char)].append(bool(visible_sum >= min_fraction * ink_sum))
    return results


def _assign_layers(
    boxes: NDArray[np.intp], run_indices: Sequence[int], run_count: int, shape: tuple[int, ...]
) -> NDArray[np.intp]:
    """Return a layer for each run: the lowest one that has no earlier run under any of its `boxes`."""
    layers, layer_bits = np.zeros(run_count, np.intp), np.zeros(shape, np.uint32)
    areas_by_run = defaultdict(list)
    for index, (x0, y0, x1, y1) in zip(run_indices, boxes.tolist(), strict=True):
        areas_by_run[index].append(layer_bits[y0:y1, x0:x1])
    for index, areas in sorted(areas_by_run.items()):
        used_bits = reduce(or_, [int(np.bitwise_or.reduce(area, axis=None)) for area in areas])
        layers[index] = layer = min((~used_bits & (used_bits + 1)).bit_length(), MAX_LAYERS) - 1
        for area in areas:
            area |= 1 << layer
    return layers
