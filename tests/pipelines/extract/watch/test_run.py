"""Streams that misbehave."""

import errno
import json
import os
import threading
import time
from datetime import timedelta
from itertools import groupby
from pathlib import Path

import pytest

from nodeledger import times
from nodeledger.config import Config
from nodeledger.extract.watch import cache, follow
from nodeledger.jobs import collect
from nodeledger.kinds import KINDS
from nodeledger.maintain.forget import forget
from nodeledger.warehouse.inbox import Inbox
from nodeledger.warehouse.location import Warehouse
from tests.support.apiserver import eventually
from tests.support.faulty import API, page, plugin, refusal, states_in, stream
from tests.support.nodes import node, rows


def event(change, name, version, **changes):
    document = node(name, **changes)
    document["metadata"]["resourceVersion"] = str(version)
    return json.dumps({"type": change, "object": document}).encode() + b"\n"


def events(*lines, **headers):
    return stream(lambda: lines, **headers)


TIMES = "select taken_at from observations"
GONE = events(b'{"type": "ERROR", "object": {"kind": "Status", "code": 410}}\n')


def written():
    return states_in(Warehouse().inbox)


def attempts():
    return list(map(Warehouse().inbox.attempt, Warehouse().inbox.waiting()))


def watch_until(check, kinds=("Node",), **options):
    """Return the warnings."""
    stop, end, warnings = threading.Event(), time.monotonic() + 20, []
    options = {"interval": 0.05, "load": False, **options}
    for result in collect.watch(stop=stop, config=Config(kinds=list(kinds)), **options):
        warnings += result.warnings
        assert time.monotonic() < end, written()
        if check():
            stop.set()
    return warnings


def test_a_410_inside_the_stream_leads_to_a_new_list(faulty):
    faulty.add("c", page("a"), GONE, page("b", version="9"), faulty.hang)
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
    started = time.monotonic()
    watch_until(lambda: len(written()) >= 4, interval=0.3)
    assert len(list(Path("warehouse/inbox").glob("*.zip"))) <= (time.monotonic() - started) / 0.3 + 1


def test_a_quiet_cluster_is_listed_and_written_now_and_then(faulty):
    faulty.add("c", page("a"), events(), page("a"), faulty.hang)
    watch_until(lambda: len(faulty.requests) == 4, resync=0.5)
    assert written() == [["a"], ["a"]]


def test_what_came_and_went_before_a_resyncs_list_is_kept_and_nothing_comes_twice(faulty):
    later = event("ADDED", "c", 11)
    missed = events(event("ADDED", "b", 8), event("DELETED", "b", 9), later)
    faulty.add("c", page("a"), events(), page("a", version="10"), missed, events(later), faulty.hang)
    watch_until(lambda: ["a", "c"] in written(), resync=0.5)
    assert [names for names, _ in groupby(written())] == [["a"], ["a", "b"], ["a"], ["a", "c"]]
    assert [request.query.get("resourceVersion") for request in faulty.requests[:5]] == [None, "1", None, "1", "10"]


def test_a_resync_that_cannot_catch_up_leaves_a_gap(faulty):
    faulty.add("c", page("a"), events(), page("b", version="10"), GONE, faulty.hang)
    watch_until(lambda: ["b"] in written(), resync=0.5)
    assert written() == [["a"], "expired", ["b"]]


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
        monkeypatch.setattr(Inbox, "put_together", put)
        raise OSError(errno.ENOSPC, "No space left on device")

    put = Inbox.put_together
    monkeypatch.setattr(Inbox, "put_together", full)
    faulty.add("c", page("a"), faulty.hang)
    (warning,) = watch_until(written)
    assert "No space left" in warning
    assert written() == [["a"]]


def test_a_watch_whose_increment_has_no_base_starts_afresh_and_leaves_no_false_state(faulty):
    def after_the_base_is_forgotten():
        [(base,)] = eventually(lambda: Path("warehouse/status/published.json").exists() and rows(None, TIMES))
        forget(None, "c", base)
        yield event("ADDED", "b", 2)
        faulty.closing.wait()

    def has_loaded_both():
        return Path("warehouse/manifest.json").exists() and len(rows(None, "from nodes")) == 2

    faulty.add("c", page("a"), stream(after_the_base_is_forgotten))
    watch_until(has_loaded_both, load=True)
    assert rows(None, "select object_count from observations") == [(2,)]
    assert [attempt.increment.changed for attempt in attempts()] == [1]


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


