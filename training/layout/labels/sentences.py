"""Labels the line breaks of untagged documents where a sentence plainly runs on, or a paragraph plainly starts."""

import re
from collections.abc import Sequence
from itertools import pairwise

from finepdfs_assets.layout.page import Line, PageGeometry
from training.layout.labels.annotation import get_annotation

MAX_PITCH_EMS = 1.7
MIN_SHORTFALL_EMS = 10
MAX_INDENT_EMS = 2
_match_sentence_start = re.compile(r"[A-ZА-Я][a-zà-ÿа-я]{0,10},? \w.{35}").match
_ends_in_words = re.compile(r"[^\W\d_]{2,},? [^\W\d_]{2,},? [^\W\d_]{2,}[,-]?$").search
_ends_in_function_word = re.compile(r"\w \w+ (?:the|of|in|by|to|for|an|with|from|de|la|le|der|die)$").search
_match_lowercase_words = re.compile(r"[a-zà-ÿа-я]{2,}(?:\.$|[,.]? \w+,? \w)").match


def annotate_from_sentences(pages: Sequence[PageGeometry]) -> None:
    for page in pages:
        for upper, lower in pairwise(page.lines):
            if upper.y1 < lower.y1 and lower.x0 < upper.x1 and not (upper.mono or lower.mono):
                is_wrap, is_start = _is_wrap(upper, lower), _is_start(upper, lower)
                if is_wrap != is_start:
                    get_annotation(lower).previous = get_annotation(upper), is_start


def _is_wrap(upper: Line, lower: Line) -> bool:
    if upper.size != lower.size or lower.y1 - upper.y1 > MAX_PITCH_EMS * upper.size:
        return False
    return bool(
        _ends_in_function_word(upper.text) or (_ends_in_words(upper.text) and _match_lowercase_words(lower.text))
    )


def _is_start(upper: Line, lower: Line) -> bool:
    """Return whether a long line starts with a capitalized word that would have fitted on the line above."""
    is_short = (
        lower.x1 - upper.x1 > MIN_SHORTFALL_EMS * lower.size and upper.x0 < lower.x0 + MAX_INDENT_EMS * lower.size
    )
    return is_short and upper.text[-1] not in ",-" and bool(_match_sentence_start(lower.text))
