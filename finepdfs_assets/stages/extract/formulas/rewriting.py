"""Replaces the raw lines that hold formulas with raw lines in which each formula is one span."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse, groupby
from operator import attrgetter

from finepdfs_assets.layout.geometry import Box, unrotate_box
from finepdfs_assets.layout.math.atoms import Atom
from finepdfs_assets.layout.math.glyphs import GlyphTable
from finepdfs_assets.layout.math.recognition import Formula, Recognition
from finepdfs_assets.stages.extract.formulas.page_glyphs import DIRECTIONS
from finepdfs_assets.stages.extract.formulas.sources import SourceSpan
from finepdfs_assets.stages.extract.packed_spans import PageFrame
from finepdfs_assets.stages.extract.textpage import RawChar, RawLine, RawSpan
from finepdfs_assets.stages.extract.visibility.strikeouts import MARK

MIN_SPACE_EMS = 0.13
MIN_SPACE_BEFORE_PUNCTUATION_EMS = 0.3  # after a formula, whose last letter may have an italic correction
MAX_LINE_GAP_EMS = 0.8  # as in MuPDF, which starts a new line after a wider gap
MAX_SOURCE_LINE_GAP_EMS = 2  # within one of its lines
MAX_BASELINE_SHIFT_EMS = 0.8
ASCENT_EMS, DESCENT_EMS = 0.8, 0.2
_has_two_letters = re.compile(r"[^\W\d_].*[^\W\d_]").search


@dataclass(slots=True)
class _Piece:
    """A formula, a mark of struck-out text, or a range of the text of one span. Coordinates are of the upright page."""

    x0: float
    x1: float
    baseline: float
    is_struck: bool = False
    source: SourceSpan | None = None
    start: int = 0
    end: int = 0
    formula: Formula | None = None


class LineRewriter:
    """The raw line of a display formula has a `display_box`, on the upright page."""

    def __init__(
        self, spans: Sequence[SourceSpan], glyphs: GlyphTable, frame: PageFrame, recognition: Recognition
    ) -> None:
        self._spans, self._glyphs, self._frame = spans, glyphs, frame
        lengths = [len(span.text) for span in spans]
        self._body_span = spans[lengths.index(max(lengths))].raw_span
        self._has_struck_text = any(map(attrgetter("is_struck"), spans))
        self._replacements: dict[Box, list[RawLine]] = {}
        placed: set[Atom] = set()
        for items in recognition.lines:
            leaves = [item for item in items if isinstance(item, Atom)]
            for item in items:
                if isinstance(item, Formula):
                    leaves += item.leaves
            placed.update(leaves)
            span_indexes = {leaf.source[0] for leaf in leaves if leaf.source}
            for box in {spans[span_index].line_box for span_index in span_indexes}:
                self._replacements.setdefault(box, [])
            self._replacements[spans[min(span_indexes)].line_box] += self._build_lines(items)
        remaining: dict[Box, list[Atom]] = {}
        for atom in filterfalse(placed.__contains__, recognition.atoms):
            if atom.source and (box := spans[atom.source[0]].line_box) in self._replacements:
                remaining.setdefault(box, []).append(atom)
        for box, atoms in remaining.items():
            self._replacements[box] += self._build_lines(atoms)

    def rewrite_lines(self, raw_lines: Sequence[RawLine], selected: Sequence[RawLine]) -> list[RawLine]:
        """Return `raw_lines` with the replacements. The spans of those that are `selected` have `chars`."""
        selected_ids = set(map(id, selected))
        pending = self._replacements.copy()
        rewritten = []
        for raw_line in raw_lines:
            if raw_line["bbox"] not in self._replacements:
                rewritten.append(raw_line)
            else:
                lines = pending.pop(raw_line["bbox"], ())
                rewritten += [self._add_glyphs(line) if id(line) in selected_ids else line for line in lines]
        return rewritten

    def _build_lines(self, items: Sequence[Formula | Atom]) -> Iterator[RawLine]:
        pieces = self._list_pieces(items)
        model = self._find_model(pieces)
        spans: list[RawSpan] = []
        previous, size = pieces[0], 0.0
        for piece in pieces:
            span = self._build_span(piece, model)
            size = max(size, span["size"])
            if spans:
                gap = (piece.x0 - previous.x1) / size
                is_same_span = piece.source and piece.source is previous.source
                max_gap = MAX_SOURCE_LINE_GAP_EMS if is_same_span else MAX_LINE_GAP_EMS
                is_level = abs(piece.baseline - previous.baseline) < MAX_BASELINE_SHIFT_EMS * size
                if not (is_level and -MAX_SOURCE_LINE_GAP_EMS < gap < max_gap):
                    yield self._build_line(spans)
                    spans = []
                elif gap > MIN_SPACE_EMS:
                    is_punctuation = previous.formula and span["text"][0] in ".,;:)]-’"
                    spans[-1]["text"] += " " * (not is_punctuation or gap > MIN_SPACE_BEFORE_PUNCTUATION_EMS)
            spans.append(span)
            previous = piece
        raw_line = self._build_line(spans)
        if previous.formula and previous.formula.is_display and not previous.is_struck:
            raw_line["display_box"] = previous.formula.box
        yield raw_line

    def _list_pieces(self, items: Sequence[Formula | Atom]) -> list[_Piece]:
        pieces: list[_Piece] = []
        for item in items:
            if isinstance(item, Formula):
                is_struck = self._has_struck_text and self._is_struck(item)
                pieces.append(_Piece(item.box[0], item.box[2], item.baseline, is_struck, None, 0, 0, item))
            elif item.source:
                span_index, start, end = item.source
                source = self._spans[span_index]
                last = pieces[-1] if pieces and pieces[-1].source is source else None
                if last and last.end <= start and not source.text[last.end : start].strip():
                    last.end, last.x1 = end, max(last.x1, item.x1)
                else:
                    pieces.append(_Piece(item.x0, item.x1, item.baseline, source.is_struck, source, start, end))
        return pieces

    def _is_struck(self, formula: Formula) -> bool:
        """Return whether at least half of the glyphs on the baseline of `formula` are struck out."""
        level = [leaf for leaf in formula.leaves if abs(leaf.baseline - formula.baseline) < 1] or formula.leaves
        return 2 * sum(self._spans[leaf.source[0]].is_struck for leaf in level if leaf.source) >= len(level)

    def _find_model(self, pieces: Sequence[_Piece]) -> RawSpan:
        """Return the span whose font and colour the formulas among `pieces` get."""
        prose = [piece.source for piece in pieces if piece.source]
        lengths = [len(source.text) for source in prose]
        longest = prose[lengths.index(max(lengths))] if prose else None
        return longest.raw_span if longest and _has_two_letters(longest.text, 0, 20) else self._body_span

    def _build_span(self, piece: _Piece, model: RawSpan) -> RawSpan:
        if source := piece.source:
            span = source.raw_span.copy()
            span["text"] = source.text[piece.start : piece.end]
        else:
            span = model.copy()
            span["text"], span["size"] = (
                (piece.formula.text, piece.formula.size) if piece.formula else (MARK, model["size"])
            )
        span.pop("start", None)  # its text is no longer a range of the page's glyphs
        span["piece"] = piece
        span["bbox"], span["origin"] = self._locate_text(piece.x0, piece.x1, piece.baseline, span["size"])
        return span

    def _mark_struck_text(self, spans: Sequence[RawSpan]) -> list[RawSpan]:
        """Return `spans` with a mark before and after each run of those that are struck out."""
        marked: list[RawSpan] = []
        for is_struck, group in groupby(spans, lambda span: span["piece"].is_struck):
            run = list(group)
            if is_struck:
                first, last = run[0]["piece"], run[-1]["piece"]
                opening = self._build_span(_Piece(first.x0, first.x0, first.baseline), run[0])
                closing = self._build_span(_Piece(last.x1, last.x1, last.baseline), run[-1])
                if run[-1]["text"].endswith(" "):
                    run[-1]["text"], closing["text"] = run[-1]["text"][:-1], MARK + " "
                run = [opening, *run, closing]
            marked += run
        return marked

    def _locate_text(self, x0: float, x1: float, baseline: float, size: float) -> tuple[Box, tuple[float, float]]:
        """Return the box and the origin on the unrotated page."""
        box = x0, baseline - ASCENT_EMS * size, x1, baseline + DESCENT_EMS * size
        if not self._frame[0]:
            return box, (x0, baseline)
        return unrotate_box(box, *self._frame), unrotate_box((x0, baseline) * 2, *self._frame)[:2]

    def _build_line(self, spans: list[RawSpan]) -> RawLine:
        spans = self._mark_struck_text(spans) if self._has_struck_text else spans
        lefts, tops, rights, bottoms = zip(*[span["bbox"] for span in spans], strict=True)
        box = min(lefts), min(tops), max(rights), max(bottoms)
        return {"spans": spans, "bbox": box, "dir": DIRECTIONS[self._frame[0]], "wmode": 0}

    def _add_glyphs(self, raw_line: RawLine) -> RawLine:
        spans = raw_line["spans"]
        ends = [span["piece"].x0 for span in spans[1:]] + [spans[-1]["piece"].x1]
        spans = [span | {"chars": self._list_glyphs(span, end)} for span, end in zip(spans, ends, strict=True)]
        return raw_line | {"spans": spans}

    def _list_glyphs(self, span: RawSpan, end_x: float) -> list[RawChar]:
        """Return the glyphs of prose, or equal cells for the characters of a formula. A last space reaches `end_x`."""
        piece: _Piece = span["piece"]
        text = span["text"]
        if source := piece.source:
            indexes = [index for index, char in enumerate(text, source.start + piece.start) if not char.isspace()]
            extents = [(self._glyphs.lefts[index], self._glyphs.rights[index]) for index in indexes]
        else:
            count = len(text.rstrip())
            advance = (piece.x1 - piece.x0) / count
            extents = [(piece.x0 + index * advance, piece.x0 + (index + 1) * advance) for index in range(count)]
        extents.append((end_x, end_x))
        chars, index = [], 0
        for char in text:
            x0, x1 = (extents[index - 1][1], extents[index][0]) if char.isspace() else extents[index]
            index += not char.isspace()
            box, origin = self._locate_text(x0, max(x0, x1), piece.baseline, span["size"])
            chars.append({"c": char, "bbox": box, "origin": origin, "synthetic": char.isspace()})
        return chars
