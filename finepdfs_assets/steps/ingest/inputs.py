"""Stores the results of a scan: PDF records, imported text, and ledger rows for rejected inputs."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from finepdfs_assets.corpus.document import InputRecord, RejectedInput, TextRecord
from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.keys import KeyRange, get_key
from finepdfs_assets.corpus.schema import RECORDS, TEXTS, build_page_columns
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.stages.ingest.file_types import IgnoredFile
from finepdfs_assets.stages.release.privacy.redact import to_public_id

DROPPED_REASONS = ("empty_text", "not_a_pdf")
IGNORED_COUNT_PREFIX = "ignored:"
HAS_PROPERTIES = "has_properties"
"""In the `meta` of a `texts` file. Files that earlier releases stored lack the key and the columns `PROPERTIES`."""
MAX_CHUNK_BYTES = 4 * 2**20
MAX_CHUNK_ROWS = 5000


def store_inputs(
    writer: ShardWriter, part_name: str, items: Iterable[InputRecord | TextRecord | RejectedInput | IgnoredFile]
) -> None:
    """Store `items`. PDFs go to the table `found`, or to `truncated` if they are candidates for a refetch."""
    rows_by_table: dict[str, list[dict[str, Any]]] = {}
    text_writer = TextChunkWriter(writer, part_name)
    for item in items:
        if isinstance(item, IgnoredFile):
            writer.counts[IGNORED_COUNT_PREFIX + item.extension] += 1
            continue
        writer.add_counts(inputs=1)
        if isinstance(item, RejectedInput):
            writer.retry |= item.transient
            row = {"uid": compute_fingerprint(writer.partition, item.id, item.url), "id": item.id, "url": item.url}
            writer.record_exclusion(
                row, "dropped" if item.reason in DROPPED_REASONS else "failed", item.reason, item.detail
            )
        elif isinstance(item, TextRecord):
            text_writer.add_row(
                {**build_record_row(writer.partition, item.record), **build_page_columns(item.pages), **item.properties}
            )
        else:
            rows_by_table.setdefault("truncated" if item.is_truncated else "found", []).append(
                build_record_row(writer.partition, item)
            )
            writer.add_counts(pdfs=1, pdf_bytes=item.size)
    text_writer.flush_chunk()
    for table, rows in rows_by_table.items():
        writer.write_table(table, pa.Table.from_pylist(rows, RECORDS))


class TextChunkWriter:
    """Stores imported text in input order. The rows of a chunk share one key, so they need no shuffle."""

    def __init__(self, writer: ShardWriter, part_name: str) -> None:
        self.writer = writer
        self.part_name = part_name
        self.rows: list[dict[str, Any]] = []
        self.byte_count = 0
        self.chunk_count = 0

    def add_row(self, row: dict[str, Any]) -> None:
        self.rows.append(row)
        self.byte_count += row["size"] + len(row.get("metadata") or "")
        if self.byte_count >= MAX_CHUNK_BYTES or len(self.rows) >= MAX_CHUNK_ROWS:
            self.flush_chunk()

    def flush_chunk(self) -> None:
        if self.rows:
            key = get_key(compute_fingerprint(self.part_name, self.chunk_count))
            table = pa.Table.from_pylist([row | {"key": key} for row in self.rows], TEXTS)
            self.writer.write_table(
                "texts", table, KeyRange(key, key), meta={"bytes": self.byte_count, HAS_PROPERTIES: True}
            )
            self.writer.add_counts(documents=len(table))
            self.rows, self.byte_count, self.chunk_count = [], 0, self.chunk_count + 1


def build_record_row(source: str, record: InputRecord) -> dict[str, Any]:
    uid = compute_fingerprint(source, record.id, record.location, record.offset)
    return asdict(record) | {"id": to_public_id(record.id), "uid": uid, "key": get_key(record.digest)}
