"""A server on loopback for the faults that a real API server will not produce on demand."""

import json
import threading
import time
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pytest
from msgspec.structs import replace

from nodeledger.config import Config
from nodeledger.extract.api import client
from nodeledger.extract.api.fleet import extract
from nodeledger.extract.api.targets import resolve_targets
from nodeledger.warehouse.location import Warehouse
from tests.support.apiserver import write_kubeconfig
from tests.support.nodes import node

API = "client.authentication.k8s.io/v1"
TOKEN = "s3cr3t-t0ken-value"


class Request(NamedTuple):
    cluster: str
    query: dict
    headers: dict


def http_date(seconds_ahead=0):
    return formatdate(time.time() + seconds_ahead, usegmt=True)


def reply(body, status=200, **headers):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return stream(lambda: [content], status, **{"Content_Length": len(content), **headers})


def stream(chunks, status=200, **headers):
    """A reply whose body is what `chunks()` yields. It ends by closing the connection."""

    def send(handler):
        handler.send_response_only(status)
        for name, value in {"Date": http_date(handler.server.ahead), **headers}.items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        for chunk in chunks():
            handler.wfile.write(chunk)

    return send


def page(*names, then=None, version="1"):
    metadata = {"continue": then, "resourceVersion": version}
    return reply({"kind": "NodeList", "metadata": metadata, "items": [node(name) for name in names]})


def refusal(code, message="no", **headers):
    return reply({"kind": "Status", "code": code, "message": message}, code, **headers)


def plugin(script, *args, **settings):
    return {"exec": {"apiVersion": API, "command": "sh", "args": ["-c", script, *args], **settings}}


class Faulty(ThreadingHTTPServer):
    """Each cluster is a path prefix. Its requests for nodes get its replies in turn, and the last one ever after.

    `paths` has the replies to other requests, which otherwise get a 404. `ahead` is the seconds that its clock is fast.
    """

    request_queue_size = 128

    def __init__(self, kubeconfig):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.kubeconfig, self.contexts, self.replies, self.requests = kubeconfig, {}, {}, []
        self.paths, self.ahead, self.others = {}, 0, []
        self.closing = threading.Event()

    def add(self, name, *replies, user=None, **cluster):
        self.replies[name] = list(replies)
        cluster = {"server": f"http://127.0.0.1:{self.server_port}/{name}", **cluster}
        self.contexts[name] = cluster, {"token": TOKEN} if user is None else user
        write_kubeconfig(self.kubeconfig, self.contexts)

    def hang(self, handler):
        self.closing.wait()

    def drip(self, chunk=b" "):
        while not self.closing.wait(0.02):
            yield chunk


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        cluster, _, path = address.path[1:].partition("/")
        with suppress(ConnectionError):
            if path != "api/v1/nodes":
                self.server.others.append(f"/{path}")
                return self.server.paths.get(f"/{path}", refusal(404))(self)
            self.server.requests.append(Request(cluster, dict(parse_qsl(address.query)), dict(self.headers)))
            replies = self.server.replies[cluster]
            return (replies.pop(0) if len(replies) > 1 else replies[0])(self)

    def log_message(self, *_):
        pass


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    """The server, with its kubeconfig as the default one, and short pauses between tries."""
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0.001)
    with Faulty(tmp_path / "kubeconfig") as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def take(kubeconfig=None, timeout=20, **settings):
    """Extract the nodes of every context into ./warehouse, and give each one's attempt and node names."""
    config, inbox = replace(Config(kinds=["Node"]), **settings), Warehouse().inbox
    targets = resolve_targets(config, kubeconfig=kubeconfig, all_contexts=not config.clusters)
    entries = extract(targets, inbox, config, timeout=timeout).entries
    return {attempt.cluster: (attempt, names_in(inbox, name)) for name, attempt in entries}


def states_in(inbox, kind="Node"):
    """For each waiting snapshot, its error's class or the names of its objects, with any increment applied."""
    found, state = [], {}
    for name in inbox.waiting():
        if (attempt := inbox.attempt(name)).kind == kind:
            if attempt.status == "ok":
                kept = state.keys() - attempt.increment.gone if attempt.increment else ()
                held = (json.loads(document)["metadata"] for document in inbox.documents(name))
                state = {uid: state[uid] for uid in kept} | {each["uid"]: each["name"] for each in held}
            found.append(attempt.error_class or sorted(state.values()))
    return found


def names_in(inbox, entry):
    return sorted(json.loads(bytes(document))["metadata"]["name"] for document in inbox.documents(entry))
