"""Compares text that is not painted, such as a scan's OCR layer, with the picture at its position."""

from collections.abc import Iterator, Sequence
from itertools import batched, groupby

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.geometry import Box, merge_boxes
from finepdfs_assets.stages.extract.textpage import RawChar, RawLine
from finepdfs_assets.stages.extract.visibility.editing import estimate_em, get_band, is_blank
from finepdfs_assets.stages.extract.visibility.rendering import RegionRenderer, sum_boxes

ASCENT_EMS, MIN_WORD_WIDTH_EMS = 0.55, 0.8
MAX_WORD_EMS = 6  # a longer run without spaces is tested in parts
MAX_IDEOGRAPHS = 1  # in one part
# Grey levels, of 255.
MIN_EDGE_CONTRAST, MAX_SOLID_DEVIATION, MIN_BLACKOUT_CONTRAST, MAX_PAPER_DEVIATION = 24, 16, 110, 24
MIN_SOLID_FRACTION = 0.88  # of the pixels of a word
MIN_EDGE_FRACTION = 0.02
MIN_PAPER_FRACTION = 0.4  # of the pixels of the region; a photograph has no such dominant level


class WordPictures:
    """The rendering, without any text, under each word that has a glyph in `glyph_ids`."""

    def __init__(self, renderer: RegionRenderer, lines: Sequence[RawLine], glyph_ids: set[int]) -> None:
        words = [word for line in lines for word in _split_words(line, glyph_ids)]
        self.words, self.boxes = [chars for chars, _ in words], [box for _, box in words]
        self._renderer = renderer
        self._pixel_boxes = boxes = renderer.convert_boxes(self.boxes)
        self._grey = grey = renderer.background[:, :, 1].astype(np.int16)
        sample = grey[::4, ::4]
        self._paper = np.median(sample)
        self.has_paper = np.mean(abs(sample - self._paper) <= MAX_PAPER_DEVIATION) >= MIN_PAPER_FRACTION
        self._areas = np.maximum((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]), 1)
        self.has_ink = sum_boxes(abs(np.diff(grey)) >= MIN_EDGE_CONTRAST, boxes) > MIN_EDGE_FRACTION * self._areas

    def find_blanked_words(self, covers: Sequence[Box]) -> NDArray[np.bool_]:
        """Return whether each word lies in a solid dark area, or in an empty one that touches `covers`."""
        levels = sum_boxes(self._grey, self._pixel_boxes) / self._areas
        is_blanked = levels < max(self._paper - MIN_BLACKOUT_CONTRAST, 2 * MAX_SOLID_DEVIATION)
        for index in np.flatnonzero(is_blanked).tolist():
            x0, y0, x1, y1 = self._pixel_boxes[index]
            pixels = np.sort(self._grey[y0:y1, x0:x1], axis=None)
            is_blanked[index] = pixels.size > 0 and (
                np.count_nonzero(abs(pixels - pixels[pixels.size // 2]) <= MAX_SOLID_DEVIATION)
                >= MIN_SOLID_FRACTION * pixels.size
            )
        if covers:
            is_blanked |= ~self.has_ink & (sum_boxes(self._renderer.create_mask(covers), self._pixel_boxes) > 0)
        return is_blanked


def _split_words(line: RawLine, glyph_ids: set[int]) -> Iterator[tuple[list[RawChar], Box]]:
    """Yield the glyphs of each word, and a box around its lower-case letters that is wider than any stem."""
    for span in line["spans"]:
        em = estimate_em(line, span)
        for is_word, group in groupby(span["chars"], lambda char: id(char) in glyph_ids and not is_blank(char)):
            chars = list(group) if is_word else []
            is_ideographic = bool(chars) and chars[0]["c"] >= "\u2e80"
            for part in batched(chars, MAX_IDEOGRAPHS if is_ideographic else 2 * MAX_WORD_EMS, strict=False):
                x0, y0, x1, y1 = merge_boxes([get_band(line, char, ASCENT_EMS * em, 0) for char in (part[0], part[-1])])
                margin = max(MIN_WORD_WIDTH_EMS * em - (x1 - x0), 0) / 2
                yield list(part), (x0 - margin, y0, x1 + margin, y1)
