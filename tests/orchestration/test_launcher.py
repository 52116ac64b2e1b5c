import hashlib
import os
import signal

import dagster as dg
import pytest

from finepdfs_assets.cancellation import sleep_unless_cancelled
from finepdfs_assets.corpus.store import DamagedFileError
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations import intake
from finepdfs_assets.orchestration import assets
from finepdfs_assets.orchestration.launcher import DagsterLauncher
from finepdfs_assets.orchestration.tags import CORPUS_TAG, LAUNCHED_BY_TAG
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.steps.graph import GRAPH
from tests.orchestration.inputs import (
    get_check_evaluation,
    get_materialization,
    list_run_partitions,
    write_damaged,
    write_texts,
)
from tests.support import get_balanced_status


def list_materializations(instance, offset):
    """Return the assets and partitions of all but the instance's first `offset` runs."""
    event_type = dg.DagsterEventType.ASSET_MATERIALIZATION
    events = (event for run in instance.get_runs()[:-offset] for event in instance.all_logs(run.run_id, event_type))
    return {(event.dagster_event.asset_key.path[0], event.dagster_event.partition) for event in events}


def test_build_records_the_data_version_of_every_asset(corpus, instance):
    [source] = corpus.get_sources()
    for step in GRAPH.list_steps():
        partition = {PartitionScope.SOURCE: source, PartitionScope.LANGUAGE: "deu_Latn"}.get(step.scope)
        for asset in (asset.name for asset in step.list_assets()):
            tags = get_materialization(instance, asset, partition).tags
            assert tags["dagster/data_version"] == corpus.get_manifest(step.name, partition or "all").version
    assert get_check_evaluation(instance, "corpus", "offsets", "deu_Latn").passed
    assert {run.status for run in instance.get_runs()} == {dg.DagsterRunStatus.SUCCESS}


def test_every_materialization_names_its_code_version_and_the_events_of_its_inputs(corpus, instance):
    for step in GRAPH.apply_settings(corpus.load_settings()).list_steps():
        inputs = [asset.name for dep in step.deps for asset in GRAPH.get_step(dep).list_assets()]
        records = instance.fetch_materializations(dg.AssetKey(step.name), limit=10).records
        assert records
        for record in records:
            tags = record.asset_materialization.tags
            assert tags["dagster/code_version"] == str(step.version)
            for name in inputs:
                storage_ids = [int(tags[f"dagster/input_event_pointer/{name}"])]
                input_filter = dg.AssetRecordsFilter(dg.AssetKey(name), storage_ids=storage_ids)
                [input_record] = instance.fetch_materializations(input_filter, limit=1).records
                version = input_record.asset_materialization.tags["dagster/data_version"]
                if input_record.partition_key is None:
                    assert tags[f"dagster/input_data_version/{name}"] == version
                elif record.partition_key:
                    assert input_record.partition_key == record.partition_key
                    assert tags[f"dagster/input_data_version/{name}"] == hashlib.sha256(version.encode()).hexdigest()


def test_small_languages_share_a_run_and_record_the_same_events(corpus, instance, pool):
    def get_recorded_values():
        assets = {
            name: get_materialization(instance, name, "deu_Latn") for name in ("deduped", "corpus", "change_manifest")
        }
        check = get_check_evaluation(instance, "corpus", "offsets", "deu_Latn")
        [record] = instance.fetch_materializations(
            dg.AssetRecordsFilter(dg.AssetKey("corpus"), ["deu_Latn"]), 1
        ).records
        assert check.target_materialization_data.storage_id == record.storage_id
        tags = [{key: value for key, value in event.tags.items() if "pointer" not in key} for event in assets.values()]
        return [event.metadata for event in assets.values()], tags, check.description

    assert (
        list_run_partitions(instance, "build_small_languages"),
        list_run_partitions(instance, "build_language"),
    ) == ([None], [])
    shared_run_values = get_recorded_values()
    with DagsterLauncher(corpus) as launcher:
        launcher.run_partition(
            BuildContext(corpus, corpus.load_settings(), GRAPH, pool),
            GRAPH.list_steps(PartitionScope.LANGUAGE),
            "deu_Latn",
        )
    assert get_recorded_values() == shared_run_values
    version = hashlib.sha256(corpus.get_manifest("deduped", "deu_Latn").version.encode()).hexdigest()
    assert get_materialization(instance, "corpus", "deu_Latn").tags["dagster/input_data_version/deduped"] == version


