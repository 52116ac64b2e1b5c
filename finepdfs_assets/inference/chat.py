"""An asynchronous client for OpenAI-compatible chat servers, such as LMDeploy and vLLM."""

import asyncio
import json
import logging
import os
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import httpx

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.http_client import RetryPolicy, TransientError, create_async_client, describe_http_error
from finepdfs_assets.inference.server_activity import ServerActivity

MAX_RESPONSE_CHARACTERS = 200_000
MAX_RETRY_DELAY_SECONDS = 30.0
STOP_CHECK_INTERVAL_CHARACTERS = 400  # between two calls of `stop_when`
# LMDeploy and vLLM accept these; stricter servers refuse them.
NONSTANDARD_PARAMETERS = ("repetition_penalty", "skip_special_tokens")

logger = logging.getLogger(__name__)
Content = str | list[dict[str, Any]]


@dataclass(frozen=True)
class Endpoint:
    """A model on a server. It holds no secret, so it may be logged."""

    url: str  # up to and including /v1
    model: str
    key_variable: str  # the environment variable that holds the key, if the server needs one
    setting: str  # the setting that holds `url`, to name in errors
    concurrency: int = 16
    timeout_seconds: float = 120  # limits both the silence of the whole server and the retries of a failing request


@dataclass(frozen=True)
class Completion:
    text: str
    finish_reason: str  # the server's ("stop", "length"), or "cut" if `stop_when` ended the stream


class ServerError(FinepdfsError):
    """The server is down or misconfigured, so the run has to stop."""


class RequestError(Exception):
    """The server is up, but this request failed. `is_refused` is False if a later retry might succeed."""

    def __init__(self, message: str, is_refused: bool = True) -> None:
        super().__init__(message)
        self.is_refused = is_refused


