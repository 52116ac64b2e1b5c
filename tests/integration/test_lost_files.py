"""What a corpus does when its own files, or its sources, are lost, damaged or somewhere else."""

import json
import os
import shutil

import pytest

from finepdfs_assets import api
from finepdfs_assets.corpus.source import MARKER_FILE
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.build import build_corpus
from tests.support import RecordingProgress, generate_prose, get_balanced_status, make_pdf, read_all_rows, read_rows


@pytest.fixture
def pdfs(tmp_path):
    for number in range(12):
        make_pdf(tmp_path / "pdfs" / f"{number}.pdf", generate_prose(number))
    return tmp_path / "pdfs"


@pytest.fixture
def corpus(build, pdfs, tmp_path):
    build(tmp_path / "corpus", pdfs)
    return tmp_path / "corpus"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sources.json", None),
        ("sources.json", "[]"),
        ("sources.json", '{"x": {}}'),
        (MARKER_FILE, None),
        (MARKER_FILE, "[]"),
    ],
)
def test_missing_or_invalid_control_file_stops_the_build(build, corpus, name, content):
    before = read_all_rows(corpus)
    (corpus / name).unlink() if content is None else (corpus / name).write_text(content)
    with pytest.raises(FinepdfsError, match=f"(?s){name}.*[Rr]estore"):
        build(corpus)
    assert read_all_rows(corpus) == before


def test_sources_that_are_named_again_keep_their_work(build, corpus, pdfs):
    before = read_all_rows(corpus)
    (corpus / "sources.json").write_text("{}")
    build(corpus, pdfs, progress=(work := RecordingProgress()))
    assert (read_all_rows(corpus), work.counts["text_extractions.extracted"]) == (before, 0)


def test_a_corpus_that_was_released_before_its_first_source_has_lost_nothing(build, pdfs, tmp_path):
    Corpus.open(tmp_path / "corpus", create=True)
    with api.open_build_context(tmp_path / "corpus", "a test") as context:
        build_corpus(context)
    build(tmp_path / "corpus", pdfs)
    assert get_balanced_status(tmp_path / "corpus").kept == 12


def test_manifest_with_wrong_checksum_is_rebuilt(build, corpus):
    before, manifest = read_all_rows(corpus), corpus / "stages/corpus/eng_Latn/manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(b'"publish":"full', b'"publish":"fulm'))
    shutil.rmtree(corpus / "datasets")
    assert get_balanced_status(corpus).kept == 0
    build(corpus)
    assert read_all_rows(corpus) == before


def test_commits_without_a_checksum_still_count(build, corpus):
    for path in corpus.glob("stages/*/*/manifest.json"):
        path.write_text(
            json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "checksum"})
        )
    build(corpus, progress=(work := RecordingProgress()))
    assert work.steps == []


def test_a_whole_source_that_vanishes_during_the_build_waits(build, pdfs, tmp_path):
    class SourceRemover(RecordingProgress):
        def start_step(self, step, partition, total, label=""):
            super().start_step(step, partition, total)
            if step == "text_extractions":
                pdfs.rename(tmp_path / "away")

    build(tmp_path / "corpus", pdfs, progress=SourceRemover())
    assert get_balanced_status(tmp_path / "corpus").waiting == {"unreadable": 12}
    (tmp_path / "away").rename(pdfs)
    build(tmp_path / "corpus")
    assert get_balanced_status(tmp_path / "corpus").kept == 12


@pytest.mark.parametrize("lost", ["manifest.json", "extractions-*"])
def test_damage_with_unreachable_source_loses_no_document(build, corpus, pdfs, lost):
    before = read_all_rows(corpus)
    away = pdfs.rename(pdfs.with_name("away"))
    next(corpus.glob(f"stages/text_extractions/*/{lost}")).unlink()
    with pytest.raises(FinepdfsError, match="Bring it back"):
        build(corpus)
    assert read_all_rows(corpus) == before
    away.rename(pdfs)
    build(corpus)
    assert read_all_rows(corpus) == before


def test_datasets_may_be_a_link_to_another_disk(build, corpus, pdfs, tmp_path):
    (corpus / "datasets").symlink_to((corpus / "datasets").rename(tmp_path / "disk"))
    for number in range(3):
        (pdfs / f"{number}.pdf").unlink()
        build(corpus)
        assert (os.readlink(corpus / "datasets"), len(read_rows(corpus))) == (str(tmp_path / "disk"), 11 - number)
    (tmp_path / "disk" / "photos").mkdir()
    with pytest.raises(FinepdfsError, match="would delete photos"):
        build(corpus, **{"quality.edu_share": 0.5})
