"""Clusters that misbehave are recovered from, or fail alone with the cause."""

import gzip
import itertools
import json
import socket
import time

import pytest

from nodeledger.extract.api import client, listing
from nodeledger.extract.api.outcomes import causes
from tests.support.faulty import TOKEN, http_date, page, refusal, reply, stream, take

WHOLE = json.dumps({"kind": "NodeList", "items": [{"metadata": {"name": "b"}}]}).encode()


def node_list(items):
    return reply(b'{"kind": "NodeList", "items": [%b]}' % items)


@pytest.mark.parametrize(
    "rest",
    [
        pytest.param([refusal(429, Retry_After=0), page("b")], id="429"),
        pytest.param([*[refusal(429)] * 12, refusal(500), page("b")], id="many 429s"),
        pytest.param([refusal(500), refusal(503), page("b")], id="5xx"),
        pytest.param([refusal(401), page("b")], id="401"),
        pytest.param([page(then="2"), page("b")], id="empty page that goes on"),
        pytest.param([lambda handler: None, page("b")], id="closed with no answer"),
        pytest.param([reply(WHOLE[:20], Content_Length=len(WHOLE)), page("b")], id="cut body"),
        pytest.param([stream(lambda: [WHOLE[:-2]]), page("b")], id="cut body of no stated length"),
        pytest.param([reply(gzip.compress(WHOLE), Content_Encoding="gzip")], id="gzip"),
    ],
)
def test_a_passing_fault_between_pages_is_recovered_from(faulty, rest):
    faulty.add("c", page("a", then="1"), *rest)
    attempt, names = take()["c"]
    assert (attempt.status, attempt.object_count, names) == ("ok", 2, ["a", "b"])
    assert faulty.requests[0].query == {"limit": "500"}
    assert faulty.requests[0].headers["Accept-Encoding"] == "gzip"


def test_a_410_drops_the_pages_and_never_follows_its_token(faulty):
    expired = reply({"kind": "Status", "code": 410, "metadata": {"continue": "inconsistent"}}, 410)
    faulty.add("c", page("gone", then="1"), expired, page("a", then="1"), page("b"))
    assert take()["c"][1] == ["a", "b"]
    assert [request.query.get("continue") for request in faulty.requests] == [None, "1", None, "1"]


@pytest.mark.parametrize("wait", [lambda: 1, lambda: http_date(2.2)], ids=["seconds", "date"])
def test_retry_after_is_waited_for(faulty, wait):
    faulty.add("c", lambda handler: refusal(429, Retry_After=wait())(handler), page("a"))
    started = time.monotonic()
    assert take()["c"][1] == ["a"]
    assert time.monotonic() - started >= 1


def test_a_429_is_tried_again_until_the_deadline(faulty):
    faulty.add("c", refusal(429))
    attempt, _ = take(timeout=1.5)["c"]
    assert attempt.error_class in ("throttled", "timeout")
    assert len(faulty.requests) > client.ATTEMPTS


