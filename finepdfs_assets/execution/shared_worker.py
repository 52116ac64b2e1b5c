"""The program of a worker that outlives the run which started it. It handles one call for each connection."""

import os
import pickle
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from finepdfs_assets.environment import prepare_process
from finepdfs_assets.file_locks import try_lock

CLIENTS_LOCK = "clients"
"""Each open pool holds it as a shared lock."""
KEEP_ALIVE_FILE = "keep-alive"
"""Its modification time is when the workers exit if no pool is open."""
POLL_INTERVAL_SECONDS = 0.5


def handle_call(connection: Connection) -> None:
    """Exit at once if the client disconnects: it no longer holds the lock of the partition that the call writes."""
    connection.send(os.getpid())
    sys.path[:] = connection.recv()
    request, is_finished = connection.recv_bytes(), threading.Event()

    def exit_on_disconnect() -> None:
        connection.poll(None)
        if not is_finished.is_set():
            os._exit(1)

    monitor = threading.Thread(target=exit_on_disconnect, daemon=True)
    monitor.start()
    try:
        response = pickle.dumps((False, pickle.loads(request)()))
    except Exception as error:
        response = _serialize_error(error)
    is_finished.set()
    try:
        connection.send_bytes(response)
    finally:
        monitor.join()


def _serialize_error(error: Exception) -> bytes:
    stack_trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(response := pickle.dumps((True, (error, stack_trace))))
    except Exception:
        return pickle.dumps((True, (RuntimeError(repr(error)), stack_trace)))
    return response


def _exit_without_clients(directory: Path) -> None:
    with suppress(OSError):  # the directory was deleted, so no client can connect
        while True:
            time.sleep(POLL_INTERVAL_SECONDS)
            if time.time() > (directory / KEEP_ALIVE_FILE).stat().st_mtime and try_lock(directory / CLIENTS_LOCK):
                break
    os._exit(0)


def serve_calls(listener_descriptor: int, directory: Path) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    prepare_process()
    listener = socket.socket(fileno=listener_descriptor)
    listener.set_inheritable(False)
    threading.Thread(target=_exit_without_clients, args=(directory,), daemon=True).start()
    while True:
        with suppress(EOFError, OSError), Connection(listener.accept()[0].detach()) as connection:
            handle_call(connection)


if __name__ == "__main__":
    serve_calls(int(sys.argv[1]), Path(sys.argv[2]))
