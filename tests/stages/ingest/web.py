"""A loopback HTTP server whose responses a test defines."""

import re
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    time: float
    response_size: int = 0


class LoopbackServer:
    """Serves `files` (path -> bytes, or a function of the handler), with support for range requests.

    `faults[path]` is a queue of failures to inject first: a status code, or "cut" to close the connection after half of
    the body.
    """

    def __init__(self, tls=None):
        self.tls = tls
        self.files = {}
        self.faults = defaultdict(deque)
        self.requests = []

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        self._server.site = self
        self._server.handle_error = lambda *_: None  # clients disconnect on purpose
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def handle_request(self, handler):
        fault = self.faults[handler.path].popleft() if self.faults[handler.path] else None
        content = self.files.get(handler.path)
        if isinstance(fault, int) or content is None:
            return handler.send_reply(fault or 404)
        if callable(content):
            return content(handler)
        status, headers = 200, {}
        if range_match := re.fullmatch(r"bytes=(\d+)-(\d+)", handler.headers.get("Range", "")):
            start, size = int(range_match[1]), len(content)
            content = content[start : int(range_match[2]) + 1]
            status, headers = (
                206 if content else 416,
                {"Content-Range": f"bytes {start}-{start + len(content) - 1}/{size}"},
            )
        return handler.send_reply(status, content, headers, should_truncate=fault == "cut")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.recorded_request = Request(self.command, self.path, dict(self.headers), time.monotonic())
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.site.requests.append(self.recorded_request)
        self.server.site.handle_request(self)

    do_POST = do_PUT = do_HEAD = do_DELETE = do_GET

    def send_reply(self, status, body=b"", headers=None, should_truncate=False):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.recorded_request.response_size = len(body)
        self.wfile.write(body[: len(body) // 2] if should_truncate else body)
        self.close_connection |= should_truncate

    def log_message(self, *_):
        pass


def make_redirect_handler(location):
    return lambda handler: handler.send_reply(302, headers={"Location": location})
