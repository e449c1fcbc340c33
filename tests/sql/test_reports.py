"""Each report's rows, and the options that they share."""

import json
from pathlib import Path

import pytest

from nodeledger.analytics.reports import reports
from nodeledger.config import Cluster
from tests.support.advisories import advise, affected, osv
from tests.support.nodes import hour, load, node, put
from tests.support.views import VIRTUAL, ago, condition, fail, gke_pool, gpus, labels, runtime_class, stamp, taints

ODD = "it's [a] $by -- *"
SETTINGS = {
    "clusters": {
        "eu": Cluster(tags={"team": "shop", "env": "prod", "pool": "tagged"}),
        "us": Cluster(tags={"team": "shop", "env": "test", 'cost "centre"': "7"}),
    }
}


def record(w):
    def web(name, at, **more):
        ready = (
            condition("Ready", "False", 23, "Outage") if at == 24 else condition("Ready", "True", 0 if at < 24 else 25)
        )
        return node(name, labels=labels("web", "spot", zone="z1"), conditions=[ready], **more)

    held = [{"names": ["app:1.9", "app@sha256:aa", "mirror.example/app:1.9"]}, {"names": ["app@sha256:bb"]}]
    for at in (0, 24, 48):
        nodes = [
            web("a", at, info={"kernelVersion": "5.4.0"}, images=held, annotations={"lease": str(at)}),
            web("b", at, info={"kernelVersion": "5.15.0"}, images=[{"names": ["app:1.10"]}]),
            node("v", labels=VIRTUAL, info={"kernelVersion": "6.1"}),
        ]
        put(w, "eu", at, nodes, server_version="v1.34.0")
    fail(w, "eu", 30)
    put(w, "eu", 48, [runtime_class("kata", selector={"kata": "yes"})], kind="RuntimeClass")
    put(w, "eu", 48, [gke_pool("web", "eu", nodeCount=3), gke_pool("web", "nowhere")], kind="ContainerNodePool")
    notice = taints("aws-node-termination-handler/spot-itn:NoSchedule")
    sick = node("g", created=hour(40), labels=labels("train"), info={"kernelVersion": "6.1"}, **gpus(4, 3))
    put(w, "us", 0, [node("s", labels=labels("web"), spec=notice)])
    put(w, "us", 48, [sick])
    put(w, ODD, 48, [])
    advise(w, osv("CVE-1", affected(fixed="1.33.4"), published=stamp(0)))


@pytest.fixture
def run(cli, recorded):
    return lambda *arguments: cli("report", *arguments, "--warehouse", recorded)


@pytest.fixture
def report(run):
    def rows(command, columns, *more):
        result = run(*command.split(), *more, "-o", "json")
        assert result.exit_code == 0, result.stderr
        return [tuple(row[column] for column in columns.split()) for row in json.loads(result.stdout)]

    return rows


