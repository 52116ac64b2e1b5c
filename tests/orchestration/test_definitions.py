"""The code location's jobs, sensors and schedule, evaluated in this process."""

from contextlib import nullcontext
from pathlib import Path

import dagster as dg
import pytest
import yaml

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations import intake
from finepdfs_assets.orchestration import resources
from finepdfs_assets.orchestration.assets import build_assets
from finepdfs_assets.orchestration.code_location import build_definitions
from finepdfs_assets.orchestration.launcher import QUIET_RUN_CONFIG
from finepdfs_assets.orchestration.partitions import sync_partitions
from finepdfs_assets.orchestration.runs import fail_runs
from finepdfs_assets.orchestration.server import DEFINITIONS_MODULE
from finepdfs_assets.orchestration.tags import CODE_LOCATION_TAG, CORPUS_TAG
from finepdfs_assets.pipeline.checks.acceptance import load_acceptances
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.settings.loading import merge_overrides, validate_settings
from finepdfs_assets.steps.graph import GRAPH
from tests.orchestration.inputs import (
    generate_text,
    get_check_evaluation,
    get_materialization,
    list_run_partitions,
    write_damaged,
    write_texts,
)
from tests.stages.ingest.commoncrawl import Capture, CommonCrawlServer
from tests.steps.ingest.source_files import write_inputs
from tests.support import get_balanced_status, make_pdf, read_rows, write_jsonl


@pytest.fixture
def run_job(definitions, instance, corpus):
    def run_job(job, ops=None, **options):
        config = QUIET_RUN_CONFIG | {"ops": {name: {"config": values} for name, values in (ops or {}).items()}}
        result = definitions.resolve_job_def(job).execute_in_process(config, instance=instance, **options)
        corpus.clear_cache()
        return result

    return run_job


@pytest.fixture
def evaluate_sensor(definitions, instance):
    """Return a function that evaluates a sensor as the daemon does, and returns its run requests or skip message."""
    cursors = {}

    def evaluate_sensor(name):
        context = dg.build_sensor_context(instance=instance, cursor=cursors.get(name), definitions=definitions)
        result = definitions.resolve_sensor_def(name).evaluate_tick(context)
        cursors[name] = result.cursor
        return result.run_requests or result.skip_message

    return evaluate_sensor


def save_settings(corpus, **settings):
    corpus.save_settings(merge_overrides(corpus.load_overrides(), None, settings))


def get_locations(request):
    return request.run_config["ops"]["add"]["config"]["locations"]


def test_definitions_load_without_creating_a_corpus(tmp_path):
    definitions = build_definitions(str(tmp_path / "none"))
    dg.Definitions.validate_loadable(definitions)
    assert not (tmp_path / "none").exists()
    assert all(spec.description for spec in definitions.resolve_all_asset_specs())
    assert {sensor.default_status for sensor in definitions.sensors} == {dg.DefaultSensorStatus.RUNNING}
    assert {schedule.default_status for schedule in definitions.schedules} == {dg.DefaultScheduleStatus.STOPPED}
    assert all(entry.description for entry in (*definitions.sensors, *definitions.schedules, *definitions.jobs))
    workspace = yaml.safe_load((Path(__file__).parents[2] / "workspace.yaml").read_text())
    assert workspace == {"load_from": [{"python_module": DEFINITIONS_MODULE}]}


def test_only_steps_that_use_a_gpu_are_in_its_pool():
    assert {assets.op.pool for assets in build_assets(GRAPH, validate_settings({}))} == {"cpu"}
    multi_assets = build_assets(GRAPH, validate_settings({"ocr": {"engine": "lmdeploy"}}))
    assert [assets.keys for assets in multi_assets if assets.op.pool == "gpu"] == [{dg.AssetKey("ocr_extractions")}]


def test_sensor_gives_the_pools_their_limit_before_the_first_backfill(instance, evaluate_sensor):
    instance.event_log_storage.set_concurrency_slots("gpu", 1)
    evaluate_sensor("carry_through")
    assert {pool.name: pool.limit for pool in instance.event_log_storage.get_pool_limits()} == {"cpu": 4, "gpu": 1}


