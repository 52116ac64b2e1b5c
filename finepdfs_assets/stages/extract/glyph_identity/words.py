"""Reads the codes that a page shows in some of its fonts, whatever their Unicode values are."""

import math
from collections.abc import Sequence
from contextlib import ExitStack

import pymupdf

from finepdfs_assets.stages.extract.glyph_identity.loaded_font import CODE_COUNT, LoadedFont
from finepdfs_assets.stages.extract.lines import MIN_WORD_GAP_EMS

FIRST_REVEALED_CODE_POINT = 0x110000  # beyond Unicode, so that no other font has such values


def read_words(page: pymupdf.Page, fonts: Sequence[LoadedFont]) -> dict[LoadedFont, list[list[int]]]:
    """Return the codes of each run of glyphs without a gap, by font. A space that is drawn is a code like any other."""
    with ExitStack() as stack:
        for index, font in enumerate(fonts):
            stack.enter_context(font.reveal_codes(FIRST_REVEALED_CODE_POINT + index * CODE_COUNT))
        spans = page.get_texttrace()
    font_words: list[list[list[int]]] = [[] for _ in fonts]
    for span in spans:
        (dx, dy), end, max_gap = span["dir"], (math.inf, math.inf), MIN_WORD_GAP_EMS * span["size"]
        for code_point, _, (x, y), (x0, y0, x1, y1) in span["chars"]:
            index, code = divmod(code_point - FIRST_REVEALED_CODE_POINT, CODE_COUNT)
            if 0 <= index < len(fonts):
                words = font_words[index]
                if math.dist((x, y), end) > max_gap or not words:
                    words.append([])
                words[-1].append(code)
                end = x + dx * (x1 - x0), y + dy * (y1 - y0)
    return dict(zip(fonts, font_words, strict=True))
