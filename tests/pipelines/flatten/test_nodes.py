import json

import pytest

from nodeledger import to_tables
from nodeledger.kinds import PRIMARY
from tests.support.nodes import node

SHA = "sha256:" + "a" * 64


def rows_of(table, columns, *documents):
    return [tuple(row.values()) for row in to_tables(documents)[table].select(columns.split()).to_pylist()]


def test_a_node_with_only_a_name_has_one_row_and_every_table_has_its_declared_schema():
    tables = to_tables([{"metadata": {"name": "bare"}}])
    assert {name: rows.schema for name, rows in tables.items()} == {t.name: t.arrow_schema() for t in PRIMARY.tables}
    assert {name: rows.num_rows for name, rows in tables.items() if rows.num_rows} == {"nodes": 1}
    [row] = tables["nodes"].to_pylist()
    assert (row["node_uid"], row["ready"], row["unschedulable"], row["labels"]) == ("bare", False, False, None)


@pytest.mark.parametrize(
    ("names", "parsed"),
    [
        ([f"r.example:5000/team/app@{SHA}", "r.example:5000/team/app:1.2"], ("r.example:5000/team/app", "1.2", SHA)),
        (["localhost:5000/app"], ("localhost:5000/app", None, None)),
        (["nginx:1"], ("docker.io/library/nginx", "1", None)),
        ([f"team/app:1@{SHA}"], ("docker.io/team/app", "1", SHA)),
        ([SHA], (None, None, SHA)),
        (["<none>@<none>", "<none>:<none>"], (None, None, None)),
        (["a.io/x:1", "a.io/x:1"], ("a.io/x", "1", None)),
        (None, (None, None, None)),
        ([], (None, None, None)),
    ],
)
def test_image_names(names, parsed):
    document = node("n", images=[{"names": names, "sizeBytes": 7}])
    assert rows_of("images", "repository tag digest size_bytes", document) == [(*parsed, 7)]


def test_identical_rows_are_numbered_within_their_own_node():
    one, other = {"names": ["a:1", "b:1"], "sizeBytes": 1}, {"sizeBytes": 1, "names": ["b:1", "a:1"]}
    documents = node("x", images=[one, {"names": ["c"]}, other]), node("none"), node("y", images=[one])
    found = rows_of("images", "node_name tag occurrence", *documents)
    assert found == [("x", "1", 1), ("x", None, 1), ("x", "1", 2), ("y", "1", 1)]


def test_nodes_that_share_an_address_or_a_volume_keep_their_own_place_and_use():
    a, b = {"type": "InternalIP", "address": "10.0.0.1"}, {"type": "InternalIP", "address": "fd00::1"}
    disk = "kubernetes.io/csi/ebs.csi.aws.com^vol-1"
    attached = [{"name": disk, "devicePath": ""}]
    documents = (
        node("x", addresses=[a, b], volumesAttached=attached, volumesInUse=[disk]),
        node("y", addresses=[b, a], volumesAttached=attached),
        node("z", volumesInUse=[disk]),
    )
    assert rows_of("addresses", "address position", *documents) == [
        ("10.0.0.1", 0),
        ("fd00::1", 1),
        ("fd00::1", 0),
        ("10.0.0.1", 1),
    ]
    assert rows_of("volumes", "attached in_use device_path driver volume_id", *documents) == [
        (True, True, "", "ebs.csi.aws.com", "vol-1"),
        (True, False, "", "ebs.csi.aws.com", "vol-1"),
        (False, True, None, "ebs.csi.aws.com", "vol-1"),
    ]


def test_odd_quantities_cost_only_their_own_cell():
    document = node("n", capacity={"cpu": 4, "memory": "107374182400m", "pods": "1k", "big": "1e30"}, allocatable={})
    assert rows_of("nodes", "cpu_capacity memory_capacity_bytes pods_capacity", document) == [(4.0, 107374183, 1000)]
    assert dict(rows_of("resources", "name capacity", document))["big"] is None


@pytest.mark.parametrize("step", [1, -1])
def test_the_order_of_repeated_ready_conditions_does_not_decide(step):
    conditions = [
        {"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"},
        {"type": "Ready", "status": "Unknown", "lastTransitionTime": "2026-01-02T00:00:00Z"},
    ]
    assert rows_of("nodes", "ready ready_status", node("n", conditions=conditions[::step])) == [(False, "Unknown")]


def test_the_default_lists_drop_noise_and_hide_secrets():
    document = node("n", annotations={"management.cattle.io/pod-limits": "{}", "k3s.io/node-args": "--token hunter2"})
    assert rows_of("annotations", "key value", document) == [("k3s.io/node-args", "<redacted>")]
    assert "hunter2" not in json.dumps([rows.to_pylist() for rows in to_tables([document]).values()], default=str)
