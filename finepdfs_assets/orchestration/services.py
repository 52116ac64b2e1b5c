"""The program behind `finepdfs ui`: `dagster dev`, with backfills and runs that start at once.

It runs the daemon itself, and starts the code server and the web server. `server.py` kills them as one process group.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from dagster._cli.proxy_server_manager import ProxyServerManager
from dagster._cli.utils import get_instance_for_cli
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus
from dagster._core.instance import InstanceRef
from dagster._core.workspace.load_target import ModuleTarget, WorkspaceFileTarget
from dagster._daemon.controller import create_daemon_of_type, daemon_controller_from_instance
from dagster._daemon.daemon import BackfillDaemon, DagsterDaemon

from finepdfs_assets.environment import prepare_process
from finepdfs_assets.orchestration.connections import reuse_connections
from finepdfs_assets.orchestration.run_processes import select_forking_launcher, start_fork_server
from finepdfs_assets.orchestration.runs import FINISHED_STATUSES
from finepdfs_assets.orchestration.sqlite_storage import select_storage_classes

LOG_LEVEL = "warning"
BACKFILL_POLL_SECONDS = 0.5
UNFINISHED_BACKFILLS = BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED, BulkActionStatus.CANCELING])
FINISHED_RUNS = dg.RunsFilter(statuses=FINISHED_STATUSES)


class _BackfillChanges:
    """Takes the place of the event on which the backfill daemon waits for 30 s between its iterations."""

    def __init__(self, instance: dg.DagsterInstance, shutdown_event: threading.Event) -> None:
        self._instance = instance
        self._shutdown_event = shutdown_event
        self._state: object = None

    def wait(self, timeout_seconds: float) -> None:
        """Return early if a backfill was launched or canceled, or a run has ended during a backfill."""
        deadline, previous_state = time.monotonic() + timeout_seconds, self._state
        while not self._shutdown_event.wait(BACKFILL_POLL_SECONDS):
            backfills = self._instance.get_backfills(UNFINISHED_BACKFILLS)
            statuses = {backfill.backfill_id: backfill.status for backfill in backfills}
            self._state = statuses and (statuses, self._instance.get_runs_count(FINISHED_RUNS))
            if self._state != previous_state or time.monotonic() > deadline:
                return


class _ResponsiveBackfillDaemon(BackfillDaemon):
    def core_loop(self, workspace_process_context: Any, shutdown_event: threading.Event) -> Any:
        changes: Any = _BackfillChanges(workspace_process_context.instance, shutdown_event)
        yield from super().core_loop(workspace_process_context, changes)


def _create_daemons(instance: dg.DagsterInstance) -> Iterator[DagsterDaemon]:
    for daemon_type in instance.get_required_daemon_types():
        if daemon_type == BackfillDaemon.daemon_type():
            yield _ResponsiveBackfillDaemon(instance.get_backfill_settings())
        else:
            yield create_daemon_of_type(daemon_type, instance)


def _select_classes(instance_ref: InstanceRef) -> InstanceRef:
    return select_forking_launcher(select_storage_classes(instance_ref))


def _run_web_server(options: list[str]) -> None:
    """Exit with the web server, which stops only after a failure."""
    subprocess.run([sys.executable, "-P", "-m", "dagster_webserver", "--dagster-log-level", LOG_LEVEL, *options])
    os._exit(1)


def main() -> None:
    """Serve the definitions in the module `sys.argv[1]`. The arguments after its directory go to the web server."""
    prepare_process()
    module_name, working_directory, *web_server_options = sys.argv[1:]
    os.environ |= {"DAGSTER_IS_DEV_CLI": "1", "DAGSTER_verbose": ""}  # stack traces omit Dagster's own frames
    target = ModuleTarget(
        module_name=module_name, attribute=None, working_directory=working_directory, location_name=None
    )
    with (
        get_instance_for_cli() as stored_instance,
        dg.DagsterInstance.from_ref(_select_classes(stored_instance.get_ref())) as instance,
        reuse_connections(Path(instance.root_directory)),
        ProxyServerManager(instance, target, LOG_LEVEL) as code_server,
    ):
        workspace_path = Path(working_directory, "ui-workspace.yaml")
        workspace_path.write_text(yaml.dump({"load_from": code_server.get_code_server_specs()}))
        web_server_options += ["--instance-ref", dg.serialize_value(instance.get_ref()), "-w", str(workspace_path)]
        threading.Thread(target=_run_web_server, args=(web_server_options,), daemon=True).start()
        start_fork_server()
        workspace = WorkspaceFileTarget(paths=[str(workspace_path)])
        with daemon_controller_from_instance(
            instance, workspace, gen_daemons=_create_daemons, log_level=LOG_LEVEL
        ) as controller:
            controller.check_daemon_loop()


if __name__ == "__main__":
    main()
