"""The layout pipeline: lines → rows → tables and figures → regions in reading order → paragraphs → labelled blocks.

At each step geometry proposes candidates, and a model decides about all those of the document at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from finepdfs_assets.layout.blocks import Block, Label, PageLayout
from finepdfs_assets.layout.classifier import Classifier, predict_probabilities
from finepdfs_assets.layout.continuation import merge_continuations
from finepdfs_assets.layout.figures import Figure, IllustratedPage, find_figures
from finepdfs_assets.layout.flow import order_regions
from finepdfs_assets.layout.font_sizes import infer_font_sizes
from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.headers_footers import PageRows, split_margins
from finepdfs_assets.layout.joining import LineJoiner
from finepdfs_assets.layout.labelling import label_body, label_figure, label_line_numbers, label_margin_row
from finepdfs_assets.layout.lists import add_drawn_bullets, assign_list_levels
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.paragraph import FlowRegion, Paragraph
from finepdfs_assets.layout.roles import assign_labels
from finepdfs_assets.layout.rotated_text import split_rotated_text
from finepdfs_assets.layout.rows import Row, deduplicate_row, group_rows
from finepdfs_assets.layout.scripts import is_mostly_right_to_left
from finepdfs_assets.layout.segmentation import split_paragraphs
from finepdfs_assets.layout.shapes import cluster_shapes
from finepdfs_assets.layout.signals.line_pairs import LinePairs
from finepdfs_assets.layout.signals.line_table import LineTable
from finepdfs_assets.layout.signals.paragraphs import compute_paragraph_signals
from finepdfs_assets.layout.slides import find_repeated_slides
from finepdfs_assets.layout.style import DocumentStyle, mark_monospaced_lines, measure_style
from finepdfs_assets.layout.tables import PageText, detect_document_tables
from finepdfs_assets.layout.tables.table import Table
from finepdfs_assets.layout.tag_evidence import TagEvidence


@dataclass(slots=True)
class _Page:
    """A page during the analysis. Each step moves lines out of `rows` and `rotated_lines`."""

    index: int
    geometry: PageGeometry
    rows: list[Row]
    rotated_lines: list[Line]
    right_to_left: bool = False
    tables: list[Table] = field(default_factory=list)
    chart_boxes: list[Box] = field(default_factory=list)
    shape_boxes: list[Box] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    stamps: list[Line] = field(default_factory=list)
    regions: list[FlowRegion] = field(default_factory=list)
    paragraphs: list[Paragraph] = field(default_factory=list)


def analyze_layout(geometries: Sequence[PageGeometry], classify: Classifier | None = None) -> list[PageLayout]:
    """Return the layout of each page of one document, in the order of `geometries`.

    `classify` replaces the bundled models and the evidence of tags.
    """
    classify = classify or TagEvidence(geometries, predict_probabilities)
    page_lines = mark_monospaced_lines([infer_font_sizes(geometry) for geometry in geometries])
    style = measure_style(page_lines)
    joiner = LineJoiner(page_lines)
    upright_rows = [_build_rows([line for line in lines if not (line.turns or line.skew)]) for lines in page_lines]
    page_rows = split_margins(geometries, upright_rows, style, classify)
    pages = [
        _Page(index, geometry, rows.body, [line for line in lines if line.turns or line.skew])
        for index, (geometry, rows, lines) in enumerate(zip(geometries, page_rows, page_lines, strict=True))
    ]
    repeated = find_repeated_slides(geometries, [page.rows + [[line] for line in page.rotated_lines] for page in pages])
    _split_tables(pages, joiner)
    _split_figures(pages, style, classify)
    for page in pages:
        _order_page(page, style)
        if page.rotated_lines:
            _add_rotated_text(page, style, joiner)
    _find_paragraphs(pages, repeated, style, classify)
    return [
        _assemble_page(page, rows, page.index in repeated, style, joiner)
        for page, rows in zip(pages, page_rows, strict=True)
    ]


def _build_rows(lines: Sequence[Line]) -> list[Row]:
    return [deduplicate_row(row) if len(row) > 1 else row for row in group_rows(lines)]


def _split_tables(pages: Sequence[_Page], joiner: LineJoiner) -> None:
    texts = []
    for page in pages:
        page.right_to_left = is_mostly_right_to_left("".join([line.text for row in page.rows for line in row]))
        turned = [line for line in page.rotated_lines if not line.skew]
        texts.append(PageText(page.geometry, page.rows, turned, page.right_to_left))
    for page, detection in zip(pages, detect_document_tables(texts, joiner), strict=True):
        page.tables, page.chart_boxes, page.rows = detection.tables, detection.chart_boxes, detection.remaining_rows
        page.rotated_lines = detection.remaining_rotated_lines + [line for line in page.rotated_lines if line.skew]


def _split_figures(pages: Sequence[_Page], style: DocumentStyle, classify: Classifier) -> None:
    illustrated = []
    for page in pages:
        lines = [line for row in page.rows for line in row] + page.rotated_lines
        clusters = cluster_shapes(page.geometry, page.chart_boxes, lines)
        page.shape_boxes = [cluster.box for cluster in clusters]
        illustrated.append(IllustratedPage(page.geometry, lines, clusters))
    for page, figures in zip(pages, find_figures(illustrated, style, classify), strict=True):
        if labels := {line for figure in figures for line in figure.labels}:
            page.figures = figures
            page.rows = [kept for row in page.rows if (kept := [line for line in row if line not in labels])]
            page.rotated_lines = [line for line in page.rotated_lines if line not in labels]


def _order_page(page: _Page, style: DocumentStyle) -> None:
    rows = add_drawn_bullets(page.rows, page.geometry)
    page.regions = order_regions(page.index, page.geometry, rows, page.tables, page.right_to_left, style)


def _add_rotated_text(page: _Page, style: DocumentStyle, joiner: LineJoiner) -> None:
    """Add the prose of each direction after the upright text. It is arranged as a page of its own."""
    text = split_rotated_text(page.geometry, page.rotated_lines)
    page.stamps = text.stamps
    page.figures += [Figure(line.box, [line]) for line in text.labels]
    for rotation, lines in text.prose:
        geometry = rotation.build_upright_page(lines)
        upright = _Page(page.index, geometry, _build_rows(geometry.lines), [])
        _split_tables([upright], joiner)
        _order_page(upright, style)
        for region in upright.regions:
            region.page_lines = rotation.restore_lines(region.page_lines)
            region.table = region.table and rotation.restore_table(region.table)
        page.regions += upright.regions


def _find_paragraphs(pages: Sequence[_Page], repeated: set[int], style: DocumentStyle, classify: Classifier) -> None:
    """Set the `paragraphs` of `pages`. None continues from or to a page whose index is in `repeated`."""
    regions = [region for page in pages for region in page.regions if region.lines]
    if not regions:
        return
    table = LineTable(regions, style)
    pairs = LinePairs(table)
    paragraphs = split_paragraphs(table, pairs, classify)
    table_boxes = [[table.box for table in page.tables] for page in pages]
    signals = compute_paragraph_signals(table, paragraphs, [page.shape_boxes for page in pages], table_boxes)
    assign_labels(table, paragraphs, signals, classify)
    paragraphs = merge_continuations(table, pairs, paragraphs, repeated, classify)
    assign_list_levels(paragraphs)
    for paragraph in paragraphs:
        pages[paragraph.region.page_index].paragraphs.append(paragraph)


def _assemble_page(
    page: _Page, rows: PageRows, is_repeated: bool, style: DocumentStyle, joiner: LineJoiner
) -> PageLayout:
    geometry = page.geometry
    body = label_body(page.regions, page.paragraphs, joiner, style)
    if page.figures:
        body = _insert_pictures(body, [label_figure(figure, geometry.number) for figure in page.figures])
    margins = [label_margin_row(row, geometry) for row in rows.margins + [[stamp] for stamp in page.stamps]]
    if rows.line_numbers:
        margins.append(label_line_numbers(rows.line_numbers, geometry.number))
    headers = [block for block in margins if block.label is Label.PAGE_HEADER]
    footers = [block for block in margins if block.label is Label.PAGE_FOOTER]
    return PageLayout(geometry.number, geometry.width, geometry.height, headers + body + footers, is_repeated)


MAX_POSITIONED_PICTURES = 50  # bounds the work on a map; further pictures follow the body


def _insert_pictures(body: Sequence[Block], pictures: Sequence[Block]) -> list[Block]:
    """Insert each picture before the first block that is below it, or else after the body."""
    boxes = [block.bbox for block in body]
    indexed = [(index, 1, block) for index, block in enumerate(body)]
    for rank, picture in enumerate(sorted(pictures, key=lambda block: block.bbox[1])):
        left, top, right, _ = picture.bbox
        below = (index for index, (x0, y0, x1, _) in enumerate(boxes) if y0 >= top and x0 < right and left < x1)
        indexed.append((next(below, len(body)) if rank < MAX_POSITIONED_PICTURES else len(body), 0, picture))
    return [block for _, _, block in sorted(indexed, key=lambda item: item[:2])]
