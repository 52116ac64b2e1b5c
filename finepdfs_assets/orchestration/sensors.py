"""The sensors and the schedule, which start runs automatically."""

import json
import time
from dataclasses import asdict

import dagster as dg

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.storage import CorpusBusyError
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations.watching import resolve_watched_source
from finepdfs_assets.orchestration.assets import get_job_name
from finepdfs_assets.orchestration.corpus_checks import check_corpus
from finepdfs_assets.orchestration.jobs import add_sources, create_add_request, update_datasets
from finepdfs_assets.orchestration.partitions import find_materialization, sync_partitions
from finepdfs_assets.orchestration.pools import register_pools
from finepdfs_assets.orchestration.runs import (
    ACTIVE_STATUSES,
    fail_runs,
    find_last_finished_run,
    list_interrupted_run_ids,
    list_unfinished_runs,
)
from finepdfs_assets.orchestration.tags import CODE_LOCATION_TAG, get_corpus_tags
from finepdfs_assets.pipeline.checks.acceptance import load_acceptances
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import Graph, PartitionScope
from finepdfs_assets.pipeline.lineage import list_partitions
from finepdfs_assets.pipeline.runner import find_stale_steps
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.stages.ingest.crawl import is_crawl
from finepdfs_assets.stages.ingest.crawl_list import list_crawls
from finepdfs_assets.stages.ingest.sources import list_entries
from finepdfs_assets.steps.language import LANGUAGE_INDEX, LID_SHARDS

TickResult = dg.RunRequest | dg.SkipReason
RUNNING = dg.DefaultSensorStatus.RUNNING
IMPLICIT_ASSET_JOB = "__ASSET_JOB"
"""Dagster's job name for the runs of the Materialize button and of backfills."""
MAX_CHECK_DELAY_SECONDS = 300
"""How long the checks of the whole corpus wait for a long backfill to end."""


def build_carry_through_sensor(location: str, graph: Graph[Step]) -> dg.SensorDefinition:
    @dg.sensor(
        name="carry_through",
        description="Rebuilds the languages that changed and releases the datasets, when the launched runs have ended. "
        "After a failed or terminated run, it waits for the next change.",
        job=update_datasets,
        minimum_interval_seconds=5,
        default_status=RUNNING,
    )
    def request_update(context: dg.SensorEvaluationContext) -> TickResult:
        corpus, instance = Corpus.open(location, create=True), context.instance
        state, corpus_tags = _compute_state(context, corpus, graph), get_corpus_tags(corpus)
        previous_state, _, previous_run_id = (context.cursor or "").partition(" ")
        if state == previous_state and not list_unfinished_runs(instance, corpus_tags):
            return dg.SkipReason("Nothing has changed.")
        register_pools(instance)  # for a deployment that `finepdfs ui` does not start
        has_pending_runs = _has_pending_runs(context)
        if has_pending_runs and not list_unfinished_runs(instance, corpus_tags):
            return dg.SkipReason("Waiting for the runs that are queued.")
        try:
            with corpus.acquire_lock("Dagster's sensor"):  # the lock was free, so these runs have no process
                fail_runs(instance, list_unfinished_runs(instance, corpus_tags))
                sync_partitions(instance, corpus)
        except CorpusBusyError:
            return dg.SkipReason("Waiting for the build in progress.")
        if has_pending_runs:
            return dg.SkipReason("Waiting for the runs that are queued.")
        last_run = find_last_finished_run(instance, [_get_code_location_tags(context), corpus_tags], check_corpus.name)
        context.update_cursor(f"{state} {last_run.run_id if last_run else ''}")
        if last_run and last_run.status == dg.DagsterRunStatus.CANCELED and last_run.run_id != previous_run_id:
            return dg.SkipReason("The last run was terminated. Launch update_datasets or build_everything to go on.")
        return dg.RunRequest() if _needs_update(corpus, graph) else dg.SkipReason("The datasets are up to date.")

    return request_update


def build_corpus_state_sensor(location: str, graph: Graph[Step]) -> dg.SensorDefinition:
    @dg.sensor(
        name="corpus_state",
        description="Keeps the checks of dataset_cards current, which show blocked partitions and pending work.",
        job=check_corpus,
        minimum_interval_seconds=5,
        default_status=RUNNING,
    )
    def request_checks(context: dg.SensorEvaluationContext) -> TickResult:
        corpus = Corpus.open(location, create=True)
        tag_filters = [_get_code_location_tags(context), get_corpus_tags(corpus)]
        last_run = find_last_finished_run(context.instance, tag_filters, check_corpus.name)
        state = compute_fingerprint(_compute_state(context, corpus, graph), last_run and last_run.run_id)
        checked_state, idle_state, change_time = json.loads(context.cursor or '["", "", 0]')
        if state == checked_state:
            return dg.SkipReason("Nothing has changed.")
        is_idle = not _has_pending_runs(context) and not list_unfinished_runs(context.instance, tag_filters[1])
        # One idle tick lets `carry_through` go first, so that work which it starts at once is not shown as pending.
        if (is_idle and state == idle_state) or (change_time and time.time() > change_time + MAX_CHECK_DELAY_SECONDS):
            context.update_cursor(json.dumps([state, "", 0]))
            return dg.RunRequest()
        context.update_cursor(json.dumps([checked_state, state if is_idle else "", change_time or time.time()]))
        return dg.SkipReason("Waiting for the runs in progress.")

    return request_checks