def test_a_small_language_that_fails_gets_a_run_of_its_own(corpus, instance, launch_build, tmp_path):
    corpus.storage.write("stages/corpus/fra_Latn", b"a file where a directory belongs")
    with pytest.raises(OSError, match="fra_Latn"):
        launch_build(corpus, write_texts(tmp_path / "second", "deu_Latn", "fra_Latn", seed=10))
    [failed] = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))
    assert failed.tags["dagster/partition"] == "fra_Latn"


@pytest.mark.filterwarnings("error::dagster.BetaWarning", "error::dagster.PreviewWarning")
def test_moved_corpus_runs_only_stale_steps_and_prints_nothing(
    corpus, instance, original_corpus_path, launch_build, tmp_path, capfd
):
    previous_count, database_bytes = instance.get_runs_count(), (original_corpus_path / ".dagster/runs.db").read_bytes()
    launch_build(corpus, write_texts(tmp_path / "second", "deu_Latn", "fra_Latn", seed=10))
    assert list_materializations(instance, previous_count) >= {("corpus", "deu_Latn"), ("corpus", "fra_Latn")}
    assert "eng_Latn" not in {partition for _, partition in list_materializations(instance, previous_count)}
    assert len(list_run_partitions(instance, "build_source", previous_count)) == 1
    assert (original_corpus_path / ".dagster/runs.db").read_bytes() == database_bytes
    assert capfd.readouterr() == ("", "")

    previous_count = instance.get_runs_count()
    launch_build(corpus, **{"quality.edu_share": 0.5})
    assert {asset for asset, _ in list_materializations(instance, previous_count)} == {"edu_subset", "dataset_cards"}

    intake.remove_sources(corpus, [name for name in corpus.get_sources() if name.startswith("second")])
    launch_build(corpus)
    assert instance.get_dynamic_partitions("finepdfs_source") == list(corpus.get_sources())
    assert sorted(instance.get_dynamic_partitions("finepdfs_language")) == ["deu_Latn", "eng_Latn"]


def test_a_chain_with_a_gpu_step_in_its_middle_runs_as_three_ops(corpus, instance, launch_build, monkeypatch):
    monkeypatch.setattr(GRAPH.get_step("deduped"), "needs_gpu", lambda settings: True)
    launch_build(corpus, **{"quality.english_min_score": 0.01})
    [run] = instance.get_runs(dg.RunsFilter(job_name="build_language"), limit=1)
    steps = instance.get_run_step_stats(run.run_id)
    assert [step.step_key for step in steps] == ["exact_deduped_to_quality_scores", "deduped", "corpus_to_cleaned"]
    assert run.is_success


def send_interrupt(*_):
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize("error", [DamagedFileError("gone"), FinepdfsError("no"), OSError(28, "full"), None])
def test_step_error_is_propagated(corpus, instance, monkeypatch, capfd, error):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(assets, "materialize_partition", raise_error if error else send_interrupt)
    with DagsterLauncher(corpus) as launcher, pytest.raises(type(error) if error else KeyboardInterrupt) as raised:
        launcher.run_partition(
            BuildContext(corpus, corpus.load_settings(), GRAPH), GRAPH.list_steps(PartitionScope.LANGUAGE), "eng_Latn"
        )
    assert error is None or raised.value is error
    assert instance.get_runs(limit=1)[0].status.value == ("FAILURE" if error else "CANCELED")
    assert capfd.readouterr() == ("", "")


