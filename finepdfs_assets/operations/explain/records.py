"""Reads what each step stored about one input."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow.compute as pc

from finepdfs_assets.corpus.keys import ALL_KEYS, KeyRange
from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations.explain.inputs import Input
from finepdfs_assets.pipeline.graph import Graph
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.stages.release.privacy.redact import redact_url
from finepdfs_assets.steps.annotate import FILTERED
from finepdfs_assets.steps.dedup import DEDUPED, EXACT_DEDUPED
from finepdfs_assets.steps.extract import TEXT_EXTRACTIONS
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.ocr import OCR_EXTRACTIONS
from finepdfs_assets.steps.release.chain import list_language_chain

Row = dict[str, Any]


@dataclass(frozen=True)
class InputRecords:
    corpus: Corpus
    input: Input
    graph: Graph[Step] = GRAPH

    @property
    def key_range(self) -> KeyRange:
        key = self.input.row.get("key")
        return ALL_KEYS if key is None else KeyRange(key, key)

    @cached_property
    def extraction(self) -> Row | None:
        return next(self._iter_pdf_rows(TEXT_EXTRACTIONS, "extractions"), None)

    @cached_property
    def ocr_outcomes(self) -> list[Row]:
        return list(self._iter_pdf_rows(OCR_EXTRACTIONS, "outcomes"))

    @cached_property
    def document(self) -> Row | None:
        files = self._list_files(LID_SHARDS, self.input.source, "documents")
        return next(self._iter_rows(files, uid=self.input.row["uid"]), None)

    @property
    def language(self) -> str:
        return self.document["language"] if self.document else ""

    @cached_property
    def language_chain(self) -> list[str]:
        return list_language_chain(self.corpus, self.graph, self.language)

    @property
    def dedup_steps(self) -> tuple[str, str]:
        """The steps that drop exact and near duplicates."""
        return FILTERED if FILTERED in self.language_chain else EXACT_DEDUPED, DEDUPED

    @cached_property
    def ledger_row(self) -> Row | None:
        """The ledger row of the input, if it was excluded before the dataset `full`."""
        partitions = [(step, self.input.source) for step in self.graph.list_chain(LID_SHARDS)]
        partitions += [(step, self.language) for step in self.language_chain]
        files = [
            file for step, partition in partitions for file in self._iter_ledger_files(step, partition, self.key_range)
        ]
        return next(self._iter_rows(files, uid=self.input.row["uid"]), None)

    def find_row(self, step: str, table: str) -> Row | None:
        """Return the input's row in `table` of a language step."""
        return next(self._iter_rows(self._list_files(step, self.language, table), uid=self.input.row["uid"]), None)

    def iter_dropped_copies(self) -> Iterator[Row]:
        """Yield the ledger rows of the duplicates of the input."""
        for step in self.dedup_steps:
            if (representative := self.find_row(step, "survivors")) and representative["copies"] > 1:
                yield from self._iter_rows(
                    self._iter_ledger_files(step, self.language, ALL_KEYS), kept_uid=self.input.row["uid"]
                )

    def find_published_row(
        self, step: str, directory: str, columns: Sequence[str] = ()
    ) -> tuple[ShardFile, Row] | None:
        """Return the input's row among the files that `step` publishes under `directory`.

        Published rows have no `uid`, and `id` need not be unique, so several columns are compared.
        """
        if self.ledger_row or not self.document:
            return None
        identity = {"id": self.document["id"], "url": redact_url(self.document["url"])}
        if directory.endswith("/data"):
            identity |= {"offset": self.document["offset"], "file_path": redact_url(self.document["file_path"])}
        for file in self._list_files(step, self.language):
            if (file.publish_directory or "").startswith(directory):
                for row in self._iter_rows([file], [*identity, *columns], id=identity["id"]):
                    if identity.items() <= row.items():
                        return file, row
        return None

    def _iter_pdf_rows(self, step: str, table: str) -> Iterator[Row]:
        if digest := self.input.row.get("digest"):
            yield from self._iter_rows(self._list_files(step, self.input.source, table), digest=digest)

    def _list_files(self, step: str, partition: str, table: str | None = None) -> list[ShardFile]:
        manifest = self._get_current_manifest(step, partition)
        return manifest.get_files(table, self.key_range) if manifest else []

    def _get_current_manifest(self, step: str, partition: str) -> Manifest | None:
        is_current = partition and matches_upstream_versions(self.corpus, step, partition)
        return self.corpus.get_manifest(step, partition) if is_current else None

    def _iter_ledger_files(self, step: str, partition: str, key_range: KeyRange) -> Iterator[ShardFile]:
        """Yield the ledger files of the shards that overlap `key_range`. A ledger file has no range itself."""
        manifest = self._get_current_manifest(step, partition)
        for shard in manifest.shards if manifest else ():
            file_ranges = [file.key_range for file in shard.files if file.table != "ledger"]
            if step == RAW_PDFS or not file_ranges or any(key_range.overlaps(file_range) for file_range in file_ranges):
                yield from shard.get_files("ledger")

    def _iter_rows(
        self, files: Iterable[ShardFile], columns: Sequence[str] | None = None, **condition: str
    ) -> Iterator[Row]:
        [(column, value)] = condition.items()
        for file in files:
            matches = pc.equal(self.corpus.read_table(file, [column])[column], value)
            if pc.any(matches).as_py():
                yield from self.corpus.read_table(file, columns).filter(matches).to_pylist()
