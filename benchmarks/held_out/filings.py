"""Excerpts of annual reports by companies that no model was trained on. Rows of figures come from pdftotext."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

FIGURE = re.compile(r"\(?-?\d[\d,.]*%?\)?%?|[—–-]")
MIN_FIGURE_COUNT = 2
MIN_ROW_COUNT = 5


def write_filings(yardstick: Path, directory: Path) -> None:
    sets = yardstick / "sets"
    known_companies = {_get_company(path) for name in ("tagged", "reports") for path in sets.glob(f"{name}/*.pdf")}
    for path in sets.glob("variety/*_10K.pdf"):
        text = subprocess.check_output(["pdftotext", "-layout", path, "-"], text=True)
        if _get_company(path) not in known_companies and len(rows := list(_iter_rows(text))) >= MIN_ROW_COUNT:
            shutil.copy(path, directory)
            (directory / f"{path.stem}.json").write_text(json.dumps({"rows": rows}))


def _get_company(path: Path) -> str:
    return path.stem.partition("_")[0]


def _iter_rows(text: str) -> Iterator[list[str]]:
    """Yield the rows whose cells are certain: a label that is not wrapped, between two other rows of figures."""
    lines = [re.split(r"\s{2,}", line.replace("$", " ").strip()) for line in text.splitlines() if line.strip()]
    is_row = [
        len(cells) > MIN_FIGURE_COUNT and cells[0][:1].isupper() and all(map(FIGURE.fullmatch, cells[1:]))
        for cells in lines
    ]
    return (lines[index] for index in range(1, len(lines) - 1) if all(is_row[index - 1 : index + 2]))