def test_sensor_requests_an_update_after_a_source_is_built(corpus, instance, run_job, evaluate_sensor, tmp_path):
    run_job("update_datasets")
    assert evaluate_sensor("carry_through") == "The datasets are up to date."
    late, unbuilt = write_texts(tmp_path / "late", "fra_Latn"), write_texts(tmp_path / "idle", "spa_Latn")
    run_job("add_sources", {"add": {"locations": [str(late), str(unbuilt)], "build": False}})
    assert sorted(instance.get_dynamic_partitions("finepdfs_source")) == list(corpus.get_sources())
    run_job("build_source", partition_key=next(name for name in corpus.get_sources() if name.startswith("late")))
    with corpus.acquire_lock("a build"):
        assert "Waiting" in evaluate_sensor("carry_through")
    killed = instance.add_run(dg.DagsterRun("j", status=dg.DagsterRunStatus.STARTED, tags={CORPUS_TAG: "local"}))
    assert isinstance(evaluate_sensor("carry_through")[0], dg.RunRequest)
    assert instance.get_run_by_id(killed.run_id).is_finished
    assert evaluate_sensor("carry_through") == "Nothing has changed."
    previous_count = instance.get_runs_count()
    run_job("update_datasets")
    assert list_run_partitions(instance, "build_language", previous_count) == ["fra_Latn"]
    assert sorted(get_balanced_status(corpus.storage.uri).languages) == ["deu_Latn", "eng_Latn", "fra_Latn"]
    assert evaluate_sensor("carry_through") == "Nothing has changed."


def test_partition_stays_locked_between_the_ops_of_its_run(corpus, instance, pool, monkeypatch):
    """A takedown that got in between would leave the next op with inputs that are out of date."""
    monkeypatch.setattr(resources, "open_shared_pool", lambda *_: nullcontext(pool))
    [source] = corpus.get_sources()
    with resources.RunBuilder(corpus, GRAPH, dg.build_init_resource_context(instance=instance)) as builder:
        with builder.open_context(PartitionScope.SOURCE, source):
            pass
        assert list(corpus.storage.list_lock_holders(".locks/partitions")) == [f"source-{source}"]
        with builder.open_context():
            assert not corpus.storage.list_lock_holders(".locks/partitions")


def test_manual_release_builds_missing_languages(corpus, run_job, tmp_path):
    run_job("add_sources", {"add": {"locations": [str(write_texts(tmp_path / "late", "fra_Latn"))], "build": False}})
    run_job("build_source", partition_key=next(name for name in corpus.get_sources() if name.startswith("late")))
    assert run_job("release_datasets").asset_materializations_for_node("dataset_cards")
    assert "fra_Latn" in get_balanced_status(corpus.storage.uri).languages


def test_accept_check_job_unblocks_the_source(corpus, instance, run_job, evaluate_sensor, tmp_path):
    run_job("add_sources", {"add": {"locations": [str(write_texts(write_damaged(tmp_path / "bad"), "fra_Latn"))]}})
    [name] = get_balanced_status(corpus.storage.uri).blocked
    assert evaluate_sensor("carry_through") == "The datasets are up to date."
    run_job(
        "accept_check", {"accept": {"partition": name, "check": "failure_share", "reason": "Known", "reviewer": "Ada"}}
    )
    assert [(entry.reason, entry.reviewer) for entry in load_acceptances(corpus)] == [("Known", "Ada")]
    check = get_check_evaluation(instance, "lid_shards", "failure_share", name)
    assert check.passed
    assert "Known" in check.metadata["accepted"].value
    assert "failed checks" not in get_materialization(instance, "lid_shards", name).metadata
    assert isinstance(evaluate_sensor("carry_through")[0], dg.RunRequest)
    run_job("update_datasets")
    assert "fra_Latn" in get_balanced_status(corpus.storage.uri).languages


