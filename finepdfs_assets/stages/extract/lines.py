"""Converts MuPDF's lines of font spans to lines for layout analysis."""

import re
from collections.abc import Sequence

import pymupdf

from finepdfs_assets.layout.geometry import rotate_box
from finepdfs_assets.layout.page import Line
from finepdfs_assets.layout.scripts import MISMAPPED_BULLETS
from finepdfs_assets.stages.extract.fonts import classify_font
from finepdfs_assets.stages.extract.packed_spans import PackedSpans, PageFrame, pack_spans
from finepdfs_assets.stages.extract.small_scripts import convert_lowered_text, convert_raised_text
from finepdfs_assets.stages.extract.textpage import PAINTED_FLAGS, RawLine, RawSpan

TextLayers = tuple[list[Line], list[Line]]  # the visible lines and the hidden lines

UPRIGHT = 1.0, 0.0  # as the direction of a raw line
MIN_AXIS_COSINE = 0.95  # between a line's direction and the nearest axis


def get_quarter_turns(raw_line: RawLine) -> int | None:
    """Return the direction of `raw_line` in clockwise quarter turns, or None if it is diagonal, as watermarks are."""
    dx, dy = raw_line["dir"]
    if abs(dx) > MIN_AXIS_COSINE:
        return 0 if dx > 0 else 2
    if abs(dy) > MIN_AXIS_COSINE:
        return 1 if dy > 0 else 3
    return None


def convert_lines(raw_lines: Sequence[RawLine], frame: PageFrame) -> TextLayers:
    """Convert `raw_lines`, and set each line's `index` to its 1-based position among them."""
    visible: list[Line] = []
    hidden: list[Line] = []
    for index, raw_line in enumerate(raw_lines, 1):
        if line := convert_line(raw_line, index, frame):
            spans = raw_line["spans"]
            span = spans[0] if spans[0]["text"] != " " else spans[-1]
            (visible if span["alpha"] and span["char_flags"] & PAINTED_FLAGS else hidden).append(line)
    return visible, hidden


def convert_line(raw_line: RawLine, index: int, frame: PageFrame) -> Line | None:
    """Return the line on the upright page, or None if it is blank or diagonal."""
    page_turns, width, height = frame
    spans = raw_line["spans"]
    turns = 0 if raw_line["dir"] == UPRIGHT else get_quarter_turns(raw_line)
    if turns is None or not spans or not (line := read_line(raw_line, turns, width, height)):
        return None
    line.index = index
    if turns != page_turns:
        line.x0, line.y0, line.x1, line.y1 = rotate_box(raw_line["bbox"], *frame)
        line.turns = (turns - page_turns) % 4
    if "display_box" in raw_line:
        line.is_display, (_, line.y0, _, line.y1) = True, raw_line["display_box"]
    # Layout analysis reads spans only to cut the numbers off the lines of a listing.
    if line.mono or (line.text[0].isdigit() and (len(spans) > 1 or line.text.isdigit())):
        line.span_sources = (PackedSpans(pack_spans(spans), frame),)
    return line


MIN_SIZE_POINTS = 0.01
ASCENT_EMS, DESCENT_EMS = 0.8, 0.2
VERTICAL_BASELINE_OFFSET_EMS = 0.3  # from the centre of a line in vertical writing mode
# ActualText can hold the line breaks, tabs and indent marks of the source document, which the page does not show.
_LAYOUT_CONTROLS = dict.fromkeys(map(ord, "\t\n\r\x08\u2028\u2029"), " ") | {ord("\a"): None}
BULLET = "• "
UNMAPPED_LEADER = "\ufffd" * 12  # InDesign gives the dots of a leader no Unicode value


def read_line(raw_line: RawLine, turns: int, width: float, height: float) -> Line | None:
    """Return the line on the page rotated by `turns`, or None if it is blank. Its box is one em high."""
    spans = raw_line["spans"]
    main = spans[0]
    if len(spans) == 1:
        bold, mono, _ = classify_font(main["font"], main["flags"])
        text = main["text"]
    else:
        if len(main["text"].strip()) == 1 and _starts_with_bullet(spans):
            spans = [main | {"text": BULLET}, *spans[1:]]
        main, bold, mono = _summarize_spans(spans)
        text = _join_spans(spans, main, upright=not turns)
    if not text.isprintable():
        text = text.translate(_LAYOUT_CONTROLS)
    stripped = text.strip()
    size = main["size"]
    if not stripped or size < MIN_SIZE_POINTS:
        return None
    if turns:
        x0, y0, x1, y1 = rotate_box(raw_line["bbox"], turns, width, height)
        origin_y = rotate_box(main["origin"] * 2, turns, width, height)[1]
        baseline = (y0 + y1) / 2 + VERTICAL_BASELINE_OFFSET_EMS * size if raw_line["wmode"] else origin_y
    else:
        x0, _, x1, _ = raw_line["bbox"]
        baseline = main["origin"][1]
    if len(stripped) != len(text):
        x0, x1 = _trim_whitespace(text, x0, x1, size, mono)
    if UNMAPPED_LEADER in stripped:
        stripped = _restore_leader(stripped, x1 - x0, size)
    size = round(size * 10) / 10 or 0.1
    top, bottom = baseline - ASCENT_EMS * size, baseline + DESCENT_EMS * size
    return Line(x0, top, x1, bottom, stripped, size, main["font"], bold, mono)


