"""Text that only a clipping path, a soft mask or the picture under it hides."""

import numpy as np
import pytest

from tests.stages.extract.route.pages import PROSE
from tests.stages.extract.route.test_damaged_scans import DAMAGES, write_image
from tests.stages.extract.visibility.pages import append_content, create_image, create_pdf, read_text

SECRET = "BT /helv 11 Tf 0 g 300 600 Td (The sum was ninety pounds.) Tj ET"
CLIPS = {
    "hole": "50 50 500 700 re 290 590 200 30 re W* n",
    "triangle": "50 650 m 550 400 l 50 400 l h W n",
    "curve": "50 650 m 60 400 200 400 550 400 c 50 400 l h W n",
}


def create_page_with_font():
    pdf = create_pdf()
    pdf.page.insert_font("helv")
    return pdf


@pytest.mark.parametrize("name", CLIPS)
def test_text_outside_an_irregular_clip_is_removed_and_text_inside_is_kept(name):
    pdf = create_page_with_font()
    append_content(pdf.page, f"q {CLIPS[name]} {SECRET} BT /helv 10 Tf 52 403 Td (Sold.) Tj ET Q")
    text = read_text(pdf.document)
    assert text.startswith(PROSE["English"]) and text.endswith("Sold.") and "ninety" not in text


@pytest.mark.parametrize(("grey_level", "is_visible"), [(0, False), (1, True)])
def test_soft_mask_decides_whether_text_is_kept(grey_level, is_visible):
    pdf = create_page_with_font()
    document, form = pdf.document, pdf.document.get_new_xref()
    document.update_object(form, "<</Subtype/Form/BBox[0 0 600 850]/Group<</S/Transparency/CS/DeviceGray>>>>")
    document.update_stream(form, f"{grey_level} g 0 0 600 850 re f".encode())
    resources = int(document.xref_get_key(pdf.page.xref, "Resources")[1].split()[0])
    document.xref_set_key(resources, "ExtGState", f"<</Masked<</SMask<</S/Luminosity/G {form} 0 R>>>>>>")
    append_content(pdf.page, f"q /Masked gs {SECRET} Q")
    assert ("ninety pounds" in read_text(document)) == is_visible


@pytest.mark.parametrize(("grey_level", "is_visible"), [(0, False), (220, True)])
def test_black_text_on_a_large_image_is_kept_only_where_the_image_is_light(grey_level, is_visible):
    pdf = create_page_with_font()
    pdf.page.insert_image(
        (280, 200, 560, 420), pixmap=create_image(np.full((50, 50), grey_level)), keep_proportion=False
    )
    append_content(pdf.page, SECRET)
    assert ("ninety pounds" in read_text(pdf.document)) == is_visible


@pytest.mark.parametrize(("grey_level", "is_visible"), [(0, True), (1, False)])
def test_damaged_image_counts_as_paper(grey_level, is_visible):
    pdf = create_page_with_font()
    image = create_image(np.random.default_rng(0).integers(0, 256, (400, 400)))
    xref = pdf.page.insert_image((280, 200, 560, 420), pixmap=image, keep_proportion=False)
    write_image(pdf.document, xref, "FlateDecode", DAMAGES["zeroed"])
    append_content(pdf.page, SECRET.replace("0 g", f"{grey_level} g"))
    assert ("ninety pounds" in read_text(pdf.document)) == is_visible


def test_blend_mode_hides_light_text_on_a_dark_image():
    pdf = create_page_with_font()
    pdf.page.insert_image((280, 200, 560, 420), pixmap=create_image(np.full((50, 50), 60)), keep_proportion=False)
    resources = int(pdf.document.xref_get_key(pdf.page.xref, "Resources")[1].split()[0])
    pdf.document.xref_set_key(resources, "ExtGState", "<</Darker<</BM/Multiply>>>>")
    append_content(pdf.page, f"q /Darker gs {SECRET.replace('0 g', '1 g')} Q")
    assert read_text(pdf.document) == PROSE["English"]


@pytest.mark.parametrize(
    ("box", "expected"), [("320 596 23 14", "The was ninety"), ("345 596 60 14", "The sum was ninety")]
)
def test_fill_inside_a_line_hides_only_the_glyphs_drawn_before_it(box, expected):
    pdf = create_page_with_font()
    text = "BT /helv 11 Tf 0 g {} 600 Td ({}) Tj ET"
    append_content(pdf.page, f"{text.format(300, 'The sum')} 0.9 g {box} re f {text.format(346, 'was ninety')}")
    assert read_text(pdf.document).endswith(expected)