def test_checks_can_run_without_their_asset(definitions, instance):
    key = dg.AssetCheckKey(dg.AssetKey("corpus"), "offsets")
    job = definitions.resolve_job_def("build_language").get_subset(asset_selection=set(), asset_check_selection={key})
    result = job.execute_in_process(QUIET_RUN_CONFIG, instance=instance, partition_key="eng_Latn")
    assert [(result.asset_check_key, result.passed) for result in result.get_asset_check_evaluations()] == [(key, True)]
    assert not result.get_asset_materialization_events()


def test_checks_that_are_executed_without_a_partition_run_on_all(definitions, instance):
    key = dg.AssetCheckKey(dg.AssetKey("corpus"), "offsets")
    job = definitions.resolve_job_def("build_language").get_subset(asset_selection=set(), asset_check_selection={key})
    previous_count = len(instance.event_log_storage.get_asset_check_execution_history(key, 99))
    assert job.execute_in_process(QUIET_RUN_CONFIG, instance=instance).success
    assert job.execute_in_process(
        QUIET_RUN_CONFIG, instance=instance
    ).success  # a second result for the same partitions
    history = instance.event_log_storage.get_asset_check_execution_history(key, 99)[:-previous_count]
    passed = {record.partition for record in history if record.status.name == "SUCCEEDED"}
    assert passed == set(instance.get_dynamic_partitions("finepdfs_language"))


def test_change_settings_job_stores_only_valid_settings(corpus, run_job, evaluate_sensor):
    run_job("change_settings", {"settings": {"quality": {"edu_share": 0.5}, "checks": {"min_documents": "default"}}})
    assert (corpus.load_settings().quality.edu_share, corpus.load_settings().checks.min_documents) == (0.5, 1000)
    assert corpus.load_settings().ocr.engine == "none"
    assert isinstance(evaluate_sensor("carry_through")[0], dg.RunRequest)
    with pytest.raises(dg.Failure, match=r"quality\.edu_share"):
        run_job("change_settings", {"settings": {"quality": {"edu_share": 7}}})
    assert corpus.load_settings().quality.edu_share == 0.5


def test_pending_source_settings_are_shown_with_the_job_that_applies_them(corpus, instance, run_job, evaluate_sensor):
    def get_pending_check():
        assert "Waiting" in evaluate_sensor("corpus_state")
        assert isinstance(evaluate_sensor("corpus_state")[0], dg.RunRequest)
        run_job("check_corpus")
        assert evaluate_sensor("corpus_state") == "Nothing has changed."
        return get_check_evaluation(instance, "dataset_cards", "nothing_pending", None)

    assert get_pending_check().passed
    run_job("change_settings", {"settings": {"limits": {"pages": 3}}})
    check = get_pending_check()
    assert (check.passed, "build_everything" in check.description) == (False, True)
    assert "text_extractions" in check.metadata["example 1"].value
    run_job("build_everything")
    assert get_pending_check().passed


@pytest.mark.parametrize("is_terminated", [True, False])
def test_sensor_resumes_after_a_server_stop_but_not_after_terminate(corpus, instance, evaluate_sensor, is_terminated):
    save_settings(corpus, **{"quality.edu_share": 0.5})
    assert isinstance(evaluate_sensor("carry_through")[0], dg.RunRequest)
    status = dg.DagsterRunStatus.CANCELING if is_terminated else dg.DagsterRunStatus.STARTED
    fail_runs(instance, [instance.add_run(dg.DagsterRun("j", status=status, tags={CODE_LOCATION_TAG: ""}))])
    if is_terminated:
        save_settings(corpus, **{"quality.edu_share": 0.6})  # stands for what the terminated run had changed
        assert "was terminated" in evaluate_sensor("carry_through")
        assert evaluate_sensor("carry_through") == "Nothing has changed."
        save_settings(corpus, **{"quality.edu_share": 0.7})
    assert isinstance(evaluate_sensor("carry_through")[0], dg.RunRequest)


