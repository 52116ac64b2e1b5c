"""A lock on S3: an object that its holder renews periodically with conditional writes."""

import json
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Self

from finepdfs_assets.cancellation import sleep_unless_cancelled
from finepdfs_assets.corpus.s3_client import ClientError, get_client, get_status_code, translate_s3_errors
from finepdfs_assets.corpus.storage import CorpusBusyError
from finepdfs_assets.errors import FinepdfsError

RENEWAL_INTERVAL_SECONDS = 3.0
LEASE_DURATION_SECONDS = 30.0


@dataclass(frozen=True)
class _LeaseRecord:
    holder: str
    token: str
    etag: str
    age_seconds: float
    """Measured with the server's clock only."""


class Lease:
    def __init__(self, uri: str, object_address: dict[str, str], holder: str) -> None:
        self.uri = uri
        self.object_address = object_address
        self.holder = holder
        self._token = uuid.uuid4().hex
        self._etag = ""
        self._renewed_at = 0.0
        self._is_released = False
        self._write_lock = threading.Lock()

    @contextmanager
    def hold_lock(self, wait: bool, report_wait: Callable[[str], None]) -> Iterator[Self]:
        self._acquire_lease(wait, report_wait)
        stop_event = threading.Event()
        renewal_thread = threading.Thread(target=self._renew_periodically, args=(stop_event,), daemon=True)
        renewal_thread.start()
        try:
            yield self
        finally:
            stop_event.set()
            renewal_thread.join()
            with self._write_lock:  # another thread may be in `verify_ownership`
                self._is_released = True
            with suppress(FinepdfsError, FileNotFoundError), translate_s3_errors(self.uri):  # otherwise it expires
                if (record := self._read_record()) and record.token == self._token:
                    get_client().delete_object(**self.object_address)

    def read_holder(self) -> str | None:
        """Return None if the lease is absent or expired."""
        record = self._read_record()
        return record.holder if record and record.age_seconds <= LEASE_DURATION_SECONDS else None

    def verify_ownership(self) -> None:
        """Raise `CorpusBusyError` if the lease was taken over while this process was suspended or offline.

        Call it before each write.
        """
        if time.time() - self._renewed_at > LEASE_DURATION_SECONDS / 2 and not self._renew_lease():
            raise CorpusBusyError(f"This process's lease on {self.uri} expired, and another process took it over.")

    def _acquire_lease(self, wait: bool, report_wait: Callable[[str], None]) -> None:
        """Take the lease if it is absent or expired. A change of its ETag shows that its holder is running."""
        observed_etag = None
        while True:
            record = self._read_record()
            if record is None or record.age_seconds > LEASE_DURATION_SECONDS:
                if self._write_record(record.etag if record else None):
                    break
            elif wait:
                report_wait(record.holder)
            elif observed_etag not in (None, record.etag):
                raise CorpusBusyError.from_holder(self.uri, record.holder)
            else:
                if observed_etag is None:
                    logging.getLogger(__name__).warning(f"Checking whether {record.holder} still holds the corpus.")
                observed_etag = record.etag
            sleep_unless_cancelled(RENEWAL_INTERVAL_SECONDS / 3)
        if self._put_object(None):
            raise FinepdfsError(f"The server of {self.uri} ignores conditional writes, which the corpus lock requires.")

    def _renew_periodically(self, stop_event: threading.Event) -> None:
        while not stop_event.wait(RENEWAL_INTERVAL_SECONDS):
            with suppress(FinepdfsError):  # `verify_ownership` reports a persistent failure
                if not self._renew_lease():
                    self._renewed_at = 0
                    return

    def _renew_lease(self) -> bool:
        with self._write_lock:
            return self._is_released or self._write_record(self._etag)

    def _write_record(self, expected_etag: str | None) -> bool:
        started_at = time.time()
        etag = self._put_object(expected_etag)
        if not etag and (record := self._read_record()) and record.token == self._token:
            etag = self._put_object(record.etag)  # a previous write succeeded, but its response was lost
        if etag:
            self._etag, self._renewed_at = etag, started_at
        return bool(etag)

    def _put_object(self, expected_etag: str | None) -> str | None:
        body = json.dumps({"holder": self.holder, "token": self._token, "renewal": uuid.uuid4().hex}).encode()
        condition = {"IfMatch": expected_etag} if expected_etag else {"IfNoneMatch": "*"}
        with translate_s3_errors(self.uri):
            try:
                return get_client().put_object(**self.object_address, Body=body, **condition)["ETag"]
            except ClientError as error:
                if get_status_code(error) in (409, 412) or error.response["Error"].get("Code") == "NoSuchKey":
                    return None
                raise

    def _read_record(self) -> _LeaseRecord | None:
        try:
            with translate_s3_errors(self.uri):
                response = get_client().get_object(**self.object_address)
                fields = json.loads(response["Body"].read() or "{}")  # empty in a copy of a local corpus
        except FileNotFoundError:
            return None
        server_time = parsedate_to_datetime(response["ResponseMetadata"]["HTTPHeaders"]["date"])
        age_seconds = (server_time - response["LastModified"]).total_seconds()
        return _LeaseRecord(fields.get("holder", ""), fields.get("token", ""), response["ETag"], age_seconds)
