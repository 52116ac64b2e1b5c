"""The launcher, against fake `lmdeploy` and `nvidia-smi` commands that follow their documented interfaces."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import pytest

from finepdfs_assets.environment import CLUSTER_WORKERS
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool import Pool
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr import lmdeploy_server, shared_server
from finepdfs_assets.steps.ocr.recognition import check_engine, start_engine_server
from tests.stages.ocr.scans import ENGLISH, create_scan_pdf, render_text_image
from tests.support import generate_prose, read_rows

FAKE_LMDEPLOY = """#!{python}
import json, os, subprocess, sys
sys.path.insert(0, {root!r})
from tests.stages.ocr.server import ScriptedChatServer, stream_text
engine = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600"])
with open({log!r}, "a") as log:
    print(json.dumps({{"arguments": sys.argv[1:], "pids": [os.getpid(), engine.pid]}}), file=log)
if os.environ.get("OUT_OF_MEMORY"):
    sys.exit("CUDA out of memory")
port = int(sys.argv[sys.argv.index("--server-port") + 1])
ScriptedChatServer(default=stream_text({text!r}), port=port).serve_forever()
"""


@pytest.fixture
def gpu_machine(tmp_path, monkeypatch):
    """Return the model directory, and a function that lists the servers that were started."""
    log, model = tmp_path / "started.jsonl", tmp_path / "RolmOCR"
    model.mkdir()
    (model / "config.json").write_text("{}")
    log.touch()
    server = FAKE_LMDEPLOY.format(
        python=sys.executable, root=str(Path(__file__).parents[3]), log=str(log), text=ENGLISH
    )
    for name, script in (("lmdeploy", server), ("nvidia-smi", "#!/bin/sh\necho 'GPU 0: NVIDIA H100 (UUID: GPU-1)'")):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return model, lambda: [json.loads(line) for line in log.read_text().splitlines()]


def assert_terminated(servers):
    def is_alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(is_alive(pid) for server in servers for pid in server["pids"]):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_missing_gpu_is_reported_before_any_work(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(FinepdfsError, match=r"needs an NVIDIA GPU.*ocr\.engine=rapidocr"):
        check_engine(Settings(profile="finepdfs"))


def test_build_starts_one_loopback_server_only_when_pages_need_ocr(gpu_machine, build, tmp_path):
    model, list_servers = gpu_machine
    (source := tmp_path / "pdfs").mkdir()
    for seed in range(8):
        (source / f"{seed}.pdf").write_bytes(create_scan_pdf(generate_prose(seed), render_text_image(ENGLISH)))
    with Pool(1) as pool:
        for _ in range(2):
            settings = {"ocr.engine": "lmdeploy", "ocr.model": str(model)}
            build(tmp_path / "corpus", source, pool=pool, **settings)
            (source / "more.pdf").write_bytes(create_scan_pdf(generate_prose(9)))
        [server] = list_servers()
        assert_terminated([server])
    arguments = " ".join(server["arguments"])
    assert arguments.startswith(f"serve api_server {model} ")
    assert "--server-name 127.0.0.1 " in arguments
    assert "--session-len 8096 " in arguments
    assert ["pymupdf", "rolmOCR"] in [row["per_page_extractors"] for row in read_rows(tmp_path / "corpus")]


def test_check_model_requires_check_url(gpu_machine):
    model, _ = gpu_machine
    with pytest.raises(FinepdfsError, match=r"needs ocr\.check_url"):
        check_engine(Settings(ocr={"engine": "lmdeploy", "model": str(model), "check_model": "other"}))


def test_server_stops_after_an_error(gpu_machine):
    model, list_servers = gpu_machine
    with (
        pytest.raises(KeyboardInterrupt),
        start_engine_server(Settings(ocr={"engine": "lmdeploy", "model": str(model)})),
    ):
        raise KeyboardInterrupt
    assert_terminated(list_servers())


def test_cluster_worker_ends_its_lease_when_idle(gpu_machine, monkeypatch):
    model, list_servers = gpu_machine
    monkeypatch.setenv(CLUSTER_WORKERS, "1")
    monkeypatch.setattr(shared_server, "CLUSTER_IDLE_SECONDS", 0.01)
    with shared_server.ServerLease().run_server(model, "name", 1):
        assert len(list_servers()) == 1
    assert_terminated(list_servers())


def test_processes_share_a_server_until_the_last_one_is_killed(gpu_machine):
    model, list_servers = gpu_machine
    code = f"import {shared_server.__name__} as m\n"
    code += f"with m.SERVER_LEASE.run_server({str(model)!r}, 'name', 1) as url: print(url, flush=True)\ninput()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as first:
        url = first.stdout.readline()
        with subprocess.Popen([sys.executable, "-c", code], **pipes) as second:
            assert second.stdout.readline() == url
            first.kill()
            first.wait()
            assert httpx.get(f"{url.strip()}/models", trust_env=False).is_success
            second.kill()
    assert len(list_servers()) == 1
    assert_terminated(list_servers())


def test_server_stops_when_the_build_is_killed(gpu_machine):
    model, list_servers = gpu_machine
    code = f"import os, {lmdeploy_server.__name__} as m\n"
    code += f"with m.run_server({str(model)!r}, 'name', 1): os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9
    assert len(list_servers()) == 1
    assert_terminated(list_servers())


def test_startup_failure_includes_the_server_log(gpu_machine, monkeypatch):
    model, list_servers = gpu_machine
    monkeypatch.setenv("OUT_OF_MEMORY", "1")
    with (
        pytest.raises(FinepdfsError, match="CUDA out of memory"),
        shared_server.ServerLease().run_server(model, "name", 1),
    ):
        pass
    assert_terminated(list_servers())
