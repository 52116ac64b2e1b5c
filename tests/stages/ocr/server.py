"""An OpenAI-compatible server on loopback whose responses follow a script."""

import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "reducto/RolmOCR"


def stream_text(text, finish="stop", chunk_size=40):
    def send_response(handler):
        handler.start_stream()
        for start in range(0, len(text), chunk_size):
            handler.send_event({"content": text[start : start + chunk_size]})
        handler.send_event({}, finish)
        handler.wfile.write(b"data: [DONE]\n\n")

    return send_response


def send_error_status(status, message="no", **headers):
    return lambda handler: handler.send_json(status, {"message": message, "code": status, "object": "error"}, headers)


def send_only_comments(handler):
    """Send comments, as proxies do to keep a connection open, and never a token."""
    handler.start_stream()
    while not handler.server.closing.wait(0.05):
        handler.wfile.write(b": still here\n\n")


def close_mid_stream(handler):
    handler.start_stream()
    handler.send_event({"content": "The first half of"})


def stream_forever(text):
    def send_response(handler):
        handler.start_stream()
        while not handler.server.closing.wait(0.001):
            handler.send_event({"content": text})

    return send_response


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_json(200, {"data": [{"id": model} for model in self.server.models]})

    def do_POST(self):
        server = self.server
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_page = isinstance(self.body["messages"][0]["content"], list)
        with server.lock:
            respond = server.script.popleft() if is_page and server.script else server.default
            if is_page:
                server.requests.append(self.body | {"authorization": self.headers["Authorization"]})
        with suppress(OSError):
            respond(self)

    def send_json(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def start_stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()

    def send_event(self, delta, finish=None):
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
        self.wfile.write(f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode())

    def log_message(self, *_):
        pass


class ScriptedChatServer(ThreadingHTTPServer):
    """Requests with an image get the responders of `script` in order; all others get `default`."""

    request_queue_size = 128

    def __init__(self, *script, default=None, models=(MODEL,), port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.script, self.default, self.models = deque(script), default or stream_text("Some text."), models
        self.requests, self.lock, self.closing = [], threading.Lock(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.settings = {"engine": "server", "url": self.url}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
