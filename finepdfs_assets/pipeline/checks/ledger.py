"""Checks that the documents which entered a partition are all accounted for."""

from collections.abc import Callable, Iterable, Iterator

from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.pipeline.checks.check import (
    INTERNAL_FAULT_REMEDIATION,
    BlockingPolicy,
    Check,
    CheckContext,
    Measurement,
)


def create_ledger_check(measure: Callable[[CheckContext], Measurement]) -> Check:
    return Check(
        name="ledger_adds_up",
        measure=measure,
        blocks=BlockingPolicy.ALWAYS,
        description="Every document that came in either went on or has a ledger row.",
        remediation=INTERNAL_FAULT_REMEDIATION,
    )


def measure_ledger_balance(
    corpus: Corpus, chain: list[Manifest], input_count: int, stored_files: list[ShardFile], input_ids: Iterable[str]
) -> Measurement:
    """Compare `input_count` with the tasks' counts, and with the rows that the tasks stored."""
    ledger_files = [file for manifest in chain for file in manifest.get_files("ledger")]
    kept_count, excluded_count = (
        sum(file.row_count for file in stored_files),
        sum(file.row_count for file in ledger_files),
    )
    reported_count = chain[-1].document_count + sum(manifest.excluded_count for manifest in chain)
    summary = f"{input_count:,} came in, {kept_count:,} went on and {excluded_count:,} are in the ledger."
    if reported_count != kept_count + excluded_count:
        summary += f" The steps counted {reported_count:,}."
    difference = max(abs(input_count - kept_count - excluded_count), abs(input_count - reported_count))
    return Measurement(difference, summary, _iter_unaccounted_ids(corpus, input_ids, stored_files + ledger_files))


def _iter_unaccounted_ids(corpus: Corpus, input_ids: Iterable[str], files: list[ShardFile]) -> Iterator[str]:
    missing = set(input_ids)
    for file in files:
        missing.difference_update(corpus.read_table(file, ["id"])["id"].to_pylist())
    yield from sorted(missing)
