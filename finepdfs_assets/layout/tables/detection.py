"""Finds the tables of a document's pages, and separates them from the remaining text.

Each step handles a batch of pages at once, with one call of its model.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from finepdfs_assets.layout.geometry import Box, merge_boxes
from finepdfs_assets.layout.joining import LineJoiner
from finepdfs_assets.layout.page import Line, PageGeometry, compute_bounding_box
from finepdfs_assets.layout.rows import group_rows
from finepdfs_assets.layout.scripts import is_marker
from finepdfs_assets.layout.tables.charts import find_chart_boxes
from finepdfs_assets.layout.tables.continuation import mark_continued_table
from finepdfs_assets.layout.tables.edges import adjust_extents
from finepdfs_assets.layout.tables.extent import find_extents, predict_links
from finepdfs_assets.layout.tables.fragments import PageFragments
from finepdfs_assets.layout.tables.gate import select_candidate_lines
from finepdfs_assets.layout.tables.groups import Groups, group_by_label
from finepdfs_assets.layout.tables.line_arrays import LineArrays
from finepdfs_assets.layout.tables.models import Indices, predict_probabilities
from finepdfs_assets.layout.tables.page_graph import PageGraph
from finepdfs_assets.layout.tables.page_text import PageText, TableDetection
from finepdfs_assets.layout.tables.sideways import restore_lines, restore_table, rotate_page
from finepdfs_assets.layout.tables.structure import TableStructure, find_structures
from finepdfs_assets.layout.tables.table import Table, build_table
from finepdfs_assets.layout.tables.tag_evidence import TagEvidence
from finepdfs_assets.layout.tables.text_rows import group_text_rows


class _FoundTable(NamedTuple):
    page_index: int
    box: Box
    fragments: list[Line]
    structure: TableStructure


def detect_document_tables(pages: Sequence[PageText], joiner: LineJoiner) -> list[TableDetection]:
    """Detect the tables of the consecutive `pages` of one document. The lists in `pages` are not modified."""
    upright_pages, sideways = list(pages), _detect_sideways_tables(pages, joiner)
    for index, turns, _, _ in sideways:
        page = upright_pages[index]
        upright_pages[index] = page._replace(rotated_lines=[line for line in page.rotated_lines if line.turns != turns])
    detections = _detect_upright_tables(upright_pages, joiner)
    for index, _, tables, remaining_lines in sideways:
        detection = detections[index]
        detection.tables = tables + detection.tables
        detection.remaining_rotated_lines = detection.remaining_rotated_lines + remaining_lines
    for page, detection in zip(pages, detections, strict=True):
        detection.chart_boxes = find_chart_boxes(page.geometry, detection.tables)
    for previous, detection in pairwise(detections):
        mark_continued_table(previous, detection)
    return detections


MIN_SIDEWAYS_LINE_COUNT = 6
MIN_PHRASE_WORD_COUNT = 4  # beside such a line, a sideways table remains, to be analyzed with that text


def _detect_sideways_tables(
    pages: Sequence[PageText], joiner: LineJoiner
) -> list[tuple[int, int, list[Table], list[Line]]]:
    """Return the page index, the turns, the tables and the remaining lines of each direction that has a table."""
    directions = [
        (index, turns, parallel, rotate_page(page.geometry, parallel, turns))
        for index, page in enumerate(pages)
        if len(page.rotated_lines) >= MIN_SIDEWAYS_LINE_COUNT
        for turns in (1, 2, 3)
        if len(parallel := [line for line in page.rotated_lines if line.turns == turns]) >= MIN_SIDEWAYS_LINE_COUNT
    ]
    texts = [
        PageText(upright, group_rows(upright.lines), [], pages[index].right_to_left)
        for index, _, _, upright in directions
    ]
    results = []
    for (index, turns, parallel, _), detection in zip(directions, _detect_upright_tables(texts, joiner), strict=True):
        if not detection.tables:
            continue
        geometry, remaining = pages[index].geometry, [line for row in detection.remaining_rows for line in row]
        if any(sum(word[0].isalpha() for word in line.text.split()) >= MIN_PHRASE_WORD_COUNT for line in remaining):
            results.append((index, turns, list[Table](), parallel))
        else:
            tables = [restore_table(table, geometry, turns) for table in detection.tables]
            results.append((index, turns, tables, restore_lines(remaining, geometry, turns)))
    return results


def _detect_upright_tables(pages: Sequence[PageText], joiner: LineJoiner) -> list[TableDetection]:
    """Detect upright tables, whose headings may be among the rotated lines."""
    detections = [TableDetection([], [], page.rows, page.rotated_lines) for page in pages]
    for batch in _batch_candidates(pages):
        indices = list(batch)
        for table in _find_tables(list(batch.values()), [pages[index].geometry for index in indices]):
            index, structure = indices[table.page_index], table.structure
            detections[index].tables.append(
                build_table(
                    table.box, structure.records, joiner, pages[index].right_to_left, structure.header_row_count
                )
            )
            batch[index].remove(table.fragments, table.box)
        for index, fragments in batch.items():
            if (detection := detections[index]).tables:
                detection.remaining_rows = fragments.list_remaining_rows(detection.remaining_rows)
                detection.remaining_rotated_lines = fragments.list_remaining(detection.remaining_rotated_lines)
    return detections


MAX_BATCH_ITEM_COUNT = 4000  # fragments and borders; it bounds memory, and the arrays of larger batches miss the cache


def _batch_candidates(pages: Sequence[PageText]) -> Iterator[dict[int, PageFragments]]:
    """Yield the fragments of the pages that may have a table, by page index."""
    batch: dict[int, PageFragments] = {}
    item_count = 0
    for index, page in enumerate(pages):
        if (lines := select_candidate_lines(page)) and (fragments := PageFragments(lines, page.geometry)).fragments:
            batch[index] = fragments
            item_count += len(fragments.fragments) + sum(map(len, fragments.layers))
            if item_count >= MAX_BATCH_ITEM_COUNT:
                yield batch
                batch, item_count = {}, 0
    if batch:
        yield batch


def _find_tables(pages: Sequence[PageFragments], geometries: Sequence[PageGeometry]) -> list[_FoundTable]:
    predict = TagEvidence([geometry.read_tags for geometry in geometries], predict_probabilities)
    graph = PageGraph(pages, geometries)
    if (links := predict_links(graph, predict)) is None:
        return []
    lines, labels = graph.lines, find_extents(graph.lines, links)
    adjust_extents(graph, labels, predict)
    groups, members = group_by_label(labels)
    fragments = [lines.lines[index] for index in members.tolist()]
    extents = [fragments[start:stop] for start, stop in pairwise([0, *groups.stops.tolist()])]
    tables = {index: rows for index, extent in enumerate(extents) if len(rows := group_text_rows(extent)) > 1}
    if not tables:
        return []
    page_indices = lines.groups.owners[members[groups.starts]]
    structures = find_structures(list(tables.values()), page_indices[list(tables)], graph.measurer, predict)
    if structures is None:
        return []
    boxes = _compute_outlines(lines, groups, members, page_indices, list(map(compute_bounding_box, extents)))
    return [
        _FoundTable(int(page_indices[index]), boxes[index], extents[index], structure)
        for index, structure in zip(tables, structures, strict=True)
        if _is_tabular(structure)
    ]


MIN_LIST_ITEM_WORD_COUNT = 4


def _is_tabular(structure: TableStructure) -> bool:
    """Return whether several rows have several cells, and are not all list items, whose markers form a column."""
    rows = [[record[column] for column in sorted(record)] for record in structure.records if len(record) > 1]
    return len(rows) > 1 and not all(len(row) == 2 and _is_list_item(*row) for row in rows)


def _is_list_item(marker: Sequence[Line], text: Sequence[Line]) -> bool:
    word_count = sum(word[0].isalpha() for line in text for word in line.text.split())
    label = marker[0].text.strip()
    return word_count >= MIN_LIST_ITEM_WORD_COUNT and bool(is_marker(label)) and not label[-1].isdigit()


MAX_OUTER_RULE_DISTANCE_EMS = 1.5


def _compute_outlines(
    lines: LineArrays, tables: Groups, members: Indices, pages: Indices, boxes: Sequence[Box]
) -> list[Box]:
    """Extend the `boxes` of `tables` to the rules above and below them, unless they would enclose other text."""
    rules_above = lines.rule_above.take(members[tables.starts], axis=1).T.tolist()
    rules_below = lines.rule_below.take(members[tables.stops - 1], axis=1).T.tolist()
    margins = (MAX_OUTER_RULE_DISTANCE_EMS * lines.group_ems[pages]).tolist()
    outlines = [
        merge_boxes([box, *((x0, y, x1, y) for y, x0, x1 in rules if box[1] - margin < y < box[3] + margin)])
        for box, margin, *rules in zip(boxes, margins, rules_above, rules_below, strict=True)
    ]
    owners, _ = lines.find_enclosed_lines(pages, np.array(outlines).T)
    are_clear = (np.bincount(owners, minlength=len(tables)) == tables.sizes).tolist()
    return [outline if is_clear else box for outline, box, is_clear in zip(outlines, boxes, are_clear, strict=True)]
