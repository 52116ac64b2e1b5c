"""Reads a small summary of each published document, and the reason for each document that is absent."""

import polars as pl

from finepdfs_assets.corpus.schema import SCORES
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations.current_manifests import iter_current_frames
from finepdfs_assets.operations.released_files import get_split, list_released_files, read_released_file
from finepdfs_assets.steps.ingest import RAW_PDFS

SCORE_COLUMNS = [name for name, _ in SCORES]
INVENTORY = pl.Schema(
    {"id": pl.String, "url": pl.String, "language": pl.String, "text": pl.UInt64, "scores": pl.UInt64}
    | {"split": pl.String, "file": pl.String, "row": pl.UInt32}
)
"""`text` and `scores` are hashes."""


def read_inventory(corpus: Corpus, dataset: str) -> pl.DataFrame:
    frames = [INVENTORY.to_frame()]
    for name in list_released_files(corpus, dataset):
        if name.startswith("data/"):
            data = read_released_file(corpus, dataset, name)
            frame = pl.read_parquet(data, columns=["id", "url", "language", "text", *SCORE_COLUMNS])
            frames.append(
                frame.select(
                    "id",
                    "url",
                    "language",
                    text=pl.col("text").hash(),
                    scores=pl.struct(SCORE_COLUMNS).struct.json_encode().hash(),
                    split=pl.lit(get_split(name)),
                    file=pl.lit(name),
                    row=pl.int_range(pl.len(), dtype=pl.UInt32),
                )
            )
    return pl.concat(frames)


def read_text(corpus: Corpus, dataset: str, name: str, row_index: int) -> str:
    return pl.read_parquet(read_released_file(corpus, dataset, name), columns=["text"])["text"][row_index]


def find_reasons(corpus: Corpus, dataset: str, ids: pl.Series, published_ids: pl.Series) -> dict[str, str]:
    """Return id -> why `dataset` lacks it, for those of `ids` that are inputs of `corpus`.

    An id in `published_ids` is that of another document too, so only a ledger row gives it a reason.
    """
    if ids.is_empty():
        return {}
    is_selected = pl.col("id").is_in(ids.implode())
    is_unpublished = is_selected & ~pl.col("id").is_in(published_ids.implode())
    reasons: dict[str, str] = {}
    for table in ("records", "texts"):
        for frame in iter_current_frames(corpus, table, ["id"], RAW_PDFS):
            reasons |= dict.fromkeys(frame.filter(is_unpublished)["id"], "waiting")
    for frame in iter_current_frames(corpus, "ledger", ["id", "reason"]):
        reasons |= frame.filter(is_selected).iter_rows()
    if dataset != "full":
        reasons |= dict.fromkeys(read_inventory(corpus, "full").filter(is_unpublished)["id"], f"not_in_{dataset}")
    return reasons
