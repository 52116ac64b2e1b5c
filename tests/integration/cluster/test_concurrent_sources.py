import subprocess
import sys

import pytest

from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.execution.cluster import DaskPool
from finepdfs_assets.execution.pool import InProcessPool
from finepdfs_assets.settings.execution import ExecutionSettings
from tests.corpus.test_locks import verify_lock_protocol, verify_shared_build_lock
from tests.integration.cluster.test_scale_out import read_published_rows
from tests.integration.concurrent_inputs import get_ocr_settings, recognize_page, write_sources
from tests.stages.ocr.server import ScriptedChatServer

pytestmark = pytest.mark.extras


@pytest.mark.parametrize("verify_protocol", [verify_lock_protocol, verify_shared_build_lock])
def test_lock_protocol_on_s3(prefix, verify_protocol):
    verify_protocol(prefix)
    assert not list(open_storage(prefix).list_entries(".locks"))


def test_concurrent_sources_on_s3_with_dask_give_the_rows_of_a_serial_build(build, prefix, tmp_path):
    sources = write_sources(tmp_path, source_count=3)
    with ScriptedChatServer(default=recognize_page) as server, DaskPool(ExecutionSettings(workers=2)) as pool:
        build(tmp_path / "corpus", *sources, pool=InProcessPool(), **get_ocr_settings(server))
        serial_request_count = len(server.requests)
        build(prefix, *sources, pool=pool, **get_ocr_settings(server))
    assert read_published_rows(prefix) == read_published_rows(str(tmp_path / "corpus"))
    assert len(server.requests) == 2 * serial_request_count


def test_build_takes_over_the_partition_leases_of_a_killed_build(prefix, monkeypatch):
    lease = pytest.importorskip("finepdfs_assets.corpus.lease")
    monkeypatch.setattr(lease, "LEASE_DURATION_SECONDS", 3)
    monkeypatch.setattr(lease, "RENEWAL_INTERVAL_SECONDS", 0.5)
    script = (
        "import os, sys; from finepdfs_assets.corpus.store import Corpus\n"
        "with (corpus := Corpus.open(sys.argv[1], create=True)).acquire_lock('a killed build'):\n"
        "    corpus.share_lock(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, prefix], check=True)
    with (corpus := Corpus.open(prefix)).acquire_lock("the next build", can_share=True):
        assert not corpus.is_shared
