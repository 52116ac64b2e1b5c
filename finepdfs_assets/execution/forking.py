"""Forks sandbox children in advance. They share the modules that are loaded, which saves most of their start-up."""

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import psutil

from finepdfs_assets.execution.child import serve_calls

_unused_children: list[tuple[psutil.Process, Connection]] = []


def can_fork() -> bool:
    """A fork copies the locks that other threads hold, and the system libraries of macOS do not support it."""
    return sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def fork_children(count: int) -> Iterator[None]:
    """Offer `count` children to `take_forked_child`. They inherit open files, so no connection or lock may be open."""
    try:
        for _ in range(count):
            _fork_child()
        yield
    finally:
        while child := take_forked_child():
            stop_child(*child)


def take_forked_child() -> tuple[psutil.Process, Connection] | None:
    """Return None if all are taken. Thread-safe."""
    try:
        return _unused_children.pop()
    except IndexError:
        return None


def stop_child(process: psutil.Process, connection: Connection) -> None:
    with suppress(psutil.NoSuchProcess):
        process.kill()
    process.wait()
    connection.close()


def detach_standard_streams() -> None:
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for standard_descriptor in range(3):
        os.dup2(null_descriptor, standard_descriptor)


def _fork_child() -> None:
    gc.freeze()  # a collection in the child would copy the shared pages
    parent_end, child_end = Pipe()
    if process_id := os.fork():
        child_end.close()
        _unused_children.append((psutil.Process(process_id), parent_end))
        return
    try:
        parent_end.close()  # a child exits when the last copy of this end is closed
        while sibling := take_forked_child():
            sibling[1].close()
        detach_standard_streams()
        serve_calls(child_end)
    finally:
        os._exit(1)
