"""A server on loopback that keeps what is posted to it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.on_post()
        if self.server.status == 200:
            self.server.received.append(content)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.path)))
        self.end_headers()
        self.wfile.write(self.path.encode())  # Real services quote the path, and its token, in their errors.

    def log_message(self, *_):
        pass


class Webhook(ThreadingHTTPServer):
    status = 200
    token = "s3cr3t-t0ken"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.received, self.address = [], f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.address}/{self.token}"
        self.on_post = lambda: None

    def take(self):
        """The bodies of the messages since the last call."""
        taken, self.received = self.received, []
        return [each["message"] for each in taken]


def webhook():
    return serving(Webhook())


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
