"""A corpus: its format version, its settings and sources, and the committed partitions."""

import getpass
import json
import os
import re
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import tomli_w
from pydantic import BaseModel, TypeAdapter, ValidationError

from finepdfs_assets.corpus import locks
from finepdfs_assets.corpus.control_files import SETTINGS_FILE, record_control_files, verify_control_files
from finepdfs_assets.corpus.fingerprint import compute_checksum
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.manifest import WHOLE_CORPUS, Manifest, Shard, ShardFile
from finepdfs_assets.corpus.manifest_cache import ManifestCache
from finepdfs_assets.corpus.source import MARKER_FILE, Source, list_nested_paths
from finepdfs_assets.corpus.storage import Storage
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.loading import parse_toml, validate_settings

FORMAT_VERSION = 1
SOURCES_FILE = "sources.json"
CHECKSUM_PREFIX = b'{"checksum":"%s",'
"""The start of a stored manifest or shard. The checksum covers the remaining bytes."""
CHECKSUM_PATTERN = re.compile(CHECKSUM_PREFIX.replace(b"{", rb"\{") % rb"(\w{32})")
DAMAGE_MESSAGE = " is missing or damaged. `finepdfs build` recreates it."
MANIFEST_ADAPTER = TypeAdapter(Manifest)
SHARD_ADAPTER = TypeAdapter(Shard)


class _StoredSource(BaseModel):
    location: str
    files: tuple[str, ...]


class DamagedFileError(FinepdfsError):
    """A stored file is missing or altered. It has been deleted, so the next build recreates it."""

    @property
    def path(self) -> str:
        return str(self).partition(DAMAGE_MESSAGE)[0]


def get_partition_directory(step: str, partition: str) -> str:
    return f"stages/{step}/{partition}"


