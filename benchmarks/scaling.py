"""Measures scalability: python -m benchmarks.scaling --yardstick DIR

1. Extraction on one worker and on two, local and on Dask. This measures elapsed time, so it needs two idle cores.
2. The driver's peak memory as it plans, runs, commits and revalidates a partition of 10,000 shards.
"""

import argparse
import multiprocessing
import resource
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.keys import KEY_BITS, KeyRange
from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.corpus.schema import RECORDS
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.environment import prepare_environment
from finepdfs_assets.execution.pool_factory import open_pool
from finepdfs_assets.operations.intake import add_sources
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.pipeline.runner import is_current, materialize_partition
from finepdfs_assets.settings.loading import validate_settings
from finepdfs_assets.steps.graph import GRAPH

COPY_COUNT = 4
SHARD_COUNT = 10_000


def create_corpus(directory: Path, source: Path) -> tuple[Corpus, str]:
    corpus = Corpus.open(tempfile.mkdtemp(dir=directory), create=True)
    return corpus, add_sources(corpus, [str(source)], Progress())[0].name


def measure_pages_per_second(directory: Path, executor: str, worker_count: int) -> float:
    """Measure the extraction rate, after a warm-up run on other PDFs has started the workers."""
    settings = validate_settings({"execution": {"executor": executor, "workers": worker_count}})
    with open_pool(settings.execution) as pool:
        for source in ("warm-up", "pdfs"):
            corpus, name = create_corpus(directory, directory / source)
            materialize_partition(
                context := BuildContext(corpus, settings, GRAPH, pool), GRAPH.get_step("raw_pdfs"), name
            )
            manifest = materialize_partition(context, GRAPH.get_step("text_extractions"), name)
    return manifest.sum_counts("pages") / manifest.seconds


def measure_driver_usage(directory: Path, executor: str) -> tuple[float, float]:
    """Return this process's peak MB and CPU seconds. The shards contain no PDFs, which the driver never reads."""
    corpus, name = create_corpus(directory, directory / "warm-up")
    settings = validate_settings({"execution": {"executor": executor, "workers": 2}})
    writer, width = ShardWriter(corpus, settings, "raw_pdfs", name), 2**KEY_BITS // SHARD_COUNT
    for low in range(0, SHARD_COUNT * width, width):  # the metadata makes each file, and so each task, distinct
        table = RECORDS.empty_table().replace_schema_metadata({"low": str(low)})
        writer.write_table("records", table, KeyRange(low, low + width - 1), meta={"bytes": 1})
    corpus.commit_manifest(
        Manifest(
            "raw_pdfs",
            name,
            "",
            compute_fingerprint(writer.files),
            {},
            (writer.commit_shard("sort", "sort", "", None),),
        )
    )
    started = time.process_time()
    with open_pool(settings.execution) as pool:
        context, step = BuildContext(corpus, settings, GRAPH, pool), GRAPH.get_step("text_extractions")
        assert len(materialize_partition(context, step, name).shards) == SHARD_COUNT
        corpus.clear_cache()
        assert is_current(context, step, name)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", type=Path, required=True)
    parser.add_argument("--only", choices=["speed", "driver"])
    arguments = parser.parse_args()
    prepare_environment()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory, sets_directory = Path(temporary_directory), arguments.yardstick / "sets"
        shutil.copytree(sets_directory / "tables", directory / "warm-up", copy_function=shutil.copyfile)
        (directory / "warm-up").chmod(0o700)
        (directory / "pdfs").mkdir()
        for number, pdf in enumerate(
            [pdf for name in ("prose", "tables", "web") for pdf in sorted((sets_directory / name).glob("*.pdf"))]
            * COPY_COUNT
        ):
            (directory / "pdfs" / f"{number}.pdf").write_bytes(pdf.read_bytes() + b"\n%% copy %d\n" % number)
        for executor in ("local", "dask") if arguments.only != "driver" else ():
            one_worker_rate, two_worker_rate = (
                measure_pages_per_second(directory, executor, worker_count) for worker_count in (1, 2)
            )
            print(
                f"{executor}: {one_worker_rate:.0f} pages/s on one worker, {two_worker_rate:.0f} on two: "
                f"{two_worker_rate / one_worker_rate:.2f} x (target 1.8)"
            )
        if arguments.only != "speed":
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process_pool:
                peak_mb, cpu_seconds = process_pool.submit(measure_driver_usage, directory, "dask").result()
            print(
                f"{SHARD_COUNT:,} shards, driver and Dask scheduler: {peak_mb:.0f} MB (target 1,000), "
                f"{cpu_seconds:.0f} s of CPU"
            )


if __name__ == "__main__":
    main()
