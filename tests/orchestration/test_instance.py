import resource
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import dagster as dg
import pytest
import yaml

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.orchestration.connections import reuse_connections
from finepdfs_assets.orchestration.instance import open_instance
from finepdfs_assets.orchestration.instance_directory import get_instance_directory
from finepdfs_assets.orchestration.migration import SERIAL_CONFIG, migrate_instance
from tests.orchestration.inputs import wait_until


@pytest.fixture
def empty_corpus(tmp_path):
    return Corpus.open(tmp_path / "corpus", create=True)


@pytest.mark.parametrize("name", ["plain", "a [1] *", "what? %41", "é #@:'\" ${HOME}"])
def test_instance_moves_with_its_corpus(tmp_path, name):
    with open_instance(Corpus.open(tmp_path / name, create=True)) as instance:
        instance.add_dynamic_partitions("sources", ["first"])
        assert instance.get_settings("telemetry") == {"enabled": False}
    shutil.move(tmp_path / name, tmp_path / "moved")
    with open_instance(Corpus.open(tmp_path / "moved")) as instance:
        assert instance.get_dynamic_partitions("sources") == ["first"]
    assert [path.name for path in tmp_path.iterdir()] == ["moved"]


def test_dagster_opens_the_instance_from_dagster_home(empty_corpus, monkeypatch):
    with open_instance(empty_corpus) as instance:
        run_id = instance.add_run(dg.DagsterRun("job")).run_id
    monkeypatch.setenv("DAGSTER_HOME", str(get_instance_directory(empty_corpus)))
    with dg.DagsterInstance.get() as instance:
        assert instance.get_run_ids() == [run_id]
        parts = (instance, instance.run_storage, instance.event_log_storage, instance.schedule_storage)
        assert all(type(part).__module__.startswith("dagster.") for part in parts)


def test_pooled_events_reach_the_database_file_during_the_run(empty_corpus):
    directory = get_instance_directory(empty_corpus)
    with open_instance(empty_corpus) as instance:
        with reuse_connections(directory):
            instance.report_runless_asset_event(dg.AssetMaterialization("pooled_asset"))
            assert (directory / "event_log.db-wal").exists()
            wait_until(lambda: b"pooled_asset" in (directory / "event_log.db").read_bytes(), "a checkpoint", 60)
        assert not (directory / "event_log.db-wal").exists()


def test_interrupted_creation_of_the_event_log_is_repeated(empty_corpus):
    (directory := get_instance_directory(empty_corpus)).mkdir()
    with closing(sqlite3.connect(directory / "event_log.db")) as connection:
        connection.execute("CREATE TABLE concurrency_limits (id)")
    with open_instance(empty_corpus) as instance:
        instance.report_runless_asset_event(dg.AssetMaterialization("asset"))
        assert instance.get_asset_keys() == [dg.AssetKey("asset")]


@pytest.mark.parametrize("name", ["dagster.yaml", "event_log.db", "runs.db"])
def test_corrupt_file_raises_a_clear_error(corpus, name):
    (get_instance_directory(corpus) / name).write_text("not: [what it was" * 20)
    with pytest.raises(FinepdfsError, match="move that directory away"), open_instance(corpus):
        pass


def test_failed_write_raises_a_clear_error(empty_corpus):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(FinepdfsError, match="Free some space"), open_instance(empty_corpus) as instance:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        try:
            instance.add_dynamic_partitions("sources", [f"{number:0500}" for number in range(400)])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(("edited_limit", "expected_limit"), [(b"1", 24), (b"2", 2)])
def test_serial_default_of_an_earlier_release_is_replaced_unless_edited(empty_corpus, edited_limit, expected_limit):
    (directory := get_instance_directory(empty_corpus)).mkdir()
    (directory / "dagster.yaml").write_bytes(SERIAL_CONFIG.replace(b"runs: 1", b"runs: " + edited_limit))
    migrate_instance(empty_corpus)
    config = yaml.safe_load((directory / "dagster.yaml").read_text())
    assert config["concurrency"]["runs"]["max_concurrent_runs"] == expected_limit


def test_instance_of_a_bucket_is_local(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    first, second = (Corpus(SimpleNamespace(local_root=None, uri=f"s3://{name}")) for name in "ab")
    assert get_instance_directory(first) != get_instance_directory(second)
    assert get_instance_directory(first).is_relative_to(tmp_path / "cache")
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path / "home"))
    with open_instance(first) as instance:
        assert instance.root_directory == str(tmp_path / "home")
    assert not (tmp_path / "home/dagster.yaml").exists()
