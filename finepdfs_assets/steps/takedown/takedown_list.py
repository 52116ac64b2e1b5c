"""The stored takedown list: the users' entries, and hashes (traces) of the documents that they matched.

It holds no text. The traces outlive the documents, so a copy at another address is recognised when it arrives.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from finepdfs_assets.corpus.control_files import TAKEDOWN_ENTRIES_FILE
from finepdfs_assets.corpus.fingerprint import compute_checksum, compute_fingerprint
from finepdfs_assets.corpus.schema import STRING
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.takedown.entries import compute_entry_keys, iter_document_keys

REASON = "taken_down"
UNTRACED = "untraced"
IMPORTED = "imported"
"""The `reader` of a trace of imported text, which no engine changes."""
PURGED_VERSION = "purged"
"""In a summary of `raw_pdfs`: the version of the list that was last applied without a build."""
TRACES_FILE = "takedown/traces.parquet"
RECOVERY_MESSAGE = (
    "documents that were taken down could return. Restore it, or replace the content of entries.json with {} and take "
    "its entries down again."
)
TRACES = pa.schema(
    [
        ("entry", STRING),
        ("digest", STRING),
        ("text_hash", STRING),
        ("dedup", STRING),  # the settings that made the buckets, as JSON
        ("buckets", pa.list_(pa.uint64())),
        ("reader", STRING),  # a fingerprint of the steps that extracted the text
    ]
)
Trace = dict[str, Any]


@dataclass(frozen=True)
class TakedownList:
    entries: dict[str, dict[str, str]] = field(default_factory=dict)
    """Entry -> its `date` and `reason`, and `UNTRACED` until the corpus has been searched for its documents."""
    traces: pa.Table = field(default_factory=TRACES.empty_table)
    version: str = ""

    def find_entry(self, document_id: str, url: str | None, digest: str | None = None) -> str | None:
        """Return the entry that covers an input by id, URL or digest, which are known before extraction."""
        if not self.entries:
            return None
        return min(self.find_entries_by_name(document_id, url), default=None) or self.entries_by_hash.get(digest)

    def find_entries_by_name(self, document_id: str, url: str | None) -> set[str]:
        """Return the entries that match `document_id` or `url`."""
        return {entry for key in iter_document_keys(document_id, url) for entry in self._entries_by_key.get(key, ())}

    def list_untraced_entries(self) -> list[str]:
        return [entry for entry, attributes in self.entries.items() if UNTRACED in attributes]

    def merge_traces(self, traces: Iterable[Trace]) -> TakedownList:
        """Return the list with those of `traces` that it lacks."""
        columns = [name for name in TRACES.names if name != "buckets"]
        known_keys = {tuple(row.values()) for row in self.traces.select(columns).to_pylist()}
        traces_by_key = {tuple(map(trace.get, columns)): trace for trace in traces}
        new_traces = pa.Table.from_pylist(
            [trace for key, trace in traces_by_key.items() if key not in known_keys], TRACES
        )
        return TakedownList(self.entries, pa.concat_tables([self.traces, new_traces]))

    def select_entries(self, entries: Iterable[str]) -> TakedownList:
        """Return the list with only `entries` and their traces."""
        selected = {entry: self.entries[entry] for entry in entries}
        return TakedownList(
            selected, self.traces.filter(pc.is_in(self.traces["entry"], pa.array(list(selected), STRING)))
        )

    @cached_property
    def entries_by_hash(self) -> dict[str | None, str]:
        """Map each digest and text hash to its entry."""
        entries = self.traces["entry"].to_pylist()
        columns = (self.traces[name].to_pylist() for name in ("digest", "text_hash"))
        return {value: entry for column in columns for value, entry in zip(column, entries, strict=True) if value}

    @cached_property
    def _entries_by_key(self) -> dict[str, list[str]]:
        entries_by_key: dict[str, list[str]] = {}
        for entry in self.entries:
            for key in compute_entry_keys(entry):
                entries_by_key.setdefault(key, []).append(entry)
        return entries_by_key


def load_takedowns(corpus: Corpus) -> TakedownList:
    if "takedowns" not in corpus.cache:
        corpus.cache["takedowns"] = _read_takedown_list(corpus)
    return corpus.cache["takedowns"]


def save_takedowns(corpus: Corpus, takedowns: TakedownList) -> None:
    """Write the traces, then the entries. A trace counts only while its entry is listed, so this commits both."""
    if not corpus.storage.get_entry(TAKEDOWN_ENTRIES_FILE):
        corpus.write_json(TAKEDOWN_ENTRIES_FILE, {})
    sink = pa.BufferOutputStream()
    pq.write_table(takedowns.traces, sink, write_page_checksum=True)
    corpus.storage.write(TRACES_FILE, memoryview(sink.getvalue()))
    corpus.write_json(TAKEDOWN_ENTRIES_FILE, takedowns.entries)
    corpus.cache.pop("takedowns", None)


def add_traces(corpus: Corpus, traces: list[Trace]) -> None:
    """Save `traces`. An entry that gains text hashes becomes `UNTRACED`, so the corpus is searched for its copies."""
    if traces:
        with corpus.exclude_other_partitions("traces"):
            corpus.cache.pop("takedowns", None)  # another source may have added traces
            _add_traces(corpus, traces)


def _add_traces(corpus: Corpus, traces: list[Trace]) -> None:
    takedowns = load_takedowns(corpus)
    entries = dict(takedowns.entries)
    known_hashes = set(
        zip(takedowns.traces["text_hash"].to_pylist(), takedowns.traces["dedup"].to_pylist(), strict=True)
    )
    for trace in traces:
        if trace.get("text_hash") and (trace["text_hash"], trace["dedup"]) not in known_hashes:
            entries[trace["entry"]] = entries[trace["entry"]] | {UNTRACED: "yes"}
    corpus.write_json(TAKEDOWN_ENTRIES_FILE, entries)  # first: a stored hash is never marked for a search again
    save_takedowns(corpus, TakedownList(entries, takedowns.traces).merge_traces(traces))


def is_list_applied(corpus: Corpus, source: str) -> bool:
    """Return whether `raw_pdfs` of `source` was built or purged with the list as it is now."""
    manifest = corpus.get_header(RAW_PDFS, source)
    versions = (manifest.summary.get("takedowns"), manifest.summary.get(PURGED_VERSION)) if manifest else ()
    return load_takedowns(corpus).version in versions


def _read_takedown_list(corpus: Corpus) -> TakedownList:
    entries = corpus.read_json(TAKEDOWN_ENTRIES_FILE, dict[str, dict[str, str]])
    if entries is None and corpus.storage.get_entry(TRACES_FILE):
        raise FinepdfsError(f"{corpus.storage.uri}/{TAKEDOWN_ENTRIES_FILE} is missing, so {RECOVERY_MESSAGE}")
    if not entries:
        return TakedownList()
    try:
        data = corpus.storage.read(TRACES_FILE)
        traces = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read()
        if "reader" not in traces.column_names:
            traces = traces.append_column("reader", pa.nulls(len(traces), STRING))
        traces = traces.cast(TRACES)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise FinepdfsError(
            f"{corpus.storage.uri}/{TRACES_FILE} is missing or damaged, so {RECOVERY_MESSAGE}"
        ) from error
    version = compute_fingerprint(
        sorted(entries), compute_checksum(data), *(entry for entry in entries if UNTRACED in entries[entry])
    )
    return replace(TakedownList(entries, traces).select_entries(entries), version=version)
