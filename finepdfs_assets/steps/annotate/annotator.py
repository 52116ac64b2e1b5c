"""Calls one annotator on each shard, and stores the columns that it returns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.file_index import FileIndex
from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.schema import PUBLISHED, STRING
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.assets import ColumnLineage, Metadata, TextBlock
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.functions import FunctionReference
from finepdfs_assets.stages.annotate.columns import select_new_columns, unify_schemas
from finepdfs_assets.stages.annotate.loading import open_function
from finepdfs_assets.stages.annotate.source import FunctionCode, read_function_code
from finepdfs_assets.stages.release.privacy.redact import redact_text
from finepdfs_assets.steps.annotate import ROW_FEATURES
from finepdfs_assets.steps.annotate.annotations import KEYS, decode_schema, encode_schema
from finepdfs_assets.steps.annotate.optional_partitions import register_partition
from finepdfs_assets.steps.annotate.row_features import FEATURES, read_candidate_rows
from finepdfs_assets.steps.dedup.lookup import take_rows
from finepdfs_assets.steps.language import LID_SHARDS
from finepdfs_assets.steps.language.slices import LanguageShard, list_language_shards
from finepdfs_assets.steps.release.rows import CANDIDATE_ROWS


class Annotator(Step):
    scope = PartitionScope.LANGUAGE
    deps = (ROW_FEATURES,)
    schema = KEYS
    column_lineage = ColumnLineage((ROW_FEATURES,), {"input_hash": ((LID_SHARDS, "text"),)})

    def __init__(self, name: str, function: str) -> None:
        self.name = name
        self.reference = FunctionReference.parse(function)
        self.description = f"The columns that `{self.reference.module}:{self.reference.function}` adds."
        self.progress_label = f"Annotating: {name}"

    def resolve_models(self, settings: Settings, partition: str | None) -> dict[str, str]:
        if partition is None:
            with name_annotator(self.name), open_function(read_function_code(self.reference)):
                pass
        return {}

    def get_state(self, context: BuildContext, partition: str) -> str | None:
        """Return the identity of the code, or the stored one if the code is gone: a takedown needs only stored rows."""
        if code := self._find_code(context.corpus):
            return code.identity
        manifest = context.corpus.get_manifest(self.name, partition)
        return manifest.summary["identity"] if manifest else None

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        register_partition(build)
        features = FileIndex(build.get_upstream(ROW_FEATURES).get_files("features"))
        cached_files, code = build.find_reusable_files("annotations"), self._find_code(build.corpus)
        tasks = [
            Task(
                shard.key_range.name,
                annotate_shard,
                shard,
                features[shard.key_range],
                build.state,
                code=code,
                cached_files=[file for file in cached_files[shard.key_range] if file.meta["identity"] == build.state],
            ).set_weight(shard.byte_count)
            for shard in list_language_shards(build.corpus, build.partition)
        ]
        with name_annotator(self.name):
            schema = unify_schemas([decode_schema(shard.result) for shard in build.run_tasks(tasks) if shard.result])
        return {"identity": build.state, "schema": encode_schema(schema)}

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        columns = [f"{field.name}: {field.type}" for field in decode_schema(manifest.summary["schema"])]
        return {"columns": TextBlock(columns), "source code hash": manifest.summary["identity"] or ""}

    def _find_code(self, corpus: Corpus) -> FunctionCode | None:
        """Read the code once for each build."""
        if self.reference not in corpus.cache:
            try:
                corpus.cache[self.reference] = read_function_code(self.reference)
            except FinepdfsError:
                return None
        return corpus.cache[self.reference]


def list_annotation_fields(graph: Graph[Step], manifests: Iterable[Manifest]) -> list[tuple[str, pa.Field]]:
    """Return each annotator's name and columns. Raise `FinepdfsError` if they differ between languages."""
    schemas: dict[str, list[pa.Schema]] = {step.name: [] for step in graph.list_steps() if isinstance(step, Annotator)}
    for manifest in manifests:
        if manifest.step in schemas and manifest.document_count:
            schemas[manifest.step].append(decode_schema(manifest.summary["schema"]))
    fields = []
    for name, language_schemas in schemas.items():
        with name_annotator(name):
            fields += [(name, field) for field in unify_schemas(language_schemas)]
    return fields


@contextmanager
def name_annotator(name: str) -> Iterator[None]:
    """Prefix an error with the annotator's setting. A user's exception may quote a document, so it is redacted."""
    try:
        yield
    except FinepdfsError as error:
        if type(error) is not FinepdfsError or str(error).startswith("annotators."):
            raise
        raise FinepdfsError(f"annotators.{name}: {redact_text(str(error))}") from None


@define_task("annotate_shard")
def annotate_shard(
    writer: ShardWriter,
    shard: LanguageShard,
    feature_files: Sequence[ShardFile],
    identity: str | None,
    code: FunctionCode | None,
    cached_files: Sequence[ShardFile],
) -> str | None:
    """Write `annotations`, and return their schema. The function gets only the rows that no cached file has."""
    if not (features := writer.corpus.read_tables(feature_files, FEATURES)):
        return None
    rows = read_candidate_rows(writer.corpus, shard, features, CANDIDATE_ROWS.names)
    hashes = pa.array((compute_fingerprint(row) for b in rows.to_batches(64) for row in b.to_pylist()), STRING)
    tables = [writer.corpus.read_table(file).drop_columns("uid") for file in cached_files]
    cached_hashes = pa.chunked_array([chunk for table in tables for chunk in table["input_hash"].chunks], STRING)
    is_new = pc.invert(pc.is_in(hashes, cached_hashes))
    if new_rows := rows.filter(is_new):
        tables.append(_call_annotator(code, new_rows).append_column("input_hash", hashes.filter(is_new)))
    schema = unify_schemas([table.schema for table in tables])
    table = take_rows(pa.concat_tables(t.select(schema.names).cast(schema) for t in tables), hashes, "input_hash")
    writer.write_table(
        "annotations", table.append_column("uid", features["uid"]), shard.key_range, meta={"identity": identity}
    )
    writer.add_counts(documents=len(rows), annotated=len(new_rows))
    return encode_schema(table.drop_columns("input_hash").schema)


def _call_annotator(code: FunctionCode | None, rows: pa.Table) -> pa.Table:
    import polars as pl

    if code is None:
        raise FinepdfsError("Its module is missing or invalid.")
    frame = pl.DataFrame(rows)
    with open_function(code) as function:
        result = function(frame.clone())
    return select_new_columns(result, frame, {*PUBLISHED.names, *KEYS.names})