ANSWERS = [
    ("attention", "cluster node_name finding", [("us", "g", "gpus_not_allocatable")]),
    ("attention --match READY", "cluster", []),
    ("bill", "part", []),
    ("savings", "cost", []),
    ("commitments --cluster eu", "nodes_100", []),  # Its machines are all spot.
    ("commitments --cluster us", "commitment_id nodes_100", [(None, None)]),
    ("churn", "day added removed interrupted", [("2026-01-02", 1, 0, 0), ("2026-01-03", 0, 1, 1)]),
    ("clusters", "cluster nodes virtual_nodes error", [("eu", 2, 1, None), (ODD, 0, 0, None), ("us", 1, 0, None)]),
    ("departures", "day cluster cause nodes", [("2026-01-03", "us", "interrupted", 1)]),
    ("interruptions --by cluster", "cluster interruptions per_node_hour", [("eu", None, None), ("us", 1, None)]),
    ("drift --cluster eu", "cluster field observed", [("eu", "node_count", "2"), ("nowhere", "cluster", "absent")]),
    ("events --cluster us", "node_name event", [("g", "added"), ("s", "removed")]),
    ("events --match ready --to 2026-01-02", "node_name new_value", [("a", "False"), ("b", "False")]),
    ("exposure --component kernel --affected <5.15", "node_name ongoing", [("a", True), ("s", False)]),
    (
        "fleet",
        "ts nodes ready_nodes gpus clusters",
        [(stamp(0), 3, 3, 0, 2), (stamp(24), 3, 1, 0, 2), (stamp(48), 3, 3, 4, 3)],
    ),
    (
        "fleet --cluster us --by kubelet_minor --from 2026-01-02 --to 2026-01-03 --step 12h",
        "ts kubelet_minor is_stale",
        [(stamp(24), "1.33", False), (stamp(36), "1.33", True), (stamp(48), "1.33", False)],
    ),
    ("gaps --to 2026-01-02T12:00Z", "cluster state hours", [("us", "silent", 48), ("eu", "failing", 18)]),
    ("gpus", "node_name physical allocatable", [("g", 4, 3)]),
    (
        "images",
        "repository version nodes",
        [
            ("docker.io/library/app", "1.9", 1),
            ("docker.io/library/app", "1.10", 1),
            ("docker.io/library/app", "sha256:bb", 1),
            ("mirror.example/app", "1.9", 1),
        ],
    ),
    ("images --match MIRROR", "repository", [("docker.io/library/app",), ("mirror.example/app",)]),
    ("images --below 1.10", "version", [("1.9",), ("sha256:bb",), ("1.9",)]),
    (
        "incidents --cluster eu",
        "started_at hours zones reasons node_names",
        [(stamp(23), 2, "z1", "Outage", ["a", "b"])],
    ),
    ("reliability --cluster eu", "faults down_hours", [(2, 4)]),
    ("suspects", "attribute", []),
    ("startup --by cluster", "cluster nodes never_usable", [("eu", 2, 0), ("us", 2, 1)]),
    ("gpu-hours", "pool total starting", [("train", 32, 1)]),
    (
        "inventory --by capacity_type",
        "capacity_type nodes virtual_nodes cpu_capacity",
        [("spot", 2, 0, 8), ("unknown", 1, 1, 4)],
    ),
    ("inventory --at 2026-01-02", "cluster ready_nodes gpus", [("eu", 0, 0), ("us", 1, 0)]),
    ("lifetimes --by removal_hint", "removal_hint removed median_hours", [("interruption", 1, 24)]),
    # a and b for 48 hours each, g for 8, and s for between 0 and 48.
    (
        "node-hours --by team",
        "tag_team hours_min hours hours_max gpu_hours virtual_hours",
        [("shop", 104, 128, 152, 32, 48)],
    ),
    (
        "node_hours --by env,day --to 2026-01-01T06:00Z",
        "tag_env day hours",
        [("prod", "2026-01-01", 12), ("test", "2026-01-01", 3)],
    ),
    ("noise", "table_name key versions", [("conditions", "Ready", 4), ("annotations", "lease", 2)]),
    ("cost --cluster eu", "pool cost unpriced_hours", [("unknown", None, 48), ("web", None, 96)]),
    ("impact --cluster eu", "event workload nodes", [("incident", None, 2)]),
    ("utilisation --cluster eu", "pool cpu_percent", [("web", None)]),
    ("pools --cluster us", "pool nodes", [("train", 1), ("web", 0)]),
    ("runtime-classes", "cluster runtime_class", [("eu", "kata")]),
    ("software --component kernel --below 5.15", "version cluster nodes", [("5.4.0", "eu", 1), ("unknown", "us", 0)]),
    ("upgrades", "cluster pool on_target skew_status", [("eu", "web", 0, "ok"), ("us", "train", 1, "unknown")]),
    ("upgrades --below 1.33", "cluster", []),
    ("vulnerabilities", "advisory nodes_now nodes_ever", [("CVE-1", 4, 5)]),
    ("patch-time --cluster us", "advisory nodes days_to_half", [("CVE-1", 2, 2)]),
]


@pytest.mark.parametrize(("command", "columns", "expected"), ANSWERS, ids=[case[0] for case in ANSWERS])
def test_answers(report, command, columns, expected):
    assert report(command, columns) == expected


def test_every_report_is_listed_tested_and_documented(cli):
    listed = json.loads(cli("report", "-o", "json").stdout)
    assert {row["report"] for row in listed} == {case[0].split()[0].replace("_", "-") for case in ANSWERS}
    page = (Path(__file__).parents[2] / "docs" / "reports.md").read_text(encoding="utf-8")
    assert [row for row in listed if f"| `{row['report']}` | {row['question']} |" not in page] == []


@pytest.mark.parametrize("name", reports())
@pytest.mark.slow
def test_a_report_groups_by_a_tag_and_its_sql_gives_the_same_rows(run, cli, recorded, name):
    flags = [name, "--by", "team", *(word for column in reports()[name].columns for word in ("--by", column))]
    flags += [f"--{option}={value}" for option, value in reports()[name].example.items()]
    shown = run(*flags, "--show-sql").stdout
    results = run(*flags, "-o", "json"), cli("sql", shown, "-o", "json", "--warehouse", recorded)
    ours, theirs = ([row | {"age": 0, "hours": 0} for row in json.loads(result.stdout)] for result in results)
    assert ours == theirs
    # Two nodes prove nothing, and there is no bill.
    assert "shop" in {row["tag_team"] for row in ours} or name in ("suspects", "bill", "savings")


