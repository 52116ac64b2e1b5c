"""Fetches truncated PDFs again from their origins: several hosts concurrently, each with a rate limit."""

import asyncio
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import IO

import httpx
from protego import Protego

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.errors import DocumentError
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ingest.crawl_client import PRODUCT_NAME
from finepdfs_assets.stages.ingest.files import HEAD_BYTES, check_size_limit
from finepdfs_assets.stages.ingest.origins import OriginClient, parse_url
from finepdfs_assets.stages.ingest.refetch_store import RefetchResult, RefetchStore, get_host

MAX_CONCURRENT_HOSTS = 16
MAX_REDIRECTS = 5
MAX_ATTEMPTS = 3
MAX_CONSECUTIVE_FAILURES = 10
MAX_DELAY_SECONDS = 60
MAX_ROBOTS_BYTES = 512 * 2**10
TAIL_BYTES = 64 * 2**10
RETRYABLE_REASONS = {"connection", "busy"}


@dataclass
class _HostState:
    delay_seconds: float
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_request_time: float = float("-inf")
    failure_count: int = 0


@dataclass
class Refetcher:
    settings: Settings
    store: RefetchStore
    attempt: str
    is_blocked: Callable[[str], bool]
    """Returns whether a URL must not be requested. It is also called for each redirect."""
    transport: httpx.AsyncBaseTransport | None = None

    def fetch_urls(self, urls: Iterable[str]) -> dict[str, RefetchResult]:
        """Return each URL's result, and store it as soon as it is known. One call must get all URLs of a host."""
        queues = defaultdict(list)
        for url in sorted(set(urls), key=compute_fingerprint):
            queues[get_host(url)].append(url)
        return asyncio.run(self._process_queues(sorted(queues.values(), key=len, reverse=True)))

    async def _process_queues(self, queues: list[list[str]]) -> dict[str, RefetchResult]:
        self._client = OriginClient(self.settings.refetch, self.transport)
        self._hosts: defaultdict[str, _HostState] = defaultdict(
            lambda: _HostState(self.settings.refetch.host_delay_seconds)
        )
        self._robots_cache: dict[httpx.URL, Protego | DocumentError] = {}
        self._store_lock = asyncio.Lock()
        pending_queues, results = iter(queues), {}

        async def run_worker() -> None:
            for urls in pending_queues:
                for url in urls:
                    stored_result = await asyncio.to_thread(self.store.get_current_result, url, self.attempt)
                    results[url] = stored_result or await self._fetch_url(url)

        await asyncio.gather(*(run_worker() for _ in range(MAX_CONCURRENT_HOSTS)))
        return results

    async def _fetch_url(self, url: str) -> RefetchResult:
        with tempfile.TemporaryFile() as body:
            try:
                await self._download_url(parse_url(url), body, is_robots=False)
                _check_eof_marker(body)
            except DocumentError as error:
                failure = RefetchResult(url, error.reason, error.detail, attempt=self.attempt)
                return await asyncio.to_thread(self.store.save_result, failure)
            async with self._store_lock:  # one PDF in memory at a time
                body.seek(0)
                return await asyncio.to_thread(self.store.save_pdf, url, body.read())

    async def _download_url(self, url: httpx.URL, body: IO[bytes], is_robots: bool) -> None:
        for _ in range(MAX_REDIRECTS + 1):
            if self.is_blocked(str(url)):
                raise DocumentError("takedown", "it leads to an address on the takedown list")
            if not is_robots and not (await self._get_robots_rules(url)).can_fetch(str(url), PRODUCT_NAME):
                raise DocumentError("robots", "robots.txt disallows it")
            if (location := await self._request_with_retries(url, body, is_robots)) is None:
                return
            url = parse_url(location, url)
        raise DocumentError("redirects", f"more than {MAX_REDIRECTS} redirects")

    async def _get_robots_rules(self, url: httpx.URL) -> Protego:
        """Return the robots.txt rules. By RFC 9309, a missing file allows all URLs and an unreachable one none."""
        robots_url = url.copy_with(raw_path=b"/robots.txt", fragment=None, userinfo=b"")
        if robots_url not in self._robots_cache:
            with tempfile.TemporaryFile() as body:
                try:
                    await self._download_url(robots_url, body, is_robots=True)
                    body.seek(0)
                    self._robots_cache[robots_url] = Protego.parse(
                        body.read(MAX_ROBOTS_BYTES).decode("utf-8-sig", "replace")
                    )
                except DocumentError as error:
                    self._robots_cache[robots_url] = (
                        Protego.parse("") if error.reason in ("gone", "redirects") else error
                    )
        rules = self._robots_cache[robots_url]
        if isinstance(rules, DocumentError):
            raise DocumentError(rules.reason, f"robots.txt: {rules.detail}")
        if (crawl_delay := rules.crawl_delay(PRODUCT_NAME) or 0) > max(
            MAX_DELAY_SECONDS, self.settings.refetch.host_delay_seconds
        ):
            raise DocumentError("robots", f"robots.txt asks for {crawl_delay:g} s between requests")
        host = self._hosts[url.host]
        host.delay_seconds = max(host.delay_seconds, crawl_delay)
        return rules

    async def _request_with_retries(self, url: httpx.URL, body: IO[bytes], is_robots: bool) -> str | None:
        for _ in range(MAX_ATTEMPTS - 1):
            try:
                return await self._send_request(url, body, is_robots)
            except DocumentError as error:
                if error.reason not in RETRYABLE_REASONS:
                    raise
        return await self._send_request(url, body, is_robots)

    async def _send_request(self, url: httpx.URL, body: IO[bytes], is_robots: bool) -> str | None:
        """Write the response to `body`, or return the location of a redirect."""
        body.seek(0)
        body.truncate()
        async with self._limit_rate(self._hosts[url.host]), self._client.send_request(url) as response:
            if response.has_redirect_location:
                return response.headers["Location"]
            if response.status_code != 200:
                is_busy = response.status_code == 429 or response.status_code >= 500
                raise DocumentError("busy" if is_busy else "gone", f"status {response.status_code}")
            if not is_robots:
                check_size_limit(int(response.headers.get("Content-Length", 0)), self.settings.limits.file_mb)
            async for block in response.aiter_raw(HEAD_BYTES * 64):
                if not (is_robots or body.tell() or b"%PDF-" in block[:HEAD_BYTES]):
                    raise DocumentError("not_a_pdf", "the origin sent something else")
                body.write(block)
                if is_robots and body.tell() >= MAX_ROBOTS_BYTES:
                    break
                check_size_limit(body.tell(), self.settings.limits.file_mb)
        return None

    @asynccontextmanager
    async def _limit_rate(self, host: _HostState) -> AsyncIterator[None]:
        """Serialize the requests to `host`. The delay doubles with each failure, up to `MAX_CONSECUTIVE_FAILURES`."""
        async with host.lock:
            if host.failure_count >= MAX_CONSECUTIVE_FAILURES:
                raise DocumentError("host_down", f"{host.failure_count} requests in a row failed")
            delay_seconds = max(host.delay_seconds, min(MAX_DELAY_SECONDS, host.delay_seconds * 2**host.failure_count))
            await asyncio.sleep(host.last_request_time + delay_seconds - time.monotonic())
            previous_failure_count, host.failure_count = host.failure_count, 0
            try:
                async with asyncio.timeout(timeout_seconds := self.settings.refetch.seconds):
                    yield
            except TimeoutError:
                host.failure_count = previous_failure_count + 1
                raise DocumentError("timeout", f"took more than {timeout_seconds:g} s (refetch.seconds)") from None
            except DocumentError as error:
                host.failure_count = previous_failure_count + 1 if error.reason in RETRYABLE_REASONS else 0
                raise
            finally:
                host.last_request_time = time.monotonic()


def _check_eof_marker(body: IO[bytes]) -> None:
    body.seek(max(0, body.tell() - TAIL_BYTES))
    if b"%%EOF" not in body.read():
        raise DocumentError("not_a_pdf", "the origin's copy has no end either")
