"""Causes from a real API server, and from a real cluster's log."""

import json

from nodeledger.times import now, rfc3339
from tests.support.apiserver import NODES
from tests.support.events import EVENTS, event
from tests.support.nodes import node, rows

DEPARTURES = "select node_name, cause, is_from_events from node_departures order by 1"


def test_an_interruption_is_known_after_the_server_has_dropped_its_event(cli, own_apiserver, warehouse):
    server = own_apiserver

    def snapshot():
        result = cli("snapshot", "--kubeconfig", server.kubeconfig)
        assert (result.exit_code, "warning" in result.stderr) == (0, False), result.stderr

    def report(name, reason, **fields):
        time = rfc3339(now().replace(microsecond=0))
        made = event(name, reason, 0, firstTimestamp=time, lastTimestamp=time, **fields)
        del made["metadata"]["uid"]
        return server.create(EVENTS, made)["metadata"]["name"]

    for name in "ab":
        server.create(NODES, node(name))
    snapshot()
    events = [
        report("a", "SpotInterrupted"),
        report("b", "SpotRebalanceRecommendation"),
        report("brief", "SpotInterrupted"),
        report("web", "Killing", involvedObject={"kind": "Pod", "namespace": "default", "name": "web"}),
    ]
    snapshot()
    for path in (f"{NODES}/a", f"{NODES}/b", *(f"{EVENTS}/{name}" for name in events)):
        server.delete(path)
    snapshot()
    expected = [("a", "interrupted", False), ("b", "unknown", False), ("brief", "interrupted", True)]
    assert rows(warehouse, DEPARTURES) == expected
    assert rows(warehouse, "select node_name from kube_events order by 1") == [("a",), ("b",), ("brief",)]
    assert len(json.loads(cli("get", "events", "-o", "json").stdout)["items"]) == 3


def test_the_aks_log_proves_two_drains_and_nothing_of_the_other_six(cli, corpus, warehouse):
    log = corpus.parent / "samples" / "aks-1.29-event-exporter.log.gz"
    for file in (log, *(corpus / f"aks-1.29-gpu-history-t{number}-list.json" for number in (2, 3))):
        result = cli("import", file, "--cluster", "aks")
        assert result.exit_code == 0, result.stderr
    found = rows(warehouse, DEPARTURES)
    assert [name[-10:] for name, cause, _ in found if cause == "drained"] == ["vmss000003", "vmss000007"]
    assert sorted(row[1:] for row in found) == [("drained", False)] * 2 + [("unknown", False)] * 6
