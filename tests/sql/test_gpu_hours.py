"""Where GPU hours go. Each node is a case with four GPUs, seen every hour from 0 to 10."""

import json

import pytest

import nodeledger
from nodeledger.kinds import KINDS
from tests.support.faults import LONG_AGO, put_states, server
from tests.support.nodes import put, rows
from tests.support.pods import device, pod, put_pods, resource_claim, resource_slice
from tests.support.views import condition, gpus, labels

pytestmark = pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")

PARTS = ("allocated", "idle", "broken", "cordoned", "starting", "unknown")
SETTINGS = {"stale_after": "2h"}


def machine(name, *conditions, offered=(4,), **fields):
    own = labels(machine="big") | {"nvidia.com/gpu.count": "4"}
    return server(name, *conditions, labels=own, **(gpus(*offered) if offered else {}), **fields)


def record(w):
    prices = w.parent / "prices.csv"
    prices.write_text("instance_type,price\nbig,8")
    SETTINGS["prices"] = str(prices)
    xid = condition("XIDErrors", "True", 7.5)
    put_states(
        w,
        "c",
        range(11),
        {0: machine("busy")},
        {0: machine("down"), 3: machine("down", "Unknown", 2.5), 5: machine("down", "True", 4.5)},
        {0: machine("one-lost"), 6: machine("one-lost", offered=(4, 3))},
        {0: machine("xid"), 8: machine("xid", "True", LONG_AGO, xid)},
        {0: machine("drained"), 5: machine("drained", spec={"unschedulable": True})},
        {2: machine("new", "False", 2, created=2, offered=None), 3: machine("new", "True", 2.125, created=2)},
        {2: machine("seen-late", "True", 1.125, created=1)},
        {0: machine("sliced", offered=(16,))},
        {0: machine("dra", offered=None)},
        {0: server("no-gpus")},
    )
    cards = [device(f"gpu-{n}", uuid=f"GPU-{n}") for n in range(4)]
    for at in range(11):
        asked = {"busy": 3, "down": 4, "one-lost": 2, "xid": 1, "drained": 1 if at < 7 else 0, "sliced": 2}
        put_pods(w, "c", at, [pod(name, name, gpu=str(count)) for name, count in asked.items() if count])
        put(w, "c", at, [resource_slice("s", "dra", cards)], kind="ResourceSlice")
        shared = [resource_claim(name, "dra", "gpu-0") for name in "ab"] * (at >= 4)
        put(w, "c", at, [*shared, resource_claim("monitor", "dra", "gpu-1", adminAccess=True)], kind="ResourceClaim")
    put_states(w, "no-pods", range(11), {0: machine("blind"), 9: machine("blind", "False", 9)})
    for at in (0, 1, 9, 10):
        put(w, "gap", at, [machine("unobserved")])
        put_pods(w, "gap", at, [])


@pytest.fixture(scope="module")
def found(recorded):
    report = nodeledger.report("gpu-hours", recorded, by="node_name")
    return {row["node_name"]: row for row in report.to_arrow_table().to_pylist()}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("busy", {"allocated": 30, "idle": 10}),
        ("down", {"allocated": 30, "idle": 2, "broken": 8}),
        ("one-lost", {"allocated": 20, "idle": 16, "broken": 4}),
        ("xid", {"allocated": 7.5, "idle": 22.5, "broken": 10}),
        ("drained", {"allocated": 7, "idle": 15, "cordoned": 18}),
        ("new", {"starting": 1, "idle": 31}),
        ("seen-late", {"starting": 0.5, "unknown": 3.5, "idle": 32}),
        ("sliced", {"allocated": 5, "idle": 35}),
        ("dra", {"allocated": 6, "idle": 34}),
        ("blind", {"broken": 4, "unknown": 36}),
        ("unobserved", {"idle": 8, "unknown": 32}),
    ],
)
def test_the_parts_add_up_to_the_total_and_share_its_cost(found, name, expected):
    row = found[name]
    assert {part: row[part] for part in PARTS if row[part]} == expected
    assert {part: row[f"{part}_cost"] / 2 for part in PARTS if row[f"{part}_cost"]} == expected
    assert row["total"] == sum(expected.values()) == row["total_cost"] / 2


def test_the_total_is_that_of_node_hours(recorded, found):
    assert "no-gpus" not in found
    assert rows(recorded, "select sum(gpu_hours) from node_hours_daily") == [(sum(r["total"] for r in found.values()),)]


def test_only_the_devices_of_an_allocated_claim_leave_the_extractor():
    def extracted(document):
        return (kept := KINDS["ResourceClaim"].extract(json.dumps(document).encode())) and json.loads(bytes(kept))

    held = resource_claim("a", "n", "gpu-0")
    secret = {"spec": {"devices": {"config": [{"opaque": {"parameters": "hunter2"}}]}}}
    assert extracted(held | secret | {"apiVersion": "resource.k8s.io/v1beta1"}) == held
    assert extracted(held | {"status": {}}) is None
