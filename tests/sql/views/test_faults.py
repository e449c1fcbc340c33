"""What a fault is. Each case is one node, seen every hour from 0 to 6."""

import json

import pytest

from nodeledger.config import Config
from tests.support.events import event
from tests.support.faults import LONG_AGO, put_states, server
from tests.support.nodes import hour, load, node, put
from tests.support.pods import device, resource_slice
from tests.support.views import answers, condition, gpus, retire, stamp, taints

CORDON = {"unschedulable": True}
FOUR = {"labels": {"nvidia.com/gpu.count": "4"}}


def deadlock(status, since=LONG_AGO):
    return condition("KernelDeadlock", status, since)


def cordon_at(at):
    return CORDON | {
        "taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule", "timeAdded": stamp(at)}]
    }


def state(*conditions, **fields):
    return lambda name: server(name, *conditions, **fields)


WELL = state()
SHUTTING_DOWN = condition("Ready", "False", 1.5) | {"message": "node is shutting down"}
# Each is the node's states by time, and its faults as (started_at, ended_at, hours, class, planned).
CASES = {
    "timed-by-its-transitions": (
        {0: WELL, 2: state("False", 1.25), 4: state("True", 3.5)},
        [(1.25, 3.5, 2.25, "not_ready", None)],
    ),
    "with-a-clock-that-is-wrong": (
        {0: WELL, 2: state("False", 0.5), 4: state("True", 9)},
        [(2, 4, 2, "not_ready", None)],
    ),
    "between-two-snapshots": ({0: WELL, 2: state("True", 1.5)}, [(1.5, 1.5, None, "not_ready", None)]),
    "with-a-transition-that-moves-back": ({0: state("True", -1), 2: state("True", -2)}, []),
    "bad-again": (
        {0: WELL, 1: state("False", 0.5), 3: state("False", 2.5)},
        [(0.5, 2.25, 1.75, "not_ready", None), (2.5, None, 3.5, "not_ready", None)],
    ),
    "false-then-unknown": (
        {0: WELL, 1: state("False", 0.5), 3: state("Unknown", 2.5)},
        [(0.5, None, 5.5, "not_ready", None)],
    ),
    "overlapping-signals": (
        {
            0: state("True", LONG_AGO, deadlock("False")),
            1: state("False", 0.5, deadlock("False")),
            2: state("False", 0.5, deadlock("True", 1.5)),
            3: state("True", 2.5, deadlock("True", 1.5)),
            4: state("True", 2.5, deadlock("False", 3.25)),
        },
        [(0.5, 3.25, 2.75, "kernel", None)],
    ),
    "eks-monitor": (
        {0: WELL, 2: state("True", LONG_AGO, condition("AcceleratedHardwareReady", "False", 1.5)), 3: WELL},
        [(1.5, 3, 1.5, "gpu", None)],
    ),
    "pressure-and-notices": (
        {
            0: WELL,
            2: state("True", LONG_AGO, *(condition(name, "True", 1) for name in ("DiskPressure", "SysctlChanged"))),
        },
        [],
    ),
    "detector-flap": (
        {0: state("True", LONG_AGO, deadlock("False")), 2: state("True", LONG_AGO, deadlock("False", 1.5))},
        [(1.5, 1.5, None, "kernel", None)],
    ),
    "detector-restart": (
        {
            at: state("True", LONG_AGO, deadlock("False", since), condition("ReadonlyFilesystem", "False", since))
            for at, since in ((0, -5), (2, 1.5))
        },
        [],
    ),
    "booting": ({1: state("False", 0.99, created=0.99), 2: state("True", 1.1, created=0.99)}, []),
    "slow-to-boot": (
        {1: state("False", 0.875, created=0.875), 2: state("True", 1.5, created=0.875)},
        [(1.125, 1.5, 0.375, "not_ready", None)],
    ),
    "never-boots": ({1: state("False", 1, created=1)}, [(1.25, None, 4.75, "not_ready", None)]),
    "gone-while-booting": ({1: state("False", 1, created=1), 2: None}, []),
    "young-but-was-ready": (
        {1: state("True", 1, created=1), 2: state("False", 1.125, created=1), 3: state("True", 2.5, created=1)},
        [(1.125, 2.5, 1.375, "not_ready", None)],
    ),
    "first-seen-bad": ({0: state("Unknown", -50), 1: state("True", 0.5)}, [(0, 0.5, 0.5, "not_ready", None)]),
    "removed-while-bad": ({0: WELL, 2: state("Unknown", 1.5), 4: None}, [(1.5, 3.5, 2, "not_ready", None)]),
    "gpus-starting": ({1: state("True", 1, created=1, **FOUR), 2: state("True", 1, created=1, **FOUR, **gpus(4))}, []),
    "gpus-never-usable": ({1: state("True", 1, created=1, **FOUR)}, [(1.25, None, 4.75, "gpu", None)]),
    "gpus-added-later": ({0: WELL, 4: state(**gpus(4))}, []),
    "gpus-by-a-wrong-label": ({0: state(labels={"nvidia.com/gpu.present": "true"}), 2: WELL}, [(0, 2, 2, "gpu", None)]),
    "gpu-unhealthy": ({0: state(**gpus(4)), 2: state(**gpus(4, 3)), 4: state(**gpus(4))}, [(2, 4, 2, "gpu", None)]),
    "gpu-off-the-bus": ({0: state(**gpus(8)), 2: state(**gpus(7))}, [(2, None, 4, "gpu", None)]),
    "gpus-lost-in-a-reboot": (
        {0: state(**gpus(4)), 2: state("True", 1.5, **gpus(0))},
        [(1.5, None, 4.5, "gpu", None)],
    ),
    "dra-tainted": ({0: WELL}, [(3, 5, 2, "gpu", None)]),
    "reboot-under-a-cordon": (
        {0: WELL, 1: state(spec=CORDON), 2: state("Unknown", 1.5, spec=CORDON), 3: state("True", 2.5)},
        [(1.5, 2.5, 1, "not_ready", "cordoned")],
    ),
    "unseen-reboot-under-a-cordon": (
        {0: WELL, 1: state(spec=CORDON), 2: state("True", 1.5)},
        [(1.5, 1.5, None, "not_ready", "cordoned")],
    ),
    "unseen-cordon": ({0: WELL, 2: state("True", 1.5)}, [(1.5, 1.5, None, "not_ready", "cordoned")]),
    "cordoned-just-before": (
        {0: WELL, 2: state("Unknown", 1.5, spec=cordon_at(1.25))},
        [(1.5, None, 4.5, "not_ready", "cordoned")],
    ),
    "cordoned-just-after": (
        {0: WELL, 2: state("Unknown", 1.5, spec=cordon_at(1.75))},
        [(1.5, None, 4.5, "not_ready", None)],
    ),
    "cordoned-later": (
        {0: WELL, 2: state("Unknown", 1.5), 3: state("Unknown", 1.5, spec=CORDON)},
        [(1.5, None, 4.5, "not_ready", None)],
    ),
    "cordoned-by-its-detector": (
        {0: WELL, 2: state("True", LONG_AGO, deadlock("True", 1.5), spec=CORDON)},
        [(1.5, None, 4.5, "kernel", None)],
    ),
    "still-bad-after-the-work": (
        {0: WELL, 1: state(spec=CORDON), 2: state("False", 1.5, spec=CORDON), 3: state("False", 1.5)},
        [(1.5, None, 4.5, "not_ready", None)],
    ),
    "scaled-down": (
        {0: WELL, 2: state("Unknown", 1.5, spec=taints("ToBeDeletedByClusterAutoscaler:NoSchedule")), 3: None},
        [(1.5, 2.5, 1, "not_ready", "removal")],
    ),
    "interrupted": ({0: WELL, 2: state("Unknown", 1.5), 3: None}, [(1.5, 2.5, 1, "not_ready", "removal")]),
    "shut-down-and-removed": (
        {0: WELL, 2: lambda name: WELL(name) | {"status": {"conditions": [SHUTTING_DOWN]}}, 3: None},
        [(1.5, 2.5, 1, "not_ready", "removal")],
    ),
    "switched-off": (
        {0: WELL, 2: state("Unknown", 1.5, spec=taints("node.cloudprovider.kubernetes.io/shutdown:NoSchedule"))},
        [(1.5, None, 4.5, "not_ready", "switched_off")],
    ),
}


