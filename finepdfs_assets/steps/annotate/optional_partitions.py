"""Deletes the partitions of steps that the settings no longer name. No takedown would reach their text otherwise."""

from collections.abc import Collection

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.pipeline.partition_build import PartitionBuild

MARKER_DIRECTORY = "stages/.optional"


def register_partition(build: PartitionBuild) -> None:
    """Record that the partition exists, before any of its files does."""
    build.corpus.storage.write(f"{MARKER_DIRECTORY}/{build.partition}/{build.step_name}", b"")


def delete_unused_partitions(corpus: Corpus, partition: str, used_steps: Collection[str] = ()) -> None:
    for entry in list(corpus.storage.list_entries(f"{MARKER_DIRECTORY}/{partition}")):
        if (step := entry.path.rpartition("/")[2]).isidentifier() and step not in used_steps:
            corpus.delete_partition(step, partition)
            corpus.storage.delete([entry.path])
