"""Sorts the clusters of rows by position, splits the rows at wide gaps, and finds the spaces between the clusters."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.rows import Row
from finepdfs_assets.stages.extract.line_repair.clusters import ARABIC_LETTER, Clusters, DrawnSpaces, combine_keys
from finepdfs_assets.stages.extract.line_repair.line_glyphs import (
    POSITION_TOLERANCE_POINTS,
    Floats,
    Indices,
    Mask,
    expand_ranges,
)
from finepdfs_assets.stages.extract.lines import MIN_WORD_GAP_EMS

ZERO_WIDTH_NON_JOINER = "\u200c"


class Run(NamedTuple):
    visual: list[str]  # the clusters and separators, from left to right
    x0: float
    x1: float
    lines: list[Line]  # that its clusters came from


MAX_RUN_GAP_EMS = 0.9
MAX_CLUSTERED_RUN_GAP_EMS = 1.6  # where zero-width letters open gaps, between lines that are close in drawing order
MAX_DRAWING_DISTANCE = 8
MIN_DRAWN_SPACE_EMS = 0.03
MAX_NON_JOINER_OFFSET_EMS = 0.2


def split_runs(
    clusters: Clusters, rows: Sequence[Row], spaces: DrawnSpaces, only_drawn_spaces: Sequence[bool], by_centre: bool
) -> list[Run]:
    """Return the runs of `rows`, whose lines `clusters` number consecutively.

    In a row with `only_drawn_spaces`, a gap is a space only if one of `spaces` lies in it. Clusters are sorted by
    their left edges, or `by_centre`.
    """
    if not len(clusters.texts):
        return []
    lines = [line for row in rows for line in row]
    line_rows = np.arange(len(rows)).repeat([*map(len, rows)])
    xs = clusters.starts + clusters.ends * by_centre
    order = np.lexsort([clusters.line_indices, combine_keys(line_rows.take(clusters.line_indices), xs)])
    clusters = _remove_overstrikes(clusters.select(order), line_rows)
    row_indices = line_rows.take(clusters.line_indices)
    # The arrays below describe the gap before each cluster but the first.
    sizes = np.array([line.size for line in lines]).take(clusters.line_indices[1:])
    lefts, rights = clusters.ends[:-1], clusters.starts[1:]
    gaps, only_drawn = (rights - lefts) / sizes, np.array(only_drawn_spaces).take(row_indices[1:])
    drawing_indices = np.array([line.index for line in lines]).take(clusters.line_indices)
    is_close = only_drawn & (abs(drawing_indices[1:] - drawing_indices[:-1]) <= MAX_DRAWING_DISTANCE)
    is_break = row_indices[1:] != row_indices[:-1]
    is_break |= gaps > np.where(is_close, MAX_CLUSTERED_RUN_GAP_EMS, MAX_RUN_GAP_EMS)
    space_keys = _locate_spaces(rows, spaces)

    def select_with_space(is_candidate: Mask, starts: Floats, ends: Floats) -> Indices:
        """Return the indices of the candidate gaps whose row has a drawn space between `starts` and `ends`."""
        [indices] = is_candidate.nonzero()
        start_keys, end_keys = (combine_keys(row_indices[indices], xs[indices]) for xs in (starts, ends))
        following = space_keys.searchsorted(start_keys - POSITION_TOLERANCE_POINTS)
        return indices[space_keys.take(following, mode="clip") < end_keys]

    is_space = ~is_break & (gaps > MIN_WORD_GAP_EMS) & ~only_drawn
    is_narrow = ~(is_break | is_space) & (gaps > MIN_DRAWN_SPACE_EMS)
    is_space[select_with_space(is_narrow, lefts, rights + POSITION_TOLERANCE_POINTS)] = True
    # Persian's non-joiner is drawn as a space without width.
    is_arabic = clusters.has_kind(ARABIC_LETTER)
    is_joined = is_arabic[:-1] & is_arabic[1:] & ~(is_break | is_space)
    reaches = np.minimum(clusters.ends[1:], rights + MAX_NON_JOINER_OFFSET_EMS * sizes)
    non_joiners = select_with_space(is_joined, rights, reaches)
    return _build_runs(clusters, lines, np.append(True, is_break).nonzero()[0], is_space, non_joiners)


def _build_runs(
    clusters: Clusters, lines: Sequence[Line], firsts: Indices, is_space: Mask, non_joiners: Indices
) -> list[Run]:
    """Return a run from each of the clusters `firsts`. A separator follows the cluster with its index."""
    is_separated = is_space.copy()
    is_separated[non_joiners] = True
    positions = np.append(0, (is_separated + 1).cumsum())  # of the clusters, among clusters and separators
    visual = np.full(positions[-1] + 1, " ", object)
    visual[positions], visual[positions[non_joiners] + 1] = clusters.texts, ZERO_WIDTH_NON_JOINER
    texts, line_indices = visual.tolist(), clusters.line_indices.tolist()
    return [
        Run(texts[start:end], x0, x1, [lines[index] for index in dict.fromkeys(line_indices[first:last])])
        for (start, end), (first, last), x0, x1 in zip(
            pairwise([*positions[firsts].tolist(), len(texts)]),
            pairwise([*firsts.tolist(), len(line_indices)]),
            clusters.starts[firsts].tolist(),
            np.maximum.reduceat(clusters.ends, firsts).tolist(),
            strict=True,
        )
    ]


MAX_OVERSTRIKE_OFFSET_FRACTION = 0.3  # of the cluster's width


def _remove_overstrikes(clusters: Clusters, line_rows: Indices) -> Clusters:
    """Remove each of the sorted `clusters` that is drawn over an equal one."""
    keys = combine_keys(line_rows.take(clusters.line_indices), clusters.starts)
    max_offsets = MAX_OVERSTRIKE_OFFSET_FRACTION * (clusters.ends - clusters.starts)[1:]
    [indices] = (abs(keys[1:] - keys[:-1]) < max_offsets).nonzero()
    copies = indices[clusters.texts[indices] == clusters.texts[indices + 1]] + 1
    return clusters.select(np.delete(np.arange(len(keys)), copies)) if len(copies) else clusters


MIN_BASELINE_DEPTH_EMS = 0.3  # below the top of a line
BASELINE_TOLERANCE_POINTS = 2  # below its bottom
MAX_LOCATED_SPACES = 4_000_000  # for all rows together, each of which could be tall enough to hold all spaces


def _locate_spaces(rows: Sequence[Row], spaces: DrawnSpaces) -> Floats:
    """Return the sorted keys of the `spaces` on the baseline of each of `rows`, followed by infinity."""
    starts = spaces.baselines.searchsorted([row[0].y0 + MIN_BASELINE_DEPTH_EMS * row[0].size for row in rows])
    ends = spaces.baselines.searchsorted([row[0].y1 + BASELINE_TOLERANCE_POINTS for row in rows])
    counts = (ends - starts).clip(0, MAX_LOCATED_SPACES // len(rows))
    keys = combine_keys(np.arange(len(rows)).repeat(counts), spaces.xs.take(expand_ranges(starts, counts)))
    return np.append(np.sort(keys), np.inf)
