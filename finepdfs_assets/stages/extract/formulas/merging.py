"""Collects the spans and bars of a page for the formula parser, and applies its result to the text page."""

from collections.abc import Sequence

from finepdfs_assets.layout.math.bars import TooManyBarsError
from finepdfs_assets.layout.math.recognition import recognize_formulas
from finepdfs_assets.stages.extract.formulas.page_glyphs import DIRECTIONS, PageGlyphs
from finepdfs_assets.stages.extract.formulas.rewriting import LineRewriter
from finepdfs_assets.stages.extract.formulas.rules import find_bars, select_bars
from finepdfs_assets.stages.extract.formulas.sources import list_source_spans
from finepdfs_assets.stages.extract.packed_spans import PageFrame
from finepdfs_assets.stages.extract.textpage import RawLine, TextPage

MAX_PAGE_CHARACTERS = 30_000  # the formulas of a fuller page remain plain text


def parse_formulas(text_page: TextPage, raw_lines: Sequence[RawLine], frame: PageFrame) -> bool:
    """Do the work of `merge_formulas` for a page that may have formulas."""
    if len(text_page.glyphs.text) > MAX_PAGE_CHARACTERS:
        return False
    upright = [raw_line for raw_line in raw_lines if raw_line["dir"] == DIRECTIONS[frame[0]] and not raw_line["wmode"]]
    glyphs = PageGlyphs(text_page, frame)
    bar_boxes = find_bars(text_page, frame)
    bars = select_bars(bar_boxes.values(), glyphs)
    if not (spans := list_source_spans(text_page, upright, bars, glyphs)):
        return False
    glyphs.move_marks()
    try:
        recognition = recognize_formulas(spans, glyphs, bars)
    except TooManyBarsError:
        return False
    if not recognition.lines:
        return False
    if used_bars := set(recognition.bars):
        text_page.remove_graphics({box for box, bar in bar_boxes.items() if bar in used_bars})
    text_page.rewrite_lines = LineRewriter(spans, glyphs, frame, recognition).rewrite_lines
    return True
