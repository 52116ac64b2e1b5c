"""The real Docling stages and ONNX Runtime, with a small ONNX graph that has Heron's inputs and outputs."""

import subprocess
import sys

import numpy as np
import onnx
import pymupdf
import pytest
from onnx import TensorProto, helper, numpy_helper

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.docling.weights import find_heron
from finepdfs_assets.steps.extract.reading import resolve_extraction_models
from tests.stages.extract.route.pages import PROSE, create_prose_document, extract_document, rasterize_document

WIDTH, HEIGHT = 600, 800
# Heron's label, the box, and the score for an upright image. The right column is first, to test the reading order.
REGIONS = [
    (9, (305, 95, 560, 260), 0.9),
    (9, (45, 95, 295, 260), 0.9),
    (7, (45, 55, 560, 85), 0.9),
    (5, (45, -9, 700, 35), 0.9),
    (8, (48, 298, 352, 382), 0.9),
    (0, (45, 385, 350, 405), 0.9),
    (8, (45, 440, 400, 520), 0.9),
    (6, (45, 560, 350, 700), 0.9),
    (12, (45, 55, 560, 85), 0.2),
]


def write_model(path, image_type=TensorProto.UINT8):
    """Write a model whose scores are zero unless the image is black at the top left and white at the bottom right."""
    rows = np.zeros((300, 6), np.float32)
    rows[: len(REGIONS)] = [(label, *np.divide(box, [WIDTH, HEIGHT] * 2), score) for label, box, score in REGIONS]
    white_level = 255 if image_type == TensorProto.UINT8 else 1
    constants = {
        "classes": rows[None, :, 0].astype(np.int64),
        "relative_boxes": rows[None, :, 1:5],
        "weights": np.outer([-1, 1], rows[:, 5]).astype(np.float32) / white_level,
        "corners": np.array([0, 3 * 640 * 640 - 1]),
    }
    nodes = [
        helper.make_node("Cast", ["images"], ["pixels"], to=TensorProto.FLOAT),
        helper.make_node("Flatten", ["pixels"], ["flat"]),
        helper.make_node("Gather", ["flat", "corners"], ["corner_pixels"], axis=1),
        helper.make_node("MatMul", ["corner_pixels", "weights"], ["scores"]),
        helper.make_node("Cast", ["orig_target_sizes"], ["size"], to=TensorProto.FLOAT),
        helper.make_node("Concat", ["size", "size"], ["scale"], axis=1),
        helper.make_node("Mul", ["relative_boxes", "scale"], ["boxes"]),
        helper.make_node("Identity", ["classes"], ["labels"]),
    ]
    make_value_info = helper.make_tensor_value_info
    inputs = [
        make_value_info("images", image_type, [1, 3, 640, 640]),
        make_value_info("orig_target_sizes", TensorProto.INT64, [1, 2]),
    ]
    outputs = [
        make_value_info("labels", TensorProto.INT64, [1, 300]),
        make_value_info("boxes", TensorProto.FLOAT, [1, 300, 4]),
        make_value_info("scores", TensorProto.FLOAT, [1, 300]),
    ]
    graph = helper.make_graph(
        nodes, "layout", inputs, outputs, [numpy_helper.from_array(array, name) for name, array in constants.items()]
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)


@pytest.fixture
def extract_settings(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "cache")
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "cache"))
    (tmp_path / "heron").mkdir()
    write_model(tmp_path / "heron" / "model.onnx")
    return {"engine": "docling", "layout_model": str(tmp_path / "heron")}


