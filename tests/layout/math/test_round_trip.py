"""Formulas from a seeded grammar are typeset, extracted, and compared with their source."""

import re

import pytest

from finepdfs_assets.formats.latex import FORMULA
from tests.layout.math.grammar import FormulaGenerator

FORMULA_COUNT = 30  # of each kind, for each font family
BEFORE = "The value of the estimate depends upon"
AFTER = "which holds whenever the sequence converges. It then follows from the previous lemma, after some work, that"


def normalize_latex(latex):
    """Remove spacing and the sizing of delimiters."""
    return re.sub(r"\\left|\\right|\\q?quad|\\[ ,]|\s", "", latex).replace(r"\mid", "|")


@pytest.mark.parametrize(
    ("seed", "packages", "options"),
    [
        (1, "", "10pt"),
        (2, r"\usepackage{lmodern}", "12pt"),
        (3, r"\usepackage{mathptmx}\DeclareMathAlphabet{\mathcal}{OMS}{cmsy}{m}{n}", "11pt"),
        (4, r"\usepackage{mathpazo}", "10pt"),
    ],
    ids=["computer-modern", "latin-modern", "times", "palatino"],
)
def test_generated_formulas_are_recovered(typeset, seed, packages, options):
    generator = FormulaGenerator(seed)
    pairs = [(generator.generate_inline(), generator.generate_display()) for _ in range(FORMULA_COUNT)]
    body = "\n\n".join(rf"\vbox{{{BEFORE} \mbox{{${inline}$}} {AFTER} \[{display}\]}}" for inline, display in pairs)
    text = "\n\n".join(typeset(body, packages, options))

    matches = FORMULA.findall(text)
    assert [normalize_latex(inline) for _, inline in matches if inline] == [normalize_latex(a) for a, _ in pairs]
    assert [normalize_latex(display) for display, _ in matches if display] == [normalize_latex(b) for _, b in pairs]
    assert FORMULA.sub("", text).split() == f"{BEFORE} {AFTER} ".split() * FORMULA_COUNT
