"""The text rows above and below tables, and the signals of whether they belong to them."""

import numpy as np

from finepdfs_assets.layout.tables.characters import CharacterClass
from finepdfs_assets.layout.tables.groups import (
    KEY_STRIDE,
    Groups,
    compute_median_by_label,
    count_covering,
    expand_ranges,
    find_runs,
)
from finepdfs_assets.layout.tables.models import Floats, Indices, Proposals, Signals, build_proposals
from finepdfs_assets.layout.tables.page_graph import PageGraph

MAX_ROW_OFFSET_EMS = 0.4
MIN_OVERLAP_EMS = 0.5  # with the width of the table
MAX_DOUBTED_ROW_COUNT = 2  # at each end of a table
SEARCH_FRAGMENT_COUNT = 200  # before and after a table, in vertical order; it keeps the work linear
BIN_COUNT = 400
MAX_GUTTER_COVERAGE = 0.2  # of the core's rows
MAX_DISTANCE_EMS = 50

_ROW_SIGNALS = (
    "count crossings misalignment left right width digits size bold caption first_class last_class words lowercase "
    "marker inner_rules side_rules shaded"
)
_BORDER_SIGNALS = "inward inward_left inward_right outward outward_left outward_right mismatch"
_ALIGNMENT_OFFSETS = KEY_STRIDE * np.arange(3)[:, None]


