"""The cache that keeps reading a compressed tar archive linear in its size."""

import gzip
import random
import subprocess
import sys
import tempfile
import time

import pytest

from finepdfs_assets.corpus.local import LocalStorage
from finepdfs_assets.stages.ingest.archives import cache
from finepdfs_assets.stages.ingest.archives.reading import read_members
from tests.stages.ingest.archives.support import create_tar, scan_path

PDFS = {f"{index}.pdf": b"%PDF-1.4\n" + random.Random(index).randbytes(2**20) for index in range(8)}


class CountingStorage(LocalStorage):
    open_count = 0

    def open(self, path):
        self.open_count += 1
        return super().open(path)


@pytest.fixture
def temporary_directory(tmp_path, monkeypatch):
    (directory := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    monkeypatch.setattr(cache, "MIN_FREE_BYTES", 0)
    monkeypatch.setattr(cache, "MIN_FREE_FRACTION", 0)
    cache.release_lease()
    yield directory
    cache.release_lease()


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


def count_archive_passes(tmp_path):
    """Read five members separately, as five shards would, and return how often the archive was opened."""
    (tmp_path / "a.tgz").write_bytes(gzip.compress(create_tar(PDFS.items()), 1))
    storage = CountingStorage(str(tmp_path))
    for record in scan_path(tmp_path / "a.tgz")[1][3:]:
        assert list(read_members(storage, [record], 512)) == [(record, PDFS[record.url.removeprefix("a.tgz/")])]
    return storage.open_count


def test_shards_share_one_decompression(tmp_path, temporary_directory):
    assert count_archive_passes(tmp_path) == 1
    cache.release_lease()
    assert not list_files(temporary_directory)


def test_members_are_read_when_disk_is_full(tmp_path, temporary_directory, monkeypatch):
    monkeypatch.setattr(cache, "MIN_FREE_FRACTION", 1)
    assert count_archive_passes(tmp_path) == 6


def test_cache_is_emptied_after_its_last_user_is_killed(temporary_directory):
    cache.store_once("key", [("digest", b"data")], blocking=True)
    script = f"from {cache.__name__} import read_file; print(read_file('digest'), flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"b'data'\n"
        cache.release_lease()
        assert list_files(temporary_directory)
        process.kill()
    deadline = time.monotonic() + 20
    while list_files(temporary_directory) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not list_files(temporary_directory)
