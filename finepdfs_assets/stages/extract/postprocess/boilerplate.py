"""Removal of page numbers, running headers and running footers from pages that have text but no geometry."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from finepdfs_assets.corpus.document import Page
from finepdfs_assets.layout.page_numbers import matches_page_sequence, parse_page_number

MAX_EDGE_LINE_COUNT = 3  # removed from the top of a page, and from its bottom
MIN_RECURRING_PAGE_COUNT = 3
MIN_RECURRING_PAGE_FRACTION = 0.25
MAX_RECURRING_LINE_CHARACTERS = 159
MAX_PAGE_NUMBER_LINE_CHARACTERS = 29
MAX_PAGE_NUMBER = 1899  # a larger number is a year
_MARKUP_PREFIXES = ("|", "```", "<", "$$")
_NUMBER = re.compile(r"\d{1,9}")
_WORD_BEFORE_NUMBER = re.compile(r"[^\W\d]{3}.*\d")


def strip_boilerplate(pages: Sequence[Page]) -> list[Page]:
    """Remove lines from the top and the bottom of `pages` while they are page numbers or recur across pages."""
    page_lines = [page.text.split("\n") for page in pages]
    page_numbers = [page.number for page in pages]
    is_template = _are_template_copies(page_lines)
    for edge_index in (0, -1):
        _strip_edge(page_lines, edge_index, page_numbers, is_template)
    return [replace(page, text="\n".join(lines).strip()) for page, lines in zip(pages, page_lines, strict=True)]


def _strip_edge(page_lines: list[list[str]], edge_index: int, page_numbers: Sequence[int], is_template: bool) -> None:
    """Delete boilerplate at `edge_index` (0 or -1) of each page. The recurring lines of a template are content."""
    page_indices = list(range(len(page_lines)))
    for _ in range(MAX_EDGE_LINE_COUNT):
        edge_lines = {index: page_lines[index][edge_index] for index in page_indices if len(page_lines[index]) > 1}
        page_indices = _find_page_number_lines(edge_lines, page_numbers)
        if not is_template:
            for index in page_indices:
                del edge_lines[index]
            page_indices += _find_recurring_lines(edge_lines, page_numbers)
        for index in page_indices:
            lines = page_lines[index]
            del lines[edge_index]
            while lines and not lines[edge_index].strip():
                del lines[edge_index]


def _find_page_number_lines(edge_lines: dict[int, str], page_numbers: Sequence[int]) -> list[int]:
    """Return the indices of the pages whose edge line is a page number.

    A number without a word qualifies only if it is the page's number in the PDF, or another page has the same offset.
    """
    indices_by_offset: defaultdict[int, list[int]] = defaultdict(list)
    for index, line in edge_lines.items():
        number = parse_page_number(line) if len(line) <= MAX_PAGE_NUMBER_LINE_CHARACTERS else None
        if number is not None and number <= MAX_PAGE_NUMBER:
            indices_by_offset[number - page_numbers[index]].append(index)
    return [
        index
        for offset, indices in indices_by_offset.items()
        for index in indices
        if offset == 0 or len(indices) > 1 or _WORD_BEFORE_NUMBER.search(edge_lines[index])
    ]


def _find_recurring_lines(edge_lines: dict[int, str], page_numbers: Sequence[int]) -> list[int]:
    """Return the indices of the pages whose edge line recurs, apart from numbers that advance with the pages."""
    indices_by_pattern: defaultdict[str, list[int]] = defaultdict(list)
    for index, line in edge_lines.items():
        if len(line) <= MAX_RECURRING_LINE_CHARACTERS and not line.startswith(_MARKUP_PREFIXES):
            indices_by_pattern["".join(_NUMBER.sub("0", line).split())].append(index)
    recurring_indices = []
    for indices in indices_by_pattern.values():
        numbers = {index: [int(number) for number in _NUMBER.findall(edge_lines[index])] for index in indices}
        consistent_indices = {
            index
            for first, second in pairwise(indices)
            if matches_page_sequence(numbers[first], numbers[second], page_numbers[first] - page_numbers[second])
            for index in (first, second)
        }
        if len(consistent_indices) >= max(MIN_RECURRING_PAGE_COUNT, MIN_RECURRING_PAGE_FRACTION * len(page_numbers)):
            recurring_indices += sorted(consistent_indices)
    return recurring_indices


def _are_template_copies(page_lines: Sequence[list[str]]) -> bool:
    """Return whether the pages are copies of one form that differ only in their numbers."""
    return len({_NUMBER.sub("0", "".join(lines)) for lines in page_lines}) <= len(page_lines) / 2
