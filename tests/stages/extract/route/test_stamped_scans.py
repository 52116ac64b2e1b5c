"""Scans with a typed stamp or paragraph go to OCR, and other pages with large images do not."""

import textwrap

import cv2
import numpy as np
import pymupdf
import pytest

from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.outcome import Outcome, Status, assemble_document
from finepdfs_assets.steps.ocr.recognition import recognize_pdf
from tests.stages.extract.route.pages import (
    PROSE,
    add_prose_page,
    create_prose_document,
    extract_document,
    get_page_routes,
    rasterize_document,
)
from tests.stages.ocr.scans import ENGLISH, render_text_image, simulate_scan

STAMP = (
    "Authorized licensed use limited to: Example University. Downloaded on March 3, 2021 at 10:15:22 UTC from the "
    "Digital Library. Restrictions apply."
)
STAMP_POSITIONS = {
    "footer": ((30, 830), 0),
    "header": ((30, 20), 0),
    "left_margin": ((15, 780), 90),
    "right_margin": ((580, 60), 270),
    "body": ((30, 700), 0),
}


def insert_pixels(page, box, pixels):
    page.insert_image(box, stream=cv2.imencode(".jpg", pixels)[1].tobytes(), keep_proportion=False)


def make_scan(pixels):
    document = pymupdf.open()
    page = document.new_page()
    insert_pixels(page, page.rect, pixels)
    return document


def add_stamp(document, position="footer"):
    point, rotation = STAMP_POSITIONS[position]
    document[0].insert_text(point, STAMP, fontsize=6, rotate=rotation)
    return document


def make_page_with_typed_text(pixels, word_count):
    document = pymupdf.open()
    page = document.new_page()
    words = f"{PROSE['English']} {PROSE['German']}".split()[:word_count]
    page.insert_text((72, 120), textwrap.fill(" ".join(words), 90))
    insert_pixels(page, (60, 260, 535, 700), pixels)
    return document


def make_text_pixels():
    return render_text_image(*[ENGLISH] * 5, width=475, height=440)


def make_photo_pixels():
    rng = np.random.default_rng(0)
    octaves = [cv2.resize(rng.uniform(0, 64, (size, size)), (900, 900)) for size in (4, 16, 64, 256)]
    return sum(octaves).astype(np.uint8)


def make_chart_pixels():
    page = pymupdf.open().new_page(width=475, height=440)
    page.insert_text((60, 20), "Water level at the stone bridge, in centimetres\nMonthly means of the daily readings")
    for index in range(12):
        page.draw_line((40, 60 + 28 * index), (460, 60 + 28 * index), width=0.5)
        page.draw_rect((50 + 34 * index, 340 - 20 * index, 70 + 34 * index, 368), fill=0.4)
        page.insert_text((10, 64 + 28 * index), str(550 - 50 * index))
        page.insert_text((64 + 34 * index, 435), "September", rotate=90)
    pixmap = page.get_pixmap(dpi=150, colorspace="gray")
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width)


@pytest.mark.parametrize("position", STAMP_POSITIONS)
@pytest.mark.parametrize("strip_count", [1, 12])
def test_stamped_scan_waits_for_ocr(position, strip_count):
    extraction = extract_document(add_stamp(rasterize_document(create_prose_document(), strip_count), position))
    assert extraction.routes[0].route == "scan"
    assert assemble_document(extraction, []).outcome == "waiting"
    assert assemble_document(extraction, [Outcome(1, Status.DROPPED, reason="ocr_loop")]).outcome == "dropped"


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("quarter_turns", [0, 1])
def test_scan_is_found_at_any_rotation(rotation, quarter_turns):
    document = make_page_with_typed_text(simulate_scan(make_text_pixels(), 2, quarter_turns), 60)
    document[0].set_rotation(rotation)
    assert get_page_routes(document) == ["scan"]


@pytest.mark.parametrize("language", ["Russian", "Hebrew", "Chinese", "Korean"])
def test_stamped_scan_is_found_in_any_script(language):
    assert get_page_routes(add_stamp(rasterize_document(create_prose_document(language)))) == ["scan"]


def test_stamped_title_page_is_a_scan():
    title_page = render_text_image(
        "A History of the River", "By Ann Miller", "Second edition, 1921", width=595, height=842
    )
    assert get_page_routes(add_stamp(make_scan(title_page))) == ["scan"]


def test_typed_words_above_scan_appear_once():
    data = make_page_with_typed_text(make_text_pixels(), 80).tobytes()
    extraction = extract_document(data)
    [page] = assemble_document(extraction, recognize_pdf(data, extraction, Settings())).pages
    assert page.text.count("The river rises in the hills") == 1
    assert page.text.count("The river carries sand") == 5


def test_typed_words_are_kept_while_scan_waits():
    document = add_stamp(make_page_with_typed_text(make_text_pixels(), 40))
    add_prose_page(document, "Polish")
    add_prose_page(document, "Greek")
    assembly = assemble_document(extract_document(document), [])
    assert [gap.number for gap in assembly.gaps] == [1]
    assert assembly.pages[0].text == " ".join(PROSE["English"].split()[:40])


def test_body_text_that_reaches_into_the_margin_is_kept_while_scan_waits():
    document = add_stamp(make_page_with_typed_text(make_text_pixels(), 40))
    document[0].insert_text((72, 780), "The last line is close to the edge.")
    extraction = extract_document(document)
    assert extraction.routes[0].route == "scan"
    assert extraction.pages[0].text.endswith("The last line is close to the edge.")


@pytest.mark.parametrize("make_pixels", [make_photo_pixels, make_chart_pixels])
@pytest.mark.parametrize("word_count", [20, 60])
def test_photo_or_chart_beside_text_is_not_a_scan(make_pixels, word_count):
    assert get_page_routes(make_page_with_typed_text(make_pixels(), word_count)) == ["text"]


def test_cover_on_background_photo_is_not_a_scan():
    document = make_scan(make_photo_pixels())
    document[0].insert_text((80, 300), "A History of the River\nand its three towns", fontsize=32)
    assert get_page_routes(document) == ["text"]


@pytest.mark.parametrize("paragraph_count", [1, 4])
def test_stamped_scan_with_ocr_layer_keeps_its_text(paragraph_count):
    text = textwrap.fill(" ".join([PROSE["English"]] * paragraph_count), 85)
    original = pymupdf.open()
    original.new_page().insert_text((72, 120), text)
    document = add_stamp(rasterize_document(original))
    document[0].insert_text((72, 120), text, render_mode=3)
    assert get_page_routes(document) == ["text"]


@pytest.mark.parametrize(("caption", "expected"), [("Figure 2: A sample", "text"), ("Exhibit 2: A letter", "scan")])
def test_captioned_figure_is_not_a_scan(caption, expected):
    document = make_page_with_typed_text(make_text_pixels(), 40)
    document[0].insert_text((72, 720), caption)
    assert get_page_routes(document) == [expected]
