"""Tells the steps that read PDFs which are known to be missing, so that builds don't retry them."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from typing import Self

from finepdfs_assets.corpus.document import InputRecord
from finepdfs_assets.corpus.keys import KeyRange, get_key
from finepdfs_assets.corpus.manifest import Shard
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.stages.ingest.refetch_store import REFETCH_READER
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.ingest.retention import RetentionState
from finepdfs_assets.steps.ingest.scan_tables import PDF_TABLES, is_retained, list_input_files, read_rows


@dataclass(frozen=True)
class SourceAvailability:
    """The last result of `raw_pdfs`. A task that defers a missing PDF returns `version` as its shard's `result`."""

    version: str
    is_out_of_reach: bool
    retained_digests: tuple[str, ...]
    """In ascending order."""

    @classmethod
    def load(cls, build: PartitionBuild) -> Self:
        manifest = build.get_upstream(RAW_PDFS)
        files = list_input_files(filter(is_retained, manifest.shards), PDF_TABLES)
        digests = sorted(row["digest"] for row in read_rows(build.corpus, files, ["digest"]))
        return cls(manifest.version, RetentionState.from_manifest(manifest).is_out_of_reach, tuple(digests))

    def select_key_range(self, key_range: KeyRange) -> Self:
        digests = self.retained_digests
        start, end = (
            bisect_left(digests, key_range.low, key=get_key),
            bisect_right(digests, key_range.high, key=get_key),
        )
        return replace(self, retained_digests=digests[start:end])

    def is_missing(self, record: InputRecord) -> bool:
        """Return whether the bytes of `record` are unavailable. A refetched PDF is stored in the corpus."""
        return record.reader != REFETCH_READER and (self.is_out_of_reach or record.digest in self.retained_digests)

    def is_stale(self, shard: Shard) -> bool:
        """Return whether `shard` deferred PDFs that may have returned since."""
        return shard.result not in (None, self.version)
