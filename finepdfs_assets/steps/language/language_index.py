"""The fan-in from source partitions to language partitions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.assets import (
    ColumnLineage,
    Metadata,
    plot_largest_counts,
)
from finepdfs_assets.pipeline.checks.results import list_blocking_checks
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.steps.annotate.optional_partitions import delete_unused_partitions
from finepdfs_assets.steps.language import LANGUAGE_INDEX, LID_SHARDS
from finepdfs_assets.steps.language.index import get_languages
from finepdfs_assets.steps.language.slices import SLICES


class LanguageIndex(Step):
    name = LANGUAGE_INDEX
    description = (
        "Where each language's documents are, across all sources that passed their checks. "
        "A language is rebuilt only when its entry here changes."
    )
    scope = PartitionScope.CORPUS
    deps = (LID_SHARDS,)
    schema = SLICES
    column_lineage = ColumnLineage(
        derived_from={"language": ((LID_SHARDS, "language"),), "content": ((LID_SHARDS, "text"),)}
    )
    progress_label = "Indexing"
    stores_text = False
    job_name = "index_languages"
    job_description = "Indexes the documents of every source by language."
    is_language_index = True

    def get_state(self, context: BuildContext, partition: str) -> list[str]:
        return [
            source
            for source in context.corpus.get_sources()
            if not list_blocking_checks(context.corpus, context.graph, PartitionScope.SOURCE, source)
        ]

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        headers = {source: build.corpus.get_header(LID_SHARDS, source) for source in build.state}
        versions = {source: header.version for source, header in headers.items() if header}
        [shard] = build.run_tasks([Task("index", write_index, versions)], in_process=True)
        for language in get_languages(build.corpus).keys() - shard.result.keys():
            for step in build.context.graph.list_names(PartitionScope.LANGUAGE):
                build.corpus.delete_partition(step, language)
            delete_unused_partitions(build.corpus, language)
        return {"languages": shard.result, "sources": list(versions)}

    def list_upstream_keys(self, context: BuildContext) -> list[str]:
        """Leave out the sources that are not built, so that adding one does not make the index stale."""
        corpus = context.corpus
        return [f"{LID_SHARDS}/{source}" for source in corpus.get_sources() if corpus.get_header(LID_SHARDS, source)]

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        counts = {language: entry["documents"] for language, entry in manifest.summary["languages"].items()}
        return {"sources": len(manifest.summary["sources"]), "languages": plot_largest_counts(counts)}


@define_task("write_index")
def write_index(writer: ShardWriter, source_versions: dict[str, str]) -> dict[str, dict[str, Any]]:
    """Write `slices` with one row group per language, and return each language's index entry."""
    tables_by_language = defaultdict(list)
    for source in source_versions:
        for language, table in _iter_source_slices(writer.corpus, source):
            tables_by_language[language].append(table)
    index: dict[str, dict[str, Any]] = {}

    def iter_row_groups() -> Iterator[pa.Table]:
        for language in sorted(tables_by_language):
            group = pa.concat_tables(table.cast(SLICES) for table in tables_by_language[language])
            group = group.sort_by([("low", "ascending"), ("content", "ascending")])
            columns = group.select(["content", "low", "high", "documents", "bytes"]).to_pydict()
            index[language] = {
                "version": compute_fingerprint(
                    list(zip(columns["content"], columns["low"], columns["high"], strict=True))
                ),
                "documents": sum(columns["documents"]),
                "bytes": sum(columns["bytes"]),
                "row_group": len(index),
            }
            writer.add_counts(documents=index[language]["documents"])
            yield group

    writer.write_table("slices", iter_row_groups() if tables_by_language else SLICES.empty_table())
    return index


def _iter_source_slices(corpus: Corpus, source: str) -> Iterator[tuple[str, pa.Table]]:
    """Yield each language's rows. Repeated strings are dictionary-encoded: a hundred crawls give millions of rows."""
    manifest = corpus.get_manifest(LID_SHARDS, source)
    rows_by_language = defaultdict(list)
    for file in manifest.get_files("documents") if manifest else ():
        location = {"source": source, "path": file.path, "checksum": file.checksum, "size": file.size}
        location |= {"low": file.key_range.low, "high": file.key_range.high}
        for language, statistics in file.meta.items():
            rows_by_language[language].append(location | statistics | {"language": language})
    table, offset = pa.Table.from_pylist([row for rows in rows_by_language.values() for row in rows], SLICES), 0
    for name in ("language", "source", "path", "checksum"):
        table = table.set_column(SLICES.get_field_index(name), name, table[name].dictionary_encode())
    for language, rows in rows_by_language.items():
        yield language, table.slice(offset, len(rows))
        offset += len(rows)
