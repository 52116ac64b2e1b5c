"""SciPy's documentation, typeset with LaTeX in several font families. Its formulas are the truth."""

import json
import random
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched, cycle
from pathlib import Path

import scipy.signal
import scipy.special
import scipy.stats

from training.layout.printing import print_with_latex

FONT_PACKAGES = ("amssymb", "fourier", "mathpazo", "stix2", "newpxtext,newpxmath", "mathptmx")
DOCUMENT_COUNT = 48
PASSAGES_PER_DOCUMENT = 8
MIN_INLINE_CHARACTERS = 6  # shorter formulas are typeset but not scored: `2` looks the same as text

PASSAGE = re.compile(r"\n\n((?:.+\n)+)\n\.\. math::((?:.*\n)\n?(?: +.+\n)*)")
INLINE = re.compile(r":math:`([^`]+)`")


def write_formulas(directory: Path) -> None:
    passages = sorted(set(_iter_passages()))
    random.Random(0).shuffle(passages)
    groups = list(batched(passages, PASSAGES_PER_DOCUMENT, strict=False))[:DOCUMENT_COUNT]
    for index, (group, font) in enumerate(zip(groups, cycle(FONT_PACKAGES), strict=False)):
        body = "".join(f"{_escape_prose(prose)}\n\\[{display}\\]\n\n" for prose, display in group)
        preamble = rf"\documentclass{{article}}\usepackage{{amsmath}}\usepackage{{{font}}}"
        inline = [formula for prose, _ in group for formula in INLINE.findall(prose)]
        truth = {
            "inline": [formula for formula in inline if len(formula) >= MIN_INLINE_CHARACTERS],
            "display": [display for _, display in group],
        }
        with suppress(ValueError):  # a few formulas use macros that only MathJax has
            print_with_latex(rf"{preamble}\begin{{document}}{body}\end{{document}}", directory / f"scipy-{index}.pdf")
            (directory / f"scipy-{index}.json").write_text(json.dumps(truth))


def _iter_passages() -> Iterator[tuple[str, str]]:
    """Yield each display formula of one line, with the paragraph before it."""
    for module in (scipy.signal, scipy.special, scipy.stats):
        for name in module.__all__:
            docstring = textwrap.dedent((getattr(module, name).__doc__ or "").partition("\n")[2])
            for prose, display in PASSAGE.findall(docstring):
                if display.strip() and not re.search(r"\\\\|&|:\w+:", display) and ".. " not in prose:
                    yield " ".join(prose.split()), " ".join(display.split())


def _escape_prose(prose: str) -> str:
    parts = INLINE.split(prose)
    parts[::2] = [re.sub(r"[^A-Za-z0-9 .,:;()-]", "", text) for text in parts[::2]]
    return "$".join(parts)
