"""The glyphs of some of a page's lines as columns, on which repairs run for all of those lines at once."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from re import Match

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.geometry import rotate_box
from finepdfs_assets.layout.math.markup import FORMULA_START
from finepdfs_assets.layout.page import Line
from finepdfs_assets.stages.extract.lines import get_quarter_turns
from finepdfs_assets.stages.extract.packed_spans import PageFrame
from finepdfs_assets.stages.extract.textpage import GlyphTable, RawChar, RawLine, RawSpan

type Indices = NDArray[np.intp]
type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]

SEPARATOR = "\n"
ZERO_WIDTH_POINTS = 0.01
POSITION_TOLERANCE_POINTS = 0.3


class LineGlyphs:
    """The glyphs of `raw_lines`, each of which has a `glyph_range` in `table`, or spans with `chars`.

    Each line is followed by an entry that is no glyph. In `text`, that entry and the glyphs of formulas are
    `SEPARATOR`, so a pattern matches within one segment of prose, at the index of its glyph.
    """

    def __init__(
        self, raw_lines: Sequence[RawLine], lines: Sequence[Line | None], table: GlyphTable, frame: PageFrame
    ) -> None:
        self.raw_lines, self.lines = raw_lines, lines  # a blank or diagonal line is None
        first_indices, line_texts, prose_texts = [], [], []
        chars: list[RawChar] = []  # numbered after the glyphs of `table`
        for raw_line in raw_lines:
            if glyph_range := raw_line.get("glyph_range"):
                first_indices.append(glyph_range[0])
                line_texts.append(table.text[glyph_range[0] : glyph_range[1]])
                prose_texts.append(line_texts[-1])
            else:
                first_indices.append(len(table.text) + len(chars))
                chars += [char for span in raw_line["spans"] for char in span["chars"]]
                line_texts.append("".join(map(_join_chars, raw_line["spans"])))
                prose_texts.append("".join(map(_mask_formula, raw_line["spans"])))
        self.text = SEPARATOR.join(prose_texts) + SEPARATOR
        self.source_text = SEPARATOR.join(line_texts) + SEPARATOR  # with its formulas
        self.texts = list(self.source_text)  # of each glyph, which repairs change
        self.word_starts: set[int] = set()  # the glyphs before which repairs insert a space
        self.edited_indices: set[int] = set()  # of the glyphs whose entry in `texts` was changed
        lengths = np.array([len(text) + 1 for text in line_texts])
        self.bounds = [0, *accumulate(lengths.tolist())]  # of the lines, with their separators
        self.separator_indices = lengths.cumsum() - 1
        self.line_indices = np.arange(len(lengths)).repeat(lengths)
        self.sizes = np.array([line.size if line else 0.0 for line in lines]).repeat(lengths)
        indices = expand_ranges(np.array(first_indices), lengths)
        boxes, origins, is_synthetic = (column.take(indices, -1, mode="clip") for column in _join_columns(table, chars))
        self.is_synthetic: Mask = is_synthetic  # a space that MuPDF inserted
        self.is_synthetic[self.separator_indices] = False
        self.turns = [0 if line["dir"] == (1, 0) else get_quarter_turns(line) or 0 for line in raw_lines]
        # The edges and the baseline of each glyph, on the page that is rotated so that its line is upright.
        self.starts, self.ends, self.baselines = positions = np.array([boxes[0], boxes[2], origins[1]], np.float64)
        for turns in set(self.turns) - {0}:
            x0, _, x1, _ = rotate_box(tuple(boxes.astype(np.float64)), turns, *frame[1:])
            baselines = rotate_box(tuple(origins.astype(np.float64)) * 2, turns, *frame[1:])[1]
            np.copyto(positions, [x0, x1, baselines], where=np.equal(self.turns, turns).repeat(lengths))

    def get_extent(self, index: int) -> tuple[float, float]:
        return self.starts.item(index), self.ends.item(index)

    def set_text(self, index: int, text: str) -> None:
        self.texts[index] = text
        self.edited_indices.add(index)

    def find_segments(self, search: Callable[[str, int], Match[str] | None]) -> Iterator[range]:
        """Yield the glyph indices of each segment of prose in which `search` finds a match."""
        end = 0
        while match := search(self.text, end):
            end = self.text.index(SEPARATOR, match.start())
            yield range(self.text.rfind(SEPARATOR, 0, match.start()) + 1, end)

    def list_span_ranges(self, line_index: int) -> list[range]:
        """Return the glyph indices of each span of a line."""
        lengths = [len(span["chars" if "chars" in span else "text"]) for span in self.raw_lines[line_index]["spans"]]
        bounds = [*accumulate(lengths, initial=self.bounds[line_index])]
        return [range(start, end) for start, end in pairwise(bounds)]


def expand_ranges(starts: Indices, lengths: Indices) -> Indices:
    """Return the concatenated ranges that have these `starts` and `lengths`."""
    ends = lengths.cumsum()
    return (starts - ends + lengths).repeat(lengths) + np.arange(ends[-1])


def encode_code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def is_formula_span(span: RawSpan) -> bool:
    """Return whether `span`, which has `chars`, holds the LaTeX of a formula."""
    return any(char["c"] == FORMULA_START for char in span["chars"][:2])


def _join_chars(span: RawSpan) -> str:
    return "".join([char["c"] for char in span["chars"]])


def _mask_formula(span: RawSpan) -> str:
    return SEPARATOR * len(span["chars"]) if is_formula_span(span) else _join_chars(span)


def _join_columns(table: GlyphTable, chars: Sequence[RawChar]) -> list[NDArray]:
    """Return the boxes, the origins and the synthetic flags of `table`, followed by those of `chars`."""
    columns: dict[str, NDArray] = {"bbox": table.boxes, "origin": table.origins, "synthetic": table.is_synthetic}
    return [
        np.concatenate([column, np.array([char[key] for char in chars]).T], -1) if chars else column
        for key, column in columns.items()
    ]
