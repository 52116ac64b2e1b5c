"""Trains the models of `finepdfs_assets/layout/models`. `blocks.md` has the commands, and describes the data."""

import argparse
import gc
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.inference.boosting import train_forest
from finepdfs_assets.inference.forest import Forest
from finepdfs_assets.layout.analysis import analyze_layout
from finepdfs_assets.layout.blocks import Fragment
from finepdfs_assets.layout.classifier import MODEL_DIRECTORY, Candidates, Model
from finepdfs_assets.layout.roles import ROLES
from training.layout.blocks_corpus import Document, load_documents
from training.layout.blocks_variants import iter_variants
from training.layout.labels.annotation import get_annotation

UNKNOWN = -1


class Hyperparameters(NamedTuple):
    round_count: int
    depth: int
    class_weights: tuple[float, ...]


# A body line that is taken for a header or a figure label is lost, so that error costs most.
HYPERPARAMETERS = {
    Model.MARGINS: Hyperparameters(90, 6, (4, 1)),
    Model.FIGURES: Hyperparameters(60, 5, (5, 1)),
    Model.BREAKS: Hyperparameters(140, 6, (2, 1)),
    Model.HEADINGS: Hyperparameters(140, 6, (1, 1.2)),
    Model.ROLES: Hyperparameters(24, 5, (1,) * len(ROLES)),
    Model.CONTINUATIONS: Hyperparameters(80, 6, (1, 3)),
}
PARAMETERS = {"eta": 0.13, "subsample": 0.7, "colsample_bynode": 0.4, "min_child_weight": 5, "max_bin": 128}
# The signals that may only raise the probability of class 1, and those that may only lower it. These constraints keep
# a model sound outside its examples.
_BREAK_SIGNALS = (
    "slack near_slack local_slack column_slack page_slack relative_slack uppercase_slack sentence_slack "
    "last_word_length lower_in_sequence lower_is_caption document_unmarked_fraction"
)
MONOTONE_SIGNALS = {
    Model.MARGINS: (
        "copy_count copy_fraction shared_line_fraction numbering_fraction offset_recurring_fraction is_page_number "
        "clearance",
        "size_ratio offset_points offset_fraction",
    ),
    Model.FIGURES: (
        "tick_count has_caption",
        "is_body_font size_ratio prose_neighbour_count enclosed_prose_count word_count",
    ),
    Model.BREAKS: (f"{_BREAK_SIGNALS} pitch extra_pitch extra_region_pitch", "same_font"),
    Model.HEADINGS: (
        "size_ratio bold next_size_ratio gap_above style_precedes_prose graphic_below subtitle_distance",
        "style_precedes_figure style_precedes_graphic style_precedes_small_text style_repeats",
    ),
    Model.ROLES: ("", ""),
    Model.CONTINUATIONS: (
        "same_font",
        f"{_BREAK_SIGNALS} skipped_similar_count skipped_similar_width skipped_heading_count",
    ),
}
SOURCE_WEIGHTS = {"generated": 1, "edition": 2, "tagged": 3, "other": 1}
DRAFT_ROUND_COUNT = 15


def get_target(model: Model, fragments: Sequence[Fragment]) -> int:
    """Return the class that the annotations of `fragments` give, or `UNKNOWN`."""
    annotations = [get_annotation(line) for fragment in fragments for line in fragment.lines]
    if model in (Model.BREAKS, Model.CONTINUATIONS):
        if (previous := annotations[1].previous) and previous[0] is annotations[0]:
            return int(previous[1] == (model is Model.BREAKS))
        upper, lower = (annotation.element for annotation in annotations)
        return UNKNOWN if upper is None or lower is None else int((upper != lower) == (model is Model.BREAKS))
    name = {Model.MARGINS: "is_margin", Model.FIGURES: "is_picture", Model.HEADINGS: "is_heading"}.get(model, "role")
    values = {getattr(annotation, name) for annotation in annotations}
    if len(values) > 1 or (value := values.pop()) is None:
        return UNKNOWN
    return ROLES.index(value) if model is Model.ROLES else int(value)


