"""Samples a partition. Shards are ranges of a hash, so a few whole files are representative."""

from collections.abc import Sequence

import pyarrow as pa

from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.store import Corpus

SAMPLE_BYTES = 8 * 2**20
MAX_SAMPLE_FILE_COUNT = 32


def select_sample_files(files: Sequence[ShardFile], max_bytes: int = SAMPLE_BYTES) -> list[ShardFile]:
    """Select files until they total `max_bytes`, and at least one if any has rows."""
    selected: list[ShardFile] = []
    for file in sorted((file for file in files if file.row_count), key=lambda file: file.checksum)[
        :MAX_SAMPLE_FILE_COUNT
    ]:
        if max_bytes <= 0:
            break
        selected.append(file)
        max_bytes -= file.size
    return selected


def read_sample(corpus: Corpus, files: Sequence[ShardFile], columns: Sequence[str] | None = None) -> list[pa.Table]:
    return [corpus.read_table(file, columns) for file in select_sample_files(files)]
