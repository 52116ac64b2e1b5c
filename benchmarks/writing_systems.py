"""The cost of right-to-left and Indic pages against Latin ones: `python -m benchmarks.writing_systems --yardstick DIR`.

The Universal Declaration of Human Rights is printed in each language by LibreOffice, Chromium and XeLaTeX, as dense
pages of prose. Each ratio compares a document with the English one from the same producer.
"""

import argparse
import html
import time
from collections import Counter
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from finepdfs_assets.operations.extract_document import finish_document
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.postprocess.characters import clean_text
from finepdfs_assets.steps.extract.reading import read_pdf
from training.layout.printing import print_with_chromium, print_with_latex, print_with_libreoffice

PRODUCERS = ("libreoffice", "chromium", "xelatex")
LANGUAGES = {  # the ID of the translation -> its font and its script
    "eng_Latn": ("Noto Serif", "Latin"),
    "arb_Arab": ("Noto Naskh Arabic", "Arabic"),
    "heb_Hebr": ("Noto Serif Hebrew", "Hebrew"),
    "hin_Deva": ("Noto Serif Devanagari", "Devanagari"),
    "ben_Beng": ("Noto Serif Bengali", "Bengali"),
    "tam_Taml": ("Noto Serif Tamil", "Tamil"),
}
RIGHT_TO_LEFT_SCRIPTS = ("Arabic", "Hebrew")
LINES_PER_PARAGRAPH = 5
COPY_COUNT = 4  # of the translation in one document
RUN_COUNT = 3  # of which the fastest counts


def format_html(paragraphs: list[str], font: str, script: str) -> str:
    direction, alignment = ("rtl", "right") if script in RIGHT_TO_LEFT_SCRIPTS else ("ltr", "left")
    start_tag = f'<p dir="{direction}" align="{alignment}" style="font-family: \'{font}\'; font-size: 11pt">'
    body = "".join(f"{start_tag}{html.escape(paragraph)}</p>" for paragraph in paragraphs)
    return f'<html><head><meta charset="utf-8"><style>@page {{size: A4; margin: 2cm}}</style></head><body>{body}'


def format_latex(paragraphs: list[str], font: str, script: str) -> str:
    direction = r"\TeXXeTstate=1 \everypar{\setbox0=\lastbox\beginR\box0}" if script in RIGHT_TO_LEFT_SCRIPTS else ""
    return (
        r"\documentclass[11pt]{article}\usepackage[a4paper,margin=2cm]{geometry}\usepackage{fontspec}"
        rf"\setmainfont[Script={script}]{{{font}}}\tracinglostchars=0\begin{{document}}\raggedright {direction}"
        + "\n\n".join(paragraphs)
        + r"\end{document}"
    )


def print_documents(paragraphs: dict[str, list[str]], directory: Path) -> None:
    """Write `<producer>/<language>.pdf` in `directory`, for each language in `paragraphs`."""
    for producer in PRODUCERS:
        (directory / producer).mkdir(parents=True)
    pages = {language: format_html(texts, *LANGUAGES[language]) for language, texts in paragraphs.items()}
    for language, texts in paragraphs.items():
        (directory / f"{language}.html").write_text(pages[language], encoding="utf-8")
        latex = format_latex(texts, *LANGUAGES[language])
        print_with_latex(latex, directory / "xelatex" / f"{language}.pdf", "xelatex")
    print_with_libreoffice([directory / f"{language}.html" for language in pages], directory / "libreoffice")
    print_with_chromium({directory / "chromium" / f"{language}.pdf": page for language, page in pages.items()})


def measure_extraction(pdf: Path) -> tuple[float, int, str]:
    """Return the CPU seconds, the number of pages and the text."""
    data, settings, started = pdf.read_bytes(), Settings(), time.process_time()
    extraction = read_pdf(data, settings)
    _, pages = finish_document(extraction, [])
    return time.process_time() - started, len(extraction.routes), "\n".join(page.text for page in pages)


def compute_word_recall(expected: str, text: str) -> float:
    expected_words = Counter(clean_text(expected).split())
    return (expected_words & Counter(text.split())).total() / expected_words.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True)
    parser.add_argument("--pdfs", type=Path, help="a directory that keeps the printed documents between runs")
    args = parser.parse_args()
    rows = pq.read_table(args.yardstick / "sets/text/udhr.parquet").to_pylist()
    paragraphs = {
        row["id"]: COPY_COUNT * [*map(" ".join, batched(row["text"].splitlines(), LINES_PER_PARAGRAPH, strict=False))]
        for row in rows
        if row["id"] in LANGUAGES
    }
    with TemporaryDirectory() as temporary_directory:
        directory = args.pdfs or Path(temporary_directory)
        if not (directory / PRODUCERS[0]).exists():
            print_documents(paragraphs, directory)
        print("| Producer | Text | ms a page | Ratio for a page | Ratio for a character | Words |\n" + "|---" * 6 + "|")
        for producer in PRODUCERS:
            pdfs = [directory / producer / f"{language}.pdf" for language in LANGUAGES]
            runs = [[measure_extraction(pdf) for pdf in pdfs] for _ in range(RUN_COUNT)]
            costs = []
            for language, (seconds, page_count, text) in zip(LANGUAGES, map(min, *runs, strict=True), strict=True):
                expected = " ".join(paragraphs[language])
                costs.append((seconds / page_count, seconds / len(expected)))
                ratios = " | ".join(f"{cost / latin:.1f}" for cost, latin in zip(costs[-1], costs[0], strict=True))
                recall = compute_word_recall(expected, text)
                print(f"| {producer} | {language} | {1000 * costs[-1][0]:.1f} | {ratios} | {recall:.3f} |")


if __name__ == "__main__":
    main()
