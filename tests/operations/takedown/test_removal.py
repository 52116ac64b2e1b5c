"""After a takedown, no file in the corpus directory contains the text, and no build restores it."""

import shutil

import pyarrow.parquet as pq
import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations import intake
from finepdfs_assets.operations.takedown import editing
from finepdfs_assets.operations.takedown.applying import apply_takedowns
from finepdfs_assets.steps.takedown.takedown_list import TRACES_FILE
from tests.support import (
    RecordingProgress,
    generate_prose,
    get_balanced_status,
    make_pdf,
    read_all_rows,
    read_rows,
    run_finepdfs,
    write_jsonl,
)

BASE_SETTINGS = {"ocr.engine": "none", "quality.english_min_score": 0}
MARKER_WORD = "Quillfeather"
LISTED_TEXT = f"The {MARKER_WORD} valley is studied here. {generate_prose(100)}"


def find_files_containing(marker, corpus_path):
    def read_content(path):
        return str(pq.read_table(path).to_pylist()).encode() if path.suffix == ".parquet" else path.read_bytes()

    matches = (
        path
        for path in corpus_path.rglob("*")
        if path.is_file() and marker.lower().encode() in read_content(path).lower()
    )
    return sorted(str(path.relative_to(corpus_path)) for path in matches)


def take_down(context, *entries):
    with context.corpus.acquire_lock("a test"):
        matches = editing.take_down(context, entries)
        apply_takedowns(context)
    return matches


def read_document_names(corpus_path):
    return sorted(row["url"] or row["id"] for row in read_rows(corpus_path))


