"""Decides which neighbouring atoms of a line belong together, from their kinds, their fonts and the gaps."""

from collections.abc import Sequence
from itertools import pairwise

from finepdfs_assets.layout.math.atoms import OPERATORS, WORDS, Atom, Kind
from finepdfs_assets.layout.math.symbols import COMMON_WORDS


def link_atoms(row: Sequence[Atom]) -> list[bool]:
    """Return, for each position up to `len(row)`, whether a formula on one side of it would include the other side."""
    inner_gaps = [
        (right.x0 - left.right) / (left.size if left.size > right.size else right.size) for left, right in pairwise(row)
    ]
    gaps = [0.0, *inner_gaps, 0.0]
    links = [False, *[_is_linked(row, gaps, position) for position in range(1, len(row))], False]
    _link_brackets(row, gaps, links)
    if max(gaps) >= MAX_SPACE_EMS:
        _link_quads(row, gaps, links)
    return links


def is_prose_word(atom: Atom) -> bool:
    return atom.kind is Kind.WORD and not atom.is_math and not (atom.scripts and _has_math_script(atom))


MAX_SYMBOL_LETTERS = 3  # a letter above a longer word refers to a footnote or an affiliation


def _has_math_script(word: Atom) -> bool:
    return " " not in word.text and any(
        (script.kind is Kind.LETTER or (script.kind is Kind.RELATION and len(word.scripts) > 1))
        and (script.is_math or script.is_variable)
        and (script.baseline > word.baseline or (len(word.text) <= MAX_SYMBOL_LETTERS and script.text not in "abcdefg"))
        for script in word.scripts
    )


def _is_operand(atom: Atom) -> bool:
    return atom.is_math or atom.is_variable


MAX_TOUCHING_GAP_EMS = 0.12
MAX_LIGATURE_GAP_EMS = 0.03  # between the parts of a word in two fonts
MAX_THIN_GAP_EMS = 0.2
MAX_COMMA_GAP_EMS = 0.23  # a thin space and the bearing of an italic letter
MAX_ITALIC_CORRECTION_EMS = 0.11
MAX_SPACE_EMS = 0.7
MAX_OPERATOR_GAP_EMS = 1.0
MAX_ASYMMETRY_EMS = 0.04
THIN_SPACE_EMS = 1 / 6
MAX_THIN_ERROR_EMS = 0.015
MAX_OPERATOR_NAME_LETTERS = 5  # after prose; a negative bearing can make the space after any word thin
_PROSE_KINDS = frozenset([Kind.WORD, Kind.TEXT_MARK, Kind.PUNCTUATION])
_SUFFIXES = frozenset(["th", "st", "nd", "rd", "s"])


def _is_linked(row: Sequence[Atom], gaps: Sequence[float], position: int) -> bool:
    left, right, gap = row[position - 1], row[position], gaps[position]
    if gap > MAX_OPERATOR_GAP_EMS:
        return False
    if gap < MAX_THIN_GAP_EMS and left.kind not in _PROSE_KINDS and right.kind not in _PROSE_KINDS:
        return True
    if left.kind is Kind.WORD and is_prose_word(left):
        return _is_word_linked(row, gaps, position, position - 1)
    if right.kind is Kind.WORD and is_prose_word(right):
        return _is_word_linked(row, gaps, position, position)
    if right.text == "(" and position + 1 < len(row) and row[position + 1].text == "mod":
        return True
    if Kind.TEXT_MARK in (left.kind, right.kind):
        return _is_mark_linked(row, gaps, position - (left.kind is Kind.TEXT_MARK)) or (left.is_math and right.is_math)
    if left.kind is Kind.PUNCTUATION and not _is_operator(row, gaps, position - 1):
        return gap < MAX_SPACE_EMS and _is_punctuation_linked(row, gap, position)
    if _is_operator(row, gaps, position - 1) or _is_operator(row, gaps, position):
        opposite_gap = gaps[position + 1 if right.kind in OPERATORS else position - 1]
        max_gap = MAX_SPACE_EMS + MAX_THIN_GAP_EMS * (left.kind is Kind.LETTER)
        return gap < max_gap or abs(gap - opposite_gap) < MAX_THIN_GAP_EMS
    return gap < MAX_THIN_GAP_EMS or (gap < MAX_SPACE_EMS and _are_terms_linked(left, right, gap))


