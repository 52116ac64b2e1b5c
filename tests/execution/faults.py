"""Functions that simulate parser and worker faults. Child processes import this module, so it has few imports."""

import ctypes
import os
import signal
import threading
import time
from multiprocessing.connection import Connection

RETAINED = []


def sleep_in_native_code(_):
    ctypes.PyDLL(None).sleep(600)  # holds the GIL


def allocate_memory(megabytes):
    RETAINED.append(b"x" * (megabytes * 2**20))


def allocate_until_killed(_):
    for _ in range(100):
        allocate_memory(20)
        time.sleep(0.01)


def kill_worker_once(marker, number):
    if number == 3 and not marker.exists():
        marker.touch()
        os._exit(1)
    return number


def fail_on_second_document(name):
    RETAINED.append(name)
    return ctypes.string_at(0) if len(RETAINED) > 1 else name


def simulate_ignored_sigterm(directory, index):
    """On the first attempt, call 0 ignores SIGTERM and blocks, and call 1 then exits its worker."""
    ready_file, exited_file = directory / "ready", directory / "exited"
    if index == 0 and not exited_file.exists():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        ready_file.touch()
        time.sleep(600)
    if index == 1 and not exited_file.exists():
        while not ready_file.exists():
            time.sleep(0.01)
        exited_file.touch()
        os._exit(1)
    return index


def send_partial_result(marker):
    """On the first attempt, write only the start of the result message before the worker exits."""
    if not marker.exists():
        marker.touch()

        def send_header_and_exit(connection, _):
            os.write(connection.fileno(), (1000).to_bytes(4))
            os._exit(1)

        Connection._send_bytes = send_header_and_exit
    return "complete"


def start_endless_thread():
    threading.Thread(target=time.sleep, args=(600,)).start()
    return os.getpid()
