"""Promise 5: any node at any time can be rebuilt from the tables."""

import json
import subprocess
import tempfile
from copy import deepcopy
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from nodeledger import Config
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.documents import documents_at
from nodeledger.extract.files.path import read_path
from nodeledger.package_data import schema_data
from tests.support.apiserver import NODES
from tests.support.nodes import START, load, node, put, rows

UNORDERED = {"conditions", "taints", "images", "names", "volumesAttached", "volumesInUse", "runtimeHandlers"}
VOLATILE = {"lastHeartbeatTime", "resourceVersion", "selfLink", "managedFields"}
KEYS = schema_data("providers")["keys"]
ODD_TEXT = ["y", "on", "0o17", "1234e567", "1.10", "null", "~", "2026-01-01", "", " a", "a: b", "a #b", "é\x1b[2J"]


def content(value, name=None):
    """A document less what the promises leave out. An absent value is NULL, so null and absent are one."""
    if isinstance(value, list):
        items = [content(item) for item in value]
        return sorted(items, key=lambda item: json.dumps(item, sort_keys=True)) if name in UNORDERED else items
    if isinstance(value, dict):
        dropped = {*VOLATILE, *KEYS["ignore_annotations"]}
        kept = {key: "<redacted>" if key in KEYS["redact_annotations"] else content(v, key) for key, v in value.items()}
        return {key: item for key, item in kept.items() if key not in dropped and item not in (None, [], {})}
    return value


def by_name(documents):
    return {d["metadata"]["name"]: content({"apiVersion": "v1", **d, "kind": "Node"}) for d in documents}


def test_every_real_node_comes_back(corpus, cli, warehouse):
    files = [path for path in sorted(corpus.glob("*.[jy]*")) if "runtimeclass" not in path.name]
    assert len(files) >= 25
    saved = {path.name: [bytes(raw) for raw in read_path(str(path), START).documents["Node"]] for path in files}
    for name, documents in saved.items():
        put(warehouse, name, 0, map(json.loads, documents))
    assert not load(warehouse).set_aside
    for name, documents in saved.items():
        printed = json.loads(cli("get", "nodes", "--cluster", name, "-o", "json").stdout)
        assert by_name(printed["items"]) == by_name(map(json.loads, documents)), name


anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.sampled_from([0.5, "x", "", "2026-01-01T00:00:00+02:00"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "b.c", "type"]), inner, max_size=2)
    ),
    max_leaves=4,
)
FULL = node(
    "n",
    labels={"a": "b"},
    annotations={"c": ""},
    spec={"podCIDR": "10.0.0.0/24", "unschedulable": False, "taints": [{"key": "k", "effect": "NoExecute"}]},
    images=[{"names": ["a:1"], "sizeBytes": 1}],
    addresses=[{"type": "InternalIP", "address": "10.0.0.1"}],
    volumesInUse=["v"],
    volumesAttached=[{"name": "v", "devicePath": ""}],
    runtimeHandlers=[{"name": "", "features": {"userNamespaces": True}}],
)


def places(value):
    """Each container in a document, with each of its keys and one that the API does not know."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])
    if isinstance(value, dict):
        yield value, "unknown"


@settings(max_examples=6)
@given(st.lists(anything, min_size=8, max_size=8))
def test_an_unknown_field_or_a_wrong_type_at_any_place_comes_back(values):
    documents = []
    for number in range(len(list(places(FULL)))):
        for value in (values[number % 8], values[(number + 3) % 8]):
            document = deepcopy(FULL)
            holder, key = list(places(document))[number]
            if key not in ("metadata", "kind", "apiVersion"):
                holder[key] = value
            document["metadata"] |= {"name": f"n{len(documents)}", "uid": f"u{len(documents)}"}
            documents.append(document)
    with tempfile.TemporaryDirectory() as folder:
        put(folder, "c", 0, documents)
        assert not load(folder, Config(duckdb="none")).set_aside
        with Reader(folder) as reader:
            rebuilt = by_name(documents_at(reader, "Node", "c"))
    for name, document in by_name(documents).items():
        assert rebuilt[name] == document


@pytest.fixture
def past(warehouse):
    required = "machineID systemUUID kernelVersion osImage containerRuntimeVersion kubeProxyVersion operatingSystem"
    info = dict.fromkeys([*required.split(), "architecture"], "")
    first = node("a", annotations={f"k{n}": text for n, text in enumerate(ODD_TEXT)}, labels={"v": "1.10"}, info=info)
    first["spec"] = {"taints": [{"key": "k", "effect": "NoSchedule"}], "podCIDRs": ["10.0.0.0/24"]}
    put(warehouse, "prod", 0, [first, node("b", info=info)])
    put(warehouse, "prod", 1, [node("b", ready="False")])
    load(warehouse)
    return first


def test_a_named_node_is_one_document_and_its_yaml_means_what_its_json_does(past, cli):
    command = ("get", "nodes", "a", "--cluster", "prod", "--at", "2026-01-01T00:30:00Z", "-o")
    as_json = json.loads(cli(*command, "json").stdout)
    assert content(as_json) == content(past)
    assert yaml.safe_load(cli(*command, "yaml").stdout) == as_json
    gone = cli("get", "nodes", "a", "--cluster", "prod")
    assert (gone.exit_code, gone.stdout) == (1, "")
    assert 'no Node "a" in its latest state' in gone.stderr


def test_k8s_node_has_the_apis_shape(past, warehouse):
    query = """select cluster, "apiVersion", kind, metadata ->> 'name', status ->> '$.conditions[0].status' from """
    assert rows(warehouse, query + "k8s_node") == [("prod", "v1", "Node", "b", "False")]
    assert [row[3:] for row in rows(warehouse, query + "k8s_node_at('2026-01-01') order by 4")] == [
        ("a", "True"),
        ("b", "True"),
    ]


def test_a_real_server_accepts_a_past_fleet(past, cli, apiserver):
    Path("past.yaml").write_text(cli("get", "nodes", "--at", "2026-01-01", "-o", "yaml").stdout)
    kubectl = ["kubectl", "--kubeconfig", apiserver.kubeconfig, "--context", "admin", "--cache-dir", "cache"]
    subprocess.run([*kubectl, "create", "-f", "past.yaml"], check=True)
    created, other = apiserver.get(NODES)["items"]
    assert (created["metadata"]["annotations"], other["metadata"]["name"]) == (past["metadata"]["annotations"], "b")
    assert (created["spec"]["taints"], created["status"]["capacity"]) == (
        past["spec"]["taints"],
        past["status"]["capacity"],
    )


def test_get_prints_runtime_classes_and_pools(warehouse, cli):
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "kata"}, "handler": "kata"}
    pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "p"}, "spec": {"weight": 5}}
    for document in (runtime, pool):
        put(warehouse, "prod", 0, [document], kind=document["kind"])
    load(warehouse)
    for resource, document in (("runtimeclasses", runtime), ("nodepools", pool)):
        assert json.loads(cli("get", resource, "-o", "json").stdout)["items"] == [document]
        assert cli("get", resource).stdout.splitlines()[1].startswith(document["metadata"]["name"])
