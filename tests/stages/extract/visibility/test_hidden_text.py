import random

import numpy as np
import pymupdf
import pytest

from finepdfs_assets.corpus.document import Route
from finepdfs_assets.stages.extract.containers import open_container
from tests.stages.extract.route.pages import PROSE, extract_document
from tests.stages.extract.visibility.pages import (
    AFTER,
    BASELINE,
    BEFORE,
    BLACK,
    NAVY,
    PHRASE,
    SENTENCE,
    WHITE,
    YELLOW,
    append_content,
    create_image,
    create_pdf,
    draw_sentence,
    get_box,
    read_text,
)

BOX = get_box()
MIDDLE = [(BOX.x0, BASELINE - 3), (BOX.x1, BASELINE - 3)]
NOISE = np.random.default_rng(0).integers(0, 256, (200, 200))
REDACTED = f"{PROSE['English']}\n\n{BEFORE} {AFTER}"
INTACT = f"{PROSE['English']}\n\n{SENTENCE}"


def style_annotation(annotation, width=None, **colours):
    if width is not None:
        annotation.set_border(width=width)
    annotation.set_colors(**colours)
    annotation.update()


COVERS = {
    "black box": lambda page: page.draw_rect(BOX, fill=BLACK),
    "white box": lambda page: page.draw_rect(BOX, fill=WHITE, color=None),
    "rounded box": lambda page: page.draw_rect(BOX, fill=NAVY, radius=0.2),
    "two halves": lambda page: [
        page.draw_rect(BOX + offset, fill=BLACK, color=None) for offset in ((0, 0, 0, -5.5), (0, 5.5, 0, 0))
    ],
    "polygon": lambda page: page.draw_polyline(
        [BOX.tl + pymupdf.Point(0, -2), BOX.tr, BOX.br + pymupdf.Point(0, 2), BOX.bl], fill=BLACK
    ),
    "thick line": lambda page: page.draw_line(*MIDDLE, width=12),
    "marker pen": lambda page: page.draw_polyline(
        [(x, BASELINE - 3 + (-1) ** index) for index, x in enumerate(np.linspace(BOX.x0 + 4, BOX.x1 - 4, 9))],
        width=11,
        lineCap=1,
        lineJoin=1,
    ),
    "black image": lambda page: page.insert_image(BOX, pixmap=create_image(NOISE * 0), keep_proportion=False),
    "photograph": lambda page: page.insert_image(BOX, pixmap=create_image(NOISE), keep_proportion=False),
    "square": lambda page: style_annotation(page.add_rect_annot(BOX), fill=BLACK, stroke=BLACK),
    "black highlight": lambda page: style_annotation(page.add_highlight_annot(BOX), stroke=BLACK),
    "ink": lambda page: style_annotation(page.add_ink_annot([[(BOX.x0 + 5, 197), (BOX.x1 - 5, 197)]]), 12),
    "unapplied redaction": lambda page: page.add_redact_annot(BOX),
}


@pytest.mark.parametrize("name", COVERS)
@pytest.mark.parametrize("rotation", [0, 90])
def test_covered_text_is_removed(name, rotation):
    pdf = create_pdf()
    pdf.draw_lines(72, BASELINE, SENTENCE)
    COVERS[name](pdf.page)
    pdf.page.set_rotation(rotation)
    assert read_text(pdf.document) == REDACTED


@pytest.mark.parametrize("rotation", [90, 180, 270])
@pytest.mark.parametrize("name", ["black box", "unapplied redaction"])
def test_covered_text_is_removed_from_a_rotated_page_with_a_user_unit(name, rotation):
    pdf = create_pdf()
    pdf.draw_lines(72, BASELINE, SENTENCE)
    COVERS[name](pdf.page)
    pdf.page.set_rotation(rotation)
    pdf.document.xref_set_key(pdf.page.xref, "UserUnit", "2")
    assert read_text(pdf.document) == REDACTED


