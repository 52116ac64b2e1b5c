"""Starts the runs of `finepdfs ui` from a fork server that has done their imports, which saves each run seconds."""

import multiprocessing
import sys
import threading
import time
from pathlib import Path
from typing import Any, Self

import dagster as dg
from dagster._core.instance import InstanceRef
from dagster._core.launcher import LaunchRunContext, RunLauncher
from dagster._grpc.impl import core_execute_run
from dagster._serdes import ConfigurableClass, ConfigurableClassData
from dagster._utils import get_run_crash_explanation, send_interrupt
from dagster._utils.hosted_user_process import recon_job_from_origin
from dagster._utils.interrupts import capture_interrupts

from finepdfs_assets.environment import prepare_process
from finepdfs_assets.execution.local_executor import hide_main_module
from finepdfs_assets.execution.worker_start import enable_forked_workers
from finepdfs_assets.orchestration.connections import reuse_connections
from finepdfs_assets.orchestration.runs import is_run_terminated

PRELOADED_MODULES = [
    __name__,
    "finepdfs_assets.orchestration.code_location",
    "finepdfs_assets.orchestration.sqlite_storage",
    "finepdfs_assets.execution.shared_pool",
    "finepdfs_assets.inference.chat",
    "dagster._core.execution.plan.execute_plan",
    "dagster._core.executor.in_process",
    "dagster._core.secrets.env_file",
    "dagster._utils.test",
    "httpcore2",
    "huggingface_hub._snapshot_download",
    "pyarrow.pandas_compat",
    "upath.implementations.local",
    "pandas",  # PyArrow imports it if it is installed
]
"""A run loads the definitions and the user's functions itself, so it follows **Reload definitions**."""
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"  # the system libraries of macOS can't be forked
TERMINATION_POLL_SECONDS = 1
FORK_SERVER_EXIT_CODE = 255
"""What `multiprocessing` reports for a child that may still run, after the fork server has exited."""


class ForkingRunLauncher(RunLauncher, ConfigurableClass):
    """A run watches its own status, so any process can terminate it."""

    def __init__(self, inst_data: ConfigurableClassData | None = None) -> None:
        super().__init__()
        self._inst_data = inst_data

    @property
    def inst_data(self) -> ConfigurableClassData | None:
        return self._inst_data

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData, config_value: Any) -> Self:
        return cls(inst_data)

    def launch_run(self, context: LaunchRunContext) -> None:
        run_id = context.dagster_run.run_id
        process = _start_process(_execute_run, self._instance.get_ref(), run_id)
        threading.Thread(target=self._report_crash, args=(process, run_id), daemon=True).start()

    def terminate(self, run_id: str) -> bool:
        if (run := self._instance.get_run_by_id(run_id)) is None or run.is_finished:
            return False
        self._instance.report_run_canceling(run)
        return True

    def _report_crash(self, process: multiprocessing.process.BaseProcess, run_id: str) -> None:
        process.join()
        run = self._instance.get_run_by_id(run_id)
        if run and not run.is_finished and process.exitcode != FORK_SERVER_EXIT_CODE:
            message = get_run_crash_explanation("The run's process", process.exitcode or 0)
            is_terminated = run.status == dg.DagsterRunStatus.CANCELING
            (self._instance.report_run_canceled if is_terminated else self._instance.report_run_failed)(run, message)


def select_forking_launcher(instance_ref: InstanceRef) -> InstanceRef:
    """Return `instance_ref` with `ForkingRunLauncher`, unless `dagster.yaml` names a launcher. Nothing is stored."""
    if instance_ref.run_launcher_data and instance_ref.run_launcher_data.class_name != "DefaultRunLauncher":
        return instance_ref
    return instance_ref._replace(run_launcher_data=ConfigurableClassData(__name__, ForkingRunLauncher.__name__, "{}"))


def start_fork_server() -> None:
    """Load the libraries before the first run needs them."""
    threading.Thread(target=lambda: _start_process(prepare_process).join(), daemon=True).start()


def _start_process(function: Any, *arguments: object) -> multiprocessing.process.BaseProcess:
    context: Any = multiprocessing.get_context(START_METHOD)
    context.set_forkserver_preload(PRELOADED_MODULES)
    process = context.Process(target=function, args=arguments)
    with hide_main_module():
        process.start()
    return process


def _execute_run(instance_ref: InstanceRef, run_id: str) -> None:
    prepare_process()
    enable_forked_workers()
    with (
        capture_interrupts(),
        dg.DagsterInstance.from_ref(instance_ref) as instance,
        reuse_connections(Path(instance.root_directory)),
    ):
        run = instance.get_run_by_id(run_id)
        assert run and run.job_code_origin
        threading.Thread(target=_interrupt_on_termination, args=(instance, run_id), daemon=True).start()
        for _ in core_execute_run(recon_job_from_origin(run.job_code_origin), run, instance, inject_env_vars=False):
            pass


def _interrupt_on_termination(instance: dg.DagsterInstance, run_id: str) -> None:
    while not is_run_terminated(instance, run_id):
        time.sleep(TERMINATION_POLL_SECONDS)
    send_interrupt()