def build_watched_sources_sensor(location: str, graph: Graph[Step]) -> dg.SensorDefinition:
    @dg.sensor(
        name="watched_sources",
        description="Builds each location of the setting watch.sources when its files have changed, and two listings "
        "are then equal. A run that ended with its server is launched again.",
        job=add_sources,
        minimum_interval_seconds=30,
        default_status=RUNNING,
    )
    def request_changed_sources(context: dg.SensorEvaluationContext) -> TickResult:
        corpus = Corpus.open(location, create=True)
        build_context = BuildContext(corpus, corpus.load_settings(), graph)
        source_steps = build_context.graph.list_steps(PartitionScope.SOURCE)
        previous, handled, *seen_run_ids = json.loads(context.cursor or "[{}, {}]")  # location -> its listing's hash
        interrupted_run_ids = list_interrupted_run_ids(context.instance, {"dagster/sensor_name": "watched_sources"})
        if interrupted_run_ids != seen_run_ids:
            handled = {}
        current, changed_locations, errors = {}, [], []
        for watched in build_context.settings.watch.sources:
            try:
                source = resolve_watched_source(corpus, watched)
                current[watched] = compute_fingerprint([asdict(entry) for entry in list_entries(source)])
                if current[watched] == previous.get(watched) != handled.get(watched):
                    is_registered = corpus.get_sources().get(source.name) == source
                    if not is_registered or find_stale_steps(build_context, source_steps, source.name):
                        changed_locations.append(watched)
                    handled[watched] = current[watched]
            except (FinepdfsError, OSError) as error:
                errors.append(str(error))
        handled = {key: handled[key] for key in current if key in handled}
        context.update_cursor(json.dumps([current, handled, *interrupted_run_ids]))
        if changed_locations:
            return create_add_request(changed_locations)
        idle_reason = "No listing has changed and then stayed the same." if current else "`watch.sources` is empty."
        return dg.SkipReason(" ".join(errors) or idle_reason)

    return request_changed_sources


def build_new_crawls_schedule(location: str) -> dg.ScheduleDefinition:
    @dg.schedule(
        name="new_crawls",
        description="Adds the Common Crawl crawls that are newer than the newest that is built, or the latest if none "
        "is. It is off by default, because a crawl costs money.",
        job=add_sources,
        cron_schedule="0 6 * * *",
        execution_timezone="UTC",
    )
    def request_new_crawls() -> TickResult:
        corpus = Corpus.open(location, create=True)
        available = list_crawls(corpus.load_settings().crawl)
        built = [name for name in corpus.get_sources() if is_crawl(name) and corpus.get_manifest(LID_SHARDS, name)]
        new_crawls = sorted(crawl for crawl in available if crawl > max(built)) if built else available[:1]
        return create_add_request(new_crawls) if new_crawls else dg.SkipReason("There is no new crawl.")

    return request_new_crawls


def _compute_state(context: dg.SensorEvaluationContext, corpus: Corpus, graph: Graph[Step]) -> str:
    """Return a hash of everything that can require an update. An update's own runs don't change it."""
    instance, tags = context.instance, _get_code_location_tags(context)
    source_record = find_materialization(instance, LID_SHARDS)
    job_names = [IMPLICIT_ASSET_JOB, *map(get_job_name, graph.list_phases())]
    manual_run_ids = [instance.get_run_ids(dg.RunsFilter(job_name=name, tags=tags), limit=1) for name in job_names]
    return compute_fingerprint(
        source_record and source_record.storage_id,
        manual_run_ids,
        list_interrupted_run_ids(instance, tags),
        corpus.load_overrides(),
        list(corpus.get_sources()),
        len(load_acceptances(corpus)),
    )


def _has_pending_runs(context: dg.SensorEvaluationContext) -> bool:
    statuses = [dg.DagsterRunStatus.QUEUED, *ACTIVE_STATUSES]
    runs = context.instance.get_runs(dg.RunsFilter(statuses=statuses, tags=_get_code_location_tags(context)), limit=2)
    return len(runs) > 1 or any(run.job_name != check_corpus.name for run in runs)


def _get_code_location_tags(context: dg.SensorEvaluationContext) -> dict[str, str]:
    """Return the tag of this code location's runs. The runs of a `DagsterLauncher` don't have it."""
    origin = context.code_location_origin
    return {CODE_LOCATION_TAG: origin.location_name if origin else ""}


def _needs_update(corpus: Corpus, graph: Graph[Step]) -> bool:
    """Return whether a step after the sources is stale. For a bucket that could time out, so the run decides."""
    sources = corpus.get_sources()
    if not corpus.storage.local_root:
        return bool(sources)
    if not (corpus.get_manifest(LANGUAGE_INDEX) or any(corpus.get_header(LID_SHARDS, name) for name in sources)):
        return False
    context = BuildContext(corpus, corpus.load_settings(), graph)
    return any(
        find_stale_steps(context, phase, partition)
        for phase in context.graph.list_phases()
        if phase[0].scope != PartitionScope.SOURCE
        for partition in list_partitions(context, phase[0].scope)
    )
