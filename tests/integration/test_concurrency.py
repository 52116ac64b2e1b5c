"""Partitions that are built side by side give the rows of a serial build."""

import os
import random
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import dagster as dg
import psutil
import pyarrow.parquet as pq
import pytest
from dagster_graphql import DagsterGraphQLClient

from finepdfs_assets import api
from finepdfs_assets.corpus.storage import CorpusBusyError
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.operations import intake
from finepdfs_assets.operations.takedown.applying import apply_takedowns
from finepdfs_assets.operations.takedown.editing import take_down
from finepdfs_assets.orchestration.instance import open_instance
from finepdfs_assets.orchestration.server import start_server
from finepdfs_assets.pipeline import launcher
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.settings.loading import merge_overrides
from finepdfs_assets.steps.graph import GRAPH
from finepdfs_assets.steps.takedown.takedown_list import load_takedowns
from tests.integration.concurrent_inputs import create_mixed_pdf, get_ocr_settings, recognize_page, write_sources
from tests.orchestration.inputs import is_alive, launch_backfill, wait_until
from tests.stages.ocr.server import ScriptedChatServer
from tests.support import (
    RecordingProgress,
    build_command,
    generate_prose,
    get_balanced_status,
    make_pdf,
    read_all_rows,
    read_rows,
    write_jsonl,
)

TIMEOUT_SECONDS = 200
TAKEDOWN_ENTRIES = ["typed-0-0.pdf", "typed-3-0.pdf", "common.pdf", "text-2"]


class StepHooks(Progress):
    """Calls `on_start(step, partition)` in the thread of each step, before its tasks are submitted."""

    def __init__(self, on_start):
        self.on_start = on_start

    @contextmanager
    def track_step(self, step, partition, total, label=""):
        self.on_start(step, partition)
        yield lambda amount, counts: None


@pytest.fixture(scope="module")
def serial(build, tmp_path_factory):
    root = tmp_path_factory.mktemp("serial")
    with ScriptedChatServer(default=recognize_page) as server, pytest.MonkeyPatch.context() as patch:
        sources, settings = write_sources(root), get_ocr_settings(server)
        patch.setattr(launcher, "MAX_CONCURRENT_PARTITIONS", 1)
        build(root / "corpus", *sources, **settings)
        patch.undo()
        yield SimpleNamespace(corpus=root / "corpus", sources=sources, server=server, settings=settings)


def remove_documents(location, pool, *entries):
    corpus = Corpus.open(location)
    with corpus.acquire_takedown_lock("a takedown", lambda _: None):
        context = BuildContext(corpus, corpus.load_settings(), GRAPH, pool)
        take_down(context, entries)
        apply_takedowns(context)


@pytest.fixture(scope="module")
def rows_after_takedown(serial, pool, tmp_path_factory):
    corpus = shutil.copytree(serial.corpus, tmp_path_factory.mktemp("takedown") / "corpus")
    remove_documents(corpus, pool, *TAKEDOWN_ENTRIES)
    rows = read_all_rows(corpus)
    assert rows != read_all_rows(serial.corpus)
    return rows


@contextmanager
def start_paused_ocr_server():
    """Yield a server that answers no page until its `resume` event is set."""
    resume = threading.Event()
    with ScriptedChatServer(default=lambda handler: resume.wait(TIMEOUT_SECONDS) and recognize_page(handler)) as server:
        server.resume = resume
        try:
            yield server
        finally:
            resume.set()


def test_identical_bytes_are_extracted_and_recognized_once(build, serial, tmp_path):
    serial.server.requests.clear()
    build(tmp_path, *serial.sources, progress=(work := RecordingProgress()), **serial.settings)
    assert read_all_rows(tmp_path) == read_all_rows(serial.corpus)
    assert (work.counts["text_extractions.extracted"], len(serial.server.requests)) == (22, 5)


