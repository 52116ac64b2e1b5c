"""Renders a region of a page with any subset of its text."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
import pymupdf
from numpy.typing import NDArray
from pymupdf import mupdf

from finepdfs_assets.layout.geometry import Box, expand_box, merge_boxes
from finepdfs_assets.stages.extract.textpage import RawLine, TextPage, list_glyph_lines
from finepdfs_assets.stages.extract.visibility.display_list import DisplayList
from finepdfs_assets.stages.extract.visibility.editing import estimate_em
from finepdfs_assets.stages.extract.visibility.operations import TextRun

MIN_SCALE, MAX_SCALE = 0.25, 4  # pixels per point
MAX_PIXELS = 2_000_000
MAX_PAINTED_PIXELS, MAX_TOTAL_PAINTED_PIXELS = 500_000_000, 2_000_000_000  # in one rendering, about a second; in all
MIN_SCALE_FRACTION = 0.5  # to which the scale is reduced, to stay within `MAX_PAINTED_PIXELS`
MAX_DECODED_PIXELS = 1_000_000_000  # of images
MARGIN_POINTS = 2


class RegionRenderer:
    """Renders `region` of the unrotated page, at about `scale` pixels per point.

    It raises `ValueError` if that would take too long, because MuPDF can't be interrupted.
    """

    def __init__(self, display_list: DisplayList, region: Box, scale: float) -> None:
        area = max((region[2] - region[0]) * (region[3] - region[1]), 1)
        scale = min(max(scale, MIN_SCALE), MAX_SCALE, math.sqrt(MAX_PIXELS / area))
        self.operations = operations = display_list.list_operations(region, counts_fills=True)
        self.runs = operations.list_runs()
        self.scale = min(scale, math.sqrt(MAX_PAINTED_PIXELS / max(operations.painted_area, 1)))
        if (
            self.scale < MIN_SCALE_FRACTION * scale
            or sum(operations.image_sizes.values()) > MAX_DECODED_PIXELS
            or any(map(TextRun.has_oversized_glyphs, self.runs))
        ):
            raise ValueError("it has too much to paint for its text to be tested for visibility")
        self.max_render_count = int(MAX_TOTAL_PAINTED_PIXELS / max(operations.painted_area * self.scale**2, 1))
        self._region, self._matrix = region, mupdf.fz_scale(self.scale, self.scale)
        self._bounds = mupdf.fz_round_rect(mupdf.fz_transform_rect(mupdf.FzRect(*region), self._matrix))
        self._display_list = display_list

    @cached_property
    def background(self) -> NDArray[np.uint8]:
        """The result of `render_page` without any text."""
        return self.render_page(self.runs)

    def render_page(self, hidden_runs: Collection[TextRun]) -> NDArray[np.uint8]:
        """Return rows × columns × RGB. The display list shares its text with `hidden_runs`, which are emptied."""
        pixmap = self._create_pixmap(mupdf.fz_device_rgb())
        heads = [run.text.head for run in hidden_runs]
        try:
            for run in hidden_runs:
                run.text.head = None
            device = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap)
            self._display_list.run(device, self._matrix, mupdf.FzRect(self._bounds))
        finally:
            for run, head in zip(hidden_runs, heads, strict=True):
                run.text.head = head
        return _convert_pixmap(pixmap)

    def render_ink(self, runs: Sequence[TextRun]) -> NDArray[np.uint8]:
        """Return the coverage of each pixel by the glyphs of `runs` alone, from 0 to 255."""
        pixmap = self._create_pixmap(mupdf.fz_device_gray())
        _fill_runs(mupdf.fz_new_draw_device(self._matrix, pixmap), runs, [0] * len(runs))
        return ~_convert_pixmap(pixmap)[:, :, 0]

    def read_run_lines(self) -> list[RawLine]:
        """Return the region's lines, with glyphs. The `color` of a span is the index of its run in `runs`."""
        native_page = mupdf.FzStextPage(mupdf.FzRect(*self._region))
        device = mupdf.fz_new_stext_device(native_page, mupdf.FzStextOptions(pymupdf.TEXT_INHIBIT_SPACES))
        _fill_runs(device, self.runs, range(len(self.runs)))
        return list_glyph_lines(native_page, self._region)

    def convert_boxes(self, boxes: Sequence[Box]) -> NDArray[np.intp]:
        """Return `boxes` as pixel indices."""
        bounds = self._bounds
        pixels = np.array(boxes, np.float64).reshape(-1, 4) * self.scale - (bounds.x0, bounds.y0) * 2
        return np.nan_to_num(pixels).round().clip(0, (bounds.x1 - bounds.x0, bounds.y1 - bounds.y0) * 2).astype(np.intp)

    def create_mask(self, boxes: Sequence[Box]) -> NDArray[np.bool_]:
        """Return whether each pixel is in one of `boxes`."""
        mask = np.zeros((self._bounds.y1 - self._bounds.y0, self._bounds.x1 - self._bounds.x0), np.bool_)
        for x0, y0, x1, y1 in self.convert_boxes(boxes).tolist():
            mask[y0:y1, x0:x1] = True
        return mask

    def _create_pixmap(self, colourspace: mupdf.FzColorspace) -> mupdf.FzPixmap:
        pixmap = mupdf.fz_new_pixmap_with_bbox(colourspace, self._bounds, mupdf.FzSeparations(), 0)
        mupdf.fz_clear_pixmap_with_value(pixmap, 255)
        return pixmap


def create_renderer(
    text_page: TextPage, display_list: DisplayList, lines: Sequence[RawLine], pixels_per_em: float, *boxes: Box
) -> RegionRenderer | None:
    """Return a renderer for `lines` and `boxes`, or None if they are off the page. Most `lines` get `pixels_per_em`."""
    left, top, right, bottom = expand_box(merge_boxes([*[line["bbox"] for line in lines], *boxes]), MARGIN_POINTS)
    region = max(left, 0), max(top, 0), min(right, text_page.width), min(bottom, text_page.height)
    if region[0] >= region[2] or region[1] >= region[3]:
        return None
    ems = sorted(estimate_em(line, span) for line in lines for span in line["spans"])
    return RegionRenderer(display_list, region, pixels_per_em / max(ems[len(ems) // 10], 1))


def sum_boxes(values: NDArray, boxes: NDArray[np.intp]) -> NDArray[np.int64]:
    """Return the sum of `values` in each of `boxes`, which are pixel indices."""
    return np.array([np.add.reduce(values[y0:y1, x0:x1], None) for x0, y0, x1, y1 in boxes.tolist()], np.int64)


def _fill_runs(device: mupdf.FzDevice, runs: Sequence[TextRun], colours: Sequence[int]) -> None:
    rgb, parameters = mupdf.fz_device_rgb(), mupdf.FzColorParams()
    for run, colour in zip(runs, colours, strict=True):
        channels = [((colour >> shift & 255) + 0.25) / 255 for shift in (16, 8, 0)]
        mupdf.ll_fz_fill_text(
            device.m_internal, run.text, run.matrix.internal(), rgb.m_internal, channels, 1, parameters.internal()
        )
    mupdf.fz_close_device(device)


def _convert_pixmap(pixmap: mupdf.FzPixmap) -> NDArray[np.uint8]:
    samples = np.frombuffer(pixmap.fz_pixmap_samples_memoryview(), np.uint8)
    return samples.reshape(pixmap.h(), pixmap.w(), pixmap.n()).copy()
