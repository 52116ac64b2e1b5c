"""Reads the glyphs that a page draws, which have what the text page lacks: outlines and true accent positions.

The trace includes hidden text, so it is only searched for the characters that the text page has.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from pymupdf import mupdf

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.math.glyphs import Ink
from finepdfs_assets.stages.extract.formulas.text_objects import TextObject
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS
from finepdfs_assets.stages.extract.textpage.memory import LinkedListReader, StructureReader, measure_fields
from finepdfs_assets.stages.extract.textpage.typefaces import get_font

_INTEGER, _FLOAT = ("i", 0x7F7F7F7F), ("f", 0.1)
_TEXTS = StructureReader(measure_fields(mupdf.fz_text, head=("N", mupdf.fz_text_span())))
_SPANS = LinkedListReader(
    mupdf.fz_text_span,
    measure_fields(
        mupdf.fz_text_span,
        font=("N", mupdf.fz_font()),
        trm=("4f", None),
        len=_INTEGER,
        items=("N", mupdf.fz_text_item()),
    ),
)
# `cid` is the last field, so that a record has the size of an element of a span's array.
_ITEMS = StructureReader(
    measure_fields(mupdf.fz_text_item, x=_FLOAT, y=_FLOAT, adv=_FLOAT, gid=_INTEGER, ucs=_INTEGER, cid=_INTEGER)
)

MAX_ORIGIN_ERROR_POINTS = 0.01  # from rounding
MAX_SEARCHED_GLYPHS = 200
MAX_PIECE_HEIGHT_EMS = 2
MIN_INK_HEIGHT_EMS = 0.01
MAX_SCALE_ERROR_EMS = 0.06  # between the height and the width of a font

_Scale = tuple[float, float, float, float]  # a matrix without its translation


class GlyphTrace:
    """The glyphs of `texts`, indexed in drawing order."""

    @np.errstate(all="ignore")  # a damaged file has infinite coordinates
    def __init__(self, texts: Sequence[TextObject]) -> None:
        self._texts = texts  # they own the fonts
        heads = _TEXTS.copy_records(np.array([text.address for text in texts], np.intp))["head"]
        spans, _, span_ends = _SPANS.copy_lists(heads.tolist())
        items, self._span_indexes = _copy_items(spans)
        matrices = np.array([text.matrix for text in texts], np.float32).reshape(-1, 3, 2)
        matrices = matrices.repeat([end - start for start, end in pairwise([0, *span_ends])], axis=0)
        self._fonts, self._scales = spans["font"], (spans["trm"].reshape(-1, 2, 2) @ matrices[:, :2]).reshape(-1, 4)
        a, b, c, d, e, f = matrices.reshape(-1, 6).T.repeat(spans["len"], axis=1)
        lefts, baselines = items["x"] * a + items["y"] * c + e, items["x"] * b + items["y"] * d + f
        self.lefts, self.baselines = array("f", lefts.tobytes()), array("f", baselines.tobytes())
        self._code_points, self._glyph_ids = array("i", items["ucs"].tobytes()), items["gid"]
        self._indexes_by_left = array("i", lefts.argsort().astype(np.intc).tobytes())
        self._outlines: dict[tuple[int, int, _Scale], Box | None] = {}

    def find_glyph(self, x: float, y: float, char: str) -> int | None:
        """Return the first glyph whose origin is at `x` and `y`, if possible one for `char`."""
        start = bisect_left(self._indexes_by_left, x - MAX_ORIGIN_ERROR_POINTS, key=self.lefts.__getitem__)
        matches = []
        for index in self._indexes_by_left[start : start + MAX_SEARCHED_GLYPHS]:
            if self.lefts[index] > x + MAX_ORIGIN_ERROR_POINTS:
                break
            if abs(self.baselines[index] - y) < MAX_ORIGIN_ERROR_POINTS:
                matches.append((self._code_points[index] != ord(char), index))
        return min(matches)[1] if matches else None

    def find_next(self, char: str, previous: int) -> int | None:
        """Return the first glyph for `char` that is drawn soon after the glyph `previous`."""
        try:
            return self._code_points.index(ord(char), previous + 1, previous + 1 + MAX_SEARCHED_GLYPHS)
        except ValueError:
            return None

    def iterate_stacked(self, first: int) -> Iterator[int]:
        """Yield the glyphs after `first` that are each directly above or below the one before them."""
        for index in range(first + 1, min(first + MAX_SEARCHED_GLYPHS, len(self.lefts))):
            if self.lefts[index] != self.lefts[first]:
                return
            step = abs(self.baselines[index] - self.baselines[index - 1])
            if not 0 < step < MAX_PIECE_HEIGHT_EMS * _measure_size(self._get_font(first)[1]):
                return
            yield index

    def measure_ink(self, index: int) -> Ink | None:
        """Return the ink of the glyph at `index`. The later characters of a ligature have none."""
        if (glyph_id := self._glyph_ids.item(index)) < 0:
            return None
        font, scale = self._get_font(index)
        if (key := (font, glyph_id, scale)) not in self._outlines:
            self._outlines[key] = _measure_outline(*key)
        if not (box := self._outlines[key]):
            return None
        x, y, size = self.lefts[index], self.baselines[index], _measure_size(scale)
        is_distorted = abs(abs(scale[3]) - size) > MAX_SCALE_ERROR_EMS * size
        return Ink(x + box[0], y + box[1], x + box[2], y + box[3], is_distorted)

    def _get_font(self, index: int) -> tuple[int, _Scale]:
        """Return the address of the font of the glyph at `index`, and its matrix from ems to points."""
        span_index = self._span_indexes.item(index)
        return self._fonts.item(span_index), tuple(self._scales[span_index].tolist())


def _copy_items(spans: NDArray[np.void]) -> tuple[NDArray[np.void], NDArray[np.intp]]:
    """Return the glyphs of `spans`, and the index of the span of each."""
    lengths, item_bytes = spans["len"].astype(np.intp), _ITEMS.dtype.itemsize
    span_indexes = np.arange(len(spans)).repeat(lengths)
    bases = spans["items"].astype(np.intp) - (lengths.cumsum() - lengths) * item_bytes
    return _ITEMS.copy_records(bases.take(span_indexes) + np.arange(len(span_indexes)) * item_bytes), span_indexes


def _measure_size(scale: _Scale) -> float:
    return sqrt(abs(scale[0] * scale[3] - scale[1] * scale[2]))


def _measure_outline(font: int, glyph_id: int, scale: _Scale) -> Box | None:
    """Return the box of a glyph in points around its origin, or None if it has no ink."""
    try:
        box = mupdf.ll_fz_bound_glyph(get_font(font), glyph_id, mupdf.ll_fz_make_matrix(*scale, 0, 0))
    except (*MUPDF_ERRORS, OverflowError):
        return None
    return (box.x0, box.y0, box.x1, box.y1) if box.y1 - box.y0 > MIN_INK_HEIGHT_EMS * abs(scale[3]) > 0 else None