def test_remove_sources_job_removes_documents_and_partitions(corpus, instance, run_job):
    run_job("remove_sources", {"forget": {"names": list(corpus.get_sources())}})
    assert (read_rows(corpus.storage.uri), instance.get_dynamic_partitions("finepdfs_source")) == ([], [])


def test_one_watched_directory_needs_no_list_and_must_exist(corpus, run_job, tmp_path):
    (tmp_path / "inbox").mkdir()
    with pytest.raises(dg.Failure, match=r"inbxo.*doesn't exist"):
        run_job("change_settings", {"settings": {"watch": {"sources": str(tmp_path / "inbxo")}}})
    run_job("change_settings", {"settings": {"watch": {"sources": str(tmp_path / "inbox")}}})
    assert corpus.load_settings().watch.sources == (str(tmp_path / "inbox"),)


def test_watched_files_wait_and_are_requested_again_after_a_server_stop(corpus, instance, evaluate_sensor, tmp_path):
    inbox = write_inputs(tmp_path / "inbox", range(100, 103))
    save_settings(corpus, **{"watch.sources": [str(inbox)]})
    evaluate_sensor("watched_sources")
    [request] = evaluate_sensor("watched_sources")
    run = instance.add_run(dg.DagsterRun("add_sources", status=dg.DagsterRunStatus.STARTED, tags=request.tags))
    assert "No listing" in evaluate_sensor("watched_sources")
    fail_runs(instance, [run])
    assert get_balanced_status(corpus.storage.uri).waiting == {"not_built_yet": 3}
    assert get_locations(evaluate_sensor("watched_sources")[0]) == [str(inbox)]
    assert "No listing" in evaluate_sensor("watched_sources")


def test_a_missing_model_stops_a_run_before_any_work(corpus, run_job, tmp_path):
    save_settings(corpus, **{"output.tokenizer": str(tmp_path / "missing")})
    result = run_job(
        "add_sources", {"add": {"locations": [str(write_texts(tmp_path / "new", "fra_Latn"))]}}, raise_on_error=False
    )
    assert not result.success
    assert len(corpus.get_sources()) == 1


def test_takedown_job_applies_to_sources_that_are_added_later(corpus, instance, run_job, tmp_path):
    result = run_job("take_down", {"remove": {"entries": ["first-0", "yet-to-come"]}})
    assert "These entries match nothing so far: yet-to-come" in [
        event.user_message for event in instance.all_logs(result.run_id)
    ]
    assert [row["id"] for row in read_rows(corpus.storage.uri)] == ["first-1"]
    copy = write_jsonl(tmp_path / "new/a.jsonl", [{"id": "yet-to-come", "text": generate_text("deu_Latn", 1)}])
    run_job("add_sources", {"add": {"locations": [str(copy)]}})
    assert read_rows(corpus.storage.uri) == []


def test_successive_takedowns_each_record_the_checks_of_a_language(corpus, instance, run_job, tmp_path):
    run_job(
        "add_sources", {"add": {"locations": [str(write_texts(tmp_path / "more", "deu_Latn", "deu_Latn", seed=5))]}}
    )
    for entry in ("more-5", "more-6"):
        run_job("take_down", {"remove": {"entries": [entry]}})
        [record] = instance.fetch_materializations(
            dg.AssetRecordsFilter(dg.AssetKey("corpus"), ["deu_Latn"]), 1
        ).records
        assert (
            record.asset_materialization.tags["dagster/data_version"]
            == corpus.get_manifest("corpus", "deu_Latn").version
        )
        check = get_check_evaluation(instance, "corpus", "offsets", "deu_Latn")
        assert check.target_materialization_data.storage_id == record.storage_id


