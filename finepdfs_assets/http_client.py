"""The HTTP clients and the retry policy for requests to chat servers and to Common Crawl."""

import math
import random
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache
from typing import Any

import httpx
import tenacity

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
MAX_JITTER_FACTOR = 1.5

_get_ssl_context = cache(httpx.create_ssl_context)  # each task opens a client, and loading certificates is slow


def create_client(headers: Mapping[str, str], timeout_seconds: float, connect_timeout_seconds: float) -> httpx.Client:
    """Return a client for downloads. It follows redirects."""
    timeout = httpx.Timeout(timeout_seconds, connect=connect_timeout_seconds)
    return httpx.Client(headers=headers, timeout=timeout, follow_redirects=True)


def create_async_client(base_url: str, headers: Mapping[str, str], connect_timeout_seconds: float) -> httpx.AsyncClient:
    """Return a client for streamed responses. The caller limits the concurrency and the duration of a response."""
    trust_env = httpx.URL(base_url).host not in LOOPBACK_HOSTS  # no proxy for a server on this machine
    return httpx.AsyncClient(
        base_url=base_url,
        headers=headers,
        timeout=httpx.Timeout(None, connect=connect_timeout_seconds),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=8),
        trust_env=trust_env,
        verify=_get_ssl_context(trust_env=trust_env),
    )


def describe_http_error(error: httpx.HTTPError) -> str:
    return str(error) or type(error).__name__


class TransientError(Exception):
    """A request failed, and a retry may succeed."""

    def __init__(
        self, message: str, *, retry_after_seconds: float = 0, is_throttled: bool = False, is_unreachable: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds
        self.is_throttled = is_throttled
        self.is_unreachable = is_unreachable


class RetryPolicy:
    """Retries one request on `TransientError`, and raises the last error when a limit is reached.

    Retry n waits for `delays_seconds[n]` plus jitter, or for the server's Retry-After if that is longer. The last delay
    repeats. `timeout_seconds` counts from the first failure. It restarts at a throttled response if `get_success_count`
    has increased, because a server that completes other requests is busy, not down.
    """

    def __init__(
        self,
        delays_seconds: Sequence[float],
        *,
        max_retry_count: float = math.inf,
        max_unreachable_retry_count: float = math.inf,
        timeout_seconds: float = math.inf,
        get_success_count: Callable[[], int] = lambda: 0,
    ) -> None:
        self._backoff = tenacity.wait_chain(*map(tenacity.wait_fixed, delays_seconds))
        self._max_retry_count = max_retry_count
        self._max_unreachable_retry_count = max_unreachable_retry_count
        self._timeout_seconds = timeout_seconds
        self._get_success_count = get_success_count
        self._success_count = get_success_count()
        self._unreachable_count = 0
        self._retry_after_seconds = 0.0
        self._deadline = math.inf

    def send_request[T](self, request: Callable[[], T]) -> T:
        return tenacity.Retrying(**self._get_options())(request)

    async def send_async_request[T](self, request: Callable[[], Awaitable[T]]) -> T:
        return await tenacity.AsyncRetrying(**self._get_options())(request)

    def _get_options(self) -> dict[str, Any]:
        return {
            "retry": tenacity.retry_if_exception_type(TransientError),
            "after": self._record_failure,
            "wait": self._compute_delay,
            "stop": self._should_stop,
            "reraise": True,
        }

    def _record_failure(self, state: tenacity.RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, TransientError)
        self._unreachable_count += error.is_unreachable
        self._retry_after_seconds = error.retry_after_seconds
        success_count = self._get_success_count()
        if state.attempt_number == 1 or (error.is_throttled and success_count > self._success_count):
            self._deadline, self._success_count = time.monotonic() + self._timeout_seconds, success_count

    def _compute_delay(self, state: tenacity.RetryCallState) -> float:
        delay_seconds = max(self._retry_after_seconds, self._backoff(state) * random.uniform(1, MAX_JITTER_FACTOR))
        return min(delay_seconds, self._deadline - time.monotonic())

    def _should_stop(self, state: tenacity.RetryCallState) -> bool:
        return (
            state.attempt_number > self._max_retry_count
            or self._unreachable_count > self._max_unreachable_retry_count
            or time.monotonic() >= self._deadline
        )
