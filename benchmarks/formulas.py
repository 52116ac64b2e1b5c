"""Compares formula extraction, with OCR off, to the peers on the yardstick. Needs latex2mathml."""

import runpy
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

import psutil

from benchmarks.extraction import measure_own_speed, measure_peer_speed, parse_peer_arguments
from benchmarks.yardstick import score_texts
from finepdfs_assets import extract_pdf
from finepdfs_assets.formats.latex import FORMULA

SETS = ("papers", "formulas", "prose")
PEERS = ("liteparse", "pdf-inspector", "pymupdf4llm")
MAX_FRAGMENT_CHARACTERS = 4
COLUMNS = ("inline", "display", "fragments", "parse", "in prose", "papers/s", "formulas/s")


def measure_cpu_seconds() -> float:
    """Return the CPU time of this process and of its children, one of which is the parser."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def measure_warm_speed(directory: Path, output_directory: Path) -> float:
    """Return pages per CPU second without start-up, as for the peers."""
    settings = {"ocr.engine": "none"}
    paths = sorted(directory.glob("*.pdf"))
    extract_pdf(paths[0], settings=settings)
    output_directory.mkdir(exist_ok=True)
    start, page_count = measure_cpu_seconds(), 0
    for path in paths:
        document = extract_pdf(path, settings=settings)
        page_count += len(document.pages)
        (output_directory / f"{path.stem}.txt").write_text(document.text, encoding="utf-8")
    return page_count / (measure_cpu_seconds() - start)


def read_texts(directory: Path, output_directory: Path) -> list[str]:
    paths = [output_directory / f"{path.stem}.txt" for path in directory.glob("*.pdf")]
    return [path.read_text(encoding="utf-8") for path in paths if path.exists()]


def measure_line_fraction(texts: Sequence[str], is_counted: Callable[[str], object]) -> float:
    lines = [line.strip() for text in texts for line in text.split("\n") if line.strip()]
    return mean(bool(is_counted(line)) for line in lines)


def measure_quality(yardstick: Path, output_directory: Path) -> list[float]:
    """Return the first five `COLUMNS`."""
    canonicalize_latex = runpy.run_path(str(yardstick / "formulas.py"))["canonicalize_latex"]
    scores = score_texts(yardstick, output_directory)
    papers, prose = (read_texts(yardstick / "sets" / name, output_directory) for name in ("papers", "prose"))
    formulas = [display or inline for text in papers for display, inline in FORMULA.findall(text)]
    return [
        mean(scores["inline"].values()),
        mean(scores["display"].values()),
        measure_line_fraction(papers, lambda line: len(line) <= MAX_FRAGMENT_CHARACTERS),
        mean(canonicalize_latex(formula) is not None for formula in formulas) if formulas else float("nan"),
        measure_line_fraction(prose, FORMULA.search),
    ]


def main() -> None:
    arguments = parse_peer_arguments(__doc__, PEERS)
    yardstick = arguments.yardstick
    print(f"{'':14}" + "".join(f"{column:>11}" for column in COLUMNS))
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in ("finepdfs", *arguments.peers):
            output_directory = Path(temporary_directory, name)
            speeds = [
                measure_warm_speed(directory, output_directory)
                if name == "finepdfs"
                else measure_peer_speed(name, arguments.peer_python, yardstick, [directory], output_directory)
                for directory in [yardstick / "sets" / set_name for set_name in SETS]
            ]
            quality = "".join(f"{value:11.4f}" for value in measure_quality(yardstick, output_directory))
            print(f"{name:14}{quality}{speeds[0]:11.1f}{speeds[1]:11.1f}", flush=True)
        speeds = [measure_own_speed([yardstick / "sets" / name], Path(temporary_directory, name)) for name in SETS[:2]]
        print(f"{'finepdfs, with start-up':69}{speeds[0]:11.1f}{speeds[1]:11.1f}")


if __name__ == "__main__":
    main()
