"""Measures the driver's memory on 105 sources of 1,000 shards: `python -m benchmarks.planning`.

One small source is built for real. The others are copies of its manifests with 1,000 shards each, whose files are
empty, and whose language rows are those of a crawl. The driver then plans what needs no document: which partitions are
stale, the reuse for one more source, the status, the language index and the shards of the largest language.
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import build_command
from finepdfs_assets.corpus.keys import ALL_KEYS, KeyRange
from finepdfs_assets.corpus.manifest import Manifest, Shard, ShardFile
from finepdfs_assets.corpus.source import Source
from finepdfs_assets.corpus.store import Corpus, get_partition_directory
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.operations.status import get_corpus_status
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.launcher import MAX_CONCURRENT_PARTITIONS
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.runner import is_current, materialize_partition
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.language.slices import list_language_shards

LANGUAGES = ["eng_Latn", *(f"l{index:03}_Latn" for index in range(299))]
LANGUAGES_PER_SHARD = 40  # among 500 PDFs
TABLES = {
    "raw_pdfs": "records",
    "text_extractions": "extractions",
    "ocr_extractions": "outcomes",
    "lid_shards": "documents",
}


def create_shard(rng: random.Random, manifest: Manifest, partition: str, key_range: KeyRange) -> Shard:
    table, meta = TABLES[manifest.step], {"bytes": 5 * 10**8}
    if table == "documents":
        languages = sorted([LANGUAGES[0], *rng.sample(LANGUAGES[1:], LANGUAGES_PER_SHARD - 1)])
        meta = {
            language: {"content": rng.randbytes(16).hex(), "documents": 12, "bytes": 300_000, "row_group": index}
            for index, language in enumerate(languages)
        }
    directory = get_partition_directory(manifest.step, partition)
    files = tuple(
        ShardFile(
            name, f"{directory}/{name}-{'0' * 32}.parquet", rng.randbytes(16).hex(), 0, 480, key_range, meta=values
        )
        for name, values in ((table, meta), ("ledger", {}))
    )
    template = max(manifest.shards, key=lambda shard: len(shard.counts))
    return replace(template, name=key_range.name, fingerprint=rng.randbytes(16).hex(), files=files)


def write_corpus(location: Path, source_count: int, shard_count: int) -> None:
    subprocess.run(build_command("build", "--corpus", location), check=True, capture_output=True)
    corpus, rng = Corpus.open(location), random.Random(0)
    templates = [manifest for step in TABLES if (manifest := corpus.get_manifest(step, "sample"))]
    names = [f"CC-MAIN-{2000 + index // 10}-{10 + index % 10}" for index in range(source_count)]
    corpus.save_sources(Source(name, name) for name in names)
    for name in names:
        for template in templates:
            shards = tuple(
                create_shard(rng, template, name, keys) for keys in ALL_KEYS.split(shard_count)[:shard_count]
            )
            for file in shards[0].files:
                corpus.storage.write(file.path, b"", durable=False)
            corpus.commit_manifest(replace(template, partition=name, shards=shards))


def plan_corpus(location: str) -> None:
    corpus, start_time = Corpus.open(location), time.process_time()
    context = BuildContext(corpus, corpus.load_settings(), GRAPH, InProcessPool())

    def print_peak(title: str) -> None:
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{title:<28}{peak_mb:7,.0f} MB peak{time.process_time() - start_time:7.0f} CPU s", flush=True)

    for name in corpus.get_sources():
        for step in GRAPH.list_steps(PartitionScope.SOURCE):
            is_current(context, step, name)
            if manifest := corpus.get_manifest(step.name, name):
                step.is_complete(corpus, manifest)
    print_peak("Staleness")
    indexes = []
    for name in list(corpus.get_sources())[:MAX_CONCURRENT_PARTITIONS]:
        thread_context = replace(context, corpus=Corpus(corpus.storage))
        with PartitionBuild(thread_context, "text_extractions", name, "", None) as build:
            indexes.append((build, build.find_reusable_files("extractions", all_sources=True, any_config=True)))
    print_peak("Reuse, 4 sources at once")
    indexes.clear()
    get_corpus_status(corpus)
    print_peak("Status")
    materialize_partition(context, GRAPH.get_step("language_index"))
    print_peak("Language index")
    shard_count = len(list_language_shards(corpus, LANGUAGES[0]))
    print_peak(f"English, {shard_count:,} shards")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=105)
    parser.add_argument("--shards", type=int, default=1000)
    parser.add_argument("--plan", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.plan:
        return plan_corpus(arguments.plan)
    with tempfile.TemporaryDirectory() as directory:
        write_corpus(Path(directory), arguments.sources, arguments.shards)
        subprocess.run([sys.executable, "-m", "benchmarks.planning", "--plan", directory], check=True)
    return None


if __name__ == "__main__":
    main()
