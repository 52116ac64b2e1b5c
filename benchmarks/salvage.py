"""Word recall and precision on PDFs truncated at 1 MiB, as in Common Crawl, compared with MuPDF's repair."""

import argparse
import re
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from unicodedata import normalize

import pymupdf

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS
from finepdfs_assets.steps.extract.reading import read_pdf

TRUNCATED_SIZE_BYTES = 1 << 20
MAX_PAGE_COUNT = 700  # a few reference manuals would dominate the totals


def count_words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[\u2e80-\ud7ff]|[^\W_\u2e80-\ud7ff]+", normalize("NFKC", text).replace("-\n", "")))


def extract_with_mupdf(data: bytes) -> str:
    try:
        with pymupdf.open(stream=data, filetype="pdf") as document:
            return "\n".join(page.get_text() for page in document)
    except MUPDF_ERRORS:
        return ""


def extract_with_salvage(data: bytes) -> str:
    try:
        return "\n".join(page.text for page in read_pdf(data, Settings()).pages)
    except DocumentError:
        return ""


def print_report(title: str, directory: Path, print_each_file: bool) -> None:
    extractors: dict[str, Callable[[bytes], str]] = {
        "finepdfs": extract_with_salvage,
        "MuPDF alone": extract_with_mupdf,
    }
    results: dict[str, list[tuple[int, int, int, float]]] = {name: [] for name in extractors}
    for file in sorted(file for file in directory.rglob("*.pdf") if file.stat().st_size > TRUNCATED_SIZE_BYTES):
        data = file.read_bytes()
        if pymupdf.open(file).page_count > MAX_PAGE_COUNT or not (expected := count_words(extract_with_mupdf(data))):
            continue
        for name, extract_text in extractors.items():
            start_seconds = time.process_time()
            extracted = count_words(extract_text(data[:TRUNCATED_SIZE_BYTES]))
            correct_count = (extracted & expected).total()
            results[name].append(
                (correct_count, extracted.total(), expected.total(), time.process_time() - start_seconds)
            )
            if print_each_file and extract_text is extract_with_salvage:
                recall, precision = correct_count / expected.total(), correct_count / (extracted.total() or 1)
                print(f"  {file.name:44} {recall:4.0%} recall, {precision:4.0%} precision")
    print(f"\n{title}: {len(results['finepdfs'])} PDFs")
    print(f"{'':12} {'recall':>13} {'mean recall':>13} {'precision':>12} {'CPU seconds':>12}")
    for name, rows in results.items():
        correct_count, extracted_count, expected_count, cpu_seconds = map(sum, zip(*rows, strict=True))
        recall, precision = correct_count / expected_count, correct_count / max(extracted_count, 1)
        mean_recall = fmean(row[0] / row[2] for row in rows)
        print(f"{name:12} {recall:13.1%} {mean_recall:13.1%} {precision:12.1%} {cpu_seconds:12.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True)
    parser.add_argument("--debian", type=Path, help="the directory that training/router_data.sh filled")
    parser.add_argument("--files", action="store_true", help="print each file's result")
    options = parser.parse_args()
    pymupdf.TOOLS.mupdf_display_errors(False)
    print_report("Yardstick", options.yardstick / "sets", options.files)
    if options.debian:
        print_report("Debian", options.debian, options.files)


if __name__ == "__main__":
    main()
