"""Repairs of the letters that MuPDF reads wrongly, from the positions of their glyphs."""

import re
from itertools import compress, pairwise

from finepdfs_assets.layout.scripts import select_special_characters
from finepdfs_assets.stages.extract.line_repair.line_glyphs import (
    POSITION_TOLERANCE_POINTS,
    SEPARATOR,
    ZERO_WIDTH_POINTS,
    LineGlyphs,
    encode_code_points,
)
from finepdfs_assets.stages.extract.lines import MIN_WORD_GAP_EMS

_COMBINING_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328"
_ACCENTS = "`´ˆ˜¯˘˙¨˚˝ˇ¸˛"
_COMBINING_BY_ACCENT = dict(zip(_ACCENTS, _COMBINING_MARKS, strict=True))
_has_accent = re.compile(f"[{_ACCENTS}]").search
_SPACING_ACCENT = re.compile(rf"[{_ACCENTS}](?:(?<!`)|(?=[aeiouı])(?:(?<=\w`)|(?<=\w `)(?![^\s]*')|(?=.\s)))")
_INNER_SOFT_HYPHEN = re.compile("\u00ad(?!\\s*$)", re.MULTILINE)
_LIGATURE_BEFORE_SPACE = re.compile("fi ")
_THREE_PAIRS = re.compile(b"\1\0(?=\1.\1)")  # in the flags of whether each character equals the next
_DOUBLED_LETTERS = re.compile(r"(.)\1(?<=[^\W\d])(?!\1)(\w)\2(\w)\3")


def list_letter_faults(text: str) -> list[re.Pattern[str]]:
    """Return the patterns of those faults that `repair_letters` repairs and that `text` may have."""
    special_characters = select_special_characters(text)
    is_present = {
        _SPACING_ACCENT: "`" in text or _has_accent(special_characters),
        _INNER_SOFT_HYPHEN: "\u00ad" in special_characters,
        _LIGATURE_BEFORE_SPACE: "fi " in text,
        _DOUBLED_LETTERS: _has_doubled_letters(text),
    }
    return [*compress(is_present, is_present.values())]


def _has_doubled_letters(text: str) -> bool:
    """Try the pattern only where three pairs follow each other, because a search with it costs ten times as much."""
    codes = encode_code_points(text)
    is_pair = codes[1:] == codes[:-1]
    return any(_DOUBLED_LETTERS.match(text, match.start()) for match in _THREE_PAIRS.finditer(is_pair.tobytes()))


def repair_letters(glyphs: LineGlyphs) -> None:
    for segment in glyphs.find_segments(_DOUBLED_LETTERS.search) if _has_doubled_letters(glyphs.text) else ():
        _remove_overstrikes(glyphs, segment)
    for match in _SPACING_ACCENT.finditer(glyphs.text):
        _combine_accent(glyphs, match.start())
    for segment in glyphs.find_segments(_LIGATURE_BEFORE_SPACE.search):
        _restore_letters_after_ligatures(glyphs, segment)
    for match in _INNER_SOFT_HYPHEN.finditer(glyphs.text):
        _resolve_soft_hyphen(glyphs, match.start())


def _measure_overlap(glyphs: LineGlyphs, first: int, second: int) -> float:
    """Return the overlap of two glyphs as a fraction of the narrower one."""
    (start, end), (other_start, other_end) = glyphs.get_extent(first), glyphs.get_extent(second)
    width = min(end - start, other_end - other_start)
    return (min(end, other_end) - max(start, other_start)) / max(width, ZERO_WIDTH_POINTS)


MIN_OVERSTRIKE_OVERLAP_FRACTION = 0.6


def _remove_overstrikes(glyphs: LineGlyphs, segment: range) -> None:
    """Remove each letter that is drawn again over itself, as for fake bold."""
    for first, second in pairwise(segment):
        is_repeated = glyphs.text[first] == glyphs.text[second]
        if is_repeated and _measure_overlap(glyphs, first, second) > MIN_OVERSTRIKE_OVERLAP_FRACTION:
            glyphs.set_text(first, "")


MIN_ACCENT_OVERLAP_FRACTION = 0.5


def _combine_accent(glyphs: LineGlyphs, accent: int) -> None:
    """Combine the spacing accent at the index `accent` with the letter that it is drawn over."""
    texts = glyphs.texts
    neighbours = [index for index in (accent + 1, accent - 1) if glyphs.text[index] != SEPARATOR]
    for base in neighbours:
        if (
            texts[accent] in _COMBINING_BY_ACCENT
            and texts[base].isalpha()
            and texts[base] not in _COMBINING_BY_ACCENT
            and _measure_overlap(glyphs, accent, base) > MIN_ACCENT_OVERLAP_FRACTION
        ):
            glyphs.set_text(base, texts[base].replace("ı", "i") + _COMBINING_BY_ACCENT[texts[accent]])
            glyphs.set_text(accent, "")
            for index in neighbours:
                if _is_space_under_letter(glyphs, index, base):
                    glyphs.set_text(index, "")


def _is_space_under_letter(glyphs: LineGlyphs, index: int, letter: int) -> bool:
    """Return whether MuPDF inserted a space at `index` where the pen only moved across `letter`, for its accent."""
    (start, end), (letter_start, letter_end) = glyphs.get_extent(index), glyphs.get_extent(letter)
    is_inside = start > letter_start - POSITION_TOLERANCE_POINTS and end < letter_end + POSITION_TOLERANCE_POINTS
    return is_inside and bool(glyphs.is_synthetic[index])


MAX_DROPPED_LETTER_WIDTH_EMS = 0.35


def _restore_letters_after_ligatures(glyphs: LineGlyphs, segment: range) -> None:
    """Restore the second `i` of `fii`, which MuPDF replaces with a space if the ligature has ActualText."""
    if any(glyphs.text[index] == " " and not glyphs.is_synthetic[index] for index in segment):
        for letter, gap in pairwise(segment):
            if glyphs.texts[letter] == "i" and glyphs.is_synthetic[gap]:
                (x0, x1), (_, gap_end) = glyphs.get_extent(letter), glyphs.get_extent(gap)
                if x1 - x0 < ZERO_WIDTH_POINTS and gap_end - x1 < MAX_DROPPED_LETTER_WIDTH_EMS * glyphs.sizes[gap]:
                    glyphs.set_text(gap, "i")


def _resolve_soft_hyphen(glyphs: LineGlyphs, index: int) -> None:
    """Replace a soft hyphen inside a line with a hyphen if it has a width, and otherwise remove it."""
    start, end = glyphs.get_extent(index)
    glyphs.set_text(index, "-" if end - start > MIN_WORD_GAP_EMS * glyphs.sizes[index] else "")