def _is_punctuation_linked(row: Sequence[Atom], gap: float, position: int) -> bool:
    """Return whether the punctuation before `position` is that of a formula, which its font or a thin space shows."""
    left, right = row[position - 1], row[position]
    if left.text == ":":
        return position > 1 and _is_operand(row[position - 2]) and _is_operand(right)
    if gap < (MAX_COMMA_GAP_EMS if _is_operand(right) else MAX_THIN_GAP_EMS):
        return True
    return (left.is_math and left.text != ".") or (right.kind is Kind.PUNCTUATION and right.is_math)


_PREFIX_KINDS = frozenset([Kind.LARGE_OPERATOR, Kind.CONSTRUCT, Kind.FUNCTION])
_TERM_ENDS = frozenset([Kind.FUNCTION, Kind.CLOSING, Kind.VERTICAL_BAR])


def _are_terms_linked(left: Atom, right: Atom, gap: float) -> bool:
    """Return whether two atoms that are about a space apart belong together."""
    if left.kind in _PREFIX_KINDS or right.kind is Kind.CONSTRUCT:
        extra_gap = 2 * MAX_ITALIC_CORRECTION_EMS
    else:
        extra_gap = MAX_ITALIC_CORRECTION_EMS * (
            left.kind is Kind.LETTER and right.kind is not Kind.LETTER and _is_operand(left)
        )
    if gap < MAX_THIN_GAP_EMS + extra_gap:
        return True
    return (_is_operand(left) or left.kind in _TERM_ENDS) and (_is_operand(right) or right.kind is Kind.FUNCTION)


def _is_operator(row: Sequence[Atom], gaps: Sequence[float], position: int) -> bool:
    atom = row[position]
    if atom.kind in OPERATORS:
        return bool(position) or atom.text not in "•◦∙∗·"
    is_spaced = min(gaps[position], gaps[position + 1]) > MAX_TOUCHING_GAP_EMS
    return is_spaced and (atom.text in (":", "\\", "…", "⋯", "mod") or atom.kind is Kind.VERTICAL_BAR)


def _is_mark_linked(row: Sequence[Atom], gaps: Sequence[float], position: int) -> bool:
    """Return whether the mark at `position` stands for a minus sign or a prime."""
    if not 0 < position < len(row) - 1:
        return False
    left, right = row[position - 1], row[position + 1]
    if row[position].text == "'":
        return _is_operand(left) and right.kind is not Kind.WORD and gaps[position] < 2 * MAX_THIN_GAP_EMS
    if row[position].text not in "-–":
        return False
    if left.kind in WORDS or right.kind is Kind.WORD or left.is_math or right.is_math:
        return False
    return (
        left.kind in OPERATORS or left.kind is Kind.OPENING or min(gaps[position : position + 2]) > MAX_TOUCHING_GAP_EMS
    )


def _is_word_linked(row: Sequence[Atom], gaps: Sequence[float], position: int, word_position: int) -> bool:
    """Return whether a word of a text font belongs with its neighbour across `position`."""
    is_word_first = word_position < position
    other_position = position if is_word_first else position - 1
    word, other, gap = row[word_position], row[other_position], gaps[position]
    if gap < MAX_LIGATURE_GAP_EMS and other.kind is Kind.WORD and " " not in word.text + other.text:
        return True
    if " " in word.text or other.kind is Kind.TEXT_MARK or is_prose_word(other):
        return False
    if not word.text.isascii() or word.text.lower() in COMMON_WORDS:
        return False
    if other.kind in OPERATORS:
        return _is_word_operand(row, gaps, word_position, other_position)
    if other.kind is Kind.PUNCTUATION:
        return other.is_math and not is_word_first and gap < MAX_THIN_GAP_EMS
    if is_word_first:
        return other.kind is not Kind.CLOSING and _is_operator_name(row, gaps, word_position)
    if word.text in _SUFFIXES or (other.kind is Kind.OPENING and not other.is_math):
        return False
    if gap < MAX_TOUCHING_GAP_EMS:
        return True
    argument = row[position + 1] if position + 1 < len(row) and gaps[position + 1] < MAX_THIN_GAP_EMS else None
    is_applied = argument is not None and (
        argument.kind is Kind.OPENING
        or _is_operand(argument)
        or (argument.kind is Kind.DIGIT and abs(gaps[position + 1] - THIN_SPACE_EMS) < MAX_THIN_ERROR_EMS)
    )
    return is_applied and gap < MAX_THIN_GAP_EMS + MAX_ITALIC_CORRECTION_EMS * other.is_math


