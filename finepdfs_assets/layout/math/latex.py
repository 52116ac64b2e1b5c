"""Writes arranged atoms as LaTeX, and parses the parts of each construct on the way."""

import re
from collections.abc import Sequence

from finepdfs_assets.layout.math.alphabets import UPRIGHT
from finepdfs_assets.layout.math.atoms import (
    COMMAND_END,
    OPERATORS,
    SLOT,
    WORDS,
    Atom,
    Kind,
    get_left,
    list_leaves,
    release_atoms,
)
from finepdfs_assets.layout.math.grids import split_rows
from finepdfs_assets.layout.math.limits import attach_limits
from finepdfs_assets.layout.math.rows import PRIMES, arrange_row, split_scripts
from finepdfs_assets.layout.math.symbols import LATEX_FUNCTIONS, escape_text

MAX_DEPTH = 24  # deeper parts are written as a flat list of their symbols
_COMMAND_BEFORE_LETTER = re.compile(f"{COMMAND_END}+(?=[^\\W\\d_])")
_MODULUS = re.compile(r"(?:\\q?quad|\\ )?\(\\bmod ?([^()&]+?)\)")
_REPEATED_ALPHABET = re.compile(r"\\(mathrm|mathbf|mathsf|mathtt)\{(\w+)\}((?:\\\1\{\w+\})+)(?![_^'])")
_ROW_BREAK_BEFORE_OPTION = re.compile(r"\\\\(?=[\[*])")


def format_formula(row: Sequence[Atom]) -> str:
    """Return the LaTeX of a `row` from `arrange_row`."""
    latex = _format_row(row, 0)
    if COMMAND_END in latex:
        latex = _COMMAND_BEFORE_LETTER.sub(" ", latex).replace(COMMAND_END, "")
    if "\\bmod" in latex:
        latex = _MODULUS.sub(_format_modulus, latex)
    if "}\\math" in latex:
        latex = _REPEATED_ALPHABET.sub(_merge_alphabet, latex)
    return separate_row_breaks(latex) if "\\\\" in latex else latex


def separate_row_breaks(latex: str) -> str:
    """Keep a row that starts with `[` or `*` from being read as an option of the line break before it."""
    return _ROW_BREAK_BEFORE_OPTION.sub(r"\\\\{}", latex)


def _format_modulus(match: re.Match[str]) -> str:
    modulus = match[1].removeprefix("\\ ")
    is_simple = "\\right" not in modulus and modulus.count("{") == modulus.count("}") and "}" not in modulus[:1]
    return f"\\pmod{{{modulus}}}" if is_simple else match[0]


def _merge_alphabet(match: re.Match[str]) -> str:
    return f"\\{match[1]}{{{''.join(re.findall(r'{(\w+)}', match[0]))}}}"


def _format_part(atoms: Sequence[Atom], depth: int) -> str:
    if len(atoms) == 1 and not atoms[0].parts and atoms[0].kind not in WORDS:
        return atoms[0].latex
    if not atoms:
        return ""
    if depth > MAX_DEPTH:
        leaves = sorted(list_leaves(atoms), key=get_left)
        return "".join([_format_word(leaf, 0, 0) if leaf.kind in WORDS else leaf.latex for leaf in leaves])
    return _format_row(arrange_row(attach_limits(release_atoms(atoms))), depth + 1)


MIN_QUAD_EMS = 0.85
MIN_DOUBLE_QUAD_EMS = 1.75
MIN_WORD_SPACE_EMS = 0.21
MIN_VISIBLE_SPACE_EMS = 0.3  # above any italic correction
MIN_THIN_SPACE_EMS = 0.12
_PREFIX_KINDS = OPERATORS | {Kind.OPENING, Kind.PUNCTUATION}
_SPACED_KINDS = OPERATORS | WORDS | {Kind.LARGE_OPERATOR, Kind.PUNCTUATION, Kind.VERTICAL_BAR, Kind.CONSTRUCT}


