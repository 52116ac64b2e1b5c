"""Compares the text quality and speed of `finepdfs extract`, with OCR off, to the peers on the yardstick."""

import argparse
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pymupdf

from benchmarks.measure import build_command, measure_command
from benchmarks.yardstick import compute_mean_scores

SETS = ("prose", "tables", "web", "reports")
METRICS = ("paragraphs", "text", "tables")
PEERS = ("pymupdf4llm", "liteparse", "pdf-inspector", "pymupdf-raw")


def measure_own_speed(directories: list[Path], output_directory: Path) -> float:
    """Return pages per CPU second of the whole command, including start-up, routing and the worker."""
    pymupdf.TOOLS.mupdf_display_errors(False)
    page_count = sum(pymupdf.open(pdf).page_count for directory in directories for pdf in directory.glob("*.pdf"))
    return (
        page_count
        / measure_command(
            build_command(
                "extract", *directories, "--out", output_directory, "--set", "ocr.engine=none", "--workers", 1
            )
        ).cpu
    )


def measure_peer_speed(
    name: str, python: str, yardstick: Path, directories: list[Path], output_directory: Path
) -> float:
    """Return pages per CPU second as the yardstick counts them, which excludes the peer's start-up."""
    output = measure_command([python, *map(str, [yardstick / "peers.py", name, output_directory, *directories])]).output
    return float(re.findall(r"([\d.]+) pages per CPU second", output)[-1])


def parse_peer_arguments(description: str | None, peers: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--yardstick", type=Path, required=True, help="the directory with score.py, peers.py and sets/")
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers, help="which to run; with no name, none")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with benchmarks/peers.txt installed")
    return parser.parse_args()


def main() -> None:
    arguments = parse_peer_arguments(__doc__, PEERS)
    yardstick = arguments.yardstick
    directories = [yardstick / "sets" / name for name in SETS]
    print(f"{'':14}" + "".join(f"{metric:>11}" for metric in METRICS) + f"{'pages/CPU s':>13}{'ours is':>9}")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in ("finepdfs", *arguments.peers):
            output_directory = Path(temporary_directory, name)
            if name == "finepdfs":
                speed = own_speed = measure_own_speed(directories, output_directory)
            else:
                speed = measure_peer_speed(name, arguments.peer_python, yardstick, directories, output_directory)
            scores = compute_mean_scores(yardstick, output_directory)
            quality = "".join(f"{scores[metric]:11.3f}" for metric in METRICS)
            print(f"{name:14}{quality}{speed:13.1f}{own_speed / speed:8.2f}x", flush=True)


if __name__ == "__main__":
    main()
