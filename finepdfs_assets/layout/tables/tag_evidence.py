"""Settles close decisions by the structure tags of the PDF, where those agree with the confident decisions.

Reading the tags of a page costs as much as parsing it, so they are read only for a page that has a close decision.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.tables.models import Flags, Floats, Indices, Predictor, Proposals
from finepdfs_assets.layout.tags import CELL_ROLES, Element, TaggedText, match_tagged_text

MAX_CLOSE_DISTANCE = 0.3  # of a probability from one half
MIN_CONFIRMATION_COUNT = 6
MAX_CONTRADICTED_FRACTION = 0.03
SETTLED_PROBABILITY = 0.97
UNTAGGED, OUTSIDE = -2, -1
_ROLES_BY_MODEL = {"links": {"Table"}, "wraps": CELL_ROLES}  # each asks whether two lines are in one such element


class TagEvidence:
    """A `Predictor` that corrects `predict`. `tag_readers` has the `PageGeometry.read_tags` of each page."""

    def __init__(self, tag_readers: Sequence[Callable[[], Sequence[TaggedText]] | None], predict: Predictor) -> None:
        self._tag_readers, self._predict = tag_readers, predict

    def __call__(self, proposals: Proposals) -> Floats:
        probabilities = self._predict(proposals)
        if proposals.model not in _ROLES_BY_MODEL or not any(self._tag_readers):
            return probabilities
        lines, first, second = proposals.subjects
        groups, settled = lines.groups.owners[first], probabilities.copy()
        is_close = _is_close(probabilities)
        # Text outside tables confirms nothing about the tags of tables.
        may_confirm = ~is_close & (probabilities > 0.5) if proposals.model == "links" else ~is_close
        for group in set(groups[is_close].tolist()):
            indices, read_tags = (groups == group).nonzero()[0], self._tag_readers[lines.pages[group]]
            if read_tags and may_confirm[indices].sum() >= MIN_CONFIRMATION_COUNT:
                start, stop = lines.groups.starts[group], lines.groups.stops[group]
                elements = _number_elements(lines.lines[start:stop], read_tags(), _ROLES_BY_MODEL[proposals.model])
                pairs = elements[first[indices] - start], elements[second[indices] - start]
                settled[indices] = _settle_decisions(probabilities[indices], *pairs)
        return settled


def _is_close(probabilities: Floats) -> Flags:
    return abs(probabilities - 0.5) < MAX_CLOSE_DISTANCE


def _settle_decisions(probabilities: Floats, first: Indices, second: Indices) -> Floats:
    """Correct the `probabilities` of one page or table, given the elements of the `first` and the `second` lines."""
    is_close, is_probable = _is_close(probabilities), probabilities > 0.5
    is_known = (first != UNTAGGED) & (second != UNTAGGED)
    is_same = (first == second) & (first != OUTSIDE)
    is_checked = is_known & ~is_close & ((first != OUTSIDE) | is_probable)
    contradiction_count = (is_checked & (is_same != is_probable)).sum()
    confirmation_count = (is_checked & (first != OUTSIDE)).sum() - contradiction_count
    if confirmation_count < max(MIN_CONFIRMATION_COUNT, contradiction_count / MAX_CONTRADICTED_FRACTION):
        return probabilities
    return np.where(is_close & is_known, np.where(is_same, SETTLED_PROBABILITY, 1 - SETTLED_PROBABILITY), probabilities)


def _number_elements(lines: Sequence[Line], runs: Sequence[TaggedText], roles: Collection[str]) -> Indices:
    """Return a number for each of `lines`, which is equal for the lines of one element that has one of `roles`."""
    matches = match_tagged_text(lines, runs)
    numbers: dict[Element | None, int] = {None: OUTSIDE}
    return np.array(
        [
            numbers.setdefault(run.find_element(roles), len(numbers))
            if (run := matches.get(line)) and not run.is_artifact
            else UNTAGGED
            for line in lines
        ]
    )
