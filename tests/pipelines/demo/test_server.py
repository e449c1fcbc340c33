import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from threading import Barrier
from urllib.parse import urlsplit

import pytest

from nodeledger.demo import SimulatedCluster, SimulatedFleet
from tests.support.nodes import node

ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/prod é"


def get(fleet, cluster, path, connection=None, **headers):
    connection = connection or HTTPConnection("127.0.0.1", fleet.port, timeout=10)
    connection.request("GET", urlsplit(fleet.url(cluster)).path + path, headers=headers)
    response = connection.getresponse()
    body = response.read()
    response.json = json.loads(gzip.decompress(body) if response.getheader("Content-Encoding") else body)
    return response


def names(page):
    return [item["metadata"]["name"] for item in page["items"]]


@pytest.mark.parametrize("cluster", [ARN, "..", "plain"])
def test_the_official_client_lists_a_cluster_through_the_written_kubeconfig(cluster):
    from kubernetes import client, config

    with SimulatedFleet({"other": [node("x")], cluster: [node("a"), json.dumps(node("b")).encode()]}) as fleet:
        api = config.new_client_from_config(str(fleet.write_kubeconfig("kubeconfig")), cluster, persist_config=False)
        assert names(json.load(client.CoreV1Api(api).list_node(_preload_content=False))) == ["a", "b"]


def test_pages_agree_although_the_cluster_changes_between_them():
    nodes = [node(name) for name in "abc"]
    with SimulatedFleet({"c": lambda: nodes}) as fleet:
        first = get(fleet, "c", "/api/v1/nodes?limit=2").json
        del nodes[0]
        second = get(fleet, "c", f"/api/v1/nodes?limit=2&continue={first['metadata']['continue']}").json
        assert (first["kind"], names(first), names(second)) == ("NodeList", ["a", "b"], ["c"])
        assert "continue" not in second["metadata"]
        assert names(get(fleet, "c", "/api/v1/nodes").json) == ["b", "c"]


@pytest.mark.parametrize(
    ("cluster", "path", "status"),
    [
        ("c", "/apis/node.k8s.io/v1/runtimeclasses", 200),
        ("c", "/apis/karpenter.sh/v1/nodepools", 404),
        ("c", "/api/v1/events", 200),
        ("c", "/api/v1/secrets", 404),
        ("c", "/api/v1/nodes?continue=expired", 410),
        ("c", "/api/v1/nodes?limit=many", 400),
        ("c", "/api/v1/nodes?watch=true", 405),
        ("denied", "/api/v1/nodes", 403),
        ("unknown", "/version", 404),
    ],
)
def test_each_request_gets_the_status_that_an_api_server_gives(cluster, path, status):
    clusters = {"c": SimulatedCluster(kinds={"RuntimeClass": []}), "denied": SimulatedCluster(fails_with=403)}
    with SimulatedFleet(clusters) as fleet:
        assert get(fleet, cluster, path).status == status


@pytest.mark.parametrize(
    ("selector", "selected"), [("metadata.name=a", "a"), ("metadata.name!=a,spec.podCIDR!=", "b"), ("", "abc")]
)
def test_a_field_selector_is_applied(selector, selected):
    nodes = [node("a"), json.dumps(node("b", spec={"podCIDR": "10.0.0.0/24"})).encode(), node("c")]
    with SimulatedFleet({"c": nodes}) as fleet:
        assert names(get(fleet, "c", f"/api/v1/nodes?fieldSelector={selector}").json) == list(selected)


def test_clusters_have_their_own_version_and_uid():
    with SimulatedFleet({"a": SimulatedCluster(version="v1.29.3-eks-1"), "b": []}) as fleet:
        assert get(fleet, "a", "/version/").json == {"major": "1", "minor": "29", "gitVersion": "v1.29.3-eks-1"}
        uids = [get(fleet, name, "/api/v1/namespaces/kube-system").json["metadata"]["uid"] for name in "aab"]
        assert uids[0] == uids[1] != uids[2]


def test_a_large_list_is_gzipped_only_on_request():
    with SimulatedFleet({"c": [node(f"n{number}") for number in range(500)]}) as fleet:
        packed = get(fleet, "c", "/api/v1/nodes", **{"Accept-Encoding": "gzip"})
        plain = get(fleet, "c", "/api/v1/nodes")
    assert (packed.getheader("Content-Encoding"), plain.getheader("Content-Encoding")) == ("gzip", None)
    assert packed.json == plain.json


def test_a_connection_is_kept_alive_until_the_fleet_stops():
    with SimulatedFleet({"c": []}) as fleet:
        connection = HTTPConnection("127.0.0.1", fleet.port, timeout=10)
        get(fleet, "c", "/version", connection)
        first = connection.sock
        get(fleet, "c", "/version", connection)
        assert connection.sock is first is not None
    with pytest.raises(ConnectionError):
        get(fleet, "c", "/version", connection)


def test_slow_requests_are_answered_side_by_side():
    together = Barrier(20, timeout=10)

    def nodes():
        together.wait()
        return []

    with SimulatedFleet({"c": nodes}, latency=0.05) as fleet, ThreadPoolExecutor(20) as pool:
        start = time.monotonic()
        assert set(pool.map(lambda _: get(fleet, "c", "/version").status, range(20))) == {200}
        assert time.monotonic() - start >= 0.05


def test_a_misspelt_kind_is_refused():
    with pytest.raises(ValueError, match='Did you mean "RuntimeClass"'):
        SimulatedCluster(kinds={"RuntimeClasses": []})
