"""Selects the representative of each cluster, and applies the selection to every shard."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.schema import INT, STRING
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.task import define_task
from finepdfs_assets.stages.dedup.clusters import DocumentIndices, assign_representatives
from finepdfs_assets.stages.dedup.ranking import RANKING_SORT_KEYS
from finepdfs_assets.steps.dedup.join import CandidateBatch
from finepdfs_assets.steps.dedup.lookup import look_up_rows

ASSIGNMENTS = pa.schema([("uid", STRING), ("kept_uid", STRING), ("kept_id", STRING), ("copies", INT)])
REPRESENTATIVES = pa.schema([("uid", STRING), ("copies", INT)])
"""`copies` includes the representative."""


@define_task("elect")
def select_transitive_representatives(
    writer: ShardWriter, members: list[ShardFile], batches: list[CandidateBatch], task_index: int, task_count: int
) -> dict[str, int]:
    """Keep the best-ranked document of each connected component."""
    import polars as pl

    table = _read_ranked_members(writer, members, batches, task_index, task_count)
    first_rows = pl.DataFrame(table.select(["cluster"])).with_row_index().select(pl.col("index").min().over("cluster"))
    return _write_assignments(writer, table, first_rows["index"].to_numpy(), batches)


@define_task("select_direct_representatives")
def select_direct_representatives(
    writer: ShardWriter, members: list[ShardFile], batches: list[CandidateBatch], task_index: int, task_count: int
) -> dict[str, int]:
    """Keep each document that shares no bucket with a better-ranked kept document."""
    table = _read_ranked_members(writer, members, batches, task_index, task_count, ["buckets"])
    buckets = pc.list_flatten(table["buckets"]).to_numpy().reshape(len(table), writer.settings.dedup.bands)
    return _write_assignments(writer, table, assign_representatives(buckets), batches)


def _read_ranked_members(
    writer: ShardWriter,
    members: list[ShardFile],
    batches: list[CandidateBatch],
    task_index: int,
    task_count: int,
    extra_columns: Sequence[str] = (),
) -> pa.Table:
    """Read the members of this task's connected components, sorted by component and then by `RANKING_SORT_KEYS`."""
    columns = [*(name for name, _ in RANKING_SORT_KEYS), *extra_columns]
    parts = []
    for batch_index, (file, batch) in enumerate(zip(members, batches, strict=True)):
        rows, clusters = (column.to_numpy() for column in writer.corpus.read_table(file).columns)
        is_selected = clusters % task_count == task_index
        ranking = pa.concat_tables(writer.corpus.read_table(candidates, columns) for candidates in batch.files)
        part = ranking.take(rows[is_selected]).append_column("cluster", pa.array(clusters[is_selected]))
        parts.append(part.append_column("batch", pa.array(np.full(len(part), batch_index))))
    return pa.concat_tables(parts).sort_by([("cluster", "ascending"), *RANKING_SORT_KEYS])


def _write_assignments(
    writer: ShardWriter, table: pa.Table, representatives: DocumentIndices, batches: list[CandidateBatch]
) -> dict[str, int]:
    """Write one `verdicts` file per batch. `representatives` is the row index of the kept document for each row."""
    import polars as pl

    assignments = (
        pl.DataFrame(table.select(["uid", "id", "batch"]))
        .with_columns(kept_row=pl.Series(representatives))
        .with_columns(
            kept_uid=pl.col("uid").gather("kept_row"),
            kept_id=pl.col("id").gather("kept_row"),
            copies=pl.len().over("kept_row"),
        )
    )
    for (batch_index,), rows in sorted(assignments.partition_by("batch", as_dict=True).items()):
        writer.write_table(
            "verdicts", rows.select(ASSIGNMENTS.names).to_arrow().cast(ASSIGNMENTS), batches[batch_index].key_range
        )
    sizes = assignments["kept_row"].unique_counts().to_numpy()
    return {"clusters": int((sizes > 1).sum()), "largest": int(sizes.max(initial=1))}


@define_task("settle")
def apply_assignments(
    writer: ShardWriter, candidates: ShardFile, assignment_files: tuple[ShardFile, ...], reason: str | None
) -> None:
    """Write the shard's kept documents as `survivors`, and a ledger row with `reason` for each other document."""
    documents = writer.corpus.read_table(candidates, ["uid", "id", "url"])
    assignments = look_up_rows(documents.select(["uid"]), writer.corpus.read_tables(assignment_files, ASSIGNMENTS))
    is_dropped = pc.not_equal(assignments["kept_uid"], documents["uid"]).fill_null(False)
    dropped_rows, dropped_assignments = (table.filter(is_dropped).to_pylist() for table in (documents, assignments))
    for row, assignment in zip(dropped_rows, dropped_assignments, strict=True):
        kept = {"uid": assignment["kept_uid"], "id": assignment["kept_id"]}
        if reason:
            writer.record_exclusion(row, "dropped", reason, kept=kept)
    copy_counts = pa.table([documents["uid"], assignments["copies"].fill_null(1)], schema=REPRESENTATIVES)
    representatives = copy_counts.filter(pc.invert(is_dropped))
    writer.write_table("survivors", representatives, candidates.key_range)
    writer.add_counts(documents=len(representatives))
