"""Prints generated documents with Chromium, LibreOffice and LaTeX.

Chromium and LibreOffice write tagged PDFs, which `stages.extract.tags` reads. Where tags are missing or too coarse, a
document gives each element a text colour of its own, and `read_colored_text` reads the element indices back.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pymupdf

from finepdfs_assets.layout.geometry import Box

TIMEOUT_SECONDS = 600
_CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
_LIBREOFFICE_FILTER = 'pdf:writer_pdf_Export:{"UseTaggedPDF":{"type":"boolean","value":"true"}}'
COLOR_LEVELS = 64  # for each channel, so that all colours are dark


def print_with_chromium(documents: Mapping[Path, str]) -> None:
    """Print each HTML text of `documents` to its path, in one browser. CSS `@page` sets the size and the margins."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_CHROMIUM_FLAGS)
        page = browser.new_page(offline=True)
        for path, html in documents.items():
            page.set_content(html)
            page.pdf(path=path, tagged=True, prefer_css_page_size=True, print_background=True)
        browser.close()


def print_with_libreoffice(sources: Sequence[Path], output_directory: Path) -> None:
    """Print Writer `sources` (.fodt, .docx, .html) to `<stem>.pdf` in `output_directory`, in one process."""
    with tempfile.TemporaryDirectory() as profile:
        options = [f"-env:UserInstallation={Path(profile).as_uri()}", "--headless", "--writer"]
        command = ["soffice", *options, "--convert-to", _LIBREOFFICE_FILTER, "--outdir", output_directory, *sources]
        subprocess.run(command, check=True, capture_output=True, timeout=TIMEOUT_SECONDS)


def print_with_latex(source: str, path: Path, engine: str = "pdflatex") -> None:
    """Typeset `source` in one pass to `path`. Raise `ValueError` with the end of the log if `engine` fails."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "document.tex").write_text(source, encoding="utf-8")
        command = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "document.tex"]
        result = subprocess.run(command, cwd=directory, capture_output=True, timeout=TIMEOUT_SECONDS)
        if result.returncode or not Path(directory, "document.pdf").exists():
            raise ValueError(f"{engine} failed for {path.name}: {result.stdout[-600:].decode(errors='replace')}")
        shutil.move(Path(directory, "document.pdf"), path)


def encode_color(index: int) -> str:
    """Return the colour of the element `index` as six hexadecimal digits. Index 0 is black."""
    return "".join(f"{index // COLOR_LEVELS**power % COLOR_LEVELS * 2:02X}" for power in (2, 1, 0))


def read_colored_text(page: pymupdf.Page) -> Iterator[tuple[Box, str, int]]:
    """Yield the box, the text and the element index of each span of `page`."""
    for block in page.get_textpage(flags=pymupdf.TEXT_CLIP).extractDICT()["blocks"]:
        for span in (span for line in block["lines"] for span in line["spans"] if span["text"].strip()):
            red, green, blue = ((channel + 1) // 2 for channel in (span["color"] & 0xFFFFFF).to_bytes(3))
            yield span["bbox"], span["text"], (red * COLOR_LEVELS + green) * COLOR_LEVELS + blue
