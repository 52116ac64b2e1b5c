"""Generates the documents of known structure: python -m training.layout.blocks_documents YARDSTICK OUTPUT_DIRECTORY"""

import argparse
import random
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from training.layout.documents.latex import generate_latex
from training.layout.documents.texts import TextSource, load_paragraphs
from training.layout.documents.web import generate_html
from training.layout.documents.writer import generate_fodt
from training.layout.printing import print_with_chromium, print_with_latex, print_with_libreoffice

DOCUMENT_COUNTS = {"chromium": 420, "latex": 150, "libreoffice": 130}
_LANGUAGE_WEIGHTS = {"en": 16, "de": 10, "ru": 3}  # the others have 1


def iter_missing(
    producer: str, count: int, directory: Path, paragraphs: Mapping[str, list[str]]
) -> Iterator[tuple[Path, TextSource]]:
    """Yield the path and the seeded text source of each document that is not yet in `directory`."""
    languages = ["en", "de"] if producer == "latex" else sorted(paragraphs)
    for index in range(count):
        rng = random.Random(f"{producer} {index}")
        [language] = rng.choices(languages, [_LANGUAGE_WEIGHTS.get(language, 1) for language in languages])
        if not (path := directory / f"{producer}-{index:03}.pdf").exists():
            yield path, TextSource(language, paragraphs[language], rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yardstick", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--fraction", type=float, default=1.0, help="of the documents to generate")
    arguments = parser.parse_args()
    directory = arguments.output_directory
    directory.mkdir(parents=True, exist_ok=True)
    paragraphs = load_paragraphs(arguments.yardstick / "sets/text")
    missing = {
        producer: list(iter_missing(producer, round(arguments.fraction * count), directory, paragraphs))
        for producer, count in DOCUMENT_COUNTS.items()
    }
    print_with_chromium({path: generate_html(source) for path, source in missing["chromium"]})
    for path, source in missing["latex"]:
        try:
            print_with_latex(generate_latex(source), path)
        except ValueError as error:
            print(error)
    with tempfile.TemporaryDirectory() as source_directory:
        for path, source in missing["libreoffice"]:
            Path(source_directory, f"{path.stem}.fodt").write_text(generate_fodt(source), encoding="utf-8")
        if sources := sorted(Path(source_directory).iterdir()):
            print_with_libreoffice(sources, directory)


if __name__ == "__main__":
    main()
