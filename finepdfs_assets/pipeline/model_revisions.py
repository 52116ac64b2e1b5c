"""Stores the commit of each Hub model with the corpus, so that every machine and every later run uses the same one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, unquote

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference.revisions import ModelRevisions, use_revisions
from finepdfs_assets.settings import Settings

REVISIONS_DIRECTORY = "model-revisions"  # a file for each model, so that concurrent runs need no lock
CACHE_KEY = "model_revisions"


def load_commits(corpus: Corpus) -> dict[str, str]:
    """Return model name -> commit hash."""
    if CACHE_KEY not in corpus.cache:
        commits = {}
        for entry in corpus.storage.list_entries(REVISIONS_DIRECTORY):
            if (name := entry.path.rpartition("/")[2]).endswith(".txt") and not name.startswith("."):
                commits[unquote(name.removesuffix(".txt"))] = _read_commit(corpus, entry.path)
        corpus.cache[CACHE_KEY] = commits
    return dict(corpus.cache[CACHE_KEY])


@contextmanager
def resolve_at_stored_revisions(corpus: Corpus, settings: Settings, stores_new: bool) -> Iterator[None]:
    """Apply the stored commits while the driver plans. Only a writer may pass `stores_new`."""
    stored_commits = load_commits(corpus)
    has_remote_workers = settings.execution.executor == "dask" and bool(settings.execution.scheduler)
    revisions = ModelRevisions(dict(stored_commits), identity_only=has_remote_workers)
    with use_revisions(revisions):
        yield
    for name in revisions.commits.keys() - stored_commits.keys() if stores_new else ():
        path = f"{REVISIONS_DIRECTORY}/{quote(name, safe='')}.txt"
        corpus.storage.write(path, f"{revisions.commits[name]}\n".encode())
        corpus.cache.pop(CACHE_KEY, None)


def _read_commit(corpus: Corpus, path: str) -> str:
    commit = (corpus.storage.read_text(path) or "").strip().lower()
    if not re.fullmatch("[0-9a-f]{40}", commit):
        raise FinepdfsError(f"{corpus.storage.uri}/{path} is not a commit hash. Delete it to resolve the model again.")
    return commit
