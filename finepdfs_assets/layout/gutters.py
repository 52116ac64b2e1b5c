"""Decides whether a gap in a row is a space within a line or a gutter between columns."""

from collections.abc import Sequence

from finepdfs_assets.layout.centred_blocks import is_centred_below, is_centred_stack
from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.rows import DOT_LEADER, MAX_JOINED_SIZE_RATIO, Row, join_line_pair
from finepdfs_assets.layout.scripts import is_marker, is_mostly_right_to_left

MIN_COLUMN_WIDTH_EMS = 7


def join_row_fragments(rows: Sequence[Row], row_index: int) -> Row:
    """Join the lines of `rows[row_index]`, except across a gutter."""
    row = rows[row_index]
    lines = [row[0]]
    for line in row[1:]:
        if _should_join(lines[-1], line, rows, row_index):
            lines[-1] = join_line_pair(lines[-1], line)
        else:
            lines.append(line)
    return lines


MAX_OVERLAP_EMS = 1
MAX_MARKER_GAP_EMS = 4
MAX_FRAGMENT_SIZE_RATIO = 1.5
MAX_DRAWING_DISTANCE = 3  # lines that are further apart in drawing order are unrelated
MAX_UNRELATED_GAP_EMS = 0.6


def _should_join(left: Line, right: Line, rows: Sequence[Row], row_index: int) -> bool:
    size = max(left.size, right.size)
    gap = (right.x0 - left.x1) / size
    if gap < -MAX_OVERLAP_EMS or left.is_display or right.is_display:
        return False
    if gap < MAX_MARKER_GAP_EMS and left.size < MAX_JOINED_SIZE_RATIO * right.size and _has_marker(left, right):
        return True
    if size > MAX_FRAGMENT_SIZE_RATIO * min(left.size, right.size):
        return False
    if _is_page_reference(left, right):
        return True
    drawing_distance = abs(right.index - left.index)
    if drawing_distance > MAX_DRAWING_DISTANCE or (drawing_distance > 1 and _are_stacks(left, right, rows, row_index)):
        return gap < MAX_UNRELATED_GAP_EMS
    if drawing_distance and left.mono and right.mono:
        return True
    return _is_space(left, right, gap, *_count_gap_evidence(left, right, rows, row_index))


def _are_stacks(left: Line, right: Line, rows: Sequence[Row], row_index: int) -> bool:
    """Return whether each line is centred above or below another one, as in the blocks of two authors."""
    nearby = {line.index: line for row in rows[max(0, row_index - 2) : row_index + 3] for line in row}
    stacks = []
    for line in (left, right):
        stack = [line]
        while (above := nearby.get(stack[0].index - 1)) and is_centred_below(above, stack[0]):
            stack.insert(0, above)
        while (below := nearby.get(stack[-1].index + 1)) and is_centred_below(stack[-1], below):
            stack.append(below)
        stacks.append(stack)
    return min(map(len, stacks)) > 1 and any(map(is_centred_stack, stacks))


MAX_MARKER_CHARACTERS = 8
MAX_PAGE_REFERENCE_CHARACTERS = 4


def _has_marker(left: Line, right: Line) -> bool:
    """Return whether one line is the bullet or number of the other."""
    if len(left.text) <= MAX_MARKER_CHARACTERS and (is_marker(left.text) or left.text.isdecimal()):
        return True
    return (
        len(right.text) <= MAX_MARKER_CHARACTERS and bool(is_marker(right.text)) and is_mostly_right_to_left(left.text)
    )


def _is_page_reference(left: Line, right: Line) -> bool:
    """Return whether `right` is the page number after a dot leader in `left`."""
    is_short = len(right.text) <= MAX_PAGE_REFERENCE_CHARACTERS
    return is_short and right.text.isalnum() and bool(DOT_LEADER.search(left.text[-14:]))


MAX_SPACE_EMS = 2
MAX_WIDE_LINE_SPACE_EMS = 1.3  # between lines that are both at least two columns wide
MAX_NARROW_LINE_SPACE_EMS = 3  # next to a line that is narrower than a column
MAX_CROSSED_SPACE_EMS = 6  # if an adjacent row crosses the gap


def _is_space(left: Line, right: Line, gap: float, crossing_count: int, column_edge_count: int) -> bool:
    """Return whether a `gap` of that many ems is a space, given the counts from `_count_gap_evidence`."""
    column_width = MIN_COLUMN_WIDTH_EMS * max(left.size, right.size)
    drawing_distance = abs(right.index - left.index)
    if column_edge_count >= (2 if crossing_count or drawing_distance else 1):
        is_label = drawing_distance == 1 and left.x1 - left.x0 < column_width
        return is_label and (gap < MAX_NARROW_LINE_SPACE_EMS or not left.text[0].islower())
    if crossing_count and gap < MAX_CROSSED_SPACE_EMS:
        return True
    width = min(left.x1 - left.x0, right.x1 - right.x0)
    if width < column_width:
        return drawing_distance > 0 or gap < MAX_NARROW_LINE_SPACE_EMS
    return gap < (MAX_WIDE_LINE_SPACE_EMS if width > 2 * column_width else MAX_SPACE_EMS)


CONTEXT_ROWS = 4  # on each side
MAX_CONTEXT_DISTANCE_EMS = 5
MAX_ADJACENT_DISTANCE_EMS = 1.9
CROSSING_TOLERANCE_EMS = 0.2
MAX_COLUMN_INDENT_EMS = 3
COLUMN_START_TOLERANCE_EMS = 0.3


def _count_gap_evidence(left: Line, right: Line, rows: Sequence[Row], row_index: int) -> tuple[int, int]:
    """Count the nearby rows that cross the gap between two lines, and those with the edge of a column at the gap."""
    size = right.size
    gap_start, gap_end = left.x1 + CROSSING_TOLERANCE_EMS * size, right.x0 - CROSSING_TOLERANCE_EMS * size
    min_x0 = max(left.x1, right.x0 - MAX_COLUMN_INDENT_EMS * size)
    max_x0 = right.x0 + COLUMN_START_TOLERANCE_EMS * size
    column_width = MIN_COLUMN_WIDTH_EMS * size
    crossing_count = column_edge_count = 0
    for row in rows[max(0, row_index - CONTEXT_ROWS) : row_index + CONTEXT_ROWS + 1]:
        distance = abs(row[0].y1 - right.y1) / size
        if row is rows[row_index] or distance > MAX_CONTEXT_DISTANCE_EMS:
            continue
        if any(line.x0 < gap_start and line.x1 > gap_end for line in row):
            crossing_count += distance < MAX_ADJACENT_DISTANCE_EMS
        else:
            starts_column = any(min_x0 < line.x0 < max_x0 and line.x1 - line.x0 > column_width for line in row)
            column_edge_count += starts_column or (not right.index and _has_flush_end(row, left))
    return crossing_count, column_edge_count


FLUSH_TOLERANCE_EMS = 0.5


def _has_flush_end(row: Row, line: Line) -> bool:
    """Return whether a long line of `row` ends where `line` does. Without a drawing order, that marks a column."""
    min_width, tolerance = 2 * MIN_COLUMN_WIDTH_EMS * line.size, FLUSH_TOLERANCE_EMS * line.size
    return any(abs(other.x1 - line.x1) < tolerance and other.x1 - other.x0 > min_width for other in row)
