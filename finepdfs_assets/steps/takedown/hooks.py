"""Functions with which the steps enforce the takedown list.

`raw_pdfs` withholds the listed inputs, so no later step stores them. `lid_shards` drops copies that match only by text.
Both add their matches to the traces, which makes `raw_pdfs` stale: its next run removes the copies from the steps in
between.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.manifest import Shard
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import MAX_DETAIL_CHARACTERS, ShardWriter
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.steps.takedown.matcher import TakedownMatcher, hash_text
from finepdfs_assets.steps.takedown.takedown_list import IMPORTED, REASON, TRACES, Trace, add_traces, load_takedowns

IDENTITY_COLUMNS = ["uid", "id", "url", "digest"]


def withhold_inputs(writer: ShardWriter, inputs: pa.Table) -> pa.Table:
    """Return the `inputs` that the list does not cover, and write a ledger row for each of the others."""
    takedowns = load_takedowns(writer.corpus)
    if not takedowns.entries:
        return inputs
    is_allowed, traces = [], []
    for row in inputs.select(IDENTITY_COLUMNS).to_pylist():
        if entry := takedowns.find_entry(row["id"], row["url"], row["digest"]):
            writer.record_exclusion(row, "dropped", REASON, entry)
            if row["digest"] not in takedowns.entries_by_hash:
                traces.append({"entry": entry, "digest": row["digest"]})
        is_allowed.append(entry is None)
    _write_traces(writer, traces)
    return inputs.filter(pa.array(is_allowed, pa.bool_()))


def has_unlisted_rows(corpus: Corpus, shard: Shard) -> bool:
    """Return whether `shard` withholds a row for an entry that is no longer listed."""
    files = shard.get_files("ledger") if REASON in shard.ledger.get("dropped", {}) else []
    rows = (row for file in files for row in corpus.read_table(file, ["reason", "detail"]).to_pylist())
    details = {entry[:MAX_DETAIL_CHARACTERS] for entry in load_takedowns(corpus).entries} if files else set()
    return any(row["reason"] == REASON and row["detail"] not in details for row in rows)


def withhold_texts(build: PartitionBuild) -> None:
    """Replace each shard of imported text with one without the covered rows. The source is not read."""
    takedowns, shards = load_takedowns(build.corpus), list(build.shards)
    indices = [
        index for index, shard in enumerate(shards) if shard.get_files("texts") and shard.result != takedowns.version
    ]
    if takedowns.entries:
        filtered_shards = build.run_tasks(
            [Task(shards[index].name, _filter_scan, shards[index], takedowns.version) for index in indices]
        )
        for index, shard in zip(indices, filtered_shards, strict=True):
            shards[index] = replace(shard, fingerprint=shards[index].fingerprint)
        build.shards = shards


@define_task("_filter_scan")
def _filter_scan(writer: ShardWriter, scan: Shard, version: str) -> str:
    writer.add_counts(**scan.counts)
    writer.retry = scan.retry
    for file in scan.files:
        if file.table == "ledger":
            for row in writer.corpus.read_table(file).to_pylist():
                writer.record_exclusion(row, row["outcome"], row["reason"], row["detail"])
        elif (
            file.table != "texts"
            or len(allowed_rows := withhold_inputs(writer, writer.corpus.read_table(file, IDENTITY_COLUMNS)))
            == file.row_count
        ):
            writer.files.append(file)
        else:
            writer.add_counts(documents=len(allowed_rows) - file.row_count)
            texts = writer.corpus.read_table(file)
            is_allowed = pc.is_in(texts["uid"], allowed_rows["uid"])
            _trace_texts(writer, texts.filter(pc.invert(is_allowed)))
            if allowed_rows:
                writer.write_table("texts", texts.filter(is_allowed), file.key_range, meta=file.meta)
    return version


def _trace_texts(writer: ShardWriter, texts: pa.Table) -> None:
    """Write a trace of each withheld row in `texts`, by which its copies are recognised."""
    takedowns = load_takedowns(writer.corpus)
    traces = [
        {"entry": takedowns.find_entry(row["id"], row["url"], row["digest"]), "digest": row["digest"]}
        | hash_text(row["text"], writer.settings.dedup)
        | {"reader": IMPORTED}
        for row in texts.select([*IDENTITY_COLUMNS, "text"]).to_pylist()
    ]
    _write_traces(writer, traces)


def exclude_copy(writer: ShardWriter, matcher: TakedownMatcher | None, document: Mapping[str, Any]) -> bool:
    """Return whether `document` is a copy of a taken-down document, and write its ledger row if so."""
    if matcher is None or not (trace := matcher.match_document(document)):
        return False
    writer.record_exclusion(document, "dropped", REASON, trace["entry"])
    writer.retry = True  # the list isn't in the shard's fingerprint
    _write_traces(writer, [trace])
    return True


def create_takedown_matcher(build: PartitionBuild) -> TakedownMatcher | None:
    """Return a matcher, or None if the list has no traces."""
    takedowns = load_takedowns(build.corpus)
    return TakedownMatcher(takedowns, build.settings.dedup) if takedowns.traces else None


def merge_shard_traces(corpus: Corpus, shards: Iterable[Shard]) -> None:
    """Add the new traces of `shards` to the takedown list."""
    takedowns = load_takedowns(corpus)
    traces = (
        row for shard in shards for file in shard.get_files("traces") for row in corpus.read_table(file).to_pylist()
    )
    new_traces = [
        trace
        for trace in traces
        if trace["entry"] in takedowns.entries
        and any(value and value not in takedowns.entries_by_hash for value in (trace["digest"], trace["text_hash"]))
    ]
    add_traces(corpus, sorted(new_traces, key=lambda trace: trace["digest"]))


def _write_traces(writer: ShardWriter, traces: list[Trace]) -> None:
    if traces:
        writer.write_table("traces", pa.Table.from_pylist(traces, TRACES))
