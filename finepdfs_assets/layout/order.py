"""Finds the reading order by recursive XY cuts: along gutters into columns, and along horizontal gaps into bands."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from finepdfs_assets.layout.centred_blocks import is_centred_below, is_centred_stack
from finepdfs_assets.layout.regions import Region

MAX_CUT_OVERLAP_POINTS = 2.0  # how far a cut may pass through a region
MAX_CUT_DEPTH = 40

OrderedRegion = tuple[Region, float, float]  # with the left and right edges of its column
Group = list[Region]


def sort_regions(regions: Sequence[Region], right_to_left: bool) -> list[OrderedRegion]:
    """Return `regions` in reading order."""

    def visit_group(group: Sequence[Region], left: float, right: float, depth: int) -> list[OrderedRegion]:
        if len(group) == 1:
            return [(group[0], left, right)]
        if depth < MAX_CUT_DEPTH:
            columns = _split_columns(group)
            if len(bands := _find_bands_to_read(group, columns)) > 1:
                return [item for band in bands for item in visit_group(band, left, right, depth + 1)]
            if len(columns) > 1:
                columns = columns[::-1] if right_to_left else columns
                return [item for column in columns for item in visit_group(column, *_get_x_range(column), depth + 1)]
        return [(region, region.x0, region.x1) for region in _sort_interlocked(group, right_to_left)]

    return visit_group(regions, *_get_x_range(regions), 0) if regions else []


def _find_bands_to_read(regions: Sequence[Region], columns: list[Group]) -> list[Group]:
    """Return the bands of `regions` if horizontal cuts take precedence over the cuts into `columns`."""
    if len(columns) == 1:
        return _merge_bands(_split_bands(regions))
    return _split_at_title(regions) or (_split_bands(regions) if _should_read_across(columns) else [])


def _get_x_range(regions: Sequence[Region]) -> tuple[float, float]:
    return min([region.x0 for region in regions]), max([region.x1 for region in regions])


def _split_columns(regions: Sequence[Region]) -> list[Group]:
    return _split_at_gaps(regions, attrgetter("x0", "x1"))


def _split_bands(regions: Sequence[Region]) -> list[Group]:
    return _split_at_gaps(regions, attrgetter("y0", "y1"))


def _split_at_gaps(regions: Sequence[Region], get_interval: Callable[[Region], tuple[float, float]]) -> list[Group]:
    """Group the regions whose intervals on one axis overlap."""
    groups: list[Group] = []
    group_end = float("-inf")
    for region in sorted(regions, key=get_interval):
        start, end = get_interval(region)
        if start > group_end - MAX_CUT_OVERLAP_POINTS:
            groups.append([])
        groups[-1].append(region)
        group_end = max(group_end, end)
    return groups


MIN_TITLE_NEIGHBOURS = 4
MIN_TITLE_SIZE_RATIO = 1.35


def _split_at_title(regions: Sequence[Region]) -> list[Group]:
    """Return the regions above a title that interrupts all columns, the title, and those below; or an empty list."""
    bands = _split_bands(regions)
    for index, (title, *others) in enumerate(bands[1:-1], 1):
        if others or not title.lines:
            continue
        sizes = [region.lines[0].size for region in bands[index - 1] + bands[index + 1] if len(region.lines) > 1]
        if len(sizes) >= MIN_TITLE_NEIGHBOURS and title.lines[0].size > MIN_TITLE_SIZE_RATIO * max(sizes):
            parts = bands[:index], [[title]], bands[index + 1 :]
            return [[region for band in part for region in band] for part in parts]
    return []


MIN_COLUMN_LINES = 4


def _should_read_across(columns: list[Group]) -> bool:
    """Return whether there are two columns that are never side by side, or of which one labels the other."""
    if len(columns) != 2:
        return False
    lowest_top = max(min(region.y0 for region in column) for column in columns)
    highest_bottom = min(max(region.y1 for region in column) for column in columns)
    if lowest_top > highest_bottom:
        return min(sum(len(region.lines) for region in column) for column in columns) < MIN_COLUMN_LINES
    return _is_label_column(*sorted(columns, key=_get_max_width))


MAX_LABEL_WIDTH_RATIO = 0.6
MAX_LABEL_LINES = 8
BASELINE_BIN_POINTS = 4
MIN_ALIGNED_LABEL_FRACTION = 0.6


def _is_label_column(narrow: Group, wide: Group) -> bool:
    """Return whether most regions of `narrow` are short and start level with a region of `wide`."""
    if _get_max_width(narrow) > MAX_LABEL_WIDTH_RATIO * _get_max_width(wide):
        return False
    bins = {_get_baseline_bin(region) + offset for region in wide if region.lines for offset in (-1, 0, 1)}
    aligned_count = sum(
        _get_baseline_bin(region) in bins for region in narrow if 0 < len(region.lines) <= MAX_LABEL_LINES
    )
    return aligned_count > MIN_ALIGNED_LABEL_FRACTION * len(narrow)


def _get_max_width(regions: Group) -> float:
    return max(region.x1 - region.x0 for region in regions)


def _get_baseline_bin(region: Region) -> int:
    return round(region.lines[0].y1 / BASELINE_BIN_POINTS)


def _merge_bands(bands: list[Group]) -> list[Group]:
    """Merge adjacent bands that share a gutter, so that their columns are read to the end."""
    groups: list[Group] = []
    outlines: Group = []  # one region for each column of the last group
    for band in bands:
        if groups and len(outlines) + len(band) > 2:
            columns = _split_columns(outlines + band)
            has_columns = len(outlines) > 1 or len(_split_columns(band)) > 1
            if len(columns) > 1 and has_columns and _continues_columns(groups[-1], band, columns):
                groups[-1].extend(band)
                outlines = list(map(_build_outline, columns))
                continue
        groups.append(list(band))
        outlines = list(map(_build_outline, _split_columns(band))) if len(band) > 1 else band
    return groups if len(groups) > 1 else bands


MAX_BAND_GAP_POINTS = 60


def _continues_columns(group: Group, band: Group, columns: list[Group]) -> bool:
    """Return False below centred blocks, and for a single line below a wide gap and outside the first column."""
    if _ends_centred_blocks(group, band):
        return False
    first = band[0]
    return len(band) > 1 or first.y0 - group[-1].y1 < MAX_BAND_GAP_POINTS or first in columns[0] or len(first.lines) > 1


MAX_CENTRED_REGIONS = 24
MIN_CENTRED_LINES = 3  # of the longest block


def _ends_centred_blocks(group: Group, band: Group) -> bool:
    """Return whether `group` is a row of centred blocks, such as those of authors, which `band` does not extend."""
    if not 1 < len(group) <= MAX_CENTRED_REGIONS or not all(region.lines for region in group):
        return False
    stacks = [
        [line for region in sorted(column, key=attrgetter("y0")) for line in region.lines]
        for column in _split_columns(group)
    ]
    if len(stacks) < 2 or not all(map(is_centred_stack, stacks)):
        return False
    is_extended = any(
        is_centred_below(stack[-1], line) for stack in stacks for region in band for line in region.lines[:1]
    )
    return not is_extended and max(map(len, stacks)) >= MIN_CENTRED_LINES


def _build_outline(column: Sequence[Region]) -> Region:
    left, right = _get_x_range(column)
    return Region(left, 0, right, 0)


MAX_INTERLOCKED_REGIONS = 60  # the sort is cubic, so more regions are only sorted from the top


def _sort_interlocked(regions: Sequence[Region], right_to_left: bool) -> Group:
    """Sort regions that no cut separates, such as text around a picture: from the top, but left neighbours first."""
    pending = sorted(regions, key=lambda region: region.y0)
    if len(pending) > MAX_INTERLOCKED_REGIONS:
        return pending

    def is_before(first: Region, second: Region) -> bool:
        if first.x0 < second.x1 - MAX_CUT_OVERLAP_POINTS and second.x0 < first.x1 - MAX_CUT_OVERLAP_POINTS:
            return first.y0 < second.y0
        return (first.x0 > second.x0 if right_to_left else first.x0 < second.x0) and first.y0 < second.y1

    def is_next(region: Region) -> bool:
        return not any(is_before(other, region) for other in pending if other is not region)

    ordered = []
    while pending:
        region = next(filter(is_next, pending), pending[0])
        pending.remove(region)
        ordered.append(region)
    return ordered
