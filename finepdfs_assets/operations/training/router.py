"""Converts labelled PDFs into the router's training examples, and trains and evaluates a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import pymupdf
from numpy.typing import NDArray

from finepdfs_assets.corpus.document import Route
from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.inference.boosting import import_xgboost
from finepdfs_assets.inference.forest import Forest
from finepdfs_assets.settings.extract import RouteSettings
from finepdfs_assets.stages.extract.opening import open_pdf
from finepdfs_assets.stages.extract.parse import ParsedPage, parse_page
from finepdfs_assets.stages.extract.route.model import (
    CLASSES,
    FIRST_OCR_CLASS,
    load_router,
    save_router,
    train_router_forest,
)
from finepdfs_assets.stages.extract.route.signals import measure_pages
from finepdfs_assets.stages.extract.route.training.labels import ALL_PAGES, Labels, read_labels
from finepdfs_assets.stages.extract.route.training.variants import (
    convert_to_outlines,
    generate_variants,
    has_enough_letters,
)
from finepdfs_assets.stages.extract.textpage import TextPage

MAX_PAGES_PER_FILE = 30  # sampled from a file with a single label, so that a long book doesn't dominate
VARIANTS_PER_PAGE, ROUND_COUNT = 4, 30  # for fine-tuning
REAL_PAGE_WEIGHT = 4.0  # a synthetic page has weight 1


@dataclass(frozen=True)
class Example:
    file: Path
    page_number: int  # of the real page, or of the page that it was generated from
    is_synthetic: bool
    route: Route
    signals: NDArray[np.float32]


@dataclass(frozen=True)
class Score:
    """The counts of a binary evaluation, in which a page that needs OCR is a positive."""

    page_count: int
    positive_count: int
    predicted_count: int
    true_positive_count: int

    @property
    def recall(self) -> float:
        return self.true_positive_count / self.positive_count if self.positive_count else 1.0

    @property
    def precision(self) -> float:
        return self.true_positive_count / self.predicted_count if self.predicted_count else 1.0

    def __str__(self) -> str:
        counts = f"{self.positive_count} of {self.page_count} pages need OCR"
        return f"recall {self.recall:.3f}, precision {self.precision:.3f} ({counts})"


@dataclass(frozen=True)
class FineTuningResult:
    real_page_count: int
    synthetic_page_count: int
    is_held_out: bool  # whether the scores are of files that were excluded from a trial run
    before: Score
    after: Score


def fine_tune_router(labels_path: Path, base_model_path: Path, output_path: Path) -> FineTuningResult:
    """Add trees that correct the model at `base_model_path` on the labelled pages, and save it to `output_path`."""
    import_xgboost()
    base_forest, labels = load_router(base_model_path), read_labels(labels_path, labels_path.parent)
    if not any(Route.TEXT in routes.values() for routes in labels.values()):
        raise FinepdfsError(f"Label some pages as text in {labels_path}, or the router would send every page to OCR.")
    examples = list(generate_examples(labels, VARIANTS_PER_PAGE))
    real_examples = [example for example in examples if not example.is_synthetic]
    forest = trial_forest = fit_forest(examples, ROUND_COUNT, base_forest)
    output_path.parent.mkdir(parents=True, exist_ok=True)
    save_router(forest, output_path)
    if held_out_files := set(sorted(labels)[3::4]):
        trial_forest = fit_forest(
            [example for example in examples if example.file not in held_out_files], ROUND_COUNT, base_forest
        )
    test_examples = [example for example in real_examples if example.file in held_out_files or not held_out_files]
    return FineTuningResult(
        len(real_examples),
        len(examples) - len(real_examples),
        bool(held_out_files),
        evaluate_forest(base_forest, test_examples),
        evaluate_forest(trial_forest, test_examples),
    )


def generate_examples(labels: Labels, variant_count: int, texts: Sequence[str] = ()) -> Iterator[Example]:
    """Yield each labelled page, and `variant_count` synthetic pages for each `text` page.

    `texts` provides other words for the synthetic pages.
    """
    for file, routes in sorted(labels.items()):
        rng = Random(file.name)
        try:
            document = open_pdf(file.read_bytes()).document
        except DocumentError as error:
            raise FinepdfsError(f"Can't read {file} ({error}). Remove it from the labels.") from error
        with document:
            if max(routes) > document.page_count:
                raise FinepdfsError(f"{file} has {document.page_count} pages, but page {max(routes)} has a label.")
            if (default_route := routes.get(ALL_PAGES)) is not None:
                sample = rng.sample(range(1, document.page_count + 1), min(document.page_count, MAX_PAGES_PER_FILE))
                routes = dict.fromkeys(sample, default_route) | routes
            pages = [parse_page(document[number - 1]) for number in sorted(routes.keys() - {ALL_PAGES})]
            for page, signals in zip(pages, measure_pages(document, pages), strict=True):
                yield Example(file, page.number, False, routes[page.number], signals)
                if variant_count and routes[page.number] is Route.TEXT and has_enough_letters(page.geometry):
                    for route, row in _generate_synthetic_rows(document, page, variant_count, rng, texts):
                        yield Example(file, page.number, True, route, row)


def _generate_synthetic_rows(
    source: pymupdf.Document, page: ParsedPage, variant_count: int, rng: Random, texts: Sequence[str]
) -> Iterator[tuple[Route, NDArray[np.float32]]]:
    variants = [generate_variants(page.geometry, variant_count, rng, texts)]
    if rng.random() < 0.02 * variant_count and not page.geometry.images:
        variants.append((convert_to_outlines(source[page.number - 1]), [Route.OUTLINED]))
    for document, routes in variants:
        with document:
            for route, variant_page in zip(routes, document.pages(), strict=True):
                # The glyphs and images of a variant are empty, so none of its text would count as visible.
                yield route, measure_pages(document, [parse_page(variant_page, TextPage)])[0]


def fit_forest(examples: Sequence[Example], round_count: int, base_forest: Forest | None = None) -> Forest:
    classes = np.array([CLASSES.index(example.route) for example in examples])
    weights = np.array([1.0 if example.is_synthetic else REAL_PAGE_WEIGHT for example in examples])
    return train_router_forest(
        np.stack([example.signals for example in examples]), classes, weights, round_count, base_forest
    )


def evaluate_forest(forest: Forest, examples: Sequence[Example]) -> Score:
    """Evaluate `forest` at the default `route.ocr_threshold`."""
    probabilities = forest.predict_probabilities(np.stack([example.signals for example in examples]))
    is_predicted = probabilities[:, FIRST_OCR_CLASS:].sum(axis=1) >= RouteSettings().ocr_threshold
    is_positive = np.array([example.route in CLASSES[FIRST_OCR_CLASS:] for example in examples])
    return Score(
        len(examples), int(is_positive.sum()), int(is_predicted.sum()), int((is_predicted & is_positive).sum())
    )
