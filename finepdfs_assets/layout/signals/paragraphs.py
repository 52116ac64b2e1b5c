"""Describes paragraphs by their typography, their neighbours, and how the document uses their style."""

import re
from collections.abc import Sequence
from string import ascii_uppercase, digits

import numpy as np

from finepdfs_assets.layout.classifier import Signals, build_matrix
from finepdfs_assets.layout.geometry import Box
from finepdfs_assets.layout.paragraph import Paragraph
from finepdfs_assets.layout.scripts import NOTE_MARK, SUPERSCRIPTS
from finepdfs_assets.layout.signals.line_table import Floats, LineTable
from finepdfs_assets.layout.signals.text import Character

MAX_DISTANCE_EMS = 30  # also the value if there is no neighbour
MAX_ADJACENT_DISTANCE_EMS = 6
MAX_TITLE_DISTANCE_EMS = 9  # from the title of a chart to its shapes
MIN_PROSE_CHARACTERS = 120
BODY_SIZE_TOLERANCE = 0.06
SAMPLE_CHARACTERS = 80
_DIGIT, _CAPITAL, _CODE_SYMBOL = b"0A="
_TO_BYTE_CLASSES = bytes.maketrans(
    f"{digits}{ascii_uppercase}(){{}}[]_<>*&|#".encode(), bytes([_DIGIT] * 10 + [_CAPITAL] * 26 + [_CODE_SYMBOL] * 13)
)
_match_note_mark = re.compile(f"[{SUPERSCRIPTS}*∗†‡]|{NOTE_MARK}").match
_match_section_number = re.compile(r"(?:[A-Z]\.)?\d{1,2}(?:\.\d{1,2})*\.?\s|[IVX]{1,4}\.\s").match


def compute_paragraph_signals(
    table: LineTable,
    paragraphs: Sequence[Paragraph],
    figure_boxes: Sequence[Sequence[Box]],
    table_boxes: Sequence[Sequence[Box]],
) -> Signals:
    """Describe all `paragraphs` of `table`. `figure_boxes` and `table_boxes` have a sequence for each page."""
    t = table
    first = np.array([paragraph.start for paragraph in paragraphs])
    last = np.array([paragraph.stop - 1 for paragraph in paragraphs])
    size, line_count = t.size[first], last - first + 1
    x0, x1 = np.minimum.reduceat(t.x0, first), np.maximum.reduceat(t.x1, first)
    length = np.add.reduceat(t.length, first)
    bold, italic, capitals = (np.minimum.reduceat(column, first) for column in (t.bold, t.italic, t.capitals))
    same_page = t.page_index[first[1:]] == t.page_index[last[:-1]]
    gaps = (t.y0[first[1:]] - t.y1[last[:-1]]) / t.style.size
    gaps = np.where(same_page & (gaps > -1), np.minimum(gaps, MAX_DISTANCE_EMS), MAX_DISTANCE_EMS)
    missing = np.array([MAX_DISTANCE_EMS])
    gap_above, gap_below = np.concatenate([missing, gaps]), np.concatenate([gaps, missing])
    style_keys = ((t.font[first] * 4096 + np.minimum(np.rint(2 * size), 4095)) * 2 + bold) * 2 + capitals
    style_index = np.sort(style_keys).searchsorted(style_keys)
    style_count = np.bincount(style_index)[style_index]
    base_signals = {
        "size_ratio": size / t.style.size,
        "bold": bold,
        "length": length,
        "line_count": line_count,
        "opening": t.opening[first],
        "ending": t.ending[last],
        "marker": t.marker[first],
        "is_code": t.is_code[first],
    }
    base_matrix = np.array([*base_signals.values()], np.float32)
    text_signals = _describe_texts([t.texts[index][:SAMPLE_CHARACTERS] for index in first.tolist()])
    figure_above, figure_below = _measure_distances(paragraphs, figure_boxes, t.style.size)
    table_above, table_below = _measure_distances(paragraphs, table_boxes, t.style.size)
    region_index = t.region_index[first]
    next_size, next_is_caption = _get_next(size), _get_next(t.is_caption[first])
    graphic_below = np.minimum(figure_below, table_below)
    is_smaller_next = (next_size < (1 - BODY_SIZE_TOLERANCE) * t.style.size) & (gap_below < MAX_DISTANCE_EMS)
    has_subtitle = is_smaller_next & (gap_below < 1) & ~next_is_caption & (_get_next(bold) == 0)
    signals = {
        **base_signals,
        **text_signals,
        **{f"previous_{name}": column for name, column in zip(base_signals, _get_previous(base_matrix), strict=True)},
        **{f"next_{name}": column for name, column in zip(base_signals, _get_next(base_matrix), strict=True)},
        "italic": italic,
        "next_is_caption": next_is_caption,
        "subtitle_distance": np.where(has_subtitle, graphic_below, MAX_DISTANCE_EMS),
        "capitals": capitals,
        "is_body_font": t.font[first] == 0,
        "has_fonts": bool(t.style.font),
        "is_body_bold": t.style.bold,
        "word_count": np.add.reduceat(t.word_count, first),
        "in_sequence": t.in_sequence[first],
        "is_caption": t.is_caption[first],
        "gap_above": gap_above,
        "gap_below": gap_below,
        "gap_difference": gap_above - gap_below,
        "extra_gap_above": gap_above - t.usual_pitch[first] + 1,
        "next_size_step": next_size / size,
        "previous_same_style": _get_previous(style_index + 1) == style_index + 1,
        "next_same_style": _get_next(style_index + 1) == style_index + 1,
        "next_indent": (_get_next(x0) - x0) / size,
        "hanging_indent": (t.x0[last] - t.x0[first]) / size,
        "inset": (x0 - t.column_left[first]) / size,
        "shortfall": (t.column_right[first] - x1) / size,
        "centre_offset": np.abs(x0 + x1 - t.column_left[first] - t.column_right[first]) / size,
        "column_width": (t.column_right[first] - t.column_left[first]) / t.style.size,
        "page_position": t.y0[first] / t.page_height[first],
        "is_landscape": t.page_width[first] > t.page_height[first],
        "region_length": t.region_length[first],
        "region_symbol_fraction": _average_by_group(text_signals["symbol_fraction"], region_index),
        "region_line_count": _average_by_group(line_count, region_index),
        "figure_above": figure_above,
        "figure_below": figure_below,
        "graphic_below": graphic_below,
        "table_above": table_above,
        "table_below": table_below,
        "style_text_fraction": (np.bincount(style_index, length) / length.sum())[style_index],
        "style_count": np.minimum(style_count, 8),
    }
    is_body_next = np.abs(next_size / t.style.size - 1) < BODY_SIZE_TOLERANCE
    precedes_prose = (signals["next_length"] > MIN_PROSE_CHARACTERS) & is_body_next
    for name, column in {
        "length": np.minimum(length, 2 * MIN_PROSE_CHARACTERS),
        "numbered": text_signals["section_number_depth"] > 0,
        "sentence": t.ending[last] == Character.TERMINATOR,
        "precedes_prose": precedes_prose,
        "precedes_small_text": is_smaller_next,
        "repeats": signals["next_same_style"],
        "precedes_figure": figure_below < MAX_TITLE_DISTANCE_EMS,
        "precedes_graphic": graphic_below < MAX_TITLE_DISTANCE_EMS,
    }.items():
        signals[f"style_{name}"] = np.bincount(style_index, column)[style_index] / style_count
    return signals