def test_sources_without_common_pdfs_run_each_step_at_the_same_time(build, tmp_path):
    barrier = threading.Barrier(4, timeout=TIMEOUT_SECONDS)
    for index in range(4):
        make_pdf(tmp_path / str(index) / "a.pdf", generate_prose(index))
    progress = StepHooks(lambda step, _: step in ("text_extractions", "lid_shards") and barrier.wait())
    build(tmp_path / "corpus", *(tmp_path / str(index) for index in range(4)), progress=progress)
    assert get_balanced_status(tmp_path / "corpus").kept == 4


def test_ocr_starts_before_the_extraction_of_its_source_ends(build, tmp_path):
    (source := tmp_path / "pdfs").mkdir()
    for seed in range(5):
        (source / f"{seed}.pdf").write_bytes(create_mixed_pdf(200 + seed))

    class ExtractionPause(Progress):
        @contextmanager
        def track_step(self, step, partition, total, label=""):
            yield lambda *_: step == "text_extractions" and wait_until(lambda: server.requests, "OCR", TIMEOUT_SECONDS)

    with ScriptedChatServer(default=recognize_page) as server:
        build(tmp_path / "corpus", source, progress=ExtractionPause(), **get_ocr_settings(server))
    assert len(server.requests) == 5
    assert all(len(row["page_ends"]) == 2 for row in read_rows(tmp_path / "corpus"))


def test_languages_are_identified_while_other_shards_wait_for_ocr(build, tmp_path):
    for seed in range(12):  # four shards
        make_pdf(tmp_path / "pdfs" / f"{seed}.pdf", generate_prose(seed))
    (tmp_path / "pdfs" / "scan.pdf").write_bytes(create_mixed_pdf(200))
    with start_paused_ocr_server() as server, ThreadPoolExecutor(1) as executor:
        future = executor.submit(build, tmp_path / "corpus", tmp_path / "pdfs", **get_ocr_settings(server))
        wait_until(lambda: list(tmp_path.glob("corpus/stages/lid_shards/*/*.shard")), "a shard", TIMEOUT_SECONDS)
        server.resume.set()
        future.result()
    assert (get_balanced_status(tmp_path / "corpus").kept, len(server.requests)) == (13, 1)


def test_pending_ocr_requests_leave_the_cpu_workers_to_other_sources(build, serial, tmp_path):
    corpus = tmp_path / "corpus"
    make_pdf(tmp_path / "typed" / "a.pdf", generate_prose(1))
    for index in range(2):
        (tmp_path / f"scans{index}").mkdir()
        (tmp_path / f"scans{index}" / "a.pdf").write_bytes(create_mixed_pdf(200 + index))

    def respond_after_other_source(handler):
        wait_until(lambda: list(corpus.glob("stages/lid_shards/typed*/manifest.json")), "typed", TIMEOUT_SECONDS)
        recognize_page(handler)

    def wait_for_requests(step, partition):
        if partition.startswith("typed"):
            wait_until(lambda: len(server.requests) == 2, "a request for each worker", TIMEOUT_SECONDS)

    with ScriptedChatServer(respond_after_other_source, respond_after_other_source) as server:
        sources = [tmp_path / name for name in ("typed", "scans0", "scans1")]
        build(corpus, *sources, progress=StepHooks(wait_for_requests), **get_ocr_settings(server))
    assert get_balanced_status(corpus).kept == 3


def test_reuse_continues_when_another_source_deletes_the_reused_file(build, tmp_path):
    corpus, first, second = tmp_path / "corpus", tmp_path / "first", tmp_path / "second"
    make_pdf(first / "a.pdf", generate_prose(1))
    build(corpus, first)
    [old_file] = corpus.glob("stages/text_extractions/*/extractions-*")
    make_pdf(first / "b.pdf", generate_prose(2))
    make_pdf(second / "c.pdf", generate_prose(3))
    is_planned = threading.Event()

    def delete_after_planning(step, partition):
        if step == "text_extractions" and partition.startswith("first"):
            assert is_planned.wait(TIMEOUT_SECONDS)
        elif step == "text_extractions":
            is_planned.set()
            wait_until(lambda: not old_file.exists(), "the commit of the first source", TIMEOUT_SECONDS)

    progress = StepHooks(delete_after_planning)
    progress.report_warning = pytest.fail
    build(corpus, second, progress=progress)
    assert get_balanced_status(corpus).kept == 3


