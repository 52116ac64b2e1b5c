"""The input of layout analysis: positioned lines and shapes on an upright page."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from finepdfs_assets.layout.geometry import Box, merge_boxes
from finepdfs_assets.layout.spans import Span, SpanSource
from finepdfs_assets.layout.tags import TaggedText


@dataclass(slots=True, eq=False)
class Line:
    """A run of text on one baseline, in logical order. Only the box and the text are required.

    If `size` is known, the box is one em high. The class is not frozen, because that triples the cost of construction.
    """

    x0: float
    y0: float
    x1: float
    y1: float
    text: str
    size: float = 0.0  # font size in points; 0 if unknown
    font: str = ""
    bold: bool = False
    mono: bool = False
    index: int = 0  # 1-based position in drawing order; 0 if unknown
    turns: int = 0  # clockwise quarter turns of the text direction, relative to the page
    span_sources: tuple[SpanSource, ...] = ()  # in the order of `text`; empty for OCR lines
    is_display: bool = False  # it is a whole display formula, and its box may be several ems high
    skew: float = 0.0  # clockwise degrees in addition to `turns`, which are equal for the parallel lines of a page

    @property
    def box(self) -> Box:
        return self.x0, self.y0, self.x1, self.y1

    @property
    def spans(self) -> list[Span]:
        """The font spans of the parsed lines that this line was joined or cut from, built on each access."""
        return [span for source in self.span_sources for span in source.build_spans()]


@dataclass(frozen=True, slots=True)
class PageGeometry:
    """The geometry of one page, in points."""

    number: int  # 1-based position in the PDF
    width: float
    height: float
    lines: Sequence[Line]
    rules: Sequence[Box] = ()  # horizontal and vertical strokes, with zero thickness
    curves: Sequence[Box] = ()  # paths that are neither rules nor panels
    images: Sequence[Box] = ()
    panels: Sequence[Box] = ()  # rectangles whose fill colour differs from their background
    read_tags: Callable[[], Sequence[TaggedText]] | None = None  # None if the PDF has no structure tags


def compute_bounding_box(lines: Iterable[Line]) -> Box:
    """Return the bounding box of `lines`, which must not be empty."""
    return merge_boxes([(line.x0, line.y0, line.x1, line.y1) for line in lines])


def select_lines_in_box(lines: Iterable[Line], box: Box) -> list[Line]:
    """Return the lines whose centre is in `box`."""
    left, top, right, bottom = (2 * side for side in box)
    return [line for line in lines if top <= line.y0 + line.y1 <= bottom and left <= line.x0 + line.x1 <= right]


def count_boxes_in_box(boxes: Iterable[Box], box: Box) -> int:
    """Count the `boxes` whose centre is in `box`."""
    left, top, right, bottom = (2 * side for side in box)
    return sum(left < x0 + x1 < right and top < y0 + y1 < bottom for x0, y0, x1, y1 in boxes)
