"""Decides which lines are display formulas, from their position among the prose and from the rules around them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf

from finepdfs_assets.layout.math.atoms import OPERATORS, Atom, Bar, Kind, join_texts
from finepdfs_assets.layout.math.runs import Run
from finepdfs_assets.layout.math.symbols import COMMON_WORDS
from finepdfs_assets.layout.math.tags import count_marker_atoms


@dataclass(slots=True, eq=False)
class ParsedRun:
    run: Run
    row: list[Atom] = field(default_factory=list)  # without the tag; empty if the run was not parsed
    formulas: list[tuple[int, int]] = field(default_factory=list)  # ranges of `row`
    tag: list[Atom] = field(default_factory=list)  # the equation number, with its parentheses
    formula_fraction: float = 0  # of the width of its ink
    is_display: bool = False


MIN_PROSE_WIDTH_EMS = 12
MARGIN_LINES = 3  # on each side
MARGIN_SEARCH_RUNS = 30
MAX_CENTERING_ERROR_EMS = 1.3
MIN_INDENT_EMS = 0.8
MIN_FLUSH_LEFT_INDENT_EMS = 2.2  # more than a paragraph's indent
MIN_DISPLAY_GAP_EMS = 0.62  # between the ink of two lines; a paragraph has less
MIN_DISPLAY_HEIGHT_EMS = 1.75
MAX_MARGIN_ERROR_POINTS = 0.5
MIN_FORMULA_FRACTION = 0.48  # of the width of the ink of a centred line; half of this for a numbered one
MAX_PROSE_FORMULA_FRACTION = 0.72
MIN_UNCENTERED_FORMULA_FRACTION = 0.82
MIN_SIZE_RATIO = 0.85  # to the prose nearby; smaller text labels a figure


def mark_displays(parsed: Sequence[ParsedRun], rules: Sequence[Bar]) -> None:
    """Set `is_display` for each of a page's runs. `rules` are the horizontal rules that are not in a formula."""
    for item in parsed:
        if item.formulas:
            item.formula_fraction = _measure_formula_fraction(item)
    prose = [item.run if _is_prose(item) else None for item in parsed]
    for position, item in enumerate(parsed):
        if item.formula_fraction > (MIN_FORMULA_FRACTION / 2 if item.tag else MIN_FORMULA_FRACTION):
            neighbours = _find_prose_neighbours(item.run, prose, position)
            previous = parsed[position - 1] if position else None
            item.is_display = (
                _is_set_off(item, previous, neighbours)
                and not _is_table_row(item, rules)
                and (bool(item.tag) or not _is_in_pseudocode(parsed, position))
            )


def _is_prose(item: ParsedRun) -> bool:
    run = item.run
    is_wide = run.x1 - run.x0 > MIN_PROSE_WIDTH_EMS * run.size
    return is_wide and not item.tag and item.formula_fraction < MAX_PROSE_FORMULA_FRACTION


def _measure_formula_fraction(item: ParsedRun) -> float:
    row = item.row
    formula_width = word_width = 0.0
    prose_start = 0
    for start, end in [*item.formulas, (len(row), len(row))]:
        for atom in row[prose_start:start]:
            if atom.kind is Kind.WORD:
                word_width += atom.x1 - atom.x0
        formula_width += row[end - 1].right - row[start].x0 if start < end else 0
        prose_start = end
    return formula_width / max(formula_width + word_width, 1)


def _find_prose_neighbours(run: Run, prose: Sequence[Run | None], position: int) -> list[Run]:
    """Return the nearest lines of `prose` on each side of `run`, which is at `position`, in the same column."""
    before = prose[max(0, position - MARGIN_SEARCH_RUNS) : position][::-1]
    neighbours: list[Run] = []
    for others in (before, prose[position + 1 : position + 1 + MARGIN_SEARCH_RUNS]):
        neighbours += [other for other in others if other and other.x0 < run.x1 and run.x0 < other.x1][:MARGIN_LINES]
    return neighbours


