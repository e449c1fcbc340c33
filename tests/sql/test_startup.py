"""How long new nodes take. Each pool is a case, seen every three minutes for an hour."""

import pytest

import nodeledger
from tests.support.events import claim
from tests.support.faults import put_states, server
from tests.support.nodes import put
from tests.support.views import condition, gpus, labels, taints

pytestmark = pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")

MINUTE = 1 / 60
CILIUM = taints("node.cilium.io/agent-not-ready:NoSchedule")


def life(pool, number=0, ready=None, usable=None, held=None, freed=None, gone=None):
    """Created at minute 6. It has the fields `held` until it is usable, and `freed` from then on."""

    def state(minute):
        is_ready, is_usable = ready is not None and minute >= ready, usable is not None and minute >= usable
        since, fields = (ready if is_ready else 6) * MINUTE, (freed if is_usable else held) or {}
        own = labels(pool) | fields.get("labels", {})
        return server(f"{pool}-{number}", str(is_ready), since, created=6 * MINUTE, **fields | {"labels": own})

    return {minute * MINUTE: state(minute) if minute < (gone or 99) else None for minute in range(6, 61, 3)}


def record(w):
    counted = {"labels": {"nvidia.com/gpu.count": "8"}}
    put_states(
        w,
        "c",
        [minute * MINUTE for minute in range(0, 61, 3)],
        *(life("plain", n, ready=7 + n) for n in range(5)),
        life("tainted", ready=7, usable=15, held={"spec": CILIUM}),
        life("gpu", ready=8, usable=18, held=counted, freed=counted | gpus(8)),
        life("no-driver", ready=8, held=counted),
        life("no-network"),
        life("no-network", 1, gone=12),
        life("claimed", ready=7, usable=12, held={"spec": taints("example.com/warming:NoSchedule")}),
    )
    made = claim("x", "claimed-0", created=5 * MINUTE, labels=labels("claimed"))
    made["spec"]["startupTaints"] = [{"key": "example.com/warming", "effect": "NoSchedule"}]
    made["status"]["conditions"] = [condition("Initialized", "True", 10 * MINUTE)]
    put(w, "c", 0.5, [made, claim("lost", None, created=0.1, labels=labels("unregistered"))], kind="NodeClaim")
    rarely = [
        server("rebooted", "True", 5, created=1, labels=labels("rebooted")),
        server("gpu", "True", 1 + MINUTE, created=1, labels=labels("seldom-seen"), **gpus(1)),
    ]
    put_states(w, "rare", (0, 12), *({12: each} for each in rarely))


@pytest.mark.parametrize(
    ("pool", "expected"),
    [
        ("plain", (5, 180, 288, 180, 0, [])),
        ("tainted", (1, 60, 60, 540, 0, [])),
        ("gpu", (1, 120, 120, 720, 0, [])),
        ("no-driver", (1, 120, 120, None, 0, ["no-driver-0"])),
        ("no-network", (2, None, None, None, 2, ["no-network-0", "no-network-1"])),
        ("claimed", (1, 120, 120, 300, 0, [])),
        ("unregistered", (1, None, None, None, 1, ["lost"])),
        ("rebooted", (1, None, None, None, 0, [])),
        ("seldom-seen", (1, 60, 60, None, 0, [])),
    ],
)
def test_startup(recorded, pool, expected):
    columns = "nodes, median_seconds_to_ready, p95_seconds_to_ready, median_seconds_to_usable, never_ready"
    found = nodeledger.report("startup", recorded).filter(f"pool = '{pool}'")
    assert found.select(f"{columns}, never_usable_nodes").fetchall() == [expected]