def _get_previous(column: np.ndarray) -> np.ndarray:
    shifted = np.zeros(column.shape, column.dtype)
    shifted[..., 1:] = column[..., :-1]
    return shifted


def _get_next(column: np.ndarray) -> np.ndarray:
    return _get_previous(column[..., ::-1])[..., ::-1]


def _average_by_group(values: np.ndarray, group_index: np.ndarray) -> np.ndarray:
    return np.bincount(group_index, values)[group_index] / np.bincount(group_index)[group_index]


def _describe_texts(texts: Sequence[str]) -> dict[str, Floats]:
    records = []
    for text in texts:
        classes, number = text.encode(errors="replace").translate(_TO_BYTE_CLASSES), _match_section_number(text)
        records.append(
            (
                len(classes),
                classes.count(_DIGIT),
                classes.count(_CAPITAL),
                classes.count(_CODE_SYMBOL),
                text.count(","),
                ": " in text or ". " in text[6:],
                number[0].strip(". ").count(".") + 1 if number else 0,
                not text[0].isalpha() and bool(_match_note_mark(text)),
            )
        )
    columns = build_matrix(records).T
    digit_fraction, capital_fraction, symbol_fraction = 1 - (columns[0] - columns[1:4]) / columns[0]
    comma_count, has_inner_stop, depth, has_note_mark = columns[4:]
    return {
        "digit_fraction": digit_fraction,
        "capital_fraction": capital_fraction,
        "symbol_fraction": symbol_fraction,
        "comma_count": comma_count,
        "has_inner_stop": has_inner_stop,
        "section_number_depth": depth,
        "has_note_mark": has_note_mark,
    }


MAX_BOXES = 20  # on a page


def _measure_distances(paragraphs: Sequence[Paragraph], boxes: Sequence[Sequence[Box]], body_size: float) -> Floats:
    """Return the distances to the nearest of `boxes` above and below each paragraph. Both are negative in a box."""
    above, below = [MAX_DISTANCE_EMS * body_size] * len(paragraphs), [MAX_DISTANCE_EMS * body_size] * len(paragraphs)
    for index, paragraph in enumerate(paragraphs):
        if page_boxes := boxes[paragraph.region.page_index]:
            lines = paragraph.fragments[0].lines
            first, last = lines[0], lines[-1]
            for left, top, right, bottom in page_boxes[:MAX_BOXES]:
                if left < first.x1 + MAX_ADJACENT_DISTANCE_EMS * body_size and first.x0 < right:
                    if top < first.y0:
                        above[index] = min(above[index], first.y0 - bottom)
                    if last.y1 < bottom:
                        below[index] = min(below[index], top - last.y1)
    return build_matrix([above, below]) / body_size
