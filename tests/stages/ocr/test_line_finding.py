import cv2
import numpy as np
import pytest

from finepdfs_assets.stages.ocr import page_reading
from finepdfs_assets.stages.ocr.line_finding import find_lines
from finepdfs_assets.stages.ocr.line_text import convert_to_text
from finepdfs_assets.stages.ocr.page_analysis import PageAnalysis
from finepdfs_assets.stages.ocr.page_reading import read_page
from finepdfs_assets.stages.ocr.scripts import SCRIPTS
from finepdfs_assets.stages.ocr.segmentation import Row
from tests.stages.ocr.scans import ENGLISH, create_speckled_page, recognize_pages, render_text_image

X_HEIGHT_PIXELS = 14
WORDS = ENGLISH.split()


def draw_line(page, text, x, baseline, color=0):
    """Draw `text`, and return its right edge."""
    cv2.putText(page, text, (x, baseline), cv2.FONT_HERSHEY_SIMPLEX, 1, color, 1, cv2.LINE_AA)
    return x + cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 1, 1)[0][0]


@pytest.mark.parametrize("seed", range(6))
def test_each_line_of_two_columns_gets_one_box(seed):
    rng, page = np.random.default_rng(seed), np.full((700, 1500), 255, np.uint8)
    baselines = range(60, 600, int(rng.integers(32, 48)))
    right_x = 26 + max(draw_line(page, " ".join(rng.choice(WORDS, 6)), 50, y) for y in baselines)
    for y in baselines:
        draw_line(page, " ".join(rng.choice(WORDS, 6)), right_x, y)
    boxes = find_lines(page, X_HEIGHT_PIXELS).boxes
    assert len(boxes) == 2 * len(baselines)
    assert ((boxes[:, 2] < right_x) | (boxes[:, 0] >= right_x)).all()


def test_lines_that_touch_stay_apart():
    page = np.full((200, 900), 255, np.uint8)
    for y in (60, 90, 120):
        draw_line(page, "the heavy stones settle first and the fine mud", 40, y)
    for x in (150, 330):
        cv2.line(page, (x, 50), (x, 84), 0, 3)
    assert len(find_lines(page, X_HEIGHT_PIXELS).boxes) == 3


def test_inverted_and_rotated_text_beside_prose_is_read_once():
    page, label = render_text_image(ENGLISH).copy(), np.full((50, 330), 255, np.uint8)
    page[500:560, 150:800] = 30
    draw_line(page, "Sediment transport in rivers", 170, 540, color=255)
    draw_line(label, "Depth in metres", 20, 35)
    page[490:820, 1000:1050] = np.rot90(label)
    text = recognize_pages(page)[0].text
    assert [text.count(part) for part in (ENGLISH, "Sediment transport in rivers", "Depth in metres")] == [1, 1, 1]


@pytest.mark.parametrize("speck_count", [0, 300, 6000])
def test_speckled_page_gives_no_text(speck_count):
    assert recognize_pages(create_speckled_page(speck_count, speck_count))[0].text == ""


@pytest.mark.parametrize(
    ("characters", "expected"),
    [
        ("םלוע 2024 םולש", "שלום 2024 עולם"),
        ("مث ءةسردم", "مدرسة، ثم"),
        ("ءزج ءام", "ماء جزء"),
        ("Mосква и Linux", "Москва и Linux"),
        ("To ποτάµι ὡς το τέλος", "Το ποτάμι ως το τέλος"),
        ("ἐν ἀρχῇ ἦν ὁ λόγος", "ἐν ἀρχῇ ἦν ὁ λόγος"),
        ("ось x и 5 µm", "ось x и 5 µm"),
    ],
)
def test_characters_become_logical_text(characters, expected):
    assert convert_to_text(characters, is_page_right_to_left=True) == expected


@pytest.mark.parametrize("seed", range(8))
def test_random_shapes_leave_the_lines_within_the_page(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(12, 500, 2).tolist()
    page = np.full((height, width), 255, np.uint8)
    for x, y, dx, dy, kind in rng.integers(0, (width, height, 150, 60, 4), (int(rng.integers(1, 14)), 5)).tolist():
        if kind:
            draw_line(page, " ".join(rng.choice(WORDS, kind)), x - dx, y)
        else:
            cv2.rectangle(page, (x, y), (x + dx, y + dy), 0, int(rng.choice([-1, 1, 3])))
    probabilities = rng.dirichlet(np.full(len(SCRIPTS), 0.05), 1)
    analysis = PageAnalysis(100, 100, 0, rng.uniform(4, 30), (Row(9, 9, 90, 9, 0),), probabilities, page.shape)
    for left, top, right, bottom in (line.box for line in read_page(page, analysis)):
        assert -50 < left < right < width + 50
        assert -50 < top < bottom < height + 50


def test_detector_reads_the_page_if_too_many_boxes_are_illegible(monkeypatch):
    page = render_text_image(ENGLISH)
    expected = recognize_pages(page)[0].text
    monkeypatch.setattr(page_reading, "MAX_ILLEGIBLE_BOX_COUNT", -1)
    monkeypatch.setattr(page_reading, "MAX_ILLEGIBLE_BOX_FRACTION", -1)
    assert recognize_pages(page)[0].text == expected == ENGLISH
