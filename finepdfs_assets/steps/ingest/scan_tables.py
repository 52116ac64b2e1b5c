"""Reads the inputs that scan shards store."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from finepdfs_assets.corpus.manifest import Manifest, Shard, ShardFile
from finepdfs_assets.corpus.store import Corpus

SCAN_PREFIX = "scan-"
PDF_TABLES = ("found", "truncated")
INPUT_TABLES = (*PDF_TABLES, "texts")


def get_scan_shards(manifest: Manifest) -> list[Shard]:
    """Return the scan shards of a `raw_pdfs` manifest, including those with retained inputs."""
    return [shard for shard in manifest.shards if shard.name.startswith(SCAN_PREFIX)]


def list_input_files(shards: Iterable[Shard], tables: Sequence[str] = INPUT_TABLES) -> list[ShardFile]:
    return [file for shard in shards for file in shard.files if file.table in tables]


def count_inputs(shards: Iterable[Shard]) -> int:
    """Count the stored PDF records and text rows. Rejected inputs are excluded."""
    return sum(file.row_count for file in list_input_files(shards))


def read_rows(corpus: Corpus, files: Iterable[ShardFile], columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    for file in files:
        yield from corpus.read_table(file, columns).to_pylist()


def is_retained(shard: Shard) -> bool:
    """Return whether `shard` stores inputs whose files are missing."""
    return "retained_inputs" in shard.counts
