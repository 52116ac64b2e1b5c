"""The three uses of `extraction_quality`: OCR, the datasets and the report."""

import re
import textwrap

import pymupdf
import pytest

from finepdfs_assets.operations.report.page import write_report
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.outcome import Outcome, Status, assemble_document
from finepdfs_assets.steps.ocr.recognition import recognize_pdf
from tests.inference.test_text_quality import damage_text
from tests.stages.extract.route.pages import PROSE, extract_document, rasterize_document
from tests.stages.extract.test_containers import create_portfolio
from tests.support import generate_prose, get_balanced_status, make_pdf, read_rows, write_jsonl

SOUND = f"{PROSE['English']} {generate_prose(1, 6)}"
DAMAGED = damage_text(PROSE["English"], "split")


def test_ocr_replaces_poor_layer_of_scan_in_portfolio():
    original = pymupdf.open()
    original.new_page().insert_text((72, 120), textwrap.fill(SOUND, 60), fontsize=14)
    scan = rasterize_document(original)
    scan[0].insert_text((72, 120), textwrap.fill(damage_text(SOUND, "fused", 5), 60), fontsize=14, render_mode=3)
    data = create_portfolio(make_pdf(None, generate_prose(2)), scan.tobytes(deflate=True))
    extraction = extract_document(data)
    assert [route.route for route in extraction.routes] == ["text", "low_quality"]
    assert assemble_document(extraction, []).pages[1].extractor == "ocr_layer"
    page = assemble_document(extraction, recognize_pdf(data, extraction, Settings())).pages[1]
    assert page.extractor not in ("pymupdf", "ocr_layer") and page.text.startswith(SOUND[:40])


@pytest.mark.parametrize(
    "outcomes",
    [
        [],
        [Outcome(1, Status.FAILED, reason="timeout")],
        [Outcome(1, Status.BLANK)],
        [Outcome(1, Status.TEXT, SOUND[:100], "rapidocr")],
        [Outcome(1, Status.TEXT, damage_text(DAMAGED, "debris", 1), "rapidocr")],
    ],
    ids=["off", "failed", "blank", "partial", "worse"],
)
def test_page_keeps_its_text_unless_ocr_is_better(outcomes):
    extraction = extract_document(make_pdf(None, DAMAGED))
    assert extraction.routes[0].route == "low_quality"
    assembly = assemble_document(extraction, outcomes)
    assert (assembly.outcome, assembly.pages, assembly.gaps) == ("kept", extraction.pages, ())


def test_ruined_document_is_dropped_and_damaged_one_stays_out_of_edu(build, tmp_path):
    texts = {
        "sound": generate_prose(1),
        "damaged": damage_text(PROSE["English"], "split", 3),
        "ruined": re.sub("[b-z]", lambda match: chr(ord(match[0]) - 1), generate_prose(3)),
    }
    source = write_jsonl(tmp_path / "texts.jsonl", [{"id": name, "text": text} for name, text in texts.items()])
    settings = {"quality.edu_share": 1, "quality.english_min_score": -1}
    context = build(tmp_path / "corpus", source, **settings)
    assert get_balanced_status(tmp_path / "corpus").dropped == {"garbled": 1}
    scores = {row["id"]: row["extraction_quality"] for row in read_rows(tmp_path / "corpus")}
    assert scores["sound"] > 0.9 and scores["damaged"] < 0.7
    assert [row["id"] for row in read_rows(tmp_path / "corpus", "edu")] == ["sound"]
    write_report(context.corpus, 1)
    worst_section = (tmp_path / "corpus" / "report.html").read_text().partition('<section id="worst">')[2]
    assert re.findall("<h4><bdi>(.*?)<", worst_section) == ["damaged", "sound"]

    build(tmp_path / "corpus", **{"quality.min_extraction_quality": 0, "quality.edu_min_extraction_quality": 0.1})
    assert "garbled" not in get_balanced_status(tmp_path / "corpus").dropped
    assert {"sound", "damaged"} <= {row["id"] for row in read_rows(tmp_path / "corpus", "edu")}
