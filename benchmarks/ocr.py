"""OCR on scans, on one thread: `python -m benchmarks.ocr --yardstick DIR [--fonts DIR...]`.

Times include routing, rendering and layout. The peer is Tesseract, told each page's language; it skips the pages whose
language data is not installed. `--fonts` adds the pages of `benchmarks.ocr_degraded`. The last value is the rate at
which one core renders, checks and sends pages to a server that responds immediately.
"""

import argparse
import json
import multiprocessing
import os
import re
import runpy
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import fmean

import psutil

from benchmarks.ocr_degraded import generate_scans
from finepdfs_assets.environment import prepare_environment
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.postprocess import finish_pages
from finepdfs_assets.stages.ocr.outcome import assemble_document
from finepdfs_assets.steps.extract.reading import read_pdf
from finepdfs_assets.steps.ocr.recognition import RoutedPdf, recognize_pdf, recognize_pdfs

TESSERACT_LANGUAGES = {"en": "eng", "de": "deu", "ja": "jpn", "ru": "rus", "vi": "vie", "arb": "ara", "pes": "fas"}
TESSERACT_LANGUAGES |= {"cmn": "chi_sim"}
LATIN_LANGUAGES = ("eng", "deu", "pol")
PEER = "Tesseract"


@dataclass(frozen=True)
class Scan:
    group: str
    language: str  # Tesseract's name
    data: bytes
    truth: str
    metric: str  # a function of the yardstick's scorer


@dataclass(frozen=True)
class Result:
    scan: Scan
    score: float
    cpu_seconds: float


def load_scans(yardstick: Path, font_directories: list[Path], seed: int) -> Iterator[Scan]:
    for group in ("real_scans", "scans", "script_scans"):
        for pdf in sorted((yardstick / "sets" / group).glob("*.pdf")):
            code = "eng" if group == "real_scans" else pdf.stem.split("-")[1][:3]
            truth = json.loads(pdf.with_suffix(".json").read_text(encoding="utf-8"))["text"]
            metric = "compute_character_f1" if group == "script_scans" else "compute_text_f1"
            yield Scan(group, TESSERACT_LANGUAGES.get(code, code), pdf.read_bytes(), truth, metric)
    for name, data, truth in generate_scans(yardstick / "sets/text/udhr.parquet", font_directories, seed):
        condition, code = name[: -len("_Latn")].split("-")
        group = f"{condition}, {'Latin' if code in LATIN_LANGUAGES else 'other'}"
        yield Scan(group, TESSERACT_LANGUAGES.get(code, code), data, truth, "compute_character_f1")


def measure_cpu_seconds(excluded_pid: int | None = None) -> float:
    """Return the CPU time of this process and its children, including the renderer."""
    children = (child.cpu_times() for child in psutil.Process().children() if child.pid != excluded_pid)
    return sum(os.times()[:4]) + sum(times.user + times.system for times in children)


def create_pipeline_reader(engine: str) -> Callable[[Scan], str | None]:
    settings = Settings.model_validate({"ocr": {"engine": engine}})

    def extract_text(scan: Scan) -> str:
        extraction = read_pdf(scan.data, settings)
        pages = assemble_document(extraction, recognize_pdf(scan.data, extraction, settings)).pages
        return "\n\n".join(page.text for page in finish_pages(pages))

    return extract_text


def run_tesseract(scan: Scan) -> str | None:
    import pymupdf

    image = pymupdf.open(stream=scan.data)[0].get_pixmap(dpi=200, colorspace=pymupdf.csGRAY).tobytes("pgm")
    command = ["tesseract", "stdin", "stdout", "--dpi", "200", "-l", scan.language]
    process = subprocess.run(command, input=image, capture_output=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"})
    return None if process.returncode else re.sub(r"(?<=\w)-\n", "", process.stdout.decode())


def run_server(pipe: Connection, text: str) -> None:
    from tests.stages.ocr.server import ScriptedChatServer, stream_text

    server = ScriptedChatServer(default=stream_text(text))
    pipe.send(server.settings)
    server.serve_forever()


def measure_request_rate(pdfs: list[bytes], text: str) -> float:
    parent_pipe, child_pipe = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=run_server, args=(child_pipe, text), daemon=True)
    server.start()
    settings = Settings.model_validate({"ocr": parent_pipe.recv()})
    documents = [RoutedPdf("", pdf, [1]) for pdf in pdfs] * 10
    list(recognize_pdfs(documents[:1], settings))
    start_time = measure_cpu_seconds(excluded_pid=server.pid)
    texts = [outcome.text for _, outcome in recognize_pdfs(documents, settings)]
    seconds = measure_cpu_seconds(excluded_pid=server.pid) - start_time
    server.kill()
    assert texts == [text] * len(documents)
    return len(documents) / seconds


def print_table(results: dict[str, list[Result]]) -> None:
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    for engine, engine_results in results.items():
        scores, seconds = defaultdict(list), defaultdict(list)
        for result in engine_results:
            scores[result.scan.group].append(result.score)
            if result.scan.group.endswith("scans") and result.score:
                language = result.scan.language
                seconds[
                    "Latin" if language in LATIN_LANGUAGES else "Japanese" if language == "jpn" else "other"
                ].append(result.cpu_seconds)
        for group, values in scores.items():
            rows[f"{group}: mean (worst) of n"][engine] = f"{fmean(values):.3f} ({min(values):.3f}) {len(values)}"
        for group, values in seconds.items():
            rows[f"pages per CPU second, {group}"][engine] = f"{1 / fmean(values):.2f}"
    print(f"{'':40}" + "".join(f"{engine:>20}" for engine in results))
    for label, cells in rows.items():
        print(f"{label:40}" + "".join(f"{cells.get(engine, '-'):>20}" for engine in results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True)
    parser.add_argument(
        "--fonts", type=Path, nargs="+", default=[], help="directories with the fonts of the degraded pages"
    )
    parser.add_argument("--engines", nargs="+", default=["builtin", "rapidocr"], help="values of ocr.engine")
    parser.add_argument("--seed", type=int, default=0, help="of the degraded pages")
    args = parser.parse_args()
    prepare_environment()
    sys.path.append(str(args.yardstick))
    scorer = runpy.run_path(str(args.yardstick / "score.py"))
    scans = list(load_scans(args.yardstick, args.fonts, args.seed))
    readers = {engine: create_pipeline_reader(engine) for engine in args.engines}
    for extract_text in readers.values():  # loads every model, which a worker does once
        extract_text(next(scan for scan in scans if scan.language == "jpn"))
    results = defaultdict(list)
    for scan in scans:  # the engines alternate, so that a change in the machine's load affects them all
        for engine, extract_text in (readers | ({PEER: run_tesseract} if shutil.which("tesseract") else {})).items():
            start_time = measure_cpu_seconds()
            text, cpu_seconds = extract_text(scan), measure_cpu_seconds() - start_time
            if text is not None:
                results[engine].append(Result(scan, scorer[scan.metric](text, scan.truth), cpu_seconds))
    print_table(results)
    english = [scan for scan in scans if (scan.group, scan.language) == ("scans", "eng")]
    rate = measure_request_rate([scan.data for scan in english], english[0].truth[:2000].strip())
    print(f"Requests to a server: {rate:.1f} pages per CPU second")


if __name__ == "__main__":
    main()
