"""Workers build small languages side by side."""

import pytest

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations import intake
from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.pipeline import small_languages
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.stages.ingest.sources import SAMPLE_DIRECTORY
from finepdfs_assets.steps.graph import GRAPH
from tests.support import RecordingProgress, read_all_rows


def build_sample(location, pool):
    corpus, work = Corpus.open(location, create=True), RecordingProgress()
    with corpus.acquire_lock("a test"):
        intake.add_sources(corpus, [str(SAMPLE_DIRECTORY)], work)
        build_corpus(
            BuildContext(corpus, intake.store_settings(corpus, {"ocr": {"engine": "none"}}), GRAPH, pool, work)
        )
    return {step for step, _ in work.steps}


def test_rows_equal_those_of_a_sequential_build(build, pool, tmp_path, monkeypatch):
    steps = build_sample(tmp_path / "a", pool)
    assert "small_languages" in steps
    assert not steps & {"deduped", "corpus", "cleaned"}
    monkeypatch.setattr(small_languages, "_is_small", lambda *_: False)
    build(tmp_path / "b", SAMPLE_DIRECTORY, **{"ocr.engine": "none"})
    assert read_all_rows(tmp_path / "a") == read_all_rows(tmp_path / "b")


def test_an_error_surfaces_in_the_run(pool, tmp_path):
    Corpus.open(tmp_path, create=True).storage.write("stages/corpus/deu_Latn", b"in the way of a directory")
    with pytest.raises(OSError, match="deu_Latn"):
        build_sample(tmp_path, pool)