def test_traces_of_concurrent_sources_are_all_kept(build, pool, tmp_path):
    corpus, barrier = tmp_path / "corpus", threading.Barrier(4, timeout=TIMEOUT_SECONDS)
    build(corpus, write_jsonl(tmp_path / "old/a.jsonl", [{"id": "old", "text": generate_prose(50)}]))
    remove_documents(corpus, pool, *(f"listed-{index}" for index in range(4)))
    sources = [
        write_jsonl(
            tmp_path / str(index) / "a.jsonl",
            [
                {"id": f"listed-{index}", "text": generate_prose(index)},
                {"id": f"copy-{index}", "text": generate_prose((index + 1) % 4) + " Reprinted."},
                {"id": f"kept-{index}", "text": generate_prose(10 + index)},
            ],
        )
        for index in range(4)
    ]
    started = set()

    def start_together(step, partition):
        if step == "raw_pdfs" and partition[0].isdigit() and partition not in started:
            started.add(partition)
            barrier.wait()

    context = build(corpus, *(path.parent for path in sources), progress=StepHooks(start_together))
    assert sorted(row["id"] for row in read_rows(corpus)) == [*(f"kept-{index}" for index in range(4)), "old"]
    assert len(set(load_takedowns(context.corpus).traces["text_hash"].drop_null().to_pylist())) == 8
    for path in corpus.glob("stages/*/*/*.parquet"):
        assert not any("Reprinted" in str(row) for row in pq.read_table(path).to_pylist()), path


def test_takedown_runs_between_the_partitions_of_a_build(
    build, serial, rows_after_takedown, pool, tmp_path, monkeypatch
):
    corpus, takedowns, entry_counts = tmp_path / "corpus", [], []
    monkeypatch.setattr(launcher, "MAX_CONCURRENT_PARTITIONS", 2)

    def run_takedown():
        remove_documents(corpus, pool, *TAKEDOWN_ENTRIES)

    def start_takedown(step, partition):
        if step == "lid_shards" and not takedowns:
            takedowns.append(executor.submit(run_takedown))
        if takedowns and not takedowns[0].done() and step == "lid_shards":
            storage = Corpus.open(corpus).storage
            wait_until(lambda: takedowns[0].done() or storage.list_lock_holders(".locks/takedown"), "the takedown")
        if step == "raw_pdfs" and partition.startswith("source3"):
            entry_counts.append(len(load_takedowns(Corpus.open(corpus)).entries))

    with ThreadPoolExecutor(1) as executor:
        build(corpus, *serial.sources, progress=StepHooks(start_takedown), **serial.settings)
        takedowns[0].result()
    assert entry_counts[0] == len(TAKEDOWN_ENTRIES)
    assert read_all_rows(corpus) == rows_after_takedown
    get_balanced_status(corpus)


def test_takedown_during_a_backfill_in_the_ui(serial, rows_after_takedown, tmp_path):
    corpus = Corpus.open(tmp_path / "corpus", create=True)
    with start_paused_ocr_server() as ocr_server, open_instance(corpus) as instance:
        corpus.save_settings(merge_overrides({}, None, get_ocr_settings(ocr_server) | {"execution.workers": 2}))
        intake.add_sources(corpus, [str(source) for source in serial.sources], Progress())
        config_path = tmp_path / "corpus/.dagster/dagster.yaml"
        config_path.write_text(config_path.read_text().replace("default_limit: 4", "default_limit: 2"))

        def is_released():
            runs = instance.get_runs()
            assert not any(run.is_failure for run in runs), server.log_path.read_text()
            return any(run.job_name == "update_datasets" and run.is_success for run in runs)

        with start_server(corpus, 0) as server:
            server.wait_until_ready()
            launch_backfill(server.url, corpus.get_sources())
            wait_until(lambda: len(corpus.storage.list_lock_holders(".locks/partitions")) >= 2, "two locked sources")
            run_config = {"ops": {"remove": {"config": {"entries": TAKEDOWN_ENTRIES}}}}
            client = DagsterGraphQLClient("127.0.0.1", server.port)
            client.submit_job_execution("take_down", run_config=run_config)
            wait_until(lambda: corpus.storage.list_lock_holders(".locks/takedown"), "the takedown")
            ocr_server.resume.set()
            wait_until(is_released, "the release")
        # Both kinds of event are recorded under a lock. A run's end is not, so it can follow the next run's end.
        [takedown] = instance.get_run_records(dg.RunsFilter(job_name="record_takedown"))
        source_run_ids = instance.get_run_ids(dg.RunsFilter(job_name="build_source"))
        events = [instance.all_logs(run_id, dg.DagsterEventType.ASSET_MATERIALIZATION) for run_id in source_run_ids]
    assert sum(run_events[-1].timestamp < takedown.start_time for run_events in events) == 2
    assert sum(run_events[0].timestamp > takedown.end_time for run_events in events) == 2
    assert read_all_rows(tmp_path / "corpus") == rows_after_takedown
    get_balanced_status(tmp_path / "corpus")


