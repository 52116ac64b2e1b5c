"""Extracts the text of PDFs as training data: `python -m training.pdf_text DIRECTORY... > pdfs.jsonl`."""

import json
import sys
from pathlib import Path

import pymupdf

from finepdfs_assets.stages.extract.parse import extract_page_texts, parse_page
from finepdfs_assets.stages.extract.postprocess import finish_pages


def extract_sample_pages(path: Path) -> list[str]:
    """Return the text of the first four pages, the last two, and six between them."""
    with pymupdf.open(path) as document:
        page_count = 0 if document.needs_pass else len(document)
        indices = (
            range(page_count)
            if page_count <= 12
            else [*range(4), *(4 + (page_count - 6) * k // 6 for k in range(6)), -2, -1]
        )
        return [
            page.text for page in finish_pages(extract_page_texts([parse_page(document[index]) for index in indices]))
        ]


def read_pdf_text(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line)["pages"] for line in lines]


if __name__ == "__main__":
    pymupdf.TOOLS.mupdf_display_errors(False)
    for pdf in sorted(path for directory in sys.argv[1:] for path in Path(directory).rglob("*.pdf")):
        if pages := extract_sample_pages(pdf):
            print(json.dumps({"id": str(pdf), "pages": pages}))
