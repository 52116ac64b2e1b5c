"""The dynamic partitions: one for each source and for each language of the corpus."""

import dagster as dg

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations import intake
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.stages.ingest.crawl import is_crawl
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.language.index import get_languages

PARTITION_SET_NAMES = {PartitionScope.SOURCE: "finepdfs_source", PartitionScope.LANGUAGE: "finepdfs_language"}
PARTITIONS = {scope: dg.DynamicPartitionsDefinition(name=name) for scope, name in PARTITION_SET_NAMES.items()}


def get_partition_key(scope: PartitionScope, partition: str) -> str | None:
    """Return None for an unpartitioned asset."""
    return partition if scope in PARTITIONS else None


def find_materialization(
    instance: dg.DagsterInstance, asset_name: str, partition_key: str | None = None
) -> dg.EventLogRecord | None:
    """Return the latest materialization of `partition_key`, or of any partition."""
    records_filter = dg.AssetRecordsFilter(dg.AssetKey(asset_name), [partition_key] if partition_key else None)
    return next(iter(instance.fetch_materializations(records_filter, limit=1).records), None)


def sync_partitions(instance: dg.DagsterInstance, corpus: Corpus) -> None:
    """Add and delete partitions in `instance` so that they match the sources and languages of `corpus`."""
    for scope, expected_keys in (
        (PartitionScope.SOURCE, corpus.get_sources()),
        (PartitionScope.LANGUAGE, get_languages(corpus)),
    ):
        set_name = PARTITION_SET_NAMES[scope]
        existing_keys = set(instance.get_dynamic_partitions(set_name))
        if new_keys := [key for key in expected_keys if key not in existing_keys]:
            instance.add_dynamic_partitions(set_name, new_keys)
        for key in existing_keys - expected_keys.keys():
            if not _is_unmaterialized_crawl(instance, key):
                instance.delete_dynamic_partition(set_name, key)


def register_crawl_source(context: BuildContext, partition: str) -> None:
    """Add `partition` as a source if it is a crawl id that was entered in the UI's partition picker."""
    if partition in context.corpus.get_sources():
        return
    if not is_crawl(partition):
        raise FinepdfsError(
            f"This corpus has no source {partition}. Add a directory or a prefix with the job add_sources."
        )
    intake.add_sources(context.corpus, [partition], context.progress)


def _is_unmaterialized_crawl(instance: dg.DagsterInstance, key: str) -> bool:
    return is_crawl(key) and not find_materialization(instance, RAW_PDFS, key)
