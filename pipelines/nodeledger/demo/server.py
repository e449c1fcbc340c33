"""Any number of clusters on one loopback port, speaking the Kubernetes list API."""

import gzip
import json
import os
import re
import socket
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import msgspec

from nodeledger.errors import suggest
from nodeledger.flatten.fields import dig
from nodeledger.kinds import KINDS

Documents = Sequence[Mapping[str, Any] | bytes | msgspec.Raw]
"""Objects as dictionaries, or each already encoded as JSON."""

_Answer = tuple[int, dict[str, Any]]
_LISTS = {kind.list_paths()[0]: kind for kind in KINDS.values()}
_GZIP_ABOVE = 128 << 10  # As kube-apiserver does.
_OPEN_LISTS = 4096
_REQUIREMENT = re.compile(r"([\w.]+)(!?)==?([^,]*)")


@dataclass
class SimulatedCluster:
    """What one cluster answers. It may be changed between requests."""

    nodes: Documents = ()
    kinds: Mapping[str, Documents] = field(default_factory=dict)
    """The objects of the other kinds. One that is left out is empty if it is in the core API, and else gets a 404."""
    version: str = "v1.36.2"
    uid: str | None = None
    """The uid of the kube-system namespace. By default it is made from the cluster's name."""
    fails_with: int | None = None
    """An HTTP status that every request gets instead of its answer."""
    retry_after: int | None = None
    """The seconds that such a failure asks the client to wait."""

    def __post_init__(self) -> None:
        others = KINDS.keys() - {"Node"}
        for kind in self.kinds.keys() - others:
            raise ValueError(f'"{kind}" is not one of the other kinds. {suggest(kind, others)}')


Source = SimulatedCluster | Documents | Callable[[], SimulatedCluster | Documents]
"""A cluster, just its nodes, or a function that gives either at each request."""


class SimulatedFleet:
    """Serves each named cluster from a thread of this process, inside a `with` block.

        with SimulatedFleet({"prod": [node], "staging": []}) as fleet:
            kubeconfig = fleet.write_kubeconfig("kubeconfig")

    `latency` is the seconds that every request waits. `port` is a free one by default.
    """

    def __init__(self, clusters: Mapping[str, Source], *, latency: float = 0, port: int = 0) -> None:
        self.clusters, self.latency, self.port = clusters, latency, port
        self._rests: dict[str, Documents] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._server = _Server(self)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def url(self, cluster: str) -> str:
        """The cluster's address, as a kubeconfig's `server`."""
        return f"http://127.0.0.1:{self.port}/cluster-{quote(cluster, safe='')}"

    def write_kubeconfig(self, path: str | os.PathLike[str]) -> Path:
        """Write a kubeconfig with a context named after each cluster. The first is the current one."""
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": next(iter(self.clusters), ""),
            "clusters": [{"name": name, "cluster": {"server": self.url(name)}} for name in self.clusters],
            "contexts": [{"name": name, "context": {"cluster": name, "user": "anyone"}} for name in self.clusters],
            "users": [{"name": "anyone", "user": {}}],
        }
        Path(path).write_text(json.dumps(kubeconfig, indent=1, ensure_ascii=False), encoding="utf-8")
        return Path(path)

    def _answer(self, target: str) -> _Answer:
        address = urlsplit(target)
        prefix, _, path = address.path.removeprefix("/cluster-").partition("/")
        name, path = unquote(prefix), "/" + path.rstrip("/")
        if name not in self.clusters:
            return _failure(404)
        source = self.clusters[name]
        given = source() if callable(source) else source
        cluster = given if isinstance(given, SimulatedCluster) else SimulatedCluster(given)
        if cluster.fails_with:
            return _failure(cluster.fails_with, cluster.retry_after)
        if path == "/version":
            major, _, rest = cluster.version.removeprefix("v").partition(".")
            return 200, {"major": major, "minor": rest.partition(".")[0], "gitVersion": cluster.version}
        if path == "/api/v1/namespaces/kube-system":
            uid = cluster.uid or str(uuid.uuid5(uuid.NAMESPACE_URL, name))
            return 200, {"kind": "Namespace", "apiVersion": "v1", "metadata": {"name": "kube-system", "uid": uid}}
        core: dict[str, Documents] = {kind.name: () for kind in KINDS.values() if not kind.group}
        served = {**core, **cluster.kinds, "Node": cluster.nodes}
        if found := _discovery(path, served):
            return 200, found
        kind = _LISTS.get(path)
        if kind is None or kind.name not in served:
            return _failure(404)
        header = {"kind": f"{kind.api_kind}List", "apiVersion": kind.api_version(kind.versions[0])}
        return self._page(header, served[kind.name], dict(parse_qsl(address.query)))

    def _page(self, header: dict[str, str], documents: Documents, query: dict[str, str]) -> _Answer:
        """A token keeps the rest of its list, so the pages agree even if the cluster changes between them."""
        if query.get("watch") in ("1", "true"):
            return _failure(405)
        if not query.get("limit", "0").isdecimal():
            return _failure(400)
        metadata = {"resourceVersion": "1"}
        selected = [] if "continue" in query else _selected(documents, query.get("fieldSelector", ""))
        with self._lock:
            rest = self._rests.pop(query["continue"], None) if "continue" in query else selected
            if rest is None:
                return _failure(410)
            limit = int(query.get("limit", 0)) or len(rest)
            if len(rest) > limit:
                metadata["continue"] = uuid.uuid4().hex
                self._rests[metadata["continue"]] = rest[limit:]
            if len(self._rests) > _OPEN_LISTS:
                del self._rests[next(iter(self._rests))]
        items = [msgspec.Raw(item) if isinstance(item, bytes) else item for item in rest[:limit]]
        return 200, {**header, "metadata": metadata, "items": items}


