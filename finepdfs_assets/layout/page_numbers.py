"""Parses printed page numbers."""

import re
from collections.abc import Sequence

_PAGE_WORDS = (
    r"page|pag|pagina|página|pág|p|pg|seite|s|side|sida|sivu|strona|str|strana|stran|oldal|sayfa|halaman|hal|trang|lk"
    r"|стр|страница|сторінка|с|σελίδα|σελ|صفحة|صفحه|עמוד|หน้า|第|페이지"
)
_OF_WORDS = r"/|\||of|de|di|von|van|av|af|sur|z|ze|od|iz|din|dari|из|з|від|от|από|من|از|מתוך|页\W*共|頁\W*共"
_ROMAN = r"(?=[ivxl])(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3})"
_PAGE_NUMBER = re.compile(
    rf"[-–—\[(|~·•\s]*(?:(?:{_PAGE_WORDS})\.?:?\s*)?(?:[A-Z]{{1,2}}[-–])?(?:(\d{{1,4}})|({_ROMAN}))"
    rf"(?:\s*(?:{_OF_WORDS})\s*(?:\d{{1,4}}|{_ROMAN}))?\s*(?:[页頁쪽]|ページ|\| ?p ?a ?g ?e)?[-–—\])|~·•\s]*",
    re.IGNORECASE,
)
_ROMAN_VALUES = {"i": 1, "v": 5, "x": 10, "l": 50}
YEARS = range(1901, 2100)


def parse_page_number(text: str) -> int | None:
    """Return the number if `text` is only a page number: `7`, `- vii -`, `A-7`, `7 / 12` or `Page 7 of 12`."""
    if not (match := _PAGE_NUMBER.fullmatch(text)):
        return None
    if match[1]:
        return int(match[1])
    values = [_ROMAN_VALUES.get(letter, 1) for letter in match[2].lower()]
    return sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))


def matches_page_sequence(numbers: Sequence[int], others: Sequence[int], distance: int) -> bool:
    """Return whether two lines, `distance` pages apart, have equal numbers except for page counters (never years)."""
    if len(numbers) != len(others):
        return False
    for number, other in zip(numbers, others, strict=True):
        if number != other and (number - other not in (distance, 2 * distance) or number in YEARS):
            return False
    return True
