"""Reads the rows that an export selects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

from finepdfs_assets.corpus.schema import PUBLISHED
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.execution.condition_trial import validate_condition_cost
from finepdfs_assets.formats.sql import evaluate_condition
from finepdfs_assets.operations.released_files import read_released_file

SAMPLE_SEED = 0x5A17
IDENTITY_COLUMNS = ("id", "url", "offset")  # an imported `id` need not be unique


@dataclass(frozen=True)
class Selection:
    corpus: Corpus
    dataset: str
    where: str | None
    sample: float

    def iter_frames(self, names: Sequence[str], columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        """Yield the selected rows of each data file that has any, with at least `columns`."""
        read_columns = None if self.where or not columns else [*IDENTITY_COLUMNS, *columns]
        for name in names:
            frame = pl.read_parquet(read_released_file(self.corpus, self.dataset, name), columns=read_columns)
            if self.where:
                validate_condition_cost(self.where, PUBLISHED)
                frame = frame.filter(evaluate_condition(frame, self.where))
            if self.sample < 1:
                frame = frame.filter(hash_documents(frame, SAMPLE_SEED) < np.uint64(self.sample * 2**64))
            if len(frame):
                yield frame


def hash_documents(frame: pl.DataFrame, seed: int) -> NDArray[np.uint64]:
    """Return a uniform number for each row. It is the same in every dataset, and when other documents change."""
    identities = frame.select(IDENTITY_COLUMNS).iter_rows()
    return np.fromiter((xxhash.xxh3_64_intdigest(ascii(row).encode(), seed) for row in identities), np.uint64)
