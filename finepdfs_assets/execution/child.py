"""The program that `SandboxProcess` starts. It handles calls until its parent closes the connection."""

import math
import pickle
import signal
import sys
from multiprocessing.connection import Connection
from typing import Any

from finepdfs_assets.environment import prepare_process
from finepdfs_assets.errors import DocumentError, FinepdfsError

GRACE_SECONDS = 10


def handle_call(connection: Connection, timeout_seconds: float) -> tuple[bool, Any]:
    try:
        try:
            function, args = pickle.loads(connection.recv_bytes())
        finally:
            connection.send("started")
        # If the parent is killed, only this alarm terminates a parser that hangs in native code.
        signal.alarm(math.ceil(timeout_seconds) + GRACE_SECONDS)
        return False, function(*args)
    except (DocumentError, FinepdfsError) as error:
        return True, error
    except ImportError as error:
        return True, FinepdfsError(f"The installation is incomplete: {error}")
    except MemoryError:
        return True, DocumentError("memory", "an allocation was refused")
    except Exception as error:
        return True, DocumentError("parse_error", f"{type(error).__name__}: {error}")
    finally:
        signal.alarm(0)


def serve_calls(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    prepare_process()
    sys.path[:], timeout_seconds = connection.recv()
    while True:
        connection.send(handle_call(connection, timeout_seconds))


if __name__ == "__main__":
    serve_calls(Connection(int(sys.argv[1])))
