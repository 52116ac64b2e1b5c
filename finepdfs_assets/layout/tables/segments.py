"""Decides which gaps between the words of a text row separate cells. A segment is one cell's text in one text row."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.rows import Row, cut_line, join_line_pair
from finepdfs_assets.layout.scripts import is_mostly_right_to_left
from finepdfs_assets.layout.tables.borders import Borders
from finepdfs_assets.layout.tables.gap_signals import propose_gaps
from finepdfs_assets.layout.tables.groups import expand_ranges
from finepdfs_assets.layout.tables.models import Flags, Floats, Indices, Predictor
from finepdfs_assets.layout.tables.text_rows import TextRows
from finepdfs_assets.layout.tables.words import Words

MIN_BOUNDARY_PROBABILITY = 0.5
MIN_SPACE_BOUNDARY_PROBABILITY = 0.75  # at a space inside a line
MIN_ALIGNED_BOUNDARY_PROBABILITY = 0.1
MIN_ALIGNED_GAP_COUNT = 2
MAX_ALIGNMENT_ERROR_EMS = 0.5
MAX_COMPARED_GAP_COUNT = 200  # for each uncertain gap; it keeps the work linear

_find_spaces = re.compile(r"(?<=\S)\s+(?=\S)").finditer


def split_into_segments(text: TextRows, borders: Borders, predict: Predictor) -> dict[int, Row]:
    """Return the segments of each text row in which they differ from its lines, by row index."""
    lines, words = text.lines, Words(text.lines)
    line_indices, ranks = words.groups.owners, words.groups.ranks
    word_rows = text.rows.owners[line_indices]
    left = (word_rows[:-1] == word_rows[1:]).nonzero()[0]
    if not len(left):
        return {}
    is_space = ranks[left + 1] > 0
    is_boundary = _select_boundaries(text, words, left, is_space, predict(propose_gaps(text, words, left, borders)))
    cuts: defaultdict[int, list[int]] = defaultdict(list)
    cut_words = left[is_boundary & is_space] + 1
    for index, word in zip(line_indices[cut_words].tolist(), cut_words.tolist(), strict=True):
        cuts[index].append(word)
    joined = set(line_indices[left[~(is_boundary | is_space)] + 1].tolist())
    segment_rows: dict[int, Row] = {}
    for row_index in set(text.rows.owners[[*cuts, *joined]].tolist()):
        row = segment_rows[row_index] = []
        for index in range(text.rows.starts[row_index], text.rows.stops[row_index]):
            line = lines.lines[index]
            parts = _cut_before_words(line, cuts[index], words) if index in cuts else [line]
            if index in joined and not line.turns and not row[-1].turns:
                parts[0] = join_line_pair(row.pop(), parts[0])
            row += parts
    return segment_rows


def _select_boundaries(text: TextRows, words: Words, left: Indices, is_space: Flags, probabilities: Floats) -> Flags:
    """Decide the gaps after the words `left`. An uncertain gap follows accepted gaps at its position in other rows."""
    is_boundary = probabilities > np.where(is_space, MIN_SPACE_BOUNDARY_PROBABILITY, MIN_BOUNDARY_PROBABILITY)
    if len(uncertain := ((probabilities > MIN_ALIGNED_BOUNDARY_PROBABILITY) > is_boundary).nonzero()[0]):
        line_indices, ends = words.groups.owners[left], words.x0[left + 1]
        keys = words.x1[left] + text.lines.groups.key_offsets[line_indices]
        tolerances = MAX_ALIGNMENT_ERROR_EMS * text.lines.em[line_indices[uncertain]]
        order = keys[is_boundary].argsort()
        starts, stops = keys[is_boundary][order].searchsorted(keys[uncertain] + [-tolerances, tolerances])
        ranges, accepted = expand_ranges(starts, np.minimum(stops, starts + MAX_COMPARED_GAP_COUNT))
        errors = abs(ends[is_boundary][order[accepted]] - ranges.broadcast(ends[uncertain]))
        aligned_counts = np.bincount(ranges.owners, errors < ranges.broadcast(tolerances), len(uncertain))
        is_boundary[uncertain] = aligned_counts >= MIN_ALIGNED_GAP_COUNT
    return is_boundary


def _cut_before_words(line: Line, indices: Sequence[int], words: Words) -> list[Line]:
    spaces = [match.span() for match in _find_spaces(line.text)]
    if is_mostly_right_to_left(line.text):
        spaces.reverse()
    parts = cut_line(line, sorted(spaces[words.groups.ranks[index] - 1] for index in indices))
    for left, right, index in zip(parts, parts[1:], indices, strict=False):
        left.x1, right.x0 = float(words.x1[index - 1]), float(words.x0[index])
    return parts
