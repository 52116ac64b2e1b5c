"""The locking protocols of a corpus, built on the named locks of its storage.

A writer of the whole corpus holds `CORPUS_LOCK`. A writer of one partition holds it only while it acquires the lock of
that partition, so a waiting writer of the whole corpus keeps further partitions from starting. A takedown goes first.
A build exchanges `CORPUS_LOCK` for a partition lock while it works on sources, and so admits the runs of a backfill.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from finepdfs_assets.cancellation import sleep_unless_cancelled
from finepdfs_assets.corpus.storage import Storage

PARTITION_LOCKS = ".locks/partitions"
TAKEDOWN_LOCKS = ".locks/takedown"
SOURCE_PREFIX = "source-"
SHARED_BUILD_LOCK = f"{SOURCE_PREFIX}_build"
"""A partition lock that belongs to no source. It excludes every writer but the runs of sources."""
EXCLUSIVE_BUILD_LOCK = "corpus-_build"
"""A partition lock that excludes every writer."""

type ReportWait = Callable[[str], None]
"""Receives the description of a holder that must be waited for."""


class CorpusLock:
    """The lock of the whole corpus, which its holder can share with the runs of sources."""

    def __init__(self, storage: Storage, holder: str) -> None:
        self.is_shared = False
        self._storage = storage
        self._holder = holder
        self._held_lock = ExitStack()

    def acquire(self, wait: bool, report_wait: ReportWait, can_share: bool = False) -> None:
        """Release what is held, and lock the corpus. With `can_share`, `share` it if only sources are locked."""
        self.release()
        try:
            self._held_lock.enter_context(_hold_entry_lock(self._storage, self._holder, wait, report_wait))
            names = self._storage.list_lock_holders(PARTITION_LOCKS) if can_share else {}
            if names and all(name.startswith(SOURCE_PREFIX) and name != SHARED_BUILD_LOCK for name in names):
                self.share()
            else:
                _wait_for_release(self._storage, PARTITION_LOCKS, wait, report_wait)
        except BaseException:
            self.release()
            raise

    def share(self) -> None:
        """Admit runs of sources. No other writer can get in between."""
        if not self.is_shared:
            self._exchange_lock(SHARED_BUILD_LOCK)
            self.is_shared = True

    def unshare(self, wait: bool, report_wait: ReportWait) -> None:
        """Admit no further runs of sources, and wait for those that are active. No other writer can get in between."""
        self._exchange_lock(EXCLUSIVE_BUILD_LOCK)
        self.is_shared = False
        _wait_for_release(self._storage, PARTITION_LOCKS, wait, report_wait, ignored_name=EXCLUSIVE_BUILD_LOCK)

    def release(self) -> None:
        self.is_shared = False
        self._held_lock.close()

    def list_locked_sources(self) -> set[str]:
        names = self._storage.list_lock_holders(PARTITION_LOCKS) if self.is_shared else {}
        return {name.removeprefix(SOURCE_PREFIX) for name in names}

    def hold_source_lock(self, source: str, report_wait: ReportWait) -> AbstractContextManager[None]:
        """Lock `source` if the corpus is shared. It skips `CORPUS_LOCK`, whose holder may wait for this build."""
        return self._hold_partition_lock(f"{SOURCE_PREFIX}{source}", report_wait) if self.is_shared else nullcontext()

    def _exchange_lock(self, name: str) -> None:
        with self._held_lock.pop_all():
            self._held_lock.enter_context(self._hold_partition_lock(name, lambda _: None))

    def _hold_partition_lock(self, name: str, report_wait: ReportWait) -> AbstractContextManager[None]:
        return self._storage.lock(self._holder, True, f"{PARTITION_LOCKS}/{name}", report_wait)


@contextmanager
def hold_takedown_lock(storage: Storage, holder: str, report_wait: ReportWait) -> Iterator[None]:
    """Lock the whole corpus before any other waiting writer does. A build releases its lock for that."""
    with (
        storage.lock(holder, True, f"{TAKEDOWN_LOCKS}/lock", report_wait),
        storage.lock(holder, True, report_wait=report_wait),
    ):
        _wait_for_release(storage, PARTITION_LOCKS, True, report_wait)
        yield


@contextmanager
def hold_partition_lock(
    storage: Storage, holder: str, scope: str, partition: str, report_wait: ReportWait
) -> Iterator[None]:
    """Lock one source or language. The two scopes exclude each other, since languages read the files of sources."""
    while True:
        with hold_group_lock(
            storage,
            holder,
            PARTITION_LOCKS,
            f"{scope}-{partition}",
            conflicts_with=lambda name: not name.startswith(f"{scope}-"),
            hold_entry_lock=lambda: _hold_entry_lock(storage, holder, True, report_wait),
            report_wait=report_wait,
        ):
            if EXCLUSIVE_BUILD_LOCK not in storage.list_lock_holders(PARTITION_LOCKS):  # it needs no entry lock
                yield
                return


@contextmanager
def hold_group_lock(
    storage: Storage,
    holder: str,
    directory: str,
    name: str,
    conflicts_with: Callable[[str], bool],
    hold_entry_lock: Callable[[], AbstractContextManager[None]] | None = None,
    report_wait: ReportWait = lambda _: None,
) -> Iterator[None]:
    """Hold the lock `name` in `directory` as soon as `conflicts_with` is false for all other locks held there."""
    with ExitStack() as stack:
        while True:
            with hold_entry_lock() if hold_entry_lock else storage.lock(holder, True, f"{directory}.entry"):
                holders = storage.list_lock_holders(directory)
                conflict = next((other for other in holders if other == name or conflicts_with(other)), None)
                if conflict is None:
                    stack.enter_context(storage.lock(holder, True, f"{directory}/{name}"))
                    break
            report_wait(holders[conflict])
            while conflict in storage.list_lock_holders(directory):
                sleep_unless_cancelled(storage.lock_poll_seconds)
        yield


@contextmanager
def _hold_entry_lock(storage: Storage, holder: str, wait: bool, report_wait: ReportWait) -> Iterator[None]:
    """Hold the corpus's main lock, without regard to partitions, when no takedown waits for it."""
    while True:
        _wait_for_release(storage, TAKEDOWN_LOCKS, wait, report_wait)
        with storage.lock(holder, wait, report_wait=report_wait):
            if not storage.list_lock_holders(TAKEDOWN_LOCKS):
                yield
                return


def _wait_for_release(
    storage: Storage, directory: str, wait: bool, report_wait: ReportWait, ignored_name: str = ""
) -> None:
    while holders := {
        name: holder for name, holder in storage.list_lock_holders(directory).items() if name != ignored_name
    }:
        name = min(holders, key=holders.__getitem__)
        if wait:
            report_wait(holders[name])
            sleep_unless_cancelled(storage.lock_poll_seconds)
        else:  # this raises `CorpusBusyError`, unless the lock is the lease of a process that was killed
            with storage.lock(holders[name], False, f"{directory}/{name}"):
                pass
