"""The font spans that a line was parsed from.

Most lines are never asked for their spans. A line therefore holds span sources, which build the spans on demand.
"""

from typing import NamedTuple, Protocol

from finepdfs_assets.layout.geometry import Box


class Span(NamedTuple):
    """Text in one font and size, as drawn, in the coordinates of the upright page."""

    text: str
    box: Box
    size: float
    mono: bool


class SpanSource(Protocol):
    def build_spans(self) -> list[Span]: ...
