"""Distinguishes a model's repetition loop from text that a page really repeats."""

from itertools import takewhile

ANCHOR_CHARACTERS = 12  # the substring whose next occurrence gives the period
MAX_UNIT_CHARACTERS = 2000
MIN_REPEAT_COUNT = 5
MIN_LETTER_BYTES = 160  # in UTF-8, so that a Han character counts as much as a short word
MAX_FILLER_CHARACTERS = 3000  # dots, rules, zeros or empty cells


def has_loop(text: str) -> bool:
    """Return whether a character, a word or some lines repeat consecutively more often than they do on real pages."""
    start = 0
    while start + ANCHOR_CHARACTERS < len(text):
        period = text.find(text[start : start + ANCHOR_CHARACTERS], start + 1, start + MAX_UNIT_CHARACTERS) - start
        unit, end = text[start : start + period] if period > 0 else "", start
        while unit and text.startswith(unit, end):
            end += period
        if unit and end - start > 2 * period:
            # The search may have entered the run in the middle of a unit.
            leading_length = _measure_common_prefix(text[max(0, start - period) : start][::-1], unit[::-1])
            trailing_length = _measure_common_prefix(text[end : end + period], unit)
            if _is_loop(unit, (leading_length + end - start + trailing_length) // period):
                return True
            start = end
        else:
            start += ANCHOR_CHARACTERS // 2
    return False


def _measure_common_prefix(first: str, second: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second, strict=False)))


def _is_loop(unit: str, repeat_count: int) -> bool:
    if repeat_count < MIN_REPEAT_COUNT:
        return False
    letter_bytes = len("".join(filter(str.isalpha, unit)).encode()) * repeat_count
    if not letter_bytes:
        return len(unit) * repeat_count >= MAX_FILLER_CHARACTERS
    is_table_or_form = "|" in unit or "__" in unit or "...." in unit  # their rows do repeat
    min_bytes = MIN_LETTER_BYTES * (4 if is_table_or_form else 1)
    return letter_bytes >= (min_bytes if repeat_count >= 2 * MIN_REPEAT_COUNT else 2 * min_bytes)
