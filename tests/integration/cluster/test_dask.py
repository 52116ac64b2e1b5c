import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import dask
import distributed
import psutil
import pytest

from finepdfs_assets.errors import DocumentError, FinepdfsError
from finepdfs_assets.execution.isolation import get_worker_sandbox
from finepdfs_assets.execution.pool_factory import open_pool
from finepdfs_assets.settings.execution import ExecutionSettings
from finepdfs_assets.settings.limits import LimitsSettings
from tests.integration.cluster.servers import HOST, DaskCluster, wait_until


def open_dask_pool(address="", **settings):
    return open_pool(ExecutionSettings(executor="dask", scheduler=address, **settings))


def run_calls(pool, *calls, gpu=False):
    return [result for _, result in sorted(pool.run_calls(calls, gpu))]


def get_worker_identity():
    return distributed.get_worker().name, os.getpid()


def call_in_sandbox(seconds, function, *args):
    try:
        return get_worker_sandbox(LimitsSettings(seconds=seconds, memory_mb=500)).call_function(function, *args)
    except DocumentError as error:
        return error.reason


def test_calls_are_scheduled_and_sandboxed_and_missing_worker_is_reported(tmp_path):
    with DaskCluster(tmp_path) as cluster:
        cluster.add_worker("--name=plain")
        with open_dask_pool(cluster.address) as pool:
            crash, hang = (
                partial(call_in_sandbox, 60, signal.raise_signal, signal.SIGKILL),
                partial(call_in_sandbox, 0.2, time.sleep, 99),
            )
            initial_identity = run_calls(pool, get_worker_identity)
            assert run_calls(pool, crash, hang, partial(call_in_sandbox, 60, len, "abc")) == ["crash", "timeout", 3]
            assert run_calls(pool, get_worker_identity) == initial_identity
            with pytest.raises(ZeroDivisionError):
                run_calls(pool, partial(divmod, 1, 0))
        with open_dask_pool(cluster.address, wait_seconds=0.1) as pool, pytest.raises(FinepdfsError, match="GPU=1"):
            run_calls(pool, get_worker_identity, gpu=True)

        cluster.add_worker("--name=gpu", "--resources=GPU=1")
        with open_dask_pool(cluster.address) as pool:
            first, second = (set(run_calls(pool, *[get_worker_identity] * 6, gpu=True)) for _ in range(2))
            assert [name for name, _ in (*first, *second)] == ["gpu", "gpu"]
            assert first != second  # a new process, so the GPU is free

            threaded = cluster.add_worker("--nthreads=2", "--no-nanny")
            with pytest.raises(FinepdfsError, match="--nthreads 1"):
                wait_until(lambda: not run_calls(pool, *[partial(time.sleep, 0.1)] * 8), "the new worker")
            threaded.kill()
            threaded.wait()
            with pytest.raises(FinepdfsError, match="scheduler"):
                run_calls(pool, partial(os.kill, cluster.scheduler.pid, signal.SIGKILL), partial(time.sleep, 60))


def test_unreachable_scheduler_is_reported():
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind((HOST, 0))
        pool = open_dask_pool(f"tcp://{HOST}:{closed.getsockname()[1]}")
        with pool, pytest.raises(FinepdfsError, match=r"execution\.scheduler"):
            run_calls(pool, os.getpid)


def test_local_cluster_listens_on_loopback_and_stops_on_exit():
    with open_dask_pool(workers=1) as pool:
        [worker] = map(psutil.Process, run_calls(pool, os.getpid))
        sockets = [*worker.net_connections(), *psutil.Process().net_connections()]
        assert {connection.laddr.ip for connection in sockets if connection.status == psutil.CONN_LISTEN} == {HOST}
    wait_until(lambda: not worker.is_running(), "the worker to end")


def test_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os\n"
        "from finepdfs_assets.execution.pool_factory import open_pool\n"
        "from finepdfs_assets.settings.execution import ExecutionSettings\n"
        "print('started', flush=True)\n"
        "with open_pool(ExecutionSettings(executor='dask', workers=1)) as pool:\n"
        "    list(pool.run_calls([os.getpid]))\n"
    )
    result = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stdout) == (0, "started\n")
