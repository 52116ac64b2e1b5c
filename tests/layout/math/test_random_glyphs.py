"""Seeded arrangements of all the characters that the parser knows, in all kinds of fonts."""

import random
from dataclasses import dataclass

import pytest

from finepdfs_assets.layout.math.alphabets import get_font_style
from finepdfs_assets.layout.math.atoms import COMMAND_END, SLOT, Bar
from finepdfs_assets.layout.math.glyphs import GlyphSpan, GlyphTable, Ink
from finepdfs_assets.layout.math.markup import render_display_formula
from finepdfs_assets.layout.math.recognition import Formula, recognize_formulas
from finepdfs_assets.layout.math.symbols import SYMBOLS
from tests.layout.math.balance import has_balanced_groups

STYLES = [
    get_font_style(name, "BX" in name, "Italic" in name, "TT" in name)
    for name in ["CMMI10", "CMR10", "CMEX10", "CMBX10", "CMSY10", "Times-Italic", "Symbol", "MSBM10", "CMTT10"]
]
WORDS = ["lim", "sin", "mod", "if x is odd and big", "é", "\ufffd", "~~", "$", "&", "𝐱", "ℝ", "\x00", "72", "(7)"]
TEXTS = [*"()[]{}|=+,.'′xyab177/√∑∫ˆ→−⏞⎛⎝⎞⎠\u0338°"] * 6 + [*SYMBOLS] + WORDS * 4
PAGES_PER_SEED = 40


@dataclass
class RandomGlyphs(GlyphTable):
    rng: random.Random

    def measure_ink(self, index):
        axis, reach = self.baselines[index] - 2.5, self.rng.choice([1, 5, 5, 6, 12])
        return Ink(self.lefts[index], axis - reach, self.rights[index], axis + reach, self.rng.random() < 0.1)


def generate_page(rng):
    spans, glyphs, bars = [], RandomGlyphs([], [], [], rng), []
    x = line_y = 100
    for _ in range(rng.choice([5, 15, 40, 80])):
        text, size, start = rng.choice(TEXTS), rng.choice([10, 10, 10, 7, 7, 5]), len(glyphs.lefts)
        y = line_y + rng.choice([0, 0, 0, 0, 0, -7, 7] if size == 10 else [-4, 2, -12, 12, -3, 4])
        for _ in text:
            glyphs.lefts.append(x)
            glyphs.rights.append(x + size / 2)
            glyphs.baselines.append(y)
            x += size / 2
        spans.append(GlyphSpan(text, rng.choice(STYLES), size, start, False))
        x += rng.choice([0, 0, 0, 2, 3, -size / 2, -size / 2, -size, 10])
        if rng.random() < 0.15:
            bars.append(Bar(x, x + rng.choice([5, 10, 20]), line_y - rng.choice([2.5, 2.5, 8, 9])))
        if rng.random() < 0.04:
            x, line_y = 100 + rng.choice([0, 30]), line_y + rng.choice([12, 16, 30])
    return spans, glyphs, bars


def check_page(spans, glyphs, bars):
    """Assert the invariants of one page, and return its formulas."""
    recognition = recognize_formulas(spans, glyphs, bars)
    assert sum(atom.text.count("7") for atom in recognition.atoms) == sum(span.text.count("7") for span in spans)
    items = [item for line in recognition.lines for item in line]
    leaves = [leaf for item in items for leaf in (item.leaves if isinstance(item, Formula) else [item])]
    assert len(leaves) == len(set(leaves))
    formulas = [item for item in items if isinstance(item, Formula)]
    for formula in formulas:
        latex = render_display_formula(formula.text)
        assert has_balanced_groups(latex), latex
        assert not {SLOT, COMMAND_END} & set(latex), latex
        sevens = [leaf for leaf in formula.leaves if "7" in leaf.text]
        distinct = {(round(leaf.x0), round(leaf.baseline)): leaf.text for leaf in sevens}  # fake bold counts once
        assert len(distinct) <= latex.count("7") <= len(sevens), latex
    return formulas


@pytest.mark.parametrize("seed", range(10))
def test_each_glyph_is_used_once_and_latex_is_balanced(seed):
    rng = random.Random(seed)
    assert sum(len(check_page(*generate_page(rng))) for _ in range(PAGES_PER_SEED)) > PAGES_PER_SEED
