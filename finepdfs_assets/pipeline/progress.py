"""Reports the progress of a build to its caller."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

type AdvanceStep = Callable[[float, Mapping[str, float]], None]

_event_lock = threading.RLock()


@dataclass(eq=False)
class _StepEvents:
    pending: list[Callable[[], None]] = field(default_factory=list)
    has_ended: bool = False


class Progress:
    """Receives progress events. This base class ignores them.

    Steps run concurrently, but their events arrive one step after the other, unless a subclass overrides `track_step`.
    """

    def start_step(self, step: str, partition: str, total: float, label: str = "") -> None: ...

    def advance_step(self, amount: float, counts: Mapping[str, float]) -> None: ...

    def finish_step(self) -> None: ...

    def report_warning(self, message: str) -> None: ...

    def report_wait(self, holder: str) -> None:
        """Report, once, that the lock of `holder` must be waited for."""
        if vars(self).get("_last_holder") != holder:
            self._last_holder = holder
            self.report_warning(f"Waiting for {holder}.")

    @contextmanager
    def track_step(self, step: str, partition: str, total: float, label: str = "") -> Iterator[AdvanceStep]:
        """Yield the function that advances this step. Its events are buffered until all earlier steps have ended."""
        events = _StepEvents()
        with _event_lock:
            (queue := vars(self).setdefault("_step_queue", [])).append(events)

        def send_event(event: Callable[[], None], is_last: bool = False) -> None:
            with _event_lock:
                events.pending.append(event)
                events.has_ended = is_last
                _deliver_events(queue)

        last_event = self.finish_step
        try:
            send_event(partial(self.start_step, step, partition, total, label))
            yield lambda amount, counts: send_event(partial(self.advance_step, amount, counts))
        except BaseException:
            last_event = Progress().finish_step
            raise
        finally:
            send_event(last_event, is_last=True)


class WarningLogger(Progress):
    """Log each distinct note once, as a warning of the logger `finepdfs_assets`."""

    def __init__(self) -> None:
        self._logged: set[str] = set()

    def report_warning(self, message: str) -> None:
        if message not in self._logged:
            self._logged.add(message)
            logging.getLogger("finepdfs_assets").warning(message)


def _deliver_events(queue: list[_StepEvents]) -> None:
    while queue:
        while queue[0].pending:
            queue[0].pending.pop(0)()
        if not queue[0].has_ended:
            return
        queue.pop(0)
