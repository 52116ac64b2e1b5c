"""Deletes the listed documents from the stored tables of the source steps, without running those steps.

No source, setting or model is read. A rewritten shard keeps its fingerprints and gets `retry`, so the next
build runs its task again and reuses the remaining rows. Work that was pending stays pending.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.manifest import WHOLE_CORPUS, Manifest, Shard, ShardFile
from finepdfs_assets.corpus.store import Corpus, get_partition_directory
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.lineage import matches_upstream_versions
from finepdfs_assets.steps.extract import TEXT_EXTRACTIONS
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.ingest.refetching import discard_taken_down
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.lid_shards import count_languages, describe_documents
from finepdfs_assets.steps.ocr import OCR_EXTRACTIONS
from finepdfs_assets.steps.release import DATASET_CARDS
from finepdfs_assets.steps.takedown.takedown_list import PURGED_VERSION, REASON, TakedownList, load_takedowns

PURGED_STEPS = (RAW_PDFS, TEXT_EXTRACTIONS, OCR_EXTRACTIONS, LID_SHARDS)
INPUT_TABLES = ("records", "texts")
DIGEST_TABLES = ("extractions", "outcomes")
IDENTITY_COLUMNS = ["uid", "id", "url", "digest"]


class _ShardRetainingCorpus(Corpus):
    """Commits a manifest without deleting the shards of an interrupted run, which may hold hours of OCR."""

    def delete_unreferenced_files(self, manifest: Manifest) -> None:
        """Leave the deletion of unreferenced files to `_purge_partition`."""


def purge_sources(context: BuildContext, sources: Iterable[str]) -> None:
    """Delete the listed documents from `sources`, and move their ledger rows to `raw_pdfs`."""
    corpus = context.corpus
    for source in sources:
        uids = _find_listed_uids(context, source)
        _delete_added_partitions(context, source, bool(uids))
        for step in reversed(PURGED_STEPS):  # `raw_pdfs` is last, so an interrupted purge finds `uids` again
            _purge_partition(context, step, source, uids)
    discard_taken_down(corpus)


def _delete_added_partitions(context: BuildContext, source: str, has_listed_rows: bool) -> None:
    """Delete the partitions of added steps that may hold listed text of `source`. The next build recreates them.

    The layout of their tables is unknown, so rows can't be removed. A stale partition may hold rows that `raw_pdfs`
    no longer has. Language steps are rebuilt by `apply_takedowns` instead.
    """
    corpus = context.corpus
    for scope, partition in ((PartitionScope.SOURCE, source), (PartitionScope.CORPUS, WHOLE_CORPUS)):
        for step in context.graph.list_steps(scope):
            is_added = step.name not in (*PURGED_STEPS, DATASET_CARDS) and step.stores_text
            if is_added and (has_listed_rows or not matches_upstream_versions(corpus, step.name, partition)):
                corpus.delete_partition(step.name, partition)


def _list_shards(corpus: Corpus, step: str, source: str) -> tuple[list[Shard], list[Shard]]:
    """Return the manifest's shards, and those that only an interrupted run committed."""
    manifest = corpus.get_manifest(step, source)
    committed = list(manifest.shards) if manifest else []
    fingerprints = {shard.fingerprint for shard in committed}
    return committed, [shard for shard in corpus.list_shards(step, source) if shard.fingerprint not in fingerprints]


def _find_listed_uids(context: BuildContext, source: str) -> frozenset[str]:
    shards = context.corpus.list_shards(RAW_PDFS, source)
    groups = [[file for file in shard.files if file.table in INPUT_TABLES] for shard in shards]
    calls = [partial(_read_listed_uids, context.corpus, files) for files in groups if files]
    return frozenset(uid for _, uids in context.pool.run_calls(calls) for uid in uids)


def _read_listed_uids(corpus: Corpus, files: list[ShardFile]) -> list[str]:
    takedowns = load_takedowns(corpus)
    rows = (row for file in files for row in corpus.read_table(file, IDENTITY_COLUMNS).to_pylist())
    return [row["uid"] for row in rows if takedowns.find_entry(row["id"], row["url"], row["digest"])]


def _purge_partition(context: BuildContext, step: str, source: str, uids: frozenset[str]) -> None:
    corpus, directory = context.corpus, get_partition_directory(step, source)
    committed, uncommitted = _list_shards(corpus, step, source)
    shards = [*committed, *uncommitted]
    open_writer = partial(ShardWriter, corpus, context.settings, step, source)
    for index, shard in context.pool.run_calls([partial(_purge_shard, open_writer, shard, uids) for shard in shards]):
        shards[index] = shard
    if manifest := corpus.get_manifest(step, source):
        updated = _update_manifest(manifest, tuple(shards[: len(committed)]), load_takedowns(corpus).version)
        if updated != manifest:
            _ShardRetainingCorpus(corpus.storage).commit_manifest(updated)
            corpus.invalidate_manifest(step, source)
    referenced_paths = {f"{directory}/manifest.json", *(file.path for shard in shards for file in shard.files)}
    referenced_paths |= {f"{directory}/{shard.fingerprint}.shard" for shard in shards[len(committed) :]}
    corpus.storage.delete(
        [entry.path for entry in corpus.storage.list_entries(directory) if entry.path not in referenced_paths]
    )


