"""Groups the characters of a text page into dictionaries of lines and spans, with PyMuPDF's keys."""

from itertools import pairwise
from typing import Any
from unicodedata import category

import numpy as np
from numpy.typing import NDArray
from pymupdf import mupdf

from finepdfs_assets.layout.geometry import merge_boxes
from finepdfs_assets.stages.extract.textpage.glyph_table import GlyphTable
from finepdfs_assets.stages.extract.textpage.native import NativeText

RawLine = dict[str, Any]
RawSpan = dict[str, Any]

MAX_BASELINE_SHIFT_POINTS = 0.1
_STYLE_FLAGS = 0xFFFF & ~(mupdf.FZ_STEXT_SYNTHETIC | mupdf.FZ_STEXT_SYNTHETIC_LARGE)


class LineBuilder:
    """Builds new dictionaries at each call, so that their reader may change them.

    A span with `text` has `start`, and its line has `glyph_range`. Both are indices in the `GlyphTable`.
    """

    def __init__(self, native: NativeText, glyphs: GlyphTable) -> None:
        self._glyphs = glyphs
        flags = glyphs.flags & _STYLE_FLAGS
        bounds = _find_span_bounds(glyphs, flags)
        starts = bounds[:-1]
        self._span_rows = [
            *zip(
                pairwise(bounds.tolist()),
                *np.minimum.reduceat(glyphs.boxes[:2], starts, 1).tolist(),
                *np.maximum.reduceat(glyphs.boxes[2:], starts, 1).tolist(),
                *glyphs.origins.take(starts, axis=1).tolist(),
                map(glyphs.typefaces.__getitem__, glyphs.typeface_indices[starts].tolist()),
                *[column[starts].tolist() for column in (glyphs.is_raised, glyphs.sizes, glyphs.colours, flags)],
                strict=True,
            )
        ]
        span_ranges = pairwise(bounds.searchsorted(glyphs.line_bounds).tolist())
        directions = zip(*native.lines["dir"].T.tolist(), strict=True)
        self._line_rows = [*zip(span_ranges, directions, native.lines["wmode"].tolist(), strict=True)]
        self._line_ranges = dict(zip(native.text_block_numbers, pairwise([0, *native.block_ends]), strict=True))

    def build_blocks(self) -> dict[int, list[RawLine]]:
        return {number: lines for number in self._line_ranges if (lines := self._build_lines(number))}

    def _build_lines(self, block_number: int) -> list[RawLine]:
        """Return the lines of a block. Each span has a `text`."""
        first_line, last_line = self._line_ranges[block_number]
        lines, text, rows = [], self._glyphs.text, self._span_rows
        for (first, last), direction, wmode in self._line_rows[first_line:last_line]:
            spans = []
            for (start, end), x0, y0, x1, y1, x, y, (font, flags), is_raised, size, argb, char_flags in rows[
                first:last
            ]:
                span = {
                    "text": text[start:end],
                    "start": start,
                    "bbox": (x0, y0, x1, y1),
                    "origin": (x, y),
                    "font": font,
                    "flags": flags | is_raised,
                    "size": size,
                    "color": argb & 0xFFFFFF,
                    "alpha": argb >> 24,
                    "char_flags": char_flags,
                }
                spans.append(span)
            if spans and not (x0 < x1 and y0 < y1) and not (len(spans) > 1 and _is_mark_on_letter(text, start)):
                end = spans.pop()["start"]
            if spans:
                box = spans[0]["bbox"] if len(spans) == 1 else merge_boxes([span["bbox"] for span in spans])
                glyph_range = spans[0]["start"], end
                lines.append(
                    {"spans": spans, "glyph_range": glyph_range, "bbox": box, "dir": direction, "wmode": wmode}
                )
        return lines

    def build_glyph_lines(self, block_number: int) -> list[RawLine]:
        """Return the lines of a block. Each span has `chars`."""
        lines = self._build_lines(block_number)
        offset = lines[0]["glyph_range"][0]
        chars = self._glyphs.list_chars(offset, lines[-1]["glyph_range"][1])
        for line in lines:
            del line["glyph_range"]
            for span in line["spans"]:
                start = span.pop("start") - offset
                span["chars"] = chars[start : start + len(span.pop("text"))]
        return lines


def _is_mark_on_letter(text: str, index: int) -> bool:
    """Return whether `text[index]` is a combining mark of the script before it, unlike the accents of TeX.

    MuPDF appends a mark to the last line, wherever it is drawn.
    """
    return category(text[index])[0] == "M" and ord(text[index]) >> 8 == ord(text[index - 1]) >> 8


def _find_span_bounds(glyphs: GlyphTable, flags: NDArray[np.uint16]) -> NDArray[np.intp]:
    """Return the index of each character that starts a line or differs in style from the last, and then the count."""
    is_bound = np.zeros(len(flags) + 1, np.bool_)
    is_inner_bound = is_bound[1:-1]
    for column in (glyphs.typeface_indices, glyphs.sizes, glyphs.colours, glyphs.is_raised, flags):
        is_inner_bound |= column[1:] != column[:-1]
    is_bound[glyphs.line_bounds] = True
    # An inserted space has the style of the next character and the baseline of the last. It is a span by itself if
    # it would give a span the wrong baseline, or if it is wide and lies between two styles or two baselines.
    [spaces] = glyphs.is_synthetic[:-1].nonzero()
    if len(spaces):
        following, is_wide = spaces + 1, glyphs.flags[spaces] & mupdf.FZ_STEXT_SYNTHETIC_LARGE > 0
        is_shifted = abs(glyphs.origins[1][spaces] - glyphs.origins[1][following]) > MAX_BASELINE_SHIFT_POINTS
        is_first = is_bound[spaces]
        spaces = spaces[is_wide & (is_first | is_shifted | is_bound[following]) | is_first & is_shifted]
        is_bound[spaces] = is_bound[spaces + 1] = True
    return is_bound.nonzero()[0]
