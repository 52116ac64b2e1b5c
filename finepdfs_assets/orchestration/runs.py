"""Queries the runs of an instance, and closes those that were interrupted or whose process has exited."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import dagster as dg
from dagster._core.events import JobFailureData, RunFailureReason
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus

from finepdfs_assets.cancellation import cancel_when
from finepdfs_assets.orchestration.tags import CORPUS_TAG, LAUNCHED_BY_TAG

ACTIVE_STATUSES = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
FINISHED_STATUSES = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
TERMINATED_STATUSES = [dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED]
INTERRUPTION = RunFailureReason.UNEXPECTED_TERMINATION
TERMINATION_POLL_SECONDS = 2
RECENT_RUN_COUNT = 20


def list_unfinished_runs(instance: dg.DagsterInstance, tags: Mapping[str, str]) -> list[dg.DagsterRun]:
    """Return the runs with `tags` that are neither queued nor finished."""
    statuses = [dg.DagsterRunStatus.NOT_STARTED, *ACTIVE_STATUSES]
    return list(instance.get_runs(dg.RunsFilter(statuses=statuses, tags=tags)))


def list_interrupted_run_ids(instance: dg.DagsterInstance, tags: Mapping[str, str]) -> list[str]:
    """Return the id of the last run with `tags` that was stopped together with its server, if there is one."""
    return list(
        instance.get_run_ids(dg.RunsFilter(tags={**tags, "dagster/failure_reason": INTERRUPTION.value}), limit=1)
    )


def find_last_finished_run(
    instance: dg.DagsterInstance, tag_filters: list[dict[str, str]], ignored_job_name: str
) -> dg.DagsterRun | None:
    """Return the run that ended last, of those that match one of `tag_filters` and that no other run started."""
    filters = (dg.RunsFilter(statuses=FINISHED_STATUSES, tags=tags) for tags in tag_filters)
    records = (
        record
        for runs_filter in filters
        for record in instance.get_run_records(runs_filter, RECENT_RUN_COUNT, order_by="end_time")
        if record.dagster_run.job_name != ignored_job_name and LAUNCHED_BY_TAG not in record.dagster_run.tags
    )
    last_record = max(records, key=lambda record: record.end_time or 0, default=None)
    return last_record.dagster_run if last_record else None


def has_other_work(instance: dg.DagsterInstance | None, run_id: str) -> bool:
    """Return whether a run other than `run_id` is queued or active, or a backfill has yet to launch one."""
    if instance is None:
        return False
    run_ids = instance.get_run_ids(dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED, *ACTIVE_STATUSES]), limit=2)
    backfills = instance.get_backfills(BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED]))
    return any(other != run_id for other in run_ids) or any(backfill.is_asset_backfill for backfill in backfills)


@contextmanager
def cancel_on_interrupt(context: dg.OpExecutionContext | dg.AssetExecutionContext) -> Iterator[None]:
    """Make a launcher's run obey Terminate, and end as canceled when it is interrupted.

    It has no process that Dagster could signal, and Dagster takes an interruption that it did not send for a failure.
    """
    instance, run, next_poll_time = context.instance, context.run, time.monotonic() + TERMINATION_POLL_SECONDS
    if CORPUS_TAG not in run.tags:
        yield
        return
    is_terminated = False

    def poll_termination() -> bool:
        nonlocal next_poll_time, is_terminated
        if not is_terminated and time.monotonic() > next_poll_time:
            next_poll_time = time.monotonic() + TERMINATION_POLL_SECONDS
            is_terminated = is_run_terminated(instance, run.run_id)
        return is_terminated

    try:
        with cancel_when(poll_termination):
            yield
    except KeyboardInterrupt, dg.DagsterExecutionInterruptedError:
        run_id = run.tags.get(LAUNCHED_BY_TAG, run.run_id) if is_terminated else run.run_id
        if (other_run := instance.get_run_by_id(run_id)) and other_run.status == dg.DagsterRunStatus.STARTED:
            instance.report_run_canceling(other_run, "Another run of the same build was terminated or interrupted.")
        raise


def is_run_terminated(instance: dg.DagsterInstance, run_id: str) -> bool:
    """Return whether Terminate was requested. It is polled, so it does not load the run."""
    return bool(instance.get_run_ids(dg.RunsFilter(run_ids=[run_id], statuses=TERMINATED_STATUSES)))


def fail_runs(instance: dg.DagsterInstance, runs: Iterable[dg.DagsterRun]) -> None:
    for run in runs:
        message = "The run's process was terminated. The shards that it finished are kept."
        if run.status == dg.DagsterRunStatus.CANCELING:
            instance.report_run_canceled(run, message)
        else:
            instance.report_run_failed(run, message, JobFailureData(None, INTERRUPTION))
