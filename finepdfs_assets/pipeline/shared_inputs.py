"""Decides whether two sources have a PDF in common. They then run a step in turn, and the second reuses rows."""

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.schema import RECORDS
from finepdfs_assets.corpus.store import Corpus, DamagedFileError

MAX_COMPARED_RECORD_COUNT = 200_000
"""Two sources with more records are assumed to share a PDF. One of them has enough shards for all workers."""


def has_shared_inputs(corpus: Corpus, listing_step: str, first_source: str, second_source: str) -> bool:
    """Compare the digests in the `records` tables that `listing_step` has committed for both sources."""
    manifests = (Corpus(corpus.storage).get_manifest(listing_step, name) for name in (first_source, second_source))
    file_lists = [manifest.get_files("records") if manifest else [] for manifest in manifests]
    if not all(file_lists):
        return False
    if sum(file.row_count for files in file_lists for file in files) > MAX_COMPARED_RECORD_COUNT:
        return True
    try:
        first, second = (corpus.read_tables(files, RECORDS, ["digest"])["digest"] for files in file_lists)
    except DamagedFileError, OSError, pa.ArrowException:  # the other source was committed again, or reports the damage
        return True
    return bool(pc.any(pc.is_in(first, second)).as_py())
