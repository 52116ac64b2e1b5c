"""Rebuilds the labelled PDF passages: `python -m training.scorer_pdfs --yardstick DIR --packages DIR > labelled.jsonl`.

Each output line is a document with its passages, their grades, and the text that the product would score. Debian
packages that are missing from `--packages` are downloaded and unpacked there. See `scorer.md` for the labels.
"""

import argparse
import json
import re
import subprocess
import tempfile
import tomllib
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pymupdf

from finepdfs_assets.stages.extract.parse import extract_page_texts, parse_page
from finepdfs_assets.stages.extract.postprocess import finish_pages
from finepdfs_assets.stages.quality.chunks import CHUNK_CHARACTERS

LABELS_FILE = Path(__file__).with_name("scorer_data") / "pdf_labels.toml"
PASSAGE_CHARACTERS = 640
ANCHOR_WORD_COUNT = 4
MAX_CHUNK_PAGE_COUNT = 20
_WORD = re.compile(r"(?<![\w\\])[^\W\d_]{3,}")


def compute_anchor(words: Iterable[str]) -> int:
    """Return a checksum of a passage's first words, which locates it without storing them."""
    return zlib.crc32(" ".join(words).lower().encode())


def find_passage(page_text: str, offset: int, anchor: int) -> str:
    """Return the passage at the occurrence of `anchor` nearest to `offset`, or at `offset` if there is none."""

    def is_anchor(words: list[re.Match[str]]) -> bool:
        return compute_anchor(word[0] for word in words[:ANCHOR_WORD_COUNT]) == anchor

    if not is_anchor(list(_WORD.finditer(page_text, offset, offset + PASSAGE_CHARACTERS))):
        words = list(_WORD.finditer(page_text))
        starts = [word.start() for index, word in enumerate(words) if is_anchor(words[index:][:ANCHOR_WORD_COUNT])]
        fallback = min(offset, max(0, len(page_text) - PASSAGE_CHARACTERS // 2))
        offset = min(starts, key=lambda start: abs(start - offset), default=fallback)
    return page_text[offset : offset + PASSAGE_CHARACTERS]


def find_pdf(source: str, name: str, yardstick: Path, packages: Path) -> Path:
    if source == "yardstick":
        return yardstick / "sets" / name
    if not (directory := packages / source).exists():
        packages.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as download_directory:
            subprocess.run(["apt-get", "download", "-qq", source], cwd=download_directory, check=True)
            subprocess.run(["dpkg", "-x", next(Path(download_directory).iterdir()), directory], check=True)
    return min(path for suffix in ("", ".gz") for path in directory.rglob(name + suffix) if not path.is_symlink())


def extract_document(path: Path, passages: list[list[Any]]) -> dict[str, Any]:
    """Extract only the pages of `passages`, and enough pages at each end for the scored chunks."""
    data = zlib.decompress(path.read_bytes(), wbits=31) if path.suffix == ".gz" else path.read_bytes()
    with pymupdf.open(stream=data) as document:
        page_texts: dict[int, str] = {}

        def extract_page(index: int) -> str:
            if index not in page_texts:
                pages = finish_pages(extract_page_texts([parse_page(document[index])]))
                page_texts[index] = "".join(page.text for page in pages)
            return page_texts[index]

        chunk_indices = set()
        for indices in (range(len(document)), range(len(document) - 1, -1, -1)):
            character_count = 0
            for index in indices[:MAX_CHUNK_PAGE_COUNT]:
                chunk_indices.add(index)
                if (character_count := character_count + len(extract_page(index))) > CHUNK_CHARACTERS:
                    break
        return {
            "text": "\n\n".join(page_texts[index] for index in sorted(chunk_indices)),
            "passages": [find_passage(extract_page(page - 1), offset, anchor) for page, offset, anchor, _ in passages],
            "grades": [float(grade) for *_, grade in passages],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option in ("--yardstick", "--packages"):
        parser.add_argument(option, type=Path, required=True)
    arguments = parser.parse_args()
    pymupdf.TOOLS.mupdf_display_errors(False)
    for labels in tomllib.loads(LABELS_FILE.read_text("utf-8"))["documents"]:
        path = find_pdf(labels["source"], labels["file"], arguments.yardstick, arguments.packages)
        identity = {"id": f"{labels['source']}/{labels['file']}", "publisher": labels["publisher"]}
        print(json.dumps(identity | extract_document(path, labels["passages"])), flush=True)


if __name__ == "__main__":
    main()
