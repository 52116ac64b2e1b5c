"""Decides from a document's own spelling whether a hyphen at a line end breaks a word or joins a compound."""

import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.scripts import CJK_SCRIPTS

HYPHENS = "-‐‑"
SOFT_HYPHEN = "\u00ad"
_BREAK_CHARACTERS = HYPHENS + SOFT_HYPHEN
MIN_WORD_LETTERS = 4  # a shorter part may be a syllable that happens to be a word
is_address = re.compile(r"://|www\.|^\W?[~.]?/\w|\w@\w").search
_LETTER = rf"[^\W\d_{CJK_SCRIPTS}]"
_WORD = re.compile(f"{_LETTER}+(?:-{_LETTER}+)*")
_match_letters = re.compile(f"{_LETTER}+").match

# Fallbacks for words that occur nowhere else in the document.
_CONJUNCTIONS = frozenset("and or und oder bzw sowie och eller og ja tai és vagy".split())  # noqa: SIM905
_COMPOUND_HEADS = frozenset(
    "well self non half cross ill so long short high low full third two three four".split()  # noqa: SIM905
)
_COMPOUND_TAILS = frozenset(
    "based known related specific free like term level scale year old up oriented driven friendly wide".split()  # noqa: SIM905
)

WordBreak = tuple[str, str]  # the letters before and after a hyphen at a line end


@dataclass(frozen=True, slots=True)
class Spelling:
    """How a document spells its words within lines, in lower case."""

    words: Set[str]  # includes each hyphenated pair of words
    compound_heads: frozenset[str]  # the first words of those pairs
    hyphenates: bool  # it breaks words at line ends
    closes_compounds: bool  # it writes compounds as one word, as German and Dutch do


def resolve_hyphen(before: str, after: str, get_spelling: Callable[[], Spelling]) -> str:
    """Return the replacement for the hyphen that ends `before`: nothing, the hyphen, or the hyphen and a space."""
    hyphen, token = before[-1], before.rpartition(" ")[2][:-1]
    reversed_head = _match_letters(token[::-1])
    if not reversed_head:
        return "" if _ends_with_mark(token) and after[0].isalpha() else hyphen
    if not (tail_match := _match_letters(after)):
        return hyphen
    head, tail = reversed_head.group()[::-1], tail_match.group()
    if _is_one_word(token, head, tail, get_spelling()):
        return ""
    return hyphen + " " * (tail in _CONJUNCTIONS and after[len(tail) : len(tail) + 1] in " .")


def _ends_with_mark(token: str) -> bool:
    """Return whether `token` ends with a vowel sign or a combining accent, which count as letters here."""
    return "\u0300" <= token[-1:] <= "\u036f" or "\u0900" <= token[-1:] <= "\u0dff"


def _is_one_word(token: str, head: str, tail: str, spelling: Spelling) -> bool:
    """Return whether `head`, the last letters of `token`, and `tail` are one word."""
    left, right = head.lower(), tail.lower()
    occurs_joined, occurs_hyphenated = left + right in spelling.words, f"{left}-{right}" in spelling.words
    if tail[0].isupper() and not head.isupper():
        return occurs_joined and not occurs_hyphenated
    if occurs_joined or occurs_hyphenated:
        return occurs_joined and (spelling.hyphenates or not occurs_hyphenated)
    return spelling.hyphenates and not (
        _is_identifier(token, head, tail, spelling) or _is_compound(left, right, spelling)
    )


def _is_identifier(token: str, head: str, tail: str, spelling: Spelling) -> bool:
    """Return whether `token` is an acronym, an address or a name that already contains a hyphen."""
    is_acronym = not head[1:].islower() and head.lower() != head and not tail.isupper()
    is_hyphenated_name = "-" in token and token.islower() and head.lower() in spelling.words
    return is_acronym or is_hyphenated_name or bool(is_address(token))


def _is_compound(left: str, right: str, spelling: Spelling) -> bool:
    """Guess whether two lower-case parts that occur together nowhere else are a hyphenated compound."""
    if right in _CONJUNCTIONS or right in _COMPOUND_TAILS or len(left) < 2:
        return True
    if len(right) < MIN_WORD_LETTERS:
        return False
    if left in _COMPOUND_HEADS and (right in spelling.words or len(left) >= MIN_WORD_LETTERS):
        return True
    is_known_head = len(left) > 2 and (left in spelling.compound_heads or left in spelling.words)
    return is_known_head and right in spelling.words and not spelling.closes_compounds


