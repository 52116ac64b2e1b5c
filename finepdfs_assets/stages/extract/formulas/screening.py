"""The cheap test that keeps pages without mathematics away from the formula parser."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import pymupdf

from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.math.alphabets import ITALIC, FontStyle, get_font_style
from finepdfs_assets.stages.extract.fonts import classify_font
from finepdfs_assets.stages.extract.textpage import RawLine, RawSpan, RawVector, TextPage

_has_math_character = re.compile("[∀-∐∑∓∝∞∧-∳⊂-⋿⎛-⎮\U0001d400-\U0001d7ff]").search
_has_operand = re.compile(r"[^\s•◦∗∘†‡§¶·{}|\\/<>_−×±,⃝←↩→↪⋆□■]").search
_has_operator = re.compile("[=<>≤≥≠≈+−]").search
_is_lone_letter = re.compile(r"\s*[(\[]?[A-Za-zΑ-Ωα-ω]{1,2}[)\],]?\s*").fullmatch


@lru_cache(maxsize=4096)
def get_span_style(font: str, flags: int) -> FontStyle:
    bold, mono, _ = classify_font(font, flags)
    is_italic = bool(
        flags & pymupdf.TEXT_FONT_ITALIC or re.search("ital|obli|^(?:cm|sf)(?:ti|sl)", font, re.IGNORECASE)
    )
    return get_font_style(font, bold, is_italic, mono)


MAX_FRAGMENT_CHARACTERS = 12  # a longer span of a text font is prose


def may_have_formulas(text_page: TextPage, raw_lines: Sequence[RawLine]) -> bool:
    """Return whether the page has a maths font, a variable with a script or in an equation, or a small fraction."""
    glyphs = text_page.glyphs
    has_math_character = not glyphs.text.isascii() and _has_math_character(glyphs.text)
    fonts = {name for name, flags in glyphs.typefaces if has_math_character or _may_set_variables(name, flags)}
    for raw_line in raw_lines if fonts else ():
        for span in raw_line["spans"]:
            if span["font"] in fonts and len(span["text"]) <= MAX_FRAGMENT_CHARACTERS and _is_evidence(span, raw_line):
                return True
    return bool(text_page.vectors) and _has_small_fraction(raw_lines, text_page.vectors)


def _may_set_variables(font: str, flags: int) -> bool:
    style = get_span_style(font, flags)
    return style.alphabet == ITALIC or style.has_symbols


def _is_evidence(span: RawSpan, raw_line: RawLine) -> bool:
    if (text := span["text"]) == " ":
        return False
    style = get_span_style(span["font"], span["flags"])
    if style.is_math:
        return bool(_has_operand(text))
    if (style.has_symbols and "=" in text) or _has_math_character(text):
        return True
    return _is_variable(span) and _has_formula_context(span, raw_line["spans"])


def _is_variable(span: RawSpan) -> bool:
    return bool(_is_lone_letter(span["text"])) and _may_set_variables(span["font"], span["flags"])


MAX_CONTEXT_SPANS = 40  # of one line


def _has_formula_context(variable: RawSpan, spans: Sequence[RawSpan]) -> bool:
    """Return whether `variable` has a script, or shares its line with an operator and another variable."""
    spans = spans[:MAX_CONTEXT_SPANS]
    if any(span is variable and following["size"] < span["size"] for span, following in pairwise(spans)):
        return True
    has_operator = any(_has_operator(span["text"]) for span in spans)
    return has_operator and any(span is not variable and _is_variable(span) for span in spans)


MAX_STACKED_CHARACTERS = 4
MAX_SMALL_BAR_POINTS = 30
MAX_STACKS = 20  # further ones are the rows of a table


def _has_small_fraction(raw_lines: Sequence[RawLine], vectors: Sequence[RawVector]) -> bool:
    """Return whether two lines start with short spans that have a bar between them."""
    starts = [span["bbox"] for line in raw_lines if len((span := line["spans"][0])["text"]) <= MAX_STACKED_CHARACTERS]
    stacks = [(upper, lower) for upper, lower in pairwise(starts) if _is_stacked(upper, lower)]
    bars = [box for vector in vectors if (box := vector["bbox"])[2] - box[0] < MAX_SMALL_BAR_POINTS] if stacks else []
    return any(
        abs(x0 + x1 - upper[0] - upper[2]) < 2 and upper[1] < (y0 + y1) / 2 < lower[3]
        for upper, lower in stacks[:MAX_STACKS]
        for x0, y0, x1, y1 in bars
    )


def _is_stacked(upper: Box, lower: Box) -> bool:
    """Return whether two short spans are as close above each other as a numerator and a denominator are."""
    return 0 < lower[1] - upper[1] < upper[3] - upper[1] and abs(upper[0] + upper[2] - lower[0] - lower[2]) < 1
