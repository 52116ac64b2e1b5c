"""Both deduplication steps on 100,000 and on 1,000,000 short documents, a twentieth of them in one cluster.

python -m benchmarks.dedup_scale

The documents are written straight into a corpus, so language identification and scoring are not timed.
"""

import argparse
import importlib
import random
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil
import pyarrow as pa

from benchmarks.dedup_pairs import generate_words
from finepdfs_assets.corpus.fingerprint import compute_text_hash
from finepdfs_assets.corpus.keys import ALL_KEYS, KeyRange
from finepdfs_assets.corpus.manifest import WHOLE_CORPUS, Manifest
from finepdfs_assets.corpus.schema import DOCUMENTS
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.execution.pool import Pool
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.language.language_index import write_index

LANGUAGE = "eng_Latn"
FILE_COUNT = 200


@define_task("write_documents")
def write_documents(writer: ShardWriter, key: int, count: int) -> None:
    """Write `count` documents: one in 20 is a near-duplicate of one form, and one in 50 copies its predecessor."""
    vocabulary, rng = generate_words("English", 5000, random.Random(0)), random.Random(key)
    texts: list[str] = []
    for index in range(count):
        words = rng.choices(vocabulary, k=40)
        if index % 20 == 0:
            words = [*vocabulary[:60], "".join(words[:5])]
        texts.append(texts[-1] if index % 50 == 3 else " ".join(words))
    names = [f"{key:08x}{index:024x}" for index in range(count)]
    constant_values = {"key": key, "is_truncated": False, "missing_pages": 0, "per_page_extractors": ["text"]}
    columns: dict[str, Any] = {name: [constant_values.get(name)] * count for name in DOCUMENTS.names}
    columns |= dict.fromkeys(("uid", "id", "digest", "url"), names)
    columns |= {"text": texts, "text_hash": list(map(compute_text_hash, texts)), "characters": list(map(len, texts))}
    statistics = {"content": str(key), "row_group": 0, "documents": count, "bytes": sum(map(len, texts))}
    writer.write_table("documents", pa.table(columns, DOCUMENTS), KeyRange(key, key), meta={LANGUAGE: statistics})


@define_task("pass_all")
def accept_all(writer: ShardWriter, representative_files: list[Any]) -> None:
    for file in representative_files:
        writer.write_table("scores", writer.corpus.read_table(file, ["uid"]), file.key_range)


def build_and_commit(
    context: BuildContext, step: str, partition: str, build_partition: Callable[[PartitionBuild], Any] | None = None
) -> Manifest:
    build = PartitionBuild(context, step, partition, step, None)
    summary = (build_partition or GRAPH.get_step(step).build_partition)(build)
    manifest = Manifest(step, partition, "", "", {}, tuple(build.shards), summary=summary)
    context.corpus.commit_manifest(manifest)
    return manifest


class PeakMemoryMonitor(threading.Thread):
    """Samples the total resident memory of this process and its workers."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.peak = 0
        self.done = threading.Event()

    def run(self) -> None:
        while not self.done.wait(0.1):
            with suppress(psutil.Error):
                self.peak = max(self.peak, sum(process.memory_info().rss for process in list_processes()))


def import_libraries() -> None:
    """Import outside the measurement, where a constant cost would lower the ratio."""
    for name in ("datasketch", "polars"):
        importlib.import_module(name)


def list_processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def get_cpu_seconds() -> float:
    return sum(sum(process.cpu_times()[:2]) for process in list_processes())


def measure_deduplication(document_count: int) -> float:
    with tempfile.TemporaryDirectory() as directory, Pool(2) as pool:
        context = BuildContext(Corpus.open(directory, create=True), Settings(), GRAPH, pool)
        keys = range(0, ALL_KEYS.high - FILE_COUNT, ALL_KEYS.high // FILE_COUNT)[:FILE_COUNT]
        tasks = [Task(str(key), write_documents, key, document_count // FILE_COUNT) for key in keys]
        files = build_and_commit(
            context, "lid_shards", "source", lambda build: {"files": len(build.run_tasks(tasks))}
        ).get_files()
        index_tasks = [Task("index", write_index, {"source": files})]
        build_and_commit(
            context, "language_index", WHOLE_CORPUS, lambda build: {"languages": build.run_tasks(index_tasks)[0].result}
        )
        list(pool.run_calls([import_libraries] * pool.workers))
        import_libraries()
        monitor = PeakMemoryMonitor()
        monitor.start()
        start_time, cpu_before = time.monotonic(), get_cpu_seconds()
        exact = build_and_commit(context, "exact_deduped", LANGUAGE)
        accept_tasks = [Task("all", accept_all, exact.get_files("survivors"))]
        build_and_commit(
            context, "quality_scores", LANGUAGE, lambda build: {"files": len(build.run_tasks(accept_tasks))}
        )
        near = build_and_commit(context, "deduped", LANGUAGE)
        cpu, wall = get_cpu_seconds() - cpu_before, time.monotonic() - start_time
        monitor.done.set()
    print(
        f"{document_count:>9,} documents: {exact.excluded_count:,} exact and {near.excluded_count:,} near duplicates, "
        f"largest cluster {near.summary['largest_cluster']:,}; "
        f"{cpu:.1f} CPU s, {wall:.1f} s, {monitor.peak / 2**30:.2f} GB"
    )
    return cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--yardstick", help="not used; accepted like the other benchmarks'")
    parser.parse_args()
    small, large = measure_deduplication(100_000), measure_deduplication(1_000_000)
    print(f"Ten times the documents took {large / small:.1f} x the CPU time (target: at most 12 x, in under 4 GB)")


if __name__ == "__main__":
    importlib.import_module("benchmarks.dedup_scale").main()  # workers find the tasks by this name
