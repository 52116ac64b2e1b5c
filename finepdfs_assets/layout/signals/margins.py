"""Describes the rows at the edges of pages by their position, their text, and their recurrence on nearby pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from finepdfs_assets.layout.edge_rows import EdgeRow
from finepdfs_assets.layout.page_numbers import matches_page_sequence
from finepdfs_assets.layout.rows import Row
from finepdfs_assets.layout.scripts import is_numeric
from finepdfs_assets.layout.signals.text import classify_character, classify_ending, classify_marker, is_italic_font
from finepdfs_assets.layout.style import DocumentStyle

NEARBY_PAGES = 4  # on each side
MAX_OFFSET_DIFFERENCE_EMS = 0.7
MIN_SHARED_CHARACTERS = 8
OFFSET_BIN_POINTS = 3


class Recurrence(NamedTuple):
    """Counts of the rows of nearby pages. All but the last are at the same offset from the same edge."""

    aligned: int
    copies: int  # equal, but for numbers that count the pages
    templates: int  # equal, but for any numbers
    shared_lines: int
    numbering: int  # with a page number in the same sequence
    numbering_anywhere: int


def measure_recurrence(row: EdgeRow, edges: Sequence[Sequence[EdgeRow]]) -> Recurrence:
    """Compare `row` with `edges`, which has the rows at the same edge of each page."""
    aligned = copies = templates = shared_lines = numbering = numbering_anywhere = 0
    tolerance = MAX_OFFSET_DIFFERENCE_EMS * row.lines[0].size
    texts = [line.text for line in row.lines if len(line.text) >= MIN_SHARED_CHARACTERS] if len(row.lines) > 1 else []
    for edge in edges[max(0, row.page_index - NEARBY_PAGES) : row.page_index + NEARBY_PAGES + 1]:
        if not edge or edge[0].page_index == row.page_index:
            continue
        distance = row.geometry.number - edge[0].geometry.number
        for other in edge:
            is_numbered = bool(row.page_numbers and other.page_numbers) and _continues_numbering(row, other, distance)
            numbering_anywhere += is_numbered
            if -tolerance < other.offset - row.offset < tolerance:
                aligned += 1
                numbering += is_numbered
                if other.template == row.template:
                    templates += 1
                    copies += other.text == row.text or matches_page_sequence(row.numbers, other.numbers, distance)
                elif texts:
                    shared_lines += any(line.text in texts and not is_numeric(line.text) for line in other.lines)
    return Recurrence(aligned, copies, templates, shared_lines, numbering, numbering_anywhere)


def _continues_numbering(row: EdgeRow, other: EdgeRow, distance: int) -> bool:
    """Return whether the page numbers differ by the `distance` between the pages, or on spreads by twice that."""
    spread_distance = 2 * distance if row.geometry.width > row.geometry.height else distance
    others = other.page_numbers
    return any(number - distance in others or number - spread_distance in others for number in row.page_numbers)


def iter_margin_signals(
    edges: Sequence[Sequence[EdgeRow]], pages: Sequence[Sequence[Row]], style: DocumentStyle
) -> Iterator[dict[str, float]]:
    """Describe each row of `edges`, which has the rows at one edge of each of `pages`."""
    recurrences = {row: measure_recurrence(row, edges) for edge in edges for row in edge}
    bins = {row: round(row.offset / OFFSET_BIN_POINTS) for row in recurrences}
    recurring = {row for row, counts in recurrences.items() if counts.copies or counts.numbering or counts.shared_lines}
    row_counts, recurring_counts = Counter(bins.values()), Counter(bins[row] for row in recurring)
    body_offset = _find_body_offset(edges, pages)
    for page_index, edge in enumerate(edges):
        nearby_count = min(page_index, NEARBY_PAGES) + min(len(edges) - 1 - page_index, NEARBY_PAGES)
        for row in edge:
            counts, scale, inner_rows = recurrences[row], 1 / max(nearby_count, 1), edge[row.depth + 1 :]
            yield {
                "nearby_page_count": nearby_count,
                "aligned_fraction": counts.aligned * scale,
                "copy_count": counts.copies,
                "copy_fraction": counts.copies * scale,
                "template_fraction": (counts.templates - counts.copies) * scale,
                "shared_line_fraction": counts.shared_lines * scale,
                "numbering_fraction": counts.numbering * scale,
                "numbering_anywhere_fraction": counts.numbering_anywhere * scale,
                "offset_recurring_fraction": recurring_counts[bins[row]] / (row_counts[bins[row]] + 1),
                "distance_to_body": (body_offset - row.offset) / style.size,
                "outer_clearance": edge[row.depth - 1].clearance if row.depth else -1,
                "outer_is_page_number": bool(row.depth and edge[row.depth - 1].page_numbers),
                "inner_clearance": max([other.clearance for other in inner_rows[:2]] or [0]),
                "inner_recurs": not recurring.isdisjoint(inner_rows),
                "inner_has_page_number": any(other.page_numbers for other in inner_rows),
                "page_row_count": min(len(pages[page_index]), MAX_COUNTED_ROWS),
                **_describe_row(row, style),
            }


MIN_PROSE_CHARACTERS = 30
MAX_PROSE_PITCH_EMS = 2.4
MAX_BODY_DEPTH = 9


def _find_body_offset(edges: Sequence[Sequence[EdgeRow]], pages: Sequence[Sequence[Row]]) -> float:
    """Return how close to the edge the wrapped prose of the fuller pages comes, in points, or 0 if there is none."""
    offsets = []
    for edge, rows in zip(edges, pages, strict=True):
        if edge:
            at_top, height = edge[0].at_top, edge[0].geometry.height
            lines = [row[0] for row in (rows[:MAX_BODY_DEPTH] if at_top else rows[-MAX_BODY_DEPTH:])]
            wrapped = [
                upper.y1 if at_top else height - lower.y0
                for upper, lower in pairwise(lines)
                if len(upper.text) > MIN_PROSE_CHARACTERS
                and upper.size == lower.size
                and lower.y1 - upper.y1 < MAX_PROSE_PITCH_EMS * upper.size
            ]
            offsets += [min(wrapped)] if wrapped else []
    return sorted(offsets)[len(offsets) // 4] if offsets else 0


MAX_COUNTED_ROWS = 12
MAX_RULES = 40  # on a page with more, they belong to tables
_has_year = re.compile(r"(?:19|20)\d\d").search
_has_address = re.compile(r"www\.|https?:|doi").search


def _describe_row(row: EdgeRow, style: DocumentStyle) -> dict[str, float]:
    first, last, text, page = row.lines[0], row.lines[-1], row.text, row.geometry
    size, inner = max([line.size for line in row.lines]), row.inner[0] if row.inner else first
    gaps = [right.x0 - left.x1 for left, right in pairwise(row.lines)]
    top, bottom = (first.y1, inner.y0) if row.at_top else (inner.y1, first.y0)
    rules = page.rules if len(page.rules) <= MAX_RULES else ()
    return {
        "at_top": row.at_top,
        "depth": row.depth,
        "offset_points": row.offset,
        "offset_fraction": row.offset / page.height,
        "clearance": row.clearance,
        "size_ratio": size / style.size,
        "size_points": size,
        "inner_size_ratio": inner.size / size,
        "bold": first.bold,
        "italic": is_italic_font(first.font),
        "mono": first.mono and not style.typewritten,
        "is_body_font": first.font == style.font,
        "has_fonts": bool(style.font),
        "line_count": len(row.lines),
        "inner_line_count": len(row.inner),
        "aligned_cell_count": sum([a.x0 < b.x1 and b.x0 < a.x1 for a, b in zip(row.lines, row.inner, strict=False)]),
        "max_gap": max(gaps or [0]) / size,
        "first_gap": gaps[0] / size if gaps else 0,
        "left_fraction": first.x0 / page.width,
        "right_fraction": last.x1 / page.width,
        "centre_offset": abs(first.x0 + last.x1 - page.width) / page.width,
        "inner_indent": (first.x0 - inner.x0) / size,
        "inner_width": (inner.x1 - inner.x0) / inner.size,
        "inner_ending": classify_ending(inner.text),
        "inner_opening": classify_character(inner.text[0]),
        "rule_width": max([x1 - x0 for x0, y0, x1, y1 in rules if top < y0 == y1 < bottom] or [0]) / page.width,
        "length": len(text),
        "digit_count": len(text) - text.count(" ") - len(row.template),
        "opening": classify_character(text[0]),
        "ending": classify_ending(text),
        "marker": classify_marker(text),
        "capitals": text.isupper(),
        "is_page_number": row.is_page_number,
        "page_number": min(row.page_numbers or [-1]),
        "matches_position": page.number in row.page_numbers,
        "has_year": bool(row.numbers and _has_year(text)),
        "has_address": bool(_has_address(text)),
        "has_copyright": "©" in text or "opyright" in text,
        "is_first_page": page.number == 1,
        "is_landscape": page.width > page.height,
    }
