"""The stand-in for LMDeploy in `benchmarks.backfill`. It imports little, so that it starts at once."""

import sys
import threading
import time

from tests.stages.ocr.server import Handler, ScriptedChatServer, stream_text

PAGE_TEXT = "A glacier stores water in winter, and releases it slowly when the temperature rises in early spring."


def serve_pages(page_seconds: float, log_path: str) -> None:
    """Log the start of the server, and the time at which each page begins."""
    log = open(log_path, "a", buffering=1)  # noqa: SIM115
    print("started", file=log)
    slot = threading.Lock()

    def send_page(handler: Handler) -> None:
        with slot:
            print(time.time(), file=log)
            time.sleep(page_seconds)
        stream_text(PAGE_TEXT)(handler)

    ScriptedChatServer(default=send_page, port=int(sys.argv[sys.argv.index("--server-port") + 1])).serve_forever()