class Strips:
    """The fragments above, in and below each table, in text rows. The `members` of a table are one of `tables`."""

    def __init__(self, graph: PageGraph, tables: Groups, members: Indices) -> None:
        lines, self.heads = graph.lines, members[tables.starts]
        self.lefts, self.rights = tables.compute_minima(lines.x0[members]), tables.compute_maxima(lines.x1[members])
        pages = lines.groups.owners[self.heads]
        starts = np.maximum(self.heads - SEARCH_FRAGMENT_COUNT, lines.groups.starts[pages])
        stops = np.minimum(members[tables.stops - 1] + SEARCH_FRAGMENT_COUNT, lines.groups.stops[pages])
        windows, indices = expand_ranges(starts, stops)
        is_member = np.zeros(len(indices), bool)
        is_member[members + tables.broadcast(windows.starts - starts)] = True
        margins = MIN_OVERLAP_EMS * lines.size
        is_kept = (lines.x1 - margins)[indices] > windows.broadcast(self.lefts)
        is_kept &= (lines.x0 + margins)[indices] < windows.broadcast(self.rights)
        is_kept |= is_member
        self.indices, is_member = indices[is_kept], is_member[is_kept]
        self.groups = groups = Groups(windows.compute_sums(is_kept))
        self.lines = strip = lines.select(self.indices)
        is_start = np.ones(len(is_member), bool)
        is_start[1:] = strip.y[1:] - strip.y[:-1] > MAX_ROW_OFFSET_EMS * strip.size[1:]
        is_start[groups.starts] = True
        self.rows = Groups(np.bincount(is_start.cumsum() - 1))
        self.row_ranges = self.rows.owners[groups.starts], self.rows.owners[groups.stops - 1] + 1
        member_rows = self.rows.owners[is_member]
        self.first_rows, self.last_rows = member_rows[tables.starts], member_rows[tables.stops - 1]
        # The core is the table without its doubted rows, from `tops` to `bottoms`.
        doubted = np.minimum(MAX_DOUBTED_ROW_COUNT, np.maximum(self.last_rows - self.first_rows - 1, 0) // 2)
        self.tops = self.first_rows + doubted
        core_starts = member_rows.searchsorted(self.tops)
        self.bottoms = np.maximum(self.last_rows - doubted, member_rows[core_starts])
        self.cores, core_members = expand_ranges(core_starts, member_rows.searchsorted(self.bottoms, "right"))
        self.core = is_member.nonzero()[0][core_members]  # indices into `lines`


def _count_crossed_gutters(strips: Strips, core_row_counts: Indices) -> tuple[Indices, Indices]:
    """Return how many gutters of its table's core each fragment crosses, and the number of gutters of each core."""
    lines, groups, core, stride = strips.lines, strips.groups, strips.core, BIN_COUNT + 1
    lefts, rights = strips.cores.compute_minima(lines.x0[core]), strips.cores.compute_maxima(lines.x1[core])
    bins = (lines.box[::2] - groups.broadcast(lefts)) * groups.broadcast(BIN_COUNT / np.maximum(rights - lefts, 1))
    starts, ends = bins = np.minimum(np.maximum(bins, 0), BIN_COUNT).astype(np.intp) + stride * groups.owners
    coverage = count_covering(starts[core], ends[core], stride * len(groups)).reshape(-1, stride)
    # The last bin of a table is always clear, so a run that touches a table's end includes one.
    gutter_starts, gutter_stops = find_runs((coverage <= MAX_GUTTER_COVERAGE * core_row_counts[:, None]).ravel())
    tables = gutter_starts // stride
    is_inner = (tables == gutter_stops // stride) & (gutter_starts > 0)
    ranks = ((gutter_starts + gutter_stops)[is_inner] / 2).searchsorted(bins)
    return ranks[1] - ranks[0], np.bincount(tables[is_inner], minlength=len(groups))


def _measure_misalignments(strips: Strips) -> Floats:
    """Return the least distance from each fragment's left, right or centre to that of a fragment of the core."""
    lines = strips.lines
    keys = np.array([lines.x0, lines.x1, lines.x]) + (3 * strips.groups.key_offsets + _ALIGNMENT_OFFSETS)
    ordered = np.sort(keys.take(strips.core, axis=1), axis=None)
    ranks = ordered.searchsorted(keys)
    return np.minimum.reduce(np.minimum(abs(ordered.take(ranks, mode="clip") - keys), abs(ordered[ranks - 1] - keys)))


def _measure_rows(graph: PageGraph, strips: Strips, ems: Floats, crossings: Indices) -> Floats:
    """Return `_ROW_SIGNALS` × the text rows of `strips`. `ems` has the font size of each core."""
    lines, rows = strips.lines, strips.rows
    em, left, right = strips.groups.broadcast(np.array([ems, strips.lefts, strips.rights]))
    averaged = [
        *(_measure_misalignments(strips) / em, lines.width / np.maximum(right - left, 1), lines.digits),
        *(lines.size / em, lines.bold, graph.is_caption[strips.indices], lines.first_class, lines.last_class),
        *(lines.word_count, lines.first_class == CharacterClass.LOWER, graph.is_marker[strips.indices]),
        *((lines.rule_left[0] > left) | (lines.rule_right[0] < right), lines.rule_left[0] > left - 3 * em),
        lines.edge_below[0] - lines.edge_above[0] < 6 * em,
    ]
    means = rows.compute_means(np.array(averaged, np.float32))
    insets = rows.compute_minima(np.array([lines.x0 - left, right - lines.x1]) / em)
    signals = [rows.sizes, rows.compute_maxima(crossings), means[0], insets, means[1:]]
    return np.concatenate(signals, axis=None, dtype=np.float32).reshape(-1, len(rows))


def propose_rows(graph: PageGraph, strips: Strips, candidates: Indices) -> Proposals:
    """Propose that each text row in `candidates` continues its table."""
    lines, starts, cores = strips.lines, strips.rows.starts, strips.cores
    core_heads, core_tails = strips.core[cores.starts], strips.core[cores.stops - 1]
    core_rows, core_row_indices = expand_ranges(strips.rows.owners[core_heads], strips.rows.owners[core_tails] + 1)
    ems = cores.compute_medians(lines.size[strips.core])
    crossings, gutter_counts = _count_crossed_gutters(strips, core_rows.sizes)
    rows, ys = _measure_rows(graph, strips, ems, crossings), strips.rows.compute_means(lines.y)
    row_tables = strips.groups.owners[starts]
    tables = row_tables[candidates]
    em, is_above = ems[tables], candidates < strips.tops[tables]
    inward = 2 * is_above - 1
    inner, outer = candidates + inward, candidates - inward
    has_outer = (strips.row_ranges[0][tables] <= outer) & (outer < strips.row_ranges[1][tables])
    outer = candidates - inward * has_outer
    own, inner_own = starts[candidates], starts[inner]  # a fragment of each row
    own_node, inner_node, outer_node, core_node = strips.indices[[own, inner_own, starts[outer], core_heads[tables]]]
    y, own_grids = ys[candidates], graph.grids[own_node]
    pitches = abs(y - ys[inner]) / em
    upper_rows = core_row_indices[core_rows.pair_starts]
    upper_tables = row_tables[upper_rows]
    core_pitches, max_pitches = (ys[upper_rows + 1] - ys[upper_rows]) / ems[upper_tables], np.zeros(len(cores))
    np.maximum.at(max_pitches, upper_tables, core_pitches)
    own_rows = rows.take(candidates, axis=1)
    core_means = core_rows.compute_means(rows.take(core_row_indices, axis=1)).take(tables, axis=1)
    left_rule_offsets = abs(lines.rule_left[1:].take(own, axis=1) - lines.rule_left[1:].take(inner_own, axis=1))
    signals: Signals = {
        f"own:{_ROW_SIGNALS}": own_rows,
        f"inner:{_ROW_SIGNALS}": rows.take(inner, axis=1),
        f"outer:{_ROW_SIGNALS}": rows.take(outer, axis=1) * has_outer,
        f"core:{_ROW_SIGNALS}": core_means,
        **graph.compare_grids(own_node, inner_node),
        "leaves_core_grid": graph.grid_signals[1][core_node] * (own_grids != graph.grids[core_node]),
        "is_above": is_above,
        "pitch": pitches,
        "outer_pitch": np.where(has_outer, abs(y - ys[outer]) / em, MAX_DISTANCE_EMS),
        "ends_grid": graph.grid_signals[1][own_node] * (~has_outer | (own_grids != graph.grids[outer_node])),
        "pitch_over_median": pitches - compute_median_by_label(upper_tables, core_pitches, len(cores))[tables],
        "pitch_over_max": pitches - max_pitches[tables],
        "crossed_fraction": own_rows[1] / np.maximum(gutter_counts[tables], 1),
        "relative_count": own_rows[0] / core_means[0],
        "inner_rules_change": own_rows[15] - core_means[15],
        "order": lines.measure_order_distance(inner_own, own),
        "same_font": lines.font[own] == lines.font[inner_own],
        "shares_left_rule": left_rule_offsets[0] + left_rule_offsets[1] < 1,
    }
    # Each is (position, start, end) × (inward, outward) × (rule, edge) × candidates.
    borders = lines.borders[:, :, ::2].take(own, axis=3)
    positions, border_starts, border_ends = borders = np.where(is_above, borders[:, ::-1], borders)
    offsets = np.array([abs(positions - y), strips.lefts[tables] - border_starts, border_ends - strips.rights[tables]])
    mismatches = abs(borders[1:, 0] - borders[1:, 1])
    distances = np.concatenate([offsets[:, 0], offsets[:, 1], mismatches[:1] + mismatches[1:]])
    capped, is_between = np.minimum(distances / em, MAX_DISTANCE_EMS), distances[0] < pitches * em
    for kind, name in enumerate(("rule", "edge")):
        signals[f"{name}:{_BORDER_SIGNALS}"], signals[f"{name}_between"] = capped[:, kind], is_between[kind]
    return build_proposals("edges", signals, graph.lines, core_node, own_node, is_above)
