"""Writes the state of check boxes and radio buttons, whether widgets or drawn, into the text as `[x]` or `[ ]`."""

from pymupdf import mupdf

from finepdfs_assets.layout.geometry import Box, expand_box, rotate_box, unrotate_box
from finepdfs_assets.stages.extract.annotations import CheckBox
from finepdfs_assets.stages.extract.textpage import RawLine, TextPage
from finepdfs_assets.stages.extract.visibility.drawn_boxes import MARK_CHARACTERS, find_drawn_boxes
from finepdfs_assets.stages.extract.visibility.editing import insert_text, is_blank, iterate_glyphs, remove_glyphs
from finepdfs_assets.stages.extract.visibility.labels import MAX_LABEL_DISTANCE_POINTS, LineIndex, contains_centre

BOX_CHARACTERS = "□▢◻☐☑☒❏❐❑❒○◯❍\ufffd"  # which a widget often lies over
MAX_MARK_SIZE_POINTS = 12


def mark_check_boxes(text_page: TextPage) -> None:
    if not (text_page.vectors or text_page.annotations.check_boxes):
        return
    index = LineIndex(text_page)
    boxes = {
        tuple(round(side) for side in check_box.box): check_box
        for check_box in sorted(text_page.annotations.check_boxes, key=lambda check_box: check_box.is_checked)
    }
    check_boxes = [*boxes.values(), *find_drawn_boxes(text_page, index)]
    if not check_boxes:
        return
    nearby_lines = [line for check_box in check_boxes for line in index.list_nearby_lines(check_box.box)]
    with text_page.edit_lines(nearby_lines) as lines:
        glyph_index = LineIndex(text_page, lines)
        for check_box in check_boxes:
            _remove_box_glyphs(check_box.box, glyph_index.list_nearby_lines(check_box.box))
        unlabelled = [check_box for check_box in check_boxes if not _insert_mark(check_box, glyph_index)]
    for check_box in unlabelled:
        text_page.append_line(_create_line(check_box, index.turns))


def _format_state(check_box: CheckBox) -> str:
    return "[x]" if check_box.is_checked else "[ ]"


def _remove_box_glyphs(box: Box, lines: list[RawLine]) -> None:
    """Remove the glyphs that draw the box or its mark."""
    for line in lines:
        removed_ids = {
            id(char)
            for _, char in iterate_glyphs(line)
            if contains_centre(expand_box(box, 1), char["bbox"])
            and ((text := char["c"]) in BOX_CHARACTERS + MARK_CHARACTERS or "\ue000" <= text <= "\uf8ff")
        }
        if removed_ids:
            remove_glyphs(line, removed_ids)


def _insert_mark(check_box: CheckBox, index: LineIndex) -> bool:
    """Insert the state before the label that follows the box, or after the one before it. Return False without one."""
    turns = index.turns
    x0, _, x1, _ = rotate_box(check_box.box, turns, 0, 0)
    candidates = []
    for line in index.list_nearby_lines(check_box.box):
        for span in line["spans"]:
            for position, char in enumerate(span["chars"]):
                left, top, right, bottom = rotate_box(char["bbox"], turns, 0, 0)
                is_before = left + right < x0 + x1
                distance = x0 - right if is_before else left - x1
                if distance <= MAX_LABEL_DISTANCE_POINTS and not is_blank(char):
                    candidates.append(((is_before, distance), line, span, position, (x0, top, x1, bottom)))
    if not candidates:
        return False
    (is_before, _), line, span, position, box = min(candidates, key=lambda candidate: candidate[0])
    char, text = span["chars"][position], _format_state(check_box)
    if is_before:
        text, position = f" {text}", position + 1
    else:
        glyphs = [other for _, other in iterate_glyphs(line)]
        glyph_position = [*map(id, glyphs)].index(id(char))
        text = f" {text} " if glyph_position and not is_blank(glyphs[glyph_position - 1]) else f"{text} "
    baseline = rotate_box(char["origin"] * 2, turns, 0, 0)[1]
    origin = unrotate_box((x0, baseline, x0, baseline), turns, 0, 0)[:2]
    insert_text(span, position, text, unrotate_box(box, turns, 0, 0), origin)
    return True


def _create_line(check_box: CheckBox, turns: int) -> RawLine:
    """Return a line that has only the state, as in a cell of a questionnaire."""
    x0, y0, _, y1 = rotate_box(check_box.box, turns, 0, 0)
    size = min(y1 - y0, MAX_MARK_SIZE_POINTS)
    baseline = (y0 + y1) / 2 + 0.3 * size
    span = {"size": size, "flags": 0, "char_flags": mupdf.FZ_STEXT_FILLED, "font": "", "color": 0}
    span |= {"alpha": 255, "chars": []}
    origin = unrotate_box((x0, baseline, x0, baseline), turns, 0, 0)[:2]
    insert_text(span, 0, _format_state(check_box), check_box.box, origin)
    return {"dir": [(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)][turns], "wmode": 0, "spans": [span]}
