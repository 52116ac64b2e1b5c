"""Groups glyphs into clusters, which keep their letters together when a line is sorted by position."""

import re
import sys
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.stages.extract.line_repair.line_glyphs import (
    ZERO_WIDTH_POINTS,
    Floats,
    Indices,
    LineGlyphs,
    Mask,
    encode_code_points,
)

CLUSTERED_SCRIPTS = "\u0900-\u109f\u1780-\u17ff"
has_clustered_script = re.compile(f"[{CLUSTERED_SCRIPTS}]").search

# The kinds of characters, as bits.
SPACE, MARK, NONSPACING_MARK, CLUSTERED, ARABIC_LETTER, HAMZA, HAMZA_SEAT, ALEF = (1 << bit for bit in range(8))
LAM = ord("ل")


@lru_cache(maxsize=4096)
def _classify_character(code_point: int) -> int:
    character = chr(code_point)
    category = unicodedata.category(character)
    return (
        SPACE * character.isspace()
        | MARK * (category[0] == "M")
        | NONSPACING_MARK * (category == "Mn")
        | CLUSTERED * bool(has_clustered_script(character))
        | ARABIC_LETTER * ("\u0621" <= character <= "\u064a" or "\u0671" <= character <= "\u06d3")
        | HAMZA * (character in "\u0653\u0654\u0655")
        | HAMZA_SEAT * (character in "اويیىهہے")
        | ALEF * (character in "اآأإٱ")
    )


def _classify_characters(code_points: NDArray[np.uint32]) -> NDArray[np.uint8]:
    is_present = np.zeros(code_points.max() + 1, np.bool_)
    is_present[code_points] = True
    [distinct] = is_present.nonzero()
    kinds = np.zeros(len(is_present), np.uint8)
    kinds[distinct] = [*map(_classify_character, distinct.tolist())]
    return kinds.take(code_points)


class Clusters(NamedTuple):
    """Columns with an entry for each cluster: one glyph, or a base glyph with its marks, or a run without a gap."""

    texts: NDArray[np.object_]
    code_points: NDArray[np.uint32]  # of the first character, like `kinds`
    kinds: NDArray[np.uint8]
    starts: Floats
    ends: Floats
    line_indices: Indices

    def select(self, indices: Indices) -> Self:
        return type(self)(*[column.take(indices) for column in self])

    def select_lines(self, line_indices: Sequence[int], line_count: int) -> Self:
        """Return the clusters of these lines, which are renumbered by their position in `line_indices`."""
        positions = np.full(line_count, -1)
        positions[line_indices] = np.arange(len(line_indices))
        renumbered = self._replace(line_indices=positions.take(self.line_indices))
        return renumbered.select((renumbered.line_indices >= 0).nonzero()[0])

    def has_kind(self, kind: int) -> Mask:
        return self.kinds & kind > 0


class DrawnSpaces(NamedTuple):
    xs: Floats  # of their centres
    baselines: Floats  # sorted


def read_drawn_glyphs(glyphs: LineGlyphs, turns: int) -> tuple[Clusters, DrawnSpaces]:
    """Return a cluster for each glyph that the lines with these `turns` draw, and the spaces among those glyphs."""
    is_drawn = ~glyphs.is_synthetic & np.equal(glyphs.turns, turns).take(glyphs.line_indices)
    is_drawn[glyphs.separator_indices] = False
    code_points = encode_code_points(glyphs.source_text).copy()
    for index in glyphs.edited_indices:
        is_drawn[index] &= bool(glyphs.texts[index])
        code_points[index] = ord(glyphs.texts[index][:1] or " ")
    texts, kinds = np.fromiter(glyphs.texts, object, len(code_points)), _classify_characters(code_points)
    clusters = Clusters(texts, code_points, kinds, glyphs.starts, glyphs.ends, glyphs.line_indices)
    [spaces] = (is_drawn & clusters.has_kind(SPACE)).nonzero()
    spaces = spaces[glyphs.baselines[spaces].argsort()]
    xs = (glyphs.starts[spaces] + glyphs.ends[spaces]) / 2
    return clusters.select(is_drawn.nonzero()[0]), DrawnSpaces(xs, glyphs.baselines[spaces])


GROUP_STRIDE_POINTS = 2.0**24  # wider than any page


