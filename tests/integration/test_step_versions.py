"""Stored text survives a rise of a step's version while its PDFs can't be read."""

import shutil

import pytest

from finepdfs_assets.steps.graph import GRAPH
from tests.stages.ocr.scans import ENGLISH, create_scan_pdf, render_text_image
from tests.stages.ocr.server import ScriptedChatServer, stream_text
from tests.steps.ingest.source_files import write_input, write_inputs
from tests.support import RecordingProgress, get_balanced_status, read_all_rows


def get_settings(server):
    return {"quality.english_min_score": 0} | {f"ocr.{key}": value for key, value in server.settings.items()}


@pytest.mark.parametrize("is_whole_source", [True, False], ids=["unmounted", "retained"])
@pytest.mark.parametrize("step_name", ["raw_pdfs", "text_extractions", "ocr_extractions"])
def test_stored_text_stays_until_source_returns(build, tmp_path, monkeypatch, step_name, is_whole_source):
    corpus, source = tmp_path / "corpus", write_inputs(tmp_path / "source", [0])
    write_input(source, 1, "text")
    (source / "scan.pdf").write_bytes(create_scan_pdf(render_text_image(ENGLISH)))
    (source / "broken.pdf").write_bytes(b"%PDF-1.4 nothing")
    remaining_file = write_input(source, 2, "text")
    with ScriptedChatServer(default=stream_text(ENGLISH)) as server:
        build(corpus, source, **get_settings(server), **{"ocr.reread": True})
        expected = read_all_rows(corpus), get_balanced_status(corpus)
        assert expected[1].kept == 4
        source.rename(tmp_path / "disk")
        if not is_whole_source:
            source.mkdir()
            shutil.copy(tmp_path / "disk" / remaining_file.name, source)

        step = GRAPH.get_step(step_name)
        monkeypatch.setattr(type(step), "version", step.version + 1)
        build(corpus)
        assert (read_all_rows(corpus), get_balanced_status(corpus)) == expected
        build(corpus, progress=(work := RecordingProgress()))
        build(corpus, progress=work, **{"checks.drift": 0.9})
        assert (work.steps, len(server.requests)) == ([], 1)

        shutil.rmtree(source, ignore_errors=True)
        (tmp_path / "disk").rename(source)
        build(corpus, progress=(work := RecordingProgress()))
        assert work.counts["text_extractions.extracted"] == (2 if step_name == "text_extractions" else 0)
        assert len(server.requests) == (2 if step_name == "ocr_extractions" else 1)
        assert (read_all_rows(corpus), get_balanced_status(corpus)) == expected


def test_pages_that_wait_for_missing_pdf_are_read_when_it_returns(build, tmp_path):
    corpus, source = tmp_path / "corpus", write_inputs(tmp_path / "source", [0])
    (source / "scan.pdf").write_bytes(create_scan_pdf(render_text_image(ENGLISH)))
    build(corpus, source, **{"ocr.engine": "none"})
    source.rename(tmp_path / "disk")
    with ScriptedChatServer(default=stream_text(ENGLISH)) as server:
        build(corpus, **get_settings(server))
        build(corpus, progress=(work := RecordingProgress()))
        assert (work.steps, get_balanced_status(corpus).waiting) == ([], {"unreadable": 1})
        (tmp_path / "disk").rename(source)
        build(corpus)
    assert get_balanced_status(corpus).kept == 2
