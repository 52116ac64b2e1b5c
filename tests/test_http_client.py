import asyncio
import time

import pytest

from finepdfs_assets.http_client import RetryPolicy, TransientError


class FailingRequest:
    """Raises each of `errors` in turn, then succeeds."""

    def __init__(self, *errors):
        self.errors, self.call_count = errors, 0

    def __call__(self):
        self.call_count += 1
        if self.call_count <= len(self.errors):
            raise self.errors[self.call_count - 1]
        return "response"


@pytest.fixture
def delays(monkeypatch):
    """Record the calls of `time.sleep`, and advance `time.monotonic` instead of waiting."""
    delays = []
    monkeypatch.setattr(time, "sleep", delays.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(delays))
    return delays


def test_delays_follow_the_schedule_with_jitter_and_the_last_one_repeats(delays):
    assert RetryPolicy((1, 2, 8)).send_request(FailingRequest(*[TransientError("503")] * 4)) == "response"
    assert all(base <= delay <= 1.5 * base for base, delay in zip((1, 2, 8, 8), delays, strict=True))


@pytest.mark.parametrize(("is_unreachable", "expected_call_count"), [(False, 11), (True, 5)])
def test_last_error_is_raised_at_the_retry_limit(delays, is_unreachable, expected_call_count):
    request = FailingRequest(*(TransientError(str(n), is_unreachable=is_unreachable) for n in range(1, 20)))
    with pytest.raises(TransientError, match=f"^{expected_call_count}$"):
        RetryPolicy((1,), max_retry_count=10, max_unreachable_retry_count=4).send_request(request)
    assert len(delays) == expected_call_count - 1


def test_retry_after_is_respected_up_to_the_timeout(delays):
    request = FailingRequest(*[TransientError("429", retry_after_seconds=40)] * 9)
    with pytest.raises(TransientError):
        RetryPolicy((1,), timeout_seconds=100).send_request(request)
    assert delays == [40, 40, 20]


@pytest.mark.parametrize(("is_throttled", "expected_call_count"), [(True, 10), (False, 4)])
def test_timeout_restarts_only_while_a_throttling_server_completes_other_requests(
    delays, is_throttled, expected_call_count
):
    request = FailingRequest(*[TransientError("", retry_after_seconds=40, is_throttled=is_throttled)] * 20)
    policy = RetryPolicy((1,), timeout_seconds=100, get_success_count=lambda: min(request.call_count, 7))
    with pytest.raises(TransientError):
        policy.send_request(request)
    assert request.call_count == expected_call_count


def test_async_request_is_retried_until_a_permanent_error():
    request = FailingRequest(TransientError("503"), FileNotFoundError())

    async def send_request():
        return request()

    with pytest.raises(FileNotFoundError):
        asyncio.run(RetryPolicy((0,)).send_async_request(send_request))
    assert request.call_count == 2