def _is_set_off(item: ParsedRun, previous: ParsedRun | None, neighbours: Sequence[Run]) -> bool:
    row, run, formula_start = item.row, item.run, item.formulas[0][0]
    if count_marker_atoms(row):
        return False
    if item.tag and (item.tag[0].x0 > row[0].x0 or formula_start == 0):
        return True
    is_pure = item.formula_fraction > MIN_UNCENTERED_FORMULA_FRACTION and formula_start <= 1
    is_compound = len(row) > 2 or any(atom.parts for atom in row)
    if not neighbours:
        return is_pure and (is_compound or bool(previous and previous.is_display))
    if run.size < MIN_SIZE_RATIO * min([other.size for other in neighbours]):
        return False
    gap = (run.top - previous.run.bottom) / run.size if previous else inf
    if (
        previous
        and previous.is_display
        and is_pure
        and gap > -1
        and (gap < MIN_DISPLAY_GAP_EMS or row[0].kind in OPERATORS)
    ):
        return True
    indent = (run.x0 - min([other.x0 for other in neighbours])) / run.size
    shortfall = (max([other.x1 for other in neighbours]) - run.x1) / run.size
    is_at_margin = any(abs(other.x0 - run.x0) < MAX_MARGIN_ERROR_POINTS for other in neighbours)
    if min(indent, shortfall) > MIN_INDENT_EMS and abs(indent - shortfall) < MAX_CENTERING_ERROR_EMS:
        return is_pure or not is_at_margin
    if not is_pure or not is_compound:
        return False
    is_tall = any(atom.bottom - atom.top > MIN_DISPLAY_HEIGHT_EMS * run.size for atom in row)
    if (is_tall and not (is_at_margin and formula_start)) or (indent > MIN_FLUSH_LEFT_INDENT_EMS and not is_at_margin):
        return True
    continues_paragraph = is_at_margin and previous and previous.run.x1 > run.x1 + (shortfall - 1) * run.size
    is_only_formula = formula_start == 0 and item.formulas[-1][1] >= len(row) - 1
    return is_only_formula and abs(gap) > MIN_DISPLAY_GAP_EMS and not continues_paragraph


PSEUDOCODE_SEARCH_RUNS = 4  # on each side
MAX_KEYWORD_ATOMS = 3
_starts_with_keyword = re.compile("for|while|if|else|end|repeat|until|return|loop").match


def _is_in_pseudocode(parsed: Sequence[ParsedRun], position: int) -> bool:
    """Return whether lines before and after `position` start with a bold keyword."""
    before = parsed[max(0, position - PSEUDOCODE_SEARCH_RUNS) : position]
    after = parsed[position + 1 : position + 1 + PSEUDOCODE_SEARCH_RUNS]
    return any(map(_has_keyword, before)) and any(map(_has_keyword, after))


def _has_keyword(item: ParsedRun) -> bool:
    atoms = item.run.atoms
    return "mathbf" in atoms[0].latex and bool(_starts_with_keyword(join_texts(atoms[:MAX_KEYWORD_ATOMS])))


MIN_CELL_GAP_EMS = 0.75
MAX_TABLE_HEIGHT_EMS = 30


def _is_table_row(item: ParsedRun, rules: Sequence[Bar]) -> bool:
    """Return whether `item` is between two rules of one width, or has several gaps and no relation across them."""
    run, row = item.run, item.row
    reach = MAX_TABLE_HEIGHT_EMS * run.size
    spanning = [
        rule for rule in rules if rule.x0 < run.x0 + 1 and rule.x1 > run.x1 - 1 and abs(rule.y - run.top) < reach
    ]
    above = {(round(rule.x0), round(rule.x1)) for rule in spanning if rule.y < run.top}
    if not item.tag and any((round(rule.x0), round(rule.x1)) in above for rule in spanning if rule.y > run.bottom):
        return True
    starts = [position for position in range(1, len(row)) if _is_cell_gap(row[position - 1], row[position], run.size)]
    if item.tag or not starts:
        return False
    cells = [row[start:end] for start, end in pairwise([0, *starts, len(row)])]
    value_count = sum(not any(atom.kind is Kind.RELATION for atom in cell[1:]) for cell in cells)
    is_ruled = any(
        run.top - run.size < rule.y < run.bottom + run.size and rule.x0 < run.x1 and run.x0 < rule.x1 for rule in rules
    )
    return value_count > 1 or is_ruled


def _is_cell_gap(left: Atom, right: Atom, size: float) -> bool:
    if right.x0 - left.right < MIN_CELL_GAP_EMS * size or left.kind is Kind.PUNCTUATION:
        return False
    return not (
        {left.text, right.text} & COMMON_WORDS
        or left.kind is Kind.RELATION
        or (right.kind is Kind.RELATION and not right.scripts)
    )
