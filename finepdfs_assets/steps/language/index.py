"""Reads the languages of a corpus from its index."""

from collections.abc import Collection
from typing import Any

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.lineage import get_index_entries
from finepdfs_assets.steps.language import LANGUAGE_INDEX


def get_languages(corpus: Corpus) -> dict[str, dict[str, Any]]:
    """Return language -> its `version`, `documents` and `bytes`."""
    return get_index_entries(corpus.get_manifest(LANGUAGE_INDEX))


def resolve_languages(corpus: Corpus, labels: Collection[str]) -> set[str]:
    """Return the corpus's spelling of `labels`, which are compared without case."""
    names_by_lowercase = {name.lower(): name for name in get_languages(corpus)}
    if missing := [label for label in labels if label.lower() not in names_by_lowercase]:
        raise FinepdfsError(
            f"This corpus has no language {missing[0]}. It has: {', '.join(names_by_lowercase.values()) or 'none'}."
        )
    return {names_by_lowercase[label.lower()] for label in labels}
