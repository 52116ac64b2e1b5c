import shutil

import pytest

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations import intake
from finepdfs_assets.operations.build import build_corpus
from finepdfs_assets.orchestration.instance import open_instance
from finepdfs_assets.orchestration.launcher import DagsterLauncher
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.settings.loading import merge_overrides
from finepdfs_assets.steps.graph import GRAPH
from tests.orchestration.inputs import write_texts

SETTINGS = {"ocr.engine": "none", "quality.english_min_score": 0, "checks.min_documents": 4}


@pytest.fixture(scope="session")
def launch_build(pool):
    """Return a function that does what `finepdfs build` does, on the shared pool."""

    def run_build(corpus, *sources, **settings):
        with corpus.acquire_lock("a test"):
            resolved_settings = intake.store_settings(
                corpus, merge_overrides(corpus.load_overrides(), None, SETTINGS | settings)
            )
            intake.add_sources(corpus, [str(source) for source in sources], Progress())
            with DagsterLauncher(corpus) as launcher:
                build_corpus(BuildContext(corpus, resolved_settings, GRAPH, pool), launcher)

    return run_build


@pytest.fixture(scope="session")
def original_corpus_path(tmp_path_factory, launch_build):
    root = tmp_path_factory.mktemp("original")
    launch_build(Corpus.open(root / "corpus", create=True), write_texts(root / "first", "eng_Latn", "deu_Latn"))
    return root / "corpus"


@pytest.fixture
def corpus(original_corpus_path, tmp_path):
    """Return a built corpus with English and German, moved to a path with glob and URL metacharacters."""
    return Corpus.open(shutil.copytree(original_corpus_path, tmp_path / "moved [1] 100% %41 é?"))


@pytest.fixture
def instance(corpus):
    with open_instance(corpus) as instance:
        yield instance


@pytest.fixture
def definitions(corpus, pool, monkeypatch):
    """Return the code location, with runs on the shared pool."""
    from contextlib import nullcontext

    from finepdfs_assets.orchestration import resources
    from finepdfs_assets.orchestration.code_location import build_definitions

    monkeypatch.setattr(resources, "open_shared_pool", lambda *_: nullcontext(pool))
    return build_definitions(corpus.storage.uri)