SPACE_WIDTH_EMS = 0.27


def _trim_whitespace(text: str, x0: float, x1: float, size: float, mono: bool) -> tuple[float, float]:
    """Return `x0` and `x1` without the estimated width of the whitespace around `text`."""
    space_width = (x1 - x0) / len(text)
    if not mono:
        space_width = min(space_width, SPACE_WIDTH_EMS * size)
    return x0 + (len(text) - len(text.lstrip())) * space_width, x1 - (len(text) - len(text.rstrip())) * space_width


MAX_LEADER_ADVANCE_EMS = 0.4  # the mean over the line
MIN_MAPPED_LETTERS = 5


def _restore_leader(text: str, width: float, size: float) -> str:
    """Replace a run of narrow unmapped glyphs with dots, if the remainder of `text` is mapped."""
    is_mapped = sum(map(str.isalpha, text)) >= MIN_MAPPED_LETTERS and len(re.findall("\ufffd+", text)) == 1
    if is_mapped and width < MAX_LEADER_ADVANCE_EMS * size * len(text):
        return re.sub(f"{UNMAPPED_LEADER}+", "......", text)
    return text


# Monospaced and bold spans often differ in size from the text around them.
MONO_SPAN_WEIGHT = 0.02
BOLD_SPAN_WEIGHT = 0.2


def _summarize_spans(spans: Sequence[RawSpan]) -> tuple[RawSpan, bool, bool]:
    """Return the span that sets the size and the font of a line, whether it is all bold, and whether all monospaced."""
    main, max_weight = spans[0], 0.0
    all_bold = all_mono = True
    for span in spans[1:] if main["text"] == BULLET else spans:
        if length := len(span["text"].strip()):
            bold, mono, _ = classify_font(span["font"], span["flags"])
            if all_bold and not bold:
                all_bold = not any(map(str.isalpha, span["text"]))
            all_mono &= mono
            weight = length * span["size"] * (MONO_SPAN_WEIGHT if mono else BOLD_SPAN_WEIGHT if bold else 1)
            if weight > max_weight:
                main, max_weight = span, weight
    return main, all_bold and classify_font(main["font"], main["flags"])[0], all_mono


def _starts_with_bullet(spans: Sequence[RawSpan]) -> bool:
    """Return whether the first span is a bullet, which its font may map to another character."""
    first = spans[0]
    if first["text"].strip() == "•" or (first["text"].strip() in "→⇨➔★" and classify_font(first["font"], 0)[2]):
        return True
    is_spaced = first["text"][-1] == " " or spans[1]["text"][:1] == " "
    return (
        first["text"].strip() in MISMAPPED_BULLETS
        and is_spaced
        and all(span["font"] != first["font"] for span in spans[1:] if span["text"] != " ")
        and (first["text"][0] != "o" or "Courier" in first["font"])
    )


MAX_SCRIPT_SIZE_RATIO = 0.85
MIN_SUPERSCRIPT_RISE_EMS = 0.2
MIN_SUBSCRIPT_DROP_EMS = 0.06
MIN_WORD_GAP_EMS = 0.15  # as in MuPDF
# MuPDF puts no space after these. They are too frequent in papers to have the glyphs of their lines read.
MATH_SYMBOLS = "\u2100-\u2bff\U0001d400-\U0001d7ff"
_is_math_symbol = re.compile(f"[{MATH_SYMBOLS}]").match


def _join_spans(spans: Sequence[RawSpan], main: RawSpan, upright: bool) -> str:
    """Concatenate `spans`, and convert small ones that are raised or lowered against the span `main`."""
    max_size, baseline = MAX_SCRIPT_SIZE_RATIO * main["size"], main["origin"][1]
    joined = ""
    for index, span in enumerate(spans):
        text = span["text"]
        if joined[-1:] > "\u20ff" and upright and _is_math_symbol(joined[-1]) and text[:1].strip():
            joined += " " * (span["bbox"][0] - spans[index - 1]["bbox"][2] > MIN_WORD_GAP_EMS * main["size"])
        if span["size"] < max_size:
            rise = (baseline - span["origin"][1]) / main["size"]
            if rise > MIN_SUPERSCRIPT_RISE_EMS if upright else span["flags"] & pymupdf.TEXT_FONT_SUPERSCRIPT:
                after = "".join([following["text"] for following in spans[index + 1 : index + 3]])
                converted = convert_raised_text(text, joined, after)
                text = text.rstrip() + " " if converted == text and not index else converted
            elif upright and rise < -MIN_SUBSCRIPT_DROP_EMS:
                text = convert_lowered_text(text, joined)
        joined += text
    return joined
