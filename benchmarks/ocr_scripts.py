"""Page analysis on real pages: `python -m benchmarks.ocr_scripts --yardstick DIR [DIR...]`.

Pages with a text layer are rasterized, blurred, skewed and rotated. The text layer shows whether RapidOCR could read
them. The peer, stock RapidOCR, has no such check: it reads every page.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pymupdf
import regex

from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.engines.rapidocr import RapidOcrEngine
from finepdfs_assets.stages.ocr.page_analysis import analyze_page
from finepdfs_assets.stages.ocr.presets import compute_cpu_zoom
from tests.stages.ocr.scans import simulate_scan

UNSEEN_SETS = ("prose", "web", "oddities", "crawl")
PAGES_PER_PDF = 3
SUPPORTED_WORD_PATTERN = regex.compile(r"[A-Za-zÀ-ſșțﬀ-ﬆ\p{Han}\p{Hira}\p{Kana}\p{Common}]+")


def iterate_labelled_pages(directories: list[Path], rng: random.Random) -> Iterator[tuple[str, pymupdf.Page, bool]]:
    for pdf in (pdf for directory in directories for pdf in sorted(directory.rglob("*.pdf"))):
        document = pymupdf.open(pdf)
        count = 0 if document.needs_pass else document.page_count
        for number in rng.sample(range(count), min(count, PAGES_PER_PDF)):
            page = document[number]
            lines = [line for block in page.get_text("dict", flags=0)["blocks"] for line in block["lines"]]
            if page.rotation or sum(line["dir"][0] < 0.9 for line in lines) > len(lines) / 4:
                continue  # the original is not upright
            words = regex.findall(r"[\p{L}\p{M}]{2,}", page.get_text())
            unsupported_fraction = sum(len(word) for word in words if not SUPPORTED_WORD_PATTERN.fullmatch(word)) / max(
                1, len("".join(words))
            )
            if len(words) >= 30 and not 0.02 < unsupported_fraction < 0.25:
                yield f"{pdf.name} page {number + 1}", page, unsupported_fraction >= 0.25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True)
    parser.add_argument("directories", type=Path, nargs="*", help="other PDFs, instead of the yardstick's")
    args = parser.parse_args()
    pymupdf.TOOLS.mupdf_display_errors(False)
    rng, counts = random.Random(0), Counter[str]()
    directories = args.directories or [args.yardstick / "sets" / name for name in UNSEEN_SETS]
    for name, page, is_unsupported in iterate_labelled_pages(directories, rng):
        zoom, quarters = compute_cpu_zoom(page.rect.width, page.rect.height), rng.randrange(4)
        pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), colorspace=pymupdf.csGRAY)
        image = np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width)
        analysis = analyze_page(simulate_scan(image, rng.uniform(-3, 3), quarters))
        script = analysis.find_unsupported_script(RapidOcrEngine(Settings()).get_scripts())
        errors = {
            "accepted": is_unsupported and not script,
            "rejected": not is_unsupported and bool(script),
            "classified as blank": not analysis.character_count,
            "misoriented": (round(analysis.angle / 90) + quarters) % 4 != 0,
        }
        counts.update(["unreadable" if is_unsupported else "readable", *(error for error in errors if errors[error])])
        if any(errors.values()):
            print(f"{name}: {', '.join(error for error in errors if errors[error])} ({script})", flush=True)
    print(f"{counts['unreadable']} unreadable pages: {counts['accepted']} accepted (stock RapidOCR: all)")
    print(f"{counts['readable']} readable pages: {counts['rejected']} rejected")
    print(f"All pages: {counts['classified as blank']} classified as blank, {counts['misoriented']} misoriented")


if __name__ == "__main__":
    main()
