"""Locates a language's documents in the shards of every source."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.fingerprint import NOT_FINGERPRINTED
from finepdfs_assets.corpus.keys import KeyRange
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.schema import DOCUMENTS, INT, STRING, select_columns
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.pipeline.language_shards import split_key_ranges
from finepdfs_assets.steps.language import LANGUAGE_INDEX
from finepdfs_assets.steps.language.index import get_languages

SLICES = pa.schema(
    [(name, STRING) for name in ("language", "source", "content", "path", "checksum")]
    + [(name, INT) for name in ("size", "low", "high", "row_group", "documents", "bytes")]
)


@dataclass(frozen=True, slots=True)
class LanguageSlice:
    """One language's row group in one file of `lid_shards`."""

    content: str
    """A hash of only this row group, so that changes to other languages in the file do not affect fingerprints."""
    file: ShardFile = field(metadata=NOT_FINGERPRINTED)
    row_group: int = field(metadata=NOT_FINGERPRINTED)


@dataclass(frozen=True, slots=True)
class LanguageShard:
    """One language's documents in a range of keys, from all sources. Every per-language step uses the same ones."""

    key_range: KeyRange
    slices: tuple[LanguageSlice, ...]
    byte_count: int

    def read_table(self, corpus: Corpus, columns: Sequence[str] | None = None) -> pa.Table:
        """Read `columns` of `DOCUMENTS` (default: all), in a deterministic row order."""
        output_columns = list(columns or DOCUMENTS.names)
        read_columns = list(dict.fromkeys([*output_columns, "key"]))
        tables = [DOCUMENTS.empty_table().select(read_columns)]
        for language_slice in self.slices:
            table = corpus.read_table(language_slice.file, read_columns, language_slice.row_group)
            if (
                language_slice.file.key_range.low < self.key_range.low
                or language_slice.file.key_range.high > self.key_range.high
            ):
                table = filter_key_range(table, self.key_range)
            tables.append(select_columns(table, tables[0].schema))
        return pa.concat_tables(tables).select(output_columns)


def filter_key_range(table: pa.Table, key_range: KeyRange) -> pa.Table:
    return table.filter(
        pc.and_(pc.greater_equal(table["key"], key_range.low), pc.less_equal(table["key"], key_range.high))
    )


def list_language_shards(corpus: Corpus, language: str) -> list[LanguageShard]:
    """Return the shards of `language` in key order. A shard may contain no rows."""
    index = corpus.get_manifest(LANGUAGE_INDEX)
    if index is None or language not in get_languages(corpus):
        return []
    entry = get_languages(corpus)[language]
    rows = corpus.read_table(index.get_files("slices")[0], row_group=entry["row_group"]).to_pylist()
    key_ranges = split_key_ranges(entry)
    range_width = key_ranges[0].high + 1
    slices: defaultdict[int, list[LanguageSlice]] = defaultdict(list)
    byte_counts: defaultdict[int, int] = defaultdict(int)
    for row in rows:
        file = ShardFile(
            "documents", row["path"], row["checksum"], row["size"], key_range=KeyRange(row["low"], row["high"])
        )
        language_slice = LanguageSlice(row["content"], file, row["row_group"])
        shard_indices = range(row["low"] // range_width, row["high"] // range_width + 1)
        for shard_index in shard_indices:
            slices[shard_index].append(language_slice)
            byte_counts[shard_index] += row["bytes"] // len(shard_indices)
    return [
        LanguageShard(key_ranges[shard_index], tuple(slices[shard_index]), byte_counts[shard_index])
        for shard_index in sorted(slices)
    ]
