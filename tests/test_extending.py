"""The manual's example of a custom kind, on a real API server."""

import json
import re
import threading
from pathlib import Path

from nodeledger.config import read_config
from nodeledger.jobs import collect
from nodeledger.orchestration import build_definitions
from nodeledger.warehouse.location import Warehouse
from tests.support.apiserver import CRDS, NODES
from tests.support.custom import slot
from tests.support.nodes import node, rows
from tests.support.transcripts import check_page
from tests.support.webhook import webhook

PAGE = Path(__file__).parents[1] / "docs/extending.md"
SLOTS = "/apis/dc.example.org/v2/rackslots"


def test_from_a_crd_to_a_notification_and_on_under_watch_and_dagster(own_apiserver, tmp_path, warehouse, monkeypatch):
    server = own_apiserver
    monkeypatch.setenv("KUBECONFIG", str(server.kubeconfig))
    server.write_kubeconfig(server.kubeconfig, {"prod": {"token": server.tokens["admin"]}})
    server.create(NODES, node("worker-1"))
    for name, text in re.findall(r"^```\w+\n(?:#|--) File: (\S+)\n(.*?)^```$", PAGE.read_text(), re.M | re.S):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    with webhook() as hook:
        check_page(PAGE, tmp_path, ALERTS_URL=hook.url)
        [message] = hook.take()
    assert re.search("hot_slot in prod: .*worker-1", message)

    stop, is_listed, inbox = threading.Event(), False, Warehouse(warehouse).inbox
    for number, result in enumerate(collect.watch(stop=stop, interval=0.1, load=False)):
        assert number < 600
        own = [attempt for attempt in result.attempts if attempt.kind == "RackSlot"]
        if own and not is_listed:
            is_listed = server.create(SLOTS, slot("watched"))
        if any(attempt.increment for attempt in own):
            stop.set()
    waiting = b"".join(document for name in inbox.waiting() for document in inbox.documents(name))
    assert (b"watched" in waiting, b"hunter2" in waiting) == (True, False)

    server.create(SLOTS, slot("scheduled"))
    with webhook() as hook:
        monkeypatch.setenv("ALERTS_URL", hook.url)
        result = build_definitions().resolve_job_def("snapshot_fleet").execute_in_process()
    assert "rackslots" in {
        each.materialization.asset_key.path[-1] for each in result.get_asset_materialization_events()
    }
    assert [each.passed for each in result.get_asset_check_evaluations() if each.check_name == "hot_slot"] == [False]
    assert rows(warehouse, "select name from rackslots order by valid_from") == [
        ("r7-u12",),
        ("watched",),
        ("scheduled",),
    ]


def test_schema_kind_prints_a_config_that_works_or_says_why_not(apiserver, cli, run, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(apiserver.kubeconfig))
    text = {"type": "string"}
    fields = {"name": text | {"enum": ["a"]}, "apiKey": {"type": "integer"}, "at": text | {"format": "date-time"}}
    printed = [
        {"name": 'Ready"\nx = 1', "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status'},
        {"name": "All", "type": "string", "jsonPath": ".spec.disks[*].name"},
    ]
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {"group": "disks.example.org", "scope": "Namespaced", "names": {"kind": "Node", "plural": "nodes"}}
    spec["versions"] = [version | {"additionalPrinterColumns": printed}]
    apiserver.create(CRDS, {"metadata": {"name": "nodes.disks.example.org"}, "spec": spec})
    Path("made.toml").write_text(run("schema", "kind", "nodes.disks.example.org").stdout)
    [declared] = read_config("made.toml").registry.custom
    assert (declared.name, declared.table, declared.is_namespaced) == ("DisksexampleNode", "disksexample_nodes", True)
    assert {each.name: each.type for each in declared.fields} == {
        "ready_x_1": "text",
        "at": "timestamp",
        "spec_name": "text",
    }

    document = {"apiVersion": "disks.example.org/v1", "kind": "Node", "metadata": {"name": "d"}, "spec": {"name": "a"}}
    apiserver.create("/apis/disks.example.org/v1/namespaces/default/nodes", document)
    run("snapshot", "--config", "made.toml")
    document["metadata"] |= {"namespace": "default", "uid": rows(None, "select uid from disksexample_nodes")[0][0]}
    assert json.loads(run("get", "disksexample_nodes", "d", "-o", "json").stdout) == document
    for arguments, status, message in (
        (["none.example.org"], 1, "the cluster has none of that name"),
        (["nodes.disks.example.org", "--context", "nobody"], 1, "it is forbidden"),
        (["../../../api/v1/secrets"], 2, "is not the name of a CRD"),
    ):
        result = cli("schema", "kind", *arguments)
        assert (result.exit_code, message in result.stderr) == (status, True), result.stderr
