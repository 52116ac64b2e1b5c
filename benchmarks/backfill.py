"""Measures how four sources overlap extraction with OCR: `python -m benchmarks.backfill`. It needs idle cores.

A build without OCR gives the extraction time: from the start of the first source's run to the end of the last, so with
listing and language identification, and without process start-up. A stand-in for LMDeploy then answers one page at a
time, and takes that long for all pages together. Without overlap, the sources would take twice the extraction time.
The corrected ratio allows for a host that has become slower since the first build, which lengthens extraction.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
import pymupdf

from benchmarks.host_speed import HostSpeedSampler
from benchmarks.measure import build_command
from benchmarks.ui_run import start_idle_ui
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations import intake
from finepdfs_assets.orchestration.instance import open_instance
from finepdfs_assets.pipeline.progress import Progress
from tests.orchestration.inputs import launch_backfill
from tests.stages.ocr.scans import ENGLISH, create_scan_pdf, render_text_image
from tests.support import generate_prose, make_pdf, read_all_rows

SOURCE_COUNT = 4
PDFS_PER_SCAN = 4
SERVER_LOG = "server.log"


@dataclass(frozen=True)
class Timeline:
    """Unix times. The launch is the start of the command, or the request to the UI."""

    launch: float
    sources_start: float
    sources_end: float
    release: float

    @property
    def source_seconds(self) -> float:
        return self.sources_end - self.sources_start


def write_sources(root: Path, pdf_count: int, page_count: int) -> list[Path]:
    """Every PDF has the same typed pages in other bytes, and every fourth also has a scanned page."""
    typed_pdf = make_pdf(None, *(generate_prose(page) for page in range(page_count)))
    scan = pymupdf.open(stream=create_scan_pdf(render_text_image(ENGLISH)))
    directories = [root / f"source{index}" for index in range(SOURCE_COUNT)]
    for directory in directories:
        directory.mkdir()
        for index in range(pdf_count):
            with pymupdf.open(stream=typed_pdf) as document:
                if index % PDFS_PER_SCAN == 0:
                    document.insert_pdf(scan)
                document.set_metadata({"subject": f"{directory.name} {index}"})
                document.save(directory / f"{index}.pdf")
    return directories


def install_server(root: Path, page_seconds: float) -> dict[str, Any]:
    """Put `lmdeploy` and `nvidia-smi` on the PATH, and return the settings that use them."""
    (model := root / "RolmOCR").mkdir()
    (model / "config.json").write_text("{}")
    serve = (
        f"import benchmarks.backfill_server as server; server.serve_pages({page_seconds}, {str(root / SERVER_LOG)!r})"
    )
    scripts = {
        "lmdeploy": f"#!{sys.executable}\nimport sys; sys.path.insert(0, {os.getcwd()!r})\n{serve}\n",
        "nvidia-smi": "#!/bin/sh\necho 'GPU 0: stand-in'\n",
    }
    for name, script in scripts.items():
        (root / name).write_text(script)
        (root / name).chmod(0o755)
    os.environ["PATH"] = f"{root}{os.pathsep}{os.environ['PATH']}"
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    return {"ocr": {"engine": "lmdeploy", "model": str(model)}}


def get_source_span(corpus: Corpus) -> tuple[float, float]:
    """Return when the first run of a source started, and when the last ended."""
    with open_instance(corpus) as instance:
        records = instance.get_run_records(dg.RunsFilter(job_name="build_source"))
    return min(record.start_time or 0 for record in records), max(record.end_time or 0 for record in records)


def create_corpus(location: Path, sources: list[Path], overrides: dict[str, Any]) -> Corpus:
    corpus = Corpus.open(location, create=True)
    corpus.save_settings(overrides)
    intake.add_sources(corpus, [str(source) for source in sources], Progress())
    return corpus


def measure_command_build(corpus: Corpus) -> Timeline:
    launch_time = time.time()
    subprocess.run(build_command("build", "--corpus", corpus.storage.uri), check=True, capture_output=True)
    end_time = time.time()
    return Timeline(launch_time, *get_source_span(corpus), end_time)


def measure_ui_backfill(corpus: Corpus) -> Timeline:
    with start_idle_ui(corpus) as server, open_instance(corpus) as instance:
        launch_time = time.time()
        launch_backfill(server.url, corpus.get_sources())
        while not (release := instance.get_latest_materialization_event(dg.AssetKey("dataset_cards"))):
            if instance.get_run_ids(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])):
                raise SystemExit(f"A run failed:\n{server.log_path.read_text()[-3000:]}")
            time.sleep(1)
    return Timeline(launch_time, *get_source_span(corpus), release.timestamp)


def print_comparison(title: str, timeline: Timeline, baseline: Timeline, log_path: Path, page_seconds: float) -> None:
    """Compare each interval with the same interval of the command-line build without OCR."""
    print(f"{title}: the first run began {timeline.sources_start - timeline.launch:.1f} s after the launch")
    for start, end in (("sources_start", "sources_end"), ("launch", "sources_end"), ("launch", "release")):
        seconds, baseline_seconds = (getattr(times, end) - getattr(times, start) for times in (timeline, baseline))
        print(
            f"  {start} to {end}: {seconds:.1f} s against {baseline_seconds:.1f} s, {seconds / baseline_seconds:.2f} x"
        )
    lines = log_path.read_text().split()
    log_path.unlink()
    page_times = [float(line) for line in lines if line != "started"]
    first_time, end_time = page_times[0], page_times[-1] + page_seconds
    print(
        f"  server starts: {lines.count('started')}; {first_time - timeline.sources_start:.1f} s before page 1, "
        f"{end_time - first_time - len(page_times) * page_seconds:.1f} s idle, "
        f"{timeline.sources_end - end_time:.1f} s after its last",
        flush=True,
    )


def measure_round(root: Path, sources: list[Path], scan_count: int, worker_count: int) -> dict[str, float]:
    """Return each interface's time for the sources, as a multiple of the longer of extraction and OCR."""
    root.mkdir()
    execution, ratios = {"execution": {"workers": worker_count}}, {}
    with HostSpeedSampler() as sampler:
        baseline = measure_command_build(
            create_corpus(root / "plain", sources, execution | {"ocr": {"engine": "none"}})
        )
        baseline_rate = sampler.compute_mean_rate(baseline.sources_start, baseline.sources_end)
        page_seconds = baseline.source_seconds / scan_count
        print(f"{scan_count} scanned pages of {page_seconds:.2f} s each", flush=True)
        overrides = execution | install_server(root, page_seconds)
        for name, measure_build in (("command", measure_command_build), ("ui", measure_ui_backfill)):
            timeline = measure_build(create_corpus(root / name, sources, overrides))
            print_comparison(name, timeline, baseline, root / SERVER_LOG, page_seconds)
            slowdown = baseline_rate / sampler.compute_mean_rate(timeline.sources_start, timeline.sources_end)
            ratios[name] = timeline.source_seconds / baseline.source_seconds
            ratios[f"{name}, corrected"] = corrected_ratio = ratios[name] / max(slowdown, 1)
            print(
                f"  CPU work took {slowdown:.2f} times as long as in the baseline; corrected: {corrected_ratio:.2f} x"
            )
    print(f"Equal rows: {read_all_rows(root / 'command') == read_all_rows(root / 'ui')}")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pdfs", type=int, default=192, help="PDFs in each source")
    parser.add_argument("--pages", type=int, default=40, help="typed pages in each PDF")
    parser.add_argument("--workers", type=int, default=0, help="0 is one for each core")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        sources = write_sources(Path(directory), arguments.pdfs, arguments.pages)
        scan_count = SOURCE_COUNT * len(range(0, arguments.pdfs, PDFS_PER_SCAN))
        rounds = [
            measure_round(Path(directory, str(index)), sources, scan_count, arguments.workers)
            for index in range(arguments.rounds)
        ]
    for name in rounds[0]:
        print(f"Median, {name}: {statistics.median(ratios[name] for ratios in rounds):.2f} x")


if __name__ == "__main__":
    main()
