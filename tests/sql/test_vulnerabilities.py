"""node_vulnerabilities, and the reports and the check over it."""

import json
import shutil
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest

import nodeledger
from nodeledger.advisories.severity import SEVERITIES
from nodeledger.config import CheckEntry, Config, PatchDeadlines
from nodeledger.times import now
from tests.support.advisories import CONTAINERD, advise, affected, osv
from tests.support.nodes import hour, load, node, put
from tests.support.views import ago, labels, stamp

SETTINGS = {"stale_after": "10000d"}
BOTTLEROCKET = {"osImage": "Bottlerocket OS 1.42.0", "kernelVersion": "6.1.141", "operatingSystem": "linux"}
RECORDS = [
    osv("GO-1", affected("k8s.io/kubernetes", fixed="1.30.5"), aliases=["CVE-1"], published=stamp(48)),
    osv("CVE-1", affected(fixed="1.30.5"), rated="high", published=stamp(24), summary="Volumes leak"),
    osv("OLD", affected(fixed="1.30.1"), rated="critical", published=stamp(-240)),
    osv("UNDATED", affected(CONTAINERD), published="0001-01-01T00:00:00Z", upstream=["CVE-9"]),
    osv("MINOR", affected(CONTAINERD, fixed="1.7.1"), rated="low", published=stamp(0)),
    osv("GO-2", affected(details={"imports": [{"goos": ["windows"]}]}), aliases=["GHSA-2"]),
    osv("GHSA-2", affected(), rated="critical"),
]
# Each node's patch release of the kubelet on each day, with - where it is not there.
DAYS = {"early": "05555", "quick": "01555", "back": "11515", "gone": "111--", "late": "---11", "skips": "1-115"}


def machine(name, version, pool="web", runtime="2.0.0"):
    info = {"kubeletVersion": version, "containerRuntimeVersion": f"containerd://{runtime}"}
    return node(name, labels=labels(pool), info=BOTTLEROCKET | info)


def record(w):
    for day in range(5):
        nodes = [machine(name, f"v1.30.{own[day]}", name) for name, own in DAYS.items() if own[day] != "-"]
        put(w, "own", 24 * day, nodes)
        put(w, "eks", 24 * day, [machine("e", f"v1.30.{1 if day < 3 else 5}-eks-1", runtime="1.7.0")])
    advise(w, *RECORDS)


def test_a_row_for_each_node_advisory_and_unbroken_period(ask):
    columns = "node_name, version, fixed_version, severity, started_at, ended_at, is_certain"
    assert ask(f"select {columns} from node_vulnerabilities where advisory = 'CVE-1' order by 1, started_at") == [
        ("back", "v1.30.1", "1.30.5", "high", 0, 48, True),
        ("back", "v1.30.1", "1.30.5", "high", 72, 96, True),
        ("e", "v1.30.1-eks-1", "1.30.5", "high", 0, 72, False),
        ("early", "v1.30.0", "1.30.5", "high", 0, 24, True),
        ("gone", "v1.30.1", "1.30.5", "high", 0, 72, True),
        ("late", "v1.30.1", "1.30.5", "high", 72, None, True),
        ("quick", "v1.30.1", "1.30.5", "high", 0, 48, True),
        ("skips", "v1.30.1", "1.30.5", "high", 0, 96, True),
    ]
    assert ask("select started_at, ended_at from node_vulnerabilities where advisory = 'MINOR'") == [(0, None)]
    assert ask(f"select [severity_rank(each) for each in {[*SEVERITIES, 'unknown']}]") == [([1, 2, 3, 4, 0],)]


COUNTS = "advisory nodes_now nodes_ever uncertain_now uncertain_ever"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("OLD", 0, 2, 0, 0), ("CVE-1", 1, 6, 0, 1), ("MINOR", 1, 1, 0, 0), ("UNDATED", 0, 0, 1, 1)]),
        ({"at": hour(48), "severity": "HIGH"}, [("CVE-1", 2, 5, 1, 1), ("UNDATED", 0, 0, 1, 1)]),
        ({"start": hour(80), "component": "kubelet"}, [("CVE-1", 1, 3, 0, 0)]),
        ({"match": "go-1", "label": "karpenter.sh/nodepool=back"}, [("CVE-1", 0, 1, 0, 0)]),
        ({"match": "cve-9"}, [("UNDATED", 0, 0, 1, 1)]),
        ({"match": "LEAK", "cluster": "eks"}, [("CVE-1", 0, 0, 0, 1)]),
    ],
)
def test_an_advisorys_nodes_now_and_ever(figures, options, expected):
    assert figures("vulnerabilities", COUNTS, **options) == expected


def test_by_day_it_is_a_burn_down(figures):
    found = figures("vulnerabilities", "nodes_now first_exposed_at fixed_version", by="day", match="CVE-1")
    assert found == [(count, hour(24 * day), "1.30.5") for day, count in enumerate([5, 4, 2, 3, 1])]


def test_the_report_the_list_and_the_fact_count_the_same_nodes(figures, ask):
    in_fact = dict(ask("select advisory, count(distinct node_uid) from node_vulnerabilities group by all order by all"))
    counted = figures("vulnerabilities", "advisory nodes_ever uncertain_ever")
    assert {name: sure + unsure for name, sure, unsure in counted} == in_fact
    periods = "select node_name, started_at, ended_at, reason from node_vulnerabilities where advisory = 'CVE-1'"
    listed = figures("exposure", "node_name started_at ended_at reason", advisory="go-1")
    hours = [(name, *(t and (t - hour(0)) / timedelta(hours=1) for t in times), why) for name, *times, why in listed]
    assert sorted(hours, key=str) == sorted(ask(f"{periods} order by all"), key=str)


