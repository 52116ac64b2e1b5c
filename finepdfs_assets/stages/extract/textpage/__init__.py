"""Interprets a page with MuPDF, and holds its lines of text, its vectors and its images."""

import marshal
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np
import pymupdf
from numpy.typing import NDArray
from pymupdf import mupdf

from finepdfs_assets.layout.geometry import Box, merge_boxes
from finepdfs_assets.stages.extract.annotations import Annotations, measure_unrotated_page, read_annotations
from finepdfs_assets.stages.extract.textpage.glyph_table import GlyphTable, RawChar, find_overlaps, list_tuples
from finepdfs_assets.stages.extract.textpage.native import copy_native_text
from finepdfs_assets.stages.extract.textpage.raw_lines import LineBuilder, RawLine, RawSpan

__all__ = ["PAINTED_FLAGS", "GlyphTable", "RawChar", "RawLine", "RawSpan", "RawVector", "TextPage", "list_glyph_lines"]

LineRewrite = Callable[[Sequence[RawLine], Sequence[RawLine]], list[RawLine]]  # takes all lines and the selected ones
RawVector = dict[str, Any]

FLAGS = pymupdf.TEXT_CLIP | pymupdf.TEXT_COLLECT_VECTORS | pymupdf.TEXT_LAZY_VECTORS | pymupdf.TEXT_PRESERVE_IMAGES
PAINTED_FLAGS = mupdf.FZ_STEXT_FILLED | mupdf.FZ_STEXT_STROKED  # in a span's `char_flags`
MAX_INTERRUPTING_VECTORS = 40  # of one line, that are searched
CLIP_PAGE_WIDTHS = 1.5  # so that a line that starts on the page is read to its end

_get_content = itemgetter("text", "alpha")


class TextPage:
    """The result of interpreting a page's content once, in the coordinates of the unrotated page.

    It holds hidden text too: `visibility.read_text_page` returns one without. A block's number is its position in
    drawing order, except that a vector inside a block of text is numbered after that block.
    """

    def __init__(self, page: pymupdf.Page, actual_text: bool = True) -> None:
        flags = FLAGS if actual_text else FLAGS | pymupdf.TEXT_IGNORE_ACTUALTEXT
        self.width, self.height, derotation = measure_unrotated_page(page)
        self.page = page
        self.annotations = read_annotations(page)
        self.has_ocr_layer = False  # its text lies over or under an image that shows the same text
        self.rewrite_lines: LineRewrite | None = None  # applied to each list of lines
        area = 0, 0, CLIP_PAGE_WIDTHS * self.width, self.height
        self._native = native = copy_native_text(_interpret_page(page, self.annotations, derotation, area, flags))
        self.glyphs = GlyphTable(native, area)
        self._line_builder = LineBuilder(native, self.glyphs)
        self.block_lines = self._line_builder.build_blocks()
        self.vectors = _list_vectors(native.blocks, area)
        images = _list_images(native.blocks, self.width)
        self.images, self.image_numbers = [*images.values()], [*images]
        self._block_count = len(native.blocks)
        self._edited_lines: dict[int, bytes] = {}  # marshalled, so that each reader gets a copy

    @cached_property
    def paths(self) -> list[dict[str, Any]]:
        """The segments and line widths of the vector graphics, which cost a second interpretation."""
        return self.page.get_cdrawings()

    def count_earlier_glyphs(self, number: int, line: RawLine) -> int:
        """Return an index in `glyphs` from which on `line` was drawn after the later block `number`.

        MuPDF lists a vector after the line that it interrupts, but allocates it between two of its characters.
        """
        start, end = line["glyph_range"]
        blocks, addresses = self._native.blocks, self._native.block_addresses
        if self.glyphs.bidi_levels[start:end].any():  # such characters are reordered
            return int(end)
        indices = dict(zip(self.glyphs.addresses[start:end].tolist(), count(start)))
        for later in range(number, min(number + MAX_INTERRUPTING_VECTORS, len(blocks))):
            if blocks["type"][later] != mupdf.FZ_STEXT_BLOCK_VECTOR:
                break
            if (index := indices.get(int(addresses[later]) - self._native.chars.itemsize)) is not None:
                return index + 1
            if (index := indices.get(int(addresses[later]) + blocks.itemsize)) is not None:
                return index
        return int(end)

    def list_lines(self) -> list[RawLine]:
        """Return the lines in drawing order. Each span has a `text`."""
        lines = [line for block in self.block_lines.values() for line in block if line["bbox"][0] < self.width]
        return self.rewrite_lines(lines, ()) if self.rewrite_lines else lines

    def list_lines_with_glyphs(self, selected: Sequence[RawLine]) -> list[RawLine]:
        """Return all lines. In each block that has a line in `selected`, the spans have `chars` instead of `text`."""
        glyph_lines = self._read_block_glyphs(selected)
        lines = [line for number, block in self.block_lines.items() for line in glyph_lines.get(number, block)]
        lines = [line for line in lines if line["bbox"][0] < self.width]
        return self.rewrite_lines(lines, selected) if self.rewrite_lines else lines

    @contextmanager
    def edit_lines(self, selected: Sequence[RawLine]) -> Iterator[list[RawLine]]:
        """Yield the lines, with glyphs, of each block that has a line in `selected`.

        A block is replaced if the text or the alpha of a span changes.
        """
        glyph_lines = self._read_block_glyphs(selected)
        yield [line for lines in glyph_lines.values() for line in lines]
        for number, lines in glyph_lines.items():
            spans = [_join_glyphs(span) for line in lines for span in line["spans"]]
            old_spans = [span for line in self.block_lines[number] for span in line["spans"]]
            if [*map(_get_content, spans)] != [*map(_get_content, old_spans)]:
                self._store_block(number, lines)

    def read_glyph_lines(self, selected: Sequence[RawLine]) -> list[RawLine]:
        """Return a copy of the lines, with glyphs, of each block that has a line in `selected`."""
        return [line for lines in self._read_block_glyphs(selected).values() for line in lines]

    def append_line(self, line: RawLine) -> None:
        """Add `line`, which has glyphs, as the last block."""
        self._store_block(self._block_count, [line])
        self._block_count += 1

    def remove_graphics(self, boxes: Container[Box]) -> None:
        """Remove the vectors and the images that have these `boxes`."""
        self.vectors = [vector for vector in self.vectors if vector["bbox"] not in boxes]
        images = {number: box for number, box in zip(self.image_numbers, self.images, strict=True) if box not in boxes}
        self.images, self.image_numbers = [*images.values()], [*images]

    def _store_block(self, number: int, lines: Sequence[RawLine]) -> None:
        lines = [line for line in lines if _update_boxes(line)]
        self._edited_lines[number] = marshal.dumps(lines, 2)
        self.block_lines[number] = [line | {"spans": [*map(_join_glyphs, line["spans"])]} for line in lines]

    def _read_block_glyphs(self, selected: Sequence[RawLine]) -> dict[int, list[RawLine]]:
        """Return new lines with glyphs, by block number, for each block that has a line in `selected`."""
        selected_ids = set(map(id, selected))
        return {
            number: marshal.loads(self._edited_lines[number])
            if number in self._edited_lines
            else self._line_builder.build_glyph_lines(number)
            for number, lines in self.block_lines.items()
            if not selected_ids.isdisjoint(map(id, lines))
        }


