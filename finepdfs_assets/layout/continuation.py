"""Merges the parts of paragraphs that a column break, a page break, a float or wide spacing has separated."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from finepdfs_assets.layout.blocks import Fragment, Label
from finepdfs_assets.layout.classifier import Candidates, Classifier, Model, Signals, build_matrix, stack_signals
from finepdfs_assets.layout.paragraph import Paragraph
from finepdfs_assets.layout.scripts import SUPERSCRIPTS
from finepdfs_assets.layout.signals.line_pairs import LinePairs
from finepdfs_assets.layout.signals.line_table import LineTable
from finepdfs_assets.layout.signals.text import Character, Marker

MIN_CONTINUATION_PROBABILITY = 0.5
MIN_CUT_PROBABILITY = 0.02  # for a sentence that a page break cuts
_LABEL_ORDER = (Label.TEXT, Label.LIST_ITEM, Label.FOOTNOTE, Label.CAPTION, Label.CODE, Label.SECTION_HEADER)
_LABEL_RANKS = {label: rank for rank, label in enumerate(_LABEL_ORDER)}


class _Link(NamedTuple):
    """A paragraph that ends a region, one that starts a later region, and the regions between them."""

    source: int
    target: int
    source_label: int
    target_label: int
    skipped_similar_count: int  # of those in the size of the source
    skipped_similar_width: float  # of the widest of those, as a fraction of the source's region
    skipped_heading_count: int
    skipped_other_count: int


def merge_continuations(
    table: LineTable, pairs: LinePairs, paragraphs: Sequence[Paragraph], omitted_pages: set[int], classify: Classifier
) -> list[Paragraph]:
    """Append each continuation to the paragraph that it continues, and return `paragraphs` without them.

    Paragraphs on the pages whose index is in `omitted_pages` are not merged.
    """
    first = np.array([paragraph.start for paragraph in paragraphs])
    last = np.array([paragraph.stop - 1 for paragraph in paragraphs])
    links = [
        link
        for link in _propose_links(table, pairs, paragraphs, first, last)
        if omitted_pages.isdisjoint(
            (paragraphs[link.source].region.page_index, paragraphs[link.target].region.page_index)
        )
    ]
    if not links:
        return list(paragraphs)

    def get_fragments(row: int) -> Sequence[Fragment]:
        upper, lower = last[links[row].source], first[links[row].target]
        return table.get_fragment(upper, upper + 1), table.get_fragment(lower, lower + 1)

    signals = stack_signals(_compute_signals(table, pairs, links, first, last), len(links))
    probabilities = classify(Candidates(Model.CONTINUATIONS, *signals, get_fragments))[:, 1]
    targets: dict[int, int] = {}  # by source
    merged: set[int] = set()
    for row in np.argsort(-probabilities, kind="stable")[: np.count_nonzero(probabilities > MIN_CUT_PROBABILITY)]:
        link = links[row]
        is_probable = probabilities[row] > MIN_CONTINUATION_PROBABILITY
        is_free = link.source not in targets and link.target not in merged
        if is_free and (is_probable or _is_cut_sentence(table, link, last[link.source], first[link.target])):
            targets[link.source] = link.target
            merged.add(link.target)
    for source in sorted(targets.keys() - merged):
        index = source
        while index in targets:
            index = targets[index]
            paragraphs[source].append_continuation(paragraphs[index])
            if index + 1 < len(paragraphs):
                paragraphs[index + 1].follows_closely = False
    return [paragraph for index, paragraph in enumerate(paragraphs) if index not in merged]


MIN_PROSE_WIDTH_EMS = 25
PAGE_TOP_FRACTION = 0.2  # of the page height


def _is_cut_sentence(table: LineTable, link: _Link, upper: int, lower: int) -> bool:
    """Return whether wide prose continues in lower case from line `upper` to line `lower`, atop the next page.

    Where HTML has a forced page break, the last line before it is not full, which the model takes for an end.
    """
    return bool(
        table.page_index[lower] == table.page_index[upper] + 1
        and table.y1[lower] < PAGE_TOP_FRACTION * table.page_height[lower]
        and table.ending[upper] in (Character.LOWERCASE, Character.COMMA)
        and table.opening[lower] == Character.LOWERCASE
        and table.font[upper] == table.font[lower]
        and table.right[upper] - table.left[upper] > MIN_PROSE_WIDTH_EMS * table.size[upper]
        and link.target_label == _LABEL_RANKS[Label.TEXT]
        and not (link.skipped_similar_count or link.skipped_heading_count or table.is_code[upper:lower].any())
    )


MIN_LAST_LINE_WIDTH_EMS = 5
MIN_SINGLE_LINE_WIDTH_EMS = 15  # a shorter line that stands alone is not continued by a capital
MAX_SENTENCE_END_SHORTFALL_EMS = 8
MAX_LOOKAHEAD_REGIONS = 30  # of floats, footnotes and sidebars between a paragraph and its continuation
MAX_PAGE_DISTANCE = 2
PAGE_BOTTOM_FRACTION = 0.7  # of the page height; above it, the end of a sentence ends the text of a page
MAX_TARGETS = 3  # for each source
SIZE_TOLERANCE = 0.06
NEXT_REGION_SIZE_TOLERANCE = 0.25  # a line that is mostly code or in another script has another size


def _propose_links(
    table: LineTable, pairs: LinePairs, paragraphs: Sequence[Paragraph], first: np.ndarray, last: np.ndarray
) -> Iterator[_Link]:
    is_sentence_end = table.ending == Character.TERMINATOR
    is_complete = is_sentence_end & (pairs.shortfall > MAX_SENTENCE_END_SHORTFALL_EMS)
    can_cross_page = (table.y1 > PAGE_BOTTOM_FRACTION * table.page_height) | ~is_sentence_end
    can_end = (table.width > MIN_LAST_LINE_WIDTH_EMS) & ~(is_complete | table.is_contents_entry | table.is_display)
    can_start = (
        (table.marker[first] != Marker.BULLET) & ~(table.is_note[first] | table.is_contents_entry[last])
    ).tolist()
    heads = np.flatnonzero(table.position[first] == 0)  # the first paragraph of each region
    tails = np.append(heads[1:], len(paragraphs)) - 1
    head_list = heads.tolist()
    for region_index in np.flatnonzero(can_end[last[tails]]).tolist():
        source = int(tails[region_index])
        paragraph = paragraphs[source]
        if paragraph.label is Label.CODE:
            continue
        size, region = paragraph.lines[-1].size, paragraph.region
        similar_count = heading_count = other_count = 0
        similar_width = 0.0
        is_phrase = len(paragraph.lines) == 1 and table.width[paragraph.start] < MIN_SINGLE_LINE_WIDTH_EMS
        needs_lowercase = is_phrase and paragraph.label is not Label.SECTION_HEADER
        max_page_distance = MAX_PAGE_DISTANCE if can_cross_page[paragraph.stop - 1] else 0
        ends_sentence = bool(is_sentence_end[paragraph.stop - 1])
        lookahead = 1 if paragraph.label is Label.SECTION_HEADER else MAX_LOOKAHEAD_REGIONS
        for rank, target in enumerate(head_list[region_index + 1 : region_index + 1 + lookahead]):
            candidate = paragraphs[target]
            page_distance = candidate.region.geometry.number - region.geometry.number
            if page_distance > max_page_distance or similar_count == MAX_TARGETS or candidate.label is Label.FORMULA:
                break
            if ends_sentence and (similar_count or heading_count):  # only floats and notes may follow a whole sentence
                break
            difference = abs(candidate.lines[0].size / size - 1)
            can_follow = can_start[target] and not (needs_lowercase and candidate.lines[0].text[0].isupper())
            can_follow = can_follow and not _starts_note(paragraph, candidate)
            is_distant_code = candidate.label is Label.CODE and bool(rank or page_distance)
            if (
                can_follow
                and not is_distant_code
                and difference < (SIZE_TOLERANCE if rank else NEXT_REGION_SIZE_TOLERANCE)
            ):
                labels = _LABEL_RANKS[paragraph.label], _LABEL_RANKS[candidate.label]
                yield _Link(source, target, *labels, similar_count, similar_width, heading_count, other_count)
            if candidate.label is Label.SECTION_HEADER:
                heading_count += 1
            elif difference < SIZE_TOLERANCE and candidate.label not in (Label.CAPTION, Label.FOOTNOTE):
                similar_count += 1
                width = candidate.region.right - candidate.region.left
                similar_width = max(similar_width, width / max(region.right - region.left, 1))
            else:
                other_count += 1


MAX_SMALL_PRINT_RATIO = 0.87  # to the paragraph above it, if no rule separates them


def _starts_note(source: Paragraph, target: Paragraph) -> bool:
    """Return whether `target` is on the page of `source` in smaller type, and below a rule or capitalized."""
    upper, lower, page = source.region.page_lines[-1], target.region.page_lines[0], source.region.geometry
    if target.region.geometry is not page or lower.size > (1 - SIZE_TOLERANCE) * upper.size:
        return False
    is_capitalized = lower.text[:2].istitle() or lower.text[0] in SUPERSCRIPTS  # small capitals are smaller too
    if is_capitalized and lower.size < MAX_SMALL_PRINT_RATIO * upper.size and not lower.mono:
        return True
    return any(
        upper.y1 < y0 == y1 < lower.y1 - lower.size / 2 and x0 < lower.x1 and lower.x0 < x1
        for x0, y0, x1, y1 in page.rules
    )


def _compute_signals(
    table: LineTable, pairs: LinePairs, links: Sequence[_Link], first: np.ndarray, last: np.ndarray
) -> Signals:
    columns = dict(zip(_Link._fields, build_matrix(links).T, strict=True))
    sources, targets = columns.pop("source").astype(np.intp), columns.pop("target").astype(np.intp)
    upper, lower = last[sources], first[targets]
    return {
        **pairs.compute_signals(upper, lower),
        **columns,
        "page_distance": table.page_index[lower] - table.page_index[upper],
        "upper_page_position": table.y1[upper] / table.page_height[upper],
        "lower_page_position": table.y1[lower] / table.page_height[lower],
        "source_line_count": upper - first[sources] + 1,
        "target_line_count": last[targets] - lower + 1,
        "source_marker": table.marker[first[sources]],
        "source_is_caption": table.is_caption[first[sources]],
        "target_ending": table.ending[last[targets]],
        "width_ratio": (table.right[lower] - table.left[lower]) / np.maximum(table.right[upper] - table.left[upper], 1),
    }
