"""Repairs of the spaces that MuPDF omits or adds, from the gaps between glyphs."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import median

import numpy as np

from finepdfs_assets.layout.scripts import CJK_SCRIPTS, select_special_characters
from finepdfs_assets.stages.extract.line_repair.baselines import has_complex_script
from finepdfs_assets.stages.extract.line_repair.line_glyphs import SEPARATOR, LineGlyphs
from finepdfs_assets.stages.extract.lines import MATH_SYMBOLS, MIN_WORD_GAP_EMS

# MuPDF turns a gap into a space only after these.
_CHECKED_CHARACTERS = "\x00-\u06ff\u2000-\u20cf"
_has_unchecked_character = re.compile(f"[^{_CHECKED_CHARACTERS}\u20d0-\u20ff{MATH_SYMBOLS}\ufdd0-\ufdef]").search
# Patterns with this class are compiled on demand, because its ideographs take milliseconds.
_SPACELESS_CHARACTERS = f"{_CHECKED_CHARACTERS}\ue000-\uf8ff\ufdd0-\ufdef\ufffd{CJK_SCRIPTS}"
_UNCHECKED_LETTER_GAP = rf"[^{_SPACELESS_CHARACTERS}\u20d0-\u20ff{MATH_SYMBOLS}](?=\S)"
_SEGMENT = re.compile(f"[^{SEPARATOR}]+")
is_gapped_code = re.compile(r" (?<=\w )(?:[,;)\]]|[.:]\S|\(\))| (?<=\w[(/.] )\w").search  # as on a fixed grid


def list_gap_faults(text: str) -> list[re.Pattern[str]]:
    """Return the pattern of a letter after which MuPDF may have omitted a space, if `text` has such a letter."""
    special_characters = select_special_characters(text)
    if not _has_unchecked_character(special_characters):
        return []
    pattern = re.compile(_UNCHECKED_LETTER_GAP)
    return [pattern] if pattern.search(f"{special_characters}.") else []


MIN_FUSED_LETTER_COUNT = 13
MAX_MEAN_WORD_LENGTH = 10  # with its space
_LETTER = "[A-Za-zÀ-ÖØ-öø-ɏ\u0370-\u052f]"
_has_long_word = re.compile(f"{_LETTER}{_LETTER}{{{MIN_FUSED_LETTER_COUNT - 1}}}").search  # a first class is faster


def may_have_fused_words(text: str) -> bool:
    """Return whether the line `text` has a long run of letters, and fewer spaces than languages usually do."""
    return len(text) > MAX_MEAN_WORD_LENGTH * (text.count(" ") + 1) and "/" not in text and bool(_has_long_word(text))


MIN_CODE_SPACE_EMS = 0.24
MAX_TIGHT_SPACE_EMS = 0.175


def repair_spaces(glyphs: LineGlyphs) -> None:
    """Repair the lines of `glyphs`, except those whose spaces `rebuild_lines` finds."""
    starts, ends, sizes = glyphs.starts, glyphs.ends, glyphs.sizes
    line_texts = [glyphs.text[start : end - 1] for start, end in pairwise(glyphs.bounds)]
    lines = [
        line if line and (line.turns or not has_complex_script(text)) else None
        for line, text in zip(glyphs.lines, line_texts, strict=True)
    ]
    if not any(lines):
        return
    if not glyphs.text.isascii():
        [indices] = (starts[1:] - ends[:-1] > MIN_WORD_GAP_EMS * sizes[1:]).nonzero()
        for index, line_index in zip(indices.tolist(), glyphs.line_indices[indices].tolist(), strict=True):
            if lines[line_index] and _is_missing_space(glyphs, index + 1):
                glyphs.word_starts.add(index + 1)
    is_code = np.array([bool(line and line.mono) for line in lines])[glyphs.line_indices]
    max_widths = np.where(is_code, MIN_CODE_SPACE_EMS, MAX_TIGHT_SPACE_EMS) * sizes
    is_narrow = glyphs.is_synthetic & (ends - starts < max_widths)
    for index in (is_narrow & is_code).nonzero()[0].tolist():
        if glyphs.text[index] == " ":
            glyphs.set_text(index, "")
    tight_line_indices = set(glyphs.line_indices[is_narrow].tolist())
    for line_index, (line, text) in enumerate(zip(lines, line_texts, strict=True)):
        if line and not line.mono and (line_index in tight_line_indices or may_have_fused_words(text)):
            for segment in _SEGMENT.finditer(glyphs.text, *glyphs.bounds[line_index : line_index + 2]):
                _split_fused_words(glyphs, *segment.span(), line.size)


GAP_LOOKBEHIND_GLYPHS = 4  # a mark may end before its letter does


def _is_missing_space(glyphs: LineGlyphs, index: int) -> bool:
    """Return whether the gap before the glyph at `index` separates words, although MuPDF inserted no space."""
    text = glyphs.text
    if not _is_unchecked(text[index - 1]) or text[index].isspace() or unicodedata.category(text[index])[0] == "M":
        return False
    first = max(0, index - GAP_LOOKBEHIND_GLYPHS)
    first = max(first, text.rfind(SEPARATOR, first, index) + 1)
    gap = glyphs.starts.item(index) - max(glyphs.ends[first:index].tolist())
    return bool(gap > MIN_WORD_GAP_EMS * glyphs.sizes.item(index))


@lru_cache(maxsize=4096)
def _is_unchecked(character: str) -> bool:
    return character > "\u06ff" and not re.match(f"[{_SPACELESS_CHARACTERS}]", character)


MIN_TIGHT_SPACE_COUNT = 2


def _split_fused_words(glyphs: LineGlyphs, start: int, end: int, size: float) -> None:
    """Insert spaces at the narrow word gaps between these indices, unless the spaces there are drawn.

    Where the gaps that MuPDF took for spaces are barely wide enough, it may have missed others.
    """
    starts, ends, is_synthetic = glyphs.starts[start:end], glyphs.ends[start:end], glyphs.is_synthetic[start:end]
    if end - start < 2 or glyphs.text.count(" ", start + 1, end - 1) > np.count_nonzero(is_synthetic[1:-1]):
        return
    if not may_have_fused_words(glyphs.text[start:end]):
        widths = (ends - starts)[is_synthetic].tolist()
        if len(widths) < MIN_TIGHT_SPACE_COUNT or median(widths) >= MAX_TIGHT_SPACE_EMS * size:
            return
    for offset in find_word_starts(((starts[1:] - ends[:-1]) / size).tolist()):
        before, after = glyphs.texts[start + offset - 1 : start + offset + 1]
        if before.strip() and after.strip() and after not in ".,;:!?)":
            glyphs.word_starts.add(start + offset)


# A word gap exceeds the median gap between letters by so much. Kerning moves letters by less, or closer together.
MIN_NARROW_GAP_EMS = 0.07
MIN_LONE_WORD_GAP_EMS = 0.1
MAX_LETTER_GAP_FRACTION = 0.55  # of the median word gap
MIN_MEAN_WORD_LENGTH = 2.5
MAX_AMBIGUOUS_GAP_RATIO = 0.3  # of the number of gaps between the two kinds to that of word gaps


def find_word_starts(gaps: Sequence[float]) -> list[int]:
    """Return the indices of the glyphs that follow a word gap, if `gaps`, in ems, have two distinct widths."""
    letter_gap = median(gaps)
    if max(gaps) - letter_gap < MIN_NARROW_GAP_EMS:
        return []
    gaps = [gap - letter_gap for gap in gaps]
    word_gap = median([gap for gap in gaps if gap >= MIN_NARROW_GAP_EMS] or [0])
    threshold = max(MIN_NARROW_GAP_EMS, MAX_LETTER_GAP_FRACTION * word_gap)
    starts = [index for index, gap in enumerate(gaps, 1) if gap >= threshold]
    ambiguous_count = sum(threshold * MAX_LETTER_GAP_FRACTION < gap < threshold for gap in gaps)
    is_distinct = ambiguous_count <= MAX_AMBIGUOUS_GAP_RATIO * len(starts) and (
        len(starts) > 2 or word_gap >= MIN_LONE_WORD_GAP_EMS
    )
    return starts if is_distinct and len(gaps) + 1 >= MIN_MEAN_WORD_LENGTH * (len(starts) + 1) else []
