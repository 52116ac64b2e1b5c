"""Joins the lines of a paragraph, and decides which hyphens at line ends belong to the words."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from finepdfs_assets.layout.hyphenation import (
    HYPHENS,
    SOFT_HYPHEN,
    Spelling,
    is_address,
    measure_spelling,
    resolve_hyphen,
)
from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.scripts import starts_in_unspaced_script

URL_LOOKBEHIND_CHARACTERS = 80


class LineJoiner:
    """Joins lines by the spelling of the document in `pages`, which is measured when it is first needed."""

    def __init__(self, pages: Sequence[Sequence[Line]]) -> None:
        self._pages = pages

    def join_lines(self, texts: Sequence[str]) -> str:
        if len(texts) == 1:
            return texts[0]
        parts = [texts[0]]
        for text in texts[1:]:
            before = parts[-1]
            end = before[-1]
            if end == "~" and _continues_strikeout(before, text):
                parts[-1], text = before[:-2], text[2:]
                before, end = parts[-1], parts[-1][-1]
            if end == SOFT_HYPHEN:
                parts[-1] = before[:-1]
            elif end in HYPHENS and len(before) > 1 and before[-2] != " ":
                parts[-1] = before[:-1] + resolve_hyphen(before, text, lambda: self._spelling)
            elif text[0] in "./-" and _continues_url(before, text):
                pass
            elif (end.isascii() and end not in "/._=#" and text[0].isascii()) or self._needs_space(before, text):
                parts.append(" ")
            parts.append(text)
        return "".join(parts)

    def _needs_space(self, before: str, after: str) -> bool:
        end, start = before[-1], after[0]
        if "가" <= end <= "힣" and "가" <= start <= "힣":  # Korean has spaces, but its lines may break inside words
            return self._syllable_pair_counts[end + start] <= self._syllable_pair_counts[f"{end} {start}"]
        if starts_in_unspaced_script(end) or starts_in_unspaced_script(start):
            other = start if starts_in_unspaced_script(end) else end
            return other.isascii() and end.isalnum() and start.isalnum()
        return _needs_space_after_punctuation(before, start)

    @cached_property
    def _syllable_pair_counts(self) -> Counter[str]:
        """The frequency of each pair of Hangul syllables, with a space between them and without."""
        counts: Counter[str] = Counter()
        for lines in self._pages:
            counts.update(re.findall("(?=([가-힣] ?[가-힣]))", "\n".join([line.text for line in lines])))
        return counts

    @cached_property
    def _spelling(self) -> Spelling:
        return measure_spelling(self._pages)


def _continues_url(before: str, after: str) -> bool:
    """Return whether `before` ends in a URL that was broken before the punctuation that starts `after`."""
    last_word = before.rpartition(" ")[2]
    return after[1:2].isalnum() and before[-1].isalnum() and "://" in last_word


def _continues_strikeout(before: str, after: str) -> bool:
    """Return whether `before` ends with struck-out text, and `after` starts with more."""
    return bool(re.fullmatch(r"[^~\s]~~", before[-3:]) and re.match(r"~~[^~\s]", after))


def _needs_space_after_punctuation(before: str, next_character: str) -> bool:
    """Return False if the line `before` ends in an unspaced dash or inside a URL, path or email address."""
    end = before[-1]
    if end in "—–/_":
        ends_url = end == "/" and next_character.isupper() and "://" in before[-URL_LOOKBEHIND_CHARACTERS:]
        return before[-2:-1] in (" ", "") or ends_url
    if end in ".=#" and (next_character.islower() or next_character.isdigit()):
        return not is_address(before.rpartition(" ")[2]) or before[-2] in ")>"
    return True
