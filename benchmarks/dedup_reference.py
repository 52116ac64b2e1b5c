"""A whole build against a reference of short synthetic documents, of which the source copies some.

python -m benchmarks.dedup_reference [--documents 1000000]

Memory is the peak of the sum over the driver and its two workers.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from benchmarks.dedup_scale import PeakMemoryMonitor
from benchmarks.measure import build_command, measure_command

WORDS = [f"{a}{b}{c}" for a in ("ba", "ke", "mi", "ro", "tu") for b in ("lan", "der", "sit") for c in "aeionrstuy"]
WORDS_PER_DOCUMENT = 60
SOURCE_DOCUMENT_COUNT = 2000
SETTINGS = ("ocr.engine=none", "quality.english_min_score=0", "checks.min_documents=1000000")


def write_rows(path: Path, seeds: range, suffix: str = "") -> Path:
    path.parent.mkdir()
    with path.open("w") as stream:
        for seed in seeds:
            text = " ".join(random.Random(seed).choices(WORDS, k=WORDS_PER_DOCUMENT)) + suffix
            stream.write(json.dumps({"id": f"document-{seed}", "text": text}) + "\n")
    return path.parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--documents", type=int, default=1_000_000, help="in the reference")
    document_count = parser.parse_args().documents
    with tempfile.TemporaryDirectory() as directory:
        reference = write_rows(Path(directory, "reference/rows.jsonl"), range(document_count))
        seeds = range(0, 2 * document_count, 2 * document_count // SOURCE_DOCUMENT_COUNT)
        source = write_rows(Path(directory, "source/rows.jsonl"), seeds, " and so on")
        options = ["--corpus", f"{directory}/corpus", "--workers=2", *(f"--set={setting}" for setting in SETTINGS)]
        (monitor := PeakMemoryMonitor()).start()
        first = measure_command(build_command("build", source, *options, f"--set=dedup.reference={reference}"))
        monitor.done.set()
        second = measure_command(build_command("build", *options))
        status = json.loads(measure_command(build_command("status", "--json", *options[:2])).output)
        stored_bytes = sum(file.stat().st_size for file in Path(directory).glob("corpus/stages/reference_*/*/*"))
    print(
        f"{document_count:,} reference documents: {first.cpu:.0f} CPU s, {monitor.peak / 2**30:.2f} GB "
        f"(target: under 4 GB), {stored_bytes / document_count:.0f} stored bytes each; "
        f"{status['dropped'].get('in_reference', 0):,} dropped of {sum(seed < document_count for seed in seeds):,} "
        f"near copies; the next build takes {second.cpu:.1f} CPU s"
    )


if __name__ == "__main__":
    main()
