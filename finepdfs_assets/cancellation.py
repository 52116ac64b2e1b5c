"""Interrupts background threads, which receive no signal. Every wait that may be long calls `check_cancellation`."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

_conditions: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("cancellation_conditions", default=())

type StartThread = Callable[[Callable[[], None]], Future[None]]


def check_cancellation() -> None:
    """Raise `KeyboardInterrupt` if an enclosing thread group is cancelled, or a condition of `cancel_when` holds."""
    if any(is_cancelled() for is_cancelled in _conditions.get()):
        raise KeyboardInterrupt


def sleep_unless_cancelled(seconds: float) -> None:
    check_cancellation()
    time.sleep(seconds)


@contextmanager
def cancel_when(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    with _conditions.set((*_conditions.get(), is_cancelled)):
        yield


@contextmanager
def open_thread_group(max_thread_count: int) -> Iterator[StartThread]:
    """Yield a function that runs a call in a thread. On exit, cancel the calls that still run, and wait for them."""
    cancel_event = threading.Event()
    conditions = (*_conditions.get(), cancel_event.is_set)
    with ThreadPoolExecutor(max_thread_count, initializer=_conditions.set, initargs=(conditions,)) as executor:
        try:
            yield executor.submit
        finally:
            cancel_event.set()
