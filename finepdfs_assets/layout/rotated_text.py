"""Sorts the rotated and oblique lines of a page into stamps, isolated labels and prose."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from finepdfs_assets.layout.page import Line, PageGeometry, select_lines_in_box
from finepdfs_assets.layout.rotation import Rotation
from finepdfs_assets.layout.scripts import is_caption, starts_in_unspaced_script

STAMP_MARGIN_FRACTION = 0.08  # of the page's width and height; rotated text here is a stamp or a running header


@dataclass(slots=True)
class RotatedText:
    stamps: list[Line] = field(default_factory=list)
    labels: list[Line] = field(default_factory=list)  # axis titles, credits and tabs
    prose: list[tuple[Rotation, list[Line]]] = field(default_factory=list)  # for each direction


def split_rotated_text(geometry: PageGeometry, lines: Sequence[Line]) -> RotatedText:
    start, end = STAMP_MARGIN_FRACTION, 1 - STAMP_MARGIN_FRACTION
    box = start * geometry.width, start * geometry.height, end * geometry.width, end * geometry.height
    inner = set(select_lines_in_box(lines, box))
    text = RotatedText()
    by_direction: defaultdict[tuple[int, float], list[Line]] = defaultdict(list)
    for line in lines:
        (by_direction[line.turns, line.skew] if line in inner or line.skew else text.stamps).append(line)
    for (turns, skew), parallel in sorted(by_direction.items()):
        if skew or _has_prose(parallel):
            text.prose.append((Rotation(geometry, turns, skew), parallel))
        else:
            text.labels += parallel
    return text


MIN_PHRASE_WORDS = 4
MIN_UNSPACED_PHRASE_CHARACTERS = 10
MIN_PROSE_LETTERS = 120


def _has_prose(lines: Sequence[Line]) -> bool:
    """Return whether `lines` have a phrase, a caption or many words."""
    for line in lines:
        is_unspaced = starts_in_unspaced_script(line.text) and len(line.text) >= MIN_UNSPACED_PHRASE_CHARACTERS
        if (
            is_unspaced
            or is_caption(line.text)
            or sum(word[0].isalpha() for word in line.text.split()) >= MIN_PHRASE_WORDS
        ):
            return True
    return sum(char.isalpha() for line in lines for char in line.text) >= MIN_PROSE_LETTERS
