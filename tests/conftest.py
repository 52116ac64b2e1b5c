import os

import pytest

from finepdfs_assets.environment import prepare_environment
from finepdfs_assets.steps.graph import GRAPH

prepare_environment()
os.environ.update(AWS_ACCESS_KEY_ID="test", AWS_SECRET_ACCESS_KEY="test", AWS_EC2_METADATA_DISABLED="true")
for name in ("FINEPDFS_CORPUS", "DAGSTER_HOME", "AWS_PROFILE", "AWS_SESSION_TOKEN"):
    os.environ.pop(name, None)


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run the fault tests at full size")


@pytest.fixture(scope="session")
def pool():
    from finepdfs_assets.execution.pool import Pool

    with Pool(2) as shared_pool:
        yield shared_pool


@pytest.fixture(scope="session")
def build(pool):
    """`build(corpus_directory, *sources, **settings) -> Context`: a real build without Dagster, on a shared pool."""
    from finepdfs_assets.corpus.store import Corpus
    from finepdfs_assets.operations import intake
    from finepdfs_assets.operations.build import build_corpus
    from finepdfs_assets.pipeline.context import BuildContext
    from finepdfs_assets.pipeline.progress import Progress
    from finepdfs_assets.settings.loading import merge_overrides

    def run_build(location, *sources, pool=pool, progress=None, **settings):
        corpus, progress = Corpus.open(location, create=True), progress or Progress()
        with corpus.acquire_lock("a test"):
            validated_settings = intake.store_settings(corpus, merge_overrides(corpus.load_overrides(), None, settings))
            intake.add_sources(corpus, [str(source) for source in sources], progress)
            context = BuildContext(corpus, validated_settings, GRAPH, pool, progress)
            build_corpus(context)
        return context

    return run_build
