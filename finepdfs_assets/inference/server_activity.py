"""Tracks when a server last sent a token to any process on this machine."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from finepdfs_assets.corpus.fingerprint import compute_fingerprint
from finepdfs_assets.environment import get_cache_directory

WRITES_PER_TIMEOUT = 20


class ServerActivity:
    """Workers share a server, and all requests of one may be queued. They share the time as a file's mtime."""

    def __init__(self, url: str, model: str, timeout_seconds: float) -> None:
        self._path = get_cache_directory() / "server-activity" / compute_fingerprint(url, model)
        self._timeout_seconds = timeout_seconds
        self._token_time = self._write_time = -math.inf

    def record_token(self) -> None:
        self._token_time = time.monotonic()
        if self._token_time - self._write_time > self._timeout_seconds / WRITES_PER_TIMEOUT:
            self._write_time = self._token_time
            with suppress(OSError):  # with a read-only cache, only this client's requests count
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch()

    @asynccontextmanager
    async def limit_silence(self) -> AsyncIterator[None]:
        """Raise `TimeoutError` once no request has received a token for the timeout. A queued request keeps waiting."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def check_silence() -> None:
            nonlocal timer
            if (remaining_seconds := self._timeout_seconds - self._measure_silence_seconds()) > 0:
                timer = loop.call_later(remaining_seconds, check_silence)
            else:
                timeout.reschedule(loop.time())

        async with asyncio.timeout(None) as timeout:
            timer = loop.call_later(self._timeout_seconds, check_silence)
            try:
                yield
            finally:
                timer.cancel()

    def _measure_silence_seconds(self) -> float:
        silence_seconds = time.monotonic() - self._token_time
        with suppress(OSError):
            return min(silence_seconds, abs(time.time() - self._path.stat().st_mtime))
        return silence_seconds
