"""Gives MuPDF's glyphs to the formula parser, and puts its formulas into the page's raw lines."""

from collections.abc import Sequence

from finepdfs_assets.stages.extract.formulas.screening import may_have_formulas
from finepdfs_assets.stages.extract.packed_spans import PageFrame
from finepdfs_assets.stages.extract.textpage import RawLine, TextPage


def merge_formulas(text_page: TextPage, raw_lines: Sequence[RawLine], frame: PageFrame) -> bool:
    """Make `text_page` list its formulas as LaTeX, and remove their bars. Return whether `raw_lines` have any."""
    if not may_have_formulas(text_page, raw_lines):
        return False
    from finepdfs_assets.stages.extract.formulas.merging import parse_formulas  # most documents never need it

    return parse_formulas(text_page, raw_lines, frame)
