"""Copies of a listed document are removed whenever its text becomes known."""

from dataclasses import replace

import pytest

from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.steps.graph import GRAPH
from tests.operations.takedown.test_pending_work import run_takedown
from tests.operations.takedown.test_removal import (
    BASE_SETTINGS,
    LISTED_TEXT,
    MARKER_WORD,
    find_files_containing,
    read_document_names,
)
from tests.stages.ocr.scans import create_scan_pdf, render_text_image
from tests.support import RecordingProgress, generate_prose, get_balanced_status, make_pdf, write_jsonl


@pytest.mark.parametrize("arrival", ["earlier", "together", "later"])
@pytest.mark.parametrize("entry", ["a.pdf", "uni.edu"])
def test_copy_of_a_document_listed_in_advance_is_removed(build, tmp_path, entry, arrival):
    corpus_path, first_source, second_source = tmp_path / "corpus", tmp_path / "first", tmp_path / "second"
    make_pdf(first_source / "other.pdf", generate_prose(1))
    if arrival == "earlier":
        make_pdf(first_source / "copy.pdf", LISTED_TEXT, deflate=True)
    build(corpus_path, first_source, **BASE_SETTINGS)
    run_takedown(corpus_path, entry)

    if entry == "a.pdf":
        make_pdf(second_source / "a.pdf", LISTED_TEXT)
    else:
        write_jsonl(second_source / "a.jsonl", [{"url": "https://cs.uni.edu/a.pdf", "text": LISTED_TEXT}])
    if arrival == "later":
        build(corpus_path, second_source)
    if arrival != "earlier":
        make_pdf(second_source / "copy.pdf", LISTED_TEXT, deflate=True)
    build(corpus_path, second_source)
    assert (read_document_names(corpus_path), find_files_containing(MARKER_WORD, corpus_path)) == (["other.pdf"], [])
    assert get_balanced_status(corpus_path).dropped == {"taken_down": 2}
    build(corpus_path, progress=(progress := RecordingProgress()))
    assert progress.steps == []


def test_copy_is_recognised_after_the_extracted_text_changes(build, tmp_path, monkeypatch):
    """Change the text of every PDF so that no MinHash bucket matches, as a new engine may."""
    corpus_path, source = tmp_path / "corpus", tmp_path / "source"
    make_pdf(source / "a.pdf", LISTED_TEXT)
    make_pdf(source / "other.pdf", generate_prose(1))
    build(corpus_path, source, **BASE_SETTINGS)
    run_takedown(corpus_path, "a.pdf")

    def reverse_words(pages):
        return [replace(page, text=" ".join(reversed(page.text.split()))) for page in pages]

    for module in ("steps.language.lid_shards", "steps.takedown.search", "operations.takedown.tracing"):
        monkeypatch.setattr(f"finepdfs_assets.{module}.finish_pages", reverse_words)
    monkeypatch.setattr(type(step := GRAPH.get_step("text_extractions")), "version", step.version + 1)
    make_pdf(source / "copy.pdf", LISTED_TEXT, deflate=True)
    build(corpus_path, pool=InProcessPool())
    assert (read_document_names(corpus_path), find_files_containing(MARKER_WORD, corpus_path)) == (["other.pdf"], [])


def test_copy_is_removed_once_the_listed_pdf_becomes_readable(build, tmp_path):
    corpus_path, source = tmp_path / "corpus", tmp_path / "source"
    make_pdf(source / "a.pdf", LISTED_TEXT, generate_prose(2))
    write_jsonl(
        source / "a.jsonl",
        [{"id": "copy", "text": f"{LISTED_TEXT} {generate_prose(2)}"}, {"id": "t", "text": generate_prose(1)}],
    )
    build(corpus_path, source, **BASE_SETTINGS, **{"limits.pages": 1})
    run_takedown(corpus_path, "a.pdf")
    build(corpus_path)
    assert read_document_names(corpus_path) == ["copy", "t"]
    build(corpus_path, **{"limits.pages": 2})
    assert (read_document_names(corpus_path), find_files_containing(MARKER_WORD, corpus_path)) == (["t"], [])


def test_copy_of_a_scan_is_removed_once_there_is_an_ocr_engine(build, tmp_path):
    corpus_path, source = tmp_path / "corpus", tmp_path / "source"
    text = f"The {MARKER_WORD} valley is studied here. {generate_prose(100, 2)}"
    make_pdf(source / "copy.pdf", text)
    (source / "scan.pdf").write_bytes(create_scan_pdf(render_text_image(text, height=180)))
    build(corpus_path, source, **BASE_SETTINGS)
    run_takedown(corpus_path, "scan.pdf")
    assert read_document_names(corpus_path) == ["copy.pdf"]
    build(corpus_path, **{"ocr.engine": "rapidocr"})
    assert read_document_names(corpus_path) == find_files_containing(MARKER_WORD, corpus_path) == []
