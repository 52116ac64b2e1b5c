"""Rendering of a Docling document as page texts, with PyMuPDF's table finder children the table regions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pymupdf
from docling_core.types.doc import (
    CodeItem,
    ContentLayer,
    DocItem,
    DocItemLabel,
    DoclingDocument,
    FloatingItem,
    NodeItem,
    PictureItem,
    TableItem,
    TextItem,
)

from finepdfs_assets.formats.markdown import format_code_block
from finepdfs_assets.layout.compose import compose_pages
from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.joining import LineJoiner
from finepdfs_assets.layout.page import Line, select_lines_in_box
from finepdfs_assets.layout.rows import cut_line_at
from finepdfs_assets.layout.scripts import is_mostly_right_to_left
from finepdfs_assets.layout.tables import build_table, render_table
from finepdfs_assets.stages.extract.docling.backend import PyMuPdfPage

MARKDOWN_PREFIXES = {DocItemLabel.TITLE: "# ", DocItemLabel.SECTION_HEADER: "## ", DocItemLabel.LIST_ITEM: "- "}
MIN_LETTER_FRACTION = 0.8  # of the text in a picture; with fewer letters, it is the labels of a chart
TABLE_PADDING_POINTS = 4  # around a region, to include the table's frame
MIN_SPLIT_INSET_POINTS = 2  # a line is split only at cell borders this far children it


def render_pages(document: DoclingDocument, pages: Mapping[int, PyMuPdfPage], joiner: LineJoiner) -> dict[int, str]:
    """Return the text of each page, by number. A paragraph that spans pages belongs to the first of them."""
    block_texts: defaultdict[int, list[str]] = defaultdict(list)
    for item in _iter_body_items(document.body, document):
        page = pages[item.prov[0].page_no]
        if isinstance(item, TableItem):
            text = _render_table_region(page, page.to_box(item.prov[0].bbox), joiner)
        elif isinstance(item, PictureItem):
            text = _render_picture(item, document)
        elif isinstance(item, CodeItem):
            text = format_code_block(item.text)
        else:
            text = _render_text(item) if isinstance(item, TextItem) else ""
        if text:
            block_texts[page.page_no].append(text)
    return {number: "\n\n".join(block_texts[number]) for number in pages}


def _iter_body_items(node: NodeItem, document: DoclingDocument) -> Iterator[DocItem]:
    """Yield the body items in reading order. Of a table's or picture's children, yield only captions and notes."""
    if isinstance(node, DocItem) and node.prov and node.content_layer is ContentLayer.BODY:
        yield node
    for child in [*node.captions, *node.footnotes] if isinstance(node, FloatingItem) else node.children:
        yield from _iter_body_items(child.resolve(document), document)


def _render_text(item: TextItem) -> str:
    marker = getattr(item, "marker", "")
    prefix = f"{marker} " if any(map(str.isalnum, marker)) else MARKDOWN_PREFIXES.get(item.label, "")
    return prefix + text if (text := item.text or item.orig) else ""


def _render_picture(item: PictureItem, document: DoclingDocument) -> str:
    children = (child.resolve(document) for child in item.children if child not in (*item.captions, *item.footnotes))
    text = " ".join(child.text for child in children if isinstance(child, TextItem))
    return text if sum(map(str.isalpha, text)) >= MIN_LETTER_FRACTION * len(text) else ""


def _render_table_region(page: PyMuPdfPage, box: Box, joiner: LineJoiner) -> str:
    """Render the grid that PyMuPDF finds from rules. If that omits any text, use the native engine on the region."""
    lines = select_lines_in_box(page.geometry.lines, box)
    pymupdf.no_recommend_layout()
    clip = pymupdf.Rect(box) + pymupdf.Rect(
        -TABLE_PADDING_POINTS, -TABLE_PADDING_POINTS, TABLE_PADDING_POINTS, TABLE_PADDING_POINTS
    )
    for table in page.page.find_tables(clip=clip, strategy="lines", use_layout=False).tables:
        parts = _split_at_borders(lines, sorted({cell[0] for cell in table.cells})[1:])
        records = [_assign_cells(parts, row.cells) for row in table.rows]
        if parts and sum(len(cell) for record in records for cell in record.values()) == len(parts):
            right_to_left = is_mostly_right_to_left(" ".join(line.text for line in lines))
            return render_table(build_table(box, records, joiner, right_to_left))
    return compose_pages([replace(page.geometry, lines=lines, images=())], "")[0].text


def _split_at_borders(lines: Sequence[Line], border_xs: Sequence[float]) -> list[Line]:
    parts = []
    for line in lines:
        left, right = line.x0 + MIN_SPLIT_INSET_POINTS, line.x1 - MIN_SPLIT_INSET_POINTS
        parts += cut_line_at(line, [x for x in border_xs if left < x < right], line.size)
    return parts


def _assign_cells(lines: Sequence[Line], cell_boxes: Sequence[Box | None]) -> dict[int, list[Line]]:
    """Return the `lines` in each non-empty cell of a row, by column index."""
    return {column: cell for column, box in enumerate(cell_boxes) if box and (cell := select_lines_in_box(lines, box))}
