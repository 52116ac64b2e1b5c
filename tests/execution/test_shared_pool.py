import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

from finepdfs_assets.execution.shared_pool import SharedPool
from tests.execution import faults

pytestmark = pytest.mark.timeout(200)


def get_process_ids(pool, call_count=1, gpu=False):
    return {process_id for _, process_id in pool.run_calls([os.getpid] * call_count, gpu)}


def wait_for_exit(process_ids):
    while any(psutil.pid_exists(process_id) for process_id in process_ids):
        time.sleep(0.05)


def test_runs_share_their_workers_until_the_queue_is_empty(tmp_path):
    with (
        SharedPool(2, str(tmp_path), lambda: True) as first,
        SharedPool(2, str(tmp_path), lambda: True) as second,
        ThreadPoolExecutor() as executor,
    ):
        process_ids = set.union(*executor.map(partial(get_process_ids, call_count=10), (first, second)))
        assert len(process_ids) == 2
        first.reserve_gpu("ocr")
        gpu_process_ids = get_process_ids(first, gpu=True)
        first.release_gpu()
    with SharedPool(2, str(tmp_path), lambda: False) as last:
        assert get_process_ids(last, 4) <= process_ids
        last.reserve_gpu("ocr")
        assert get_process_ids(last, gpu=True) == gpu_process_ids
        last.reserve_gpu("embeddings")
        wait_for_exit(gpu_process_ids)
    wait_for_exit(process_ids)


def test_errors_reach_the_caller_and_a_dead_worker_loses_no_call(tmp_path):
    with SharedPool(1, str(tmp_path), lambda: False) as pool:
        with pytest.raises(ZeroDivisionError):
            list(pool.run_calls([partial(divmod, 1, 0)]))
        calls = [partial(faults.kill_worker_once, tmp_path / "marker", index) for index in range(6)]
        assert sorted(pool.run_calls(calls)) == [(index, index) for index in range(6)]


def test_busy_worker_exits_when_its_run_is_killed(tmp_path):
    code = f"""
import functools, os, sys, time
from {SharedPool.__module__} import SharedPool
calls = [os.getpid, functools.partial(time.sleep, 600)]
for _, process_id in SharedPool(1, sys.argv[1], lambda: True).run_calls(calls):
    print(process_id, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdout=subprocess.PIPE) as process:
        worker = psutil.Process(int(process.stdout.readline()))
        process.kill()
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_forked_workers_have_the_loaded_modules_and_a_killed_fork_server_loses_no_call(tmp_path):
    code = f"""
import functools, sys, wave, psutil
from finepdfs_assets.execution.worker_start import enable_forked_workers
from {SharedPool.__module__} import SharedPool
enable_forked_workers()
[fork_server] = psutil.Process().children()
call = functools.partial(eval, "'wave' in __import__('sys').modules")
with SharedPool(1, sys.argv[1], lambda: False) as pool:
    print(*pool.run_calls([call]))
    fork_server.kill()
    print(*pool.run_calls([call]), *pool.run_calls([call], gpu=True))
"""
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert output.splitlines() == ["(0, True)", "(0, True) (0, False)"]
