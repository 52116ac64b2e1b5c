"""Reads Common Crawl's files over HTTPS, from S3 or from a mirror, at the request rate that its operators ask for."""

import gzip
import os
import time
import zlib
from functools import cache, partial
from importlib.metadata import version
from typing import BinaryIO

import httpx

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.ranges import open_ranges
from finepdfs_assets.environment import CLUSTER_WORKERS
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.file_locks import create_runtime_directory, hold_lock
from finepdfs_assets.http_client import RetryPolicy, TransientError, create_client, describe_http_error
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.crawl import has_usable_index

MAX_QUEUE_LENGTH = 2048  # a longer queue means that the clock was set back
PRODUCT_NAME = "finepdfs-assets"
RETRY_DELAYS_SECONDS: tuple[float, ...] = (1, 1, 2, 4, 8, 15, 30, 60, 120, 240)
"""The delay before each retry, in seconds. Common Crawl asks for at most one retry per second."""
MAX_UNREACHABLE_RETRY_COUNT = 4
RETRYABLE_STATUS_CODES = (403, 408, 429, 500, 502, 503, 504)  # Common Crawl throttles with 403


class CommonCrawlClient:
    """One worker's client. It sends one request at a time, at its fraction of `crawl.requests_per_second`."""

    _next_request_time = 0.0

    def __init__(self, settings: Settings) -> None:
        self.base_url = settings.crawl.base_url.strip().rstrip("/")
        self._storage = (
            None if self.base_url.lower().startswith(("http://", "https://")) else open_storage(self.base_url)
        )
        worker_count = int(os.environ.get(CLUSTER_WORKERS, 0)) or settings.execution.workers or os.cpu_count() or 1
        is_mirror = self._storage and self._storage.local_root
        self._interval_seconds = 0 if is_mirror else worker_count / settings.crawl.requests_per_second
        self._machine_interval_seconds = 1 / settings.crawl.requests_per_second

    def _reserve_request_time(self) -> float:
        """Return the delay until this request's turn on this machine, where OCR clients run beside the workers."""
        path = create_runtime_directory("rate-limits") / compute_fingerprint(self.base_url)
        with hold_lock(path):
            delay = min(max(0, path.stat().st_mtime - time.time()), MAX_QUEUE_LENGTH * self._machine_interval_seconds)
            os.utime(path, (time.time() + delay + self._machine_interval_seconds,) * 2)
        return delay

    def open_file(self, path: str) -> BinaryIO:
        return open_ranges(partial(self.read_range, path))

    def read_range(self, path: str, offset: int, length: int) -> tuple[bytes, int]:
        time.sleep(max(0, CommonCrawlClient._next_request_time - time.monotonic()))
        CommonCrawlClient._next_request_time = time.monotonic() + self._interval_seconds
        if self._interval_seconds:
            time.sleep(self._reserve_request_time())
        if self._storage:
            return self._storage.read_range(path, offset, length)
        response = fetch_with_retries(f"{self.base_url}/{path}", f"bytes={offset}-{offset + length - 1}")
        if response.status_code == 416:
            return b"", offset
        return response.content, int(response.headers["Content-Range"].rpartition("/")[2])

    def list_crawl_files(self, crawl: str) -> list[str]:
        """Return the paths to scan for the PDFs of `crawl`: its index files if the index is usable, else its WARCs."""
        has_index = has_usable_index(crawl)
        path = f"crawl-data/{crawl}/{'cc-index-table' if has_index else 'warc'}.paths.gz"
        try:
            with self.open_file(path) as stream:
                paths = gzip.decompress(stream.read()).decode().split()
        except FileNotFoundError:
            raise FinepdfsError(f"There is no crawl {crawl} at {self.base_url}: {path} doesn't exist.") from None
        except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError) as error:
            raise FinepdfsError(f"{self.base_url}/{path} is damaged: {error}") from error
        return sorted({path for path in paths if not has_index or "/subset=warc/" in path})


def build_user_agent(contact: str = "") -> str:
    suffix = f"; {contact.strip()}" if contact else ""
    return f"{PRODUCT_NAME}/{version(PRODUCT_NAME)} (builds text corpora from PDFs{suffix})"


def fetch_with_retries(url: str, byte_range: str | None = None) -> httpx.Response:
    """Send a GET request, and retry after throttling or a connection error.

    If the retries are exhausted, raise `FinepdfsError`, which stops the build: no document is at fault.
    """
    policy = RetryPolicy(
        RETRY_DELAYS_SECONDS,
        max_retry_count=len(RETRY_DELAYS_SECONDS),
        max_unreachable_retry_count=MAX_UNREACHABLE_RETRY_COUNT,
    )
    try:
        return policy.send_request(partial(_send_request, url, byte_range))
    except TransientError as error:
        raise FinepdfsError(f"{url} can't be read: {error}, and build again; finished work is kept.") from None


def _send_request(url: str, byte_range: str | None) -> httpx.Response:
    try:
        with _get_client().stream("GET", url, headers={"Range": byte_range} if byte_range else {}) as response:
            if response.status_code == 404:
                raise FileNotFoundError(2, "No such file", url)
            if response.status_code in ((206, 416) if byte_range else (200,)):
                response.read()
                return response
            if response.status_code in RETRYABLE_STATUS_CODES:
                raise TransientError(f"status {response.status_code}. Lower crawl.requests_per_second")
            request_kind = "a range request" if byte_range else "a request"
            raise FinepdfsError(f"{url} answers {request_kind} with status {response.status_code}.")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
        raise FinepdfsError(f"{url} is not a usable address: {error}") from error
    except httpx.HTTPError as error:
        is_unreachable = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        message = f"{describe_http_error(error)}. Check the network"
        raise TransientError(message, is_unreachable=is_unreachable) from error


@cache
def _get_client() -> httpx.Client:
    headers = {"User-Agent": build_user_agent(), "Accept-Encoding": "identity"}
    return create_client(headers, timeout_seconds=60, connect_timeout_seconds=15)
