"""Every stage and every command, with OCR off, on 1,000 and 10,000 pages, beside pymupdf4llm plus datatrove.

    python -m benchmarks.build --pdfs DIR [--yardstick DIR] [--peer-python PYTHON]

DIR holds real PDFs at any depth, such as unpacked Debian documentation packages; a seeded sample is drawn from it.
PYTHON belongs to an environment with `benchmarks/peers.txt`. The peer needs half an hour for the large sample, so its
extraction is run on the small one and scaled by pages, unless --peer-large is given.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pyarrow.parquet as pq
import pymupdf

from benchmarks.measure import Measurement, build_command, measure_command
from benchmarks.ui_run import measure_ui_build
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.stages.ingest.sources import SAMPLE_DIRECTORY
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.language.index import get_languages

NO_OCR = ("--set", "ocr.engine=none")
PEER = str(Path(__file__).with_name("build_peer.py"))
COMMANDS = [["status"], ["sources"], ["accept"], ["explain", "added.pdf"], ["verify"], ["report"], ["review"]]
COMMANDS += [["restore", "--all"], ["takedown", "added.pdf"], ["takedown", "--undo", "added.pdf"]]
REPEATS = 3
MAX_DOCUMENT_PAGES = 150  # pages; one manual would otherwise be the whole small sample


def link_pdfs(
    pdfs: list[Path], directory: Path, min_page_count: int = sys.maxsize, max_document_pages: int = sys.maxsize
) -> int:
    """Link PDFs into `directory` until they have `min_page_count` pages, and return their page count."""
    directory.mkdir()
    pages = 0
    for number, pdf in enumerate(pdfs):
        try:
            with pymupdf.open(pdf) as document:
                count = 0 if document.needs_pass else len(document)
        except RuntimeError:
            continue
        if 0 < count <= max_document_pages:
            (directory / f"{number}.pdf").symlink_to(pdf.resolve())
            if (pages := pages + count) >= min_page_count:
                break
    return pages


def time_command(name: str, command: list[str], pages: int = 0) -> Measurement:
    result = measure_command(command)
    rate = f"{pages / result.cpu:8.1f} pages per CPU s" if pages else ""
    print(f"  {name:<28}{result.seconds:8.2f} s{result.cpu:8.2f} CPU s{result.peak_mb:6.0f} MB{rate}", flush=True)
    return result


def print_ratio(name: str, slow: Measurement, fast: Measurement, target: str) -> None:
    print(f"  {name}: {slow.cpu / fast.cpu:.2f} x in CPU time, {slow.seconds / fast.seconds:.2f} x elapsed ({target})")


def show_stages(location: Path) -> None:
    corpus, seconds = Corpus.open(location), Counter[str]()
    for name in GRAPH.list_names():
        for partition in (*corpus.get_sources(), *get_languages(corpus), "all"):
            seconds[name] += manifest.seconds if (manifest := corpus.get_manifest(name, partition)) else 0
    print(
        f"    {len(get_languages(corpus))} languages; " + ", ".join(f"{name} {s:.2f} s" for name, s in seconds.items())
    )


def time_build(directory: Path, pages: int) -> Measurement:
    """Alternate `extract` and `build`, and use the pair with the median ratio."""
    corpus, texts = directory.with_suffix(".corpus"), directory.with_suffix(".out")
    at, pairs = ("--corpus", corpus), []
    for _ in range(REPEATS):
        for output in (corpus, texts):
            shutil.rmtree(output, ignore_errors=True)
        extract = time_command("extract", build_command("extract", directory, "--out", texts, *NO_OCR), pages)
        pairs.append((time_command("build", build_command("build", directory, *at, *NO_OCR), pages), extract))
    build, extract = sorted(pairs, key=lambda pair: pair[0].seconds / pair[1].seconds)[REPEATS // 2]
    show_stages(corpus)
    print_ratio("build / extract", build, extract, "target: at most 1.5 from 10,000 pages")
    script = "import sys, finepdfs_assets.api as api; api.build(*sys.argv[1:], settings=['ocr.engine=none'])"
    time_command(
        "build from Python", [sys.executable, "-c", script, str(directory), str(directory.with_suffix(".api"))], pages
    )
    print(f"  {'build from the UI':<28}{measure_ui_build(directory, directory.with_suffix('.ui')):8.2f} s")
    time_command("build, nothing to do", build_command("build", *at))
    added = shutil.copy(SAMPLE_DIRECTORY / "tides-reprint.pdf", directory / "added.pdf")
    time_command("build, one PDF added", build_command("build", *at))
    for arguments in COMMANDS:
        time_command(" ".join(arguments), build_command(*arguments, *at))
    Path(added).unlink()
    time_command("estimate", build_command("estimate", directory))
    show_training(directory, corpus)
    return build


def show_training(directory: Path, corpus: Path) -> None:
    """Derive labels from the corpus. `label` and `publish` are left out, because their servers limit them."""
    files = (pq.ParquetFile(file) for file in corpus.glob("datasets/full/data/*/*/*.parquet"))
    rows = [row for file in files for row in file.read(["text", "language", "fw_edu_scores"]).to_pylist()]
    with (labels := directory.with_suffix(".jsonl")).open("w") as lines:
        for row in rows:
            for part in (row["text"], row["text"][len(row["text"]) // 2 :]):
                print(json.dumps(row | {"text": part, "score": max(row["fw_edu_scores"])}), file=lines)
    time_command(
        f"fit-thresholds, {2 * len(rows)} texts", build_command("fit-thresholds", labels, "--out", f"{directory}.json")
    )
    time_command(
        f"train-scorer, {2 * len(rows)} texts", build_command("train-scorer", labels, "--out", f"{directory}.npz")
    )
    if find_spec("xgboost"):
        pdfs = sorted(directory.iterdir())
        directory.with_suffix(".csv").write_text("file,pages,route\n" + "".join(f"{pdf},1,text\n" for pdf in pdfs))
        time_command(
            f"train-router, {len(pdfs)} pages",
            build_command("train-router", f"{directory}.csv", "--out", f"{directory}.router"),
        )


def time_peer(python: str, directory: Path, pages: int) -> tuple[Measurement, Measurement]:
    work = str(directory.with_suffix(".peer"))
    extraction = time_command("pymupdf4llm", [python, PEER, "extract", str(directory), work], pages)
    return extraction, time_command("datatrove", [python, PEER, "curate", work], pages)


def sum_measurements(parts: tuple[Measurement, ...], scale: float = 1) -> Measurement:
    return Measurement(sum(p.seconds for p in parts) * scale, sum(p.cpu for p in parts) * scale, 0, "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pdfs", type=Path, required=True)
    parser.add_argument("--yardstick", type=Path)
    parser.add_argument("--peer-python")
    parser.add_argument("--peer-large", action="store_true")
    parser.add_argument("--pages", type=int, nargs="*", default=[1000, 10_000])
    options = parser.parse_args()
    pymupdf.TOOLS.mupdf_display_errors(False)
    pdfs = sorted(options.pdfs.rglob("*.pdf"))
    random.Random(0).shuffle(pdfs)
    with tempfile.TemporaryDirectory() as scratch:
        print("Start-up")
        measure_command(build_command("build", "--corpus", f"{scratch}/warm"))  # fills the file and model caches
        time_command("--help", build_command("--help"))
        time_command(
            "extract, one page", build_command("extract", SAMPLE_DIRECTORY / "pain-fr.pdf", "--out", f"{scratch}/one")
        )
        time_command("build the sample", build_command("build", "--corpus", f"{scratch}/sample"))
        per_page = None
        for min_page_count in options.pages:
            pages = link_pdfs(
                pdfs, directory := Path(scratch, f"pages-{min_page_count}"), min_page_count, MAX_DOCUMENT_PAGES
            )
            print(f"{len(list(directory.iterdir())):,} PDFs, {pages:,} pages")
            build = time_build(directory, pages)
            if options.peer_python and (per_page is None or options.peer_large):
                per_page = sum_measurements(time_peer(options.peer_python, directory, pages), 1 / pages)
            if per_page:
                print_ratio(
                    "peer stack / build", sum_measurements((per_page,), pages), build, "target: 15 from 10,000 pages"
                )
        if options.yardstick:
            sets = [pdf for name in ("prose", "tables", "web") for pdf in options.yardstick.glob(f"sets/{name}/*.pdf")]
            pages = link_pdfs(sorted(sets), directory := Path(scratch, "yardstick"))
            print(f"Yardstick, {pages:,} pages")
            build = time_command(
                "build", build_command("build", directory, "--corpus", f"{directory}.corpus", *NO_OCR), pages
            )
            if options.peer_python:
                command = [options.peer_python, PEER, "extract", str(directory), f"{directory}.peer"]
                print_ratio("pymupdf4llm / build", time_command("pymupdf4llm", command, pages), build, "target: 8")


if __name__ == "__main__":
    main()
