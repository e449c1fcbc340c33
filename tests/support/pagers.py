"""A server on loopback that keeps alerts open and closed, as the incident services do."""

import json
import uuid
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import unquote, urlsplit

import requests
from apprise.plugins.base import NotifyBase

from tests.support.webhook import serving

# By host: the field with the alert's key, and the field and value that close it.
_EVENTS = {
    "events.pagerduty.com": ("dedup_key", "event_action", "resolve"),
    "signals.firehydrant.com": ("idempotency_key", "status", "CLOSED"),
    "goalert.test": ("dedup", "action", "close"),
    "api.ilert.com": ("alertKey", "eventType", "RESOLVE"),
    "api.incident.io": ("deduplication_key", "status", "resolved"),
    "opsimate.test": ("id", "status", "resolved"),
    "api.squadcast.com": ("event_id", "status", "resolve"),
    "api.pagertree.com": ("id", "event_type", "resolve"),
    "connect.signl4.com": ("X-S4-ExternalID", "X-S4-Status", "resolved"),
    "alert.victorops.com": ("entity_id", "message_type", "RECOVERY"),
}
API_KEY = "s3cr3t-key"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.refusal(self.path) or self._apply(content)
        answer = json.dumps({"requestId": uuid.uuid4().hex}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def _apply(self, content):
        url = urlsplit(self.path)
        _, host, *path = url.path.split("/")
        alerts = self.server.open[host]
        if host in _EVENTS:
            key_field, field, closing = _EVENTS[host]
            key, closes = content.get(key_field), content.get(field) == closing
        elif "alerts" in path and path[path.index("alerts") - 1] == "v2":
            if self.headers["Authorization"] != f"GenieKey {API_KEY}":
                return 401
            closes = path[-1] == "close"
            key = unquote(path[-2]) if closes else content.get("alias")
            if closes and (url.query != "identifierType=alias" or key not in alerts):
                return 404
        else:
            key, closes = None, False
        if closes:
            alerts.pop(key, None)
        else:
            alerts.setdefault(key or uuid.uuid4().hex, content)
            self.server.triggers += 1
        return 200

    def log_message(self, *_):
        pass


class Pagers(ThreadingHTTPServer):
    triggers = 0

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.open = defaultdict(dict)
        """By host and key, the request that opened each alert."""
        self.refusal = lambda path: None


@contextmanager
def pagers():
    """Every request goes to the server instead, with the host that it was meant for at the start of its path."""
    request = requests.Session.request

    def to_loopback(session, method, url, **options):
        return request(session, method, f"http://127.0.0.1:{server.server_port}/{url.partition('://')[2]}", **options)

    with (
        serving(Pagers()) as server,
        patch.object(requests.Session, "request", to_loopback),
        patch.object(NotifyBase, "request_rate_per_sec", 0),
    ):
        yield server
