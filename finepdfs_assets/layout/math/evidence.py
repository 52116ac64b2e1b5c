"""Decides whether a group of linked atoms is a formula, or a quantity, a citation or styled prose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from finepdfs_assets.layout.math.atoms import OPERATORS, Atom, Kind, join_texts, list_leaves
from finepdfs_assets.layout.math.links import is_prose_word


@dataclass(frozen=True, slots=True)
class PageStyle:
    has_math_font: bool
    has_math_brackets: bool  # its formulas and its prose have brackets in different fonts


_MATH_KINDS = frozenset([Kind.LETTER, Kind.LARGE_OPERATOR, Kind.CONSTRUCT])
_MATH_SYMBOLS = frozenset("∞∅∀∃")
_MICRO_SIGNS = frozenset("µμ𝜇")


def is_formula(row: Sequence[Atom], start: int, end: int, style: PageStyle, is_continuation: bool) -> bool:
    """Return False for quantities, units, citations, footnote marks, and italic or bold words."""
    atoms = row[start:end]
    if atoms[-1].kind is Kind.WORD and len(atoms) > 1 and atoms[-2].text in _MICRO_SIGNS:
        atoms = atoms[:-2]
    if _is_logo(row, start, end):
        return False
    for atom in atoms:
        if atom.is_math and (atom.kind in _MATH_KINDS or atom.text in _MATH_SYMBOLS):
            return True
    if not join_texts(atoms):
        return False
    if any(atom.kind is Kind.WORD and atom.latex == "mathtt" for atom in atoms):
        return False
    if is_continuation and atoms[0].kind is not Kind.WORD:
        return True
    if _has_symbolic_script(atoms, style):
        return any(not is_prose_word(atom) for atom in atoms if atom.text)
    if any(atom.kind is Kind.DIGIT and atom.scripts and _needs_latex(atom) for atom in atoms):
        return True
    has_relation = any(atom.kind is Kind.RELATION for atom in atoms[1:-1])
    if any(atom.is_variable for atom in atoms):
        has_scripts = any(atom.is_variable and atom.scripts for atom in atoms)
        return (has_relation and (style.has_math_font or has_scripts)) or _is_variable_formula(row, start, end, style)
    return style.has_math_font and _is_formula_without_variables(atoms, has_relation)


MAX_LOGO_ATOMS = 10


def _is_logo(row: Sequence[Atom], start: int, end: int) -> bool:
    """Return whether the atoms are part of the logo of TeX or LaTeX 2ε, which has raised and lowered letters."""
    if end - start > MAX_LOGO_ATOMS or row[end - 1].text not in ("X", "ε", "TEX"):
        return False
    return "TEX" in join_texts(row[max(0, start - 3) : end])


def _has_symbolic_script(atoms: Sequence[Atom], style: PageStyle) -> bool:
    return any(
        leaf.kind in (Kind.LETTER, Kind.RELATION) and (leaf.is_math or (style.has_math_font and leaf.is_variable))
        for leaf in list_leaves([script for atom in atoms for script in atom.scripts])
    )


def _is_formula_without_variables(atoms: Sequence[Atom], has_relation: bool) -> bool:
    """Judge `atoms` that have runs of italic letters, words or numbers, on a page with a maths font."""
    if letters := [atom for atom in atoms if atom.kind is Kind.LETTER]:
        return (
            has_relation or any(atom.scripts or atom.members for atom in letters) or any(atom.is_math for atom in atoms)
        )
    if any(map(is_prose_word, atoms)):
        return has_relation and any(
            atom.kind is Kind.FUNCTION or (atom.is_math and atom.kind in _BRACKET_KINDS) for atom in atoms
        )
    is_equation = has_relation and atoms[-1].kind in _NUMBER_ENDS and _has_left_operand(atoms)
    return is_equation or _is_number_formula(atoms)


def _has_left_operand(atoms: Sequence[Atom]) -> bool:
    return any(
        right.kind is Kind.RELATION and left.kind in (Kind.DIGIT, Kind.CLOSING, Kind.SYMBOL, Kind.VERTICAL_BAR)
        for left, right in pairwise(atoms)
    )


def _needs_latex(number: Atom) -> bool:
    """Return whether the scripts of `number` have no Unicode form: both a lower and an upper one, or a decimal one."""
    text = "".join([script.text for script in number.scripts])
    sides = {script.baseline > number.baseline for script in number.scripts}
    return any(map(str.isdecimal, text)) and (len(sides) > 1 or bool(_has_decimal(text)))


_has_decimal = re.compile(r"\d\.\d").search
_BRACKET_KINDS = frozenset([Kind.OPENING, Kind.PUNCTUATION])
_NUMBER_ENDS = frozenset([Kind.DIGIT, Kind.CLOSING, Kind.BINARY, Kind.RELATION])
MIN_LIST_COMMAS = 3


def _is_number_formula(atoms: Sequence[Atom]) -> bool:
    """Return True for a tuple, a list or a calculation, and False for a quantity such as `−5`, `3×3` or `1.2±0.1`."""
    if not any(atom.is_math for atom in atoms) or not any(atom.kind is Kind.DIGIT for atom in atoms):
        return False
    comma_count = sum(atom.is_math and atom.text in ",;" for atom in atoms)
    if comma_count >= MIN_LIST_COMMAS or (comma_count and atoms[0].kind is Kind.OPENING):
        return True
    has_ellipsis = any(atom.is_math and atom.text in ("…", "⋯") for atom in atoms)
    return has_ellipsis or len({atom.text for atom in atoms[1:] if atom.kind is Kind.BINARY and atom.text != "±"}) > 1


_PANEL_KINDS = {Kind.DIGIT, Kind.LETTER, Kind.PUNCTUATION}  # as in "Fig. 1a,c"
_BOLD_COMMANDS = ("\\mathbf", "\\boldsymbol")


def _is_variable_formula(row: Sequence[Atom], start: int, end: int, style: PageStyle) -> bool:
    """Return whether `row[start:end]`, which has a lone letter of a text font but no relation, is a formula."""
    atoms = row[start:end]
    if any(atom.is_variable and (atom.members or _has_variable_script(atom, style)) for atom in atoms):
        return True
    italic_count = sum(atom.is_variable and not atom.latex.startswith(_BOLD_COMMANDS) for atom in atoms)
    if not style.has_math_font:
        return italic_count > 1 and any(atom.kind in OPERATORS for atom in atoms[1:-1])
    if len(atoms) > 1 and not italic_count:
        return any(atom.is_math or atom.kind is Kind.BINARY or atom.kind is Kind.FUNCTION for atom in atoms)
    if len(atoms) > 1:
        kinds = {atom.kind for atom in atoms}
        return Kind.OPENING in kinds or (
            Kind.WORD not in kinds and (kinds != _PANEL_KINDS or any(atom.is_math for atom in atoms))
        )
    if start and end < len(row) and row[start - 1].text + row[end].text == "()" and atoms[0].text in "abcdefi":
        return False
    if atoms[0].latex.startswith(_BOLD_COMMANDS):
        neighbours = [row[position] for position in (start - 1, end) if 0 <= position < len(row)]
        return (
            len(neighbours) == 2
            and neighbours[0].kind is Kind.WORD
            and neighbours[0].latex == "mathrm"
            and neighbours[0].text.islower()
        )
    return True


def _has_variable_script(variable: Atom, style: PageStyle) -> bool:
    """Return whether `variable` has scripts that are not only a number, which can be written in Unicode."""
    return any(style.has_math_font or script.kind in (Kind.LETTER, Kind.WORD) for script in variable.scripts)
