"""The words that pdftotext reads and we do not, with OCR off. It lists each PDF that loses more than a threshold."""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from unicodedata import normalize

import pymupdf

from finepdfs_assets.errors import DocumentError
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.postprocess import finish_pages
from finepdfs_assets.stages.extract.salvage.objects import MUPDF_ERRORS
from finepdfs_assets.steps.extract.reading import read_pdf

MAX_LOST_FRACTION = 0.05
MIN_WORD_COUNT = 20
EXAMPLE_COUNT = 12
_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W_\u2e80-\ud7ff]{2,}")
_LINE_END_HYPHEN = re.compile(r"[-\u00ad\u2010]\n")
_MARKUP = re.compile(r"\\[A-Za-z]+|[\u200c-\u200f\u202a-\u202e]")


@dataclass(frozen=True)
class WordLoss:
    """Word counts of pdftotext's text. Each lost word has the first cause that applies."""

    total: int
    causes: Counter[str]
    examples: list[str]  # of the words that are lost without a cause

    @property
    def fraction(self) -> float:
        return self.causes.total() / self.total


def count_words(text: str) -> Counter[str]:
    """Count each ideograph, and each word of at least two characters, since formulas scatter single ones."""
    return Counter(_WORD.findall(normalize("NFKC", _MARKUP.sub(" ", _LINE_END_HYPHEN.sub("", text))).casefold()))


def cut_pages(path: Path, page_count: int) -> bytes:
    """Return the PDF with only its first `page_count` pages, or unchanged if it is short or damaged."""
    try:
        with pymupdf.open(path) as document:
            if document.page_count > page_count and not (document.is_repaired or document.needs_pass):
                document.select(range(page_count))
                return document.tobytes()
    except MUPDF_ERRORS:
        pass
    return path.read_bytes()


def read_with_pdftotext(data: bytes) -> list[str]:
    with tempfile.NamedTemporaryFile(suffix=".pdf") as file:
        file.write(data)
        file.flush()
        result = subprocess.run(["pdftotext", "-q", file.name, "-"], capture_output=True, check=False, timeout=300)
    return result.stdout.decode(errors="replace").split("\f")[:-1]


def measure_loss(data: bytes) -> WordLoss:
    reference_pages = read_with_pdftotext(data)
    expected = count_words("\n".join(reference_pages))
    try:
        extraction = read_pdf(data, Settings(), with_blocks=True)
    except DocumentError as error:
        return WordLoss(expected.total(), Counter({error.reason: expected.total()}), [])
    text = "\n".join(page.text for page in finish_pages(extraction.pages))
    lost = expected - count_words(text)
    explanations = {
        f"routed {route}": count_words(
            "\n".join(
                page for page, other in zip(reference_pages, extraction.routes, strict=False) if other.route == route
            )
        )
        for route in {route.route for route in extraction.routes} - {"text"}
    }
    for label in ("page_header", "page_footer", "picture"):
        blocks = [
            block for page in extraction.pages if page.layout for block in page.layout.blocks if block.label == label
        ]
        explanations[label] = count_words("\n".join(block.text for block in blocks))
    letters = "".join(filter(str.isalnum, normalize("NFKC", _MARKUP.sub("", text)).casefold()))
    causes: Counter[str] = Counter()
    for cause, words in explanations.items():
        causes[cause], lost = (lost & words).total(), lost - words
    respaced = Counter({word: count for word, count in lost.items() if letters.count(word) >= expected[word]})
    causes["spaced differently"], lost = respaced.total(), lost - respaced
    causes["other"] = lost.total()
    return WordLoss(expected.total(), +causes, [word for word, _ in lost.most_common(EXAMPLE_COUNT)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="PDFs, or directories of them")
    parser.add_argument("--pages", type=int, default=6, help="how many pages of each PDF to compare")
    arguments = parser.parse_args()
    pymupdf.TOOLS.mupdf_display_errors(False)
    losses = []
    files = [file for path in arguments.paths for file in ([path] if path.is_file() else sorted(path.rglob("*.pdf")))]
    for path in files:
        if (loss := measure_loss(cut_pages(path, arguments.pages))).total < MIN_WORD_COUNT:
            continue
        losses.append(loss)
        if loss.fraction > MAX_LOST_FRACTION:
            causes = ", ".join(f"{cause} {count / loss.total:.0%}" for cause, count in loss.causes.most_common())
            print(f"{loss.fraction:4.0%} of {loss.total:5} {path}: {causes} | {' '.join(loss.examples)}", flush=True)
    total, causes = sum(loss.total for loss in losses), sum((loss.causes for loss in losses), Counter())
    print(f"{len(losses)} PDFs with text; {sum(loss.fraction > MAX_LOST_FRACTION for loss in losses)} lose over 5%")
    print(f"median loss {median(loss.fraction for loss in losses):.1%}; of all {total} words:")
    for cause, count in causes.most_common():
        print(f"  {count / total:6.2%} {cause}")


if __name__ == "__main__":
    main()
