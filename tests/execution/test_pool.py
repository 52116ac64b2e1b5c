import os
from functools import partial

import psutil
import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution import local_executor
from finepdfs_assets.execution.pool import Pool
from tests.execution import faults

pytestmark = pytest.mark.timeout(120)


@pytest.mark.timeout(600)
def test_a_dead_worker_loses_no_call(tmp_path, request):
    for attempt in range(300 if request.config.getoption("--thorough") else 3):
        marker = tmp_path / str(attempt)
        with Pool(2) as pool:
            results = sorted(pool.run_calls([partial(faults.kill_worker_once, marker, index) for index in range(6)]))
        assert results == [(index, index) for index in range(6)]
        assert marker.exists()


def test_pool_restarts_although_a_worker_ignores_sigterm(tmp_path):
    with Pool(2) as pool:
        results = sorted(
            pool.run_calls([partial(faults.simulate_ignored_sigterm, tmp_path, index) for index in range(2)])
        )
    assert results == [(0, 0), (1, 1)]
    assert (tmp_path / "exited").exists()


def test_pool_restarts_when_a_worker_exits_while_sending_its_result(tmp_path):
    with Pool(1) as pool:
        assert list(pool.run_calls([partial(faults.send_partial_result, tmp_path / "marker")])) == [(0, "complete")]


def test_close_kills_a_worker_that_does_not_exit(monkeypatch):
    monkeypatch.setattr(local_executor, "SHUTDOWN_TIMEOUT_SECONDS", 0.2)
    with Pool(1) as pool:
        [(_, pid)] = pool.run_calls([faults.start_endless_thread])
    assert not psutil.pid_exists(pid)


def test_workers_that_always_die_end_the_run():
    with Pool(1) as pool, pytest.raises(FinepdfsError, match="keep dying"):
        list(pool.run_calls([partial(os._exit, 1)]))
