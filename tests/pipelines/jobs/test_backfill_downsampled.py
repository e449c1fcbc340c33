"""`backfill` from a mock of Thanos that has deleted its scrapes. What it stores must be what the scrapes gave."""

from datetime import timedelta

import pytest

import nodeledger
from tests.support.nodes import START, hour
from tests.support.prometheus import node_history, prometheus_of, series
from tests.support.thanos import blocks, thanos
from tests.support.views import answers

pytestmark = pytest.mark.slow

BEFORE = START - timedelta(days=1)


def scrape(minute):
    """Until hour 6 each change is clear from the windows. Then two are not, and there is an outage over hour 11."""

    def within(*spans):
        return any(start <= minute < end for start, end in spans)

    target = {"instance": "old" if minute < 178 else "new"}
    ill = within((58, 140), (410, 440))
    taints = ["k"] * within((72, 82), (238, 322), (490, 500), (550, 560))
    lines = series(
        "a",
        BEFORE,
        ready="false" if ill else "true",
        cordoned=int(within((117, 200))),
        taints=taints,
        kubelet="v1" if minute < 150 else "v2" if minute < 200 else "v3",
        labels={"team": "x" if minute < 237 else "y"},
        **target,
    )
    lines = [line.replace("} 3.92", "} 3.9") if minute >= 297 else line for line in lines]
    if not within((102, 132), (292, 298)):  # It is replaced under its name twice, once with a step in between.
        lines += series("b", BEFORE if minute < 102 else hour(132 / 60 if minute < 292 else 298 / 60), **target)
    if within((213, 262)):
        lines += series("c", hour(213 / 60), ready="false" if minute < 217 else "true", **target)
    return [] if within((620, 700)) else lines


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    scrapes = blocks((hour((minute + 0.5) / 60), scrape(minute)) for minute in range(-60, 13 * 60))
    # It has no marks for series that ended, so a short lookback stands in for them.
    with prometheus_of(scrapes, tmp_path_factory.mktemp("thanos"), "--query.lookback-delta=1m") as url:
        yield url


def backfill(url, kept, warehouse, first, last, **options):
    with thanos(url, {resolution: hour(at) for resolution, at in kept.items()}) as service:
        return nodeledger.backfill(service, "prod", warehouse, start=hour(first), stop=hour(last), **options)


@pytest.mark.parametrize(
    ("kept", "step"),
    [
        ({300: -1}, "1h"),
        ({3600: -1}, "1h"),
        ({3600: -1}, "2h"),
        ({300: -1}, "5m"),
        ({0: 4, 300: 2, 3600: -1}, "1h"),
        ({0: -1, 300: -1, 3600: -1}, "1h"),
    ],
)
def test_downsampled_data_gives_the_history_that_the_scrapes_give(url, kept, step):
    result = backfill(url, kept, "thanos", 0, 6, step=step)
    nodeledger.backfill(url, "prod", "scrapes", start=hour(0), stop=hour(6), step=step, selector='block="0"')
    assert (result.gaps, result.unclear) == (0, {})
    assert node_history("thanos") == node_history("scrapes")


def test_a_step_that_the_windows_leave_open_is_not_observed(url, warehouse):
    result = backfill(url, {3600: -1}, warehouse, 6, 10)
    assert (list(result.unclear), result.gaps) == ([hour(7), hour(9)], 0)
    assert "the node a changed its kube_node_status_condition both before and after" in result.warnings[0]
    assert answers(warehouse, "select taken_at from snapshots order by 1") == [(6,), (8,), (10,)]
    assert answers(warehouse, "from taints_history") == []


def test_a_step_inside_a_window_is_not_observed(url, warehouse):
    result = backfill(url, {3600: -1}, warehouse, 0, 2, step="30m")
    assert (list(result.unclear), result.gaps, result.taken) == ([hour(0.5), hour(1.5)], 0, 3)


@pytest.mark.parametrize("kept", [{0: -1, 300: -1, 3600: -1}, {300: -1, 3600: -1}])
def test_an_outage_that_finer_data_shows_is_not_filled_from_coarser(url, warehouse, kept):
    assert backfill(url, kept, warehouse, 10, 13).gaps == 1
    assert answers(warehouse, "select taken_at from snapshots order by 1") == [(10,), (12,), (13,)]
