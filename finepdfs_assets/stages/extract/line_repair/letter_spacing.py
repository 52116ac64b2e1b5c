"""Text whose letters are so far apart that MuPDF inserts a space after each."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from finepdfs_assets.layout.scripts import CJK_SCRIPTS
from finepdfs_assets.stages.extract.line_repair.line_glyphs import LineGlyphs

SPACED_LETTERS = re.compile(r" [^\W\d_] [^\W\d_] [^\W\d_] \w")
_HANGUL_OR_HAN = f"[{CJK_SCRIPTS}\uac00-\ud7af]"

# A gap between letter-spaced words exceeds the median gap by both amounts.
MIN_EXTRA_GAP_EMS = 0.12
MIN_EXTRA_GAP_FRACTION = 0.3
MAX_LETTER_SPACING_EMS = 0.7


def remove_letter_spacing(text: str, glyphs: LineGlyphs, span: range, size: float) -> str:
    """Return `text`, that of the glyphs in `span`, with spaces only between words if it is letter-spaced."""
    if not SPACED_LETTERS.search(text) or (not text.isascii() and re.search(_HANGUL_OR_HAN, text)):
        return text
    indices = [index for index in span if glyphs.texts[index] not in ("", " ")]
    letters = [glyphs.texts[index] for index in indices]
    gaps = (glyphs.starts[indices[1:]] - glyphs.ends[indices[:-1]]).tolist()
    spacing = median(gaps)
    word_gap = spacing + max(MIN_EXTRA_GAP_EMS * size, MIN_EXTRA_GAP_FRACTION * spacing)
    if spacing > MAX_LETTER_SPACING_EMS * size or not _are_spaced_words(letters, gaps, word_gap, size):
        return text
    words = "".join(" " * (gap >= word_gap) + letter.strip() for gap, letter in zip([0, *gaps], letters, strict=True))
    return " " * text.startswith(" ") + words + " " * text.endswith(" ")


MAX_TOUCHING_GAP_EMS = 0.03
MAX_TOUCHING_FRACTION = 0.12  # of the gaps
MIN_DISTINCT_LETTERS = 4


def _are_spaced_words(letters: Sequence[str], gaps: Sequence[float], word_gap: float, size: float) -> bool:
    """Return False for one-letter words among letters that touch, for a row of marks, and for the alphabet."""
    if sum(gap < MAX_TOUCHING_GAP_EMS * size for gap in gaps) > MAX_TOUCHING_FRACTION * len(gaps):
        return False
    if sum(ord(right[0]) - ord(left[0]) == 1 for left, right in pairwise(letters)) > len(gaps) / 2:
        return False
    return len(set(letters)) >= MIN_DISTINCT_LETTERS and (max(gaps) >= word_gap or letters[0].isupper())
