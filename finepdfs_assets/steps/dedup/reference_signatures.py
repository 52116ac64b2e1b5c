"""Indexes the buckets of the reference corpora. It stores their ids and hashes, and none of their text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, replace
from itertools import batched
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa

from finepdfs_assets.corpus.fingerprint import compute_fingerprint, compute_text_hash
from finepdfs_assets.corpus.keys import ALL_KEYS
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.schema import STRING
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.dedup.minhash import MinHasher
from finepdfs_assets.stages.dedup.reference_files import list_reference_files, read_reference_texts
from finepdfs_assets.stages.dedup.words import Hashes
from finepdfs_assets.stages.release.privacy.redact import to_public_id
from finepdfs_assets.steps.annotate.optional_partitions import register_partition
from finepdfs_assets.steps.dedup import REFERENCE_SIGNATURES, SIGNATURE_VERSION
from finepdfs_assets.steps.dedup.join import BUCKETS, scatter_buckets
from finepdfs_assets.steps.dedup.rounds import group_into_batches, run_round

SIGNATURES = pa.schema([("id", STRING), ("buckets", BUCKETS)])
EXACT_BIT = np.uint64(1 << 63)
"""Set in the bucket of a whole text, and clear in those of MinHash bands."""
TEXTS_PER_BATCH = 32
DOCUMENTS_PER_FILE = 20_000
BUCKETS_PER_ROW_GROUP = 16_384  # a small language reads only the row groups that can hold its buckets


class ReferenceSignatures(Step):
    name = REFERENCE_SIGNATURES
    description = "The hashes and ids of the documents in `dedup.reference`. None of their text is stored."
    scope = PartitionScope.CORPUS
    version = SIGNATURE_VERSION
    schema = SIGNATURES
    progress_label = "Hashing the reference"
    stores_text = False
    job_name = "index_reference"
    job_description = "Hashes the new and changed files of `dedup.reference`."

    def __init__(self, locations: Sequence[str]) -> None:
        self.locations = locations

    def select_settings(self, settings: Settings, partition: str) -> Any:
        return settings.dedup

    def get_state(self, context: BuildContext, partition: str) -> dict[str, list[Any]]:
        return list_references(context.corpus, self.locations, context.progress)

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        register_partition(build)
        cached_files = defaultdict(list)
        for file in build.find_reusable_files("signatures")[ALL_KEYS]:
            cached_files[file.meta["name"], file.meta["size"]].append(file)
        signatures: list[ShardFile] = []
        for location, (root, entries) in build.state.items():
            tasks = [
                Task(
                    f"sign-{compute_fingerprint(location, path)}",
                    sign_reference_file,
                    path,
                    version,
                    root=root,
                    cached_files=cached_files[_get_name(path), size],
                ).set_weight(size + 1)
                for path, size, version in entries
            ]
            shards = build.run_cpu_tasks(tasks)
            if not (files := [file for shard in shards for file in shard.files]):
                raise FinepdfsError(f"dedup.reference: no row in {location} has a `text`. Is it JSON Lines or Parquet?")
            if skipped := [path for (path, *_), shard in zip(entries, shards, strict=True) if not shard.files]:
                build.context.progress.report_warning(
                    f"dedup.reference: {len(skipped):,} files in {location} have no `text`, such as {skipped[0]}."
                )
            signatures += files
        batches = group_into_batches(signatures)
        scattered = run_round(build, [Task(f"scatter-{b.start}", scatter_buckets, b, len(batches)) for b in batches])
        run_round(build, [Task(f"sort-{index}", sort_buckets, scattered, index) for index in range(len(batches))])
        return {"references": build.state}


def list_references(corpus: Corpus, locations: Sequence[str], progress: Progress) -> dict[str, list[Any]]:
    """Return location -> its root and files. One that is out of reach keeps the listing that was hashed."""
    manifest, references = corpus.get_manifest(REFERENCE_SIGNATURES), {}
    for location in locations:
        root, entries = list_reference_files(location)
        if f"{root}/".startswith((f"{corpus.storage.uri}/datasets/", f"{corpus.storage.uri}/stages/")) or any(
            f"{root}/{entry.path}".startswith(f"{corpus.storage.uri}/datasets/") for entry in entries
        ):
            raise FinepdfsError(f"dedup.reference: {location} holds this corpus, so every document would match itself.")
        if entries:
            references[location] = [root, [list(astuple(entry)) for entry in entries]]
        elif manifest and location in manifest.summary["references"]:
            references[location] = manifest.summary["references"][location]
            progress.report_warning(f"dedup.reference: {location} is gone. Its stored signatures still apply.")
        else:
            raise FinepdfsError(f"dedup.reference: {location} doesn't exist, or has no Parquet or JSON Lines file.")
    return references


def compute_text_buckets(hasher: MinHasher, texts: Sequence[str]) -> list[Hashes]:
    """Return, for each text, the buckets of its bands and of the whole text."""
    signatures = list(map(hasher.compute_signature, texts))
    bands = iter(hasher.compute_buckets(np.array([s for s in signatures if s is not None], np.uint32)))
    return [
        combine_buckets(np.empty(0, np.uint64) if signature is None else next(bands), compute_text_hash(text))
        for text, signature in zip(texts, signatures, strict=True)
    ]


def combine_buckets(band_buckets: Hashes, text_hash: str) -> Hashes:
    return np.append(band_buckets & ~EXACT_BIT, np.uint64(int(text_hash[:16], 16)) | EXACT_BIT)


@define_task("sign_reference_file")
def sign_reference_file(
    writer: ShardWriter, path: str, version: str, root: str, cached_files: Sequence[ShardFile]
) -> None:
    """Write the `signatures` of the file's rows, unless `cached_files` have them for the same bytes."""
    storage, hasher = open_storage(root), MinHasher(writer.settings.dedup)
    try:
        digest = storage.compute_digest(path)
        parts = {file.meta["part"]: file for file in cached_files if file.meta["digest"] == digest}
        if parts and all(file.meta["part_count"] == len(parts) for file in parts.values()):
            writer.files += [parts[index] for index in sorted(parts)]
            return
        with storage.open(path) as stream:
            rows = (
                (to_public_id(name), buckets)
                for batch in batched(read_reference_texts(stream, path), TEXTS_PER_BATCH, strict=False)
                for (name, _), buckets in zip(batch, compute_text_buckets(hasher, [t for _, t in batch]), strict=True)
            )
            for part in batched(rows, DOCUMENTS_PER_FILE, strict=False):
                table = pa.table(list(map(list, zip(*part, strict=True))), schema=SIGNATURES)
                writer.write_table("signatures", table, meta={"buckets": sum(len(buckets) for _, buckets in part)})
                writer.add_counts(signed=len(part))
        size = entry.size if (entry := storage.get_entry(path)) else 0
    except OSError as error:
        raise FinepdfsError(f"dedup.reference: can't read {root}/{path}: {error.strerror or error}.") from None
    meta = {"name": _get_name(path), "size": size, "digest": digest, "part_count": len(writer.files)}
    writer.files = [replace(file, meta=file.meta | meta | {"part": index}) for index, file in enumerate(writer.files)]


@define_task("sort_buckets")
def sort_buckets(writer: ShardWriter, bucket_files: list[ShardFile], range_index: int) -> None:
    """Write the distinct buckets of one range in order, each with the first document that has it."""
    table = pa.concat_tables(writer.corpus.read_table(file, row_group=range_index) for file in bucket_files)
    buckets, rows = np.unique(table["bucket"].to_numpy(), return_index=True)
    table, starts = table.take(rows), range(0, len(rows), BUCKETS_PER_ROW_GROUP)
    row_groups = [table.slice(start, BUCKETS_PER_ROW_GROUP) for start in starts]
    writer.write_table("index", row_groups or table, meta={"first_buckets": buckets[::BUCKETS_PER_ROW_GROUP].tolist()})


def _get_name(path: str) -> str:
    return PurePosixPath(path).name.encode(errors="replace").decode()
