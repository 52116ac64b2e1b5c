"""Debian manuals that no model was trained on. The paragraphs of their HTML editions are the truth."""

import csv
import gzip
import json
import subprocess
import tempfile
from pathlib import Path

import pymupdf

from training.layout.blocks_truth import list_printed_paragraphs

MAX_PAGES = 40


def write_manuals(directory: Path) -> None:
    with Path(__file__).with_name("manuals.csv").open(encoding="utf-8") as stream:
        manuals = list(csv.DictReader(stream))
    with tempfile.TemporaryDirectory() as temporary_directory:
        packages = Path(temporary_directory)
        for package in {path.partition("/")[0] for manual in manuals for path in manual.values()}:
            subprocess.run(["apt-get", "download", "-qq", package], cwd=packages, check=True)
            subprocess.run(["dpkg", "-x", next(packages.glob(f"{package}_*.deb")), packages / package], check=True)
        for index, manual in enumerate(manuals):
            path, name = packages / manual["pdf"], f"{manual['pdf'].partition('/')[0]}-{index}"
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            with pymupdf.open(stream=data) as document:
                document.select(range(min(len(document), MAX_PAGES)))
                document.save(directory / f"{name}.pdf", garbage=1)
                paragraphs = list_printed_paragraphs(document, sorted(packages.glob(manual["html"])))
            (directory / f"{name}.json").write_text(json.dumps({"paragraphs": paragraphs, "text": ""}))
