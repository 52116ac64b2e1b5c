"""The signals of whether a gap between two words separates cells."""

from dataclasses import dataclass

import numpy as np

from finepdfs_assets.layout.tables.borders import HORIZONTAL_RULES, KIND_COUNT, VERTICAL_EDGES, VERTICAL_RULES, Borders
from finepdfs_assets.layout.tables.characters import TEXT_SIGNALS
from finepdfs_assets.layout.tables.groups import KEY_STRIDE, average_by_label, count_covering
from finepdfs_assets.layout.tables.line_arrays import LineArrays
from finepdfs_assets.layout.tables.models import Flags, Floats, Indices, Proposals, Signals, build_proposals
from finepdfs_assets.layout.tables.text_rows import TextRows
from finepdfs_assets.layout.tables.words import Words

BINS_PER_EM = 4
MAX_BIN_COUNT = 4000
POSITION_TOLERANCE_BINS = 2  # the position of a word inside a line is an estimate

_SEARCHED_KINDS = np.array([[VERTICAL_RULES], [VERTICAL_EDGES], [HORIZONTAL_RULES]])
_SIGNS = np.array([-1, 1])[:, None, None]


@dataclass(frozen=True, slots=True)
class _Gaps:
    left: Indices  # the words on both sides
    right: Indices
    left_lines: Indices
    right_lines: Indices
    start: Floats
    end: Floats
    is_space: Flags  # it is inside a line
    rows: Indices
    tables: Indices
    row_counts: Indices  # of its table
    em: Floats


def propose_gaps(text: TextRows, words: Words, left: Indices, borders: Borders) -> Proposals:
    """Propose that the gap after each of the words `left` separates cells."""
    lines, right, ranks = text.lines, left + 1, words.groups.ranks
    left_lines, right_lines = words.groups.owners[left], words.groups.owners[right]
    start, end, is_space = words.x1[left], words.x0[right], left_lines == right_lines
    rows, tables, em = text.rows.owners[left_lines], lines.groups.owners[left_lines], lines.em[left_lines]
    gaps = _Gaps(
        left, right, left_lines, right_lines, start, end, is_space, rows, tables, text.tables.sizes[tables], em
    )
    lefts, _, rights, _ = lines.group_boxes
    scales = np.minimum(BINS_PER_EM / lines.group_ems, MAX_BIN_COUNT / np.maximum(rights - lefts, 1))
    line_counts, max_line_counts = text.rows.sizes[rows], text.tables.compute_maxima(text.rows.sizes)[tables]
    last_words = words.groups.stops[lines.groups.stops - 1] - 1
    signals: Signals = {
        "is_space": is_space,
        "width": (end - start) / lines.size[left_lines],
        f"left:{TEXT_SIGNALS}": words.text.take(left, axis=1),
        f"right:{TEXT_SIGNALS}": words.text.take(right, axis=1),
        "previous_class": np.where(ranks[left], words.text[-1][left - 1], -1),
        "next_class": words.text[-2][np.minimum(right + 1, last_words[tables])],
        "words_before": ranks[left],
        "words_after": words.groups.stops[right_lines] - right,
        "left_line_digits": lines.digits[left_lines],
        "right_line_digits": lines.digits[right_lines],
        "left_line_capitals": lines.capitals[left_lines],
        **_measure_borders(lines, words, gaps, borders),
        **_measure_coverage(lines, words, gaps, scales),
        **_count_alignments(lines, words, gaps, scales),
        "row": text.row_ranks[left_lines],
        "row_count": gaps.row_counts,
        "row_line_count": line_counts,
        "missing_line_count": max_line_counts - line_counts,
        "typical_missing_line_count": text.tables.compute_medians(text.rows.sizes)[tables] - line_counts,
        "row_word_surplus": text.rows.compute_sums(lines.word_count)[rows] - max_line_counts,
        "row_digits": text.rows.compute_means(lines.digits)[rows],
        "distance_from_left": (start - lefts[tables]) / em,
        "order": lines.measure_order_distance(left_lines, right_lines),
        "mono": lines.mono[left_lines],
        "vertical_offset": abs(lines.y[right_lines] - lines.y[left_lines]) / em,
    }
    return build_proposals("gaps", signals, lines, words, left)