def test_build_works_beside_a_run_of_another_source(build, tmp_path):
    corpus = tmp_path / "corpus"
    old, new = (
        write_jsonl(tmp_path / str(seed) / "a.jsonl", [{"text": generate_prose(seed)}]).parent for seed in (1, 2)
    )
    [old_name] = build(corpus, old).corpus.get_sources()
    is_waiting, progress = threading.Event(), Progress()
    progress.report_wait = lambda _: is_waiting.set()
    with ThreadPoolExecutor(1) as executor:
        with Corpus.open(corpus).acquire_partition_lock("a backfill", "source", old_name):
            with pytest.raises(CorpusBusyError, match="held by a backfill"):
                api.build(new, corpus, settings={"limits.pages": 3})
            future = executor.submit(api.build, new, corpus, workers=1, progress=progress)
            wait_until(lambda: is_waiting.is_set() or future.done(), "the index")
            assert (len(list(corpus.glob("stages/lid_shards/*/manifest.json"))), len(read_rows(corpus))) == (2, 1)
        assert future.result().kept == 2


def test_ctrl_c_stops_all_sources_and_the_next_build_resumes(build, serial, tmp_path):
    with start_paused_ocr_server() as server:
        options = [f"--set={name}={value}" for name, value in get_ocr_settings(server).items()]
        command = build_command("build", *serial.sources, "--corpus", tmp_path, "--workers", 2, *options)
        with psutil.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True) as process:
            wait_until(lambda: server.requests, "OCR")
            descendants = process.children(recursive=True)
            os.killpg(process.pid, signal.SIGINT)
            errors = process.communicate(timeout=TIMEOUT_SECONDS)[1]
        assert (process.returncode, "Traceback" in errors) == (130, False), errors
        wait_until(lambda: not any(map(is_alive, descendants)), "the end of every process", 60)
        with open_instance(Corpus.open(tmp_path)) as instance:
            assert [run.status.value for run in instance.get_runs()] == ["CANCELED"] * 4
        get_balanced_status(tmp_path)
        server.resume.set()
        build(tmp_path)
    assert read_all_rows(tmp_path) == read_all_rows(serial.corpus)


def test_sigkill_at_random_moments_of_concurrent_sources(build, serial, tmp_path, request):
    def count_stored_files(corpus):
        return sum(len(files) for _, _, files in os.walk(corpus / "stages"))

    rng, options = random.Random(2), [f"--set={name}={value}" for name, value in serial.settings.items()]
    for attempt in range(20 if request.config.getoption("--thorough") else 1):
        corpus, moment = tmp_path / str(attempt), rng.randint(1, count_stored_files(serial.corpus) - 2)
        command = build_command("build", *serial.sources, "--corpus", corpus, "--workers", 2, *options)
        with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as process:
            while count_stored_files(corpus) < moment and process.poll() is None:
                time.sleep(0.01)
            assert process.poll() is None
            os.killpg(process.pid, signal.SIGKILL)
        get_balanced_status(corpus)
        build(corpus)
        assert read_all_rows(corpus) == read_all_rows(serial.corpus)
        assert count_stored_files(corpus) == count_stored_files(serial.corpus)
