import io
import json
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytest.importorskip("boto3")

from finepdfs_assets.corpus import lease, ranges
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.s3 import BARRIER_FILES
from finepdfs_assets.corpus.s3_client import get_client
from finepdfs_assets.corpus.storage import CorpusBusyError
from finepdfs_assets.errors import FinepdfsError
from tests.stages.ingest.web import LoopbackServer

pytestmark = pytest.mark.extras


@pytest.fixture
def storage(prefix):
    return open_storage(prefix + "/")


@pytest.fixture
def mock_server(monkeypatch):
    """Point S3 clients at a loopback server whose responses the test defines."""
    with LoopbackServer() as site:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", site.url)
        yield site


def test_files_round_trip(storage):
    large = random.Random(0).randbytes(700_000)
    files = {"a/empty": b"", "a/b/größe +%20[1].pdf": b"small", "ab": large}
    for path, data in files.items():
        storage.write(path, memoryview(data))
    for path, data in files.items():
        with storage.open(path) as stream:
            assert stream.read() == storage.read(path) == data
        assert storage.get_entry(path).size == len(data)
    assert storage.read_range("ab", 699_990, 50) == (large[699_990:], 700_000)
    assert {entry.path for entry in storage.list_entries("a")} == files.keys() - {"ab"}
    assert storage.get_entry("a") is storage.get_entry("none") is storage.read_text("none") is None
    with pytest.raises(FileNotFoundError):
        storage.open("none")
    with storage.open("ab") as stream, pytest.raises(FinepdfsError):
        storage.write("ab", large[::-1])
        stream.read()


def test_range_stream_matches_in_memory_stream(monkeypatch):
    monkeypatch.setattr(ranges, "INITIAL_READ_BYTES", 100)
    rng, requests = random.Random(0), []
    data = rng.randbytes(100_000)

    def fetch_range(offset, length):
        requests.append(length)
        return data[offset : offset + length], len(data)

    range_stream, reference_stream = ranges.open_ranges(fetch_range), io.BytesIO(data)
    assert b"".join(iter(lambda: range_stream.read(50), b"")) == reference_stream.read()
    assert len(requests) < 15
    assert sum(requests) == len(data)
    for _ in range(2000):
        seek_arguments = rng.choice(
            [(rng.randrange(101_000), 0), (rng.randrange(50), 1), (0, 1), (-rng.randrange(999), 2)]
        )
        size = rng.choice([0, 1, 70, 3000])
        assert (range_stream.seek(*seek_arguments), range_stream.read(size), range_stream.tell()) == (
            reference_stream.seek(*seek_arguments),
            reference_stream.read(size),
            reference_stream.tell(),
        )


def test_listing_and_deletion_are_paginated(storage):
    paths = [f"many/{number:04}" for number in range(1010)]
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda path: storage.write(path, b""), paths))
    assert [entry.path for entry in storage.list_entries("many")] == paths
    storage.delete([*paths[1:], "never-there"])
    assert [entry.path for entry in storage.list_entries()] == paths[:1]


def test_throttling_and_truncated_responses_are_retried(mock_server):
    responses = [(503, False), (200, True), (200, False)]

    def handle_request(handler):
        status, should_truncate = responses.pop(0)
        body = b"<Error><Code>SlowDown</Code></Error>" if status == 503 else b"the content"
        handler.send_reply(status, body, {"ETag": '"1"'}, should_truncate)

    mock_server.files["/bucket/a"] = handle_request
    assert open_storage("s3://bucket").read("a") == b"the content"


def test_throttled_keys_of_deletion_are_retried(mock_server):
    responses = [b"<Error><Key>b</Key><Code>SlowDown</Code></Error>", b""]
    key_counts = []

    def handle_request(handler):
        key_counts.append(handler.body.count(b"<Key>"))
        handler.send_reply(200, b"<DeleteResult>%b</DeleteResult>" % responses.pop(0))

    mock_server.files["/bucket?delete"] = handle_request
    open_storage("s3://bucket").delete(["a", "b"])
    assert key_counts == [2, 1]


def test_errors_name_the_fix(endpoint, monkeypatch):
    with pytest.raises(FinepdfsError, match="bucket's name"):
        list(open_storage("s3://no-such-bucket/a").list_entries())
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(FinepdfsError, match="credentials"):
        open_storage("s3://test").read("ready")


