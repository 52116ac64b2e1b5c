"""Converts stored documents to the values that are published."""

from collections.abc import Iterator

import pyarrow as pa

from finepdfs_assets.corpus.schema import PUBLISHED
from finepdfs_assets.stages.release.privacy.redact import redact_pages

ROWS_VERSION = 6
"""The version of each step that redacts text and counts its tokens."""
DUPLICATE_COLUMNS = ("minhash_cluster_size", "duplicate_count")
CANDIDATE_ROWS = pa.schema([field for field in PUBLISHED if field.name not in DUPLICATE_COLUMNS])
"""The published columns that are known before deduplication."""


def redact_texts(documents: pa.Table) -> pa.Table:
    """Return `documents` with `text` redacted, and `page_ends` to match."""
    texts, page_ends = [], []
    for text, ends in zip(iter_texts(documents), documents["page_ends"].to_pylist(), strict=True):
        redacted_text, ends = redact_pages(text, ends)
        texts.append(redacted_text)
        page_ends.append(ends)
    for name, column in (("text", texts), ("page_ends", page_ends)):
        field = PUBLISHED.field(name)
        documents = documents.set_column(documents.column_names.index(name), field, pa.array(column, field.type))
    return documents


def iter_texts(documents: pa.Table) -> Iterator[str]:
    return (text.as_py() for text in documents["text"])
