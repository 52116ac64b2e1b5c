"""Trains the forests of table detection: `python -m training.layout.tables --help`. See README.md beside this file."""

import argparse
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pymupdf

from finepdfs_assets.inference.boosting import train_forest
from finepdfs_assets.inference.forest import Forest
from finepdfs_assets.layout.tables.models import MODEL_DIRECTORY
from training.layout.tables.examples import ExampleRecorder
from training.layout.tables.generation import generate_documents
from training.layout.tables.sources import FOLD_COUNT, Source, get_fold, list_sources, load_pages
from training.layout.tables.variants import (
    decorate_tables,
    duplicate_table,
    imitate_ocr,
    number_last_columns,
    remove_drawing_order,
)

# The models of a stage are trained on the decisions of those before it. Each has a tree count and a depth.
STAGES = [
    {"members": (120, 6), "gaps": (60, 6), "columns": (40, 4), "column_spans": (60, 6), "wraps": (80, 6)},
    {"links": (100, 6), "edges": (80, 5), "rows": (80, 5), "row_spans": (60, 5), "headers": (50, 4)},
]
PARAMETERS = {"objective": "binary:logistic", "eta": 0.2, "colsample_bytree": 0.4, "max_bin": 64, "lambda": 5}
OCR_FRACTION = 0.12  # of the generated pages
ROW_ORDER_FRACTION = 0.12
DUPLICATE_FRACTION = 0.12
BORDERLESS_FRACTION = 0.2
DECORATED_FRACTION = 0.12
NUMBERED_FRACTION = 0.12


def record_source(
    source: Source, cache_directory: Path, models: Collection[str], forests: Mapping[str, Forest]
) -> ExampleRecorder:
    seed = zlib.crc32(source.path.name.encode())
    random, recorder = np.random.default_rng(seed), ExampleRecorder(models, forests, seed + 1)
    for page in load_pages(source, cache_directory):
        draw, geometry = random.random(), page.geometry
        if not source.is_generated:
            recorder.record_page(page, geometry, source.weight)
        if draw < OCR_FRACTION:
            recorder.record_page(page, imitate_ocr(geometry, random), 1)
        elif source.is_generated:
            geometry = remove_drawing_order(geometry) if draw > 1 - ROW_ORDER_FRACTION else geometry
            recorder.record_page(page, geometry, source.weight)
        if page.tables and abs(draw - 0.25) < BORDERLESS_FRACTION / 2:
            recorder.record_page(replace(page, has_cells=False), replace(geometry, rules=(), panels=()), 1)
        if page.tables and abs(draw - 0.7) < DECORATED_FRACTION / 2:
            decorated = decorate_tables(page, np.random.default_rng(len(geometry.lines)))
            recorder.record_page(replace(page, has_cells=False), decorated, 1)
        if page.tables and abs(draw - 0.82) < NUMBERED_FRACTION / 2:
            numbered = number_last_columns(page, np.random.default_rng(len(geometry.lines)))
            recorder.record_page(replace(page, has_cells=False), numbered, 1)
        if page.tables and abs(draw - 0.5) < DUPLICATE_FRACTION / 2:
            pair = duplicate_table(page, np.random.default_rng(len(geometry.lines)))
            recorder.record_page(pair, pair.geometry, 1)
    return recorder


def train_models(sources: Sequence[Source], cache_directory: Path, output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    forests: dict[str, Forest] = {}
    for stage in STAGES:
        recorders = [record_source(source, cache_directory, stage, forests) for source in sources]
        for model, (round_count, depth) in stage.items():
            examples = [example for recorder in recorders for example in recorder.examples.pop(model, ())]
            rows, labels, weights = map(np.concatenate, zip(*examples, strict=True))
            print(f"{model}: {len(rows)} examples of {rows.shape[1]} signals", flush=True)
            forests[model] = train_forest(rows, labels, weights, PARAMETERS | {"max_depth": depth}, round_count)
            names = next(recorder.names[model] for recorder in recorders if model in recorder.names)
            forests[model].save(output_directory / f"{model}.npz", names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True, help="the directory with sets/")
    parser.add_argument("--debian-pdfs", type=Path, required=True, help="the output of training/router_data.sh")
    parser.add_argument("--work", type=Path, required=True, help="keeps the generated documents and the parsed pages")
    parser.add_argument("--out", type=Path, default=MODEL_DIRECTORY)
    parser.add_argument("--skip-fold", type=int, choices=range(FOLD_COUNT), help="leave out half of the yardstick")
    arguments = parser.parse_args()
    pymupdf.TOOLS.mupdf_display_errors(False)
    sets, generated_directory = arguments.yardstick / "sets", arguments.work / "generated"
    generate_documents(sets / "text", generated_directory)
    sources = [
        source
        for source in list_sources(sets, generated_directory, arguments.debian_pdfs)
        if not source.path.is_relative_to(sets) or get_fold(source.path) != arguments.skip_fold
    ]
    train_models(sources, arguments.work / "pages", arguments.out)


if __name__ == "__main__":
    main()