TRANSPARENT_COVERS = {
    "translucent box": lambda page: page.draw_rect(BOX, fill=YELLOW, color=None, fill_opacity=0.6),
    "highlight": lambda page: page.add_highlight_annot(BOX),
    "frame": lambda page: page.draw_rect(BOX + pymupdf.Rect(-1, -3, 1, 3), width=2),
    "even-odd frame": lambda page: append_content(page, "0 g 60 620 400 50 re 62 622 396 46 re f*"),
    "empty clip": lambda page: append_content(page, "q 0 0 m 400 660 l 401 660 l W n 0 g 60 620 400 50 re f Q"),
    "transparent image": lambda page: page.insert_image(
        BOX, stream=pymupdf.Pixmap(pymupdf.csGRAY, 8, 8, bytes(128), True).tobytes(), keep_proportion=False
    ),
    "earlier box": lambda page: page.draw_rect(BOX, fill=YELLOW, color=None, overlay=False),
    "underline": lambda page: page.draw_line((BOX.x0, BASELINE + 1.5), (BOX.x1, BASELINE + 1.5)),
    "long rule": lambda page: page.draw_line((20, BASELINE - 3), (570, BASELINE - 3), width=0.3),
    "stamp": lambda page: page.add_stamp_annot((300, 300, 500, 350)),
}


@pytest.mark.parametrize("name", TRANSPARENT_COVERS)
def test_readable_text_is_unchanged(name):
    pdf = create_pdf()
    pdf.draw_lines(72, BASELINE, SENTENCE)
    TRANSPARENT_COVERS[name](pdf.page)
    assert read_text(pdf.document) == INTACT


@pytest.mark.parametrize(
    ("background", "options", "expected"),
    [
        (None, {"color": WHITE}, REDACTED),
        (None, {"color": (0.98, 0.98, 0.98)}, REDACTED),
        (None, {"size": 0.8}, REDACTED),
        (None, {"render_mode": 3}, REDACTED),
        (None, {"render_mode": 7}, REDACTED),
        (None, {"fill_opacity": 0.01}, REDACTED),
        (BLACK, {}, REDACTED),
        (NAVY, {"color": NAVY}, REDACTED),
        (NAVY, {"color": WHITE}, INTACT),
        (None, {"color": (0.85, 0.85, 0.85)}, INTACT),
        (None, {"fill": WHITE, "color": BLACK, "render_mode": 2}, INTACT),
    ],
)
def test_text_needs_contrast_and_size(background, options, expected):
    pdf = create_pdf()
    pdf.page.draw_rect(BOX, fill=background, color=None, width=0) if background else None
    draw_sentence(pdf, **options)
    assert read_text(pdf.document).split() == expected.split()


