"""Reads and edits the glyphs of the lines that `TextPage.edit_lines` yields."""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from finepdfs_assets.layout.geometry import Box, rotate_box, unrotate_box
from finepdfs_assets.stages.extract.lines import get_quarter_turns
from finepdfs_assets.stages.extract.textpage import PAINTED_FLAGS, RawChar, RawLine, RawSpan

MAX_ADVANCE_EMS = 3  # a wider glyph has a Type 3 font, whose nominal size is arbitrary
TYPICAL_ADVANCE_EMS = 0.5
MIN_WORD_GAP_EMS = 0.15


def is_painted(span: RawSpan) -> bool:
    return bool(span["alpha"] and span["char_flags"] & PAINTED_FLAGS)


def is_blank(char: RawChar) -> bool:
    return bool(char["c"].isspace())


def iterate_glyphs(line: RawLine) -> Iterator[tuple[RawSpan, RawChar]]:
    return ((span, char) for span in line["spans"] for char in span["chars"])


def group_by_direction(lines: Sequence[RawLine]) -> dict[int, list[RawLine]]:
    """Return the lines of horizontal writing by their quarter turns."""
    groups: dict[int, list[RawLine]] = {}
    for line in lines:
        turns = 0 if line["dir"] == (1, 0) else get_quarter_turns(line)
        if turns is not None and not line["wmode"]:
            groups.setdefault(turns, []).append(line)
    return groups


def estimate_em(line: RawLine, span: RawSpan) -> float:
    """Return the size in points at which `span` appears."""
    x0, y0, x1, y1 = span["bbox"]
    dx, dy = line["dir"]
    advance = (x1 - x0 if abs(dx) >= abs(dy) else y1 - y0) / max(len(span.get("chars") or span["text"]), 1)
    return float(advance / TYPICAL_ADVANCE_EMS if advance > MAX_ADVANCE_EMS * span["size"] else span["size"])


def get_band(line: RawLine, char: RawChar, ascent: float, descent: float) -> Box:
    """Return the box of `char` from `ascent` points above its baseline to `descent` points below it."""
    if line["dir"] == (1, 0):
        return char["bbox"][0], char["origin"][1] - ascent, char["bbox"][2], char["origin"][1] + descent
    if line["wmode"] or (turns := get_quarter_turns(line)) is None:
        return tuple(char["bbox"])
    x0, _, x1, _ = rotate_box(char["bbox"], turns, 0, 0)
    baseline = rotate_box(char["origin"] * 2, turns, 0, 0)[1]
    return unrotate_box((x0, baseline - ascent, x1, baseline + descent), turns, 0, 0)


def remove_glyphs(line: RawLine, removed_ids: Container[int]) -> None:
    """Remove the glyphs whose `id` is in `removed_ids`, and the spaces around them. One space replaces an inner run."""
    glyphs = list(iterate_glyphs(line))
    kept_indices = [index for index, (_, char) in enumerate(glyphs) if not (id(char) in removed_ids or is_blank(char))]
    removed_indices: set[int] = set()
    for start, end in zip([-1, *kept_indices], [*kept_indices, len(glyphs)], strict=True):
        gap = range(start + 1, end)
        if any(id(glyphs[index][1]) in removed_ids for index in gap):
            if start >= 0 and end < len(glyphs) and _are_apart(line, glyphs[start], glyphs[end][1]):
                span, char = glyphs[start]
                glyphs[gap[0]] = span, glyphs[gap[0]][1] | {"c": " ", "origin": char["origin"], "synthetic": False}
                gap = gap[1:]
            removed_indices.update(gap)
    for span in line["spans"]:
        span["chars"] = []
    for index, (span, char) in enumerate(glyphs):
        if index not in removed_indices:
            span["chars"].append(char)


def _are_apart(line: RawLine, first: tuple[RawSpan, RawChar], second: RawChar) -> bool:
    (x0, y0, x1, y1), (left, top, right, bottom) = first[1]["bbox"], second["bbox"]
    return bool(max(left - x1, x0 - right, top - y1, y0 - bottom) > MIN_WORD_GAP_EMS * estimate_em(line, first[0]))


def insert_text(span: RawSpan, index: int, text: str, box: Box, origin: tuple[float, float]) -> None:
    """Insert `text` before the glyph at `index` of `span`. Its characters divide the width of `box`."""
    x0, y0, x1, y1 = box
    edges = [x0 + (x1 - x0) * position / len(text) for position in range(len(text) + 1)]
    span["chars"][index:index] = [
        {"c": letter, "bbox": (left, y0, right, y1), "origin": (origin[0] + left - x0, origin[1]), "synthetic": False}
        for letter, (left, right) in zip(text, pairwise(edges), strict=True)
    ]