class ChatClient:
    """Use as `async with ChatClient(endpoint) as client`. At most `endpoint.concurrency` requests are in flight."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._key = os.environ.get(endpoint.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ServerError(
                f"{endpoint.key_variable} contains characters that are invalid in an API key. Set it again."
            )
        self._semaphore = asyncio.Semaphore(endpoint.concurrency)
        self._success_count = 0
        self._activity = ServerActivity(endpoint.url, endpoint.model, endpoint.timeout_seconds)
        self._unsupported_parameters: set[str] = set()
        self._retry_delays_seconds = [min(0.5, max(endpoint.timeout_seconds / 20, 0.001))]
        while (delay_seconds := self._retry_delays_seconds[-1]) < MAX_RETRY_DELAY_SECONDS:
            self._retry_delays_seconds.append(min(2 * delay_seconds, MAX_RETRY_DELAY_SECONDS))
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._http = create_async_client(
            endpoint.url, headers, connect_timeout_seconds=min(endpoint.timeout_seconds, 10)
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def request_completion(
        self, content: Content, *, stop_when: Callable[[str], bool] | None = None, **sampling: Any
    ) -> Completion:
        """Return the completion of one user message. The stream is cancelled if `stop_when(partial_text)` is true.

        `sampling` is added to the request body unchanged (`temperature`, `max_tokens`, `response_format`).
        """
        async with self._semaphore:
            policy = RetryPolicy(
                self._retry_delays_seconds,
                timeout_seconds=self.endpoint.timeout_seconds,
                get_success_count=lambda: self._success_count,
            )
            try:
                return await policy.send_async_request(
                    partial(self._send_supported_request, content, sampling, stop_when)
                )
            except TransientError as error:
                await self._check_responsive()
                raise RequestError(str(error), is_refused=False) from None

    async def _send_supported_request(
        self, content: Content, sampling: dict[str, Any], stop_when: Callable[[str], bool] | None
    ) -> Completion:
        """Send the request, omitting each of `NONSTANDARD_PARAMETERS` once the server has refused it."""
        while True:
            sampling = {name: value for name, value in sampling.items() if name not in self._unsupported_parameters}
            try:
                return await self._send_request(content, sampling, stop_when)
            except RequestError as error:
                refused_names = {name for name in NONSTANDARD_PARAMETERS if name in sampling and name in str(error)}
                if not refused_names:
                    raise
                if refused_names - self._unsupported_parameters:
                    logger.warning(
                        "%s does not support %s, so it is omitted.", self.endpoint.url, ", ".join(refused_names)
                    )
                self._unsupported_parameters |= refused_names

    async def check_model_served(self) -> None:
        """Raise `ServerError` unless the server lists the model or, if it has no list, responds to a request."""
        try:
            response = await self._http.get("models", timeout=min(self.endpoint.timeout_seconds, 10))
            served_models = [model["id"] for model in response.raise_for_status().json()["data"]]
        except httpx.HTTPError, ValueError, LookupError, TypeError:
            served_models = []
        if not served_models:
            await self._check_responsive()
        elif self.endpoint.model not in served_models:
            raise ServerError(
                f"{self.endpoint.url} doesn't serve the model {self.endpoint.model}. Name one that it has: "
                f"{self._redact_key(', '.join(map(str, served_models[:10])))}."
            )

    async def _check_responsive(self) -> None:
        """Raise `ServerError` unless the model responds to a minimal request."""
        try:
            await self._send_request("Hello", {"max_tokens": 1}, None)
        except RequestError:
            pass  # a refusal also shows that the model is served
        except TransientError as error:
            raise ServerError(
                f"The server at {self.endpoint.url} doesn't answer ({error}). Start it or correct "
                f"{self.endpoint.setting}, then run the same command again: finished work is kept."
            ) from None

    async def _send_request(
        self, content: Content, sampling: dict[str, Any], stop_when: Callable[[str], bool] | None
    ) -> Completion:
        body = {"model": self.endpoint.model, "messages": [{"role": "user", "content": content}], "stream": True}
        try:
            async with (
                self._activity.limit_silence(),
                self._http.stream("POST", "chat/completions", json=body | sampling) as response,
            ):
                if not response.is_success:
                    await response.aread()
                    raise self._create_error(
                        response.status_code, response.text, response.headers.get("retry-after", "")
                    )
                completion = await self._receive_completion(response, stop_when)
        except TimeoutError:
            raise TransientError(f"silent for {self.endpoint.timeout_seconds:g} s") from None
        except httpx.HTTPError as error:
            raise TransientError(self._redact_key(describe_http_error(error))) from None
        except ValueError, LookupError, TypeError, AttributeError:
            raise TransientError("its response is not a chat completion") from None
        self._success_count += 1
        return completion

    async def _receive_completion(
        self, response: httpx.Response, stop_when: Callable[[str], bool] | None
    ) -> Completion:
        text, received_length, checked_length, finish_reason = "", 0, 0, None
        async for event in _iterate_events(response):
            if event.get("error") or event.get("object") == "error":
                raise TransientError(self._redact_key(_get_error_message(event)))
            for choice in event.get("choices") or ():
                delta = choice.get("delta") or choice.get("message") or {}
                text += delta.get("content") or ""
                finish_reason = choice.get("finish_reason") or finish_reason
                if delta_length := sum(
                    len(delta.get(field) or "") for field in ("content", "reasoning", "reasoning_content")
                ):
                    received_length += delta_length
                    self._activity.record_token()
            if received_length > MAX_RESPONSE_CHARACTERS:
                finish_reason = "length"
                break
            if stop_when and not finish_reason and len(text) >= checked_length + STOP_CHECK_INTERVAL_CHARACTERS:
                checked_length = len(text)
                if stop_when(text):
                    finish_reason = "cut"
                    break
        if finish_reason in (None, "error", "abort"):
            raise TransientError(f"the response broke off ({finish_reason or 'no finish reason'})")
        # JSON can encode a lone surrogate, which is invalid in UTF-8.
        return Completion(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), str(finish_reason))

    def _create_error(self, status_code: int, body: str, retry_after: str) -> Exception:
        try:
            body = _get_error_message(json.loads(body))
        except ValueError, AttributeError:
            body = " ".join(body.split())
        message, endpoint = f"HTTP {status_code}: {self._redact_key(body)[:300]}", self.endpoint
        if status_code in (400, 413, 422):
            return RequestError(message)
        if status_code in (408, 409, 429) or status_code >= 500:
            return TransientError(
                message,
                retry_after_seconds=float(retry_after) if retry_after.isdecimal() else 0,
                is_throttled=status_code in (429, 503),
            )
        if status_code in (401, 403):
            return ServerError(
                f"{endpoint.url} refused access (HTTP {status_code}). Put its key in {endpoint.key_variable}."
            )
        return ServerError(
            f"{endpoint.url} doesn't serve the model {endpoint.model} ({message}). Check the model's name, and that "
            f"{endpoint.setting} ends in /v1."
        )

    def _redact_key(self, text: str) -> str:
        return (text.replace(self._key, "[key]") if self._key else text).encode(errors="replace").decode()


async def _iterate_events(response: httpx.Response) -> AsyncIterator[dict[str, Any]]:
    """Yield the events of a streamed response, or the whole body if the server does not stream."""
    if "event-stream" not in response.headers.get("content-type", ""):
        yield json.loads(await response.aread())
        return
    pending = b""
    async for chunk in response.aiter_bytes():  # `aiter_lines` would also split at a U+2028 inside the JSON
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and (data := line[5:].strip()) and data != b"[DONE]":
                yield json.loads(data)


def _get_error_message(body: dict[str, Any]) -> str:
    """Return the message of an error body. LMDeploy's is flat; OpenAI nests it under `error`."""
    error = body.get("error") or body
    return str(error.get("message", error) if isinstance(error, dict) else error)


def check_server(endpoint: Endpoint) -> None:
    """Raise `ServerError` unless the server is reachable and serves `endpoint.model`."""

    async def run_check() -> None:
        async with ChatClient(endpoint) as client:
            await client.check_model_served()

    asyncio.run(run_check())
