"""Times a build that is launched in the web UI."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dagster_graphql import DagsterGraphQLClient

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.orchestration.instance import open_instance
from finepdfs_assets.orchestration.server import HOST, Server, start_server

SETTLING_SECONDS = 8  # the web server answers before the sensors' first ticks have ended


@contextmanager
def start_idle_ui(corpus: Corpus) -> Iterator[Server]:
    with start_server(corpus, 0) as server:
        server.wait_until_ready()
        time.sleep(SETTLING_SECONDS)
        yield server


def measure_ui_build(source: Path, location: Path) -> float:
    """Return the seconds from launching `add_sources`, with OCR off, to the end of its run, without server startup."""
    (corpus := Corpus.open(location, create=True)).save_settings({"ocr": {"engine": "none"}})
    with start_idle_ui(corpus) as server, open_instance(corpus) as instance:
        client, start_time = DagsterGraphQLClient(HOST, server.port), time.time()
        config = {"ops": {"add": {"config": {"locations": [str(source)]}}}}
        run_id = client.submit_job_execution("add_sources", run_config=config)
        while not ((record := instance.get_run_record_by_id(run_id)) and record.end_time):
            time.sleep(0.5)
    if not record.dagster_run.is_success:
        raise SystemExit(f"The run from the UI ended as {record.dagster_run.status.value}.")
    return record.end_time - start_time
