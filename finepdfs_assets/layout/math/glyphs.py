"""The input of the formula parser: spans of text, and the positions of their glyphs in points."""

from collections.abc import MutableSequence
from dataclasses import dataclass
from typing import NamedTuple

from finepdfs_assets.layout.math.alphabets import FontStyle


class Ink(NamedTuple):
    """The box of a glyph's outline."""

    x0: float
    top: float
    x1: float
    bottom: float
    is_distorted: bool  # its font is scaled differently in height and in width


@dataclass
class GlyphTable:
    """The glyphs of a page, by index."""

    lefts: MutableSequence[float]
    rights: MutableSequence[float]  # where the advance ends
    baselines: MutableSequence[float]

    def measure_ink(self, index: int) -> Ink | None:
        """Return the ink of the glyph at `index`, or None if it is unknown."""
        return None


@dataclass(slots=True)
class GlyphSpan:
    """Horizontal text in one font and size."""

    text: str
    style: FontStyle
    size: float
    start: int  # from this index on, the `GlyphTable` has an entry for each character of `text`
    is_prose: bool  # it is a whole line without mathematics
