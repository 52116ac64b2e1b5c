"""Makes an atom of each token, at the position of its glyphs."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from finepdfs_assets.layout.math.atoms import Atom, Kind
from finepdfs_assets.layout.math.glyphs import GlyphSpan, GlyphTable, Ink
from finepdfs_assets.layout.math.symbols import HORIZONTAL_BRACES
from finepdfs_assets.layout.math.tokens import Token, create_line_token, split_characters, split_tokens

MAX_BASELINE_SHIFT_POINTS = 0.2  # within a word
MIN_TALL_DELIMITER_EMS = 1.12
MAX_CACHED_CHARACTERS = 16  # the spans of formulas are short, and recur
_split_cached_tokens = lru_cache(maxsize=4096)(split_tokens)


class AtomBuilder:
    """Collects the atoms of one page in drawing order."""

    def __init__(self, glyphs: GlyphTable, body_size: float) -> None:
        self._atoms: list[Atom] = []
        self._glyphs, self._body_size = glyphs, body_size

    def build_atoms(self, spans: Sequence[GlyphSpan], text_italic_is_math: bool, groups_prose: bool) -> list[Atom]:
        for span_index, span in enumerate(spans):
            if span.is_prose and groups_prose:
                tokens = [create_line_token(span.text, span.style)]
            else:
                split = _split_cached_tokens if len(span.text) <= MAX_CACHED_CHARACTERS else split_tokens
                tokens = split(span.text, span.style, text_italic_is_math, groups_prose)
            self._add_atoms(span_index, span, tokens)
        return self._atoms

    def _add_atoms(self, span_index: int, span: GlyphSpan, tokens: Iterable[Token]) -> None:
        atoms, glyphs, size = self._atoms, self._glyphs, span.size
        for text, start, end, is_variable, (latex, kind, is_math, ascent, descent, needs_measuring) in tokens:
            first, last = span.start + start, span.start + end - 1
            baseline = glyphs.baselines[first]
            if first < last and abs(glyphs.baselines[last] - baseline) >= MAX_BASELINE_SHIFT_POINTS and " " not in text:
                self._add_atoms(span_index, span, split_characters(text, start, span.style))
                continue
            x0, x1, index = glyphs.lefts[first], glyphs.rights[last], len(atoms)
            top, bottom, source = baseline - ascent * size, baseline + descent * size, (span_index, start, end)
            atom = Atom(
                text, latex, kind, is_math, x0, x1, top, bottom, baseline, size, index, index, source, is_variable
            )
            if needs_measuring and (ink := glyphs.measure_ink(first)):
                _apply_ink(atom, ink, self._body_size, atoms[-1].size if atoms else 0)
            atoms.append(atom)


def _apply_ink(atom: Atom, ink: Ink, body_size: float, previous_size: float) -> None:
    """Position `atom` by its ink. A glyph that is enlarged by its font size gets the size of the text."""
    atom.top, atom.bottom = ink.top, ink.bottom
    text_size, height = min(atom.size, max(body_size, previous_size)), ink.bottom - ink.top
    if atom.kind is Kind.ACCENT or atom.x1 <= atom.x0:
        atom.x0, atom.x1, atom.size = ink.x0, ink.x1, text_size if ink.is_distorted else atom.size
    elif atom.kind is Kind.RADICAL or atom.text in HORIZONTAL_BRACES:
        atom.size = text_size
    elif atom.kind is Kind.LARGE_OPERATOR:
        atom.x1, atom.size = max(atom.x1, ink.x1), text_size
        atom.center_on(atom.center_y)
    elif atom.kind is not Kind.PIECE and (ink.is_distorted or height > MIN_TALL_DELIMITER_EMS * text_size):
        atom.size = min(body_size, max(text_size, height)) if ink.is_distorted else text_size
        atom.center_on(atom.center_y)