@pytest.mark.parametrize(
    ("replies", "error_class", "cause", "requests"),
    [
        ([page("a", then="1"), refusal(410)] * 3, "expired", "410", 6),
        ([refusal(429, Retry_After=3600)], "throttled", "429", 1),
        ([page("a", then="1"), refusal(503, "etcd is down")], "server_error", "etcd is down", 5),
        ([refusal(401)], "unauthorized", "Log in again", 2),
        ([refusal(403)], "forbidden", "403", 1),
        ([refusal(404)], "not_found", "404", 1),
        ([refusal(302, Location="/elsewhere")], "bad_response", "redirect", 1),
        ([reply(WHOLE[:20], Content_Length=len(WHOLE))], "connection", "failed", 4),
        ([stream(lambda: [WHOLE[:-2]])], "bad_response", "cut short", 4),
        ([reply(b"not gzip", Content_Encoding="gzip")], "bad_response", "compression", 4),
        ([reply(b"<html>Sign in</html>")], "bad_response", "HTML page", 1),
        ([reply({"kind": "PodList", "items": []})], "bad_response", "NodeList", 1),
        ([reply({"kind": "NodeList"})], "bad_response", "NodeList", 1),
        ([reply({})], "bad_response", "NodeList", 1),
        ([node_list(b"null")], "bad_response", "with a name", 1),
        ([node_list(b'{"metadata": {}}')], "bad_response", "with a name", 1),
        ([node_list(b'{"kind": "Pod", "metadata": {"name": "a"}}')], "bad_response", "not a Node", 1),
        ([node_list(b"[" * 100_000 + b"]" * 100_000)], "too_large", "nested", 1),
        ([page("a", then="1"), page("b", then="2"), page("c", then="1")], "bad_response", "loops", 3),
        ([page("a", then="1"), page("a", then="2")], "bad_response", "twice", 2),
    ],
)
def test_a_lasting_fault_fails_that_cluster_alone(faulty, replies, error_class, cause, requests):
    faulty.add("bad", *replies)
    faulty.add("good", page("a"))
    taken = take()
    attempt, names = taken["bad"]
    assert (attempt.status, attempt.error_class, names) == ("failed", error_class, [])
    assert cause in attempt.error
    assert sum(request.cluster == "bad" for request in faulty.requests) == requests
    assert taken["good"][1] == ["a"]


def test_silence_and_dripping_end_at_the_deadline(faulty):
    def drip_headers(handler):
        for chunk in itertools.chain([b"HTTP/1.1 200 OK\r\nX: "], faulty.drip(b"x")):
            handler.wfile.write(chunk)

    faulty.add("silent", faulty.hang)
    faulty.add("headers", drip_headers)
    faulty.add("body", stream(faulty.drip))
    faulty.add("good", page("a"))
    classes = {name: attempt.error_class for name, (attempt, _) in take(timeout=1.5).items()}
    assert classes == {"silent": "timeout", "headers": "timeout", "body": "timeout", "good": None}


def test_what_never_ends_is_stopped_at_a_limit(faulty, monkeypatch):
    monkeypatch.setattr(client, "MAX_RESPONSE_BYTES", 2 << 20)
    monkeypatch.setattr(listing, "MAX_OBJECT_BYTES", 1 << 20)
    monkeypatch.setattr(listing, "MAX_BYTES", 1 << 14)
    monkeypatch.setattr(listing, "MAX_EMPTY_PAGES", 5)
    fresh = map(str, itertools.count())
    faulty.add("endless", stream(lambda: itertools.repeat(b" " * 65536)))
    faulty.add("bomb", reply(gzip.compress(b" " * (8 << 20)), Content_Encoding="gzip"))
    faulty.add("object", node_list(b'{"metadata": {"name": "%b"}}' % (b"a" * (1 << 20))))
    faulty.add("pages", lambda handler: page(next(fresh), then=next(fresh))(handler))
    faulty.add("empty", lambda handler: page(then=next(fresh))(handler))
    errors = {name: attempt.error.partition(" is over")[0] for name, (attempt, _) in take().items()}
    assert "would never end" in errors.pop("empty")
    assert errors == {"endless": "one response", "bomb": "one response", "object": "one Node", "pages": "the list"}


def test_a_server_that_echoes_the_token_does_not_get_it_recorded(faulty):
    faulty.add("status", refusal(500, f"bad header {TOKEN}"))
    faulty.add("garbage", lambda handler: handler.wfile.write(f"{TOKEN}\r\n".encode()))
    for attempt, _ in take().values():
        assert "[hidden]" in attempt.error
        assert TOKEN not in attempt.error


def test_clusters_that_are_down_at_different_addresses_are_one_cause(faulty):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in "abc":
            faulty.add(name, server=f"http://127.0.0.1:{closed.getsockname()[1]}/{name}")
        faulty.add("d", refusal(500))
        faulty.add("e", refusal(503))
        found = causes(attempt for attempt, _ in take().values())
    assert [cause.clusters for cause in found] == [["a", "b", "c"], ["d"], ["e"]]
    assert str(found[0]).startswith("a, b and c: the connection to http://127.0.0.1:")