def _is_word_operand(row: Sequence[Atom], gaps: Sequence[float], word_position: int, operator_position: int) -> bool:
    """Return whether a word is no further from an operator than the operand on its other side is."""
    word, operator = row[word_position], row[operator_position]
    opposite_position = 2 * operator_position - word_position
    gap = gaps[max(word_position, operator_position)]
    if not 0 <= opposite_position < len(row) or operator.text in "•◦":
        return False
    has_subscript = any(script.baseline > word.baseline for script in word.scripts)
    if (has_subscript or (len(word.text) == 1 and word.text not in "aAI")) and operator.kind is Kind.RELATION:
        return gap < MAX_SPACE_EMS
    return gap < max(MAX_TOUCHING_GAP_EMS, gaps[max(opposite_position, operator_position)] + MAX_ASYMMETRY_EMS)


def _is_operator_name(row: Sequence[Atom], gaps: Sequence[float], position: int) -> bool:
    """Return whether the word at `position` is closer to what follows it than words are to each other."""
    gap = gaps[position + 1]
    if not position or row[position - 1].kind is not Kind.WORD:
        return gap < MAX_THIN_GAP_EMS
    is_thinner = gap < min(gaps[position] - MAX_ASYMMETRY_EMS, THIN_SPACE_EMS + MAX_THIN_ERROR_EMS)
    return gap < MAX_TOUCHING_GAP_EMS or (is_thinner and len(row[position].text) <= MAX_OPERATOR_NAME_LETTERS)


MAX_BRACKETED_WORDS = 8
MAX_BRACKETED_GAP_EMS = 1.3
MAX_BRACKETED_ATOMS = 200
_APPLIED_KINDS = OPERATORS | {Kind.FUNCTION}
_BRACKETS = frozenset([Kind.OPENING, Kind.CLOSING])


def _link_brackets(row: Sequence[Atom], gaps: Sequence[float], links: list[bool]) -> None:
    """Link everything between two brackets, if they belong to a formula."""
    openings = []
    for end in [position for position, atom in enumerate(row) if atom.kind in _BRACKETS]:
        if (closing := row[end]).kind is Kind.OPENING:
            openings.append(end)
        elif openings:
            start = openings.pop()
            if end - start > MAX_BRACKETED_ATOMS or all(links[start + 1 : end + 1]):
                continue
            inner = row[start + 1 : end]
            word_count = sum([atom.text.count(" ") + 1 for atom in inner if is_prose_word(atom)])
            is_attached = links[start] and (gaps[start] < MAX_THIN_GAP_EMS or row[start - 1].kind in _APPLIED_KINDS)
            if row[start].is_math or (is_attached and not is_prose_word(row[start - 1])):
                max_word_count = MAX_BRACKETED_WORDS
            else:
                max_word_count = int(is_attached or bool(closing.scripts))
            if word_count <= max_word_count and max(gaps[start + 1 : end + 1]) < MAX_BRACKETED_GAP_EMS:
                links[start + 1 : end + 1] = [True] * (end - start)


MAX_QUAD_ERROR_EMS = 0.035


def _link_quads(row: Sequence[Atom], gaps: Sequence[float], links: list[bool]) -> None:
    """Link across a `\\quad` after a comma, or on both sides of a word."""
    for position in range(1, len(row)):
        if gaps[position] < MAX_SPACE_EMS or links[position]:
            continue
        left, right = row[position - 1], row[position]
        if left.text == "," and abs(gaps[position] - 1 - THIN_SPACE_EMS) < MAX_QUAD_ERROR_EMS:
            links[position] = right.text not in COMMON_WORDS or position + 1 < len(row)
        elif right.text in ("and", "or") and abs(gaps[position + 1] - 1) < MAX_QUAD_ERROR_EMS:
            links[position] = links[position + 1] = abs(gaps[position] - 1) < MAX_THIN_GAP_EMS
