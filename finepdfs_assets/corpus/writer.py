"""Collects one shard's files, counts and ledger rows."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from finepdfs_assets.corpus.fingerprint import compute_checksum
from finepdfs_assets.corpus.keys import ALL_KEYS, KeyRange
from finepdfs_assets.corpus.manifest import Shard, ShardFile
from finepdfs_assets.corpus.schema import LEDGER
from finepdfs_assets.corpus.store import Corpus, get_partition_directory
from finepdfs_assets.corpus.waiting import merge_details
from finepdfs_assets.settings import Settings

Outcome = Literal["dropped", "failed", "waiting"]
OUTCOMES: tuple[Outcome, ...] = ("dropped", "failed", "waiting")
MAX_DETAIL_CHARACTERS = 300


class ShardWriter:
    """Writes a task's output. Files are named by content, and take effect only when the shard is committed."""

    def __init__(self, corpus: Corpus, settings: Settings, step: str, partition: str) -> None:
        self.corpus = corpus
        self.settings = settings
        self.step = step
        self.partition = partition
        self.files: list[ShardFile] = []
        self.counts: defaultdict[str, float] = defaultdict(int)
        self.retry = False
        self._ledger_rows: list[dict[str, Any]] = []
        self._started_at = time.monotonic()

    def write_table(
        self,
        name: str,
        table: pa.Table | Iterable[pa.Table],
        key_range: KeyRange = ALL_KEYS,
        publish_directory: str | None = None,
        meta: dict[str, Any] | None = None,
    ) -> ShardFile:
        """Store `table` as Parquet. If it is an iterable, each table becomes one row group."""
        row_groups = iter([table] if isinstance(table, pa.Table) else table)
        first_group, row_count = next(row_groups), 0
        sink = pa.BufferOutputStream()
        # Statistics and dictionaries are half the cost of a small table, and only external readers use statistics.
        options = {"use_dictionary": bool(publish_directory), "write_statistics": bool(publish_directory)}
        with pq.ParquetWriter(
            sink, first_group.schema, compression="zstd", write_page_checksum=True, **options
        ) as writer:
            for row_group in chain([first_group], row_groups):
                writer.write_table(row_group.combine_chunks(), row_group_size=max(1, len(row_group)))
                row_count += len(row_group)
        return self.write_bytes(
            name, memoryview(sink.getvalue()), ".parquet", row_count, key_range, publish_directory, meta
        )

    def write_bytes(
        self,
        name: str,
        data: bytes | memoryview,
        suffix: str,
        row_count: int = 0,
        key_range: KeyRange = ALL_KEYS,
        publish_directory: str | None = None,
        meta: dict[str, Any] | None = None,
    ) -> ShardFile:
        checksum = compute_checksum(data)
        path = f"{get_partition_directory(self.step, self.partition)}/{name}-{checksum}{suffix}"
        self.corpus.storage.write(path, data, durable=False)
        self.files.append(
            ShardFile(name, path, checksum, len(data), row_count, key_range, publish_directory, meta or {})
        )
        return self.files[-1]

    def add_counts(self, **amounts: float) -> None:
        """Add to the shard's statistics. `documents` counts the documents that pass to the next step."""
        for name, amount in amounts.items():
            self.counts[name] += amount

    def record_exclusion(
        self,
        row: Mapping[str, Any],
        outcome: Outcome,
        reason: str,
        detail: str = "",
        kept: Mapping[str, Any] | None = None,
    ) -> None:
        """Add a ledger row for `row` (`uid`, `id`, `url`). For a duplicate, `kept` is the representative's row."""
        self._ledger_rows.append(
            {name: row[name] for name in ("uid", "id", "url")}
            | {"stage": self.step, "outcome": outcome, "reason": reason}
            | {"detail": detail[:MAX_DETAIL_CHARACTERS].encode(errors="replace").decode()}
            | {"kept_uid": kept and kept["uid"], "kept_id": kept and kept["id"]}
        )

    def commit_shard(self, name: str, fingerprint: str, config_fingerprint: str, result: Any) -> Shard:
        ledger: dict[str, dict[str, int]] = {}
        for row in self._ledger_rows:
            reasons = ledger.setdefault(row["outcome"], {})
            reasons[row["reason"]] = reasons.get(row["reason"], 0) + 1
        if self._ledger_rows:
            self.write_table("ledger", pa.Table.from_pylist(self._ledger_rows, LEDGER))
        shard = Shard(
            name=name,
            fingerprint=fingerprint,
            config_fingerprint=config_fingerprint,
            files=tuple(self.files),
            counts=dict(self.counts),
            ledger=ledger,
            result=result,
            retry=self.retry,
            seconds=time.monotonic() - self._started_at,
            waiting_details=merge_details(
                {}, ((row["reason"], row["detail"]) for row in self._ledger_rows if row["outcome"] == "waiting")
            ),
        )
        self.corpus.commit_shard(self.step, self.partition, shard)
        return shard