def list_glyph_lines(native_page: mupdf.FzStextPage, area: Box) -> list[RawLine]:
    """Return the lines in `area`, with `chars`. Unlike `extractRAWDICT`, this accepts invalid code points."""
    native = copy_native_text(native_page)
    builder = LineBuilder(native, GlyphTable(native, area))
    return [line for number in builder.build_blocks() for line in builder.build_glyph_lines(number)]


def _list_vectors(blocks: NDArray[np.void], area: Box) -> list[RawVector]:
    boxes = blocks["bbox"].T
    [numbers] = ((blocks["type"] == mupdf.FZ_STEXT_BLOCK_VECTOR) & find_overlaps(boxes, area)).nonzero()
    flags, colours = blocks["flags"][numbers], blocks["argb"][numbers]
    return [
        {"number": number, "bbox": box, "stroked": is_stroked, "isrect": is_rectangle, "color": colour, "alpha": alpha}
        for number, box, is_stroked, is_rectangle, colour, alpha in zip(
            numbers.tolist(),
            list_tuples(boxes[:, numbers]),
            (flags & mupdf.FZ_STEXT_VECTOR_IS_STROKED > 0).tolist(),
            (flags & mupdf.FZ_STEXT_VECTOR_IS_RECTANGLE > 0).tolist(),
            (colours & 0xFFFFFF).tolist(),
            (colours >> 24).tolist(),
            strict=True,
        )
    ]


def _list_images(blocks: NDArray[np.void], page_width: float) -> dict[int, Box]:
    """Return the box of each image by its block number."""
    [numbers] = (blocks["type"] == mupdf.FZ_STEXT_BLOCK_IMAGE).nonzero()
    return {
        number: (x0, y0, min(x1, page_width), y1)
        for number, (x0, y0, x1, y1) in zip(numbers.tolist(), blocks["bbox"][numbers].tolist(), strict=True)
        if x0 < page_width
    }


def _interpret_page(
    page: pymupdf.Page, annotations: Annotations, matrix: mupdf.FzMatrix, clip: Box, flags: int
) -> mupdf.FzStextPage:
    """Run the content of `page`, and those of its `annotations` whose text belongs to the document."""
    native_page, cookie = mupdf.FzStextPage(mupdf.FzRect(*clip)), mupdf.FzCookie()
    device = mupdf.fz_new_stext_device(native_page, mupdf.FzStextOptions(flags))
    mupdf.fz_run_page_contents(page.this, device, matrix, cookie)
    for annotation in annotations.included:
        mupdf.pdf_run_annot(annotation, device, matrix, cookie)
    mupdf.fz_close_device(device)
    return native_page


def _update_boxes(line: RawLine) -> bool:
    """Remove the empty spans of `line`, and fit its boxes to its glyphs. Return whether it has any."""
    line["spans"] = spans = [span for span in line["spans"] if span["chars"]]
    for span in spans:
        span["bbox"], span["origin"] = merge_boxes([char["bbox"] for char in span["chars"]]), span["chars"][0]["origin"]
    if spans:
        line["bbox"] = merge_boxes([span["bbox"] for span in spans])
    return bool(spans)


def _join_glyphs(span: RawSpan) -> RawSpan:
    """Return a copy of `span` with `text` instead of `chars`."""
    span = span.copy()
    span["text"] = "".join([char["c"] for char in span.pop("chars")])
    return span
