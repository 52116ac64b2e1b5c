import numpy as np
import pymupdf
import pytest
import xgboost
from click.testing import CliRunner

from finepdfs_assets.cli import main
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference.boosting import export_forest
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.extract.route.model import CLASSES, PARAMETERS
from finepdfs_assets.stages.extract.route.training.labels import read_labels
from finepdfs_assets.steps.extract.reading import resolve_extraction_models
from tests.stages.extract.route.pages import (
    PROSE,
    create_prose_document,
    get_page_routes,
    rasterize_document,
)


def test_exported_trees_agree_with_xgboost():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 9, (600, 7)).astype(np.float32)  # whole numbers fall on the thresholds
    classes = (rows[:, 0] + (rows[:, 1] > rows[:, 2]) * 3) % 6
    data = xgboost.DMatrix(rows, classes, base_margin=np.zeros((600, 6)))
    booster = xgboost.train(PARAMETERS, data, 12)
    np.testing.assert_allclose(
        export_forest(booster, PARAMETERS["max_depth"], len(CLASSES)).predict_probabilities(rows),
        booster.predict(data),
        atol=1e-5,
    )


def create_cipher_document(paragraph_count):
    """Return a page in a substitution cipher, which the bundled router classifies as `garbled`."""
    document = pymupdf.open()
    text = "".join(chr(ord(c) - 1) if "b" <= c <= "z" else c for c in PROSE["English"])
    document.new_page().insert_htmlbox((72, 72, 523, 770), f"<p>{text}</p>" * paragraph_count)
    return document


def test_fine_tuning_corrects_labelled_pages_and_keeps_other_routes(tmp_path):
    for count in range(2, 7):
        create_cipher_document(count).save(tmp_path / f"own{count}.pdf")
    (tmp_path / "labels.csv").write_text("file,pages,route\n" + "".join(f"own{n}.pdf,,text\n" for n in range(2, 7)))
    model = tmp_path / "models" / "mine"
    result = CliRunner().invoke(main, ["train-router", str(tmp_path / "labels.csv"), "--out", str(model)])
    assert result.exit_code == 0, result.output
    assert "5 labelled pages" in result.output
    assert "held out" in result.output
    route_settings = {"model": str(model)}
    assert get_page_routes(create_cipher_document(7)) == ["garbled"]
    assert get_page_routes(create_cipher_document(7), route=route_settings) == ["text"]
    assert get_page_routes(rasterize_document(create_prose_document()), route=route_settings) == ["scan"]
    assert all(get_page_routes(create_prose_document(language), route=route_settings) == ["text"] for language in PROSE)
    assert resolve_extraction_models(Settings(route=route_settings)) != resolve_extraction_models(Settings())


@pytest.mark.parametrize("content", [None, b"", b"not a model", b"PK\x03\x04"])
def test_invalid_model_file_is_rejected(tmp_path, content):
    if content is not None:
        (tmp_path / "model").write_bytes(content)
    with pytest.raises(FinepdfsError, match=r"route\.model"):
        resolve_extraction_models(Settings(route={"model": str(tmp_path / "model")}))


@pytest.fixture
def write_labels(tmp_path):
    create_prose_document().save(tmp_path / "a, b.pdf")

    def write_file(text):
        (tmp_path / "labels.csv").write_bytes(text.encode())
        return tmp_path / "labels.csv"

    return write_file


@pytest.mark.parametrize(
    "text",
    [
        'file,pages,route\n"a, b.pdf",1-2 5,bad_ocr_layer\n',
        '\ufeffRoute; Page ;File;Note\r\n;;;\r\nBad OCR layer;"1 – 2, 5";a, b.pdf;x\r\n\r\n',
        "file\tpages\troute\na, b.pdf\t1-2\tBAD-OCR-LAYER\na, b.pdf\t5\tbad_ocr_layer",
    ],
)
def test_label_file_variants_are_parsed(write_labels, tmp_path, text):
    assert read_labels(write_labels(text), tmp_path) == {
        tmp_path / "a, b.pdf": dict.fromkeys([1, 2, 5], "bad_ocr_layer")
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("b.pdf;1;text", "line 2: there is no file"),
        ("a, b.pdf;0;text", "'0' isn't a page"),
        ("a, b.pdf;1-99999999999;text", "isn't a page"),
        ("a, b.pdf;1;ocr", "'ocr' isn't one of text, blank"),
        ("a, b.pdf;1;text\na, b.pdf;1;scan", "line 3: an earlier row"),
        ("a, b.pdf;2;text", "has 1 pages, but page 2"),
        ("a, b.pdf;1;scan", "Label some pages as text"),
        ("labels.csv;1;text", "not_a_pdf"),
        ("", "has no labels"),
    ],
)
def test_invalid_labels_error_names_the_cause(write_labels, tmp_path, rows, message):
    arguments = ["train-router", str(write_labels(f"file;pages;route\n{rows}")), "--out", str(tmp_path / "model")]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "model").exists()