def test_watched_directory_is_built_when_its_listing_is_stable(corpus, run_job, evaluate_sensor, tmp_path):
    inbox, built = tmp_path / "inbox", next(iter(corpus.get_sources().values())).location
    assert "is empty" in evaluate_sensor("watched_sources")
    save_settings(corpus, **{"watch.sources": [str(inbox), built]})
    assert "inbox" in evaluate_sensor("watched_sources")
    for seed in (1, 2):
        write_texts(inbox, "fra_Latn", seed=seed)
        assert evaluate_sensor("watched_sources") == "No listing has changed and then stayed the same."
    [request] = evaluate_sensor("watched_sources")
    assert get_locations(request) == [str(inbox)]
    assert evaluate_sensor("watched_sources") == "No listing has changed and then stayed the same."
    run_job("add_sources", {"add": {"locations": get_locations(request)}})
    assert get_balanced_status(corpus.storage.uri).languages["fra_Latn"] == 2


def test_documents_moved_out_of_a_watched_directory_stay_until_confirmed(corpus, run_job, evaluate_sensor, tmp_path):
    inbox = write_inputs(tmp_path / "inbox", range(100, 104))
    save_settings(corpus, **{"watch.sources": [str(inbox)]})
    run_job("add_sources", {"add": {"locations": [str(inbox)]}})
    kept_count = get_balanced_status(corpus.storage.uri).kept
    inbox.rename(tmp_path / "processed")
    write_inputs(inbox, [104])
    evaluate_sensor("watched_sources")
    [request] = evaluate_sensor("watched_sources")
    run_job("add_sources", {"add": {"locations": get_locations(request)}})
    assert get_balanced_status(corpus.storage.uri).kept == kept_count + 1
    run_job("build_everything", {"build": {"drop_missing": [str(inbox)]}})
    assert get_balanced_status(corpus.storage.uri).kept == kept_count - 3


def test_crawls_come_from_the_schedule_and_from_the_partition_picker(corpus, definitions, instance, run_job):
    def list_scheduled_crawls():
        result = definitions.resolve_schedule_def("new_crawls").evaluate_tick(dg.build_schedule_context(instance))
        return [crawl for request in result.run_requests for crawl in get_locations(request)]

    with CommonCrawlServer() as site:
        save_settings(corpus, **site.settings)
        for week in (10, 18, 22, 26):
            site.add_crawl(
                f"CC-MAIN-2024-{week}",
                [Capture(f"{site.url}/a.pdf", make_pdf(None, generate_text("eng_Latn", week)))],
                1,
            )
        assert list_scheduled_crawls() == ["CC-MAIN-2024-26"]
        instance.add_dynamic_partitions("finepdfs_source", ["CC-MAIN-2024-18", "a typo"])
        with pytest.raises(FinepdfsError, match="add_sources"):
            run_job("build_source", partition_key="a typo")
        sync_partitions(instance, corpus)
        run_job("build_source", partition_key="CC-MAIN-2024-18")
        assert corpus.get_manifest("lid_shards", "CC-MAIN-2024-18").document_count == 1
        run_job("add_sources", {"add": {"locations": ["CC-MAIN-2024-26"], "build": False}})
        assert list_scheduled_crawls() == ["CC-MAIN-2024-22", "CC-MAIN-2024-26"]
    intake.remove_sources(corpus, ["CC-MAIN-2024-18"])
    sync_partitions(instance, corpus)
    assert sorted(instance.get_dynamic_partitions("finepdfs_source")) == list(corpus.get_sources())


def test_takedown_job_leaves_waiting_sources_and_settings_pending(corpus, run_job, tmp_path):
    waiting = write_jsonl(tmp_path / "waiting/a.jsonl", [{"id": "waiting", "text": generate_text("deu_Latn", 7)}])
    run_job("add_sources", {"add": {"locations": [str(waiting)], "build": False}})
    waiting.unlink()
    corpus.save_settings(corpus.load_overrides() | {"output": {"tokenizer": str(tmp_path / "missing.json")}})
    run_job("take_down", {"remove": {"entries": ["first-0"]}})
    assert [row["id"] for row in read_rows(corpus.storage.uri)] == ["first-1"]
