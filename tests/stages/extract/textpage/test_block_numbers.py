from tests.stages.extract.route.pages import PROSE
from tests.stages.extract.visibility.pages import (
    AFTER,
    BASELINE,
    BEFORE,
    BLACK,
    SENTENCE,
    create_pdf,
    get_box,
    read_text,
)

CLIPPED_TO_A_LINE = b"q 70 60 50 50 re W n 120 60 30 30 re f Q "
TOUCHING_THE_PAGE = b"100 -20 50 20 re f "


def test_shapes_without_area_do_not_shift_the_blocks():
    pdf = create_pdf()
    pdf.draw_lines(72, BASELINE, SENTENCE)
    pdf.page.draw_rect(get_box(), fill=BLACK)
    xref = pdf.page.get_contents()[0]
    pdf.document.update_stream(xref, 3 * CLIPPED_TO_A_LINE + TOUCHING_THE_PAGE + pdf.document.xref_stream(xref))
    assert read_text(pdf.document) == f"{PROSE['English']}\n\n{BEFORE} {AFTER}"
