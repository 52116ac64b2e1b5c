"""Prints documents with random tables, each with a JSON file that maps text colours to cells."""

import json
import re
from pathlib import Path
from random import Random

import polars as pl

from training.layout.printing import encode_color, print_with_chromium, print_with_latex
from training.layout.tables.content import CellContent, TableContent
from training.layout.tables.html_pages import HtmlPageWriter
from training.layout.tables.html_variants import LoosePageWriter
from training.layout.tables.latex_pages import LatexPageWriter, ManualPageWriter
from training.layout.tables.text import TextSampler

HTML_DOCUMENT_COUNT, SECTIONS_PER_DOCUMENT = 72, 14
LOOSE_DOCUMENT_COUNT = 27
LATEX_DOCUMENT_COUNT, BLOCKS_PER_DOCUMENT = 24, 130
MANUAL_COUNT, BLOCKS_PER_MANUAL = 10, 45
LANGUAGES = ["deu", "fra", "spa", "rus", "cmn", "jpn", "kor", "arb", "heb", "hin", "ell", "tur", "vie", "pol", "fin"]


class CellColors:
    """The cells of one document, by element index."""

    def __init__(self) -> None:
        self.tables: list[TableContent] = []
        self.cells: list[list[int]] = [[]]  # index 0 is black, the text outside tables

    def assign_color(self, table: TableContent, cell: CellContent) -> str:
        if not self.tables or self.tables[-1] is not table:
            self.tables.append(table)
        self.cells.append([len(self.tables) - 1, cell.row, cell.column, cell.row < table.header_row_count])
        return encode_color(len(self.cells) - 1)


def generate_documents(text_directory: Path, output_directory: Path) -> None:
    """Print the documents that `output_directory` lacks, with words from the yardstick's `text_directory`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    english = pl.read_parquet(text_directory / "edu_english.parquet")["text"].to_list()
    translations = {name[:3]: text for name, text in pl.read_parquet(text_directory / "udhr.parquet").iter_rows()}
    languages = [language for language in LANGUAGES if language in translations]
    html_documents = {}
    names = [f"html-{index}" for index in range(HTML_DOCUMENT_COUNT)]
    names += [f"loose-{index}" for index in range(LOOSE_DOCUMENT_COUNT)]
    latex_names = [f"latex-{index}" for index in range(LATEX_DOCUMENT_COUNT)]
    latex_names += [f"manual-{index}" for index in range(MANUAL_COUNT)]
    for index, name in enumerate(names + latex_names):
        if (path := output_directory / f"{name}.pdf").exists():
            continue
        colors, text = CellColors(), re.sub(r"[^ -~]", " ", " ".join(Random(name).sample(english, 40)))
        if name in names:
            language = languages[index // 3 % len(languages)] if index % 3 == 0 else "eng"
            sampler = TextSampler(name, text if language == "eng" else translations[language])
            writer = (HtmlPageWriter if index < HTML_DOCUMENT_COUNT else LoosePageWriter)(sampler, colors.assign_color)
            html_documents[path] = writer.write_document(SECTIONS_PER_DOCUMENT, language in ("arb", "heb"))
        elif name.startswith("manual"):
            manual_writer = ManualPageWriter(TextSampler(name, text, has_math=True), colors.assign_color)
            print_with_latex(manual_writer.write_document(BLOCKS_PER_MANUAL), path)
        else:
            sampler = TextSampler(name, text, has_math=True)
            print_with_latex(LatexPageWriter(sampler, colors.assign_color).write_document(BLOCKS_PER_DOCUMENT), path)
        path.with_suffix(".json").write_text(json.dumps(colors.cells))
    if html_documents:
        print_with_chromium(html_documents)
