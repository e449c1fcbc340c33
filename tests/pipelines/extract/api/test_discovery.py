"""A kind is recorded as an empty list, which ends its rows, only on discovery's word."""

import threading

import pytest

from nodeledger.config import Config
from nodeledger.jobs.collect import snapshot
from tests.support.faulty import page, refusal, reply

GROUP = "/apis/karpenter.sh"
SERVED = reply({"resources": [{"name": "nodepools"}]})
OTHERS = reply({"resources": [{"name": "nodeclaims"}]})


def groups(*versions):
    return reply({"groups": [{"name": "karpenter.sh", "versions": [{"version": each} for each in versions]}]})


@pytest.mark.parametrize(
    ("paths", "error_class"),
    [
        pytest.param({"/apis": reply({"groups": []})}, None, id="no such group"),
        pytest.param({"/apis": groups("v1"), f"{GROUP}/v1": OTHERS}, None, id="not in its group"),
        pytest.param({"/apis": groups(), f"{GROUP}/v1/nodepools": refusal(403)}, None, id="absent and forbidden"),
        pytest.param({}, "not_found", id="a proxy that passes only nodes"),
        pytest.param({"/apis": reply(b"<html>")}, "not_found", id="a page for discovery"),
        pytest.param({"/apis": reply({})}, "not_found", id="other JSON for discovery"),
        pytest.param({"/apis": refusal(503)}, "not_found", id="discovery is down"),
        pytest.param({"/apis": groups("v1")}, "not_found", id="a proxy that blocks the group"),
        pytest.param({"/apis": groups("v1"), f"{GROUP}/v1": SERVED}, "not_found", id="a proxy that blocks the list"),
        pytest.param({"/apis": groups("v1beta1"), f"{GROUP}/v1beta1": SERVED}, "not_found", id="or an older list"),
        pytest.param({"/apis": groups("v2"), f"{GROUP}/v2": SERVED}, "not_found", id="only an unknown version"),
        pytest.param({f"{GROUP}/v1/nodepools": refusal(403)}, "forbidden", id="forbidden, with no discovery"),
    ],
)
def test_a_kind_is_absent_only_when_discovery_confirms_it(faulty, paths, error_class):
    faulty.add("c", page("a"))
    faulty.paths = paths
    result = snapshot(config=Config(kinds=["Node", "NodePool"]), load=False)
    pools = result.attempts[1]
    assert (pools.error_class, pools.object_count) == (error_class, None if error_class else 0)
    assert (len(result.warnings), result.succeeded) == (bool(error_class), ["c"])


def test_discovery_is_asked_once_and_spares_the_lists_of_groups_that_are_absent(faulty):
    faulty.add("c", page("a"))
    faulty.paths = {"/apis": reply({"groups": []})}
    result = snapshot(config=Config(kinds=["Node", "NodePool", "NodeClaim", "ResourceSlice"]), load=False)
    assert [attempt.object_count for attempt in result.attempts] == [1, 0, 0, 0]
    asked = [path for path in faulty.others if path.startswith("/apis")]
    assert asked == [f"{GROUP}/v1/nodepools", "/apis"]


def test_one_clusters_discovery_does_not_wait_for_anothers(faulty):
    both_have_asked = threading.Barrier(2, timeout=20)

    def together(handler):
        both_have_asked.wait()
        reply({"groups": []})(handler)

    for name in "ab":
        faulty.add(name, page("a"))
    faulty.paths = {"/apis": together}
    result = snapshot(config=Config(kinds=["Node", "NodePool"]), all_contexts=True, load=False)
    assert [attempt.status for attempt in result.attempts] == ["ok"] * 4
