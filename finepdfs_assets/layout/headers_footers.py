"""Separates running headers and footers, page numbers and line numbers from the body of each page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from finepdfs_assets.layout.blocks import Fragment
from finepdfs_assets.layout.classifier import Candidates, Classifier, Model, stack_records
from finepdfs_assets.layout.edge_rows import NUMBER, OUTER_MARGIN_FRACTION, EdgeRow, has_marker, list_edge_rows
from finepdfs_assets.layout.line_numbers import split_line_numbers
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.page_numbers import YEARS
from finepdfs_assets.layout.rows import Row
from finepdfs_assets.layout.signals.margins import iter_margin_signals
from finepdfs_assets.layout.style import DocumentStyle


@dataclass(slots=True)
class PageRows:
    """The upright text of one page, divided into body and margins."""

    body: list[Row]
    margins: list[Row]  # running headers and footers, and page numbers
    line_numbers: list[Line]


def split_margins(
    geometries: Sequence[PageGeometry], pages: Sequence[list[Row]], style: DocumentStyle, classify: Classifier
) -> list[PageRows]:
    """Divide the rows of each of `pages` into body and margins."""
    margin_row_ids = _find_margin_row_ids(geometries, pages, style, classify)
    bodies = [[row for row in rows if id(row) not in margin_row_ids] for rows in pages]
    corner_numbers = _find_corner_page_numbers(geometries, bodies)
    results = []
    for rows, body in zip(pages, bodies, strict=True):
        margins = [row for row in rows if id(row) in margin_row_ids]
        if corner_numbers:
            margins += [row[-1:] for row in body if row[-1] in corner_numbers]
            body = _remove_last_lines(body, corner_numbers)
        body, line_numbers = split_line_numbers(body, style.size)
        results.append(PageRows(body, margins, line_numbers))
    return results


def _remove_last_lines(rows: Sequence[Row], removed: set[Line]) -> list[Row]:
    return [kept for row in rows if (kept := row[:-1] if row[-1] in removed else row)]


MIN_MARGIN_PROBABILITY = 0.5  # training has already weighted a lost body line above a kept header


def _find_margin_row_ids(
    geometries: Sequence[PageGeometry], pages: Sequence[list[Row]], style: DocumentStyle, classify: Classifier
) -> set[int]:
    rows: list[EdgeRow] = []
    records: list[dict[str, float]] = []
    for at_top in (True, False):
        edges = [
            list_edge_rows(page_index, geometry, page, at_top, style.size)
            for page_index, (geometry, page) in enumerate(zip(geometries, pages, strict=True))
        ]
        rows += [row for edge in edges for row in edge]
        records += iter_margin_signals(edges, pages, style)
    if not rows:
        return set()

    def get_fragments(index: int) -> Sequence[Fragment]:
        return [Fragment(rows[index].geometry.number, rows[index].lines)]

    probabilities = classify(Candidates(Model.MARGINS, *stack_records(records), get_fragments))[:, 1]
    is_form = _is_repeated_form(pages)
    last_rows = [row for row in rows if not (row.at_top or row.depth) and (row.is_page_number or not is_form)]
    return _find_floating_footer_ids(last_rows) | {
        id(row.lines)
        for row, record, probability in zip(rows, records, probabilities.tolist(), strict=True)
        if probability > MIN_MARGIN_PROBABILITY
        and (row.is_page_number or not is_form)
        and (record["copy_count"] or not _is_footnote(row))
    }


MIN_FLOATING_PAGES = 3
MIN_FLOATING_CLEARANCE_EMS = 0.5


def _find_floating_footer_ids(last_rows: Sequence[EdgeRow]) -> set[int]:
    """Find footers that follow the text at any height. They are equal, but for a number that counts the pages."""
    sequences: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for row in last_rows:
        is_portrait = row.geometry.width < row.geometry.height
        if row.page_numbers and row.clearance > MIN_FLOATING_CLEARANCE_EMS and is_portrait:
            number = row.page_numbers[-1]
            if number not in YEARS:
                sequences[row.template, number - row.geometry.number].append(id(row.lines))
    return {row_id for row_ids in sequences.values() if len(row_ids) >= MIN_FLOATING_PAGES for row_id in row_ids}


def _is_footnote(row: EdgeRow) -> bool:
    return not row.at_top and row.lines[0].text.isdecimal() and has_marker(row.lines) and not row.is_page_number


MAX_FORM_SAMPLE_PAGES = 6
MIN_FORM_REPEATED_FRACTION = 0.9  # of the characters


def _is_repeated_form(pages: Sequence[list[Row]]) -> bool:
    """Return whether `pages` are copies of one form, in which recurring text is content even in the margins."""
    if len(pages) < 2:
        return False
    sample = pages[:: len(pages) // MAX_FORM_SAMPLE_PAGES + 1] if len(pages) > MAX_FORM_SAMPLE_PAGES else pages
    page_counts: Counter[str] = Counter()  # by text without numbers
    for rows in sample:
        page_counts.update(set(NUMBER.sub("", "\n".join([row[0].text for row in rows])).split("\n")))
    total_length = sum(len(template) * count for template, count in page_counts.items())
    repeated_length = sum(len(template) * count for template, count in page_counts.items() if count > 1)
    return repeated_length > MIN_FORM_REPEATED_FRACTION * total_length


CORNER_TOP_ROWS, CORNER_BOTTOM_ROWS = 2, 4
CORNER_BIN_WIDTH_POINTS, CORNER_BIN_HEIGHT_POINTS = 20, 4
MAX_CORNER_DIGITS = 4
MIN_CORNER_PAGES = 3


def _find_corner_page_numbers(geometries: Sequence[PageGeometry], pages: Sequence[list[Row]]) -> set[Line]:
    """Find page numbers that share a row with content, as on slides: they count the pages at one position."""
    sequences: defaultdict[tuple[int, int, int], list[Line]] = defaultdict(list)
    for geometry, rows in zip(geometries, pages, strict=True):
        for line in {row[-1] for row in rows[:CORNER_TOP_ROWS] + rows[-CORNER_BOTTOM_ROWS:]}:
            is_number = line.text.isdecimal() and len(line.text) <= MAX_CORNER_DIGITS
            if is_number and not OUTER_MARGIN_FRACTION < line.y1 / geometry.height < 1 - OUTER_MARGIN_FRACTION:
                x_bin, y_bin = round(line.x1 / CORNER_BIN_WIDTH_POINTS), round(line.y1 / CORNER_BIN_HEIGHT_POINTS)
                sequences[x_bin, y_bin, int(line.text) - geometry.number].append(line)
    return {line for lines in sequences.values() if len(lines) >= MIN_CORNER_PAGES for line in lines}
