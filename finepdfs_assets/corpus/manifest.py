"""The commit records: a shard lists files, and a manifest lists the shards of one partition of one asset.

A field's `alias`, or else its name, is its key in stored JSON, and the order of fields is hashed. Neither may change.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from finepdfs_assets.corpus.fingerprint import NOT_FINGERPRINTED
from finepdfs_assets.corpus.keys import ALL_KEYS, KeyRange

WHOLE_CORPUS = "all"
"""The partition name of assets that have no partitions."""


@dataclass(frozen=True, slots=True)
class ShardFile:
    table: str
    path: str = field(metadata=NOT_FINGERPRINTED)
    checksum: str
    size: int
    row_count: Annotated[int, Field(alias="rows")] = 0
    key_range: Annotated[KeyRange, Field(alias="span")] = ALL_KEYS
    publish_directory: Annotated[str | None, Field(alias="publish")] = None
    """The directory under `datasets/` that receives a copy."""
    meta: dict[str, Any] = field(default_factory=dict)

    @property
    def published_name(self) -> str:
        """The path under `datasets/`. It includes the checksum, so a reader with an old listing can't mix releases."""
        return f"{self.publish_directory}/{self.key_range.low:08x}-{self.checksum[:16]}.parquet"


@dataclass(frozen=True, slots=True)
class Shard:
    name: str
    fingerprint: str
    config_fingerprint: Annotated[str, Field(alias="recipe")]
    """Covers the step's version, settings and models. Rows with the same value are interchangeable."""
    files: tuple[ShardFile, ...] = ()
    counts: dict[str, float] = field(default_factory=dict)
    ledger: dict[str, dict[str, int]] = field(default_factory=dict)
    """Outcome -> reason -> document count."""
    result: Any = None
    retry: bool = False
    """A transient error occurred, so the next build runs the task again."""
    seconds: float = 0
    waiting_details: Annotated[dict[str, str], Field(alias="advice")] = field(default_factory=dict)
    """Reason -> the detail of the `waiting` ledger rows, with their page counts summed."""

    def get_files(self, table: str) -> list[ShardFile]:
        return [file for file in self.files if file.table == table]


@dataclass(frozen=True, slots=True)
class CheckResult:
    """The result of one check on one partition."""

    check: str
    passed: bool
    blocking: bool
    value: Annotated[float, Field(alias="figure")]
    limit: float | None = None
    summary: str = ""
    examples: tuple[str, ...] = ()
    remediation: Annotated[str, Field(alias="advice")] = ""


@dataclass(frozen=True, slots=True)
class Manifest:
    step: str
    partition: str
    fingerprint: str
    """Covers all inputs of the partition."""
    version: str
    """Covers the outputs. It is the asset's data version."""
    upstream: dict[str, str]
    shards: tuple[Shard, ...]
    settings: Any = None
    models: dict[str, str] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    check_results: Annotated[tuple[CheckResult, ...], Field(alias="verdicts")] = ()
    built_at: str = ""
    seconds: float = 0

    def get_files(self, table: str | None = None, key_range: KeyRange = ALL_KEYS) -> list[ShardFile]:
        files = (file for shard in self.shards for file in shard.files)
        return [file for file in files if table in (None, file.table) and file.key_range.overlaps(key_range)]

    def sum_counts(self, name: str) -> float:
        return sum(shard.counts.get(name, 0) for shard in self.shards)

    @property
    def document_count(self) -> int:
        """The number of documents that the step passes to the next one."""
        return int(self.sum_counts("documents"))

    def count_reasons(self, outcome: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for shard in self.shards:
            counts.update(shard.ledger.get(outcome, {}))
        return counts

    @property
    def excluded_count(self) -> int:
        """The number of documents with a ledger row in this step."""
        return sum(sum(reasons.values()) for shard in self.shards for reasons in shard.ledger.values())
