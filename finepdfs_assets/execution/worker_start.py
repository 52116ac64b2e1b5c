"""Starts shared workers: as forks of a process that has their modules loaded, or else as new interpreters."""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from finepdfs_assets.execution import shared_worker
from finepdfs_assets.execution.forking import can_fork, detach_standard_streams

MAX_PATH_BYTES = 4096

_fork_server: socket.socket | None = None


def enable_forked_workers() -> None:
    """Keep a copy of this process for `start_worker`. It inherits open files, so no connection or lock may be open."""
    global _fork_server
    if not can_fork():
        return
    gc.freeze()  # a collection in a worker would copy the shared pages
    _fork_server, server_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with server_end:
        if not os.fork():
            try:
                _fork_server.close()
                _serve_forks(server_end)
            finally:
                os._exit(0)


def start_worker(listener: socket.socket, directory: Path) -> None:
    """Start a worker that accepts calls on `listener`. `directory` is that of its pool."""
    if _fork_server:
        with suppress(OSError):  # the fork server was killed
            socket.send_fds(_fork_server, [os.fsencode(directory)], [listener.fileno()])
            return
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", shared_worker.__name__, str(listener.fileno()), directory],
        pass_fds=[listener.fileno()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    threading.Thread(target=process.wait, daemon=True).start()


def _serve_forks(connection: socket.socket) -> None:
    """Fork a worker for each request, until `connection` is closed."""
    detach_standard_streams()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then reaps the workers
    while (request := socket.recv_fds(connection, MAX_PATH_BYTES, 1))[0]:
        directory, [listener_descriptor], *_ = request
        if not os.fork():
            connection.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            shared_worker.serve_calls(listener_descriptor, Path(os.fsdecode(directory)))
        os.close(listener_descriptor)
