"""The output of layout analysis: labelled blocks in reading order."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.math.markup import render_display_formula, render_inline_formulas
from finepdfs_assets.layout.page import Line, compute_bounding_box
from finepdfs_assets.layout.tables.table import Table


class Label(StrEnum):
    """DocLayNet's classes, plus `code`."""

    TITLE = auto()
    SECTION_HEADER = auto()
    TEXT = auto()
    LIST_ITEM = auto()
    CAPTION = auto()
    FOOTNOTE = auto()
    FORMULA = auto()
    CODE = auto()
    TABLE = auto()
    PICTURE = auto()  # the labels of a figure
    PAGE_HEADER = auto()  # includes line numbers and marginal stamps
    PAGE_FOOTER = auto()


@dataclass(slots=True)
class Fragment:
    """The part of a block that is in one column of one page. Coordinates are those of the upright page."""

    page_number: int
    lines: list[Line]
    outline: Box | None = None  # of a table or a figure, which is larger than its text

    @property
    def bbox(self) -> Box:
        return self.outline or compute_bounding_box(self.lines)


@dataclass(slots=True)
class Block:
    """A paragraph, table, figure, header or footer. It belongs to the page on which it starts."""

    label: Label
    source_text: str  # as `text`, but formulas are delimited as in `math.markup`
    fragments: Sequence[Fragment]  # more than one if the block continues in another column or on another page
    table: Table | None = None
    heading_level: int = 0  # 1 to 3 for a title or a section header
    list_level: int = 0  # the number of list items that this one is nested in
    is_tight: bool = False  # only a line break separates it from the previous block, as in an address

    @property
    def text(self) -> str:
        """The text without Markdown, and with formulas as LaTeX. A table has a line for each row, with tabs."""
        if self.label is Label.FORMULA:
            return render_display_formula(self.source_text)
        return render_inline_formulas(self.source_text, escape=False)

    @property
    def bbox(self) -> Box:
        """The bounding box of the first fragment."""
        return self.fragments[0].bbox

    @property
    def lines(self) -> list[Line]:
        return [line for fragment in self.fragments for line in fragment.lines]


@dataclass(frozen=True, slots=True)
class PageLayout:
    number: int  # 1-based position in the PDF
    width: float  # of the upright page, in points
    height: float
    blocks: Sequence[Block]  # in reading order, with headers first and footers last
    is_repeated: bool = False  # the next page shows all of its text again, as in a slide build-up
