"""Keeps idle sandbox processes for callers that have no worker pool, so that only the first call pays for a start."""

import atexit
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from finepdfs_assets.execution.isolation import SandboxProcess

_idle_sandboxes: defaultdict[tuple[int, str], list[SandboxProcess]] = defaultdict(list)
"""By process id and purpose. A forked process must not use or close the sandboxes of its parent."""


@contextmanager
def borrow_sandbox(purpose: str, timeout_seconds: float, memory_mb: int) -> Iterator[SandboxProcess]:
    """Yield a sandbox with these limits that no other thread uses. An idle one with other limits is replaced."""
    idle_sandboxes = _idle_sandboxes[os.getpid(), purpose]
    try:
        sandbox = idle_sandboxes.pop()
    except IndexError:
        sandbox = SandboxProcess(timeout_seconds, memory_mb)
    if (sandbox.timeout_seconds, sandbox.memory_mb) != (timeout_seconds, memory_mb):
        sandbox.close()
        sandbox = SandboxProcess(timeout_seconds, memory_mb)
    try:
        yield sandbox
    finally:
        idle_sandboxes.append(sandbox)


@atexit.register
def _close_idle_sandboxes() -> None:
    for (process_id, _), sandboxes in _idle_sandboxes.items():
        if process_id == os.getpid():
            for sandbox in sandboxes:
                sandbox.close()