def test_command_deletes_all_copies_and_rebuild_does_not_restore_them(tmp_path):
    corpus_path, pdfs = tmp_path / "corpus", tmp_path / "pdfs"
    make_pdf(pdfs / "secret.pdf", LISTED_TEXT)
    make_pdf(pdfs / "same text.pdf", LISTED_TEXT, deflate=True)
    make_pdf(pdfs / "reprint.pdf", LISTED_TEXT[:-100])
    make_pdf(pdfs / "other.pdf", generate_prose(1))
    texts = write_jsonl(
        tmp_path / "texts.jsonl", [{"id": "quoted", "text": LISTED_TEXT[:-60]}, {"id": "t", "text": generate_prose(2)}]
    )

    def run_command(*arguments):
        result = run_finepdfs(*arguments, "--corpus", corpus_path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run_command("build", pdfs, texts, "--set", "ocr.engine=none", "--workers", 1)
    run_command("report")
    run_command("review")
    before = find_files_containing(MARKER_WORD, corpus_path)
    assert {"datasets", "stages", "report.html"} <= {path.partition("/")[0] for path in before}

    (tmp_path / "list.txt").write_text("reprint.pdf\nnowhere.example\n")
    output = run_command("takedown", "--from", tmp_path / "list.txt", "--reason", "the author asked")
    assert "reprint.pdf  keeps out 4 inputs  the author asked" in output
    assert "nowhere.example  MATCHES NOTHING" in output
    assert find_files_containing(MARKER_WORD, corpus_path) == []
    assert read_document_names(corpus_path) == ["other.pdf", "t"]

    run_command("build", shutil.copytree(pdfs, tmp_path / "again"), texts, "--workers", 1)
    run_command("report")
    assert find_files_containing(MARKER_WORD, corpus_path) == []
    assert get_balanced_status(corpus_path).dropped["taken_down"] == 7
    assert "dropped: taken_down" in run_command("explain", "quoted")


def test_copies_in_later_sources_are_removed_after_dedup_settings_change(tmp_path, build):
    corpus_path = tmp_path / "corpus"
    records = [
        {"url": "https://cs.uni.edu/a.pdf", "text": LISTED_TEXT},
        {"url": "https://x.org/b.pdf", "text": generate_prose(1)},
    ]
    take_down(build(corpus_path, write_jsonl(tmp_path / "first.jsonl", records), **BASE_SETTINGS), "uni.edu")

    make_pdf(tmp_path / "later" / "mirror.pdf", LISTED_TEXT[:-100])
    make_pdf(tmp_path / "later" / "new.pdf", generate_prose(2))
    records = [
        {"url": "http://uni.edu/new.pdf", "text": f"{MARKER_WORD} {generate_prose(3)}"},
        {"text": LISTED_TEXT + " Mirrored."},
    ]
    write_jsonl(tmp_path / "later" / "texts.jsonl", records)
    build(corpus_path, tmp_path / "later", **{"dedup.ngram": 4})
    assert find_files_containing(MARKER_WORD, corpus_path) == []
    assert read_document_names(corpus_path) == ["https://x.org/b.pdf", "new.pdf"]
    assert get_balanced_status(corpus_path).dropped == {"taken_down": 4}
    build(corpus_path, progress=(progress := RecordingProgress()))
    assert progress.steps == []


def test_takedown_needs_no_source_and_repeats_no_extraction(tmp_path, build):
    corpus_path, source = tmp_path / "corpus", tmp_path / "source"
    make_pdf(source / "secret.pdf", LISTED_TEXT)
    make_pdf(source / "other.pdf", generate_prose(1))
    write_jsonl(source / "texts.jsonl", [{"id": "t", "text": generate_prose(2)}, {"text": LISTED_TEXT}, {"text": ""}])
    context = build(corpus_path, source, **BASE_SETTINGS, progress=(progress := RecordingProgress()))
    shutil.rmtree(source)
    take_down(context, "secret.pdf")
    assert find_files_containing(MARKER_WORD, corpus_path) == []
    assert read_document_names(corpus_path) == ["other.pdf", "t"]
    assert get_balanced_status(corpus_path).dropped == {"taken_down": 2, "empty_text": 1}
    assert progress.counts["text_extractions.extracted"] == 2


def test_undo_with_missing_source_does_not_block_other_work(tmp_path, build):
    corpus_path, source = tmp_path / "corpus", tmp_path / "source"
    for number, name in enumerate(["back.pdf", "next.pdf", "other.pdf"]):
        make_pdf(source / name, generate_prose(number))
    (source / "failed.pdf").write_bytes(b"%PDF-")
    context = build(corpus_path, source, **BASE_SETTINGS)
    source.rename(tmp_path / "unmounted")
    take_down(context, "back.pdf")
    editing.remove_entries(context.corpus, ["back.pdf"])
    intake.retry_failed(context.corpus)
    take_down(context, "next.pdf")
    build(corpus_path)
    status = get_balanced_status(corpus_path)
    assert (read_document_names(corpus_path), status.waiting["unreadable"] + status.failed.total()) == (
        ["other.pdf"],
        2,
    )

    (tmp_path / "unmounted").rename(source)
    build(corpus_path)
    assert (read_document_names(corpus_path), get_balanced_status(corpus_path).waiting) == (
        ["back.pdf", "other.pdf"],
        {},
    )


def test_near_duplicates_are_removed_transitively(tmp_path, build):
    sentences = generate_prose(5, 200).split(". ")
    chain = [{"id": f"v{n}", "text": ". ".join(sentences[3 * n : 3 * n + 60])} for n in range(20)]
    context = build(
        tmp_path / "corpus",
        write_jsonl(tmp_path / "a.jsonl", [*chain, {"id": "t", "text": generate_prose(1)}]),
        **BASE_SETTINGS,
    )
    assert len(take_down(context, "v0")) == 20
    assert read_document_names(tmp_path / "corpus") == ["t"]


def test_dry_run_changes_nothing_and_undo_restores_rows(tmp_path, build):
    corpus_path, source = tmp_path / "corpus", tmp_path / "source"
    make_pdf(source / "secret.pdf", LISTED_TEXT)
    write_jsonl(source / "texts.jsonl", [{"id": "copy", "text": LISTED_TEXT + " More."}])
    context = build(corpus_path, source, **BASE_SETTINGS)
    before = read_all_rows(corpus_path)
    assert len(editing.take_down(context, ["copy"], dry_run=True)) == 2
    assert not (corpus_path / "takedown").exists()

    take_down(context, str(source / "secret.pdf"))
    assert find_files_containing(MARKER_WORD, corpus_path) == read_rows(corpus_path) == []
    with pytest.raises(FinepdfsError, match="not on the list"):
        editing.remove_entries(context.corpus, ["copy"])
    editing.remove_entries(context.corpus, [str(source / "secret.pdf")])
    build(corpus_path)
    assert read_all_rows(corpus_path) == before


def test_damaged_list_stops_the_build(tmp_path, build):
    source = write_jsonl(tmp_path / "a.jsonl", [{"id": "secret", "text": LISTED_TEXT}])
    take_down(build(tmp_path / "corpus", source, **BASE_SETTINGS), "secret")
    (tmp_path / "corpus" / TRACES_FILE).write_bytes(b"damaged")
    with pytest.raises(FinepdfsError, match="could return"):
        build(tmp_path / "corpus")


def test_interrupted_takedown_is_completed_by_next_build(build, tmp_path, monkeypatch):
    texts = [
        {"id": "secret", "text": LISTED_TEXT},
        {"id": "reprint", "text": LISTED_TEXT[:-60]},
        {"id": "t", "text": generate_prose(2)},
    ]
    context = build(corpus_path := tmp_path / "corpus", write_jsonl(tmp_path / "texts.jsonl", texts), **BASE_SETTINGS)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("finepdfs_assets.steps.takedown.new_entries.search_corpus", lambda *_: 1 / 0)
        take_down(context, "secret")
    assert "NOT yet applied" in run_finepdfs("takedown", "--corpus", corpus_path).stdout
    build(corpus_path)
    assert (read_document_names(corpus_path), find_files_containing(MARKER_WORD, corpus_path)) == (["t"], [])
    assert "NOT yet applied" not in run_finepdfs("takedown", "--corpus", corpus_path).stdout

    (corpus_path / "takedown/entries.json").unlink()
    with pytest.raises(FinepdfsError, match="would publish the documents that were taken down"):
        build(corpus_path)
