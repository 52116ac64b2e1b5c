import shutil
import time
from difflib import SequenceMatcher

import cv2
import numpy as np
import pymupdf
import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.limits import LimitsSettings
from finepdfs_assets.stages.ocr.outcome import Status
from finepdfs_assets.stages.ocr.presets import compute_cpu_zoom
from finepdfs_assets.stages.ocr.scripts import BUILT_IN_SCRIPTS, SCRIPTS
from finepdfs_assets.steps.ocr.recognition import check_engine
from finepdfs_assets.steps.ocr.rendering import render_pages
from tests.stages.ocr.scans import (
    ENGLISH,
    GERMAN,
    JAPANESE,
    POLISH,
    TEXTS_BY_SCRIPT,
    create_scan_pdf,
    create_speckled_page,
    recognize_pages,
    render_text_image,
    simulate_scan,
)

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs tesseract with eng, deu and rus")


def compute_similarity(text, expected):
    return SequenceMatcher(None, text, expected, autojunk=False).ratio()


@pytest.mark.parametrize("text", [ENGLISH, GERMAN, POLISH, JAPANESE], ids=["eng", "deu", "pol", "jpn"])
def test_lines_are_joined_into_a_paragraph(text):
    [outcome] = recognize_pages(simulate_scan(render_text_image(text)))
    assert (outcome.status, outcome.extractor) == (Status.TEXT, "builtin")
    assert compute_similarity(outcome.text, text) > 0.98
    assert "\n" not in outcome.text


@pytest.mark.parametrize("engine", ["builtin", pytest.param("tesseract", marks=needs_tesseract)])
@pytest.mark.parametrize(("skew", "quarters"), [(7, 0), (-2, 1), (0, 2), (3, 3)])
def test_rotated_and_skewed_pages_are_recognized(engine, skew, quarters):
    assert recognize_pages(simulate_scan(render_text_image(ENGLISH), skew, quarters), engine=engine)[0].text == ENGLISH


def test_two_columns_are_in_reading_order():
    columns = np.hstack([render_text_image(text, text, width=300) for text in (ENGLISH, GERMAN)])
    assert (
        compute_similarity(
            " ".join(recognize_pages(simulate_scan(columns, 1))[0].text.split()),
            f"{ENGLISH} {ENGLISH} {GERMAN} {GERMAN}",
        )
        > 0.99
    )


def test_faint_inverted_and_speckled_text_is_not_blank():
    page = render_text_image(ENGLISH)
    speckled_page = np.minimum(page, cv2.resize(create_speckled_page(1, 500, max_radius=1), page.shape[::-1]))
    for pixels in (200 + page // 5, 255 - page, speckled_page):
        assert compute_similarity(recognize_pages(pixels)[0].text, ENGLISH) > 0.97


@pytest.mark.parametrize("script", sorted(TEXTS_BY_SCRIPT.keys() & BUILT_IN_SCRIPTS))
def test_page_is_read_in_its_script(script):
    text = " ".join([TEXTS_BY_SCRIPT[script]] * 2)
    [outcome] = recognize_pages(simulate_scan(render_text_image(text), skew=1))
    assert compute_similarity(outcome.text, text) > 0.93


@pytest.mark.parametrize("script", ["Cyrl", "Grek", "Arab", "Hebr", "Deva", "Thai", "Hang"])
def test_latin_words_among_another_script_are_read(script):
    words = TEXTS_BY_SCRIPT[script].split()
    text = " ".join([*words[:2], "install", *words[2:], "Python", *words])
    assert {"install", "Python"} <= set(recognize_pages(simulate_scan(render_text_image(text)))[0].text.split())


def test_passages_in_minority_scripts_are_read():
    russian, greek = (TEXTS_BY_SCRIPT[script].partition(".")[0] + "." for script in ("Cyrl", "Grek"))
    paragraphs = [ENGLISH, russian, ENGLISH, greek, ENGLISH, GERMAN]
    [outcome] = recognize_pages(simulate_scan(render_text_image(*paragraphs, height=400), 2, quarter_turns=1))
    assert outcome.text.split() == " ".join(paragraphs).split()


def test_rapidocr_reads_latin():
    [outcome] = recognize_pages(simulate_scan(render_text_image(ENGLISH)), engine="rapidocr")
    assert (outcome.text, outcome.extractor) == (ENGLISH, "rapidocr")


@pytest.mark.parametrize(
    ("engine", "script"),
    [("builtin", "Latx"), ("builtin", "Mlym"), *(("rapidocr", script) for script in TEXTS_BY_SCRIPT)],
)
def test_page_in_unsupported_script_waits(engine, script):
    page = simulate_scan(render_text_image(f"{TEXTS_BY_SCRIPT[script]} " * 2), skew=1)
    [outcome] = recognize_pages(page, engine=engine)
    assert (outcome.status, outcome.text) == (Status.WAITING, "")
    assert outcome.reason.endswith("_needs_tesseract")
    if script != "Latx":  # it shares its dots and accents with Vietnamese
        assert f"tesseract-ocr-{SCRIPTS[script].tesseract_languages[:3]}" in outcome.detail


def test_short_quotation_in_unsupported_script_is_omitted():
    paragraphs = [ENGLISH, TEXTS_BY_SCRIPT["Mlym"][:30], GERMAN, POLISH]
    [outcome] = recognize_pages(render_text_image(*paragraphs, height=400))
    assert compute_similarity(" ".join(outcome.text.split()), f"{ENGLISH} {GERMAN} {POLISH}") > 0.985


def test_illegible_page_waits_without_text():
    [outcome] = recognize_pages(cv2.GaussianBlur(render_text_image(ENGLISH, GERMAN), (0, 0), 5))
    assert (outcome.status, outcome.text) == (Status.WAITING, "")


@needs_tesseract
@pytest.mark.parametrize("text", [GERMAN, TEXTS_BY_SCRIPT["Cyrl"] * 2], ids=["deu", "rus"])
def test_tesseract_selects_the_language(text):
    [outcome] = recognize_pages(simulate_scan(render_text_image(text)), engine="tesseract")
    assert outcome.extractor == "tesseract"
    assert compute_similarity(outcome.text, text) > 0.98


@needs_tesseract
@pytest.mark.parametrize(
    ("text", "language"), [(POLISH, "pol"), (TEXTS_BY_SCRIPT["Grek"] * 2, "ell")], ids=["pol", "ell"]
)
def test_page_waits_for_missing_tesseract_language_data(text, language):
    [outcome] = recognize_pages(render_text_image(text), engine="tesseract", languages="eng+deu")
    assert (outcome.status, outcome.text) == (Status.WAITING, "")
    assert f"tesseract-ocr-{language}" in outcome.detail


def test_missing_tesseract_stops_the_run_before_any_work(monkeypatch, tmp_path):
    with pytest.raises(FinepdfsError, match="apt install tesseract-ocr"):
        check_engine(Settings(ocr={"engine": "tesseract", "languages": "xyz"}))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FinepdfsError, match="needs the `tesseract` command"):
        check_engine(Settings(ocr={"engine": "tesseract"}))


