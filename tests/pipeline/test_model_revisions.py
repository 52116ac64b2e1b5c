import shutil

import pytest
from huggingface_hub import constants

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference import hub
from finepdfs_assets.pipeline.model_revisions import resolve_at_stored_revisions
from finepdfs_assets.settings.loading import validate_settings

OLD_COMMIT, NEW_COMMIT = "a" * 40, "b" * 40
CLUSTER_SETTINGS = {"execution": {"executor": "dask", "scheduler": "tcp://127.0.0.1:8786"}}


@pytest.fixture
def publish_commit(tmp_path, monkeypatch):
    """Return a function that moves `main` of the model owner/model, in an offline Hub cache."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def publish_commit(commit):
        repository = tmp_path / "hub/models--owner--model"
        for path, text in ((repository / "refs/main", commit), (repository / f"snapshots/{commit}/config.json", "{}")):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    return publish_commit


def resolve_identity(location, overrides=None):
    """Resolve the model as the driver of a new run does."""
    hub._locate_model.cache_clear()
    corpus = Corpus.open(location, create=True)
    with resolve_at_stored_revisions(corpus, validate_settings(overrides or {}), stores_new=True):
        return hub.find_model("owner/model", "ocr.model", ("config.json",)).identity


def test_corpus_keeps_its_commit_when_main_moves(publish_commit, tmp_path):
    publish_commit(OLD_COMMIT)
    assert resolve_identity(tmp_path / "old") == f"owner/model@{OLD_COMMIT}"
    publish_commit(NEW_COMMIT)
    assert resolve_identity(tmp_path / "old") == f"owner/model@{OLD_COMMIT}"
    assert resolve_identity(tmp_path / "new") == f"owner/model@{NEW_COMMIT}"


def test_driver_of_a_cluster_needs_no_download_after_the_first_run(publish_commit, tmp_path):
    publish_commit(OLD_COMMIT)
    resolve_identity(tmp_path / "corpus", CLUSTER_SETTINGS)
    shutil.rmtree(tmp_path / "hub")
    assert resolve_identity(tmp_path / "corpus", CLUSTER_SETTINGS) == f"owner/model@{OLD_COMMIT}"
    with pytest.raises(FinepdfsError, match="Can't load the model"):
        resolve_identity(tmp_path / "corpus")