def combine_keys(group_indices: Indices, xs: Floats) -> Floats:
    """Return numbers that sort by group, and within a group by x."""
    return group_indices * GROUP_STRIDE_POINTS + xs


def _join_texts(texts: NDArray[np.object_], firsts: Indices) -> NDArray[np.object_]:
    """Return the concatenation of `texts` from each of the indices `firsts` to the next."""
    joined, parts, ends = texts.take(firsts), texts.tolist(), np.append(firsts[1:], len(texts))
    [indices] = (ends - firsts > 1).nonzero()
    bounds = zip(firsts[indices].tolist(), ends[indices].tolist(), strict=True)
    joined[indices] = np.fromiter(["".join(parts[first:end]) for first, end in bounds], object, len(indices))
    return joined


MIN_BASE_WIDTH_POINTS = 0.05


def attach_marks(glyphs: Clusters) -> Clusters:
    """Group each base glyph with its marks, and drop spaces.

    MuPDF gives the later letters of a ligature no width, and may reverse them. They follow their base in logical order.
    """
    is_space = glyphs.has_kind(SPACE)
    is_base = (glyphs.ends - glyphs.starts > MIN_BASE_WIDTH_POINTS) & ~glyphs.has_kind(SPACE | NONSPACING_MARK)
    base_counts = np.bincount(glyphs.line_indices, is_base)
    is_base |= (base_counts == 0).take(glyphs.line_indices) & ~is_space
    [bases], [marks] = is_base.nonzero(), (~(is_base | is_space)).nonzero()
    clusters = glyphs.select(bases)
    if not len(marks):
        return clusters
    owners = _find_bases(glyphs, marks, bases)
    order = np.lexsort([abs(marks - bases[owners]), owners])
    owners = owners[order]
    [firsts] = np.append(True, owners[1:] != owners[:-1]).nonzero()
    clusters.texts[owners[firsts]] += _join_texts(glyphs.texts[marks[order]], firsts)
    return clusters


MAX_BASE_DISTANCE_GLYPHS = 6
# A mark is drawn rightward from its position, so a base to its left is less likely than one to its right.
MARK_OFFSET_POINTS = 0.3
LEFT_BASE_PENALTY_FACTOR = 12
# Each of these criteria overrides the later ones, and the distance in points decides between the last two.
OTHER_LINE_COST, DISTANT_GLYPH_COST, NO_SEAT_COST, GLYPH_DISTANCE_COST = 1e8, 1e7, 1e6, 1e-6


def _find_bases(glyphs: Clusters, marks: Indices, bases: Indices) -> Indices:
    """Return the position in `bases` of the glyph that each of `marks`, which may be a zero-width letter, joins."""
    marks = marks[:, None]
    offsets = np.arange(-MAX_BASE_DISTANCE_GLYPHS, MAX_BASE_DISTANCE_GLYPHS)
    positions = (bases.searchsorted(marks) + offsets).clip(0, len(bases) - 1)
    candidates = bases[positions]
    starts, ends, glyph_distances = glyphs.starts[candidates], glyphs.ends[candidates], abs(candidates - marks)
    xs = (glyphs.starts[marks] + glyphs.ends[marks]) / 2 + MARK_OFFSET_POINTS
    is_on_line = glyphs.line_indices[candidates] == glyphs.line_indices[marks]
    is_lam_alef = is_on_line & (glyphs.kinds[marks] & ALEF > 0) & (glyphs.code_points[candidates] == LAM)
    costs = np.where(
        glyphs.kinds[marks] & NONSPACING_MARK,
        np.maximum(np.maximum(starts - xs, LEFT_BASE_PENALTY_FACTOR * (xs - ends)), 0),
        _measure_letter_distances(glyphs.starts[marks], starts, ends, is_lam_alef),
    )
    costs = np.fmin(costs, NO_SEAT_COST / 2) + GLYPH_DISTANCE_COST * glyph_distances
    costs += OTHER_LINE_COST * ~is_on_line
    costs += DISTANT_GLYPH_COST * (glyph_distances > MAX_BASE_DISTANCE_GLYPHS)
    costs += NO_SEAT_COST * ((glyphs.kinds[marks] & HAMZA > 0) & (glyphs.kinds[candidates] & HAMZA_SEAT == 0))
    return positions[np.arange(len(marks)), costs.argmin(axis=1)]


