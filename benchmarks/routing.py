"""Measures how well the router finds the pages that need OCR, on held-out documents and texts."""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np

from finepdfs_assets.corpus.document import Route
from finepdfs_assets.inference.forest import Forest
from finepdfs_assets.operations.training.router import Example, Score, evaluate_forest, generate_examples
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.opening import open_pdf
from finepdfs_assets.stages.extract.parse import parse_page
from finepdfs_assets.stages.extract.route import BUNDLED_ROUTER
from finepdfs_assets.stages.extract.route.model import CLASSES, load_router
from finepdfs_assets.stages.extract.route.router import route_pages
from finepdfs_assets.stages.extract.route.signals import SIGNALS
from finepdfs_assets.stages.extract.route.training.labels import read_labels
from training.router import read_debian_labels, read_declarations

LABELS_PATH = Path(__file__).with_name("routing_labels.csv")
VARIANTS_PER_PAGE = 4


def evaluate_heuristic(examples: list[Example]) -> Score:
    """Evaluate the usual heuristic: an image and almost no text, or any U+FFFD, as in the FinePDFs router."""
    pairs = []
    for example in examples:
        signals = dict(zip(SIGNALS, example.signals, strict=True))
        is_image_only = signals["visible_characters"] + signals["hidden_characters"] < 50 and signals["images"] > 0
        pairs.append((example.route not in (Route.TEXT, Route.BLANK), is_image_only or signals["unmapped_share"] > 0))
    is_positive, is_predicted = np.array(pairs).T
    return Score(len(pairs), is_positive.sum(), is_predicted.sum(), (is_positive & is_predicted).sum())


def report_accuracy(title: str, examples: list[Example], model: Forest) -> None:
    print(title)
    print(f"  finepdfs       {evaluate_forest(model, examples)}")
    print(f"  heuristic      {evaluate_heuristic(examples)}")
    predictions = model.predict_probabilities(np.stack([example.signals for example in examples])).argmax(axis=1)
    correct_counts = Counter(
        example.route
        for example, prediction in zip(examples, predictions, strict=True)
        if CLASSES[prediction] is example.route
    )
    total_counts = Counter(example.route for example in examples)
    print(
        "  correct class: "
        + ", ".join(
            f"{route} {correct_counts[route]}/{total_counts[route]}" for route in CLASSES if total_counts[route]
        )
    )


def report_cost(yardstick: Path, model: Forest) -> None:
    parse_seconds = route_seconds = 0.0
    page_count = 0
    for file in sorted(
        file for name in ("prose", "tables", "web") for file in (yardstick / "sets" / name).glob("*.pdf")
    ):
        with open_pdf(file.read_bytes()).document as document:
            start_time = time.process_time()
            pages = [parse_page(page) for page in document]
            parse_end_time = time.process_time()
            page_count += len(route_pages(document, pages, model, Settings().route.ocr_threshold))
            parse_seconds += parse_end_time - start_time
            route_seconds += time.process_time() - parse_end_time
    route_ms, parse_ms = route_seconds / page_count * 1000, parse_seconds / page_count * 1000
    print(f"Routing takes {route_ms:.2f} ms a page, and the parse {parse_ms:.2f} ms.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True)
    parser.add_argument("--debian", type=Path, help="the directory that training/router_data.sh filled")
    arguments = parser.parse_args()
    model = load_router(BUNDLED_ROUTER)
    labels = read_labels(LABELS_PATH, arguments.yardstick / "sets")
    if arguments.debian:
        labels |= read_debian_labels(arguments.debian, held_out=True)
    texts = [second for _, second in read_declarations(arguments.yardstick, held_out=True)]
    examples = list(generate_examples(labels, VARIANTS_PER_PAGE, texts))
    report_accuracy(
        f"Real pages of {len(labels)} PDFs", [example for example in examples if not example.is_synthetic], model
    )
    report_accuracy("Synthetic pages", [example for example in examples if example.is_synthetic], model)
    report_cost(arguments.yardstick, model)


if __name__ == "__main__":
    main()
