"""Starts servers that exit when this process does."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

# Its standard input closes when the owner exits, even by SIGKILL.
GUARD = 'read -r _; kill -s KILL -- "-$0"'


@contextmanager
def start_process_group(
    command: Sequence[str], log: IO[bytes], grace_seconds: float, environment: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Yield the group's leader. On exit, send the group SIGTERM, and SIGKILL after `grace_seconds`."""
    leader = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, start_new_session=True
    )
    guard = subprocess.Popen(
        ["/bin/sh", "-c", GUARD, str(leader.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield leader
    finally:
        try:
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(leader.pid, signal.SIGTERM)
                leader.wait(grace_seconds)
        finally:
            guard.communicate()
            leader.wait()
