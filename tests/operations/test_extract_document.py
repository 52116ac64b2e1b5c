"""`extract_pdf`: one PDF in memory."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import pymupdf
import pytest

import finepdfs_assets
from finepdfs_assets import DocumentError, FinepdfsError, extract_pdf
from tests.support import generate_prose, make_pdf

SAMPLE = files("finepdfs_assets") / "sample"
NO_OCR = {"ocr.engine": "none"}


def draw_report():
    with pymupdf.open() as document:
        for number in range(1, 4):
            page = document.new_page(width=600, height=800)
            page.insert_text((72, 40), "Annual survey of the valley", fontsize=8)
            page.insert_text((72, 110), f"{number}. Findings of year {number}", fontsize=18, fontname="hebo")
            page.insert_textbox((72, 130, 528, 700), generate_prose(number), fontsize=10)
            page.insert_text((295, 770), str(number), fontsize=8)
        return document.tobytes()


def test_blocks_have_labels_and_boxes_and_include_what_the_text_omits():
    document = extract_pdf(draw_report(), settings=NO_OCR)
    page = document.pages[1]
    assert (document.page_count, page.number, page.extractor, page.width, page.height) == (3, 2, "pymupdf", 600, 800)
    assert [block.label for block in page.blocks] == ["page_header", "section_header", "text", "page_footer"]
    assert page.blocks[2].text == generate_prose(2)
    assert page.blocks[1].bbox[:2] == pytest.approx((72, 110 - 0.8 * 18), abs=1)
    assert "Annual survey" in page.blocks[0].text and "Annual survey" not in document.text


def test_path_and_bytes_give_the_text_of_the_extract_command(tmp_path):
    path = SAMPLE / "rainfall-table.pdf"
    [result] = finepdfs_assets.extract(path, tmp_path, settings=NO_OCR, workers=1)
    document = extract_pdf(str(path), settings=NO_OCR)
    assert document.text == result.text_file.read_text()
    assert document == extract_pdf(bytearray(path.read_bytes()), settings=NO_OCR)
    assert any(block.label == "table" and "\t" in block.text for block in document.pages[0].blocks)


def test_scan_is_recognized_with_blocks_or_reported_as_missing():
    [page] = extract_pdf(SAMPLE / "compost-scan.pdf").pages
    assert "compost" in page.text and page.extractor != "pymupdf"
    assert any("compost" in block.text for block in page.blocks)
    with pymupdf.open(stream=draw_report()) as mixed, pymupdf.open(SAMPLE / "compost-scan.pdf") as scan:
        mixed.insert_pdf(scan)
        assert extract_pdf(mixed.tobytes(), settings=NO_OCR).missing_pages == {4: "needs_ocr"}


@pytest.mark.parametrize(
    ("data", "settings", "reason"),
    [
        ((SAMPLE / "broken.pdf").read_bytes(), {}, "corrupt"),
        ((SAMPLE / "compost-scan.pdf").read_bytes(), {}, "needs_ocr"),
        (make_pdf(None, ""), {}, "no_text"),
        (make_pdf(None, "one", "two"), {"limits.pages": 1}, "too_many_pages"),
        (b"%PDF-" + bytes(2**20), {"limits.file_mb": 1}, "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_pdf_without_text_raises_the_ledger_reason(data, settings, reason):
    with pytest.raises(DocumentError) as error:
        extract_pdf(data, settings=NO_OCR | settings)
    assert error.value.reason == reason


def test_unknown_setting_is_named():
    with pytest.raises(FinepdfsError, match=r"Did you mean ocr\.engine"):
        extract_pdf(b"", settings={"ocr.engin": "none"})


def test_threads_get_their_own_documents():
    texts = [generate_prose(seed, 5) for seed in range(12)]
    pdfs = [make_pdf(None, text) for text in texts]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(lambda pdf: extract_pdf(pdf, settings=NO_OCR).text, pdfs)) == texts


def test_call_changes_no_variable_writes_no_file_and_imports_no_parser(tmp_path):
    program = f"""
import os, sys
variables = dict(os.environ)
from finepdfs_assets import extract, extract_pdf
assert extract_pdf({str(SAMPLE / "pain-fr.pdf")!r}).text
assert not {{"dagster", "pymupdf"}} & set(sys.modules) and not os.listdir()
extract({str(SAMPLE / "pain-fr.pdf")!r}, "out", settings={NO_OCR}, workers=1)
assert dict(os.environ) == variables
"""
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "PYTHONPATH") if name in os.environ}
    result = subprocess.run(
        [sys.executable, "-X", "dev", "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
