"""A server with fewer slots than requests is busy, not dead."""

import asyncio
import threading
import time

import pytest

from finepdfs_assets.inference.chat import ChatClient, Endpoint, ServerError
from tests.stages.ocr.server import MODEL, ScriptedChatServer, send_only_comments

TIMEOUT_SECONDS = 1.5


def request_completions(server, client_count, request_count):
    async def run_client(delay_seconds):
        await asyncio.sleep(delay_seconds)
        async with ChatClient(Endpoint(server.url, MODEL, "UNSET", "ocr.url", 96, TIMEOUT_SECONDS)) as client:
            return await asyncio.gather(*(client.request_completion([{}]) for _ in range(request_count)))

    async def run_clients():
        return await asyncio.gather(*(run_client(0.2 * index) for index in range(client_count)))

    return [completion.text for completions in asyncio.run(run_clients()) for completion in completions]


def test_queued_requests_wait_while_any_client_receives_tokens(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    slots = threading.Semaphore(2)

    def stream_in_a_slot(handler):
        with slots:
            handler.start_stream()
            for _ in range(10):
                handler.send_event({"content": "x"})
                time.sleep(0.1)
            handler.send_event({}, "stop")

    with ScriptedChatServer(default=stream_in_a_slot) as server:
        assert request_completions(server, client_count=2, request_count=4) == ["x" * 10] * 8
    assert len(server.requests) == 8  # none was sent again, though the second client got no token for 2 s


def test_server_that_sends_no_token_to_anyone_is_dead(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with ScriptedChatServer(default=send_only_comments) as server, pytest.raises(ServerError, match="silent for"):
        request_completions(server, client_count=1, request_count=3)
