"""Samples the speed of the host during a benchmark. On a shared host, the same work can take twice the CPU time."""

import statistics
import threading
import time
from typing import Self

from finepdfs_assets.settings import Settings
from finepdfs_assets.steps.extract.reading import read_pdf
from tests.support import generate_prose, make_pdf

SAMPLE_INTERVAL_SECONDS = 1
SAMPLE_PAGE_COUNT = 3


class HostSpeedSampler:
    """Extracts one short PDF each second in a thread, which takes about 1% of a core."""

    def __init__(self) -> None:
        self._rates: list[tuple[float, float]] = []  # Unix time, and extractions per CPU second
        self._is_stopped = threading.Event()
        self._thread = threading.Thread(target=self._record_rates, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_stopped.set()
        self._thread.join()

    def compute_mean_rate(self, start_time: float, end_time: float) -> float:
        return statistics.mean(rate for sample_time, rate in self._rates if start_time < sample_time < end_time)

    def _record_rates(self) -> None:
        pdf, settings = make_pdf(None, *map(generate_prose, range(SAMPLE_PAGE_COUNT))), Settings()
        read_pdf(pdf, settings)
        while not self._is_stopped.wait(SAMPLE_INTERVAL_SECONDS):
            start_seconds = time.thread_time()
            read_pdf(pdf, settings)
            self._rates.append((time.time(), 1 / (time.thread_time() - start_seconds)))
