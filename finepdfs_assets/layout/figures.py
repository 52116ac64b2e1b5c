"""Finds the labels of figures: tick marks, data values and callouts, which have no meaning without the drawing."""

from collections.abc import Sequence
from dataclasses import dataclass

from finepdfs_assets.layout.blocks import Fragment
from finepdfs_assets.layout.classifier import Candidates, Classifier, Model, stack_records
from finepdfs_assets.layout.geometry import Box, expand_box, merge_boxes
from finepdfs_assets.layout.page import Line, PageGeometry, compute_bounding_box, select_lines_in_box
from finepdfs_assets.layout.scripts import ends_sentence, is_numeric, match_caption_label, starts_in_unspaced_script
from finepdfs_assets.layout.shapes import ShapeCluster
from finepdfs_assets.layout.signals.figure_labels import iter_label_signals
from finepdfs_assets.layout.style import DocumentStyle

MAX_LABEL_DISTANCE_POINTS = 56
MIN_LABELS = 3
MAX_CLUSTERS = 40  # on a page
MIN_LABEL_PROBABILITY = 0.5  # training has already weighted a lost body line above a kept label


@dataclass(frozen=True, slots=True)
class Figure:
    box: Box  # of the shapes and the labels
    labels: list[Line]


@dataclass(frozen=True, slots=True)
class IllustratedPage:
    geometry: PageGeometry
    lines: Sequence[Line]  # outside tables and margins
    clusters: Sequence[ShapeCluster]


def find_figures(pages: Sequence[IllustratedPage], style: DocumentStyle, classify: Classifier) -> list[list[Figure]]:
    """Return the figures that have labels, for each of `pages`."""
    subjects: list[tuple[int, Box, Line]] = []
    records: list[dict[str, float]] = []
    for page_index, page in enumerate(pages):
        for cluster in page.clusters[:MAX_CLUSTERS]:
            nearby = select_lines_in_box(page.lines, expand_box(cluster.box, MAX_LABEL_DISTANCE_POINTS))
            candidates = [line for line in nearby if _can_be_label(line, style)]
            if len(candidates) >= MIN_LABELS:
                subjects += [(page_index, cluster.box, line) for line in candidates]
                records += iter_label_signals(candidates, cluster, page.lines, page.geometry, style)
    figures: list[list[Figure]] = [[] for _ in pages]
    if not subjects:
        return figures

    def get_fragments(index: int) -> Sequence[Fragment]:
        page_index, _, line = subjects[index]
        return [Fragment(pages[page_index].geometry.number, [line])]

    probabilities = classify(Candidates(Model.FIGURES, *stack_records(records), get_fragments))[:, 1]
    labels: dict[tuple[int, Box], list[Line]] = {}
    assigned: set[tuple[int, Line]] = set()
    for (page_index, box, line), probability in zip(subjects, probabilities.tolist(), strict=True):
        if probability > MIN_LABEL_PROBABILITY and (page_index, line) not in assigned:
            labels.setdefault((page_index, box), []).append(line)
            assigned.add((page_index, line))
    for (page_index, box), lines in labels.items():
        figures[page_index].append(Figure(merge_boxes([box, compute_bounding_box(lines)]), lines))
    return figures


MAX_LABEL_CHARACTERS = 60
MAX_LABEL_SIZE_RATIO = 1.3  # to the body font
MAX_LABEL_WORDS = 4
MAX_LABEL_LETTERS = 35
MAX_UNSPACED_LABEL_LETTERS = 11  # in a script without spaces


def _can_be_label(line: Line, style: DocumentStyle) -> bool:
    text = line.text
    if len(text) > MAX_LABEL_CHARACTERS or line.size > MAX_LABEL_SIZE_RATIO * style.size or line.is_display:
        return False
    if line.mono and not is_numeric(text):
        return False
    word_count = sum(len(word) > 2 and word.isalpha() for word in text.split())
    max_letters = MAX_UNSPACED_LABEL_LETTERS if starts_in_unspaced_script(text) else MAX_LABEL_LETTERS
    is_short = word_count <= MAX_LABEL_WORDS and sum(map(str.isalpha, text)) <= max_letters
    return is_short and not match_caption_label(text) and not (word_count and ends_sentence(text))
