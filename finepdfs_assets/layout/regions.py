"""Groups rows into regions, the candidates for blocks: lines of one font size, each directly below the previous one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from finepdfs_assets.layout.gutters import join_row_fragments
from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.rows import Row
from finepdfs_assets.layout.scripts import match_bullet
from finepdfs_assets.layout.style import DocumentStyle
from finepdfs_assets.layout.tables.table import Table

MAX_ROW_ITEMS = 100  # bounds the work on a map or a plot, which has more lines or regions side by side
MAX_REGION_GAP_EMS = 2.2


@dataclass(slots=True, eq=False)
class Region:
    x0: float
    y0: float
    x1: float
    y1: float
    lines: list[Line] = field(default_factory=list)
    table: Table | None = None  # a table region has no `lines`


def group_regions(rows: Sequence[Row], style: DocumentStyle) -> list[Region]:
    regions: list[Region] = []
    open_regions: list[Region] = []  # those that a line of the next row may continue
    for row_index, row in enumerate(rows):
        lines = join_row_fragments(rows, row_index) if 1 < len(row) < MAX_ROW_ITEMS else row
        top = lines[0].y0
        open_regions = [
            region
            for region in open_regions[-MAX_ROW_ITEMS:]
            if top - region.y1 < MAX_REGION_GAP_EMS * region.lines[-1].size
        ]
        regions += _assign_lines(lines, open_regions, style)
    if style.right_edges:
        _trim_overfull_lines(regions, style.right_edges)
    _attach_drop_caps(regions)
    return regions


def _assign_lines(row: Row, open_regions: list[Region], style: DocumentStyle) -> list[Region]:
    """Add each line of `row` to an open region or to a new one. Update `open_regions`, and return the new regions."""
    candidates, new_regions = open_regions.copy(), []
    for line in row:
        above = [region for region in candidates if (last := region.lines[-1]).x0 < line.x1 and line.x0 < last.x1]
        region = (
            _select_region_above(above, line, row, style) if above else _find_offset_region(candidates, line, style)
        )
        if region:
            candidates.remove(region)
            region.lines.append(line)
            region.y1 = line.y1
            if line.x0 < region.x0 or line.x1 > region.x1:
                region.x0, region.x1 = min(region.x0, line.x0), max(region.x1, line.x1)
        else:
            new_regions.append(Region(line.x0, line.y0, line.x1, line.y1, [line]))
        if above and above != [region] and len(row) == 1:  # a line that fills its row closes the other regions above it
            open_regions[:] = [other for other in open_regions if other is region or other not in above]
    open_regions += new_regions
    return new_regions


SIZE_TOLERANCE_EMS = 0.07
MID_SENTENCE_SIZE_TOLERANCE_EMS = 0.18
MONO_SIZE_TOLERANCE_EMS = 0.25  # between a monospaced and a proportional line
MAX_PITCH_RATIO = 1.3  # to the document's pitch
MAX_PITCH_EMS = 2.1  # applies if it is the larger limit


def _can_follow(previous: Line, line: Line, style: DocumentStyle) -> bool:
    """Return whether `line` is close enough to `previous`, in font size and in distance, to be in its region."""
    size, distance = max(previous.size, line.size), line.y1 - previous.y1
    if not (distance < MAX_PITCH_EMS * size or distance < style.get_pitch(size) * MAX_PITCH_RATIO):
        return False
    if previous.size == line.size:
        return True
    if previous.mono != line.mono:
        tolerance = MONO_SIZE_TOLERANCE_EMS
    elif line.text[0].islower() and previous.text[-1].isalpha():
        tolerance = MID_SENTENCE_SIZE_TOLERANCE_EMS
    else:
        tolerance = SIZE_TOLERANCE_EMS
    return abs(previous.size - line.size) <= tolerance * size


BOTTOM_TOLERANCE_EMS = 0.8


def _select_region_above(above: list[Region], line: Line, row: Row, style: DocumentStyle) -> Region | None:
    """Return the region that `line` continues. A line above or below two columns belongs to neither."""
    if len(above) > 1:
        min_bottom = max([region.y1 for region in above]) - BOTTOM_TOLERANCE_EMS * line.size
        above = [region for region in above if region.y1 > min_bottom]
    matches = [region for region in above if _can_follow(region.lines[-1], line, style)]
    if len(matches) > 1:
        matches = [region for region in matches if _continues_drawn_sentence(region.lines[-1], line)]
    if len(matches) != 1:
        return None
    previous = matches[0].lines[-1]
    has_rival = len(row) > 1 and _has_other_successor(previous, line, row, style)
    return None if has_rival and not _continues_drawn_sentence(previous, line) else matches[0]


def _has_other_successor(previous: Line, line: Line, row: Row, style: DocumentStyle) -> bool:
    for other in row[:MAX_ROW_ITEMS]:
        if (
            other is not line
            and previous.x0 < other.x1
            and other.x0 < previous.x1
            and _can_follow(previous, other, style)
        ):
            return True
    return False


MIN_PROSE_WIDTH_EMS = 15


def _continues_drawn_sentence(previous: Line, line: Line) -> bool:
    """Return whether `line` is drawn directly after `previous` and continues its sentence."""
    if previous.index != line.index - 1:
        return False
    is_prose = previous.x1 - previous.x0 > MIN_PROSE_WIDTH_EMS * previous.size and not previous.bold
    return line.text[0].islower() or (previous.text[-1].isalpha() and is_prose)


MAX_INDENT_EMS = 4


def _find_offset_region(candidates: list[Region], line: Line, style: DocumentStyle) -> Region | None:
    """Find the region for a line that overlaps none, as when a short last line follows an indented first line."""
    for region in candidates:
        previous = region.lines[-1]
        if abs(previous.x0 - line.x0) < MAX_INDENT_EMS * line.size and _can_follow(previous, line, style):
            return region
    return None


MIN_TRIMMED_WIDTH_POINTS = 100
MAX_OVERFULL_LINES = 2  # or half the number of flush lines, if that is more


def _trim_overfull_lines(regions: Sequence[Region], right_edges: frozenset[int]) -> None:
    """Limit each region to its justified edge. An overfull line would move that edge, or close the adjacent gutter."""
    min_x1 = min(right_edges) - 1
    for region in regions:
        if region.x1 > min_x1 and round(region.x1) not in right_edges:
            flush_ends = [line.x1 for line in region.lines if round(line.x1) in right_edges]
            edge = max(flush_ends) if len(flush_ends) > 1 else max(right_edges)
            overfull_count = sum(line.x1 > edge + 1 for line in region.lines)
            crosses_edge = region.x0 < edge - MIN_TRIMMED_WIDTH_POINTS and region.x1 > edge
            if crosses_edge and overfull_count <= max(MAX_OVERFULL_LINES, len(flush_ends) / 2):
                region.x1 = edge


MAX_DROP_CAPS = 20  # candidates on a page
MIN_DROP_CAP_SIZE_RATIO = 1.8
MIN_DROP_CAP_GAP_EMS, MAX_DROP_CAP_GAP_EMS = -0.5, 1.5


def _attach_drop_caps(regions: list[Region]) -> None:
    """Move each drop cap to the start of the first line beside it, and remove its region from `regions`."""
    candidates = [region for region in regions if len(region.lines[0].text) == 1 and len(region.lines) == 1]
    for candidate in candidates[:MAX_DROP_CAPS]:
        drop_cap = candidate.lines[0]
        if not drop_cap.text.isupper():
            continue
        for region in regions:
            if indices := _find_lines_beside(drop_cap, region.lines):
                _prepend_drop_cap(drop_cap, region, indices)
                regions.remove(candidate)
                break


def _find_lines_beside(drop_cap: Line, lines: Sequence[Line]) -> list[int]:
    return [
        index
        for index, line in enumerate(lines)
        if drop_cap.size > MIN_DROP_CAP_SIZE_RATIO * line.size
        and MIN_DROP_CAP_GAP_EMS * line.size < line.x0 - drop_cap.x1 < MAX_DROP_CAP_GAP_EMS * line.size
        and drop_cap.y0 < line.y1 < drop_cap.y1
        and not match_bullet(line.text)
    ]


def _prepend_drop_cap(drop_cap: Line, region: Region, line_indices: Sequence[int]) -> None:
    """Add `drop_cap` to the first of `line_indices`, and extend all of them to its left edge."""
    for index in line_indices:
        region.lines[index] = replace(region.lines[index], x0=drop_cap.x0)
    first = region.lines[line_indices[0]]
    first.text = drop_cap.text + first.text
    first.span_sources = drop_cap.span_sources + first.span_sources
    region.x0 = min(region.x0, drop_cap.x0)
