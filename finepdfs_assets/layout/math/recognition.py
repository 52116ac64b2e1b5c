"""The formula pipeline for one page: spans → atoms → constructs → runs → inline and display formulas."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from finepdfs_assets.layout.geometry import Box, merge_boxes
from finepdfs_assets.layout.math.accents import attach_accents
from finepdfs_assets.layout.math.alphabets import ITALIC, SYMBOL_FONT_STYLE, UPRIGHT
from finepdfs_assets.layout.math.atoms import OPERATORS, Atom, Bar, Kind, get_index, join_texts, list_leaves
from finepdfs_assets.layout.math.bars import apply_bars
from finepdfs_assets.layout.math.display import ParsedRun, mark_displays
from finepdfs_assets.layout.math.evidence import PageStyle
from finepdfs_assets.layout.math.glyphs import GlyphSpan, GlyphTable
from finepdfs_assets.layout.math.inline import find_inline_formulas
from finepdfs_assets.layout.math.latex import format_formula
from finepdfs_assets.layout.math.ligatures import join_ligatures
from finepdfs_assets.layout.math.limits import attach_limits
from finepdfs_assets.layout.math.markup import wrap_formula
from finepdfs_assets.layout.math.multiline import format_display, group_displays
from finepdfs_assets.layout.math.placement import AtomBuilder
from finepdfs_assets.layout.math.rows import arrange_row
from finepdfs_assets.layout.math.runs import Run, group_runs
from finepdfs_assets.layout.math.tags import split_tag
from finepdfs_assets.layout.scripts import has_right_to_left


@dataclass(slots=True)
class Formula:
    text: str  # from `wrap_formula`
    box: Box
    baseline: float
    size: float
    leaves: list[Atom]  # the glyphs and words that it replaces
    is_display: bool = False


@dataclass(slots=True)
class Recognition:
    lines: list[list[Formula | Atom]]  # the lines that have a formula, from left to right; atoms are their prose
    atoms: list[Atom]  # all glyphs and words of the page, in drawing order
    bars: list[Bar]  # those that are part of a formula


def recognize_formulas(spans: Sequence[GlyphSpan], glyphs: GlyphTable, bars: Sequence[Bar]) -> Recognition:
    """Find the formulas among the `spans` of a page, which are in drawing order, and its horizontal rules `bars`."""
    _demote_prose_fonts(spans)
    sizes: defaultdict[float, int] = defaultdict(int)
    for span in spans:
        sizes[span.size] += len(span.text)
    body_size = max(sizes, key=sizes.__getitem__)
    text_italic_is_math = not any(_has_math_italics(span) for span in spans if span.style.is_math)
    for groups_prose in (True, False):
        leaves = AtomBuilder(glyphs, body_size).build_atoms(spans, text_italic_is_math, groups_prose)
        style = _measure_page_style(leaves, spans)
        atoms = attach_accents(join_ligatures(leaves))
        atoms, constructs = apply_bars(atoms, bars, body_size, style.has_math_font) if bars else (atoms, {})
        runs = group_runs(attach_limits(atoms))
        if not any(_has_formula_inside_prose(run) for run in runs if len(run.atoms) > 1):
            break
    parsed = _parse_runs(runs, style)
    mark_displays(parsed, [bar for bar in bars if bar not in constructs])
    lines: list[list[Formula | Atom]] = [[_build_display(group)] for group in group_displays(parsed)]
    inline = [item for item in parsed if item.formulas and not item.is_display]
    lines += [_build_line(item) for item in inline if not has_right_to_left(join_texts(item.row))]
    formulas = [item for line in lines for item in line if isinstance(item, Formula)] if constructs else []
    indexes = {leaf.index for formula in formulas for leaf in formula.leaves}
    return Recognition(lines, leaves, [bar for bar, construct in constructs.items() if construct.index in indexes])


def _has_formula_inside_prose(run: Run) -> bool:
    """Return whether a formula was drawn into a gap of its sentence, so that the words must be atoms of their own."""
    for phrase in [atom for atom in run.atoms if " " in atom.text][:MAX_PHRASES]:
        x0, x1 = phrase.x0, phrase.x1
        for atom in run.atoms:
            if (
                x0 < atom.x0 < x1
                and (atom.is_math or atom.is_variable)
                and abs(atom.axis - phrase.axis) < phrase.size / 2
            ):
                return True
    return False


MAX_PHRASES = 20
MIN_PROSE_SPANS = 3
_has_phrase = re.compile(r"[a-z]{2} [a-z]{2,} [a-z]{2,} [a-z]{2}").search


def _demote_prose_fonts(spans: Sequence[GlyphSpan]) -> None:
    """Treat upright maths fonts as text fonts if the prose is set in one, as happens with Cambria Math."""
    upright = [span for span in spans if span.style.is_math and span.style.alphabet == UPRIGHT]
    if sum(bool(_has_phrase(span.text)) for span in upright) >= MIN_PROSE_SPANS:
        for span in upright:
            span.style = SYMBOL_FONT_STYLE


def _has_math_italics(span: GlyphSpan) -> bool:
    if span.style.alphabet == ITALIC:
        return any(char.isascii() and char.isalpha() for char in span.text)
    return any("𝐴" <= char <= "𝑧" for char in span.text)


_has_formula_character = re.compile(r"[^\s•◦∘∗†‡§¶·{}|\\]").search
_has_styled_letter = re.compile("[\U0001d400-\U0001d7ff]").search


def _measure_page_style(leaves: Sequence[Atom], spans: Sequence[GlyphSpan]) -> PageStyle:
    has_math_font = any(
        (span.style.is_math and _has_formula_character(span.text))
        or (span.style.has_symbols and "=" in span.text)
        or _has_styled_letter(span.text)
        for span in spans
    )
    return PageStyle(has_math_font, any(atom.is_math and not atom.is_centered for atom in leaves if atom.text == "("))


def _parse_runs(runs: Sequence[Run], style: PageStyle) -> list[ParsedRun]:
    parsed = []
    continues_formula = False
    for run in runs:
        item = ParsedRun(run)
        if continues_formula or _may_have_formula(run):
            atoms, item.tag = split_tag(run)
            if atoms:
                item.row = arrange_row(atoms, _find_prose_reference(atoms, run.size))
                if not _has_prose_script(item.row):
                    item.formulas = find_inline_formulas(item.row, style, continues_formula)
            continues_formula = _ends_inside_formula(item)
        parsed.append(item)
    return parsed


def _may_have_formula(run: Run) -> bool:
    """Return whether `run` has a mathematical atom, or may be an equation number."""
    for atom in run.atoms:
        if atom.is_math or atom.is_variable or atom.kind in OPERATORS:
            return True
    return run.atoms[0].text == "("


MAX_SCRIPT_WORDS = 2


def _has_prose_script(row: Sequence[Atom]) -> bool:
    """Return whether another line of text overlaps `row`."""
    word_counts: dict[Atom, int] = {}
    for atom in row:
        for script in atom.scripts:
            if len(script.text) > 2 and script.kind is Kind.WORD:
                word_counts[atom] = word_counts.get(atom, 0) + len(script.text.split())
    return max(word_counts.values(), default=0) > MAX_SCRIPT_WORDS


MIN_PROSE_SIZE_RATIO = 0.8  # to the largest font of the line


def _find_prose_reference(atoms: Sequence[Atom], size: float) -> Atom | None:
    return next((atom for atom in atoms if " " in atom.text and atom.size > MIN_PROSE_SIZE_RATIO * size), None)


def _ends_inside_formula(item: ParsedRun) -> bool:
    if not item.formulas or item.tag:
        return False
    start, end = item.formulas[-1]
    return end == len(item.row) and end - start > 1 and item.row[-1].kind in OPERATORS


def _build_display(group: Sequence[ParsedRun]) -> Formula:
    box = merge_boxes([(item.run.x0, item.run.top, item.run.x1, item.run.bottom) for item in group])
    leaves = list_leaves([atom for item in group for atom in item.run.atoms])
    first = next(item.row for item in group if item.row)
    size = max([atom.size for atom in first])
    return Formula(wrap_formula(format_display(group)), box, first[0].baseline, size, leaves, True)


def _build_line(item: ParsedRun) -> list[Formula | Atom]:
    row = item.row
    reference = _find_widest_word(row) or next((atom for atom in row if not atom.is_centered), row[0])
    is_tag_first = bool(item.tag) and item.tag[0].x0 < row[0].x0
    line: list[Formula | Atom] = [*_list_prose(item.tag)] if is_tag_first else []
    position = 0
    for start, end in item.formulas:
        line += _list_prose(row[position:start])
        atoms = row[start:end]
        text = wrap_formula(format_formula(atoms), end == len(row) and _ends_inside_formula(item))
        box = atoms[0].x0, item.run.top, atoms[-1].right, item.run.bottom
        line.append(Formula(text, box, reference.baseline, reference.size, list_leaves(atoms)))
        position = end
    return line + _list_prose(row[position:] + ([] if is_tag_first else item.tag))


def _find_widest_word(row: Sequence[Atom]) -> Atom | None:
    widest, max_width = None, 0.0
    for atom in row:
        if atom.x1 - atom.x0 > max_width and atom.kind is Kind.WORD:
            widest, max_width = atom, atom.x1 - atom.x0
    return widest


def _list_prose(atoms: Sequence[Atom]) -> list[Atom]:
    prose = []
    for atom in atoms:
        prose += sorted(list_leaves([atom]), key=get_index) if atom.members or atom.scripts else [atom]
    return prose
