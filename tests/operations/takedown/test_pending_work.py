"""A takedown always completes, and leaves every other change pending for the next build."""

import shutil
from dataclasses import replace

import pytest

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.operations import intake
from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.operations.pending_work import has_pending_work
from finepdfs_assets.operations.review.verify import verify_release
from finepdfs_assets.operations.takedown import editing
from finepdfs_assets.operations.takedown.applying import apply_takedowns, open_takedown_context, restore_documents
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.runner import materialize_partition
from finepdfs_assets.settings.loading import merge_overrides
from finepdfs_assets.steps.graph import GRAPH
from tests.operations.takedown.test_removal import (
    BASE_SETTINGS,
    LISTED_TEXT,
    MARKER_WORD,
    find_files_containing,
    read_document_names,
)
from tests.support import (
    RecordingProgress,
    generate_prose,
    get_balanced_status,
    make_pdf,
    read_all_rows,
    read_rows,
    write_jsonl,
)

REMAINING_NAMES = ["long.pdf", "other.pdf", "t"]


@pytest.fixture
def source(tmp_path):
    directory = tmp_path / "source"
    make_pdf(directory / "secret.pdf", LISTED_TEXT)
    make_pdf(directory / "other.pdf", generate_prose(1))
    make_pdf(directory / "long.pdf", generate_prose(2), generate_prose(3))
    write_jsonl(
        directory / "texts.jsonl", [{"id": "t", "text": generate_prose(4)}, {"id": "copy", "text": LISTED_TEXT}]
    )
    return directory


@pytest.fixture
def corpus_path(tmp_path):
    return tmp_path / "corpus"


def run_takedown(corpus_path, *entries, undo=False):
    corpus, progress = Corpus.open(corpus_path), RecordingProgress()
    with corpus.acquire_lock("a test"), open_takedown_context(corpus, progress) as context:
        context = replace(context, pool=InProcessPool())
        if undo:
            editing.remove_entries(corpus, entries)
            restore_documents(context)
        else:
            editing.take_down(context, entries)
            apply_takedowns(context)
    return progress


def store_settings(corpus_path, settings):
    corpus = Corpus.open(corpus_path)
    corpus.save_settings(merge_overrides(corpus.load_overrides(), None, settings))


def build_fresh_rows(build, corpus_path, *sources, **settings):
    fresh_path = corpus_path.with_name("fresh")
    Corpus.open(fresh_path, create=True)
    shutil.copytree(corpus_path / "takedown", fresh_path / "takedown")
    build(fresh_path, *sources, **BASE_SETTINGS | settings)
    return read_all_rows(fresh_path)


@pytest.mark.parametrize("has_released_settings", [True, False])
def test_pending_changes_wait_for_the_next_build(build, corpus_path, source, monkeypatch, has_released_settings):
    corpus = build(corpus_path, source, **BASE_SETTINGS).corpus
    if not has_released_settings:
        del (release := corpus.get_manifest("dataset_cards")).summary["settings"]
        corpus.commit_manifest(release)
    expected_rows = [row for row in read_rows(corpus_path) if MARKER_WORD not in row["text"]]
    waiting_source = write_jsonl(
        source.with_name("waiting") / "a.jsonl", [{"id": "waiting", "text": generate_prose(5)}]
    )
    intake.add_sources(corpus, [str(waiting_source)], RecordingProgress())
    make_pdf(source / "new.pdf", generate_prose(6))
    pending_settings = {"limits.pages": 1, "quality.edu_share": 1.0, "output.test_share": 0.5, "dedup.ngram": 4}
    store_settings(corpus_path, pending_settings | {"quality.english_min_score": 99})
    monkeypatch.setattr(type(step := GRAPH.get_step("text_extractions")), "version", step.version + 1)

    progress = run_takedown(corpus_path, "secret.pdf")
    assert {name for name, _ in progress.steps}.isdisjoint(["raw_pdfs", "text_extractions", "lid_shards"])
    assert (read_rows(corpus_path), find_files_containing(MARKER_WORD, corpus_path)) == (expected_rows, [])
    assert len(read_rows(corpus_path, "edu")) < len(expected_rows)
    assert get_balanced_status(corpus_path).dropped == {"taken_down": 2}
    assert verify_release(corpus.storage, InProcessPool()).problems == []
    corpus.clear_cache()
    assert editing.is_applied(corpus)
    assert has_pending_work(BuildContext(corpus, corpus.load_settings(), GRAPH))

    build(corpus_path, **BASE_SETTINGS)
    assert read_all_rows(corpus_path) == build_fresh_rows(
        build, corpus_path, source, waiting_source, **pending_settings
    )


def test_release_is_publishable_and_undo_restores_it(build, corpus_path, source):
    context = build(corpus_path, source, **BASE_SETTINGS)
    original_rows = read_all_rows(corpus_path)
    run_takedown(corpus_path, "secret.pdf")
    context.corpus.clear_cache()
    assert not has_pending_work(context)
    assert run_takedown(corpus_path, "secret.pdf", undo=True).warnings == []
    assert read_all_rows(corpus_path) == original_rows


