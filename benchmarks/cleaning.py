"""Measures the cleaning steps: the changes made by default, the ranking of planted spam, and the CPU time.

python -m benchmarks.cleaning --yardstick DIR
"""

# ruff: noqa: E402  (NumPy reads its thread count as it is imported)
import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from finepdfs_assets.environment import prepare_environment
from finepdfs_assets.pipeline.launcher import Launcher

prepare_environment()

import polars as pl

from benchmarks.planted_spam import UNIQUE_SPAM_TEXTS, generate_spam
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.operations import intake
from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.operations.review.review import run_review_round
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.pipeline.runner import materialize_partition
from finepdfs_assets.settings.loading import merge_overrides
from finepdfs_assets.stages.clean.decisions import Decision, DecisionType
from finepdfs_assets.stages.clean.loops import measure_repetition
from finepdfs_assets.stages.clean.templates import match_template
from finepdfs_assets.steps.clean.reviews import record_decisions
from finepdfs_assets.steps.graph import GRAPH

STEPS = ("embeddings", "cleanup_plan", "cleaned")
SETTINGS = {"ocr.engine": "none", "quality.english_min_score": -10}  # all spam reaches the cleaning steps
CHARACTERS_PER_PAGE = 2500


def run_timed_build(directory: Path, sources: list[Path]) -> tuple[BuildContext, dict[str, float]]:
    corpus, seconds_by_step = Corpus.open(directory, create=True), dict.fromkeys(STEPS, 0.0)
    settings = intake.store_settings(corpus, merge_overrides({}, None, SETTINGS))
    intake.add_sources(corpus, list(map(str, sources)), Progress())

    class TimedLauncher(Launcher):
        def run_partition(self, context, steps, partition):
            for step in steps:
                started = time.process_time()
                materialize_partition(context, step, partition)
                if step.name in seconds_by_step:
                    seconds_by_step[step.name] += time.process_time() - started

        def run_small_languages(self, context, small):
            return set()  # so that `run_partition` times each language

    build_corpus(context := BuildContext(corpus, settings, GRAPH, InProcessPool()), TimedLauncher())
    return context, seconds_by_step


def benchmark_defaults(name: str, directory: Path, sources: list[Path]) -> None:
    _, seconds_by_step = run_timed_build(directory, sources)
    full = pl.read_parquet(directory / "datasets/full/data/**/*.parquet", columns=["text", "language"])
    page_count = full["text"].str.len_chars().sum() / CHARACTERS_PER_PAGE
    step_times = ", ".join(f"{step} {1000 * value / page_count:.2f}" for step, value in seconds_by_step.items())
    print(f"{name}: {len(full):,} documents in {full['language'].n_unique()} languages")
    print(f"  {1000 * sum(seconds_by_step.values()) / page_count:.2f} ms per page of text ({step_times}); target 0.5")
    plan = [json.loads(line) for line in (directory / "datasets/cleaned/cleanup-plan.jsonl").read_text().splitlines()]
    print(f"  changed by default: {len(plan)}", *(f"    {line['reason']}: {line['id']}" for line in plan), sep="\n")


def benchmark_ranking(name: str, directory: Path, corpus_file: Path, spam: list[str]) -> None:
    """Run one review round, in which planted candidates are labelled as spam and all others as useful."""
    planted_file = directory.with_suffix(".jsonl")
    planted_file.write_text(
        "".join(json.dumps({"id": f"planted-{index}", "text": text}) + "\n" for index, text in enumerate(spam))
    )
    context, _ = run_timed_build(directory, [corpus_file, planted_file])
    cards = run_review_round(context, build_corpus).selection.candidates
    labels = [
        Decision(
            DecisionType.SPAM if card.id.startswith("planted-") else DecisionType.USEFUL,
            card.id,
            card.url,
            card.text_sha256,
        )
        for card in cards
    ]
    record_decisions(context.corpus, labels, "the benchmark")
    ids = pl.read_parquet(directory / "datasets/full/data/**/*.parquet", columns=["id"])["id"]
    labelled_count, planted_count = (
        sum(label.decision is DecisionType.SPAM for label in labels),
        ids.str.starts_with("planted-").sum(),
    )
    second_cards = run_review_round(context, build_corpus, max_cards=len(ids) // 50).selection.candidates
    ranked_count = sum(card.id.startswith("planted-") for card in second_cards)
    print(f"{name}: {planted_count} planted among {len(ids):,}")
    print(f"  {labelled_count} are among the first report's {len(cards)} candidates")
    remaining_count = planted_count - labelled_count
    print(f"  after that round, {ranked_count} of the other {remaining_count} are in the top 2%; target all")


def benchmark_scanning(texts: list[str]) -> None:
    started = time.process_time()
    for text in texts:
        measure_repetition(text), match_template(text)
    rate = sum(len(text.encode()) for text in texts) / 1e6 / (time.process_time() - started)
    print(f"Template and loop scanning: {rate:.0f} MB per CPU second; target 30")
    line = "The same line comes again and again.\n"
    for megabytes in (5, 50):
        text, started = line * (megabytes * 10**6 // len(line)), time.process_time()
        [loop] = measure_repetition(text).loops
        print(f"  {megabytes} MB of one line, {loop.copies:,} copies: {time.process_time() - started:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True)
    sets_directory = parser.parse_args().yardstick / "sets"
    english, multilingual = (
        sets_directory / "text/edu_english.parquet",
        sets_directory / "text/edu_multilingual.parquet",
    )
    texts = pl.read_parquet(english)["text"].to_list()
    benchmark_scanning(texts + pl.read_parquet(multilingual)["text"].to_list())
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        benchmark_defaults("Web texts", directory / "texts", [english, multilingual])
        benchmark_defaults(
            "PDFs",
            directory / "pdfs",
            [sets_directory / kind for kind in ("prose", "tables", "web", "oddities", "crawl")],
        )
        benchmark_ranking(
            "Generated spam", directory / "generated", english, generate_spam(40, texts, random.Random(7))
        )
        benchmark_ranking("One-off spam", directory / "one-offs", english, UNIQUE_SPAM_TEXTS)


if __name__ == "__main__":
    main()
