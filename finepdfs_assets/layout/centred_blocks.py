"""Finds stacks of centred lines, such as an author's name above an affiliation and an email address."""

import re
from collections.abc import Sequence
from itertools import pairwise

from finepdfs_assets.layout.page import Line

MAX_CENTRE_OFFSET_EMS = 0.4
MAX_STACK_GAP_EMS = 1.1
MIN_JUSTIFIED_WIDTH_EMS = 15
MIN_RAGGED_EMS = 0.5  # between the left edges of some lines of a stack
_has_email_address = re.compile(r"@[\w-]+\.\w").search


def is_centred_below(upper: Line, lower: Line) -> bool:
    """Return whether `lower` is directly below `upper` with the same centre, and they are not justified prose."""
    tolerance = MAX_CENTRE_OFFSET_EMS * upper.size
    if abs(upper.x0 + upper.x1 - lower.x0 - lower.x1) > 2 * tolerance or upper.is_display or lower.is_display:
        return False
    is_justified = abs(upper.x0 - lower.x0) < tolerance and upper.x1 - upper.x0 > MIN_JUSTIFIED_WIDTH_EMS * upper.size
    return not is_justified and upper.y0 < lower.y0 < upper.y1 + MAX_STACK_GAP_EMS * upper.size


def is_centred_stack(lines: Sequence[Line]) -> bool:
    """Return whether `lines`, from top to bottom, are centred below one another and not flush left."""
    if len(lines) < 2 or not all(is_centred_below(upper, lower) for upper, lower in pairwise(lines)):
        return False
    return max(line.x0 for line in lines) - min(line.x0 for line in lines) > MIN_RAGGED_EMS * lines[0].size


MAX_CONTACT_LINES = 8  # on each side of the email address
MAX_CONTACT_SIZE_RATIO = 1.35  # to the email address; larger text is a title


def find_contact_lines(lines: Sequence[Line]) -> list[int]:
    """Return the indices of those of `lines`, in reading order, that are in a centred stack with an email address."""
    indices: list[int] = []
    for index in [index for index, line in enumerate(lines) if "@" in line.text and _has_email_address(line.text)]:
        first = last = index
        max_size = MAX_CONTACT_SIZE_RATIO * lines[index].size
        while first > max(0, index - MAX_CONTACT_LINES) and _extends_stack(lines, first - 1, max_size):
            first -= 1
        while last < min(len(lines) - 1, index + MAX_CONTACT_LINES) and _extends_stack(lines, last, max_size):
            last += 1
        if is_centred_stack(lines[first : last + 1]):
            indices += range(first, last + 1)
    return indices


def _extends_stack(lines: Sequence[Line], upper_index: int, max_size: float) -> bool:
    upper, lower = lines[upper_index : upper_index + 2]
    return max(upper.size, lower.size) < max_size and is_centred_below(upper, lower)
