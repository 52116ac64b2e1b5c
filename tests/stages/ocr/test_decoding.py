import cv2
import numpy as np
import pytest

from finepdfs_assets.stages.ocr.beam_search import search_classes
from finepdfs_assets.stages.ocr.character_model import compute_costs, normalize_characters
from finepdfs_assets.stages.ocr.ctc import collapse_frames
from finepdfs_assets.stages.ocr.line_boxes import normalize_boxes
from finepdfs_assets.stages.ocr.line_model import read_line
from finepdfs_assets.stages.ocr.line_reading import MODELS
from finepdfs_assets.stages.ocr.lines import RecognizedLine
from tests.stages.ocr.scans import ENGLISH, render_text_image


def decode_text(text, index, alternative, probability):
    """Decode frames that show `text`, except that `alternative` has `probability` at `index`. "" is the blank."""
    class_texts = ["", *sorted(set(text + alternative))]
    scores = np.eye(len(class_texts))[[class_texts.index(part) for letter in text for part in (letter, "")]]
    scores[2 * index] *= 1 - probability
    scores[2 * index, class_texts.index(alternative)] = probability
    classes = search_classes(scores, np.ones(len(scores), bool), class_texts)
    return "".join(class_texts[index] for index in classes[collapse_frames(classes, scores.max(axis=1))[0]])


@pytest.mark.parametrize(
    ("text", "index", "alternative"),
    [("the service is", 9, "e"), ("an effort to", 5, ""), ("государство и", 4, "л"), ("die möglichkeit", 5, "o")],
)
def test_context_settles_an_uncertain_letter(text, index, alternative):
    assert decode_text(text, index, alternative, 0.7) == text


def test_confident_letter_is_kept_against_its_context():
    assert decode_text("the service is", 9, "e", 0.999) == "the serviee is"


@pytest.mark.parametrize(("word", "misreading"), [("모든 사람", "모튼 사럼"), ("भारत सरकार", "भारल सरकर्")])
def test_misreading_costs_more_than_the_word(word, misreading):
    assert sum(compute_costs(word)) < sum(compute_costs(misreading))


def test_case_digits_and_quotation_marks_are_normalized():
    assert normalize_characters("“Año” 19٤٨") == '"año" 0000'


@pytest.mark.parametrize("script", MODELS)
def test_blank_frames_are_not_characters(script):
    image = render_text_image("1948 2026")
    left, top, width, height = cv2.boundingRect(255 - image)
    characters = read_line(image[top - 6 : top + height + 6, left - 6 : left + width + 6], *MODELS[script]).characters
    assert characters
    assert "" not in characters


@pytest.mark.parametrize("seed", range(5))
def test_only_small_print_gets_a_font_size(seed):
    rng, lines, top = np.random.default_rng(seed), [], 0.0
    for size in [28] * 20 + [24] * 4:
        lines.append(RecognizedLine((0, top, 900, top + 0.92 * size + rng.uniform(-1, 1)), ENGLISH[:60]))
        top += 1.2 * size
    sizes = [line.font_size for line in normalize_boxes(lines)]
    assert sizes[:20] == [0] * 20
    assert sizes[21:] == pytest.approx([24] * 3, abs=1)
