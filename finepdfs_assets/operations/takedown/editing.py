"""Edits the takedown list. The caller holds the corpus's lock, and calls `apply_takedowns` afterwards."""

import os
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import PurePath

from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.manifest import WHOLE_CORPUS
from finepdfs_assets.corpus.reports import REPORT_FILES
from finepdfs_assets.corpus.schema import LEDGER
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.takedown.built_settings import load_current_settings
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.stages.ingest.archives.scanning import find_pdf_digests
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.language import LANGUAGE_INDEX
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.release import DATASET_CARDS
from finepdfs_assets.steps.takedown.new_entries import trace_new_entries
from finepdfs_assets.steps.takedown.search import TakedownMatch, search_corpus
from finepdfs_assets.steps.takedown.takedown_list import (
    PURGED_VERSION,
    REASON,
    UNTRACED,
    TakedownList,
    is_list_applied,
    load_takedowns,
    save_takedowns,
)


def take_down(
    context: BuildContext, entries: Sequence[str], reason: str = "", dry_run: bool = False
) -> list[TakedownMatch]:
    """Add `entries` to the list, unless `dry_run`, and return every stored document that they cover."""
    corpus, takedowns = context.corpus, load_takedowns(context.corpus)
    attributes = {"date": f"{datetime.now(UTC):%Y-%m-%d}", "reason": reason}
    new_entries = {entry: takedowns.entries.get(entry, attributes) | {UNTRACED: "yes"} for entry in entries}
    file_traces = [{"entry": entry, "digest": digest} for entry in entries for digest in _find_digests(corpus, entry)]
    if dry_run:
        return search_corpus(context, TakedownList(new_entries).merge_traces(file_traces))
    corpus.storage.delete(REPORT_FILES)
    save_takedowns(corpus, TakedownList(takedowns.entries | new_entries, takedowns.traces).merge_traces(file_traces))
    return trace_new_entries(context)


def is_applied(corpus: Corpus, graph: Graph[Step] = GRAPH) -> bool:
    """Return whether the current list has been applied to every source and to the release."""
    for source in corpus.get_sources():
        steps = [step for step in graph.list_names(PartitionScope.SOURCE) if corpus.get_manifest(step, source)]
        raw_manifest = corpus.get_manifest(RAW_PDFS, source)
        is_purged = (
            raw_manifest is not None and raw_manifest.summary.get(PURGED_VERSION) == load_takedowns(corpus).version
        )
        is_built = is_list_applied(corpus, source) and all(
            matches_upstream_versions(corpus, step, source) for step in steps
        )
        if steps and not (is_purged or is_built):
            return False
    partitions = [
        (step, language)
        for language in get_languages(corpus)
        for step in (step.name for step in graph.list_steps(PartitionScope.LANGUAGE) if step.stores_text)
    ]
    partitions += [(step, WHOLE_CORPUS) for step in (LANGUAGE_INDEX, DATASET_CARDS)]
    return all(
        matches_upstream_versions(corpus, *partition) for partition in partitions if corpus.get_manifest(*partition)
    )


def remove_entries(corpus: Corpus, entries: Sequence[str]) -> None:
    """Remove `entries` from the list. Their documents can then return from the sources that still have them."""
    takedowns = load_takedowns(corpus)
    if unknown_entries := [entry for entry in entries if entry not in takedowns.entries]:
        raise FinepdfsError(f"{unknown_entries[0]} is not on the list, which `finepdfs takedown` shows.")
    save_takedowns(corpus, takedowns.select_entries(entry for entry in takedowns.entries if entry not in entries))


def count_withheld_inputs(corpus: Corpus) -> Counter[str]:
    """Return entry -> number of inputs that it withholds, alone or together with another entry."""
    takedowns, counts = load_takedowns(corpus), Counter[str]()
    for source in corpus.get_sources():
        for row in read_withheld_rows(corpus, source):
            counts.update({row["detail"], *takedowns.find_entries_by_name(row["id"], row["url"])})
    return counts


def read_withheld_rows(corpus: Corpus, source: str) -> list[dict[str, str]]:
    """Return the ledger rows of the inputs of `source` that the list withholds. `detail` is the entry."""
    manifest = corpus.get_manifest(RAW_PDFS, source)
    shards = [shard for shard in (manifest.shards if manifest else ()) if REASON in shard.ledger.get("dropped", {})]
    ledger = corpus.read_tables((file for shard in shards for file in shard.get_files("ledger")), LEDGER)
    return [row for row in ledger.to_pylist() if row["reason"] == REASON]


def _find_digests(corpus: Corpus, entry: str) -> list[str]:
    """Return the digests of the PDFs that `entry` names: a local or S3 file, an archive, or an archive member."""
    limit_mb = load_current_settings(corpus).limits.file_mb
    if "://" not in entry:
        is_on_disk = any(map(os.path.isfile, (PurePath(entry), *PurePath(entry).parents)))
        return find_pdf_digests(open_storage("."), entry, limit_mb) if is_on_disk else []
    for source in corpus.get_sources().values():
        path = entry.removeprefix(f"{source.location}/")
        if path != entry and (digests := find_pdf_digests(open_storage(source.location), path, limit_mb)):
            return digests
    return []
