"""Servers on loopback for what a real object store will not do on demand."""

import re
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import urllib3

from tests.support import s3


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    """By their names in lower case."""
    body: bytes

    def signed_with(self):
        """The access key and the region."""
        return re.search(r"Credential=([^/]+)/\d+/([^/]+)/", self.headers["authorization"]).groups()


@contextmanager
def serving(answer, certificate=None):
    """Yields the URL of a server where `answer(request)` gives the status, the headers and the body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self):
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            given = {name.lower(): value for name, value in self.headers.items()}
            status, headers, body = answer(Request(self.command, self.path, given, content))
            self.send_response(status)
            for name, value in ({"content-length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def refusal(status, code):
    return status, {}, f'<?xml version="1.0"?><Error><Code>{code}</Code></Error>'.encode()


def forward_to_s3(endpoint, request, without=()):
    """The real server's answer to the request, less some headers. It is signed anew, with the server's own key."""
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    dropped = {"host", "authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256", *without}
    headers = {name: value for name, value in request.headers.items() if name not in dropped}
    signed = AWSRequest(request.method, endpoint + request.path, headers, request.body)
    S3SigV4Auth(Credentials(s3.KEY, s3.SECRET), "s3", "us-east-1").add_auth(signed)
    answer = urllib3.request(request.method, signed.url, headers=dict(signed.headers), body=request.body, retries=False)
    kept = {name.lower(): value for name, value in answer.headers.items()}
    return answer.status, {name: value for name, value in kept.items() if name != "transfer-encoding"}, answer.data
