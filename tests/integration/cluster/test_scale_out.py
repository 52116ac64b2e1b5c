import io
import os
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import dagster as dg
import distributed
import pyarrow.parquet as pq
import pytest

from finepdfs_assets import api
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.operations.intake import add_sources
from finepdfs_assets.operations.takedown.editing import take_down
from finepdfs_assets.orchestration.code_location import build_definitions
from tests.integration.cluster.servers import HOST, DaskCluster, run_postgres, wait_until
from tests.stages.ingest.commoncrawl import Capture, CommonCrawlServer, make_warc
from tests.support import RecordingProgress, generate_prose, get_balanced_status, make_pdf, read_all_rows

psycopg2 = pytest.importorskip("psycopg2")
pytestmark = pytest.mark.extras

INFRA = Path(__file__).parents[3] / "infra"
CRAWL = "CC-MAIN-2024-10"


def read_published_rows(location):
    storage = open_storage(location)
    return {
        dataset: [
            row
            for entry in storage.list_entries(f"datasets/{dataset}/data")
            for row in pq.read_table(io.BytesIO(storage.read(entry.path))).to_pylist()
        ]
        for dataset in ("full", "edu", "cleaned")
    }


class WorkerKillingProgress(RecordingProgress):
    """Kills a busy worker and its child processes during `text_extractions`."""

    def __init__(self, client, workers):
        super().__init__()
        self.client, self.workers, self.killed_worker = client, workers, None

    def advance_step(self, amount, counts):
        super().advance_step(amount, counts)
        if self.steps[-1][0] == "text_extractions" and not self.killed_worker:
            busy_addresses = [address for address, tasks in self.client.processing().items() if tasks]
            if busy_addresses:
                self.killed_worker = self.client.scheduler_info()["workers"][busy_addresses[0]]["name"]
                os.killpg(self.workers[self.killed_worker].pid, signal.SIGKILL)


def test_s3_and_dask_build_matches_local_build_after_worker_is_killed(tmp_path, prefix, build, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path / "history"))
    files = {f"pdfs/{n}.pdf": make_pdf(None, *(generate_prose(n * 9 + page) for page in range(6))) for n in range(30)}
    files["copy"], files["broken.pdf"] = files["pdfs/0.pdf"], b"%PDF-1.7 and no more"
    files["own.warc.gz"] = make_warc([Capture("http://a.test/own.pdf", make_pdf(None, generate_prose(500)))])[0]
    files["texts.jsonl"] = b'{"id": "t", "text": "%b"}' % generate_prose(501).encode()
    for root in (str(tmp_path / "source"), f"{prefix}/source"):
        for path, data in files.items():
            open_storage(root).write(path, data)
    with CommonCrawlServer() as crawl_server, DaskCluster(tmp_path) as cluster:
        crawl_server.files["/cut.pdf"] = complete_pdf = make_pdf(None, generate_prose(502))
        truncated_capture = Capture(f"{crawl_server.url}/cut.pdf", complete_pdf[:99], truncated="time")
        crawl_server.add_crawl(
            CRAWL, [truncated_capture, Capture("http://a.test/a.pdf", make_pdf(None, generate_prose(503)))]
        )
        settings = crawl_server.settings | {
            "ocr.engine": "none",
            "refetch.allowed_networks": [HOST],
            "refetch.host_delay_seconds": 0,
        }
        build(tmp_path / "local", tmp_path / "source", CRAWL, **settings)

        for path, data in crawl_server.files.items():
            open_storage(f"{prefix}/commoncrawl").write(path[1:], data)
        settings |= {
            "crawl.base_url": f"{prefix}/commoncrawl",
            "execution.executor": "dask",
            "execution.scheduler": cluster.address,
        }
        workers = {name: cluster.add_worker(f"--name={name}", "--no-nanny") for name in ("first", "second")}
        with distributed.Client(cluster.address, timeout=240, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == 2, "the workers")
            killing_progress = WorkerKillingProgress(client, workers)
            api.build([f"{prefix}/source", CRAWL], f"{prefix}/corpus", settings=settings, progress=killing_progress)
    assert killing_progress.killed_worker
    assert read_published_rows(f"{prefix}/corpus") == read_all_rows(tmp_path / "local")
    s3_status, local_status = get_balanced_status(f"{prefix}/corpus"), get_balanced_status(tmp_path / "local")
    assert (s3_status.inputs, s3_status.kept, s3_status.dropped, s3_status.failed) == (
        36,
        34,
        local_status.dropped,
        local_status.failed,
    )

    api.build(corpus=f"{prefix}/corpus", progress=(rebuild_progress := RecordingProgress()))  # the cluster has stopped
    assert rebuild_progress.steps == []
    with api.open_build_context(f"{prefix}/corpus", "a test") as context:
        matches = take_down(replace(context, pool=InProcessPool()), [f"{prefix}/source/pdfs/0.pdf"], dry_run=True)
    assert [match.url for match in matches] == ["copy", "pdfs/0.pdf"]


def test_ecs_instance_stores_history_in_postgres(tmp_path, prefix, monkeypatch):
    (home := tmp_path / "home").mkdir()
    shutil.copy(INFRA / "dagster.yaml", home)
    make_pdf(tmp_path / "pdfs" / "a.pdf", generate_prose(1))
    with run_postgres() as port:
        for name, value in {
            "HOME": home,
            "POSTGRES_HOST": HOST,
            "POSTGRES_PORT": port,
            "POSTGRES_PASSWORD": "-",
        }.items():
            monkeypatch.setenv(f"DAGSTER_{name}", str(value))
        api.build(tmp_path / "pdfs", prefix, settings={"ocr.engine": "none"}, workers=1)
        with psycopg2.connect(host=HOST, port=port, user="dagster") as connection, connection.cursor() as cursor:
            cursor.execute("SELECT DISTINCT status FROM runs")
            assert cursor.fetchall() == [("SUCCESS",)]
        with dg.DagsterInstance.get() as instance:
            assert instance.get_materialized_partitions(dg.AssetKey("cleaned")) == {"eng_Latn"}
    assert not list(home.rglob("*.db"))


def test_run_uses_credentials_of_dagster_aws_resource(tmp_path, prefix, monkeypatch):
    make_pdf(tmp_path / "a.pdf", generate_prose(1))
    (corpus := Corpus.open(prefix, create=True)).save_settings({"ocr": {"engine": "none"}, "execution": {"workers": 1}})
    [source] = add_sources(corpus, [str(tmp_path)], RecordingProgress())
    job = build_definitions(prefix).resolve_job_def("build_source")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with dg.instance_for_test() as instance:
        instance.add_dynamic_partitions(job.partitions_def.name, [source.name])
        config = {"resources": {"s3": {"config": {"aws_access_key_id": "test", "aws_secret_access_key": "test"}}}}
        job.execute_in_process(config, instance, source.name, asset_selection=[dg.AssetKey("raw_pdfs")])
    assert os.environ["AWS_SECRET_ACCESS_KEY"] == "wrong"
    monkeypatch.undo()
    assert Corpus.open(prefix).get_manifest("raw_pdfs", source.name).document_count == 1