def _format_row(row: Sequence[Atom], depth: int) -> str:
    pieces: list[str] = []
    previous: Atom | None = None
    previous_start, gap = 0, 0.0
    for position, atom in enumerate(row):
        if previous:
            gap = (atom.x0 - previous.right) / (atom.size if atom.size > previous.size else previous.size)
            if gap > MIN_THIN_SPACE_EMS:
                pieces.append(_format_space(previous, atom, gap))
        if atom.parts:
            latex = _fill_slots(atom, depth)
        elif atom.kind in WORDS:
            latex = _format_word(atom, *_measure_word_gaps(row, position, gap))
        else:
            latex = _format_ambiguous_symbol(row, position, gap) if atom.text in _AMBIGUOUS_SYMBOLS else atom.latex
        if atom.text == ")" and previous and previous.text == "(" and (stack := _format_stack(previous, depth)):
            del pieces[previous_start:]
            latex = stack
        if atom.scripts:
            has_limits = atom.parts and atom.latex.endswith((f"_{{{SLOT}}}", f"^{{{SLOT}}}"))
            latex = (
                f"{{{latex}}}" if has_limits or "'" in latex[-1:] or atom.text == "°" else latex
            ) + _format_scripts(atom, depth)
        previous_start = len(pieces)
        pieces.append(latex)
        previous = atom
    return _merge_text("".join(pieces))


def _measure_word_gaps(row: Sequence[Atom], position: int, gap_before: float) -> tuple[float, float]:
    """Return the gaps in ems around a word, or 0 where an operator or an earlier word supplies the space."""
    word = row[position]
    if not position or row[position - 1].kind in OPERATORS or row[position - 1].kind is Kind.WORD:
        gap_before = 0
    if position + 1 == len(row) or row[position + 1].kind in OPERATORS or word.scripts:
        return gap_before, 0
    return gap_before, (row[position + 1].x0 - word.x1) / word.size


_AMBIGUOUS_SYMBOLS = frozenset("|∣\\'-⊥")


def _format_ambiguous_symbol(row: Sequence[Atom], position: int, gap: float) -> str:
    """Return the command that the neighbours of a symbol, and the `gap` in ems before it, call for."""
    atom, previous = row[position], row[position - 1] if position else None
    if atom.latex == "|" and gap > MIN_WORD_SPACE_EMS and _is_separator(row, position):
        return f"\\mid{COMMAND_END}"
    if atom.text == "\\" and gap > MIN_THIN_SPACE_EMS:
        return f"\\setminus{COMMAND_END}"
    if atom.text == "'" and previous and previous.kind is Kind.LETTER and not (previous.scripts or previous.parts):
        return "'"
    if atom.text == "-" and previous and previous.kind in WORDS and gap < MIN_THIN_SPACE_EMS:
        return "\\text{-}"
    if atom.text == "⊥" and len(row) > 1 and (not previous or previous.kind in _PREFIX_KINDS):
        return f"\\bot{COMMAND_END}"
    return atom.latex


_ADJACENT_TEXT = re.compile(r"(?:\\text\{[^{}\\]*\}){2,}(?![_^'])")


def _merge_text(latex: str) -> str:
    if "}\\text{" not in latex:
        return latex
    return _ADJACENT_TEXT.sub(lambda match: match[0].replace("}\\text{", ""), latex)


def _fill_slots(atom: Atom, depth: int) -> str:
    texts = atom.latex.split(SLOT)
    format_part = _format_script if atom.kind is Kind.LARGE_OPERATOR else _format_part
    parts = [format_part(part, depth) for part in atom.parts]
    if texts[0].endswith("[") and "]" in parts[0] and not texts[0].startswith("\\left"):
        parts[0] = f"{{{parts[0]}}}"
    return "".join([text + part for text, part in zip(texts, [*parts, ""], strict=True)])


def _format_stack(opening: Atom, depth: int) -> str:
    """Return the binomial whose rows are the scripts of the unstretched parenthesis `opening`, or an empty string."""
    pairs = split_scripts(opening) if opening.scripts and not opening.parts else []
    if len(pairs) != 1 or not all(pairs[0]):
        return ""
    lower, upper = pairs[0]
    return f"\\binom{{{_format_part(upper, depth)}}}{{{_format_part(lower, depth)}}}"


