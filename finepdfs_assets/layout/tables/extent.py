"""Decides which fragments of pages form tables: links propose groups, and weakly linked parts are cut off."""

from dataclasses import dataclass

import numpy as np

from finepdfs_assets.layout.tables.axes import find_axis_labels
from finepdfs_assets.layout.tables.groups import KEY_STRIDE, Groups, count_covering, group_by_label
from finepdfs_assets.layout.tables.line_arrays import LineArrays, compute_boxes
from finepdfs_assets.layout.tables.models import Floats, Indices, Predictor
from finepdfs_assets.layout.tables.page_graph import PageGraph

MIN_CANDIDATE_PROBABILITY = 0.15  # the links of less probable fragments are not evaluated
MIN_LINK_PROBABILITY = 0.5
MIN_FRAGMENT_COUNT = 4
MAX_CUT_DEPTH = 20
NO_TABLE = -1


@dataclass(frozen=True, slots=True)
class Links:
    first: Indices
    second: Indices
    probabilities: Floats

    def select(self, labels: Indices) -> Links:
        """Return the links between fragments that have equal `labels`, other than `NO_TABLE`."""
        first_labels = labels[self.first]
        is_kept = (first_labels == labels[self.second]) & (first_labels != NO_TABLE)
        return Links(self.first[is_kept], self.second[is_kept], self.probabilities[is_kept])


def predict_links(graph: PageGraph, predict: Predictor) -> Links | None:
    """Return the links of probable table fragments, or None if no page has enough for a table."""
    memberships, pages = predict(graph.propose_members()), graph.lines.groups
    is_candidate = memberships > MIN_CANDIDATE_PROBABILITY
    is_candidate &= pages.broadcast(pages.compute_sums(is_candidate) >= MIN_FRAGMENT_COUNT)
    if not is_candidate.any():
        return None
    first, second, is_stacked = graph.list_links(is_candidate)
    if not len(first):
        return None
    probabilities = predict(graph.propose_links(first, second, is_stacked, memberships))
    is_axis_label = find_axis_labels(graph)
    return Links(first, second, probabilities * ~(is_axis_label[first] | is_axis_label[second]))


def find_extents(lines: LineArrays, links: Links) -> Indices:
    """Return a number for the table of each fragment, or `NO_TABLE`."""
    tables, regions, table_count = np.full(len(lines), NO_TABLE), lines.groups.owners, 0
    for depth in range(MAX_CUT_DEPTH + 1):
        components, members = _find_components(links, len(lines))
        if not len(components):
            break
        extents = _enclose_components(lines, regions, components, members)
        links = links.select(extents)
        tables = np.where(extents == NO_TABLE, tables, extents + table_count)
        table_count += len(components)
        if depth == MAX_CUT_DEPTH or (parts := _cut_weak_extents(lines, extents, links)) is None:
            break
        tables[parts != NO_TABLE] = NO_TABLE
        regions, links = parts, links.select(parts)
    if tables.max() != NO_TABLE:
        _absorb_level_fragments(lines, tables)
    return tables


def _find_components(links: Links, count: int) -> tuple[Groups, Indices]:
    """Return the groups of fragments that probable links connect, largest first, and their members."""
    is_probable = links.probabilities > MIN_LINK_PROBABILITY
    first, second = links.first[is_probable], links.second[is_probable]
    roots = np.arange(count)
    while len(first):
        roots[np.maximum(first, second)] = np.minimum(first, second)
        while ((grandparents := roots[roots]) != roots).any():
            roots = grandparents[grandparents]
        first, second = roots[first], roots[second]
        is_open = first != second
        first, second = first[is_open], second[is_open]
    sizes = np.bincount(roots)
    large_roots = (sizes >= MIN_FRAGMENT_COUNT).nonzero()[0]
    labels = np.full(count, NO_TABLE)
    labels[large_roots[(-sizes[large_roots]).argsort(kind="stable")]] = np.arange(len(large_roots))
    return group_by_label(labels[roots])


def _enclose_components(lines: LineArrays, regions: Indices, components: Groups, members: Indices) -> Indices:
    """Return, for each fragment, the first of `components` in its region whose bounding box has its centre."""
    heads = members[components.starts]
    boxes = compute_boxes(components, lines.box.take(members, axis=1))
    owners, enclosed = lines.find_enclosed_lines(lines.groups.owners[heads], boxes)
    is_in_region = regions[heads][owners] == regions[enclosed]
    extents = np.full(len(lines), len(components))
    np.minimum.at(extents, enclosed[is_in_region], owners[is_in_region])
    is_kept = components.compute_sums(extents[members] == components.owners) >= MIN_FRAGMENT_COUNT
    return np.where(np.concatenate([is_kept, [False]])[extents], extents, NO_TABLE)


def _cut_weak_extents(lines: LineArrays, extents: Indices, links: Links) -> Indices | None:
    """Cut each extent along the straight line through its least probable `links`, unless those are probable.

    Return a number for the part of each fragment of a cut extent and `NO_TABLE` for others, or None without a cut.
    """
    is_weak = np.zeros(len(lines) + 1, bool)
    is_weak[extents[links.first[links.probabilities < MIN_LINK_PROBABILITY]]] = True
    if not len(indices := is_weak[extents].nonzero()[0]):
        return None
    links, owners = links.select(np.where(is_weak[extents], extents, NO_TABLE)), extents[indices]
    keys = np.array([lines.y[indices], lines.x[indices]]).round() + (2 * owners + [[0], [1]]) * KEY_STRIDE
    ranks = np.zeros((2, len(lines)), np.intp)
    positions, ranks[:, indices] = np.unique(keys, return_inverse=True)
    ends = ranks.take(links.first, axis=1).ravel(), ranks.take(links.second, axis=1).ravel()
    starts, stops, count = np.minimum(*ends), np.maximum(*ends), len(positions)
    counts, probabilities = count_covering(starts, stops, count), np.concatenate([links.probabilities] * 2)
    sums = (np.bincount(starts, probabilities, count) - np.bincount(stops, probabilities, count)).cumsum()
    cuts = ((counts > 0) & (sums < MIN_LINK_PROBABILITY * counts)).nonzero()[0]
    if not len(cuts):
        return None
    cuts = cuts[(sums[cuts] / counts[cuts]).round(9).argsort(kind="stable")]
    cut_owners, axes = np.divmod((positions[cuts] / KEY_STRIDE).round().astype(np.intp), 2)
    weakest = np.full(len(lines) + 1, len(cuts))  # of each extent
    np.minimum.at(weakest, cut_owners, np.arange(len(cuts)))
    indices = indices[weakest[owners] < len(cuts)]
    selected = weakest[extents[indices]]
    parts = np.full(len(lines), NO_TABLE)
    parts[indices] = 2 * extents[indices] + (ranks[axes[selected], indices] > cuts[selected])
    return parts


def _absorb_level_fragments(lines: LineArrays, tables: Indices) -> None:
    """Add to each of `tables` the free fragments that are level with it and mostly within its width."""
    groups, members = group_by_label(tables)
    heads, boxes = members[groups.starts], compute_boxes(groups, lines.box.take(members, axis=1))
    ranges, indices = lines.find_level_lines(lines.groups.owners[heads], boxes[1], boxes[3])
    lefts, rights = ranges.broadcast(boxes[::2])
    overlaps = np.minimum(lines.x1[indices], rights) - np.maximum(lines.x0[indices], lefts)
    is_added = (tables[indices] == NO_TABLE) & (overlaps > lines.width[indices] / 2)
    tables[indices[is_added]] = tables[heads][ranges.owners[is_added]]
