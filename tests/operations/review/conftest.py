import shutil

import pytest

from tests.operations.review.corpora import SETTINGS, generate_documents
from tests.support import write_jsonl


@pytest.fixture(scope="session")
def base_corpus(build, tmp_path_factory):
    """Provide an unreviewed corpus. Tests must not modify it."""
    directory = tmp_path_factory.mktemp("cleaning")
    build(directory / "corpus", write_jsonl(directory / "documents.jsonl", generate_documents()), **SETTINGS)
    return directory / "corpus"


@pytest.fixture
def corpus(base_corpus, tmp_path):
    return shutil.copytree(base_corpus, tmp_path / "corpus")
