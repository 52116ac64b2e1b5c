"""The Dagster instance of a format 1 corpus keeps its history and loses its document excerpts."""

import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
import yaml

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.orchestration import migration
from finepdfs_assets.orchestration.instance import open_instance
from finepdfs_assets.orchestration.instance_directory import get_default_directory
from tests.integration.released.test_format_1 import unpack_fixture
from tests.orchestration.inputs import get_check_evaluation, get_materialization, read_instance_bytes
from tests.support import run_finepdfs

SAMPLE_FRAGMENTS = (b"[samples-of-", b"champignon microscopique", b"pain-fr.pdf", b"f8c9e2f8-171b")


@pytest.fixture
def corpus(tmp_path):
    return Corpus.open(unpack_fixture(tmp_path / "old [1] %41?"))


@pytest.fixture
def directory(corpus):
    directory = get_default_directory(corpus)
    assert find_samples(directory) == list(SAMPLE_FRAGMENTS)
    return directory


def find_samples(directory):
    content = read_instance_bytes(directory)
    return [fragment for fragment in SAMPLE_FRAGMENTS if fragment in content]


def read_tables(directory):
    """Return table name -> rows for all databases, without the rows that have samples."""
    tables = {}
    for path in directory.glob("*.db"):
        with closing(sqlite3.connect(path)) as connection:
            for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                rows = connection.execute(f"SELECT * FROM {name}").fetchall()
                tables[path.name, name] = [row[0] if '"label": "samples"' in str(row) else row for row in rows]
    return tables


def test_migration_keeps_the_history_and_erases_the_samples(corpus, directory):
    with closing(sqlite3.connect(directory / "schedules.db", autocommit=True)) as connection:
        connection.execute("INSERT INTO instigators (selector_id, instigator_body) VALUES ('sensor', 'cursor')")
    tables = read_tables(directory)
    with open_instance(corpus) as instance:
        assert read_tables(directory) == tables
        assert instance.get_runs_count() == len(tables["runs.db", "runs"]) > 0
        assert sorted(instance.get_dynamic_partitions("finepdfs_source")) == sorted(corpus.get_sources())
        metadata = get_materialization(instance, "corpus", "fra_Latn").metadata
        assert (metadata["samples"].value, metadata["documents"].value) == (migration.SAMPLES_NOTICE, 1)
        assert get_check_evaluation(instance, "corpus", "offsets", "fra_Latn").passed
    assert find_samples(directory) == []


def test_samples_in_free_pages_and_the_wal_are_erased(corpus, directory):
    with closing(sqlite3.connect(directory / "event_log.db", autocommit=True)) as connection:
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("CREATE TABLE copies AS SELECT event FROM event_logs")
        connection.execute("DROP TABLE copies")
        migration.migrate_instance(corpus)
        assert find_samples(directory) == []


@pytest.mark.parametrize(
    "convert",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: yaml.safe_dump(yaml.safe_load(text), default_flow_style=True).encode(),
    ],
    ids=["plain", "bom_crlf", "utf16", "flow"],
)
def test_edited_settings_are_kept(corpus, directory, convert):
    config_path = directory / "dagster.yaml"
    config_path.write_bytes(convert(config_path.read_text() + "run_retries: {max_retries: 7}"))
    with open_instance(corpus) as instance:
        assert instance.run_retries_max_retries == 7
        assert instance.get_runs_count() > 0


def test_comments_and_custom_storage_are_kept(corpus, directory, tmp_path):
    addition = f"# On the fast disk\nstorage:\n  sqlite:\n    base_dir: {tmp_path / 'fast'}\n"
    with (directory / "dagster.yaml").open("a") as config_file:
        config_file.write(addition)
    with open_instance(corpus) as instance:
        assert instance.get_runs_count() == 0
    assert addition in (directory / "dagster.yaml").read_text()
    assert find_samples(directory) == []


def test_samples_are_erased_if_the_config_was_deleted(corpus, directory):
    (directory / "dagster.yaml").unlink()
    with open_instance(corpus) as instance:
        assert instance.get_runs_count() > 0
    assert find_samples(directory) == []


def test_migration_that_a_reader_blocks_is_resumed(corpus, directory, monkeypatch):
    monkeypatch.setattr(migration, "BUSY_TIMEOUT_SECONDS", 0.1)
    with closing(sqlite3.connect(directory / "event_log.db", autocommit=False)) as reader:
        reader.execute("SELECT count(*) FROM event_logs").fetchall()
        with pytest.raises(FinepdfsError, match="Another program"):
            migration.migrate_instance(corpus)
        assert "instance_class" in (directory / "dagster.yaml").read_text()
    migration.migrate_instance(corpus)
    assert "instance_class" not in (directory / "dagster.yaml").read_text()
    assert find_samples(directory) == []


def test_cache_directory_of_a_bucket_is_migrated_even_if_dagster_home_is_set(directory, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path / "home"))
    bucket_corpus = Corpus(SimpleNamespace(local_root=None, uri="s3://bucket"))
    cache_directory = shutil.copytree(directory, get_default_directory(bucket_corpus))
    migration.migrate_instance(bucket_corpus)
    assert find_samples(cache_directory) == []
    monkeypatch.delenv("DAGSTER_HOME")
    with open_instance(bucket_corpus) as instance:
        assert instance.get_runs_count() > 0


def test_takedown_before_any_build_leaves_no_text(corpus, directory):
    result = run_finepdfs("takedown", "pain-fr.pdf", "--corpus", corpus.storage.uri)
    assert result.returncode == 0, result.stderr
    assert find_samples(directory) == []
    with open_instance(corpus) as instance:
        assert instance.get_runs(limit=1)[0].job_name == "record_takedown"
