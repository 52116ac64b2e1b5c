"""Every row has a 32-bit key, and every shard is a range of keys.

A PDF's key is a prefix of its digest. Identical PDFs of any sources are therefore in overlapping shards, and stored
results are found without a corpus-wide index.
"""

from dataclasses import dataclass

KEY_BITS = 32


@dataclass(frozen=True, slots=True, order=True)
class KeyRange:
    """The keys from `low` to `high`, inclusive."""

    low: int = 0
    high: int = 2**KEY_BITS - 1

    @property
    def name(self) -> str:
        return f"{self.low:08x}-{self.high:08x}"

    def overlaps(self, other: KeyRange) -> bool:
        return self.low <= other.high and other.low <= self.high

    def split(self, min_count: float) -> list[KeyRange]:
        """Split into equal ranges, `min_count` rounded up to a power of two, so that growth rarely moves boundaries."""
        range_count = 1
        while range_count < min_count:
            range_count *= 2
        width = max(1, (self.high - self.low + 1) // range_count)
        return [KeyRange(low, low + width - 1) for low in range(self.low, self.high + 1, width)]


ALL_KEYS = KeyRange()


def get_key(digest: str) -> int:
    return int(digest[: KEY_BITS // 4], 16)
