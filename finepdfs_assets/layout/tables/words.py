"""The words of lines, with positions that are estimated from their characters."""

import numpy as np

from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.scripts import is_mostly_right_to_left
from finepdfs_assets.layout.tables.characters import measure_texts
from finepdfs_assets.layout.tables.groups import Groups, compute_median_by_label
from finepdfs_assets.layout.tables.line_arrays import LineArrays

SPACE_WIDTH_EMS = 0.27
MONOSPACE_WIDTH_EMS = 0.6


class Words:
    """The words of `lines`, from left to right within each line."""

    def __init__(self, lines: LineArrays) -> None:
        word_lists = [_list_words(line) if " " in line.text else [line.text] for line in lines.lines]
        self.text = measure_texts([word for words in word_lists for word in words])
        self.groups = groups = Groups.from_lengths(word_lists)  # one for each line
        length, _, digits, letters, capitals, operators = self.text[:6]
        is_mono = groups.broadcast(lines.mono > 0)
        character_widths = 0.3 + 0.21 * digits + 0.17 * letters + 0.21 * capitals + 0.4 * operators
        widths = length * np.where(is_mono, MONOSPACE_WIDTH_EMS, character_widths)
        starts = groups.sum_preceding(widths + np.where(is_mono, MONOSPACE_WIDTH_EMS, SPACE_WIDTH_EMS))
        natural_widths = (starts + widths)[groups.stops - 1]
        ratios, is_single = lines.width / (natural_widths * lines.size), groups.sizes == 1
        single_ratios = compute_median_by_label(lines.groups.owners[is_single], ratios[is_single], len(lines.groups))
        max_ratios = lines.groups.broadcast(single_ratios + (single_ratios == 0))
        scales = np.where(is_single, ratios, np.minimum(ratios, max_ratios)) * lines.size
        stretches = (lines.width - natural_widths * scales) / np.maximum(groups.sizes - 1, 1)
        x0, scales, stretches = groups.broadcast(np.array([lines.x0, scales, stretches]))
        self.x0 = x0 + starts * scales + groups.ranks * stretches
        self.x1 = self.x0 + widths * scales


def _list_words(line: Line) -> list[str]:
    if line.turns or not (words := line.text.split()):
        return [line.text]
    return words[::-1] if is_mostly_right_to_left(line.text) else words