def _is_separator(row: Sequence[Atom], position: int) -> bool:
    """Return whether the vertical bar at `position` is spaced as a relation."""
    if position + 1 == len(row) or row[position - 1].kind in OPERATORS or row[position + 1].kind in OPERATORS:
        return False
    return row[position + 1].x0 - row[position].right > MIN_WORD_SPACE_EMS * row[position].size


def _format_space(previous: Atom, atom: Atom, gap: float) -> str:
    if gap > MIN_QUAD_EMS:
        return f"\\qquad{COMMAND_END}" if gap > MIN_DOUBLE_QUAD_EMS else f"\\quad{COMMAND_END}"
    if previous.kind is Kind.DIGIT and atom.kind is Kind.DIGIT:
        return "\\,"
    if previous.text in (",", ";") and gap > MIN_VISIBLE_SPACE_EMS and atom.kind not in WORDS:
        return "\\ "
    if gap < MIN_VISIBLE_SPACE_EMS or previous.kind in _SPACED_KINDS or atom.kind in _SPACED_KINDS:
        return ""
    return "" if ":" in (previous.text, atom.text) or not atom.text else "\\ "


MAX_SYMBOL_LETTERS = 5  # a longer upright word is text
_TEXT_COMMANDS = {"": "textit", "mathbf": "textbf", "boldsymbol": "textbf", "mathtt": "texttt", "mathsf": "textsf"}


def _format_word(word: Atom, gap_before: float, gap_after: float) -> str:
    """Return a function name, a symbol or text. The gaps, in ems, tell them apart."""
    text, alphabet = word.text, word.latex
    if word.kind is Kind.FUNCTION:
        if text == "mod":
            return f"\\bmod{COMMAND_END}"
        return f"\\{text}{COMMAND_END}" if text in LATEX_FUNCTIONS else f"\\operatorname{{{text}}}"
    is_spaced_before, is_spaced_after = (MIN_WORD_SPACE_EMS < gap < MIN_QUAD_EMS for gap in (gap_before, gap_after))
    if text.isascii() and text.isalpha() and max(gap_before, gap_after) < MIN_WORD_SPACE_EMS:
        if alphabet == UPRIGHT and gap_after > MIN_THIN_SPACE_EMS and len(text) > 1:
            return f"\\operatorname{{{text}}}"
        if len(text) <= MAX_SYMBOL_LETTERS or alphabet != UPRIGHT:
            return f"\\{alphabet or 'mathit'}{{{text}}}"
    argument = " " * is_spaced_before + escape_text(text) + " " * is_spaced_after
    return f"\\{_TEXT_COMMANDS.get(alphabet, 'text')}{{{argument}}}"


def _format_scripts(base: Atom, depth: int) -> str:
    pairs = []
    for lower, upper in split_scripts(base):
        latex = f"_{{{_format_script(lower, depth)}}}" if lower else ""
        if upper and upper[0].text in PRIMES and all(atom.text in PRIMES and not atom.members for atom in upper):
            latex = "".join(["'" * (PRIMES.index(atom.text) + 1) for atom in upper]) + latex
        elif upper and lower and upper[0].text == "+" and lower[0].text in ("−", "-"):  # an asymmetric uncertainty
            latex = f"^{{{_format_script(upper, depth)}}}{latex}"
        elif upper:
            latex += f"^{{{_format_script(upper, depth)}}}"
        pairs.append(latex)
    return "{}".join(pairs)


def _format_script(atoms: Sequence[Atom], depth: int) -> str:
    rows = split_rows(atoms) if len(atoms) > 2 and depth < MAX_DEPTH else [atoms]
    if len(rows) == 1:
        return _format_part(atoms, depth)
    return "\\substack{" + "\\\\".join([_format_part(row, depth + 1) for row in rows]) + "}"
