"""Settles close decisions by the structure tags of the PDF, where those agree with the model's confident decisions.

Reading the tags of a page costs as much as parsing it, so they are read only for pages that have a close decision.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.classifier import Candidates, Classifier, Model
from finepdfs_assets.layout.page import Line, PageGeometry
from finepdfs_assets.layout.tags import HEADING_ROLES, Element, match_tagged_text

MAX_CLOSE_DISTANCE = 0.3  # of a probability from one half
MIN_CONFIRMATIONS = 3  # on a page
MAX_CONTRADICTED_FRACTION = 0.1

ElementsByRow = Mapping[int, Sequence[Element]]


class TagEvidence:
    """A `Classifier` that corrects `classify` for the pages `geometries`."""

    def __init__(self, geometries: Sequence[PageGeometry], classify: Classifier) -> None:
        self._readers = {geometry.number: geometry.read_tags for geometry in geometries if geometry.read_tags}
        self._classify = classify

    def __call__(self, candidates: Candidates) -> NDArray[np.float64]:
        probabilities = self._classify(candidates)
        if not self._readers or candidates.model not in (Model.BREAKS, Model.HEADINGS):
            return probabilities
        is_close = np.abs(probabilities[:, 1] - 0.5) < MAX_CLOSE_DISTANCE
        if candidates.model is Model.HEADINGS:  # tags can only accept a heading
            is_close &= probabilities[:, 1] <= 0.5
        numbers = {candidates.get_fragments(row)[0].page_number for row in np.flatnonzero(is_close).tolist()}
        pages: dict[int, dict[int, list[Line]]] = {number: {} for number in numbers & self._readers.keys()}
        for row in range(len(probabilities) if pages else 0):
            if (fragments := candidates.get_fragments(row))[0].page_number in pages:
                pages[fragments[0].page_number][row] = [fragment.lines[0] for fragment in fragments]
        correct = _correct_breaks if candidates.model is Model.BREAKS else _correct_headings
        for number, lines in pages.items():
            correct(self._find_elements(number, lines), probabilities, is_close)
        return probabilities

    def _find_elements(self, page_number: int, lines: Mapping[int, Sequence[Line]]) -> ElementsByRow:
        """Return the element of each of `lines`, for the rows whose lines all have one."""
        runs = match_tagged_text([line for group in lines.values() for line in group], self._readers[page_number]())
        elements = {line: element for line, run in runs.items() if (element := run.find_element())}
        return {
            row: [elements[line] for line in group] for row, group in lines.items() if elements.keys() >= set(group)
        }


def _correct_headings(elements: ElementsByRow, probabilities: NDArray[np.float64], is_close: NDArray[np.bool_]) -> None:
    """Accept the marked headings. Authors mark too few, so an unmarked one proves nothing."""
    for row, (element,) in elements.items():
        if is_close[row] and element.role in HEADING_ROLES:
            probabilities[row] = 0, 1


def _correct_breaks(elements: ElementsByRow, probabilities: NDArray[np.float64], is_close: NDArray[np.bool_]) -> None:
    """Correct the close decisions of one page, if its tags confirm the others."""
    is_break = {row: upper != lower for row, (upper, lower) in elements.items()}
    contradictions = [is_break[row] != (probabilities[row, 1] > 0.5) for row in is_break if not is_close[row]]
    if len(contradictions) >= MIN_CONFIRMATIONS and np.mean(contradictions) <= MAX_CONTRADICTED_FRACTION:
        for row in filter(is_close.__getitem__, is_break):
            probabilities[row] = not is_break[row], is_break[row]
