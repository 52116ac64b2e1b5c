"""Vertical Chinese and Japanese that is drawn as upright glyphs, each of which MuPDF reports as a line."""

from finepdfs_assets.layout.geometry import merge_boxes
from finepdfs_assets.stages.extract.textpage import RawLine

DOWNWARD = (0.0, 1.0)
MIN_GLYPHS = 20
SAMPLE_STEP = 4
MIN_MEAN_STACK_LENGTH = 3


def merge_vertical_lines(raw_lines: list[RawLine]) -> list[RawLine]:
    """Merge each stack of glyphs into a line that runs down the page, if such stacks are most of the page."""
    if len(raw_lines) < MIN_GLYPHS:
        return raw_lines
    if 2 * sum(map(_is_single_glyph, raw_lines[::SAMPLE_STEP])) < len(raw_lines) / SAMPLE_STEP:
        return raw_lines
    stacks: list[list[RawLine]] = []
    for raw_line in raw_lines:
        if stacks and _continues_stack(stacks[-1][-1], raw_line):
            stacks[-1].append(raw_line)
        else:
            stacks.append([raw_line])
    if len(stacks) > len(raw_lines) / MIN_MEAN_STACK_LENGTH:
        return raw_lines
    return [_merge_stack(stack) if _is_single_glyph(stack[0]) else stack[0] for stack in stacks]


def _is_single_glyph(raw_line: RawLine) -> bool:
    spans = raw_line["spans"]
    return len(spans) == 1 and len(spans[0]["text"]) == 1 and spans[0]["text"] > "\u2000"


MAX_HORIZONTAL_OFFSET_EMS = 0.8
MAX_VERTICAL_STEP_EMS = 1.9


def _continues_stack(above: RawLine, below: RawLine) -> bool:
    if not (_is_single_glyph(above) and _is_single_glyph(below)):
        return False
    size = below["spans"][0]["size"]
    (x, y), (next_x, next_y) = above["spans"][0]["origin"], below["spans"][0]["origin"]
    return abs(next_x - x) < MAX_HORIZONTAL_OFFSET_EMS * size and 0 < next_y - y < MAX_VERTICAL_STEP_EMS * size


IDEOGRAPH_ASCENT_EMS, IDEOGRAPH_DESCENT_EMS = 0.88, 0.12


def _merge_stack(stack: list[RawLine]) -> RawLine:
    spans = [raw_line["spans"][0] for raw_line in stack]
    left, _, right, _ = merge_boxes(raw_line["bbox"] for raw_line in stack)
    size = spans[0]["size"]
    top = spans[0]["origin"][1] - IDEOGRAPH_ASCENT_EMS * size
    bottom = spans[-1]["origin"][1] + IDEOGRAPH_DESCENT_EMS * size
    return {"dir": DOWNWARD, "wmode": 1, "bbox": (left, top, right, bottom), "spans": spans}
