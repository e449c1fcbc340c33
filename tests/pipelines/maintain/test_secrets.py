"""A secret is in no byte of the warehouse: not in the inbox, and not in any other place that repeats its key."""

import json
import threading
from pathlib import Path

import pytest

import nodeledger
from nodeledger.config import Config, Rule
from nodeledger.jobs import collect
from nodeledger.kinds import KINDS
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.location import Warehouse
from tests.support.events import claim
from tests.support.faulty import reply
from tests.support.nodes import hour, load, node, put, rows
from tests.support.pods import pod, put_pods, resource_slice
from tests.support.releases import unpack_format
from tests.support.secrets import SECRET, holders_of_the_secret
from tests.support.views import gke_pool, runtime_class, taints

NO_COPY = Config(duckdb="none")
K3S = {"k3s.io/node-env": SECRET, "note": "kept"}


def serve(faulty, *nodes):
    faulty.add("c", reply({"kind": "NodeList", "metadata": {"resourceVersion": "1"}, "items": nodes}))


@pytest.mark.parametrize("way", ["snapshot", "watch"])
def test_a_collector_redacts_by_the_defaults_its_config_the_loaders_and_earlier_scrubs(faulty, warehouse, way):
    put(warehouse, "c", 0, [node("a")])
    load(warehouse, Config(duckdb="none", redact_labels=["loaders-*"], keep=["rke2.io/node-args"]))
    nodeledger.scrub(warehouse, "scrubbed")
    labels = dict.fromkeys(["own", "loaders-token", "scrubbed"], SECRET)
    annotations = K3S | {"rke2.io/node-args": "wanted"}
    serve(faulty, node("a", labels=labels, annotations=annotations, spec=taints(f"own={SECRET}:NoSchedule")))
    options = {"config": Config(kinds=["Node"], redact_labels=["own"]), "load": False}
    if way == "snapshot":
        collect.snapshot(**options)
    else:
        stop = threading.Event()
        for result in collect.watch(stop=stop, interval=0.05, **options):
            if result.attempts:
                stop.set()
    assert (bool(Warehouse().inbox.waiting()), holders_of_the_secret(warehouse)) == (True, [])
    load(warehouse)
    hidden = "<redacted>"
    assert rows(warehouse, "select labels, annotations from nodes") == [
        ({"loaders-token": hidden, "own": hidden}, annotations | {"k3s.io/node-env": hidden})
    ]


@pytest.mark.parametrize("spelling", ["k3s.io/node-env", r"k3s.io\/node-env", r"\u006b3s.io/node-env"])
def test_an_import_that_is_set_aside_holds_no_secret_however_its_key_is_spelled(cli, warehouse, spelling):
    def imported(name):
        text = json.dumps({"kind": "NodeList", "items": [node(name, annotations=K3S)]})
        return cli("import", "-", "--cluster", "c", "--at", hour(0), input=text.replace("k3s.io/node-env", spelling))

    Path("nodeledger.toml").write_text('duckdb = "none"')
    assert [imported(name).exit_code for name in "aab"] == [0, 0, 1]
    assert (len(Warehouse().inbox.aside()), holders_of_the_secret(warehouse)) == (1, [])


@pytest.mark.parametrize("kind", ["ContainerNodePool", "KubeformNodePool"])
def test_terraforms_state_is_not_extracted(kind):
    pool = gke_pool("p", "c", state=SECRET) | {"status": {"state": SECRET}}
    assert json.loads(bytes(KINDS[kind].extract(json.dumps(pool).encode()))) == gke_pool("p", "c") | {"status": {}}


def test_a_document_that_cannot_be_redacted_is_not_written_and_ends_no_node(warehouse):
    put(warehouse, "c", 0, [node("a")])
    Warehouse().admit(NO_COPY).put(
        Attempt("c", "Node", hour(1)), [json.dumps(node("a", annotations=K3S))[:-9].encode()]
    )
    assert (len(load(warehouse, NO_COPY).set_aside), holders_of_the_secret(warehouse)) == (1, [])
    assert rows(warehouse, "select node_name from nodes") == [("a",)]


def test_the_migration_redacts_what_an_earlier_release_left_in_the_inbox(tmp_path):
    warehouse = unpack_format(2, tmp_path)
    put(warehouse, "prod", 0, [node("pruned", annotations=K3S | {"example.com/password": SECRET})])
    assert (len(load(warehouse).set_aside), holders_of_the_secret(warehouse)) == (1, [])


def put_everywhere(warehouse, at):
    taint = {"key": "token", "value": f"{SECRET}-{at}", "effect": "NoSchedule"}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "token", "operator": "In", "values": [SECRET]}]}]}
    offer = resource_slice("s", None, [{"name": "d", "nodeSelector": terms, "taints": [taint]}])
    offer["spec"]["nodeSelector"] = terms
    declared = claim("c", "a")
    declared["spec"] |= {"taints": [taint], "startupTaints": [taint]}
    documents = {
        "Node": node("a", spec={"taints": [taint, *taints("token:NoExecute", "other=1:NoSchedule")["taints"]]}),
        "ResourceSlice": offer,
        "NodeClaim": declared,
        "NodePool": {"metadata": {"name": "p"}, "spec": {"template": {"spec": {"taints": [taint]}}}},
        "ContainerNodePool": gke_pool("p", "c", {"taint": [taint]}),
        "RuntimeClass": runtime_class("kata", tolerations=[taint]),
    }
    for kind, document in documents.items():
        put(warehouse, "c", at, [document], kind=kind)


@pytest.mark.parametrize(
    ("flags", "left"),
    [([], [("other", "1")]), (["--redact"], [("other", "1"), ("token", "<redacted>"), ("token", None)])],
)
def test_scrub_reaches_taints_tolerations_and_selectors_and_holds_for_later_loads(warehouse, cli, flags, left):
    for at in (0, 1):
        put_everywhere(warehouse, at)
    load(warehouse, Config(rules=[Rule(column="pool", taint="token")]))
    assert cli("scrub", "token", *flags).exit_code == 0
    assert holders_of_the_secret(warehouse) == []
    put_everywhere(warehouse, 2)
    load(warehouse)
    assert holders_of_the_secret(warehouse) == []
    assert rows(warehouse, "select key, value from taints_history order by all") == left
    for table in ("nodes", "resource_slices", "node_claims", "node_pools", "runtime_classes"):
        assert rows(warehouse, f"select distinct valid_to from {table}_history") == [(None,)], table
    assert nodeledger.verify(warehouse) == []


def test_scrub_reaches_the_few_labels_that_a_pod_keeps(warehouse):
    put_pods(warehouse, "c", 0, [pod("p", labels={"pod-template-hash": SECRET})])
    load(warehouse, NO_COPY)
    assert nodeledger.scrub(warehouse, "pod-template-*").affected == {"pods": 1}
    assert holders_of_the_secret(warehouse) == []
