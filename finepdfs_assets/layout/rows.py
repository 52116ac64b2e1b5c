"""Groups lines that share a baseline into rows, and cuts and joins lines along the baseline."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import attrgetter

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.scripts import MISMAPPED_BULLETS, is_marker, is_mostly_right_to_left

Row = list[Line]  # from left to right

# Two lines are in one row if their centres are within both offsets.
MAX_ROW_OFFSET_EMS = 0.42  # of the larger font
MAX_ROW_OFFSET_SMALL_EMS = 0.7  # of the smaller font
MAX_TOUCHING_GAP_EMS = 0.35
MAX_DUPLICATE_OFFSET_EMS = 0.2
MIN_OVERSTRIKE_EMS = 0.25
MAX_OVERSTRIKE_ERROR_EMS = 0.6  # between the end of a line and the estimated end of its repeated text
MAX_JOINED_SIZE_RATIO = 1.8
MIN_SPACE_EMS = 0.12
SPACE_WIDTH_EMS = 0.25
MAX_CODE_SPACES = 80
DOT_LEADER = re.compile(r"\s*[.·…．・](?: {0,2}[.·…．・]){4,}\s*")
_get_left = attrgetter("x0")
_CHARACTER_WIDTH_EMS = {
    **dict.fromkeys(" .,:;'|!()[]-/ijlftrI", 0.29),
    **dict.fromkeys("ABCDEFGHKNOPQRSTUVXYZ&", 0.68),
    **dict.fromkeys("mwMW%—@", 0.85),
}
_DEFAULT_CHARACTER_WIDTH_EMS = 0.52
_FIRST_FULL_WIDTH_CHARACTER = "⺀"


def group_rows(lines: Iterable[Line]) -> list[Row]:
    """Group `lines` into rows, from top to bottom."""
    rows: list[Row] = []
    row_centre = row_size = float("-inf")
    for line in sorted(lines, key=lambda line: line.y0 + line.y1):
        centre = (line.y0 + line.y1) / 2
        offset = centre - row_centre
        if (
            offset < MAX_ROW_OFFSET_SMALL_EMS * row_size
            and offset < MAX_ROW_OFFSET_SMALL_EMS * line.size
            and (offset < MAX_ROW_OFFSET_EMS * row_size or offset < MAX_ROW_OFFSET_EMS * line.size)
        ):
            rows[-1].append(line)
        else:
            rows.append([line])
            row_centre, row_size = centre, line.size
    for row in rows:
        if len(row) > 1:
            row.sort(key=_get_left)
    return rows


def get_row_centre(row: Row) -> float:
    """Return the vertical centre of the first line of `row`."""
    return (row[0].y0 + row[0].y1) / 2


def is_contents_entry(text: str) -> bool:
    """Return whether `text` ends with a dot leader and a page reference, as in a table of contents."""
    if text[-1].isdigit():
        text = text.rstrip("0123456789,– ") + "0"
    return text[-1].isalnum() and text[-14:].count(".") > 2 and bool(DOT_LEADER.search(text[-24:]))


def deduplicate_row(row: Row) -> Row:
    """Drop lines that are drawn twice, as for fake bold and shadows, and join lines that touch."""
    kept = [row[0]]
    for line in row[1:]:
        previous = kept[-1]
        gap = line.x0 - previous.x1
        if gap > MAX_TOUCHING_GAP_EMS * line.size or line.is_display or previous.is_display:
            kept.append(line)
        elif gap < 0 and _is_repeated(previous, line):
            continue
        elif line.x0 < previous.x0 + MAX_DUPLICATE_OFFSET_EMS * line.size and line.text.startswith(previous.text):
            kept[-1] = line
        elif gap < -MIN_OVERSTRIKE_EMS * line.size and (remainder := _remove_repeated_prefix(previous, line)):
            kept[-1] = join_line_pair(previous, remainder)
        elif gap < -line.size or _has_size_mismatch(previous, line):
            kept.append(line)
        else:
            kept[-1] = join_line_pair(previous, line)
    return kept


def _is_repeated(previous: Line, line: Line) -> bool:
    """Return whether `line` lies within `previous`, about where that has the same text."""
    if line.x1 > previous.x1 + MAX_DUPLICATE_OFFSET_EMS * line.size or line.text not in previous.text:
        return False
    edges = _estimate_character_edges(previous)
    tolerance = line.size * len(line.text)  # the longer the text, the less likely is a match by chance
    starts = (match.start() for match in re.finditer(re.escape(line.text), previous.text))
    return any(abs(min(edges[start], edges[start + len(line.text)]) - line.x0) < tolerance for start in starts)


def _has_size_mismatch(left: Line, right: Line) -> bool:
    return right.size > MAX_JOINED_SIZE_RATIO * left.size or left.size > MAX_JOINED_SIZE_RATIO * right.size


def _remove_repeated_prefix(previous: Line, line: Line) -> Line | None:
    """Return `line` without the prefix that repeats the end of `previous`, or None if there is no such prefix.

    Text that is overstruck word by word is parsed as lines that each start with the end of the previous line.
    """
    edges = _estimate_character_edges(line)
    for length in range(min(len(previous.text), len(line.text) - 1), 0, -1):
        is_aligned = abs(edges[length] - previous.x1) < MAX_OVERSTRIKE_ERROR_EMS * line.size
        if is_aligned and previous.text.endswith(line.text[:length]):
            has_space = line.text[length] == " "
            remainder = _slice_line(line, length + has_space, len(line.text), edges)
            remainder.x0 = previous.x1 + SPACE_WIDTH_EMS * line.size * has_space
            return remainder
    return None


def join_line_pair(left: Line, right: Line) -> Line:
    """Join two adjacent lines. In code, the number of spaces preserves the width of the gap."""
    main = right if len(left.text) < len(right.text) or is_marker(left.text) or left.text.isdecimal() else left
    mono = right.mono and (left.mono or (left.text.isdecimal() and left.size < right.size))  # a numbered listing
    first, second = (right, left) if is_mostly_right_to_left(left.text + right.text) else (left, right)
    text = _join_texts(first, second, _count_spaces(right.x0 - left.x1, main, mono))
    bold = main.bold and (left.bold == right.bold or bool(is_marker(first.text)))
    x1, index = max(left.x1, right.x1), max(left.index, right.index)
    span_sources = first.span_sources + second.span_sources
    return Line(left.x0, main.y0, x1, main.y1, text, main.size, main.font, bold, mono, index, 0, span_sources)


def _count_spaces(gap: float, line: Line, mono: bool) -> int:
    """Return the number of spaces that stand for `gap` points in the font of `line`."""
    if mono and gap > line.size:
        return min(MAX_CODE_SPACES, round(gap * len(line.text) / max(line.x1 - line.x0, 1)))
    return int(gap > MIN_SPACE_EMS * line.size)


def _join_texts(first: Line, second: Line, space_count: int) -> str:
    is_bullet = first.text in MISMAPPED_BULLETS and space_count and first.font != second.font
    return ("•" if is_bullet else first.text) + " " * space_count + second.text


def _estimate_character_edges(line: Line) -> list[float]:
    """Return the x where each character starts and where the last one ends, from typical character widths."""
    if line.mono:
        widths = [1.0] * len(line.text)
    else:
        widths = [
            _CHARACTER_WIDTH_EMS.get(char, 1.0 if char >= _FIRST_FULL_WIDTH_CHARACTER else _DEFAULT_CHARACTER_WIDTH_EMS)
            for char in line.text
        ]
    scale = (line.x1 - line.x0) / sum(widths)
    if is_mostly_right_to_left(line.text):
        return list(accumulate([-width * scale for width in widths], initial=line.x1))
    return list(accumulate([width * scale for width in widths], initial=line.x0))


def _slice_line(line: Line, start: int, end: int, edges: Sequence[float]) -> Line:
    """Return the characters of `line` from `start` to `end`, given its character `edges`."""
    x0, x1 = sorted((edges[start], edges[end]))
    text, sources = line.text[start:end], line.span_sources
    return Line(x0, line.y0, x1, line.y1, text, line.size, line.font, line.bold, line.mono, line.index, 0, sources)


def cut_line(line: Line, gaps: Sequence[tuple[int, int]]) -> list[Line]:
    """Remove the character ranges `gaps` from `line`, and return the remaining parts from left to right."""
    edges = _estimate_character_edges(line)
    starts = [0, *(end for _, end in gaps)]
    ends = [*(start for start, _ in gaps), len(line.text)]
    parts = [_slice_line(line, start, end, edges) for start, end in zip(starts, ends, strict=True) if start < end]
    return sorted(parts, key=_get_left)


def cut_line_at(line: Line, xs: Sequence[float], max_distance: float) -> list[Line]:
    """Cut `line` at the space nearest to each of `xs`, if that space is at most `max_distance` points away."""
    spaces = [match.span() for match in re.finditer(r"\s+", line.text)]
    if not spaces:
        return [line]
    edges = _estimate_character_edges(line)
    gaps = set()
    for x in xs:
        distance, gap = min(
            (abs((edges[start] + edges[end]) / 2 - x) - abs(edges[end] - edges[start]) / 2, (start, end))
            for start, end in spaces
        )
        if distance <= max_distance:
            gaps.add(gap)
    return cut_line(line, sorted(gaps)) if gaps else [line]
