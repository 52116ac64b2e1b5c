"""The labelled blocks of a page, as `extract_pdf` returns them. A corpus does not store them."""

from typing import NamedTuple


class Block(NamedTuple):
    """A paragraph, formula, table, figure, header or footer. It belongs to the page on which it starts."""

    label: str
    """One of DocLayNet's classes, or `code`."""
    bbox: tuple[float, float, float, float]
    """Left, top, right and bottom in points, on the upright page. It covers the part in the first column."""
    text: str
    """Without Markdown. A table has a line for each row, with tabs between cells."""


class PageBlocks(NamedTuple):
    width: float
    height: float
    blocks: tuple[Block, ...]
