"""Writes documents that the block models were not trained on, with their truth, in the format of the yardstick's sets.

python -m training.layout.blocks_truth DATA test SETS
finepdfs extract SETS/reports --out TEXTS && YARDSTICK/score.py TEXTS --sets SETS
"""

import argparse
import json
import shutil
from collections import defaultdict
from pathlib import Path

import pymupdf

from training.layout.blocks_corpus import is_validation, list_editions
from training.layout.documents.content import ROLES
from training.layout.labels.editions import normalize_text, read_blocks
from training.layout.printing import read_colored_text

MIN_PARAGRAPH_CHARACTERS = 80
MIN_PART_CHARACTERS = 15
MAX_PAGES = 60


def is_printed(text: str, printed: str) -> bool:
    """Return whether `printed` has `text` on one page or on two. The editions differ in their cross references."""
    text = normalize_text(text)
    low, high = 0, len(text)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if text[:middle] in printed else (low, middle - 1)
    next_page = printed[printed.find(text[:low]) :].split("\f", 2)[1:2]
    return low == len(text) or (min(low, len(text) - low) >= MIN_PART_CHARACTERS and text[low:] in "".join(next_page))


def list_printed_paragraphs(document: pymupdf.Document, html_paths: list[Path]) -> list[str]:
    printed = "\f".join(normalize_text(page.get_text()) for page in document)
    texts = [" ".join(block.text.split()) for block in read_blocks(html_paths) if block.is_prose]
    return [text for text in texts if len(text) >= MIN_PARAGRAPH_CHARACTERS and is_printed(text, printed)]


def write_edition(path: Path, html_paths: list[Path], directory: Path) -> None:
    name = f"{path.parent.name}-{path.stem}"
    with pymupdf.open(path) as document:
        document.select(range(min(len(document), MAX_PAGES)))
        paragraphs = list_printed_paragraphs(document, html_paths)
        document.save(directory / f"reports/{name}.pdf")
    (directory / f"prose/{name}.json").write_text(json.dumps({"paragraphs": paragraphs, "text": ""}))
    (directory / f"reports/{name}.json").write_text(json.dumps({"blocks": paragraphs}))


def write_generated(path: Path, directory: Path) -> None:
    elements = defaultdict(str)
    with pymupdf.open(path) as document:
        for _, text, index in (span for page in document for span in read_colored_text(page)):
            elements[index] += text
    by_role = defaultdict(list)
    for index, text in elements.items():
        by_role[ROLES[index % len(ROLES)]].append(text)
    paragraphs = [text for text in by_role["text"] + by_role["list_item"] if len(text) >= MIN_PARAGRAPH_CHARACTERS]
    if paragraphs and not any("\u0590" <= char < "\u0e80" for char in paragraphs[0]):  # spans are in visual order
        truth = {"blocks": paragraphs} | ({"headings": by_role["heading"]} if by_role["heading"] else {})
        shutil.copy(path, directory / "reports")
        (directory / f"reports/{path.stem}.json").write_text(json.dumps(truth))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("split", choices=["generated", "validation", "test"])
    parser.add_argument("output_directory", type=Path)
    arguments = parser.parse_args()
    for name in ("prose", "reports"):
        (arguments.output_directory / name).mkdir(parents=True, exist_ok=True)
    for split, path, html_paths in list_editions(arguments.data_directory / "editions"):
        if split == arguments.split:
            write_edition(path, html_paths, arguments.output_directory)
    for path in sorted(arguments.data_directory.glob("generated/*.pdf")):
        if arguments.split == "generated" and is_validation(path.stem):
            write_generated(path, arguments.output_directory)


if __name__ == "__main__":
    main()