TIMES = "advisory nodes open_nodes days_to_half days_to_95 days_to_all share_within_deadline was_observed"


def test_patch_time(figures):
    """After CVE-1 came out, its nodes took 1, 2, 2, 3 and 3 days, and one is left. `early` was fixed by then."""
    assert figures("patch-time", TIMES) == [
        ("OLD", 2, 0, 11, 11, 11, 1, False),
        ("CVE-1", 6, 1, 2, None, None, None, True),
        ("MINOR", 1, 1, None, None, None, None, True),
        ("UNDATED", 1, 1, None, None, None, None, None),
    ]
    strict = Config(patch_deadlines=PatchDeadlines(critical="10d", high="2d", unknown="1d"))
    shares = figures("patch-time", "advisory deadline_days share_within_deadline", config=strict, severity="high")
    assert shares == [("OLD", 10, 0), ("CVE-1", 2, 0.5), ("UNDATED", 1, None)]
    assert figures("patch-time", "cluster advisory days_to_all", by="cluster", start=hour(1)) == [
        ("eks", "CVE-1", 2),
        ("own", "CVE-1", None),
    ]


def test_replacing_a_node_by_another_exposed_one_is_no_patch(warehouse, figures):
    """Two nodes are replaced every day. One place gets the fix on the fourth day, and the other on the sixth."""
    for day in range(7):
        places = {"a": 1 if day < 4 else 5, "b": 1 if day < 6 else 5}
        put(warehouse, "c", 24 * day, [machine(f"{name}{day}", f"v1.30.{patch}") for name, patch in places.items()])
    advise(warehouse, osv("CVE-1", affected(fixed="1.30.5"), rated="high", published=stamp(0)))
    load(warehouse)
    columns = "nodes replaced_nodes days_to_half days_to_95 days_to_all share_within_deadline"
    times = partial(figures, "patch-time", columns, warehouse, config=Config(patch_deadlines=PatchDeadlines(high="3d")))
    assert times() == [(10, 8, 4, 6, 6, 0)]
    assert times(by="node_name")[0] == (1, 1, 1, 1, 1, 1)


def test_the_check_has_one_finding_for_each_advisory_and_cluster(recorded):
    def found(threshold):
        config = Config(checks=[CheckEntry("vulnerable", threshold=threshold)])
        result = nodeledger.check(recorded, "vulnerable", config=config, dry_run=True)
        return [(each.cluster, each.subject, each.detail) for each in result.findings]

    assert found(None) == [
        ("eks", "advisory=UNDATED", "unknown severity in the runtime of possibly 1 node, with no known fix"),
        ("own", "advisory=CVE-1", "high severity in the kubelet of 1 node, fixed in 1.30.5"),
    ]
    assert (len(found("low")), len(found("critical"))) == (3, 1)
    with pytest.raises(nodeledger.NodeledgerError, match="is not a severity"):
        found(7)


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (
            "vulnerabilities",
            1,
            "kernel not covered by any imported source, so not known to be clean: 6.1.141 on Bottle",
        ),
        ("vulnerabilities --at now --severity critical --cluster own", 0, "runtime not covered"),
        ("vulnerabilities --component kernel", 3, "own (nodes that no imported source covers)"),
        ("vulnerabilities --component os", 2, 'no component "os"'),
        ("vulnerabilities --severity bad", 2, "is not a severity"),
        ("exposure --advisory OLD --at now", 0, ""),
        ("exposure --advisory MINOR --cluster own", 3, "runtime not covered"),
        ("exposure --advisory CVE-9", 1, "has 1 row"),
        ("exposure --advisory CVE-404", 1, 'No advisory "CVE-404"'),
        ("exposure --advisory OLD --component kernel", 2, "Leave out --component"),
    ],
)
def test_what_is_not_covered_is_never_shown_as_clean(cli, recorded, command, status, message):
    result = cli("report", *command.split(), "--fail-if-rows", "--warehouse", recorded)
    assert (result.exit_code, message in result.stderr) == (status, True), result.stderr


def test_no_advisories_or_old_ones_pass_no_gate(cli, warehouse, monkeypatch):
    def statuses():
        gate = cli("report", "vulnerabilities", "--fail-if-rows")
        checked = nodeledger.check(warehouse, dry_run=True).verdicts
        return gate.exit_code, next(each.status for each in checked if each.check.name == "vulnerable"), gate.stderr

    put(warehouse, "c", ago(0), [machine("a", "v1.30.5")])
    load(warehouse, Config(duckdb="none"))
    *found, said = statuses()
    assert (found, "no advisories were imported" in said) == ([3, 0], True)
    with monkeypatch.context() as patch:
        patch.setattr("nodeledger.jobs.advisories.now", lambda: now() - timedelta(days=8))
        advise(warehouse, RECORDS[1])
    *found, said = statuses()
    assert (found, "over a week old for the kubelet" in said) == ([3, 3], True)
    Path("other.json").write_text(json.dumps(RECORDS[4]))
    cli("import-advisories", "other.json")
    assert statuses()[:2] == (3, 3)
    cli("import-advisories", shutil.copy("osv.json", "again.json"))
    assert statuses()[:2] == (0, 0)