def test_undo_leaves_a_source_with_pending_work_to_the_next_build(build, corpus_path, source):
    build(corpus_path, source, **BASE_SETTINGS)
    run_takedown(corpus_path, "other.pdf")
    make_pdf(source / "new.pdf", generate_prose(6))
    [warning] = run_takedown(corpus_path, "other.pdf", undo=True).warnings
    assert "next build" in warning
    assert {"other.pdf", "new.pdf"}.isdisjoint(read_document_names(corpus_path))
    build(corpus_path)
    assert {"other.pdf", "new.pdf"} <= set(read_document_names(corpus_path))


def test_takedown_needs_no_source_and_no_ocr_server(build, corpus_path, source):
    context = build(corpus_path, source, **BASE_SETTINGS)
    waiting_source = write_jsonl(source / "nested" / "a.jsonl", [{"text": generate_prose(5)}])
    intake.add_sources(context.corpus, [str(waiting_source.parent)], RecordingProgress())
    shutil.rmtree(source)
    store_settings(corpus_path, {"ocr.engine": "server", "output.tokenizer": str(source / "tokenizer.json")})
    assert run_takedown(corpus_path, "secret.pdf").warnings == []
    assert (read_document_names(corpus_path), find_files_containing(MARKER_WORD, corpus_path)) == (REMAINING_NAMES, [])


def test_language_whose_model_is_missing_is_withheld_until_the_next_build(build, corpus_path, source, tmp_path):
    (evaluation_path := tmp_path / "evaluation.txt").write_text(" ".join(f"word{n}" for n in range(30)))
    build(corpus_path, source, **BASE_SETTINGS, **{"decontaminate.texts": str(evaluation_path)})
    moved_path = evaluation_path.rename(tmp_path / "moved.txt")
    [warning] = run_takedown(corpus_path, "secret.pdf").warnings
    assert "eng_Latn is left out" in warning
    assert find_files_containing(MARKER_WORD, corpus_path) == read_rows(corpus_path) == []
    assert get_balanced_status(corpus_path).waiting.total() == len(REMAINING_NAMES)
    moved_path.rename(evaluation_path)
    build(corpus_path)
    assert read_document_names(corpus_path) == REMAINING_NAMES


def test_half_built_source_is_purged_and_keeps_its_finished_shards(build, corpus_path, source, monkeypatch):
    context = build(
        corpus_path, write_jsonl(source.with_name("a.jsonl"), [{"id": "a", "text": generate_prose(7)}]), **BASE_SETTINGS
    )
    [added] = intake.add_sources(context.corpus, [str(source)], RecordingProgress())
    materialize_partition(context, GRAPH.get_step("raw_pdfs"), added.name)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Corpus, "commit_manifest", lambda *_: 1 / 0)
        materialize_partition(context, GRAPH.get_step("text_extractions"), added.name)

    run_takedown(corpus_path, "copy")
    assert (read_document_names(corpus_path), find_files_containing(MARKER_WORD, corpus_path)) == (["a"], [])
    assert get_balanced_status(corpus_path).dropped == {"taken_down": 2}
    build(corpus_path, progress=(progress := RecordingProgress()))
    assert (read_document_names(corpus_path), progress.counts["text_extractions.extracted"]) == (
        ["a", *REMAINING_NAMES],
        0,
    )


def test_blocked_source_is_purged_and_stays_blocked(build, corpus_path, source):
    (source / "broken.pdf").write_bytes(b"%PDF-")
    build(corpus_path, source, **BASE_SETTINGS, **{"checks.min_documents": 1, "checks.failure_share": 0.01})
    run_takedown(corpus_path, "secret.pdf", "broken.pdf")
    assert find_files_containing(MARKER_WORD, corpus_path) == read_rows(corpus_path) == []
    status = get_balanced_status(corpus_path)
    assert (status.dropped, status.waiting) == ({"taken_down": 3}, {"blocked_by_check": 3})


def test_update_after_a_takedown_builds_no_source(build, corpus_path, source):
    context = build(corpus_path, source, **BASE_SETTINGS)
    make_pdf(source / "new.pdf", generate_prose(6))
    editing.take_down(context, ["secret.pdf"])
    build_corpus(context, sources=())
    assert (read_document_names(corpus_path), find_files_containing(MARKER_WORD, corpus_path)) == (REMAINING_NAMES, [])


@pytest.mark.parametrize("step_name", ["text_extractions", "lid_shards", "deduped", "corpus"])
def test_takedown_completes_when_a_stored_file_is_damaged(build, corpus_path, source, step_name):
    build(corpus_path, source, **BASE_SETTINGS)
    for path in (corpus_path / "stages" / step_name).rglob("*.parquet"):
        path.write_bytes(bytes(path.stat().st_size))
    run_takedown(corpus_path, "secret.pdf", "copy")
    assert find_files_containing(MARKER_WORD, corpus_path) == []
    build(corpus_path)
    assert read_document_names(corpus_path) == REMAINING_NAMES
