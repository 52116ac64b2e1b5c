"""Compares the tables, paragraphs and headings of `finepdfs extract`, with OCR off, to the peers on the yardstick.

The bundled models were trained on some of these documents. `--table-forests` scores the tables of each document with
the forests that `python -m training.layout.tables --skip-fold N` trained without it.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pymupdf

from benchmarks.measure import build_command, measure_command
from benchmarks.yardstick import compute_mean_scores

SETS = ("reports", "paper_tables", "tables")
METRICS = ("rows", "paper_tables", "tables", "blocks", "headings")
PEERS = ("pymupdf4llm", "liteparse", "pdf-inspector")


def extract_cross_validated(directories: Sequence[Path], forests: Sequence[Path], output_directory: Path) -> None:
    """Write the text of each PDF in `directories`, with the table models of its fold among `forests`."""
    from finepdfs_assets.layout.tables import models
    from finepdfs_assets.stages.extract.parse import extract_page_texts, parse_page
    from finepdfs_assets.stages.extract.postprocess import finish_pages
    from training.layout.tables.sources import get_fold

    pymupdf.TOOLS.mupdf_display_errors(False)
    output_directory.mkdir()
    for path in (path for directory in directories for path in directory.glob("*.pdf")):
        models.MODEL_DIRECTORY = forests[get_fold(path)]
        with pymupdf.open(path) as document:
            pages = finish_pages(extract_page_texts([parse_page(page) for page in document]))
        (output_directory / f"{path.stem}.txt").write_text("\n\n".join(page.text for page in pages), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True, help="the directory with score.py, peers.py and sets/")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="which to run; with no name, none")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with benchmarks/peers.txt installed")
    parser.add_argument("--table-forests", nargs=2, type=Path, help="the directories trained without fold 0 and 1")
    arguments = parser.parse_args()
    yardstick = arguments.yardstick
    directories = [yardstick / "sets" / name for name in SETS]
    print(f"{'':16}" + "".join(f"{metric:>14}" for metric in METRICS))
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in ("finepdfs", *["cross-validated"] * bool(arguments.table_forests), *arguments.peers):
            output_directory = Path(temporary_directory, name)
            if name == "finepdfs":
                options = ["--out", output_directory, "--set", "ocr.engine=none", "--workers", 1]
                measure_command(build_command("extract", *directories, *options))
            elif name == "cross-validated":
                extract_cross_validated(directories, arguments.table_forests, output_directory)
            else:
                command = [arguments.peer_python, yardstick / "peers.py", name, output_directory, *directories]
                measure_command(list(map(str, command)))
            scores = compute_mean_scores(yardstick, output_directory)
            print(f"{name:16}" + "".join(f"{scores[metric]:14.3f}" for metric in METRICS), flush=True)


if __name__ == "__main__":
    main()
