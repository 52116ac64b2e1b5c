"""Limits what a compressed file may expand to, so that reading it takes time in proportion to its size."""

from finepdfs_assets.errors import DocumentError

MAX_EXPANSION_RATIO = 100
MIN_EXPANSION_BYTES = 2 * 2**30  # allowed for any file, in addition to the ratio
MIN_ROW_COUNT = 100_000  # allowed for any file, in addition to one row for each stored byte


class RowBudget:
    """The rows that may still be read from one stored file. All members of an archive share one budget."""

    def __init__(self, stored_bytes: int) -> None:
        self._row_count = MIN_ROW_COUNT + stored_bytes
        self._byte_count = MIN_EXPANSION_BYTES + MAX_EXPANSION_RATIO * stored_bytes

    def consume_rows(self, row_count: int, byte_count: int) -> None:
        """Raise `DocumentError` if the budget is exceeded."""
        self._row_count -= row_count
        self._byte_count -= byte_count
        if self._row_count < 0 or self._byte_count < 0:
            excess = "to more rows than it has bytes" if self._row_count < 0 else f"over {MAX_EXPANSION_RATIO} times"
            raise DocumentError("too_large", f"the file expands {excess}, and is not read from here on")
