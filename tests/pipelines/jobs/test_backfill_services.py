"""`backfill` through mocks of hosted services in front of a real Prometheus. Each must give what that gives alone."""

import signal
import subprocess
import sys
import threading
from datetime import timedelta
from functools import partial

import pytest

import nodeledger
from tests.support.nodes import START, hour, rows
from tests.support.prometheus import (
    ask,
    mock_api,
    node_history,
    prometheus_of,
    series,
    success,
)
from tests.support.services import running
from tests.support.views import answers, stamp

pytestmark = pytest.mark.slow

DAY = 86400
LAST = 45 * 24


def scrapes():
    """The first two days are scraped every five minutes, and the rest every hour. The exporter restarts at hour 40."""
    for at in [*(n / 12 for n in range(48 * 12)), *range(48, LAST + 1)]:
        lines = series(
            "a", START, taints=["k"] * (at in (11, 30)), kubelet="v2" if at < 40 else "v1", instance=f"{at < 40}"
        )
        if 40 <= at < 48:
            lines += series("a", START, kubelet="v2", instance="True")
        yield hour(at) - timedelta(seconds=20), lines


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with prometheus_of(scrapes(), tmp_path_factory.mktemp("prometheus")) as url:
        yield url


def assert_same_as_alone(url, answer, *, kept_from=None, **options):
    options = {"start": hour(0), "stop": hour(47)} | options
    with mock_api(answer) as service:
        result = nodeledger.backfill(service, "prod", "through", **options)
    nodeledger.backfill(url, "prod", "alone", **options | {"start": kept_from or options["start"]})
    assert node_history("through") == node_history("alone")
    return result


@pytest.mark.parametrize(("step", "taken"), [("1h", LAST + 1), ("2d", 23), ("40d", 1)])
def test_no_range_is_longer_than_azure_allows(url, step, taken):
    ranges = []

    def azure(asked):
        ranges.append(int(asked["end"]) - int(asked["start"]))
        return ask(url, asked)

    assert (
        assert_same_as_alone(url, azure, start=hour(-2400 * (step != "1h")), stop=hour(LAST), step=step).taken == taken
    )
    assert max(ranges) < 32 * DAY


@pytest.mark.parametrize(
    "refusal",
    [
        (400, {"status": "error", "errorType": "bad_data", "error": "the total query time range exceeds the limit"}),
        (422, {"status": "error", "errorType": "execution", "error": "too many samples"}),
        (400, "the query time range exceeds the limit"),
    ],
)
def test_a_lower_limit_is_found_once_and_kept_to(url, refusal):
    refused = []

    def limited(asked):
        if int(asked["end"]) - int(asked["start"]) < 4 * 3600:
            return ask(url, asked)
        refused.append(asked)
        return refusal

    assert assert_same_as_alone(url, limited).taken == 48
    assert len(refused) == 3
    assert answers("through", "select valid_from from nodes where kubelet_version = 'v1'") == [(40,)]


def test_google_refuses_each_parameter_of_the_others_and_gives_null_for_nothing(url):
    def google(asked):
        for name in sorted(asked.keys() - {"query", "start", "end", "step"}):
            message = f'Invalid JSON payload received. Unknown name "{name}": Cannot bind query parameter.'
            return 400, {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}
        return success(ask(url, asked)[1]["data"]["result"] or None)

    assert assert_same_as_alone(url, google, start=hour(-30)).taken == 48


def mimir(url, retention):
    """`retention(parameters)` gives the oldest time that is kept."""

    def answer(asked):
        oldest = retention(asked).timestamp()
        return (
            success() if int(asked["end"]) < oldest else ask(url, asked | {"start": max(int(asked["start"]), oldest)})
        )

    return answer


def test_the_steps_before_mimirs_retention_are_not_observed(url):
    result = assert_same_as_alone(url, mimir(url, lambda _: hour(10.3001)), kept_from=hour(11))
    assert (result.gaps, result.taken) == (11, 37)
    assert rows("through", "select count(*) from taints_history") == [(2,)]


def test_a_retention_that_passes_a_step_between_two_queries_loses_no_taint(url):
    """From then on the query for taints is moved to times at which there is none, so its answer is empty."""
    oldest = [hour(10.9)]

    def retention(asked):
        if "spec_taint" in asked["query"]:
            oldest.append(hour(11.3001))
        return oldest[-1]

    assert assert_same_as_alone(url, mimir(url, retention), kept_from=hour(12)).gaps == 12


def test_ctrl_c_ends_a_backfill_that_is_waiting_to_retry(url):
    is_waiting = threading.Event()

    def busy(asked):
        if "kube_node_info" in asked["query"]:
            return ask(url, asked)
        is_waiting.set()
        return 429, "busy", {"retry-after": "300"}

    with mock_api(busy) as service:
        arguments = ("backfill", service, "--cluster", "prod", "--from", stamp(0), "--dry-run")
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job starts with it ignored.
        options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": heed}
        with running(sys.executable, "-m", "nodeledger", *arguments, **options) as process:
            assert is_waiting.wait(120)
            process.send_signal(signal.SIGINT)
            assert "Aborted" in process.communicate(timeout=120)[1]
