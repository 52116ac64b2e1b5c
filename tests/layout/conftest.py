import shutil
import subprocess

import pymupdf
import pytest

from finepdfs_assets.stages.extract.parse import extract_page_texts, parse_page
from finepdfs_assets.stages.extract.postprocess.characters import clean_text


@pytest.fixture(scope="session")
def typeset(tmp_path_factory):
    """Return a function that typesets a LaTeX body with pdfLaTeX, and returns the extracted text of each page."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")

    def typeset_body(body, packages="", options="10pt"):
        directory = tmp_path_factory.mktemp("latex")
        preamble = rf"\documentclass[{options}]{{article}}\usepackage{{amsmath,amssymb}}{packages}\pagestyle{{empty}}"
        (directory / "page.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
        command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "-no-shell-escape", "page.tex"]
        result = subprocess.run(command, cwd=directory, capture_output=True, check=False)
        assert result.returncode == 0, (directory / "page.log").read_text(errors="replace")[-1500:]
        with pymupdf.open(directory / "page.pdf") as document:
            return [clean_text(extract_page_texts([parse_page(page)])[0].text) for page in document]

    return typeset_body