def compute_zoom_or_hang(width, height):
    time.sleep(600 if width < 300 else 0)
    return compute_cpu_zoom(width, height)


def test_renderer_timeout_fails_only_that_page():
    data = create_scan_pdf(render_text_image("a"), render_text_image("b", width=200), render_text_image("c"))
    pages = dict(render_pages(data, [1, 2, 3, 4], compute_zoom_or_hang, LimitsSettings(seconds=8)))
    assert (pages[2].reason, pages[4].reason) == ("timeout", "corrupt")
    assert pages[1].shape == pages[3].shape


def test_render_size_is_limited():
    assert 14_400 * compute_cpu_zoom(14_400, 14_400) <= 3500


def test_ruled_table_keeps_its_cells():
    cells = [("River", "Length", "Mouth"), ("Danube", "2850", "Black Sea"), ("Rhine", "1230", "North Sea")]
    page = np.full((600, 1200), 255, np.uint8)
    for row, column in np.ndindex(3, 3):
        x, y = 150 + 300 * column, 150 + 80 * row
        cv2.rectangle(page, (x, y), (x + 300, y + 80), 0, 2)
        cv2.putText(page, cells[row][column], (x + 25, y + 52), cv2.FONT_HERSHEY_SIMPLEX, 1, 0, 1, cv2.LINE_AA)
    lines = recognize_pages(simulate_scan(page, skew=1.5))[0].text.splitlines()
    assert [tuple(line.replace("**", "")[2:-2].split(" | ")) for line in lines if "---" not in line] == cells


def test_language_separators_are_normalized():
    for languages in ("ukr+eng", " ukr, eng ", "ukr eng", ["ukr", "eng"]):
        assert Settings(ocr={"languages": languages}).ocr.languages == "ukr+eng"


def test_vertical_japanese_is_recognized():
    with pymupdf.open() as document:
        page = document.new_page(width=200, height=330)
        text = JAPANESE.replace("、", "").replace("。", "")
        for index, letter in enumerate(text):
            page.insert_text((140 - index // 19 * 21, 50 + index % 19 * 12), letter, fontname="japan", fontsize=12)
        pixmap = page.get_pixmap(dpi=200, colorspace=pymupdf.csGRAY)
    [outcome] = recognize_pages(np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width))
    assert compute_similarity(outcome.text, text) > 0.95


def test_page_with_unsupported_latin_letters_waits():
    twi = "Asubɔnten no de anhwea fi mmepɔw so kɔ ɛpo mu. Sɛ nsuo no kɔ brɛoo a, abo a emu yɛ duru no si ase. "
    assert recognize_pages(simulate_scan(render_text_image(twi * 4)))[0].reason == "extended_latin_needs_tesseract"


def test_footnote_is_not_joined_to_the_sentence_above_it():
    body, note = f"{ENGLISH} {ENGLISH} It is then carried along the shore by", f"Supported by grant 33. {ENGLISH}"
    with pymupdf.open() as document:
        page = document.new_page(width=330, height=240)
        page.insert_textbox((40, 30, 290, 200), body, fontname="tiro", fontsize=10, lineheight=1.2)
        y = page.get_text("blocks")[-1][3] + 3
        page.draw_line((40, y), (290, y), width=0.6)
        page.insert_textbox((40, y + 2, 290, 240), note, fontname="tiro", fontsize=8.4, lineheight=1.15)
        pixmap = page.get_pixmap(dpi=200, colorspace=pymupdf.csGRAY)
    [outcome] = recognize_pages(np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width))
    assert outcome.text.split("\n\n") == [body, note]


def test_accents_in_english_names_are_kept():
    text = f"{ENGLISH} It was measured by Gödel and Erdős in São Paulo, and by François Müller in Kraków."
    assert recognize_pages(simulate_scan(render_text_image(text), 1))[0].text == text
