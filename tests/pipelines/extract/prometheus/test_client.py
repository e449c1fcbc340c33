"""Answers that a real Prometheus will not give on demand."""

import base64
import time
from types import SimpleNamespace

import pytest
from urllib3.util import retry

from nodeledger.errors import NodeledgerError
from nodeledger.extract.prometheus.client import Prometheus
from nodeledger.extract.prometheus.replies import Run
from tests.support.prometheus import mock_api, success
from tests.support.services import free_port

STEPS = range(0, 7200, 3600)
UP = [{"metric": {"node": "a"}, "values": [[0, "1"], [3600, "1"]]}]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the retries would have slept."""
    asked = []
    monkeypatch.setattr(retry, "time", SimpleNamespace(sleep=asked.append, time=time.time))
    return asked


def runs(*answers, **login):
    """The last answer is repeated."""
    left = list(answers)
    with mock_api(lambda _: left.pop(0) if left[1:] else left[0]) as url, Prometheus(url, **login) as server:
        return server.runs("up", STEPS)


@pytest.mark.parametrize(
    "answer",
    [
        success(None),
        success([], warnings=None, error=None, isPartial=None),
        success([{"metric": None, "values": None}, {"metric": {}, "values": []}]),
        (200, {"status": "success", "data": None}),
    ],
)
def test_null_is_empty(answer):
    assert runs(answer) == []


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (success(None, warnings=["a store is down"]), "may lack nodes.*a store is down"),
        (success(UP, isPartial=True), "may lack nodes"),
        ((206, success(UP)[1]), "may lack nodes"),
        ((200, {"status": "success"}), "not as the Prometheus API does"),
        (success([{"metric": {}, "values": [[7, "1"]]}]), "moved the steps"),
        ((400, {"error": {"code": 400, "message": "no such project"}}), "refused the query up: no such project"),
        ((422, "too many chunks"), "refused the query up: too many chunks"),
    ],
)
def test_an_answer_that_is_not_whole_is_an_error_that_says_why(answer, message):
    with pytest.raises(NodeledgerError, match=message):
        runs(answer)


def test_a_partial_answer_is_refused_from_a_server_that_refused_partial_response():
    with pytest.raises(NodeledgerError, match="may lack nodes"):
        runs((400, 'Unknown name "partial_response"'), success(UP, warnings=["a region is down"]))


@pytest.mark.parametrize("status", [429, 500, 502, 503, 504])
def test_a_busy_server_is_waited_for(status, waits):
    assert runs(*[(status, "busy")] * 8, success(UP)) == [Run(0, 1, "1", {"node": "a"})]
    assert waits == [2, 4, 8, 16, 32, 60, 60]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("45", [45] * 3),
        ("1", [1, 2, 4]),
        ("86400", [300] * 3),
        ("Fri, 01 Jan 2100 00:00:00 GMT", [300] * 3),
        ("1.5", [2, 4]),
    ],
)
def test_retry_after_is_followed_within_bounds(header, expected, waits):
    assert runs(*[(429, "busy", {"retry-after": header})] * 3, success(UP))
    assert waits == expected


@pytest.mark.parametrize(("status", "cause"), [(429, "limiting the rate"), (503, "unavailable")])
def test_a_server_that_stays_busy_is_named_as_the_cause(status, cause, waits):
    echo = base64.b64encode(b"me:hunter2").decode()
    with pytest.raises(NodeledgerError, match=f"{cause}.*HTTP {status}: queue full for <redacted>$") as raised:
        runs((status, f"queue full for {echo}"), user="me:hunter2")
    assert ("URL" in str(raised.value), sum(waits)) == (False, 302)


def test_a_closed_port_is_not_waited_for(waits):
    with Prometheus(f"http://127.0.0.1:{free_port()}") as server, pytest.raises(NodeledgerError, match="be reached"):
        server.runs("up", STEPS)
    assert waits == [2]
