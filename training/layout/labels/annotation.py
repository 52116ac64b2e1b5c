"""What is known about one line, and how that travels with it through layout analysis."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import pymupdf

from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.spans import Span
from finepdfs_assets.stages.extract.parse import parse_page


@dataclass(slots=True)
class Annotation:
    """None is unknown. It takes the place of the line's `SpanSource`, which layout keeps through joins and cuts."""

    length: int  # of the line's text
    element: Hashable | None = None  # equal for the lines of one paragraph
    previous: tuple[Annotation, bool] | None = None  # the line above, and whether a paragraph starts after it
    role: str | None = None  # a label of `layout.roles.ROLES`
    is_heading: bool | None = None
    is_margin: bool | None = None
    is_picture: bool | None = None

    def build_spans(self) -> list[Span]:
        return []


def parse_pages(document: pymupdf.Document, indices: Iterable[int]) -> list[PageGeometry]:
    """Parse the pages `indices`, and give each line an empty annotation. Rotated pages are skipped."""
    return [
        replace(
            page.geometry,
            lines=[replace(line, span_sources=(Annotation(len(line.text)),)) for line in page.geometry.lines],
            read_tags=None,
        )
        for page in (parse_page(document[index]) for index in indices)
        if not page.turns
    ]


def get_annotation(line: Line) -> Annotation:
    """Return the annotation of the longest of the parsed lines that `line` was made of."""
    annotations = [source for source in line.span_sources if isinstance(source, Annotation)]
    return max(annotations, key=lambda annotation: annotation.length, default=Annotation(0))
