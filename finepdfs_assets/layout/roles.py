"""Labels paragraphs as headings, list items, captions, footnotes, code or plain text."""

from collections.abc import Sequence
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.layout.blocks import Label
from finepdfs_assets.layout.classifier import Candidates, Classifier, Model, Signals, stack_signals
from finepdfs_assets.layout.paragraph import Paragraph
from finepdfs_assets.layout.signals.line_table import MAX_NOTE_SIZE_RATIO, LineTable
from finepdfs_assets.layout.signals.text import Marker

ROLES = (Label.TEXT, Label.LIST_ITEM, Label.CAPTION, Label.FOOTNOTE, Label.CODE)  # the classes of `Model.ROLES`
MIN_HEADING_PROBABILITY = 0.5


def assign_labels(table: LineTable, paragraphs: Sequence[Paragraph], signals: Signals, classify: Classifier) -> None:
    """Set the label of each of `paragraphs` that is `TEXT`. `signals` describe all of them."""
    names, rows = stack_signals(signals, len(paragraphs))

    def classify_paragraphs(model: Model, indices: list[int]) -> NDArray[np.float64]:
        return classify(Candidates(model, names, rows[indices], lambda row: paragraphs[indices[row]].fragments))

    for index in np.flatnonzero(np.asarray(signals["marker"]) == Marker.BULLET).tolist():
        if paragraphs[index].label is Label.TEXT:
            paragraphs[index].label = Label.LIST_ITEM
    if indices := [index for index, paragraph in enumerate(paragraphs) if _can_be_heading(paragraph, table)]:
        is_heading = classify_paragraphs(Model.HEADINGS, indices)[:, 1] > MIN_HEADING_PROBABILITY
        for index in compress(indices, is_heading.tolist()):
            paragraphs[index].label = Label.SECTION_HEADER
    if indices := [index for index, paragraph in enumerate(paragraphs) if paragraph.label is Label.TEXT]:
        _assign_roles([paragraphs[index] for index in indices], classify_paragraphs(Model.ROLES, indices))
    _relabel_notes(paragraphs, signals)


def _relabel_notes(paragraphs: Sequence[Paragraph], signals: Signals) -> None:
    """Make a footnote of each list item that starts with a raised number, or with an asterisk in small type."""
    is_small = np.less(signals["size_ratio"], MAX_NOTE_SIZE_RATIO)
    is_note = np.logical_and(signals["has_note_mark"], is_small | np.not_equal(signals["marker"], Marker.DASH))
    for paragraph in compress(paragraphs, is_note.tolist()):
        if paragraph.label is Label.LIST_ITEM:
            paragraph.label = Label.FOOTNOTE


MAX_HEADING_LINES = 4
MIN_HEADING_SIZE_RATIO = 0.75  # to the body font; small capitals have 0.8
MAX_HEADING_CHARACTERS = 200


def _can_be_heading(paragraph: Paragraph, table: LineTable) -> bool:
    if paragraph.label is not Label.TEXT or len(paragraph.lines) > MAX_HEADING_LINES:
        return False
    text = " ".join(table.texts[paragraph.start : paragraph.stop])
    if len(text) > MAX_HEADING_CHARACTERS or text[-1] in ",;" or text[0] + text[-1] == "()":
        return False
    if (
        table.is_contents_entry[paragraph.stop - 1]
        or table.is_caption[paragraph.start]
        or table.is_contact[paragraph.start]
    ):
        return False
    size_ratio = paragraph.lines[0].size / table.style.size
    if size_ratio < MIN_HEADING_SIZE_RATIO or (size_ratio <= 1 and paragraph.stop == len(table)):
        return False
    letters = filter(str.isalpha, text)
    return bool(next(letters, "") and next(letters, ""))


MIN_CODE_PROBABILITY = 0.6
MIN_CODE_LINES = 3


def _assign_roles(paragraphs: Sequence[Paragraph], probabilities: NDArray[np.float64]) -> None:
    """Choose the most probable role. Code is decided for all lines that follow each other closely, or for none."""
    lengths = np.array([paragraph.stop - paragraph.start for paragraph in paragraphs])
    is_detached = [not lower.follows_closely or lower.start != upper.stop for upper, lower in pairwise(paragraphs)]
    group_index = np.array([0, *is_detached]).cumsum()
    line_counts = np.bincount(group_index, lengths)
    code_probabilities = np.bincount(group_index, probabilities[:, -1] * lengths) / line_counts
    is_code = (code_probabilities > MIN_CODE_PROBABILITY) & (line_counts >= MIN_CODE_LINES)
    roles = np.where(is_code[group_index], ROLES.index(Label.CODE), probabilities[:, :-1].argmax(axis=1))
    for paragraph, role in zip(paragraphs, roles.tolist(), strict=True):
        paragraph.label = ROLES[role]