def test_light_text_on_dark_image_is_kept():
    pdf = create_pdf()
    pdf.page.insert_image(BOX, pixmap=create_image(NOISE // 4), keep_proportion=False)
    draw_sentence(pdf, color=WHITE)
    assert read_text(pdf.document) == INTACT


def test_label_on_redaction_replaces_covered_text():
    pdf = create_pdf()
    pdf.draw_lines(72, BASELINE, SENTENCE)
    pdf.page.draw_rect(BOX, fill=BLACK)
    pdf.draw_lines(BOX.x0 + 20, BASELINE, "WITHHELD", color=WHITE)
    assert sorted(read_text(pdf.document).split()) == sorted([*REDACTED.split(), "WITHHELD"])


def test_retyped_line_is_read_once():
    pdf = create_pdf()
    for name in ("Alfred", "Bernard", PHRASE):
        pdf.page.draw_rect((60, BASELINE - 12, 500, BASELINE + 5), fill=WHITE, color=None)
        pdf.draw_lines(72, BASELINE, f"{BEFORE} {name} {AFTER}")
    assert read_text(pdf.document) == INTACT


def test_covered_line_is_removed_where_visible_text_overlaps_a_part_of_it():
    pdf = create_pdf()
    pdf.draw_lines(72, BASELINE, PHRASE * 2)
    pdf.page.draw_rect((60, BASELINE - 12, 500, BASELINE + 5), fill=WHITE, color=None)
    for offset in (-5, 5):
        pdf.draw_lines(72, BASELINE + offset, SENTENCE.upper())
    assert read_text(pdf.document).split() == [*PROSE["English"].split(), *2 * SENTENCE.upper().split()]


def test_actual_text_of_covered_glyphs_is_removed():
    pdf = create_pdf()
    append_content(pdf.page, "/Span <</ActualText (Quillfeather)>> BDC BT /helv 10 Tf 72 500 Td (abcdef) Tj ET EMC")
    assert "Quillfeather" in read_text(pdf.document)
    append_content(pdf.page, "70 496 60 14 re f")
    assert read_text(pdf.document) == PROSE["English"]


def test_transparent_group_is_removed():
    pdf, source = create_pdf(), create_pdf()
    source.draw_lines(72, BASELINE, PHRASE)
    xref = pdf.page.show_pdf_page(pymupdf.Rect(0, 400, 297, 821), source.document)
    pdf.document.xref_set_key(xref, "Group", "<</S/Transparency>>")
    resources = int(pdf.document.xref_get_key(pdf.page.xref, "Resources")[1].split()[0])
    pdf.document.xref_set_key(resources, "ExtGState", "<</Clear<</ca 0>>>>")
    assert PHRASE in read_text(pdf.document)
    stream = pdf.page.get_contents()[-1]
    pdf.document.update_stream(stream, b"/Clear gs " + pdf.document.xref_stream(stream))
    assert read_text(pdf.document) == PROSE["English"]


@pytest.mark.parametrize("seed", range(5))
def test_exactly_covered_words_are_removed(seed):
    rng, pdf = random.Random(seed), create_pdf(size=random.Random(seed).choice([6, 9, 12]), font="tiit")
    words = pdf.page.get_text("words")
    covered = set(rng.sample(range(len(words)), 8))
    for x0, y0, x1, y1, *_ in (words[index] for index in covered):
        pdf.page.draw_rect((x0, y0 + 0.2 * (y1 - y0), x1, y1), fill=rng.choice([BLACK, WHITE]), color=None)
    expected = [word[4] for index, word in enumerate(words) if index not in covered]
    assert read_text(pdf.document).split() == expected


def create_scan(is_under_image, is_burnt_in=False):
    original = create_pdf()
    original.draw_lines(72, BASELINE, SENTENCE)
    if is_burnt_in:
        COVERS["black box"](original.page)
    pdf = create_pdf(render_mode=0 if is_under_image else 3)
    pdf.draw_lines(72, BASELINE, SENTENCE, render_mode=0 if is_under_image else 3)
    image = original.page.get_pixmap(dpi=100, colorspace="gray")
    pdf.page.insert_image(pdf.page.rect, pixmap=image, overlay=is_under_image)
    return pdf


@pytest.mark.parametrize("is_under_image", [False, True])
def test_ocr_layer_is_kept_and_named(is_under_image):
    document = create_scan(is_under_image).document
    assert read_text(document) == INTACT
    assert [page.extractor for page in extract_document(document).pages] == ["ocr_layer"]


@pytest.mark.parametrize("is_under_image", [False, True])
@pytest.mark.parametrize("name", ["black box", "white box", "black image", "square", "unapplied redaction", None])
def test_redaction_of_scan_hides_its_ocr_layer(is_under_image, name):
    pdf = create_scan(is_under_image, is_burnt_in=name is None)
    if name:
        COVERS[name](pdf.page)
    assert read_text(pdf.document) == REDACTED


@pytest.mark.parametrize("samples", [NOISE, NOISE * 0 + 255], ids=["photograph", "blank"])
def test_text_under_full_page_picture_is_no_ocr_layer(samples):
    pdf = create_pdf()
    pdf.page.insert_image(pdf.page.rect, pixmap=create_image(samples), keep_proportion=False)
    extraction = extract_document(pdf.document)
    assert not extraction.pages and extraction.routes[0].route is not Route.TEXT


def test_unpainted_majority_on_empty_paper_is_removed():
    pdf = create_pdf(render_mode=3)
    pdf.draw_lines(72, 300, SENTENCE)
    assert read_text(pdf.document) == SENTENCE


def test_page_for_ocr_has_marked_redactions_covered():
    pdf = create_scan(is_under_image=False)
    pdf.page.add_redact_annot(BOX)
    assert max(open_container(pdf.document.tobytes())[0].get_pixmap(clip=BOX + pymupdf.Rect(3, 3, -3, -3)).samples) == 0
