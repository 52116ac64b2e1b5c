"""Scores `finepdfs extract` and the peers on documents that were neither trained on nor looked at.

It needs apt, pdftotext and TeX Live. Never change a rule or a model because of one of these documents.
"""

import tempfile
from pathlib import Path

from benchmarks.extraction import measure_own_speed, measure_peer_speed, parse_peer_arguments
from benchmarks.held_out.filings import write_filings
from benchmarks.held_out.formulas import write_formulas
from benchmarks.held_out.manuals import write_manuals
from benchmarks.yardstick import compute_mean_scores

SETS = ("prose", "reports", "formulas")
METRICS = ("paragraphs", "rows", "inline", "display")
PEERS = ("pymupdf4llm", "liteparse", "pdf-inspector")


def write_sets(yardstick: Path, sets: Path) -> None:
    for name in SETS:
        (sets / name).mkdir(parents=True)
    write_manuals(sets / "prose")
    write_filings(yardstick, sets / "reports")
    write_formulas(sets / "formulas")


def main() -> None:
    arguments = parse_peer_arguments(__doc__, PEERS)
    yardstick = arguments.yardstick
    print(f"{'':14}" + "".join(f"{metric:>13}" for metric in (*METRICS, "pages/CPU s")))
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_sets(yardstick, sets := Path(temporary_directory, "sets"))
        directories = [sets / name for name in SETS]
        for name in ("finepdfs", *arguments.peers):
            output_directory = Path(temporary_directory, name)
            if name == "finepdfs":
                speed = measure_own_speed(directories, output_directory)
            else:
                speed = measure_peer_speed(name, arguments.peer_python, yardstick, directories, output_directory)
            scores = compute_mean_scores(yardstick, output_directory, sets)
            print(
                f"{name:14}" + "".join(f"{scores[metric]:13.3f}" for metric in METRICS) + f"{speed:13.1f}", flush=True
            )


if __name__ == "__main__":
    main()
