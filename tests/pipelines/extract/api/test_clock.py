from datetime import timedelta

import pytest

from nodeledger import times
from nodeledger.config import Config
from nodeledger.extract.api.clock import ServerClock
from nodeledger.jobs.collect import snapshot
from tests.support.faulty import http_date, page, refusal


@pytest.mark.parametrize(("ahead", "said"), [(110, None), (-110, None), (180, "3m behind"), (-86400, "1d ahead of")])
def test_past_two_minutes_apart_the_servers_time_is_used_with_one_warning(faulty, ahead, said):
    faulty.ahead = ahead
    faulty.add("good", page("a"))
    faulty.add("denied", refusal(403))
    result = snapshot(config=Config(kinds=["Node"]), all_contexts=True, load=False)
    expected = times.now() + timedelta(seconds=ahead if said else 0)
    assert [abs(attempt.taken_at - expected) < timedelta(seconds=20) for attempt in result.attempts] == [True, True]
    assert [f"denied and good: this machine's clock is {said}" in each for each in result.warnings] == [True] * bool(
        said
    )


@pytest.mark.parametrize("header", ["", "soon", "Thu, 01 Jan 1970 00:00:00 GMT", "Fri, 31 Dec 9999 23:59:59 -2300"])
def test_a_header_that_is_no_real_time_is_ignored(header):
    clock = ServerClock()
    clock.read(header)
    assert clock.correction() == timedelta()


def test_a_clock_that_jumps_between_two_answers_is_corrected_at_once(monkeypatch):
    clock, now = ServerClock(), times.now
    clock.read(http_date())
    monkeypatch.setattr(times, "now", lambda: now() + timedelta(days=400))
    assert abs(clock.now() - now()) < timedelta(seconds=2)