def test_failed_check_blocks_only_its_source(corpus, instance, launch_build, tmp_path):
    bad = write_texts(write_damaged(tmp_path / "bad"), "fra_Latn")
    launch_build(corpus, bad, write_texts(tmp_path / "good", "spa_Latn"))
    status = get_balanced_status(corpus.storage.uri)
    [name] = status.blocked
    assert sorted(status.languages) == ["deu_Latn", "eng_Latn", "spa_Latn"]
    check = get_check_evaluation(instance, "lid_shards", "failure_share", name)
    assert (check.passed, check.severity) == (False, dg.AssetCheckSeverity.ERROR)
    assert (check.metadata["figure"].value, check.metadata["limit"].value) == (0.8, 0.4)
    assert ".pdf: corrupt" in check.metadata["example 4"].value
    assert "--retry-failed" in check.metadata["what to do"].value
    assert "failure_share" in get_materialization(instance, "lid_shards", name).metadata["failed checks"].value
    check = get_check_evaluation(instance, "dataset_cards", "nothing_blocked", None)
    assert (check.passed, check.metadata["example 1"].value) == (False, f"{name}: failure_share of lid_shards")


def test_terminating_a_child_run_stops_it_and_cancels_its_parent(corpus, instance, monkeypatch):
    parent = instance.add_run(dg.DagsterRun("build_everything", status=dg.DagsterRunStatus.STARTED))

    def terminate_and_wait(*_):
        instance.report_run_canceling(instance.get_runs(limit=1)[0])
        while True:
            sleep_unless_cancelled(0.01)

    monkeypatch.setattr(assets, "materialize_partition", terminate_and_wait)
    context = BuildContext(corpus, corpus.load_settings(), GRAPH)
    with (
        DagsterLauncher(corpus, instance, {LAUNCHED_BY_TAG: parent.run_id}) as launcher,
        pytest.raises(KeyboardInterrupt),
    ):
        launcher.run_partition(context, GRAPH.list_steps(PartitionScope.LANGUAGE), "eng_Latn")
    assert [run.status.value for run in instance.get_runs(limit=2)] == ["CANCELED", "CANCELING"]


def test_history_keeps_the_newest_runs_and_the_latest_of_each_partition(corpus, instance):
    first_run_ids, context = instance.get_run_ids(), BuildContext(corpus, corpus.load_settings(), GRAPH)
    with DagsterLauncher(corpus, instance) as launcher:
        for _ in range(4):
            launcher.record_acceptance(context, corpus.get_manifest("corpus", "deu_Latn"))
    foreign_run = instance.add_run(dg.DagsterRun("other", status=dg.DagsterRunStatus.SUCCESS))
    run_ids = instance.get_run_ids()
    corpus.save_settings(corpus.load_overrides() | {"execution": {"history_runs": 2}})
    with DagsterLauncher(corpus) as launcher:
        assert launcher.instance.get_run_ids() == [foreign_run.run_id, *run_ids[1:3], *first_run_ids]
    assert not instance.all_logs(run_ids[3])
    key = dg.AssetCheckKey(dg.AssetKey("corpus"), "offsets")
    assert not {record.run_id for record in instance.event_log_storage.get_asset_check_execution_history(key, 99)} & {
        *run_ids[3:5]
    }


def test_only_the_runs_of_a_killed_build_are_marked_as_failed(corpus, instance):
    started = dg.DagsterRunStatus.STARTED
    killed = instance.add_run(dg.DagsterRun("build_source", status=started, tags={CORPUS_TAG: "local"}))
    waiting = instance.add_run(dg.DagsterRun("add_sources", status=started))
    with DagsterLauncher(corpus) as launcher:
        assert launcher.instance.get_run_by_id(killed.run_id).status == dg.DagsterRunStatus.FAILURE
        assert instance.get_run_by_id(waiting.run_id).status == started