@pytest.mark.parametrize(
    ("flags", "clusters"),
    [
        (["--cluster", "?u"], ["eu"]),
        (["--cluster", ODD, "--cluster", "us"], [ODD, "us"]),
        (["--tag", "team=shop", "--tag", "env=test"], ["us"]),
        (["--tag", "env=prod", "--tag", "env=test"], ["eu", "us"]),
        (["--tag", "team=unknown"], [ODD]),
    ],
)
def test_filters(report, flags, clusters):
    assert report("clusters", "cluster", *flags) == [(name,) for name in clusters]


def test_any_tag_can_be_grouped_by(report):
    assert report("inventory", "tag_cost__centre_ nodes", "--by", 'cost "centre"') == [("7", 1), ("unknown", 2)]
    assert report("inventory --cluster eu --by tag_pool,pool", "tag_pool pool") == [
        ("tagged", "unknown"),
        ("tagged", "web"),
    ]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("upgrade", 2, 'Did you mean "upgrades"?'),
        ("pool_drift", 2, 'sql "from pool_drift". For a report: Did you mean "drift"'),
        ("--fail-if-rows", 2, "Name a report"),
        ("pools --cluster euu", 1, 'Did you mean "eu"?'),
        ("pools --tag team=shp", 1, 'Did you mean "team=shop"'),
        ("pools --tag team", 2, "KEY=VALUE"),
        ("pools --cluster eu --tag env=test", 1, "No cluster matches all of"),
        ("pools --by teem", 2, 'Did you mean "team"?'),
        ("pools --at 1d", 2, "These take --at: exposure, images, "),
        ("churn --from yesterday", 2, "is not a time. Write it like"),
        ("churn --from 1d --to 2d", 2, "is after --to"),
        ("fleet --step 0s", 2, "--step must be longer than 0s"),
        ("fleet --step 1s --from 30d", 2, "longer --step"),
        ("fleet --step 1s", 2, "longer --step"),
        ("software --below old", 2, "takes a version"),
        ("inventory --at 2020-01-01", 0, "The nearest observation is at 2026-01-01T00:00:00Z"),
        ("churn --to 0001-01-01", 0, "The nearest observation"),
        ("attention --fail-if-rows", 1, "has 1 row"),
        ("attention --fail-if-rows --cluster eu", 3, "stale, last observed at 2026-01-03T00:00Z: eu\n"),
    ],
)
def test_messages(run, command, status, message):
    result = run(*command.split())
    assert result.exit_code == status
    assert message in result.stderr


def test_a_trend_is_drawn_in_a_table_only(run):
    assert run("churn").stdout.splitlines()[-2:] == ["added    █▁       0    1", "removed  ▁█       0    1"]
    assert "█" not in run("churn", "-o", "csv").stdout


def test_a_fresh_fleet_has_a_trend_at_once_and_a_cleared_version_passes_the_check(cli, warehouse):
    put(warehouse, "c", ago(2), [node("a", info={"kernelVersion": "5.4"})])
    put(warehouse, "c", ago(1), [node("a", info={"kernelVersion": "6.1"})])
    load(warehouse)
    trend = cli("report", "fleet", "-o", "json")
    assert ([row["nodes"] for row in json.loads(trend.stdout)], "warning" in trend.stderr) == ([1], False)
    check = ["report", "software", "--component", "kernel", "--below", "5.15", "--fail-if-rows"]
    assert (cli(*check).exit_code, cli(*check, "--from", "1d").exit_code) == (0, 1)
    assert cli("prune", "--before", "90m").exit_code == 0
    assert "the history was pruned before" in cli("report", "events").stderr


def test_a_version_that_is_unknown_passes_no_gate(cli, warehouse):
    known = node("known", info={"kernelVersion": "6.1.0"})
    put(warehouse, "c", ago(1), [known, node("bare", info={"kubeletVersion": ""})], server_version="v1.33.3")
    load(warehouse)

    def gate(command, column):
        result = cli("report", *command.split(), "--fail-if-rows", "-o", "json")
        return result.exit_code, [row[column] for row in json.loads(result.stdout)]

    assert gate("upgrades --below 1.30", "skew_status") == (1, ["unknown"])
    assert gate("software --component kernel --match 4.19 --below 4.19.200", "version") == (1, ["unknown"])
    assert gate("software --component kernel --match 4.19", "version") == (1, ["unknown"])
    assert "kernel" in gate("software --match 4.19 --below 4.19.200", "component")[1]
    assert gate("software --match 6.1", "version") == (1, ["6.1.0"])
