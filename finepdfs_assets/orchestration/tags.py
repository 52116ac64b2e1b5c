"""The tags of runs. Dagster is not imported."""

from finepdfs_assets.corpus.store import Corpus

CORPUS_TAG = "finepdfs/corpus"
"""Marks a launcher's run, which is alive only while its process holds the corpus's lock."""
LAUNCHED_BY_TAG = "finepdfs/launched_by"
CODE_LOCATION_TAG = "dagster/code_location"
QUEUE_TAG = "finepdfs/queue"
"""Runs with the same value execute one at a time, in the order of their launch."""


def get_corpus_tags(corpus: Corpus) -> dict[str, str]:
    """Return the tags of a launcher's runs. A local corpus has its own instance and may move; buckets may share one."""
    return {CORPUS_TAG: "local" if corpus.storage.local_root else corpus.storage.uri}