def test_reader_always_gets_complete_release_or_error(storage):
    old, new = {"d/a.parquet", "d/b.parquet", "README.md"}, {"d/b.parquet", "d/c.parquet", "README.md"}
    for name in "abc":
        storage.write(f"stages/{name}", name.encode())
    storage.replace_directory("out", {"d/a.parquet": "stages/a", "d/b.parquet": "stages/b"}, {"README.md": b"1"}, set())
    snapshots = []

    def record_snapshot(model, **_):
        if model.name in ("PutObject", "CopyObject", "DeleteObjects"):
            index = json.loads(storage.read("out/release.json"))
            existing = {entry.path.removeprefix("out/") for entry in storage.list_entries("out")} - {"release.json"}
            snapshots.append((set(index["files"]), existing, index["changing"]))

    get_client().meta.events.register("after-call.s3", record_snapshot)
    try:
        copies = {"d/b.parquet": "stages/b", "d/c.parquet": "stages/c"}
        storage.replace_directory("out", copies, {"README.md": b"2"}, {"d/b.parquet"})
    finally:
        get_client().meta.events.unregister("after-call.s3", record_snapshot)
    assert all(
        listed in (old, new) and listed <= existing and (changing or listed == existing)
        for listed, existing, changing in snapshots
    )
    barriers = {f"d/{name}" for name in BARRIER_FILES}
    assert all(existing - barriers in (old, new) or barriers <= existing for _, existing, _ in snapshots)
    assert any(existing - barriers not in (old, new) for _, existing, _ in snapshots)
    assert (snapshots[0][0], snapshots[-1]) == (old, (new, new, False))
    assert storage.read("out/d/c.parquet") == b"c"


def test_interrupted_release_is_unreadable_until_next_release(storage, tmp_path):
    pq.write_table(pa.table({"text": ["a"]}), tmp_path / "rows")
    storage.write("stages/a", (tmp_path / "rows").read_bytes())
    storage.replace_directory("out", {"d/a.parquet": "stages/a"}, {}, set())
    with pytest.raises((FileNotFoundError, FinepdfsError), match="gone"):
        storage.replace_directory("out", {"d/b.parquet": "stages/a", "e/c.parquet": "stages/gone"}, {}, set())
    for entry in storage.list_entries("out/d"):
        open_storage(str(tmp_path)).write(entry.path, storage.read(entry.path))
    with pytest.raises(pa.ArrowInvalid, match="release-in-progress"):
        pq.read_table(tmp_path / "out/d")
    storage.replace_directory("out", {"d/a.parquet": "stages/a"}, {}, {"d/a.parquet"})
    assert [entry.path for entry in storage.list_entries("out")] == ["out/d/a.parquet", "out/release.json"]


def test_lock_is_exclusive(prefix, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL_INTERVAL_SECONDS", 0.1)
    with open_storage(prefix).lock("the first build", wait=False):  # noqa: SIM117
        with pytest.raises(CorpusBusyError, match="the first build"), open_storage(prefix).lock("second", wait=False):
            pass
    critical_section = threading.Lock()

    def hold_lock(number):
        with open_storage(prefix).lock(str(number), wait=True):
            assert critical_section.acquire(blocking=False)
            time.sleep(0.05)
            critical_section.release()

    with ThreadPoolExecutor(6) as executor:
        list(executor.map(hold_lock, range(6)))
    assert not list(open_storage(prefix).list_entries())


def test_lease_expires_after_holder_exits(prefix, monkeypatch):
    script = "import os, sys; from finepdfs_assets.corpus.locations import open_storage\n"
    script += "with open_storage(sys.argv[1]).lock('a build', wait=False): os._exit(0)"
    subprocess.run([sys.executable, "-c", script, prefix], check=True)
    monkeypatch.setattr(lease, "LEASE_DURATION_SECONDS", 1)
    with (storage := open_storage(prefix)).lock("the next build", wait=False):
        assert b"the next build" in storage.read(".lock")


def test_empty_lock_file_of_copied_corpus_expires(storage, monkeypatch):
    storage.write(".lock", b"")
    monkeypatch.setattr(lease, "LEASE_DURATION_SECONDS", -1)
    with storage.lock("a build", wait=False):
        assert b"a build" in storage.read(".lock")


def test_write_fails_after_lease_is_taken_over(prefix, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL_INTERVAL_SECONDS", 3600)  # simulates a suspended process
    monkeypatch.setattr(lease, "LEASE_DURATION_SECONDS", -1)
    first, second = open_storage(prefix), open_storage(prefix)
    with first.lock("first", wait=False), second.lock("second", wait=False):
        with pytest.raises(CorpusBusyError, match="took it over"):
            first.write("manifest.json", b"stale")
        second.write("manifest.json", b"fresh")
