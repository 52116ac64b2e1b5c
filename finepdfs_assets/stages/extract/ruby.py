"""Ruby: the pronunciation that is printed in small type along ideographs. It would split their sentence."""

import re
from bisect import bisect_left

from finepdfs_assets.layout.page import Line

MAX_SIZE_RATIO = 0.65
MAX_DISTANCE_EMS = 0.4  # between the bottom of the ruby and the top of its base, which may overlap by as much
MAX_BASE_SIZE_RATIO = 4
MAX_SEARCHED_BASES = 200  # for each line, which keeps the cost of a crowded row linear
_PINYIN = "a-zü·āáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜɑɡ"
_is_pronunciation = re.compile(rf"[ぁ-ヿㄅ-ㄯˊˇˋ˙﹅﹆\s]+|[{_PINYIN}\s]+").fullmatch
has_ideograph = re.compile("[々\u3400-\u9fff]").search


def remove_ruby(lines: list[Line]) -> list[Line]:
    """Return `lines` without those that annotate the line directly below them."""
    bases = sorted([line for line in lines if has_ideograph(line.text)], key=lambda line: line.y0)
    tops = [base.y0 for base in bases]

    def is_ruby(line: Line) -> bool:
        reach = MAX_DISTANCE_EMS * MAX_BASE_SIZE_RATIO * line.size
        start = bisect_left(tops, line.y1 - reach)
        end = min(bisect_left(tops, line.y1 + reach), start + MAX_SEARCHED_BASES)
        return any(
            line.size < MAX_SIZE_RATIO * base.size
            and abs(base.y0 - line.y1) < MAX_DISTANCE_EMS * base.size
            and min(line.x1, base.x1) > max(line.x0, base.x0)
            and line.turns == base.turns
            for base in bases[start:end]
        )

    ruby = {line for line in lines if _is_pronunciation(line.text) and is_ruby(line)}
    if all(line.text.isascii() for line in ruby):  # without a tone mark, these are small words and not pinyin
        return lines
    return [line for line in lines if line not in ruby]
