"""Looks up shard files by key range."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

from finepdfs_assets.corpus.keys import KeyRange
from finepdfs_assets.corpus.manifest import ShardFile


class FileIndex:
    """Finds the files that overlap a key range by binary search."""

    def __init__(self, files: Iterable[ShardFile]) -> None:
        files_by_width: defaultdict[int, list[ShardFile]] = defaultdict(list)
        # The empty tables of two ranges have the same path, so the range is part of a file's identity.
        distinct_files = {(file.path, file.key_range): file for file in files}
        for file in sorted(distinct_files.values(), key=lambda file: (file.key_range, file.checksum)):
            files_by_width[(file.key_range.high - file.key_range.low).bit_length()].append(file)
        self._groups = [
            (
                group,
                [file.key_range.low for file in group],
                list(accumulate((file.key_range.high for file in group), max)),
            )
            for _, group in sorted(files_by_width.items())
        ]

    def __getitem__(self, key_range: KeyRange) -> tuple[ShardFile, ...]:
        return tuple(
            file
            for group, lows, max_highs in self._groups
            for file in group[bisect_left(max_highs, key_range.low) : bisect_right(lows, key_range.high)]
            if file.key_range.overlaps(key_range)
        )