def _selected(documents: Documents, selector: str) -> Documents:
    requirements = _REQUIREMENT.findall(selector)

    def is_selected(document: Any) -> bool:
        fields = msgspec.json.decode(document) if isinstance(document, bytes | msgspec.Raw) else document
        return all(((dig(fields, *path.split(".")) or "") == value) != bool(no) for path, no, value in requirements)

    return list(filter(is_selected, documents) if requirements else documents)


def _discovery(path: str, served: Iterable[str]) -> dict[str, Any] | None:
    """The API groups, or the resources of one. A client takes only their word that a kind is absent."""
    kinds = [KINDS[name] for name in served if KINDS[name].group]
    if path == "/apis":
        pairs = dict.fromkeys((kind.group, kind.versions[0]) for kind in kinds)
        groups = [{"name": g, "versions": [{"groupVersion": f"{g}/{v}", "version": v}]} for g, v in pairs]
        return {"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}
    resources = [
        {"name": kind.plural, "kind": kind.api_kind, "namespaced": kind.is_namespaced, "verbs": ["list"]}
        for kind in kinds
        if kind.list_paths()[0] == f"{path}/{kind.plural}"
    ]
    header = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": path.removeprefix("/apis/")}
    return header | {"resources": resources} if resources else None


def _failure(code: int, retry_after: int | None = None) -> _Answer:
    phrase = HTTPStatus(code).phrase
    status = {"status": "Failure", "reason": phrase.replace(" ", ""), "message": phrase, "code": code}
    details = {"retryAfterSeconds": retry_after} if retry_after else {}
    return code, {"kind": "Status", "apiVersion": "v1", **status, "details": details}


@lru_cache(maxsize=16)
def _compressed(body: bytes) -> bytes:
    """Many clusters often serve the same documents."""
    return gzip.compress(body, 1, mtime=0)


class _Server(ThreadingHTTPServer):
    request_queue_size = 4096

    def __init__(self, fleet: SimulatedFleet) -> None:
        self.fleet = fleet
        self.connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", fleet.port), _Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own would look up the host's name.

    def server_close(self) -> None:
        super().server_close()
        for connection in self.connections.copy():  # A kept-alive connection would go on being answered.
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        if self.server.fleet.latency:
            time.sleep(self.server.fleet.latency)
        code, answer = self.server.fleet._answer(self.path)
        body = msgspec.json.encode(answer)
        self.send_response_only(code)
        if len(body) > _GZIP_ABOVE and "gzip" in self.headers.get("Accept-Encoding", ""):
            body = _compressed(body)
            self.send_header("Content-Encoding", "gzip")
        if wait := answer.get("details", {}).get("retryAfterSeconds"):
            self.send_header("Retry-After", str(wait))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The client reports what went wrong."""
