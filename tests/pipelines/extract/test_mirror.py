import tracemalloc

import pytest
import zstandard

from nodeledger import times
from nodeledger.extract.failure import Failure
from nodeledger.extract.listing import Facts, Metadata
from nodeledger.extract.mirror import Held, Mirror


def held(text):
    return Held(text, zstandard.compress(text.encode()))


def taken(mirror):
    due = mirror.take()
    return due and sorted(document.decode() for document in due.documents())


@pytest.fixture
def mirror():
    mirror = Mirror("c", "Node")
    mirror.listed({Metadata("a"): held("a")}, times.now(), Facts())
    assert taken(mirror) == ["a"]
    return mirror


def test_an_event_that_changes_no_content_is_no_reason_to_write(mirror):
    mirror.saw(Metadata("a"), held("a"), is_deleted=False)
    assert taken(mirror) is None


def test_a_node_that_came_and_went_is_in_the_next_write_as_last_seen_and_not_in_the_one_after(mirror):
    mirror.saw(Metadata("b"), held("b first"), is_deleted=False)
    mirror.saw(Metadata("b"), held("b last"), is_deleted=True)
    mirror.saw(Metadata("a"), held("a"), is_deleted=True)
    assert [taken(mirror) for _ in range(3)] == [["b last"], [], None]


def test_a_node_that_went_while_the_stream_was_down_is_still_written_once(mirror):
    mirror.saw(Metadata("b"), held("b"), is_deleted=False)
    mirror.listed({Metadata("a"): held("a")}, times.now(), Facts())
    assert [taken(mirror) for _ in range(3)] == [["a", "b"], ["a"], None]


def test_with_no_stream_a_snapshot_claims_no_later_time_than_the_last_event(mirror):
    mirror.saw(Metadata("b"), held("b"), is_deleted=False)
    lost_at = times.now()
    mirror.failed(Failure("connection", "down."))
    changed, failed = mirror.take().attempt, mirror.take().attempt
    assert (changed.status, failed.status, mirror.take()) == ("ok", "failed", None)
    assert changed.taken_at <= lost_at


def test_memory_stays_flat_under_churn(mirror):
    tracemalloc.start()
    for number in range(5000):
        for is_deleted in (False, True):
            mirror.saw(Metadata(str(number)), held(str(number)), is_deleted=is_deleted)
            if number % 7 == 0:
                mirror.take()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 50_000