@pytest.mark.parametrize(
    ("broken", "error_class"),
    [
        ([events(event("DELETED", "a", 2)[:50], Content_Length=999), GONE], "expired"),
        ([events(), refusal(410)], "expired"),
        ([events()] * 3, "connection"),
        ([refusal(503)] * 4, "server_error"),
    ],
    ids=["cut, then 410", "closed early, then 410", "cut again and again", "cannot be opened"],
)
def test_a_stream_that_cannot_go_on_leaves_a_gap_though_the_next_list_works(faulty, broken, error_class):
    faulty.add("c", page("a"), *broken, page("b"), faulty.hang)
    watch_until(lambda: ["b"] in written())
    assert written() == [["a"], error_class, ["b"]]


def test_a_silent_stream_is_a_gap_from_its_last_word_and_is_then_caught_up_on(faulty, monkeypatch):
    def silent():
        eventually(written)
        yield event("ADDED", "b", 2)
        faulty.closing.wait()

    monkeypatch.setattr(follow, "_STREAM_SECONDS", 1)
    monkeypatch.setattr(follow, "_GRACE_SECONDS", 1)
    missed = events(event("ADDED", "c", 3), event("DELETED", "c", 4))
    faulty.add("c", page("a"), stream(silent), missed, faulty.hang)
    watch_until(lambda: len(written()) >= 5)
    assert written()[:5] == [["a"], ["a", "b"], "timeout", ["a", "b", "c"], ["a", "b"]]
    _, last, gap, resumed, *_ = (attempt.taken_at for attempt in attempts())
    assert gap - last < timedelta(seconds=1) < resumed - gap


def test_a_full_cache_pauses_the_stream_and_loses_no_node(faulty, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BACKLOG_BYTES", 20_000)
    lives = [event(change, str(number), number) for number in range(40) for change in ("ADDED", "DELETED")]
    faulty.add("c", page(), events(*lives), faulty.hang)
    watch_until(lambda: len(faulty.requests) == 3)
    assert [names for names in written() if names] == [[str(number)] for number in range(40)]


def test_a_wrong_clock_gives_way_to_the_servers_with_one_warning(faulty):
    faulty.ahead = -7200
    faulty.add("c", page("a"), events(event("ADDED", "b", 2), event("DELETED", "b", 3)), faulty.hang)
    (warning,) = watch_until(lambda: len(faulty.requests) == 3)
    assert "c: this machine's clock is 2h ahead" in warning
    assert {round((times.now() - attempt.taken_at) / timedelta(minutes=1)) for attempt in attempts()} == {120}


@pytest.mark.parametrize(("lasts", "tokens"), [(1.5, 2), (3600, 1), (-3600, 1)])
def test_a_credential_is_renewed_when_it_expires_with_no_401(faulty, lasts, tokens):
    def issue(handler):
        Path("reply").write_text(credential("second", 3600))
        time.sleep(1.5 if tokens > 1 else 0)
        events(event("ADDED", "b", 2))(handler)

    def credential(token, seconds):
        status = {"token": token, "expirationTimestamp": times.rfc3339(times.now() + timedelta(seconds=seconds))}
        return json.dumps({"apiVersion": API, "status": status})

    Path("reply").write_text(credential("first", lasts))
    faulty.add("c", page("a"), issue, faulty.hang, user=plugin("cat reply"))
    watch_until(lambda: len(faulty.requests) == 3)
    assert faulty.requests[-1].headers["Authorization"] == "Bearer " + ("first", "second")[tokens - 1]


def test_an_expected_denial_is_asked_once_and_logs_nothing(faulty):
    faulty.paths["/api/v1/events"] = refusal(403)
    faulty.add("c", page("a"), faulty.hang)
    end = time.monotonic() + 2.5
    assert watch_until(lambda: time.monotonic() > end, kinds=["Node", "Event"]) == []
    assert faulty.others.count("/api/v1/events") == len(KINDS["Event"].selectors)
    assert {(attempt.kind, attempt.error_class) for attempt in attempts()} == {("Node", None), ("Event", "forbidden")}
