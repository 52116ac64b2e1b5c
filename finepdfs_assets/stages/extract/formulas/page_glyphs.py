"""The positions of a text page's glyphs on the upright page, and their ink, which takes a second interpretation."""

import re
import unicodedata
from array import array
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from pymupdf import mupdf

from finepdfs_assets.layout.geometry import rotate_box
from finepdfs_assets.layout.math.glyphs import GlyphTable, Ink
from finepdfs_assets.layout.math.symbols import ACCENTS
from finepdfs_assets.stages.extract.formulas.glyph_trace import MAX_ORIGIN_ERROR_POINTS, GlyphTrace
from finepdfs_assets.stages.extract.formulas.text_objects import read_text_objects
from finepdfs_assets.stages.extract.packed_spans import PageFrame
from finepdfs_assets.stages.extract.textpage import RawChar, TextPage

DIRECTIONS = [(1, 0), (0, 1), (-1, 0), (0, -1)]  # of the text on the unrotated page, by quarter turns
MARKS = re.compile(f"[{''.join(filter(unicodedata.combining, ACCENTS))}]+")
MAX_UNTRACED_GLYPHS = 8  # before a mark, such as spaces and the later letters of a ligature
_STACKABLE_CHARACTERS = "()[]{}|‖⌊⌋⌈⌉√"


class PageGlyphs(GlyphTable):
    """Has the indices of `text_page.glyphs`, followed by those of appended glyphs."""

    @np.errstate(all="ignore")  # a damaged file has infinite coordinates
    def __init__(self, text_page: TextPage, frame: PageFrame) -> None:
        self._page, self._frame = text_page.page, frame  # not `text_page`, which will refer to this table
        (x, y), quads = text_page.glyphs.origins, text_page.glyphs.quads
        lefts, baselines, _, _ = rotate_box((x, y, x, y), *frame)
        advances = (quads[:, 6:] - quads[:, 4:6]) @ np.array(DIRECTIONS[frame[0]], np.float32)
        super().__init__(*[array("f", np.asarray(column).tobytes()) for column in (lefts, lefts + advances, baselines)])
        self._text = text_page.glyphs.text

    def append_chars(self, chars: Sequence[RawChar]) -> int:
        """Append the glyphs of an edited span, and return the index of the first."""
        start = len(self._text)
        self._text += "".join([char["c"] for char in chars])
        for char in chars:
            (x, y, _, _), count = rotate_box(char["origin"] * 2, *self._frame), len(char["c"])
            self.lefts.extend([x] * count)
            self.rights.extend([rotate_box(char["bbox"], *self._frame)[2]] * count)
            self.baselines.extend([y] * count)
        return start

    def move_marks(self) -> None:
        """Move each combining mark to where it is drawn. The text page has it at the end of the glyph before it."""
        text = self._text
        for match in () if text.isascii() else MARKS.finditer(text):
            preceding = range(match.start() - 1, max(-1, match.start() - 1 - MAX_UNTRACED_GLYPHS), -1)
            traced = next((glyph for glyph in map(self._find_traced_glyph, preceding) if glyph is not None), -1)
            for index in range(*match.span()):
                if (mark := self._trace.find_next(text[index], traced)) is not None:
                    self.lefts[index] = self.rights[index] = self._trace.lefts[mark]
                    self.baselines[index], traced = self._trace.baselines[mark], mark

    def measure_ink(self, index: int) -> Ink | None:
        if (traced := self._find_traced_glyph(index)) is None:
            return None
        ink = self._trace.measure_ink(traced)
        if ink and self._text[index] in _STACKABLE_CHARACTERS:
            # The text page has only the first piece of a delimiter that has ActualText.
            for piece in self._trace.iterate_stacked(traced):
                if self._is_listed(piece, index) or not (other := self._trace.measure_ink(piece)):
                    break
                ink = ink._replace(top=min(ink.top, other.top), bottom=max(ink.bottom, other.bottom))
        return ink

    def _is_listed(self, traced: int, previous: int) -> bool:
        """Return whether the glyph `traced` is one of those that follow the index `previous`."""
        following = range(previous + 1, min(previous + 1 + MAX_UNTRACED_GLYPHS, len(self._text)))
        x, y = self._trace.lefts[traced], self._trace.baselines[traced]
        return any(
            abs(self.lefts[index] - x) + abs(self.baselines[index] - y) < MAX_ORIGIN_ERROR_POINTS for index in following
        )

    def _find_traced_glyph(self, index: int) -> int | None:
        if (char := self._text[index]).isspace():
            return None
        return self._trace.find_glyph(self.lefts[index], self.baselines[index], char)

    @cached_property
    def _trace(self) -> GlyphTrace:
        (cosine, sine), (x, y, _, _) = DIRECTIONS[self._frame[0]], rotate_box((0, 0, 0, 0), *self._frame)
        rotation = mupdf.FzMatrix(cosine, -sine, sine, cosine, x, y)
        return GlyphTrace(read_text_objects(self._page, rotation))
