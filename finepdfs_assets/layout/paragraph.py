"""Regions in reading order, and the paragraphs that are cut from them, before these become blocks."""

from dataclasses import dataclass, field

from finepdfs_assets.layout.blocks import Fragment, Label
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.tables.table import Table


@dataclass(slots=True, eq=False)
class FlowRegion:
    """A region in the reading order of a document, rotated and mirrored so that each line starts at its `x0`."""

    page_index: int
    geometry: PageGeometry
    lines: list[Line]  # empty for a table
    page_lines: list[Line]  # the same lines in the coordinates of the page
    left: float
    right: float
    column_left: float
    column_right: float
    table: Table | None = None


@dataclass(slots=True, eq=False)
class Paragraph:
    region: FlowRegion  # in which it starts
    start: int  # the index of its first line in the `LineTable`
    stop: int  # one past its last line in `region`
    lines: list[Line] = field(default_factory=list)  # as in `FlowRegion.lines`
    fragments: list[Fragment] = field(default_factory=list)
    label: Label = Label.TEXT
    list_level: int = 0
    follows_closely: bool = False  # its first line is at the normal distance below another line of its region

    def append_continuation(self, continuation: Paragraph) -> None:
        self.lines += continuation.lines
        self.fragments += continuation.fragments