def record(w):
    lives = ({at: make and make(name) for at, make in states.items()} for name, (states, _) in CASES.items())
    put_states(w, "c", range(7), *lives)
    told = [event("unseen-cordon", "NodeNotSchedulable", 1.25), event("interrupted", "SpotInterrupted", 1.4)]
    put(w, "c", 2, [*told, event("removed-while-bad", "ScaleDown", 1.75)], kind="Event")
    for at in range(7):
        card = device("gpu-0", uuid="0") | {"taints": [{"key": "xid", "effect": "NoSchedule"}] * (at in (3, 4))}
        put(w, "c", at, [resource_slice("s", "dra-tainted", [card])], kind="ResourceSlice")
    put_states(w, "retired", range(3), {0: server("a"), 1: server("a", "False", 0.5)})
    retire(w, "retired", 5)
    starting = [server(f"new-{n}", "False", 1 - 1 / 60, created=1 - 1 / 60) for n in range(4)]
    put(w, "growing", 0, [server("old")])
    put(w, "growing", 1, [server("old"), *starting])


@pytest.fixture(scope="module")
def found(recorded):
    query = "select node_name, started_at, ended_at, hours, class, planned from node_faults order by all"
    return answers(recorded, query)


@pytest.mark.parametrize("name", CASES)
def test_faults(found, name):
    assert [row[1:] for row in found if row[0] == name] == CASES[name][1]