def _measure_borders(lines: LineArrays, words: Words, gaps: _Gaps, borders: Borders) -> Signals:
    start, end, em, is_between_lines = gaps.start, gaps.end, gaps.em, ~gaps.is_space
    middle, y, first_layers = (start + end) / 2, lines.y[gaps.left_lines], KIND_COUNT * lines.pages[gaps.tables]
    positions, cross_positions = np.array([[middle, middle, y], [y, y, words.x0[gaps.left] + em / 4]])
    (before, after), _, (_, ends) = borders.find_enclosing(first_layers + _SEARCHED_KINDS, positions, cross_positions)
    rule_distances, edge_distances = np.minimum(start - before[:2], after[:2] - end) / em
    any_before, any_after = borders.find_nearest_positions(first_layers + VERTICAL_RULES, middle)
    is_ruled, cell_distances = rule_distances < 0, [lines.x0[gaps.left_lines] - before[0]]
    cell_distances.append(after[0] - lines.x1[gaps.right_lines])
    ruled_fractions = average_by_label(gaps.tables[is_between_lines], is_ruled[is_between_lines], len(lines.groups))
    return {
        "ruled_gap_fraction": ruled_fractions[gaps.tables],
        "ruled_gaps_in_row": np.bincount(gaps.rows, is_ruled)[gaps.rows],
        "cell_rule_distances:left right": np.minimum(cell_distances, 999) / em,
        "rule_distance": rule_distances,
        "edge_distance": edge_distances,
        "any_rule_distance": np.minimum(start - any_before, any_after - end) / em,
        "ruled_cell_width": (after[0] - before[0]) / em,
        "underline_end": (ends[2] - start) / em,
        "underline_distance": (after[2] - y) / em,
    }


def _measure_coverage(lines: LineArrays, words: Words, gaps: _Gaps, scales: Floats) -> Signals:
    """Return how many rows have text or a gap at each gap. `scales` has the bins per point of each table."""
    lefts, _, rights, _ = lines.group_boxes
    last_bins = (np.maximum(rights - lefts, 0) * scales).astype(np.intp) + 1
    stops = (last_bins + 3).cumsum()  # a gap's range reaches one bin before it and two after it
    frames = np.array([lefts, scales, last_bins, stops - last_bins - 2])

    def to_bins(xs: Floats, tables: Indices) -> Indices:
        origin, scale, last_bin, first_bin = frames.take(tables, axis=1)
        return (np.minimum(np.maximum((xs - origin) * scale + 0.5, 0), last_bin) + first_bin).astype(np.intp)

    line_bins = to_bins(lines.box[::2], lines.groups.owners)
    word_xs = np.array([words.x0, words.x1, (words.x0 + words.x1) / 2])
    word_starts, word_ends, word_centres = to_bins(word_xs, words.groups.broadcast(lines.groups.owners))
    starts, ends, is_space, is_between_lines = (
        word_ends[gaps.left],
        word_starts[gaps.right],
        gaps.is_space,
        ~gaps.is_space,
    )
    bin_count = int(stops[-1]) + 1
    coverage = count_covering(line_bins[0], line_bins[1], bin_count)
    word_coverage = count_covering(word_starts, word_ends, bin_count)
    gutters = count_covering(starts[is_between_lines], ends[is_between_lines], bin_count)
    # Adjacent pairs of these are the ranges of bins that `reduceat` reduces.
    ranges = np.array([np.minimum(starts, ends) - is_space, ends + is_space + 1]).T.ravel()
    min_coverage = np.minimum.reduceat(coverage, ranges)[::2] - is_space
    gutter_count = np.maximum.reduceat(gutters, ranges)[::2] - is_between_lines
    left_coverage, right_coverage = coverage[word_centres[gaps.left]], coverage[word_centres[gaps.right]]
    counts = [min_coverage, np.minimum.reduceat(word_coverage, ranges)[::2], left_coverage, right_coverage]
    return {
        "min_coverage min_word_coverage left_coverage right_coverage": np.array(counts) / gaps.row_counts,
        "relative_coverage": min_coverage / np.maximum(np.minimum(left_coverage, right_coverage), 1),
        "gutter_count": gutter_count,
        "gutter_fraction": gutter_count / np.maximum(gutter_count + min_coverage, 1),
    }


def _count_alignments(lines: LineArrays, words: Words, gaps: _Gaps, scales: Floats) -> Signals:
    """Return how many other texts start, end or are centred where those beside each gap are, for each text row."""
    start, end, first, last = gaps.start, gaps.end, lines.x0[gaps.left_lines], lines.x1[gaps.right_lines]
    offsets, tolerances = gaps.tables * KEY_STRIDE, _SIGNS * (POSITION_TOLERANCE_BINS / scales)[gaps.tables]

    def count_near(keys: Floats, *targets: Floats) -> Indices:
        keys.sort()
        starts, stops = keys.searchsorted(np.array(targets) + offsets + tolerances)
        return stops - starts

    line_offsets = lines.groups.key_offsets
    word_offsets = words.groups.broadcast(line_offsets)
    doubled_centres = first + start, end + last, words.x0[gaps.left] + start, end + words.x1[gaps.right], first + last
    counts = np.concatenate(
        [
            count_near(lines.x0 + line_offsets, end, first),
            count_near(lines.x1 + line_offsets, start, last),
            count_near(lines.x + line_offsets, *np.array(doubled_centres) / 2),
            count_near(words.x0 + word_offsets, end) - 1,
            count_near(words.x1 + word_offsets, start) - 1,
        ]
    )
    counts[[0, 2, 4, 5]] -= ~gaps.is_space
    names = (
        "line_starts joined_starts line_ends joined_ends left_centres right_centres left_word_centres "
        "right_word_centres joined_centres word_starts word_ends"
    )
    return {names: counts / gaps.row_counts}
