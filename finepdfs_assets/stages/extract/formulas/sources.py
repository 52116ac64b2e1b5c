"""Turns a page's raw lines into the spans that the formula parser reads."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.math.alphabets import UPRIGHT
from finepdfs_assets.layout.math.atoms import Bar
from finepdfs_assets.layout.math.glyphs import GlyphSpan
from finepdfs_assets.stages.extract.formulas.page_glyphs import MARKS, PageGlyphs
from finepdfs_assets.stages.extract.formulas.screening import get_span_style
from finepdfs_assets.stages.extract.textpage import PAINTED_FLAGS, RawLine, RawSpan, TextPage
from finepdfs_assets.stages.extract.visibility.strikeouts import MARK as STRIKE_MARK

MIN_SIZE_POINTS = 1


@dataclass(slots=True)
class SourceSpan(GlyphSpan):
    raw_span: RawSpan
    line_box: Box  # identifies its raw line, also when that line is read again with glyphs
    is_struck: bool = False


def list_source_spans(
    text_page: TextPage, raw_lines: Sequence[RawLine], bars: Sequence[Bar], glyphs: PageGlyphs
) -> list[SourceSpan]:
    """Return the painted spans of `raw_lines`. Those that were edited have their glyphs appended to `glyphs`."""
    edited_spans = _read_edited_spans(text_page, raw_lines, glyphs)
    omitted_marks = _find_omitted_marks(text_page)
    bar_ys = sorted([bar.y for bar in bars])
    sources: list[SourceSpan] = []
    for position, raw_line in enumerate(raw_lines):
        line_box, spans = raw_line["bbox"], edited_spans.get(id(raw_line)) or raw_line["spans"]
        if omitted_marks and (mark := omitted_marks.get(spans[0]["origin"])):
            spans = [spans[0] | mark, *spans]
        is_prose = len(spans) == 1 and _is_isolated_prose(raw_lines, position, bar_ys)
        line_sources = [
            SourceSpan(text, get_span_style(span["font"], span["flags"]), size, span["start"], is_prose, span, line_box)
            for span in spans
            if (text := span["text"]).strip()
            and span["alpha"]
            and span["char_flags"] & PAINTED_FLAGS
            and (size := span["size"]) > MIN_SIZE_POINTS
        ]
        sources += _split_at_strike_marks(line_sources) if id(raw_line) in edited_spans else line_sources
    return sources


def _read_edited_spans(
    text_page: TextPage, raw_lines: Sequence[RawLine], glyphs: PageGlyphs
) -> dict[int, list[RawSpan]]:
    """Return, by the `id` of each edited line, its spans with a `start` in `glyphs`."""
    if not (edited := {id(raw_line): raw_line for raw_line in raw_lines if "glyph_range" not in raw_line}):
        return {}
    copies = zip(text_page.list_lines(), text_page.list_lines_with_glyphs([*edited.values()]), strict=True)
    return {
        id(raw_line): [
            span | {"start": glyphs.append_chars(glyph_span["chars"])}
            for span, glyph_span in zip(raw_line["spans"], copy["spans"], strict=True)
        ]
        for raw_line, copy in copies
        if id(raw_line) in edited
    }


def _find_omitted_marks(text_page: TextPage) -> dict[tuple[float, float], RawSpan]:
    """Return the fields of a span for the combining marks that no raw line has, by the origin of the next glyph.

    A raw line omits a last span without width, which would turn `≠` into `=`.
    """
    table = text_page.glyphs
    if table.text.isascii() or not (matches := [*MARKS.finditer(table.text, 0, len(table.text) - 1)]):
        return {}
    listed_ends = {raw_line["glyph_range"][1] for raw_line in text_page.list_lines() if "glyph_range" in raw_line}
    unlisted_ends = set(table.line_bounds.tolist()) - listed_ends
    marks = {}
    for start, end in [match.span() for match in matches if match.end() in unlisted_ends]:
        font, flags = table.typefaces[table.typeface_indices[start]]
        fields = {"text": table.text[start:end], "start": start, "font": font, "flags": flags}
        marks[*table.origins[:, end].tolist()] = fields | {"size": table.sizes.item(start)}
    return marks


def _split_at_strike_marks(spans: Sequence[SourceSpan]) -> Iterator[SourceSpan]:
    """Yield the `spans` of a line without the marks of struck-out text, which are not glyphs of the page."""
    if sum([span.text.count(STRIKE_MARK) for span in spans]) % 2:
        yield from spans
        return
    is_struck = False
    for span in spans:
        start = span.start
        for index, text in enumerate(span.text.split(STRIKE_MARK)):
            is_struck ^= bool(index)
            if text.strip():
                yield replace(
                    span, text=text, start=start, is_prose=span.is_prose and text == span.text, is_struck=is_struck
                )
            start += len(text) + len(STRIKE_MARK)


_PROSE_CHARACTER = r"[!-*,-;?-\[\]-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u2010-\u201f]"
_is_plain_prose = re.compile(rf"(?=[^\W\d])(?:{_PROSE_CHARACTER}++ ?+){{5,}}+").fullmatch


def _is_isolated_prose(raw_lines: Sequence[RawLine], position: int, bar_ys: Sequence[float]) -> bool:
    """Return whether the only span of a line is prose that has no bar or other line beside it."""
    (_, top, _, bottom), (span,) = raw_lines[position]["bbox"], raw_lines[position]["spans"]
    style = get_span_style(span["font"], span["flags"])
    if style.has_symbols or style.alphabet != UPRIGHT or "  " in span["text"] or not _is_plain_prose(span["text"]):
        return False
    margin = span["size"] / 4
    if bisect_left(bar_ys, top) != bisect_left(bar_ys, bottom + margin):
        return False
    neighbours = [*raw_lines[max(0, position - 1) : position], *raw_lines[position + 1 : position + 2]]
    return not [line for line in neighbours if line["bbox"][1] < bottom - margin and top + margin < line["bbox"][3]]