@dataclass(slots=True)
class Examples:
    signal_names: tuple[str, ...] = ()
    rows: list[NDArray[np.float32]] = field(default_factory=list)
    targets: list[NDArray[np.intp]] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)  # for each array of `rows`

    def select_rows(self, is_validation: bool, source: str | None = None) -> tuple[NDArray, NDArray]:
        indices = [
            index
            for index, document in enumerate(self.documents)
            if document.is_validation == is_validation and source in (None, document.source)
        ]
        rows = [np.empty((0, len(self.signal_names)), np.float32), *(self.rows[index] for index in indices)]
        return np.concatenate(rows), np.concatenate([np.empty(0, np.intp), *(self.targets[index] for index in indices)])


class Recorder:
    """Runs layout analysis, records the candidates whose class is known, and lets `forests` decide the others."""

    def __init__(self) -> None:
        self.examples: defaultdict[Model, Examples] = defaultdict(Examples)
        self.forests: dict[Model, Forest] = {}

    def record_document(self, document: Document) -> None:
        for pages in iter_variants(document.pages, random.Random(document.name)):
            analyze_layout(pages, lambda candidates: self._record_candidates(document, candidates))

    def _record_candidates(self, document: Document, candidates: Candidates) -> NDArray[np.float64]:
        model, rows = candidates.model, candidates.rows
        targets = np.array([get_target(model, candidates.get_fragments(index)) for index in range(len(rows))])
        is_known, examples = targets != UNKNOWN, self.examples[model]
        examples.signal_names = candidates.signal_names
        examples.rows.append(rows[is_known])
        examples.targets.append(targets[is_known])
        examples.documents.append(document)
        default = int(model is Model.BREAKS)
        probabilities = np.eye(len(HYPERPARAMETERS[model].class_weights))[np.where(is_known, targets, default)]
        if model in self.forests:
            probabilities[~is_known] = self.forests[model].predict_probabilities(rows[~is_known])
        return probabilities


def train_model(model: Model, examples: Examples, round_count: int) -> Forest:
    hyperparameters, (rows, targets) = HYPERPARAMETERS[model], examples.select_rows(is_validation=False)
    objective = {"objective": "binary:logistic"}
    if model is Model.ROLES:
        objective = {"objective": "multi:softprob", "num_class": len(ROLES), "eta": 0.4}
    increasing, decreasing = map(str.split, MONOTONE_SIGNALS[model])
    objective["monotone_constraints"] = tuple(
        (name in increasing) - (name in decreasing) for name in examples.signal_names
    )
    parameters = {**PARAMETERS, **objective, "max_depth": hyperparameters.depth}
    source_weights = [
        np.full(len(part), SOURCE_WEIGHTS[document.source])
        for part, document in zip(examples.targets, examples.documents, strict=True)
        if not document.is_validation
    ]
    weights = np.take(hyperparameters.class_weights, targets) * np.concatenate(source_weights)
    return train_forest(rows, targets, weights, parameters, round_count)


def print_validation(model: Model, forest: Forest, examples: Examples) -> None:
    print(f"{model}: {len(examples.select_rows(is_validation=False)[1])} training examples")
    for source in SOURCE_WEIGHTS:
        rows, targets = examples.select_rows(is_validation=True, source=source)
        if len(rows):
            errors = Counter(targets[forest.predict_probabilities(rows).argmax(axis=1) != targets].tolist())
            counts = [
                f"class {target}: {errors[target]} of {count}" for target, count in enumerate(np.bincount(targets))
            ]
            print(f"  wrong in {source} documents: {', '.join(counts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="with generated/ and editions/")
    parser.add_argument("yardstick", type=Path)
    parser.add_argument("debian_directory", type=Path, help="as training/router_data.sh writes it")
    arguments = parser.parse_args()
    gc.disable()
    recorder = Recorder()
    for document in load_documents(arguments.data_directory, arguments.yardstick, arguments.debian_directory):
        if document.source != "generated" and not recorder.forests:
            recorder.forests = {
                model: train_model(model, recorder.examples[model], DRAFT_ROUND_COUNT) for model in Model
            }
        recorder.record_document(document)
    for model in Model:
        forest = train_model(model, recorder.examples[model], HYPERPARAMETERS[model].round_count)
        forest.save(MODEL_DIRECTORY / f"{model}.npz", recorder.examples[model].signal_names)
        print_validation(model, forest, recorder.examples[model])


if __name__ == "__main__":
    main()
