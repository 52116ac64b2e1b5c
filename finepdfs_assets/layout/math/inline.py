"""Finds where the formulas in a line of text start and end."""

from collections.abc import Sequence

from finepdfs_assets.layout.math.atoms import OPERATORS, Atom, Kind
from finepdfs_assets.layout.math.evidence import PageStyle, is_formula
from finepdfs_assets.layout.math.links import is_prose_word, link_atoms
from finepdfs_assets.layout.math.tags import count_marker_atoms


def find_inline_formulas(row: Sequence[Atom], style: PageStyle, continues_formula: bool) -> list[tuple[int, int]]:
    """Return the start and end position of each formula in `row`, which is from `arrange_row`.

    `continues_formula` says that the previous line ends inside a formula.
    """
    links = link_atoms(row)
    formulas = []
    start = 0
    for end in [position for position in range(1, len(row) + 1) if not links[position]]:
        is_continuation = continues_formula and not start
        if end - start > 1 or not (row[start].kind is Kind.PUNCTUATION or is_prose_word(row[start])):
            first, last = _trim_formula(row, start, end, style, is_continuation)
            if first < last and is_formula(row, first, last, style, is_continuation):
                formulas.append((first, last))
        start = end
    return formulas


def _trim_formula(
    row: Sequence[Atom], start: int, end: int, style: PageStyle, is_continuation: bool
) -> tuple[int, int]:
    """Remove the punctuation and brackets of the sentence from both ends of `row[start:end]`."""
    if start == 0 and not is_continuation:
        start = min(end, count_marker_atoms(row))
    is_broken = end == len(row) and row[-1].kind in OPERATORS
    kinds = [atom.kind for atom in row[start:end]]
    balance = kinds.count(Kind.OPENING) - kinds.count(Kind.CLOSING)
    while start < end:
        first, last = row[start], row[end - 1]
        if (
            last.kind is Kind.PUNCTUATION
            or last.kind is Kind.TEXT_MARK
            or (last.kind is Kind.OPENING and not last.is_math)
        ):
            balance -= last.kind is Kind.OPENING
            end -= 1
        elif first.kind is Kind.PUNCTUATION or (first.kind is Kind.CLOSING and not first.is_math):
            balance += first.kind is Kind.CLOSING
            start += 1
        elif balance < 0 and last.kind is Kind.CLOSING and not (last.is_math or is_continuation):
            balance, end = balance + 1, end - 1
        elif balance > 0 and first.kind is Kind.OPENING and not (first.is_math or is_broken):
            balance, start = balance - 1, start + 1
        elif (
            first.text == "("
            and last.text == ")"
            and not (first.is_math or last.scripts)
            and _is_aside(row[start + 1 : end - 1], style)
        ):
            start, end = start + 1, end - 1
        else:
            break
    return start, end


def _is_aside(inner: Sequence[Atom], style: PageStyle) -> bool:
    """Return whether the parentheses of a text font around `inner` are those of the sentence."""
    return len(inner) == 1 or (
        style.has_math_brackets and not any(atom.text in "()" and not atom.is_math for atom in inner)
    )