class Corpus:
    """Manifests and sources are cached until `clear_cache`, which `acquire_lock` calls."""

    def __init__(self, storage: Storage, is_shared: bool = False) -> None:
        self.storage = storage
        self.is_shared = is_shared
        """Whether other threads or processes may write other partitions now. Each thread has its own `Corpus`."""
        self.cache: dict[Any, Any] = {}
        self._manifests = ManifestCache()
        self.lock: locks.CorpusLock | None = None
        """Set while `acquire_lock` holds it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.storage,)

    @classmethod
    def open(cls, location: str | os.PathLike[str], create: bool = False) -> Corpus:
        storage = open_storage(os.fspath(location))
        if storage.uri.encode(errors="replace") != os.fsencode(storage.uri):
            raise FinepdfsError(f"The path {storage.uri!a} is not UTF-8. Choose another directory.")
        corpus = cls(storage)
        marker = corpus.read_json(MARKER_FILE, dict)
        if marker is None:
            if storage.get_entry(SOURCES_FILE) and corpus._has_files("stages"):
                raise FinepdfsError(
                    f"{storage.uri} looks like a corpus that has lost {MARKER_FILE}. Restore that file."
                )
            if not create:
                raise FinepdfsError(f"There is no corpus at {storage.uri}. Build one, or name it with --corpus.")
            # A build replaces `datasets/` and clears `stages/`, so these must not contain unrelated files.
            if any(map(storage.get_entry, (SETTINGS_FILE, SOURCES_FILE))) or corpus._has_files("datasets", "stages"):
                raise FinepdfsError(
                    f"{storage.uri} contains files that a corpus would overwrite. Choose another directory."
                )
            corpus.write_json(MARKER_FILE, {"format_version": FORMAT_VERSION})
        elif marker.get("format_version") != FORMAT_VERSION:
            raise FinepdfsError(
                f"The corpus at {storage.uri} has format version {marker.get('format_version')}, and this release "
                f"reads version {FORMAT_VERSION}. Upgrade finepdfs-assets."
            )
        return corpus

    def clear_cache(self) -> None:
        self.cache.clear()
        self._manifests = ManifestCache()

    # Locks. Acquiring one raises FinepdfsError if a control file is missing.

    @contextmanager
    def acquire_lock(
        self, purpose: str, wait: bool = False, report_wait: locks.ReportWait = lambda _: None, can_share: bool = False
    ) -> Iterator[None]:
        """Lock the whole corpus. With `can_share`, it starts as after `share_lock` if runs of sources are active."""
        with ExitStack() as stack:
            lock = locks.CorpusLock(self.storage, _describe_holder(purpose))
            lock.acquire(wait, report_wait, can_share)
            stack.callback(lock.release)
            stack.enter_context(self._hold_lock(nullcontext()))
            self.lock, self.is_shared = lock, lock.is_shared
            try:
                yield
            finally:
                self.lock, self.is_shared = None, False

    def share_lock(self) -> None:
        """Let runs of sources work beside the holder of `acquire_lock`, which must then lock each source it writes."""
        if self.lock:
            self.lock.share()
            self.is_shared = True

    def unshare_lock(self, wait: bool, report_wait: locks.ReportWait = lambda _: None) -> None:
        """Undo `share_lock`, as soon as the running sources are finished."""
        if self.lock and self.lock.is_shared:
            self.lock.unshare(wait, report_wait)
            self.is_shared = False
            self.clear_cache()

    def acquire_takedown_lock(self, purpose: str, report_wait: locks.ReportWait) -> AbstractContextManager[None]:
        """Lock the whole corpus as soon as the partitions that are being built are finished."""
        return self._hold_lock(locks.hold_takedown_lock(self.storage, _describe_holder(purpose), report_wait))

    @contextmanager
    def acquire_partition_lock(
        self, purpose: str, scope: str, partition: str, report_wait: locks.ReportWait = lambda _: None
    ) -> Iterator[Corpus]:
        """Wait for the lock of one source or language, and yield the `Corpus` through which to write it."""
        corpus = Corpus(self.storage, is_shared=True)
        holder = _describe_holder(purpose)
        with corpus._hold_lock(locks.hold_partition_lock(self.storage, holder, scope, partition, report_wait)):
            yield corpus

    def exclude_other_partitions(
        self, group: str, name: str = "lock", conflicts_with: Callable[[str], bool] = lambda _: True
    ) -> AbstractContextManager[None]:
        """Wait for the holders in `group` for whose names `conflicts_with` is true, and hold `name` there."""
        if not self.is_shared:
            return nullcontext()
        return locks.hold_group_lock(self.storage, _describe_holder(group), f".locks/{group}", name, conflicts_with)

    def is_takedown_waiting(self) -> bool:
        """Return whether a takedown waits for the lock from `acquire_lock`."""
        return self.lock is not None and bool(self.storage.list_lock_holders(locks.TAKEDOWN_LOCKS))

    def wait_for_takedown(self, report_wait: locks.ReportWait) -> None:
        """Release the lock from `acquire_lock`, and acquire it again after the waiting takedown."""
        if self.lock:
            self.lock.acquire(True, report_wait, can_share=self.is_shared)
            self.is_shared = self.lock.is_shared
            self.clear_cache()
            verify_control_files(self)

    @contextmanager
    def _hold_lock(self, lock: AbstractContextManager[None]) -> Iterator[None]:
        with lock:
            self.clear_cache()
            verify_control_files(self)
            record_control_files(self)
            try:
                yield
            finally:
                record_control_files(self)

    # Settings and sources

    def read_json(self, path: str, expected_type: Any = Any) -> Any:
        """Return the file's content, validated as `expected_type`, or None if it does not exist."""
        text = self.storage.read_text(path)
        try:
            return None if text is None else TypeAdapter(expected_type).validate_python(json.loads(text))
        except (ValueError, RecursionError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise FinepdfsError(f"{self.storage.uri}/{path} is damaged ({cause}). Repair or restore it.") from error

    def write_json(self, path: str, value: Any) -> None:
        self.storage.write(path, json.dumps(value, indent=1).encode() + b"\n")

    def load_overrides(self) -> dict[str, Any]:
        """Return the settings that differ from the profile. All others follow a change of profile."""
        return parse_toml(self.storage.read_text(SETTINGS_FILE) or "", f"{self.storage.uri}/{SETTINGS_FILE}")

    def load_settings(self) -> Settings:
        return validate_settings(self.load_overrides())

    def save_settings(self, overrides: dict[str, Any]) -> None:
        if overrides != self.load_overrides():
            self.storage.write(SETTINGS_FILE, tomli_w.dumps(overrides).encode())
            record_control_files(self)

    def get_sources(self) -> dict[str, Source]:
        if "sources" not in self.cache:
            stored_sources = self.read_json(SOURCES_FILE, dict[str, _StoredSource])
            if stored_sources is None and self._has_files("stages/raw_pdfs"):
                raise FinepdfsError(
                    f"{self.storage.uri}/{SOURCES_FILE} is missing. Restore it, or write {{}} into it and name all the "
                    "sources again: their finished work is kept."
                )
            sources = [
                Source(name, entry.location, entry.files) for name, entry in sorted((stored_sources or {}).items())
            ]
            self.cache["sources"] = {
                source.name: replace(source, nested_paths=list_nested_paths(source, sources)) for source in sources
            }
        return self.cache["sources"]

    def save_sources(self, sources: Iterable[Source]) -> None:
        self.write_json(
            SOURCES_FILE, {source.name: {"location": source.location, "files": source.files} for source in sources}
        )
        self.cache.pop("sources", None)

    # Manifests, shards and their files

    def get_manifest(self, step: str, partition: str = WHOLE_CORPUS) -> Manifest | None:
        return self._manifests.get_manifest(
            (step, partition),
            lambda: self._load_commit(MANIFEST_ADAPTER, f"{get_partition_directory(step, partition)}/manifest.json"),
        )

    def get_header(self, step: str, partition: str = WHOLE_CORPUS) -> Manifest | None:
        """Return the manifest, possibly without its shards. Unlike `get_manifest`, it reads no file twice."""
        return self._manifests.get_header((step, partition)) or self.get_manifest(step, partition)

    def invalidate_manifest(self, step: str, partition: str) -> None:
        """Evict the manifest from the cache, after a worker has committed it."""
        self._manifests.evict_manifest((step, partition))

    def commit_manifest(self, manifest: Manifest) -> None:
        """Store `manifest`, and delete the partition's files that it does not reference."""
        directory = get_partition_directory(manifest.step, manifest.partition)
        self.storage.write(
            f"{directory}/manifest.json",
            _prepend_checksum(MANIFEST_ADAPTER.dump_json(manifest, by_alias=True)),
            durable=False,
        )
        self._manifests.store_manifest((manifest.step, manifest.partition), manifest)
        self.delete_unreferenced_files(manifest)

    def delete_unreferenced_files(self, manifest: Manifest) -> None:
        directory = get_partition_directory(manifest.step, manifest.partition)
        referenced_paths = {f"{directory}/manifest.json", *(file.path for file in manifest.get_files())}
        self.storage.delete(
            [entry.path for entry in self.storage.list_entries(directory) if entry.path not in referenced_paths]
        )

    def delete_partition(self, step: str, partition: str) -> None:
        self.storage.delete(
            [entry.path for entry in self.storage.list_entries(get_partition_directory(step, partition))]
        )
        self._manifests.store_manifest((step, partition), None)

    def commit_shard(self, step: str, partition: str, shard: Shard) -> None:
        """Store a finished shard in its own file, until the partition's manifest includes it."""
        path = f"{get_partition_directory(step, partition)}/{shard.fingerprint}.shard"
        self.storage.write(path, _prepend_checksum(SHARD_ADAPTER.dump_json(shard, by_alias=True)), durable=False)

    def list_shards(self, step: str, partition: str) -> list[Shard]:
        """Return the shards whose files all exist: those of the manifest, then those of an interrupted run."""
        sizes = {
            entry.path: entry.size for entry in self.storage.list_entries(get_partition_directory(step, partition))
        }
        manifest = self.get_manifest(step, partition)
        pending_shards = (self._load_commit(SHARD_ADAPTER, path) for path in sizes if path.endswith(".shard"))
        shards = [*(manifest.shards if manifest else ()), *filter(None, pending_shards)]
        return [shard for shard in shards if all(sizes.get(file.path) == file.size for file in shard.files)]

    def list_shards_without_lock(self, step: str, partition: str) -> list[Shard]:
        """Call `list_shards` for a partition that another writer may commit meanwhile, which deletes listed files."""
        if not self.is_shared:
            return self.list_shards(step, partition)
        manifest_path = f"{get_partition_directory(step, partition)}/manifest.json"
        while True:
            entry = self.storage.get_entry(manifest_path)
            shards = Corpus(self.storage).list_shards(step, partition)
            if entry == self.storage.get_entry(manifest_path):
                return shards

    def read_table(
        self, file: ShardFile, columns: Sequence[str] | None = None, row_group: int | None = None
    ) -> pa.Table:
        try:
            with self.storage.open(file.path) as stream:
                reader = pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
                if row_group is None:
                    return reader.read(columns, use_threads=False)
                return reader.read_row_group(row_group, columns, use_threads=False)
        except OSError, ValueError, pa.ArrowException:
            self.read_bytes(file)  # raises `DamagedFileError` if a checksum mismatch is the cause
            raise

    def read_tables(
        self, files: Iterable[ShardFile], schema: pa.Schema, columns: Sequence[str] | None = None
    ) -> pa.Table:
        empty_table = schema.empty_table().select(columns or schema.names)
        return pa.concat_tables([empty_table, *(self.read_table(file, empty_table.column_names) for file in files)])

    def read_bytes(self, file: ShardFile) -> bytes:
        try:
            if compute_checksum(data := self.storage.read(file.path)) == file.checksum:
                return data
            self.storage.delete([file.path])
        except FileNotFoundError:  # it is not deleted, because its partition's writer may have just recreated it
            pass
        raise DamagedFileError(f"{file.path}{DAMAGE_MESSAGE}")

    def _has_files(self, *directories: str) -> bool:
        return any(True for directory in directories for _ in self.storage.list_entries(directory))

    def _load_commit(self, adapter: TypeAdapter[Any], path: str) -> Any:
        """Return None if `path` is missing, or fails its checksum or validation."""
        try:
            data = self.storage.read(path)
            if (prefix := CHECKSUM_PATTERN.match(data)) and prefix[1].decode() != compute_checksum(
                data[prefix.end() :]
            ):
                return None
            return adapter.validate_json(data)
        except FileNotFoundError, ValidationError:
            return None


def _describe_holder(purpose: str) -> str:
    process_description = f"process {os.getpid()} of {getpass.getuser()} on {socket.gethostname()}"
    return f"{purpose} ({process_description}, since {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC)"


def _prepend_checksum(data: bytes) -> bytes:
    return CHECKSUM_PREFIX % compute_checksum(data[1:]).encode() + data[1:]
