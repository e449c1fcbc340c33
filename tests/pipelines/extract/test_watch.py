"""Streams that misbehave."""

import errno
import json
import os
import threading
import time
from itertools import pairwise
from pathlib import Path

import pytest

from nodeledger import collect
from nodeledger.config import Config
from nodeledger.warehouse.inbox import Inbox
from nodeledger.warehouse.location import Warehouse
from tests.support.faulty import names_in, page, plugin, refusal, stream
from tests.support.nodes import node


def event(change, name, version, **changes):
    document = node(name, **changes)
    document["metadata"]["resourceVersion"] = str(version)
    return json.dumps({"type": change, "object": document}).encode() + b"\n"


def events(*lines, **headers):
    return stream(lambda: lines, **headers)


def written():
    inbox = Warehouse().inbox
    return [inbox.attempt(name).error_class or names_in(inbox, name) for name in inbox.waiting()]


def watch_until(check, **options):
    """Return the warnings."""
    stop, end, warnings = threading.Event(), time.monotonic() + 20, []
    options = {"interval": 0.05, "load": False, **options}
    for result in collect.watch(stop=stop, config=Config(kinds=["Node"]), **options):
        warnings += result.warnings
        assert time.monotonic() < end, written()
        if check():
            stop.set()
    return warnings


def test_a_410_inside_the_stream_leads_to_a_new_list(faulty):
    gone = events(b'{"type": "ERROR", "object": {"kind": "Status", "code": 410}}\n')
    faulty.add("c", page("a"), gone, page("b", version="9"), faulty.hang)
    assert watch_until(lambda: len(faulty.requests) == 4) == []
    assert written() == [["a"], ["b"]]
    assert [request.query.get("resourceVersion") for request in faulty.requests] == [None, "1", None, "9"]


def test_a_dropped_stream_and_an_expired_token_go_on_from_the_last_whole_event(faulty):
    bookmark = b'{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "3"}}}\n'
    cut = events(event("ADDED", "b", 2), bookmark, event("DELETED", "a", 4)[:50], Content_Length=1 << 20)
    faulty.add("c", page("a"), cut, refusal(401), events(event("ADDED", "c", 5)), faulty.hang)
    watch_until(lambda: ["a", "b", "c"] in written())
    assert [request.query.get("resourceVersion") for request in faulty.requests[:4]] == [None, "1", "3", "3"]


def test_heartbeats_write_nothing(faulty):
    def beats():
        for number, _ in enumerate(faulty.drip()):
            conditions = [{"type": "Ready", "status": "True", "lastHeartbeatTime": str(number)}]
            yield event("MODIFIED", "a", number, conditions=conditions)
            sent.append(number)

    sent = []
    faulty.add("c", page("a"), stream(beats))
    watch_until(lambda: len(sent) > 20)
    assert written() == [["a"]]


def test_constant_change_is_written_at_a_bounded_rate(faulty):
    faulty.add("c", page("a"), stream(lambda: (event("ADDED", str(n), n) for n, _ in enumerate(faulty.drip()))))
    watch_until(lambda: len(written()) == 4, interval=0.3)
    inbox = Warehouse().inbox
    moments = [inbox.attempt(name).taken_at for name in inbox.waiting()[:4]]
    assert min((later - earlier).total_seconds() for earlier, later in pairwise(moments)) > 0.29


def test_a_quiet_cluster_is_listed_and_written_now_and_then(faulty):
    faulty.add("c", page("a"), events(), page("a"), faulty.hang)
    watch_until(lambda: len(faulty.requests) == 4, resync=0.5)
    assert written() == [["a"], ["a"]]


def test_an_outage_is_one_failed_row_and_ends_nothing(faulty):
    faulty.add("c", page("a"), *[refusal(503)] * 12, page("a"), faulty.hang)
    watch_until(lambda: len(written()) == 3)
    assert written() == [["a"], "server_error", ["a"]]


@pytest.mark.parametrize("broken", [refusal(403), events(b"<html>\n")])
def test_a_cluster_that_cannot_be_watched_is_polled_with_one_warning(faulty, broken):
    faulty.add("c", page("a"), broken, page("b"), broken, page("c"), faulty.hang)
    (warning,) = watch_until(lambda: ["c"] in written())
    assert "polled instead" in warning


def test_a_snapshot_that_a_full_disk_refused_is_written_later(faulty, monkeypatch):
    def full(*_):
        monkeypatch.setattr(Inbox, "put", put)
        raise OSError(errno.ENOSPC, "No space left on device")

    put = Inbox.put
    monkeypatch.setattr(Inbox, "put", full)
    faulty.add("c", page("a"), faulty.hang)
    (warning,) = watch_until(written)
    assert "No space left" in warning
    assert written() == [["a"]]


def test_it_returns_only_when_its_login_commands_have_been_ended(faulty, monkeypatch):
    def slowly(group, number):
        time.sleep(0.5)
        killpg(group, number)

    killpg, pid = os.killpg, Path("pid")
    monkeypatch.setattr(os, "killpg", slowly)
    faulty.add("c", page("a"), user=plugin("echo $$ > new; mv new pid; exec sleep 60"))
    watch_until(pid.exists)
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
