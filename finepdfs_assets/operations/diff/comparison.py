"""Pairs the documents of two corpora by `id`, and counts the differences."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.diff.inventory import find_reasons, read_inventory, read_text
from finepdfs_assets.steps.release.cards import DATASETS

COMPARED_COLUMNS = ("text", "language", "split", "scores")  # the first that differs is the reason of a change
EXAMPLES_PER_REASON = 3
CONTEXT_CHARACTERS, EXCERPT_CHARACTERS = 30, 100


@dataclass(frozen=True)
class Example:
    id: str
    url: str | None
    language: str
    reason: str
    before: str | None = None
    after: str | None = None
    """The two values. For a text, the passage around the first difference."""


@dataclass(frozen=True)
class DocumentGroup:
    count: int
    reasons: dict[str, int]
    languages: dict[str, int]
    examples: list[Example]


@dataclass(frozen=True)
class CorpusDiff:
    dataset: str
    unchanged: int
    added: DocumentGroup
    """Only in the second corpus. The reason is why the first lacks it."""
    dropped: DocumentGroup
    """Only in the first corpus. The reason is why the second lacks it."""
    changed: DocumentGroup

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def compare_corpora(old_corpus: Corpus, new_corpus: Corpus, dataset: str) -> CorpusDiff:
    if dataset not in DATASETS:
        raise FinepdfsError(f"`dataset` must be one of {', '.join(DATASETS)}, got {dataset!r}.")
    old, new = read_inventory(old_corpus, dataset), read_inventory(new_corpus, dataset)
    old_ids, new_ids, pairs = old["id"], new["id"], []
    for keys in (["id", "text"], ["id", "url"], ["id"]):  # imported ids may repeat, so closer matches are paired first
        matched, old, new = _pair_rows(old, new, keys)
        pairs.append(matched)
    differences = [
        pl.when(pl.col(name).ne_missing(pl.col(f"old_{name}"))).then(pl.lit(name)) for name in COMPARED_COLUMNS
    ]
    common = pl.concat(pairs).with_columns(reason=pl.coalesce(differences))

    def describe_change(row: dict[str, Any]) -> tuple[str, str] | tuple[()]:
        if row["reason"] == "text":
            old_text = read_text(old_corpus, dataset, row["old_file"], row["old_row"])
            return _cut_excerpts(old_text, read_text(new_corpus, dataset, row["file"], row["row"]))
        return () if row["reason"] == "scores" else (row[f"old_{row['reason']}"], row[row["reason"]])

    return CorpusDiff(
        dataset,
        common["reason"].null_count(),
        _summarize_rows(_add_reasons(new, old_corpus, old_ids, dataset, "new_input")),
        _summarize_rows(_add_reasons(old, new_corpus, new_ids, dataset, "input_removed")),
        _summarize_rows(common.drop_nulls("reason"), describe_change),
    )


def _pair_rows(
    old: pl.DataFrame, new: pl.DataFrame, keys: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Return the one-to-one pairs with equal `keys`, and the unpaired rows of `old` and `new`."""
    old, new = (frame.with_columns(occurrence=pl.int_range(pl.len()).over(keys)) for frame in (old, new))
    keys = [*keys, "occurrence"]
    old_keys = [f"old_{key}" for key in keys]
    return (
        new.join(
            old.rename(lambda name: f"old_{name}"), left_on=keys, right_on=old_keys, nulls_equal=True, coalesce=False
        ),
        old.join(new, keys, "anti", nulls_equal=True, maintain_order="left"),
        new.join(old, keys, "anti", nulls_equal=True, maintain_order="left"),
    )


def _add_reasons(
    rows: pl.DataFrame, other_corpus: Corpus, other_ids: pl.Series, dataset: str, default: str
) -> pl.DataFrame:
    reasons = find_reasons(other_corpus, dataset, rows["id"], other_ids)
    return rows.with_columns(reason=pl.Series([reasons.get(id, default) for id in rows["id"]], dtype=pl.String))


def _summarize_rows(
    rows: pl.DataFrame, describe_change: Callable[[dict[str, Any]], tuple[str, ...]] = lambda _: ()
) -> DocumentGroup:
    def count_values(column: str) -> dict[str, int]:
        return dict(rows[column].value_counts().sort("count", column, descending=[True, False]).iter_rows())

    example_rows = rows.sort("reason", "id", "file", "row").filter(
        pl.int_range(pl.len()).over("reason") < EXAMPLES_PER_REASON
    )
    examples = [
        Example(row["id"], row["url"], row["language"], row["reason"], *describe_change(row))
        for row in example_rows.iter_rows(named=True)
    ]
    return DocumentGroup(len(rows), count_values("reason"), count_values("language"), examples)


def _cut_excerpts(old_text: str, new_text: str) -> tuple[str, str]:
    differences = (index for index, (old, new) in enumerate(zip(old_text, new_text, strict=False)) if old != new)
    start = max(0, next(differences, min(len(old_text), len(new_text))) - CONTEXT_CHARACTERS)
    return old_text[start : start + EXCERPT_CHARACTERS], new_text[start : start + EXCERPT_CHARACTERS]
