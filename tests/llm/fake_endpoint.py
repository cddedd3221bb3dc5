"""A chat completions endpoint on loopback that answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
"""A reply that never comes."""


@dataclass
class Raw:
    """A reply that is not a completion."""

    status: int = 200
    body: bytes = b"{}"
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def user(self):
        return self.body["messages"][-1]["content"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.received.append(request := Received(self.path, dict(self.headers), body))
        reply = server.replies[min(len(server.received), len(server.replies)) - 1]
        if callable(reply):
            reply = reply(request)
        if reply is HANG:
            server.closing.wait()
            return
        if not isinstance(reply, Raw):
            message = {"role": "assistant", "content": reply if isinstance(reply, str) else json.dumps(reply)}
            reply = Raw(body=json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode())
        self.send_response(reply.status)
        for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(reply.body)

    def log_message(self, *_):
        pass


@contextmanager
def fake_endpoint(*replies):
    """Gives the replies in turn and repeats the last: text, a dict (sent as JSON), Raw, HANG, or a function of the
    request that returns one of those. The server has `.url` (the base_url), `.received` and `.settings` (overrides)."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.replies, server.received, server.closing = replies, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.settings = {"llm": {"base_url": server.url, "model": "fake"}}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