def test_a_fault_keeps_its_evidence_and_how_it_ended(ask):
    names = ("a", "first-seen-bad", "overlapping-signals", "removed-while-bad")
    both = "Ready is False; KernelDeadlock is True"
    columns = "node_name, ended_at, ended_by, is_start_known, signals, evidence"
    assert ask(f"select {columns} from node_faults where node_name in {names} order by 1") == [
        ("a", 2, "record_ended", True, ["Ready"], "Ready is False"),
        ("first-seen-bad", 0.5, "recovered", False, ["Ready"], "Ready is Unknown"),
        ("overlapping-signals", 3.25, "recovered", True, ["KernelDeadlock", "Ready"], both),
        ("removed-while-bad", 3.5, "removed", True, ["Ready"], "Ready is Unknown"),
    ]


@pytest.mark.parametrize("start", [1.5, 3.1, 3.3, 6])
def test_a_later_start_gives_whole_faults(ask, start):
    time = f"timestamptz '{hour(start)}'"
    part, whole = (
        ask(f"from computed_node_faults({since}, now()) where coalesce(ended_at >= {time}, true) order by all")
        for since in (time, "to_timestamp(0)")
    )
    assert part == whole != []


@pytest.mark.parametrize("command", ["report incidents", "report impact", "report attention", "check not_ready"])
def test_nodes_that_are_booting_are_nobodys_problem(cli, recorded, command):
    result = cli(*command.split(), "--cluster", "growing", "-o", "json", "--warehouse", recorded)
    assert json.loads(result.stdout) == []


def test_the_reports_and_checks_agree_on_which_nodes_have_failed(cli, recorded):
    def names(command, column, keep=lambda row: True):
        result = cli(*command.split(), "--cluster", "c", "-o", "json", "--warehouse", recorded)
        found = (row[column] for row in json.loads(result.stdout) if keep(row))
        return {name for each in found for name in (each if isinstance(each, list) else [each])}

    failed = {name for name, (_, faults) in CASES.items() if any(not fault[4] for fault in faults)}
    assert names("report incidents", "node_names", lambda row: row["classes"]) == failed
    assert names("report reliability --by machine", "machine", lambda row: row["faults"]) == failed
    down = names("report attention", "node_name", lambda row: row["finding"] == "not_ready")
    assert down == {
        *("bad-again", "false-then-unknown", "never-boots"),
        *("cordoned-just-after", "cordoned-later", "still-bad-after-the-work"),
    }
    assert names("check not_ready", "subject") == down | {"switched-off"}
    planned = names("report attention", "node_name", lambda row: row["finding"] == "planned_work")
    assert planned == {"cordoned-just-before", "switched-off"}


def test_nodes_that_fail_seconds_apart_are_one_incident_until_one_fails_again(warehouse, figures):
    for second, down in ((0, ""), (600, "a"), (604, "ab"), (608, ""), (612, "a")):
        nodes = [node(name, ready=str(name not in down)) for name in "ab"]
        put(warehouse, "c", 1 + second / 3600, nodes)
    load(warehouse, Config(duckdb="none"))
    assert figures("incidents", "node_names", warehouse) == [(["a", "b"],), (["a"],)]
