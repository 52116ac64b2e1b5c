"""Replaces a source's truncated PDFs with complete ones from their origins, where permitted and available."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.keys import ALL_KEYS, KeyRange, get_key
from finepdfs_assets.corpus.manifest import Shard, ShardFile
from finepdfs_assets.corpus.schema import RECORDS
from finepdfs_assets.corpus.source import RETRIES_FILE, Source
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.crawl import is_crawl
from finepdfs_assets.stages.ingest.refetch_store import (
    FETCHED,
    LAST_LOSS_FILE,
    REFETCH_DIRECTORY,
    REFETCH_READER,
    RefetchResult,
    RefetchStore,
    get_host,
)
from finepdfs_assets.steps.language.slices import filter_key_range
from finepdfs_assets.steps.takedown.takedown_list import load_takedowns

URLS_PER_TASK = 2000
URLS_PER_SORT = 500_000
SCREENED_VERSION_FILE = f"{REFETCH_DIRECTORY}/screened"

RefetchRound = tuple[str, str | None]
"""The `attempt` that failures are stored with, and the content of `LAST_LOSS_FILE`."""


def get_refetch_round(corpus: Corpus, settings: Settings, source: Source) -> RefetchRound | None:
    """Return None if `source` is not refetched. Failures are retried after a limit changes, or on request."""
    refetch = settings.refetch
    if refetch.sources == "none" or (refetch.sources == "crawls" and not is_crawl(source.location)):
        return None
    limits = settings.limits.file_mb, refetch.seconds, refetch.allowed_networks
    return compute_fingerprint(limits, corpus.read_json(RETRIES_FILE)), corpus.storage.read_text(LAST_LOSS_FILE)


def refetch_truncated(
    build: PartitionBuild, truncated_files: Sequence[ShardFile], refetch_round: RefetchRound
) -> list[Shard]:
    """Run the refetch tasks. One task gets all URLs of a host, so the rate limit holds for any worker count."""
    url_count = sum(file.row_count for file in truncated_files)
    key_ranges = ALL_KEYS.split(url_count / URLS_PER_SORT) if url_count else []
    sort_shards = build.run_tasks(
        [
            Task(
                f"hosts-{key_range.name}",
                sort_by_host,
                truncated_files,
                key_range,
                key_range.split(url_count / URLS_PER_TASK / len(key_ranges)),
            )
            for key_range in key_ranges
        ]
    )
    state = refetch_round, load_takedowns(build.corpus).version
    host_files = (file for shard in sort_shards for file in shard.get_files("hosts"))
    tasks = [
        Task(f"refetch-{file.key_range.name}", refetch_hosts, file, *state).set_weight(file.row_count)
        for file in host_files
    ]
    if not tasks:
        return []
    with build.corpus.exclude_other_partitions("refetch"):  # sources share hosts, and the stored result of each URL
        return build.run_tasks(tasks)


@define_task("sort_by_host")
def sort_by_host(
    writer: ShardWriter, truncated_files: Sequence[ShardFile], key_range: KeyRange, host_ranges: list[KeyRange]
) -> None:
    tables = []
    for table in map(writer.corpus.read_table, truncated_files):
        keys = pa.array([get_key(compute_fingerprint(get_host(url))) for url in table["url"].to_pylist()])
        tables.append(filter_key_range(table.set_column(RECORDS.get_field_index("key"), "key", keys), key_range))
    records = pa.concat_tables(tables).sort_by("uid")
    for host_range in host_ranges:
        if rows := filter_key_range(records, host_range):
            writer.write_table("hosts", rows, host_range)


@define_task("refetch_hosts")
def refetch_hosts(writer: ShardWriter, file: ShardFile, refetch_round: RefetchRound, takedowns_version: str) -> None:
    """Refetch the URLs in `file`. Rows on the takedown list are not fetched, and `sort_records` withholds them."""
    from finepdfs_assets.stages.ingest.refetch import Refetcher

    takedowns, store = load_takedowns(writer.corpus), RefetchStore(writer.corpus.storage)
    rows = [row | {"url": row["url"] or ""} for row in writer.corpus.read_table(file).to_pylist()]
    results: dict[str, RefetchResult] = {}
    for row in rows if takedowns.entries else ():
        stored_result = store.get_result(row["url"]) or RefetchResult(row["url"], "takedown")
        if takedowns.find_entries_by_name(row["id"], row["url"]) or stored_result.digest in takedowns.entries_by_hash:
            results[row["url"]] = stored_result
        elif row["digest"] in takedowns.entries_by_hash:
            results[row["url"]] = RefetchResult(row["url"], "takedown")
    refetcher = Refetcher(writer.settings, store, refetch_round[0], lambda url: bool(takedowns.find_entry("", url)))
    results |= refetcher.fetch_urls(row["url"] for row in rows if row["url"] not in results)
    for result in results.values():
        if result.digest in takedowns.entries_by_hash:
            store.delete_pdf(result)
    updated_rows = [_apply_result(writer, row, results[row["url"]]) for row in rows]
    writer.write_table("refetched", pa.Table.from_pylist(updated_rows, RECORDS))


def _apply_result(writer: ShardWriter, row: dict[str, Any], result: RefetchResult) -> dict[str, Any]:
    """Apply `result` to `row`. As in the published datasets, provenance and `is_truncated` stay unchanged."""
    outcome = "too_large" if result.size > writer.settings.limits.file_mb * 2**20 else result.outcome
    writer.counts[f"refetch_{outcome}"] += 1
    if outcome == FETCHED:
        writer.add_counts(pdf_bytes=result.size - row["size"])
        row |= {"digest": result.digest, "size": result.size, "reader": REFETCH_READER}
    return row | {"key": get_key(row["digest"]), "url": row["url"] or None}


def discard_taken_down(corpus: Corpus) -> None:
    """Delete the refetched PDFs that are on the takedown list, including those of removed sources.

    While other sources may be fetching with an earlier list, it is left to the purge that precedes each release.
    """
    if corpus.is_shared:
        return
    takedowns = load_takedowns(corpus)
    if takedowns.entries and corpus.storage.read_text(SCREENED_VERSION_FILE) != takedowns.version:
        RefetchStore(corpus.storage).delete_pdfs(
            takedowns.entries, lambda host, digest: bool(takedowns.find_entry("", f"https://{host}/", digest))
        )
        corpus.storage.write(SCREENED_VERSION_FILE, takedowns.version.encode())
