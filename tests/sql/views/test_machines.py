"""Which nodes are one machine, and what follows a machine from one node to the next."""

import json

import pytest

from tests.support.faults import put_states, server, with_outages
from tests.support.nodes import put


def life(name, start, stop, firmware=None, provider=None, outages=(), **fields):
    info = {"machineID": "from-the-image", "systemUUID": firmware or ""}
    spec = {"providerID": provider} if provider else {}
    made = {"uid": f"{name}-{start}", "info": info, "spec": spec, **fields}
    return {at: with_outages(name, at, outages, **made) for at in range(start, stop)} | {stop: None}


def record(w):
    def on_gke(start, stop, instance):
        marks = {"container.googleapis.com/instance_id": instance}
        return life("gke", start, stop, "from-the-name", "gce://project/zone/gke", annotations=marks)

    left_behind = life("old-name", 0, 4, "AA-1", outages=[(0.5, 1.5), (2.5, 99)])
    put_states(
        w,
        "c",
        range(7),
        left_behind,
        life("new-name", 3, 9, "aa-1", outages=[(4.25, 4.5)]),
        *(life("reused", start, start + 2, f"bb-{start}") for start in (0, 3)),
        *(life(f"clone-{start}", start, stop, "cc") for start, stop in ((0, 3), (1, 4), (5, 9))),
        *(life(f"blank-{start}", start, start + 2, "00000000-0000-0000-0000-000000000000") for start in (0, 3)),
        *(life(f"instance-{start}", start, start + 2, provider="aws:///z/i-1") for start in (0, 3)),
        *(life(f"host-{start}", start, start + 2, "dd", f"aws:///z/i-1{start}") for start in (0, 3)),
        *(life(f"twin-{n}", 0, 9, provider="aws:///z/i-2") for n in (0, 1)),
        on_gke(0, 2, "1"),
        on_gke(3, 5, "2"),
        life("leaves", 0, 2, "ee"),
        life("copied", 0, 9, "ab"),
    )
    put_states(w, "other", range(7), life("arrives", 4, 9, "ee"), life("copied", 0, 9, "ab"))
    put(w, "plain", 0, [server("nameless")])


@pytest.fixture
def run(cli, recorded):
    return lambda *arguments: cli(*arguments, "--warehouse", recorded)


def test_nodes_are_joined_only_on_evidence_that_holds(ask):
    joined = """select machine, list(node_name order by first_seen_at), joined_by from node_machines
        group by machine_key, machine, joined_by having count(*) > 1 order by 1"""
    assert ask(joined) == [
        ("arrives", ["leaves", "arrives"], "system_uuid"),
        ("instance-3", ["instance-0", "instance-3"], "instance_id"),
        ("new-name", ["old-name", "new-name"], "system_uuid"),
    ]
    assert ask("select count(*) from node_machines") == ask("select count(*) from node_lifetimes")


def test_a_machine_keeps_its_faults_under_its_latest_name(run):
    listed = json.loads(run("report", "reliability", "--by", "machine", "-o", "json").stdout)
    assert (listed[0]["machine"], listed[0]["faults"]) == ("new-name", 3)
    assert [row["machine"] for row in listed].count("reused") == 2
    [finding] = json.loads(run("check", "repeat_offender", "-o", "json").stdout)
    assert (finding["subject"], finding["detail"]) == ("new-name", "3 faults in 30 days: not_ready")


def test_a_nodes_story_has_its_machines_other_lives_and_faults(run):
    [story] = json.loads(run("node", "new-name", "-o", "json").stdout)
    assert [life["node_name"] for life in story["other_lives"]] == ["old-name"]
    assert [(each["node_name"], each["hours"]) for each in story["faults"]] == [
        ("old-name", 1),
        ("old-name", 1),
        ("new-name", None),
    ]
    lives, faults = run("node", "new-name").stdout.partition("has also been:")[2].split("The machine's faults:")
    assert ("system_uuid" in lives, faults.count("old-name")) == (True, 2)
    assert "machine has" not in run("node", "nameless").stdout