def measure_spelling(pages: Sequence[Sequence[Line]]) -> Spelling:
    words, breaks = _collect_words(pages)
    pairs = [pair for word in words if "-" in word for pair in pairwise(word.split("-"))]
    words.update(f"{head}-{tail}" for head, tail in pairs)
    broken_words = [(head, tail) for head, tail in breaks if head + tail in words]
    return Spelling(
        words=words,
        compound_heads=frozenset(head for head, _ in pairs),
        hyphenates=_uses_hyphenation(pages, words, breaks, len(broken_words)),
        closes_compounds=_uses_closed_compounds(words, broken_words),
    )


MAX_HEAD_CHARACTERS = 39


_SEPARATOR_BYTES = bytes(code for code in range(128) if not chr(code).isalpha() and chr(code) != "-")
_SEPARATORS_TO_SPACES = bytes.maketrans(_SEPARATOR_BYTES, b" " * len(_SEPARATOR_BYTES))


def _collect_words(pages: Sequence[Sequence[Line]]) -> tuple[set[str], list[WordBreak]]:
    """Return the words that no line end interrupts, and the word breaks at line ends."""
    tokens: set[bytes] = set()
    breaks: list[WordBreak] = []
    for lines in pages:
        texts = [line.text for line in lines]
        for index in [index for index, text in enumerate(texts[:-1]) if text[-1] in _BREAK_CHARACTERS]:
            texts[index], _, before = texts[index].rpartition(" ")
            after, _, texts[index + 1] = texts[index + 1].partition(" ")
            head = _match_letters(before[-2::-1][:MAX_HEAD_CHARACTERS].lower())
            if head and (tail := _WORD.match(after.lower().replace("‐", "-"))):
                breaks.append((head.group()[::-1], tail.group()))
        tokens.update(" ".join(texts).encode(errors="replace").lower().translate(_SEPARATORS_TO_SPACES).split())
    plain_tokens = {token for token in tokens if token.isalpha()}  # these need no regex
    other_tokens = b" ".join(tokens - plain_tokens).decode().lower().replace("‐", "-")
    return {*b" ".join(plain_tokens).decode().split(), *_WORD.findall(other_tokens)}, breaks


MIN_BROKEN_WORDS_PER_COMPOUND = 0.1
MIN_COMPOUND_BREAKS = 3  # with fewer, the next two rules decide
MIN_SYLLABLE_BREAK_FRACTION = 0.6
MIN_HYPHENATED_LINE_FRACTION = 0.04  # compounds alone end fewer of the wrapped lines with a hyphen


def _uses_hyphenation(
    pages: Sequence[Sequence[Line]], words: Set[str], breaks: Sequence[WordBreak], broken_word_count: int
) -> bool:
    compound_count = sum(f"{head}-{tail}" in words for head, tail in breaks)
    compound_count += sum(head in words and tail in words and head + tail not in words for head, tail in breaks)
    if broken_word_count > MIN_BROKEN_WORDS_PER_COMPOUND * compound_count:
        return True
    if compound_count >= MIN_COMPOUND_BREAKS:
        return False
    syllable_break_count = sum(head not in words and tail not in words for head, tail in breaks)
    if syllable_break_count > max(1, MIN_SYLLABLE_BREAK_FRACTION * len(breaks)):
        return True
    return len(breaks) > MIN_HYPHENATED_LINE_FRACTION * _count_wrapped_lines(pages)


MIN_PROSE_CHARACTERS = 30


def _count_wrapped_lines(pages: Sequence[Sequence[Line]]) -> int:
    """Estimate how many lines of prose continue on the next line."""
    return sum([len(line.text) > MIN_PROSE_CHARACTERS and line.text[-1].islower() for lines in pages for line in lines])


MIN_CLOSED_COMPOUND_FRACTION = 0.05  # of the broken words


def _uses_closed_compounds(words: Set[str], broken_words: Sequence[WordBreak]) -> bool:
    closed_count = sum(
        head in words and tail in words and min(len(head), len(tail)) >= MIN_WORD_LETTERS for head, tail in broken_words
    )
    return closed_count > max(2, MIN_CLOSED_COMPOUND_FRACTION * len(broken_words))