def _update_manifest(manifest: Manifest, shards: tuple[Shard, ...], list_version: str) -> Manifest:
    """Return `manifest` with `shards`. Only `lid_shards` gets a new version, so the source steps stay consistent."""
    updated = replace(manifest, shards=shards)
    if manifest.step == RAW_PDFS:
        return replace(updated, summary=manifest.summary | {PURGED_VERSION: list_version})
    if manifest.step == LID_SHARDS and shards != manifest.shards:
        version = compute_fingerprint(manifest.version, [(shard.files, shard.ledger) for shard in shards])
        return replace(updated, version=version, summary=manifest.summary | {"languages": count_languages(shards)})
    return updated


def _purge_shard(open_writer: partial[ShardWriter], shard: Shard, uids: frozenset[str]) -> Shard:
    """Return `shard` without the listed documents. A missing file stays referenced, for the next build to restore."""
    writer = open_writer()
    corpus = writer.corpus
    takedowns = load_takedowns(corpus)
    ledger_files = shard.get_files("ledger")
    is_changed = False
    for file in shard.files:
        if file.table in (*INPUT_TABLES, *DIGEST_TABLES, "documents") and corpus.storage.get_entry(file.path):
            is_changed |= _purge_file(writer, file, takedowns)
        elif file.table == "documents" and uids:  # its rows are unknown, so its languages must not stay released
            meta = {language: description | {"content": ""} for language, description in file.meta.items()}
            writer.files.append(replace(file, meta=meta))
            is_changed = True
        elif file.table != "ledger":
            writer.files.append(file)
    for file in ledger_files:
        if not corpus.storage.get_entry(file.path):
            writer.files.append(file)
            continue
        for row in corpus.read_table(file).to_pylist():
            if row["uid"] in uids and writer.step != RAW_PDFS:
                is_changed = True
            else:
                writer.record_exclusion(row, row["outcome"], row["reason"], row["detail"])
    if not is_changed:
        return shard
    writer.add_counts(**shard.counts)
    # A scan of imported text cannot run without its source. It runs again once the rows are unlisted.
    writer.retry = shard.retry or not shard.get_files("texts")
    return writer.commit_shard(shard.name, shard.fingerprint, shard.config_fingerprint, shard.result)


def _purge_file(writer: ShardWriter, file: ShardFile, takedowns: TakedownList) -> bool:
    """Add `file` to `writer` without the listed rows, and return whether it had any."""
    corpus = writer.corpus
    rows = corpus.read_table(file, ["digest"] if file.table in DIGEST_TABLES else IDENTITY_COLUMNS).to_pylist()
    entries = [takedowns.find_entry(row.get("id", ""), row.get("url"), row["digest"]) for row in rows]
    listed_rows = [(row, entry) for row, entry in zip(rows, entries, strict=True) if entry]
    if not listed_rows:
        writer.files.append(file)
    elif file.table == "documents":
        _purge_documents(writer, file, pa.array([row["uid"] for row, _ in listed_rows]))
    else:
        remaining = corpus.read_table(file).filter(pa.array([entry is None for entry in entries]))
        if remaining or file.table != "texts":
            writer.write_table(file.table, remaining, file.key_range, meta=file.meta)
        if file.table in INPUT_TABLES:
            writer.add_counts(documents=-len(listed_rows))
            for row, entry in listed_rows:
                writer.record_exclusion(row, "dropped", REASON, entry)
    return bool(listed_rows)


def _purge_documents(writer: ShardWriter, file: ShardFile, uids: pa.Array) -> None:
    """Rewrite a file of `lid_shards`. A language that loses no row keeps its content hash, and is not rebuilt."""
    groups: list[pa.Table] = []
    meta = {}
    removed_counts = Counter[str]()
    for language, description in file.meta.items():
        table = writer.corpus.read_table(file, row_group=description["row_group"])
        is_listed = pc.is_in(table["uid"], uids)
        for row in table.filter(is_listed).to_pylist():
            removed_counts.update(documents=1, pages=len(row["page_ends"]))
            removed_counts.update(characters=row["characters"], missing_pages=row["missing_pages"])
        if remaining := table.filter(pc.invert(is_listed)):
            if len(remaining) < len(table):
                description = describe_documents(remaining)
            meta[language] = description | {"row_group": len(groups)}
            groups.append(remaining)
    writer.add_counts(**{name: -count for name, count in removed_counts.items()})
    if groups:
        writer.write_table("documents", groups, file.key_range, meta=meta)
