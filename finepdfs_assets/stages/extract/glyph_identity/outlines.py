"""Renders a glyph, and reduces it to the features that the shape model reads."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymupdf import mupdf

PIXELS_PER_EM = 48
MAX_EXTENT_EMS = 4  # from the origin; the remainder of a glyph is clipped
MAX_RENDERED_EXTENT_EMS = 16  # MuPDF may allocate the whole of a glyph before it clips it
MIN_INK_LEVEL = 48  # of 255
GRID_ROWS, GRID_COLUMNS = 22, 16
GEOMETRY_WEIGHT = 3  # against the ink fraction of a grid cell


@dataclass(frozen=True, slots=True)
class GlyphImage:
    """The ink of a glyph, stretched over a grid, and its extent in the units of the font's text space."""

    grid: NDArray[np.float32]  # the top row first
    width: float
    bottom: float  # above the baseline
    top: float
    advance: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def flip(self) -> GlyphImage:
        """Return the glyph mirrored at its baseline."""
        return replace(self, grid=self.grid[::-1], bottom=-self.top, top=-self.bottom)


def render_glyph(program: Any, glyph_id: int, em: float = 1, pixels_per_em: int = PIXELS_PER_EM) -> GlyphImage | None:
    """Render a glyph of the `fz_font` `program`, whose em is about `em` units.

    Return None if it has no ink, or is too large to be a character.
    """
    scale, limit = pixels_per_em / em, MAX_EXTENT_EMS * pixels_per_em
    matrix, scissor = mupdf.ll_fz_scale(scale, -scale), mupdf.ll_fz_make_irect(-limit, -limit, limit, limit)
    box = mupdf.ll_fz_bound_glyph(program, glyph_id, matrix)
    if not all(abs(edge) < MAX_RENDERED_EXTENT_EMS * pixels_per_em for edge in (box.x0, box.y0, box.x1, box.y1)):
        return None
    if not (native := mupdf.ll_fz_render_glyph_pixmap(program, glyph_id, matrix, scissor, 8)):
        return None
    pixmap = mupdf.FzPixmap(native)
    width, height, channel_count = native.w, native.h, native.n
    if not (width and height):
        return None
    samples = np.frombuffer(pixmap.fz_pixmap_samples_memoryview(), np.uint8)
    alpha = samples.reshape(height, -1)[:, channel_count - 1 : width * channel_count : channel_count]
    is_ink = alpha >= MIN_INK_LEVEL
    rows, columns = is_ink.any(axis=1).nonzero()[0], is_ink.any(axis=0).nonzero()[0]
    if not len(rows):
        return None
    first_row, last_row = int(rows[0]), int(rows[-1]) + 1
    ink = alpha[first_row:last_row, columns[0] : columns[-1] + 1].astype(np.float32)
    grid = _build_resampler(ink.shape[0], GRID_ROWS) @ ink @ _build_resampler(ink.shape[1], GRID_COLUMNS).T / 255
    bottom, top = -(native.y + last_row) / scale, -(native.y + first_row) / scale
    return GlyphImage(grid, ink.shape[1] / scale, bottom, top, abs(mupdf.ll_fz_advance_glyph(program, glyph_id, 0)))


@cache
def _build_resampler(source_length: int, target_length: int) -> NDArray[np.float32]:
    """Return the matrix that averages `source_length` pixels over `target_length` equal cells."""
    edges = np.linspace(0, source_length, target_length + 1)[:, None]
    pixels = np.arange(source_length)
    overlaps = (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(0)
    return (overlaps / overlaps.sum(axis=1, keepdims=True)).astype(np.float32)


def compute_features(image: GlyphImage, em: float | None) -> NDArray[np.float32]:
    """Return the model's input. If `em` is None, only proportions count, so that `o` and `O` look alike."""
    extent = max(image.height, image.width)
    proportions = [math.log(image.width / image.height) / 2, image.bottom / extent / 2, image.top / extent / 2]
    spacing = (image.advance - image.width) / extent if image.advance else 0
    sizes = (
        [0.5, image.bottom / em, image.top / em - 0.6, image.width / em - 0.5, image.advance / em - 0.5]
        if em
        else [0] * 5
    )
    geometry = [min(max(value, -1.5), 1.5) * GEOMETRY_WEIGHT for value in (*proportions, spacing / 2, *sizes)]
    return np.concatenate([image.grid.ravel() - 0.4, geometry], dtype=np.float32)
