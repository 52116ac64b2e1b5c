"""Labels the headers and footers of long documents by their recurrence, to teach finding them on a single page."""

from collections.abc import Sequence
from statistics import median

from finepdfs_assets.layout.edge_rows import OUTER_MARGIN_FRACTION, EdgeRow, list_edge_rows
from finepdfs_assets.layout.font_sizes import infer_font_sizes
from finepdfs_assets.layout.page import PageGeometry
from finepdfs_assets.layout.rows import group_rows
from finepdfs_assets.layout.signals.margins import measure_recurrence
from finepdfs_assets.layout.style import measure_style
from training.layout.labels.annotation import get_annotation

MIN_PAGES = 6
MIN_RECURRENCES = 2
BAND_TOLERANCE_POINTS = 3
MIN_BAND_ROWS = 3
MAX_HEADER_SIZE_RATIO = 1.3  # to the body font; larger text that recurs is the title of a slide


def annotate_from_recurrence(pages: Sequence[PageGeometry]) -> None:
    if len(pages) < MIN_PAGES:
        return
    lines = list(map(infer_font_sizes, pages))
    rows, body_size = [group_rows(line for line in page if not line.turns) for page in lines], measure_style(lines).size
    for at_top in (True, False):
        edges = [list_edge_rows(index, page, rows[index], at_top, body_size) for index, page in enumerate(pages)]
        counts = {row: measure_recurrence(row, edges) for edge in edges for row in edge}
        recurring = [
            row
            for row, count in counts.items()
            if max(count.copies * bool(row.template), count.numbering, count.shared_lines) >= MIN_RECURRENCES
            and (not row.depth or row.is_page_number or row.offset < OUTER_MARGIN_FRACTION * row.geometry.height)
        ]
        margins = [row for row in counts if _is_in_band(row, recurring, list(counts), body_size)]
        first_offsets = [
            page[0][0].y1 if at_top else geometry.height - page[-1][0].y0
            for geometry, page in zip(pages, rows, strict=True)
            if page
        ]
        body_start = (
            max(row.offset for row in margins) + body_size if margins else median(first_offsets or [0]) - body_size
        )
        for row, count in counts.items():
            is_unique = not (count.templates or count.shared_lines or count.numbering_anywhere or row.is_page_number)
            is_title = row.lines[0].size > MAX_HEADER_SIZE_RATIO * body_size and not count.copies
            if row in margins or (is_unique and row.offset > body_start) or (is_title and not row.page_numbers):
                for line in row.lines:
                    get_annotation(line).is_margin = row in margins


def _is_in_band(row: EdgeRow, recurring: Sequence[EdgeRow], rows: Sequence[EdgeRow], body_size: float) -> bool:
    """Return whether most rows at the offset of `row` recur. A header that names its section need not recur itself."""
    band = [other for other in rows if abs(other.offset - row.offset) < BAND_TOLERANCE_POINTS]
    recurring_count = sum(other in recurring for other in band)
    is_small = max(line.size for line in row.lines) < MAX_HEADER_SIZE_RATIO * body_size
    is_outermost = not row.depth and row.clearance > 1 and recurring_count >= 0.7 * len(band)
    return is_small and recurring_count >= max(MIN_BAND_ROWS, len(band) / 2) and (row in recurring or is_outermost)
