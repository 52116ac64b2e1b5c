import pymupdf
import pytest

from tests.stages.extract.visibility.pages import (
    AFTER,
    BASELINE,
    BEFORE,
    BLACK,
    NAVY,
    PHRASE,
    SENTENCE,
    append_content,
    create_pdf,
    get_box,
    read_text,
)

BOX = get_box()
STRIKES = {
    "line": lambda page: page.draw_line((BOX.x0, BASELINE - 2.8), (BOX.x1, BASELINE - 2.8), width=0.6),
    "fill": lambda page: page.draw_rect((BOX.x0, BASELINE - 3.2, BOX.x1, BASELINE - 2.6), fill=NAVY, color=None),
    "segments": lambda page: [
        page.draw_line((x, BASELINE - 2.5), (min(x + 5, BOX.x1), BASELINE - 2.5), width=0.4)
        for x in range(int(BOX.x0), int(BOX.x1), 5)
    ],
    "annotation": lambda page: page.add_strikeout_annot(BOX),
}


@pytest.mark.parametrize("name", STRIKES)
def test_struck_out_text_is_marked(name):
    pdf = create_pdf()
    pdf.draw_lines(72, BASELINE, SENTENCE)
    STRIKES[name](pdf.page)
    assert read_text(pdf.document).endswith(f"{BEFORE} ~~{PHRASE}~~ {AFTER}")


def test_strikeout_over_several_lines_is_one_run():
    pdf = create_pdf()
    for box in pdf.page.search_for("flows through three towns before it reaches the sea."):
        pdf.page.add_strikeout_annot(box)
    assert "and ~~flows through three towns before it reaches the sea.~~ In spring" in read_text(pdf.document)


def add_widget(page, kind, box, value, name="field"):
    widget = pymupdf.Widget()
    widget.field_type, widget.rect, widget.field_value, widget.field_name = kind, pymupdf.Rect(box), value, name
    widget.text_fontsize = 10
    return page.add_widget(widget)


def draw_widget(page, box, is_checked):
    add_widget(page, pymupdf.PDF_WIDGET_TYPE_CHECKBOX, box, is_checked, f"field{box[0]:.0f}x{box[1]:.0f}")


def draw_crossed_square(page, box, is_checked):
    page.draw_rect(box, width=0.6)
    for start, end in [(box.tl, box.br), (box.bl, box.tr)] * is_checked:
        page.draw_line(start, end)


def draw_ticked_square(page, box, is_checked):
    page.draw_rect(box, radius=0.2)
    if is_checked:
        page.draw_polyline([box.tl + pymupdf.Point(2, 4), box.bl + pymupdf.Point(4, -2), box.tr + pymupdf.Point(2, -2)])


def draw_typed_cross(page, box, is_checked):
    for start, end in [(box.tl, box.tr), (box.bl, box.br), (box.tl, box.bl), (box.tr, box.br)]:
        page.draw_line(start, end, width=0.5)
    if is_checked:
        page.insert_text(box.bl + pymupdf.Point(1.5, -1.5), "X", fontsize=9)


def draw_radio_button(page, box, is_checked):
    page.draw_oval(box)
    if is_checked:
        page.draw_oval(box + pymupdf.Rect(2.5, 2.5, -2.5, -2.5), fill=BLACK)


@pytest.mark.parametrize(
    "draw_box", [draw_widget, draw_crossed_square, draw_ticked_square, draw_typed_cross, draw_radio_button]
)
@pytest.mark.parametrize("is_row", [False, True])
def test_check_boxes_show_their_state(draw_box, is_row):
    pdf = create_pdf()
    for index, label in enumerate(["By road", "By rail", "By sea"]):
        x, y = (72 + 60 * index, BASELINE) if is_row else (72, BASELINE + 16 * index)
        draw_box(pdf.page, pymupdf.Rect(x, y - 8, x + 9, y + 1), index == 1)
        pdf.draw_lines(x + 14, y, label)
    assert " ".join(read_text(pdf.document).split()).endswith("it. [ ] By road [x] By rail [ ] By sea")


def test_check_boxes_after_their_labels():
    pdf = create_pdf()
    for x, label in [(72, "Yes"), (112, "No")]:
        pdf.draw_lines(x, BASELINE, label)
        draw_widget(pdf.page, (x + 20, BASELINE - 8, x + 29, BASELINE + 1), label == "No")
    assert read_text(pdf.document).split()[-5:] == ["Yes", "[", "]", "No", "[x]"]


def test_legend_and_key_cap_are_no_check_boxes():
    pdf = create_pdf()
    for index, fill in enumerate([NAVY, (0.6, 0.6, 0.6), (1, 1, 1)]):
        pdf.page.draw_rect((72, 292 + 16 * index, 81, 301 + 16 * index), fill=fill)
        pdf.draw_lines(86, 300 + 16 * index, "Harvest")
    pdf.page.draw_rect((70, 490, 83, 503))
    pdf.draw_lines(73, 500, "Q   closes the window.")
    assert "[" not in read_text(pdf.document)


@pytest.mark.parametrize("has_appearance", [True, False])
def test_field_value_follows_its_label(has_appearance):
    pdf = create_pdf()
    pdf.draw_lines(72, BASELINE, "Name of driver:")
    widget = add_widget(pdf.page, pymupdf.PDF_WIDGET_TYPE_TEXT, (144, BASELINE - 10, 300, BASELINE + 4), PHRASE)
    if not has_appearance:
        pdf.document.xref_set_key(widget.xref, "AP", "null")
    assert read_text(pdf.document).endswith(f"Name of driver: {PHRASE}")


def test_fraction_bar_strikes_neither_numerator_nor_denominator():
    pdf = create_pdf()
    glyphs = "(Let x = ) Tj 36 5 Td (1 - 2z) Tj 0 -11 Td (3 + z) Tj"
    append_content(pdf.page, f"BT /helv 10 Tf 72 500 Td {glyphs} ET 108 502.4 25 0.4 re f")
    assert "~~" not in read_text(pdf.document)
