import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from finepdfs_assets.corpus.storage import CorpusBusyError
from finepdfs_assets.corpus.store import Corpus

TIMEOUT_SECONDS = 120


def verify_lock_protocol(location):
    """Two sources run at once. A language and a takedown wait for them, and the takedown goes first."""
    events, waiting = [], {name: threading.Event() for name in ("same source", "language", "takedown")}

    def hold_lock(name, *partition):
        corpus, report_wait = Corpus.open(location), lambda _: waiting[name].set()
        acquire_lock = corpus.acquire_partition_lock if partition else corpus.acquire_takedown_lock
        with acquire_lock(name, *partition, report_wait):
            events.append(name)

    corpus = Corpus.open(location, create=True)
    with ThreadPoolExecutor() as executor:
        with corpus.acquire_partition_lock("first", "source", "a"), corpus.acquire_partition_lock("b", "source", "b"):
            with pytest.raises(CorpusBusyError, match="held by b "), Corpus.open(location).acquire_lock("a build"):
                pass
            futures = []
            for name, *partition in (("same source", "source", "a"), ("language", "language", "c"), ("takedown",)):
                futures.append(executor.submit(hold_lock, name, *partition))
                assert waiting[name].wait(TIMEOUT_SECONDS)
            while not corpus.storage.list_lock_holders(".locks/takedown"):
                assert not futures[-1].done()
            assert events == []
        for future in futures:
            future.result()
    assert (events[0], len(events)) == ("takedown", 3)


def verify_shared_build_lock(location):
    """A build admits sources only, and a writer that waits gets the corpus when the build ends."""
    events, waiting = [], {name: threading.Event() for name in ("settings", "build")}

    def change_settings():
        with Corpus.open(location).acquire_lock("settings", True, lambda _: waiting["settings"].set()):
            events.append("settings")

    def run_source(name, is_locked):
        with Corpus.open(location).acquire_partition_lock("a backfill", "source", name):
            is_locked.set()
            assert waiting["build"].wait(TIMEOUT_SECONDS)
            events.append("source")

    corpus, is_locked = Corpus.open(location, create=True), {name: threading.Event() for name in "ab"}
    with ThreadPoolExecutor() as executor:
        futures = [executor.submit(run_source, "a", is_locked["a"])]
        assert is_locked["a"].wait(TIMEOUT_SECONDS)
        with corpus.acquire_lock("a build", can_share=True):
            futures.append(executor.submit(run_source, "b", is_locked["b"]))
            assert is_locked["b"].wait(TIMEOUT_SECONDS)
            with pytest.raises(CorpusBusyError), Corpus.open(location).acquire_lock("another build", can_share=True):
                pass
            futures.append(executor.submit(change_settings))
            assert waiting["settings"].wait(TIMEOUT_SECONDS)
            with corpus.lock.hold_source_lock("c", pytest.fail):
                assert corpus.lock.list_locked_sources() >= set("abc")
            corpus.unshare_lock(True, lambda _: waiting["build"].set())
            events.append("index")
        for future in futures:
            future.result()
    assert events == ["source", "source", "index", "settings"]


@pytest.mark.parametrize("verify_protocol", [verify_lock_protocol, verify_shared_build_lock])
def test_lock_protocol_in_a_directory(tmp_path, verify_protocol):
    verify_protocol(tmp_path)


def test_lock_of_an_exited_process_is_not_held(tmp_path):
    corpus = Corpus.open(tmp_path, create=True)
    corpus.storage.write(".locks/partitions/source-a", b'{"holder": "a killed run"}')
    with corpus.acquire_lock("a build"):
        assert corpus.storage.list_lock_holders(".locks/partitions") == {}
