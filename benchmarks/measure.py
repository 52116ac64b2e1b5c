"""Times a whole command, with all the processes that it starts."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu: float
    peak_mb: float
    """Of the largest single process."""
    output: str


def build_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "finepdfs_assets", *map(str, arguments)]


def measure_command(command: list[str]) -> Measurement:
    """Processes that end without being waited for are not billed to their parent, so each one is sampled as well."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    cpu: dict[int, float] = {}
    peak, billed, started = 0, sum(os.times()[2:4]), time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                for member in (process, *process.children(recursive=True)):
                    cpu[member.pid] = sum(member.cpu_times()[:2])
                    peak = max(peak, member.memory_info().rss)
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{output}")
    return Measurement(seconds, max(sum(cpu.values()), sum(os.times()[2:4]) - billed), peak / 2**20, output)
