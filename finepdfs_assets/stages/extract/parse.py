"""Parses each page once, for both routing and layout analysis."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pymupdf
from pymupdf import mupdf

from finepdfs_assets.corpus.document import NATIVE_EXTRACTOR, Page
from finepdfs_assets.layout.compose import compose_pages
from finepdfs_assets.layout.geometry import rotate_box
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.stages.extract.actual_text import PageReader
from finepdfs_assets.stages.extract.drawings import read_drawings
from finepdfs_assets.stages.extract.formulas import merge_formulas
from finepdfs_assets.stages.extract.glyph_identity.repair import read_identified_page
from finepdfs_assets.stages.extract.grid_listings import restore_grid_listings
from finepdfs_assets.stages.extract.lines import get_quarter_turns
from finepdfs_assets.stages.extract.oblique import add_oblique_lines
from finepdfs_assets.stages.extract.tags import create_tag_reader
from finepdfs_assets.stages.extract.text_layers import read_text_layers
from finepdfs_assets.stages.extract.textpage import RawLine
from finepdfs_assets.stages.extract.underscores import insert_underscores
from finepdfs_assets.stages.extract.vertical import merge_vertical_lines
from finepdfs_assets.stages.extract.visibility import read_text_page


@dataclass(frozen=True, slots=True)
class ParsedPage:
    """A page, rotated so that most of its text is upright. Glyphs without a Unicode value are U+FFFD."""

    geometry: PageGeometry  # has the visible lines, and the hidden lines if those are the page's text layer
    visible: Sequence[Line]
    hidden: Sequence[Line]  # render mode 3, or fully transparent
    fonts: frozenset[str]
    stroke_count: int
    path_count: int  # stroked or filled
    turns: int = 0  # anticlockwise quarter turns from the unrotated PDF page to the upright page
    has_ocr_layer: bool = False  # its text is that of a scan's existing OCR layer

    @property
    def number(self) -> int:
        return self.geometry.number


@contextmanager
def _disable_gc() -> Iterator[None]:
    """Pause garbage collection. Parsing and layout analysis allocate many objects, and nearly no reference cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _disable_icc() -> Iterator[None]:
    """Skip colour management, which a parse does not need. With `_disable_gc`, this saves a fifth of its time."""
    mupdf.fz_disable_icc()
    try:
        yield
    finally:
        mupdf.fz_enable_icc()


@_disable_gc()
@_disable_icc()
def parse_page(page: pymupdf.Page, read_page: PageReader = read_text_page) -> ParsedPage:
    """Interpret the content of `page` once, and keep what routing and layout analysis need."""
    text_page = read_identified_page(page, read_page)
    insert_underscores(text_page)
    raw_lines = merge_vertical_lines(text_page.list_lines())
    frame = turns, width, height = _find_upright_turns(raw_lines), text_page.width, text_page.height
    if merge_formulas(text_page, raw_lines, frame):
        raw_lines = merge_vertical_lines(text_page.list_lines())
    visible, hidden = read_text_layers(text_page, raw_lines, frame)
    drawings = read_drawings(text_page, text_page.vectors)
    visible = add_oblique_lines(visible, raw_lines, frame)
    if not turns:
        visible = restore_grid_listings(visible, raw_lines, text_page, drawings.rules)
    shapes = [drawings.rules, drawings.curves, text_page.images, drawings.panels]
    if turns:
        shapes = [[rotate_box(box, *frame) for box in boxes] for boxes in shapes]
    if turns % 2:
        width, height = height, width
    rules, curves, images, panels = shapes
    lines, read_tags = _select_text_layer(visible, hidden), create_tag_reader(page, frame)
    return ParsedPage(
        PageGeometry(page.number + 1, width, height, lines, rules, curves, images, panels, read_tags),
        visible,
        hidden,
        fonts=frozenset([line.font for line in visible + hidden]),
        stroke_count=sum([vector["stroked"] for vector in text_page.vectors]),
        path_count=len(text_page.vectors),
        turns=turns,
        has_ocr_layer=text_page.has_ocr_layer,
    )


@_disable_gc()
@_disable_icc()  # for the pages whose tags are read
def extract_page_texts(pages: Sequence[ParsedPage], with_blocks: bool = False) -> list[Page]:
    """Return the Markdown of each of a document's usable `pages`."""
    return compose_pages([page.geometry for page in pages], NATIVE_EXTRACTOR, with_blocks)


def _find_upright_turns(raw_lines: Sequence[RawLine]) -> int:
    """Return the direction, in quarter turns, that has the most characters."""
    if all(raw_line["dir"] == (1, 0) for raw_line in raw_lines):
        return 0
    character_counts = [0, 0, 0, 0]
    for raw_line in raw_lines:
        if (turns := get_quarter_turns(raw_line)) is not None:
            character_counts[turns] += sum(len(span["text"].strip()) for span in raw_line["spans"])
    return character_counts.index(max(character_counts))


def _select_text_layer(visible: list[Line], hidden: list[Line]) -> list[Line]:
    """Include `hidden` if it is most of the text, as on a scan, but without its fonts, which OCR sets arbitrarily."""
    if not hidden or sum(len(line.text) for line in hidden) <= sum(len(line.text) for line in visible):
        return visible
    return visible + [replace(line, size=0.0, font="", bold=False, mono=False) for line in hidden]
