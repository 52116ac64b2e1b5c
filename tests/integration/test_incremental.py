"""A build does only what changed, and its rows depend on inputs and settings alone."""

import shutil

import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool import Pool
from finepdfs_assets.operations import intake
from tests.support import RecordingProgress, generate_prose, get_balanced_status, make_pdf, read_all_rows, read_rows

GERMAN = "Die Bienen fliegen am Morgen aus und kehren am Abend mit dem gesammelten Nektar in ihren Stock zurück. " * 3


@pytest.fixture
def directory(tmp_path):
    for number in range(9):
        make_pdf(tmp_path / "pdfs" / f"{number}.pdf", generate_prose(number), generate_prose(100 + number))
    make_pdf(tmp_path / "pdfs" / "de.pdf", GERMAN)
    (tmp_path / "pdfs" / "broken.pdf").write_bytes(b"%PDF-1.4 nothing")
    return tmp_path / "pdfs"


def test_only_what_changed_is_done_again(build, directory, tmp_path):
    corpus = tmp_path / "corpus"
    build(corpus, directory)
    assert get_balanced_status(corpus).kept == 10

    build(corpus, directory, progress=(work := RecordingProgress()))
    assert work.steps == []

    make_pdf(directory / "new.pdf", generate_prose(50))
    build(corpus, progress=(work := RecordingProgress()))
    assert work.counts["text_extractions.extracted"] == 1
    assert "deu_Latn" not in {partition for _, partition in work.steps}

    build(corpus, progress=(work := RecordingProgress()), **{"quality.english_min_score": 5})
    assert {partition for _, partition in work.steps} == {"eng_Latn"}
    assert get_balanced_status(corpus).dropped == {"low_quality": 10}
    assert [row["url"] for row in read_rows(corpus)] == ["de.pdf"]


def test_identical_bytes_are_extracted_once_across_sources(build, directory, tmp_path):
    shutil.copy(directory / "0.pdf", directory / "again.pdf")
    shutil.copytree(directory, tmp_path / "mirror")
    build(tmp_path / "corpus", directory, tmp_path / "mirror", progress=(work := RecordingProgress()))
    assert work.counts["text_extractions.extracted"] == 10
    status = get_balanced_status(tmp_path / "corpus")
    assert (status.inputs, status.kept, status.failed.total(), status.dropped.total()) == (24, 10, 2, 12)


def test_rows_do_not_depend_on_worker_count_order_or_location(build, directory, tmp_path):
    other = tmp_path / "other"
    make_pdf(other / "copy.pdf", generate_prose(1), generate_prose(101) + " One more sentence.")
    shutil.copy(directory / "2.pdf", other / "same.pdf")
    build(tmp_path / "a", directory, other)
    moved = [shutil.copytree(source, tmp_path / "elsewhere" / source.name) for source in (other, directory)]
    with Pool(1) as pool:
        for source in moved:
            build(tmp_path / "b", source, pool=pool)
    assert read_all_rows(tmp_path / "a") == read_all_rows(tmp_path / "b")
    assert len(read_rows(tmp_path / "a")) == 10


def test_changed_and_deleted_files_give_the_rows_of_a_fresh_build(build, directory, tmp_path):
    build(tmp_path / "a", directory)
    make_pdf(directory / "1.pdf", generate_prose(60))
    (directory / "de.pdf").unlink()
    build(tmp_path / "a")
    build(tmp_path / "b", directory)
    assert read_all_rows(tmp_path / "a") == read_all_rows(tmp_path / "b")
    assert not list((tmp_path / "a").rglob("deu_Latn/*"))


def test_a_source_that_is_gone_keeps_its_documents(build, directory, tmp_path):
    context = build(corpus := tmp_path / "corpus", directory)
    before = read_all_rows(corpus)
    directory.rename(tmp_path / "unmounted")
    build(corpus, progress=(work := RecordingProgress()))
    assert "is gone" in work.warnings[0]
    with pytest.raises(FinepdfsError, match="is gone"):
        build(corpus, **{"route.ocr_threshold": 0.9})
    assert read_all_rows(corpus) == before

    intake.remove_sources(context.corpus, context.corpus.get_sources())
    build(corpus)
    assert (get_balanced_status(corpus).inputs, read_rows(corpus)) == (0, [])


def test_moved_corpus_reuses_its_work(build, directory, tmp_path):
    build(tmp_path / "a", directory)
    before = read_all_rows(tmp_path / "a")
    shutil.move(tmp_path / "a", tmp_path / "b")
    build(tmp_path / "b", progress=(work := RecordingProgress()))
    assert (work.steps, read_all_rows(tmp_path / "b")) == ([], before)


def test_a_failed_pdf_is_tried_again_when_asked_or_when_limits_change(build, directory, tmp_path):
    context = build(corpus := tmp_path / "corpus", directory, **{"limits.pages": 1})
    assert get_balanced_status(corpus).failed["too_many_pages"] == 9
    intake.retry_failed(context.corpus)
    build(corpus, progress=(work := RecordingProgress()))
    assert work.counts["text_extractions.reused"] == 1
    build(corpus, progress=(work := RecordingProgress()), **{"limits.pages": 2})
    assert (work.counts["text_extractions.extracted"], get_balanced_status(corpus).kept) == (9, 10)
