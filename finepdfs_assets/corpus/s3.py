"""Storage under a prefix of an S3 bucket."""

import json
import posixpath
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, islice, repeat
from typing import Any, BinaryIO

from finepdfs_assets.corpus.lease import Lease
from finepdfs_assets.corpus.ranges import open_ranges
from finepdfs_assets.corpus.s3_client import (
    MAX_CONNECTIONS,
    MAX_S3_ATTEMPTS,
    BotoCoreError,
    ClientError,
    get_client,
    translate_s3_errors,
)
from finepdfs_assets.corpus.storage import CORPUS_LOCK, Entry, Storage
from finepdfs_assets.errors import FinepdfsError

RELEASE_FILE = "release.json"
MAX_KEYS_PER_DELETE = 1000
BARRIER_FILES = ("0-release-in-progress.parquet", "z-release-in-progress.parquet")
"""They sort before and after the data files, because a long listing takes several requests."""
BARRIER_TEXT = b"This directory is between two releases. Read it again when `finepdfs build` has finished.\n"


class S3Storage(Storage):
    lock_poll_seconds = 1.0

    def __init__(self, location: str) -> None:
        self.bucket, _, prefix = location[len("s3://") :].partition("/")
        if not self.bucket:
            raise FinepdfsError(f"{location} names no bucket. Write s3://BUCKET/PREFIX.")
        self.prefix = f"{prefix.strip('/')}/".lstrip("/")
        self.uri = f"s3://{self.bucket}/{self.prefix}".rstrip("/")
        self._leases: set[Lease] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return S3Storage, (self.uri,)

    def open(self, path: str) -> BinaryIO:
        conditions: dict[str, str] = {}

        def fetch_range(offset: int, length: int) -> tuple[bytes, int]:
            # `IfMatch` prevents a stream from mixing two versions of the object.
            data, size, conditions["IfMatch"] = self._get_object(path, offset, length, **conditions)
            return data, size

        return open_ranges(fetch_range)

    def read(self, path: str) -> bytes:
        return self._get_object(path)[0]

    def read_range(self, path: str, offset: int, length: int) -> tuple[bytes, int]:
        return self._get_object(path, offset, length)[:2]

    def write(self, path: str, data: bytes | memoryview, durable: bool = True) -> None:
        self._verify_lease()
        with translate_s3_errors(f"{self.uri}/{path}"):
            get_client().put_object(**self._get_object_address(path), Body=bytes(data))

    def get_entry(self, path: str) -> Entry | None:
        try:
            with translate_s3_errors(f"{self.uri}/{path}"):
                metadata = get_client().head_object(**self._get_object_address(path))
        except FileNotFoundError:
            return None
        is_directory = "directory" in metadata.get("ContentType", "")  # some servers expose directories as objects
        return None if is_directory else Entry(path, metadata["ContentLength"], metadata["ETag"])

    def list_entries(self, directory: str = "") -> Iterator[Entry]:
        prefix = f"{self.prefix}{directory}/" if directory else self.prefix
        with translate_s3_errors(self.uri):
            for page in get_client().get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=prefix):
                for item in page.get("Contents", ()):
                    if not item["Key"].endswith("/"):
                        yield Entry(item["Key"][len(self.prefix) :], item["Size"], item["ETag"])

    def delete(self, paths: Iterable[str]) -> None:
        keys = ({"Key": self.prefix + path} for path in paths)
        while batch := [*islice(keys, MAX_KEYS_PER_DELETE)]:
            self._verify_lease()
            for attempt in count(1):  # S3 throttles individual keys inside a successful response
                with translate_s3_errors(self.uri):
                    response = get_client().delete_objects(Bucket=self.bucket, Delete={"Objects": batch, "Quiet": True})
                if not (errors := response.get("Errors")):
                    break
                if attempt == MAX_S3_ATTEMPTS or any(e["Code"] not in ("SlowDown", "InternalError") for e in errors):
                    raise FinepdfsError(f"s3://{self.bucket}/{errors[0]['Key']} can't be deleted: {errors[0]['Code']}")
                batch = [{"Key": error["Key"]} for error in errors]
                time.sleep(attempt)

    def replace_directory(
        self, directory: str, copied_files: Mapping[str, str], new_files: Mapping[str, bytes], unchanged_names: Set[str]
    ) -> None:
        """Switch releases by rewriting `release.json`, which always lists one complete release. S3 has no rename.

        For readers that list files instead, a directory whose Parquet files change contains invalid barrier files until
        the switch is complete.
        """
        release_path = f"{directory}/{RELEASE_FILE}"
        old_names = json.loads(self.read_text(release_path) or '{"files": []}')["files"]
        new_names = sorted({*copied_files, *new_files})

        def write_release_file(files: Iterable[str], is_changing: bool) -> None:
            self.write(release_path, json.dumps({"changing": is_changing, "files": files}, indent=1).encode())

        def copy_file(name: str) -> None:
            with translate_s3_errors(f"{self.uri}/{copied_files[name]}"):
                get_client().copy_object(
                    **self._get_object_address(f"{directory}/{name}"),
                    CopySource=self._get_object_address(copied_files[name]),
                )

        existing_names = {entry.path.removeprefix(f"{directory}/") for entry in self.list_entries(directory)}
        stale_names = existing_names - {RELEASE_FILE, *new_names}
        changed_directories = {
            posixpath.dirname(name)
            for name in stale_names | (copied_files.keys() - unchanged_names)
            if name.endswith(".parquet")
        }
        barriers = {posixpath.join(directory, parent, name) for parent in changed_directories for name in BARRIER_FILES}
        write_release_file(old_names, is_changing=True)
        with ThreadPoolExecutor(MAX_CONNECTIONS) as executor:
            [*executor.map(self.write, barriers, repeat(BARRIER_TEXT))]
            [*executor.map(copy_file, copied_files.keys() - unchanged_names)]
        for name, content in new_files.items():
            self.write(f"{directory}/{name}", content)
        write_release_file(new_names, is_changing=True)
        self.delete({f"{directory}/{name}" for name in stale_names} - barriers)
        self.delete(barriers)
        write_release_file(new_names, is_changing=False)

    @contextmanager
    def lock(
        self, holder: str, wait: bool, path: str = CORPUS_LOCK, report_wait: Callable[[str], None] = lambda _: None
    ) -> Iterator[None]:
        with Lease(self.uri, self._get_object_address(path), holder).hold_lock(wait, report_wait) as lease:
            self._leases.add(lease)
            try:
                yield
            finally:
                self._leases.remove(lease)

    def list_lock_holders(self, directory: str) -> dict[str, str]:
        holders = {
            posixpath.basename(entry.path): Lease(self.uri, self._get_object_address(entry.path), "").read_holder()
            for entry in self.list_entries(directory)
            if entry.size
        }
        return {name: holder for name, holder in holders.items() if holder is not None}

    def _verify_lease(self) -> None:
        for lease in self._leases.copy():
            lease.verify_ownership()

    def _get_object_address(self, path: str) -> dict[str, str]:
        return {"Bucket": self.bucket, "Key": self.prefix + path}

    def _get_object(
        self, path: str, offset: int = 0, length: int | None = None, **options: str
    ) -> tuple[bytes, int, str]:
        """Return the bytes, the object's total size and its ETag."""
        if length is not None:
            options["Range"] = f"bytes={offset}-{offset + length - 1}"
        attempts = count(1)
        with translate_s3_errors(f"{self.uri}/{path}"):
            while True:
                try:
                    response = get_client().get_object(**self._get_object_address(path), **options)
                except ClientError as error:
                    if error.response["Error"].get("Code") == "InvalidRange":  # no data at `offset`; an empty file
                        return b"", offset, ""
                    raise
                try:
                    data = response["Body"].read()
                except BotoCoreError:  # boto3 does not retry errors in the response body
                    if (attempt := next(attempts)) == MAX_S3_ATTEMPTS:
                        raise
                    time.sleep(attempt / 4)
                else:
                    return data, int(response.get("ContentRange", "").rpartition("/")[2] or len(data)), response["ETag"]