def _measure_letter_distances(xs: Floats, starts: Floats, ends: Floats, is_lam_alef: Mask) -> Floats:
    """Return the whole points from each zero-width letter at `xs` to where each of its candidate bases would put it.

    The later letters of a ligature are at its right edge. Some fonts instead draw lam-alef as two glyphs, of which the
    alef has no width and is at the left edge. Between two lams both fit, so the other alefs of the page decide.
    """
    to_starts, to_ends = abs(starts - xs).round(), abs(ends - xs).round()
    is_at_start = is_lam_alef & (to_starts == 0)
    follows_lam = is_at_start.any(axis=1, keepdims=True)
    if np.count_nonzero(follows_lam) > np.count_nonzero((is_lam_alef & (to_ends == 0)).any(axis=1)):
        return np.where(follows_lam, ~is_at_start, to_ends)
    return to_ends


MAX_CONTIGUOUS_GAP_POINTS = 1


def group_contiguous_glyphs(glyphs: Clusters, leading_marks: str) -> Clusters:
    """Group glyphs without a gap, and keep their drawing order, which within a syllable is not their visual order.

    A mark stays with the glyph before it, unless it is one of `leading_marks`.
    """
    is_space = glyphs.has_kind(SPACE)
    [indices] = (~is_space).nonzero()
    space_counts = is_space.cumsum().take(indices)
    glyphs = glyphs.select(indices)
    if not len(indices):
        return glyphs
    is_first = np.append(True, glyphs.line_indices[1:] != glyphs.line_indices[:-1])  # of its line
    may_lead = ~glyphs.has_kind(MARK)
    if leading_marks:
        may_lead |= np.isin(glyphs.code_points, encode_code_points(leading_marks), kind="table")
    [candidates] = (is_first | (may_lead & (glyphs.ends > glyphs.starts))).nonzero()
    line_numbers = is_first.cumsum()  # in drawing order, so that the maximum starts anew in each line
    reaches = np.maximum.accumulate(combine_keys(line_numbers, glyphs.ends))
    gaps = combine_keys(line_numbers, glyphs.starts).take(candidates[1:]) - reaches.take(candidates[1:] - 1)
    space_counts = space_counts.take(candidates)
    is_apart = (gaps > MAX_CONTIGUOUS_GAP_POINTS) | (space_counts[1:] > space_counts[:-1])
    firsts = candidates[np.append(True, is_apart) | is_first.take(candidates)]
    ends = np.maximum.reduceat(glyphs.ends, firsts)
    return glyphs.select(firsts)._replace(texts=_join_texts(glyphs.texts, firsts), ends=ends)


MAX_PHANTOM_GLYPHS = 3


def remove_phantom_glyphs(glyphs: Clusters, line_rows: Indices) -> Clusters:
    """Remove the zero-width copy that MuPDF can report before the end of a cluster, which may be in its next line.

    It is a run that ends with glyphs without width, and that the following glyphs in its row repeat.
    """
    count = len(glyphs.texts)
    identities = line_rows.take(glyphs.line_indices) * (sys.maxunicode + 1) + glyphs.code_points
    is_zero_width = np.append(glyphs.ends - glyphs.starts < ZERO_WIDTH_POINTS, np.zeros(MAX_PHANTOM_GLYPHS, np.bool_))
    [indices] = (is_zero_width[:count] & glyphs.has_kind(CLUSTERED)).nonzero()
    ends = indices + 1
    for _ in range(MAX_PHANTOM_GLYPHS - 1):
        ends += is_zero_width.take(ends)
    identities = np.append(identities, -1 - np.arange(2 * MAX_PHANTOM_GLYPHS))  # also for the negative indices
    is_phantom = np.zeros(count, np.bool_)
    for length in range(1, MAX_PHANTOM_GLYPHS + 1):
        starts = ends - length
        is_repeated = (starts <= indices) & is_zero_width.take(starts)
        for offset in range(length):
            is_repeated &= identities.take(starts + offset) == identities.take(ends + offset)
        is_phantom[indices[is_repeated]] = True
    return glyphs.select((~is_phantom).nonzero()[0])