def create_report_pdf():
    document = pymupdf.open()
    page = document.new_page(width=WIDTH, height=HEIGHT)
    page.draw_rect((0, 0, 12, 12), fill=0)
    page.insert_text((50, 25), "Journal of Rivers")
    page.insert_text((50, 77), "The northern valley", fontsize=18)
    page.insert_textbox((310, 100, 555, 260), PROSE["German"])
    page.insert_textbox((50, 100, 290, 260), PROSE["English"])
    for row, cells in enumerate([("Town", "", "People"), ("Ash", "", "1,200"), ("", "", ""), ("Elm", "", "860")]):
        for column, text in enumerate(cells):
            page.draw_rect((50 + 100 * column, 300 + 20 * row, 150 + 100 * column, 320 + 20 * row))
            page.insert_text((55 + 100 * column, 314 + 20 * row), text)
    page.insert_text((50, 399), "Table 1: Towns on the river")
    for row, cells in enumerate(
        [("Year", "Rain", "Floods"), ("2019", "640", "2"), ("2020", "710", "3"), ("2021", "590", "1")]
    ):
        for column, text in enumerate(cells):
            page.insert_text((55 + 120 * column, 456 + 17 * row), text)
    page.insert_text((60, 690), "0    10    20    30    40 km")
    page.insert_text((50, 750), "A line that the model missed.")
    return document


EXPECTED = f"""## The northern valley

{PROSE["English"]}

{PROSE["German"]}

| Town | People |
|---|---|
| Ash | 1,200 |
| Elm | 860 |

Table 1: Towns on the river

| Year | Rain | Floods |
|---|---|---|
| 2019 | 640 | 2 |
| 2020 | 710 | 3 |
| 2021 | 590 | 1 |

A line that the model missed."""


@pytest.mark.parametrize("int8", [True, False])
def test_regions_become_text_in_reading_order(extract_settings, int8):
    (page,) = extract_document(create_report_pdf(), extract=extract_settings | {"int8": int8}).pages
    assert (page.extractor, page.text) == ("docling", EXPECTED)


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_rotated_page_is_read_upright(extract_settings, angle):
    document = pymupdf.open()
    width, height = (WIDTH, HEIGHT) if angle == 180 else (HEIGHT, WIDTH)
    page = document.new_page(width=width, height=height)
    page.show_pdf_page(page.rect, create_report_pdf(), rotate=angle)
    page.set_rotation(90)
    assert extract_document(document, extract=extract_settings).pages[0].text == EXPECTED


def test_model_with_float_input_is_supported(extract_settings, tmp_path):
    write_model(tmp_path / "floats.onnx", TensorProto.FLOAT)
    assert (
        extract_document(
            create_report_pdf(), extract=extract_settings | {"layout_model": str(tmp_path / "floats.onnx")}
        )
        .pages[0]
        .text
        == EXPECTED
    )


def test_ocr_pages_are_skipped_without_renumbering(extract_settings):
    document = rasterize_document(create_prose_document())
    assert extract_document(document, extract=extract_settings).pages == ()
    document.insert_pdf(create_report_pdf())
    assert [(page.number, page.text) for page in extract_document(document, extract=extract_settings).pages] == [
        (2, EXPECTED)
    ]


def test_oversized_page_is_rendered_downscaled(extract_settings):
    document = create_prose_document()
    document.xref_set_key(document[0].xref, "MediaBox", "[0 0 200000 200000]")
    assert "The river rises" in extract_document(document, extract=extract_settings).pages[0].text


def test_quantized_model_is_cached_and_has_int8_identity(extract_settings, tmp_path):
    settings = Settings(extract=extract_settings)
    quantized_path = find_heron(settings.extract).path
    modified_time_ns = quantized_path.stat().st_mtime_ns
    assert tmp_path in quantized_path.parents
    assert "MatMulInteger" in {node.op_type for node in onnx.load(quantized_path).graph.node}
    assert resolve_extraction_models(settings)["layout"].endswith("+int8")
    assert quantized_path.stat().st_mtime_ns == modified_time_ns


def test_invalid_model_raises_error_naming_the_setting(extract_settings, tmp_path):
    (tmp_path / "heron" / "model.onnx").write_text("not a graph")
    with pytest.raises(FinepdfsError, match=r"extract\.layout_model"):
        resolve_extraction_models(Settings(extract=extract_settings))


def test_conversion_does_not_import_torch(extract_settings, tmp_path):
    create_report_pdf().save(tmp_path / "a.pdf")
    script = f"""
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
from finepdfs_assets.steps.extract.reading import Settings, read_pdf
data = open({str(tmp_path / "a.pdf")!r}, "rb").read()
print(read_pdf(data, Settings(extract={extract_settings!r})).pages[0].text[:22])
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "## The northern valley\n", result.stderr
