"""Each built-in check, on one fleet that has every fault and a near miss of each."""

from datetime import timedelta

import pytest

import nodeledger
from nodeledger.checks.declared import built_in
from nodeledger.config import CheckEntry, Config
from nodeledger.times import now
from tests.support.advisories import advise, affected, osv
from tests.support.events import event
from tests.support.nodes import START, load, node, put
from tests.support.views import condition, fail, gke_pool, gpus, labels, stamp

NOW = (now() - START) // timedelta(minutes=1) / 60
NEW, OLD = "v1.99.0", "v1.98.0"


def machine(name, version=NEW, age=300, pool="main", **more):
    created = START + timedelta(hours=NOW - age)
    return node(name, created=created, info={"kubeletVersion": version}, **{"labels": labels(pool)} | more)


def fleet(hours_ago):
    deleting = {name: machine(name) for name in ("stuck", "leaving")}
    for name, hours in (("stuck", 2), ("leaving", 0.5)):
        deleting[name]["metadata"]["deletionTimestamp"] = stamp(NOW - hours)
    ready = condition("Ready", "True")
    return [
        *deleting.values(),
        machine("down", conditions=[condition("Ready", "False", NOW - 1)]),
        machine("blip", conditions=[ready if hours_ago else condition("Ready", "False", NOW - 0.02)]),
        machine("silent", conditions=[condition("Ready", "False" if hours_ago else "Unknown", NOW - hours_ago)]),
        machine("full", conditions=[ready, condition("DiskPressure", "True", NOW - 1)]),
        machine("cordoned", spec={"unschedulable": True}),
        machine("draining", spec={"unschedulable": hours_ago < 3}),
        machine("ancient", age=91 * 24),
        machine("bad-gpu", **gpus(4, 3)),
        machine("booting-gpu", age=0.1, **gpus(4, 0)),
        machine("stalled", OLD, pool="stalled"),
        machine("moved", OLD if hours_ago else NEW, pool="moving"),
        machine("to-move", OLD, pool="moving"),
        machine("relic", "v1.24.0", pool="relic"),
        machine("gke", labels={"cloud.google.com/gke-nodepool": "declared"}),
        *(machine(f"spot-{number}") for number in range(5 if hours_ago else 0)),
    ]


@pytest.fixture(scope="module")
def faulty_fleet(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("checks") / "warehouse"
    for hours_ago in (200, 2, 0):
        put(warehouse, "a", NOW - hours_ago, fleet(hours_ago), server_version=NEW)
    put(warehouse, "a", NOW, [event(f"spot-{n}", "SpotInterrupted", NOW - 0.5) for n in range(5)], kind="Event")
    put(warehouse, "a", NOW, [gke_pool("declared", "a", nodeCount=3)], kind="ContainerNodePool")
    put(warehouse, "imported", NOW, [machine("fine")])
    put(warehouse, "stale", NOW - 48, [machine("fine")])
    fail(warehouse, "unseen", NOW)
    advise(
        warehouse,
        osv("CVE-1", affected(fixed="1.25.0"), rated="high"),
        osv("CVE-2", affected(fixed="1.25.0"), rated="low"),
    )
    load(warehouse)
    return warehouse


def found(warehouse, **thresholds):
    config = Config(checks=[CheckEntry(name, threshold=value) for name, value in thresholds.items()])
    result = nodeledger.check(warehouse, list(thresholds), config=config, dry_run=True)
    assert [verdict.error for verdict in result.verdicts if verdict.error] == []
    return {v.check.name: [each.subject or each.cluster for each in v.findings] for v in result.verdicts}


def test_each_check_finds_its_fault_and_not_the_near_miss(faulty_fleet):
    assert found(faulty_fleet) == {
        "not_ready": ["down", "silent"],
        "pressure": ["full"],
        "cordoned": ["cordoned"],
        "stuck_deleting": ["stuck"],
        "too_old": ["ancient"],
        "unusable_gpus": ["bad-gpu"],
        "repeat_offender": [],
        "skew": ["pool=relic"],
        "end_of_life": ["pool=relic"],
        "stalled_upgrade": ["pool=relic", "pool=stalled"],
        "pool_drift": ["pool=declared field=node_count"],
        "interruptions": ["a"],
        "not_observed": ["stale", "unseen"],
        "vulnerable": ["advisory=CVE-1"],
    }


def test_each_threshold_moves_its_check(faulty_fleet):
    expected = {
        "not_ready": ("0s", ["blip", "down", "silent"]),
        "pressure": ("30d", []),
        "cordoned": ("1h", ["cordoned", "draining"]),
        "stuck_deleting": ("10m", ["leaving", "stuck"]),
        "too_old": ("100d", []),
        "unusable_gpus": ("1m", ["bad-gpu", "booting-gpu"]),
        "repeat_offender": (1, ["bad-gpu", "blip", "down", "silent"]),
        "skew": (0, ["pool=moving", "pool=relic", "pool=stalled"]),
        "end_of_life": ("0s", ["pool=relic"]),
        "stalled_upgrade": ("9d", []),
        "pool_drift": (2, []),
        "interruptions": (6, []),
        "not_observed": ("3d", ["unseen"]),
        "vulnerable": ("critical", []),
    }
    assert set(expected) == set(built_in())
    thresholds = {name: threshold for name, (threshold, _) in expected.items()}
    assert found(faulty_fleet, **thresholds) == {name: subjects for name, (_, subjects) in expected.items()}


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("--cluster imported", 0, "interruptions does not apply, Event not collected: imported"),
        ("interruptions --cluster imported", 3, "too little data, Event not collected: imported"),
        ("not_ready not_observed --cluster stale", 3, "too little data, stale: stale"),
        ("not_ready --cluster unseen", 3, "too little data, never observed: unseen"),
        ("not_ready", 4, "too little data, stale: stale"),
        ("not_ready --cluster typo", 1, 'There is no cluster "typo"'),
        ("notready", 2, 'Did you mean "not_ready"?'),
    ],
)
def test_the_exit_status(faulty_fleet, cli, arguments, status, said):
    result = cli("check", *arguments.split(), "--dry-run", "--warehouse", faulty_fleet)
    assert (result.exit_code, said in result.stderr) == (status, True), result.stderr


def test_a_report_is_a_check_and_says_what_it_cannot_tell(faulty_fleet):
    checks = [
        CheckEntry("old", report="upgrades", options={"below": "1.99", "cluster": "a"}, key="pool"),
        CheckEntry("idle", report="departures", options={"cluster": "imported"}),
        CheckEntry("typo", report="upgrades", key=["poool"]),
    ]
    result = nodeledger.check(faulty_fleet, ["old", "idle", "typo"], config=Config(checks=checks), dry_run=True)
    old, idle, typo = result.verdicts
    assert ([each.subject for each in old.findings], old.untold) == (["pool=moving", "pool=relic", "pool=stalled"], {})
    assert (list(idle.untold), idle.status) == (["imported"], 3)
    assert 'Did you mean "pool"?' in typo.error
    assert result.status == 1


@pytest.mark.parametrize("name", ["skew", "end_of_life"])
def test_a_kubelet_of_unknown_version_is_no_all_clear(warehouse, name):
    put(warehouse, "c", NOW, [machine("known"), machine("bare", version="")], server_version=NEW)
    load(warehouse)
    [verdict] = nodeledger.check(warehouse, name).verdicts
    assert (verdict.status, verdict.untold) == (3, {"c": "a kubelet's version is unknown"})
