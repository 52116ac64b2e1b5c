"""MinHash signatures, and the bucket of each of their bands."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from finepdfs_assets.settings.dedup import DedupSettings
from finepdfs_assets.stages.dedup.shingles import iter_shingle_hashes
from finepdfs_assets.stages.dedup.words import Hashes, mix_bits

if TYPE_CHECKING:
    from datasketch import MinHash

_MAX_PERMUTED_VALUES_PER_BATCH = 120_000  # they fit in the CPU cache


class MinHasher:
    def __init__(self, settings: DedupSettings) -> None:
        self.settings = settings

    def compute_signature(self, text: str) -> NDArray[np.uint32] | None:
        """Return None if `text` is too short to have a shingle. Such a text has no near-duplicates."""
        sketch = _create_empty_sketch(self.settings.bands * self.settings.band_size).copy()
        batch_size = max(1, _MAX_PERMUTED_VALUES_PER_BATCH // len(sketch))
        for hashes in iter_shingle_hashes(text, self.settings.ngram, self.settings.compare_figures):
            for start in range(0, len(hashes), batch_size):
                sketch.update_batch(hashes[start : start + batch_size].astype(np.uint32).tolist())
        return None if sketch.is_empty() else sketch.hashvalues

    def compute_buckets(self, signatures: NDArray[np.uint32]) -> Hashes:
        """Return one hash for each band of each signature. The band's index is part of the hash."""
        bands = signatures.reshape(len(signatures), self.settings.bands, self.settings.band_size)
        buckets = mix_bits(np.tile(np.arange(1, self.settings.bands + 1, dtype=np.uint64), (len(signatures), 1)))
        for row in range(self.settings.band_size):
            buckets = mix_bits(buckets + bands[:, :, row])
        return buckets


@cache
def _create_empty_sketch(permutation_count: int) -> MinHash:
    """Create a sketch for shingles that are already hashed. Stored buckets depend on `seed` and `scheme`."""
    from datasketch import MinHash  # 0.4 s, which only a process that computes a signature should spend

    return MinHash(permutation_count, seed=1, hashfunc=int, scheme="affine32")
