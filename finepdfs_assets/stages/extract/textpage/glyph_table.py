"""The characters of a text page as columns."""

import sys
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymupdf import mupdf

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.stages.extract.textpage.native import NativeText
from finepdfs_assets.stages.extract.textpage.typefaces import EPSILON, Typeface, describe_font, get_font

RawChar = dict[str, Any]
type Floats = NDArray[np.float32]

MIN_SUPERSCRIPT_RISE_EMS = 0.1  # above the first character of the line
_ENCODING = f"utf-32-{sys.byteorder[0]}e"


class GlyphTable:
    """The characters that touch `area`, in MuPDF's order. It has hidden text too: read it only through a line."""

    @np.errstate(all="ignore")  # a damaged file has infinite coordinates
    def __init__(self, native: NativeText, area: Box) -> None:
        chars, line_bounds = native.chars, np.array([0, *native.line_ends])
        counts = line_bounds[1:] - line_bounds[:-1]
        self.origins: Floats = chars["origin"].T.copy()  # rows of x and y
        self.sizes: Floats = chars["size"].copy()
        self.typefaces, font_columns = _read_fonts(chars["font"])
        self.typeface_indices = font_columns[0].astype(np.intp)
        directions = native.lines["dir"].T.repeat(counts, axis=1)
        is_vertical = native.lines["wmode"].astype(np.bool_).repeat(counts)
        self.boxes = self._measure_boxes(chars, font_columns[1:], directions, is_vertical)  # rows of x0, y0, x1 and y1
        first_baselines = self.origins[1][line_bounds[:-1].repeat(counts)]
        self.is_raised = self.origins[1] < first_baselines - self.sizes * MIN_SUPERSCRIPT_RISE_EMS
        self.is_raised &= (directions[0] == 1) & (directions[1] == 0) & ~is_vertical
        self.addresses = native.char_addresses
        self.line_bounds = line_bounds  # the first index of each of MuPDF's lines, and then the count
        if not (is_kept := find_overlaps(self.boxes, area)).all():
            chars = chars[is_kept]
            self._select_glyphs(is_kept.nonzero()[0])
        # A font can map a glyph to a surrogate, or to a value outside Unicode.
        self.text = chars["c"].tobytes().decode(_ENCODING, "replace")
        self.colours, self.bidi_levels = chars["argb"], chars["bidi"]
        self.quads = chars["quad"]  # x and y of the upper left, upper right, lower left and lower right corner of each
        self.flags = chars["flags"]  # MuPDF's `FZ_STEXT_*`

    @cached_property
    def is_synthetic(self) -> NDArray[np.bool_]:
        """Whether each character is a space that MuPDF inserted."""
        return self.flags & mupdf.FZ_STEXT_SYNTHETIC > 0

    def list_chars(self, start: int, end: int) -> list[RawChar]:
        return [
            {"c": char, "bbox": box, "origin": origin, "synthetic": is_synthetic}
            for char, box, origin, is_synthetic in zip(
                self.text[start:end],
                list_tuples(self.boxes[:, start:end]),
                list_tuples(self.origins[:, start:end]),
                self.is_synthetic[start:end].tolist(),
                strict=True,
            )
        ]

    def _select_glyphs(self, indices: NDArray[np.intp]) -> None:
        for name in ("origins", "sizes", "typeface_indices", "boxes", "is_raised", "addresses"):
            setattr(self, name, getattr(self, name).take(indices, axis=-1))
        self.line_bounds = indices.searchsorted(self.line_bounds)

    def _measure_boxes(
        self, chars: NDArray[np.void], metrics: Floats, directions: Floats, is_vertical: NDArray[np.bool_]
    ) -> Floats:
        """Return the boxes, each at least one em high. `metrics` has a row for each field of `FontMetrics`."""
        corners = chars["quad"].T.copy().reshape(4, 2, -1)  # by corner, axis and character
        boxes = np.concatenate([np.minimum.reduce(corners), np.maximum.reduce(corners)])
        if np.count_nonzero(is_vertical):
            np.minimum(boxes[1], boxes[3] - self.sizes, boxes[1], where=is_vertical)
        if np.count_nonzero(is_short := (metrics[0] > 0) > is_vertical):
            corners -= self.origins
            ends = corners[1::2, 0] * directions[0] + corners[1::2, 1] * directions[1]
            for index in ((ends[1] < EPSILON) & is_short).nonzero()[0].tolist():  # as in the second half of a ligature
                font = get_font(int(chars["font"][index]))
                if glyph := mupdf.ll_fz_encode_character(font, int(chars["c"][index])):
                    ends[:, index] = mupdf.ll_fz_advance_glyph(font, glyph, 0) * self.sizes[index]
            advances = np.maximum(*ends) * directions
            is_mirrored = corners[0, 0] * directions[1] < corners[0, 1] * directions[0]
            upward = directions[::-1] * np.where(is_mirrored, -self.sizes, self.sizes)
            upward[1] *= -1
            top, bottom = metrics[1] * upward, metrics[2] * upward
            for side, select in [(boxes[:2], np.minimum), (boxes[2:], np.maximum)]:
                np.copyto(side, self.origins + (select(advances, 0) + select(top, bottom)), where=is_short)
        return boxes


def list_tuples(rows: NDArray) -> list[tuple[Any, ...]]:
    """Return the columns of `rows`."""
    return [*zip(*rows.tolist(), strict=True)]


def find_overlaps(boxes: Floats, area: Box) -> NDArray[np.bool_]:
    """Return whether each column of `boxes` overlaps `area`. A box of zero thickness can."""
    return (boxes[0] < area[2]) & (boxes[1] < area[3]) & (boxes[2] > area[0]) & (boxes[3] > area[1])


def _read_fonts(addresses: NDArray[np.uintp]) -> tuple[list[Typeface], Floats]:
    """Return the distinct typefaces, and rows of each character's index among them and of its `FontMetrics`."""
    bounds = np.array([0, *((addresses[1:] != addresses[:-1]).nonzero()[0] + 1).tolist(), len(addresses)])
    if not len(addresses):
        return [], np.zeros((4, 0), np.float32)
    indices: dict[int, int] = {}
    run_indices = [indices.setdefault(address, len(indices)) for address in addresses[bounds[:-1]].tolist()]
    typefaces: dict[Typeface, int] = {}
    rows = [(typefaces.setdefault(face, len(typefaces)), *metrics) for face, metrics in map(describe_font, indices)]
    return [*typefaces], np.array(rows, np.float32).take(run_indices, axis=0).T.repeat(bounds[1:] - bounds[:-1], axis=1)
