"""Decides how many shards a language has. Every language step uses the same key ranges."""

from collections.abc import Mapping

from finepdfs_assets.corpus.keys import ALL_KEYS, KeyRange

MAX_SHARD_BYTES = 48 * 2**20
MAX_SHARD_DOCUMENT_COUNT = 40_000
SMALL_SHARD_BYTES = 3 * 2**20  # a language of medium size is still split, so that all cores of a laptop have work
MAX_SMALL_SHARD_COUNT = 8


def split_key_ranges(index_entry: Mapping[str, int]) -> list[KeyRange]:
    byte_count, document_count = index_entry["bytes"], index_entry["documents"]
    small_count = min(MAX_SMALL_SHARD_COUNT, byte_count / SMALL_SHARD_BYTES)
    return ALL_KEYS.split(max(small_count, byte_count / MAX_SHARD_BYTES, document_count / MAX_SHARD_DOCUMENT_COUNT))
