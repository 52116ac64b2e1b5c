"""Measures Dagster's overhead on 105 sources and 300 languages: `python -m benchmarks.orchestration`.

No bundled model knows 300 languages, so a document's first word replaces identification. All else is real.
The peer is the same assets with Dagster's default configuration: a database for each run, and captured output.
"""

import argparse
import json
import random
import shutil
import statistics
import string
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import dagster as dg

from benchmarks.measure import build_command, measure_command
from benchmarks.ui_run import start_idle_ui
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.environment import prepare_environment
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.operations import intake
from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.orchestration.instance import open_instance
from finepdfs_assets.orchestration.launcher import DagsterLauncher
from finepdfs_assets.pipeline.checks.results import run_checks
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.pipeline.runner import materialize_partition
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.stages.language import DocumentLanguages
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.language.index import get_languages

PEER_LANGUAGE_COUNT = 3
SETTINGS = {"ocr": {"engine": "none"}, "quality": {"min_extraction_quality": 0}}  # the words are random letters
RELEASE_MANIFEST = "stages/dataset_cards/all/manifest.json"
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
CHROMIUM_FLAGS += ["--disable-background-networking", "--disable-component-update"]


def identify_by_first_word(pages: Sequence[str], _: object) -> DocumentLanguages:
    label = f"{pages[0][:3]}_Latn"
    return DocumentLanguages(label, [label] * len(pages), label, 1.0, label, 1.0)


def write_sources(root: Path, source_count: int, language_count: int) -> list[str]:
    rng = random.Random(0)
    codes = ["".join(letters) for letters in islice(product(string.ascii_lowercase, repeat=3), language_count)]
    for number in range(max(source_count, language_count) * 2):
        words = ("".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(300))
        (directory := root / f"source-{number % source_count}").mkdir(exist_ok=True)
        with (directory / "texts.jsonl").open("a") as stream:
            print(json.dumps({"text": " ".join([codes[number % language_count], *words])}), file=stream)
    return [str(root / f"source-{number}") for number in range(source_count)]


class TimedLauncher(DagsterLauncher):
    """Gives each language a run of its own, and records the seconds outside its steps. Checks count as overhead."""

    def __init__(self, instance: dg.DagsterInstance, corpus: Corpus) -> None:
        super().__init__(corpus, instance)
        self.wall_seconds: list[float] = []
        self.cpu_seconds: list[float] = []

    def run_small_languages(self, context: BuildContext, stale_steps: object) -> set[str]:
        return set()

    def run_partition(self, context: BuildContext, steps: list[Step], partition: str) -> None:
        overhead = [0.0, 0.0]

        def add_timer(function: Callable[..., Any], sign: int) -> Callable[..., Any]:
            def call_with_timer(*arguments: Any) -> Any:
                wall, cpu = time.perf_counter(), time.process_time()
                result = function(*arguments)
                overhead[0] += sign * (time.perf_counter() - wall)
                overhead[1] += sign * (time.process_time() - cpu)
                return result

            return call_with_timer

        with (
            patch("finepdfs_assets.orchestration.assets.materialize_partition", add_timer(materialize_partition, -1)),
            patch("finepdfs_assets.pipeline.runner.run_checks", add_timer(run_checks, 1)),
        ):
            add_timer(super().run_partition, 1)(context, steps, partition)
        if steps[0].scope == PartitionScope.LANGUAGE:
            self.wall_seconds.append(overhead[0])
            self.cpu_seconds.append(overhead[1])

    def __str__(self) -> str:
        return f"{statistics.median(self.wall_seconds):.2f} s ({statistics.median(self.cpu_seconds):.2f} s of CPU)"


def measure_page_loads(corpus: Corpus, last_language: str) -> Iterator[tuple[str, float]]:
    """Yield each page's path and the seconds until its main content is visible, in a new browser profile."""
    from playwright.sync_api import sync_playwright

    pages = {
        "/assets/corpus?view=partitions": f"Materialized ({len(get_languages(corpus))})",
        "/assets/corpus": last_language,
        "/assets": "exact_deduped",
    }
    with start_idle_ui(corpus) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for path, text in pages.items():
            page, start_time = browser.new_page(), time.perf_counter()
            page.goto(server.url + path)
            page.get_by_text(text).locator("visible=true").first.wait_for(timeout=120_000)
            yield path, time.perf_counter() - start_time
            page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", help="not needed: the inputs are generated")
    parser.add_argument("--sources", type=int, default=105)
    parser.add_argument("--languages", type=int, default=300)
    options = parser.parse_args()
    prepare_environment()
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        corpus = Corpus.open(root / "corpus", create=True)
        context = BuildContext(corpus, intake.store_settings(corpus, SETTINGS), GRAPH, InProcessPool())
        intake.add_sources(corpus, write_sources(root, options.sources, options.languages), Progress())
        with (
            open_instance(corpus) as instance,
            patch("finepdfs_assets.steps.language.lid_shards.identify_languages", identify_by_first_word),
        ):
            build_corpus(context, launcher := TimedLauncher(instance, corpus))
        print(f"{len(corpus.get_sources())} sources, {len(get_languages(corpus))} languages")
        (root / "default").mkdir()
        with dg.DagsterInstance.local_temp(str(root / "default"), {"telemetry": {"enabled": False}}) as instance:
            default_launcher = TimedLauncher(instance, corpus)
            for language in list(get_languages(corpus))[:PEER_LANGUAGE_COUNT]:
                default_launcher.run_partition(context, GRAPH.list_steps(PartitionScope.LANGUAGE), language)
        print(f"orchestration per rebuilt language: {launcher}; on a default instance {default_launcher}; target 1 s")
        release_entry = corpus.storage.get_entry(RELEASE_MANIFEST)
        noop_build = measure_command(build_command("build", "--corpus", corpus.storage.uri))
        if corpus.storage.get_entry(RELEASE_MANIFEST) != release_entry:
            raise SystemExit("The second build found work to do.")
        print(f"a build with nothing to do: {noop_build.seconds:.1f} s ({noop_build.cpu:.1f} s of CPU); target 15 s")
        for path, seconds in measure_page_loads(corpus, max(get_languages(corpus))):
            print(f"the page {path}: {seconds:.1f} s; target 5 s")


if __name__ == "__main__":
    main()
