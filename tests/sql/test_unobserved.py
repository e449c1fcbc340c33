"""What was not observed is never an all clear, and never a 0."""

import warnings

import pytest

import nodeledger
from nodeledger.analytics.answers import run_report
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.selection import Selection
from nodeledger.analytics.sparklines import trends
from nodeledger.analytics.unobserved import doubts
from nodeledger.errors import IncompleteAnswerWarning, UsageError
from nodeledger.times import now
from tests.support.nodes import hour, load, node, put
from tests.support.views import VIRTUAL, ago, fail, labels, retire, runtime_class, stamp

SETTINGS = {"stale_after": "3h"}


def record(w):
    for at in (0, 1, 2, 50, 51, 53):
        put(w, "gappy", at, [node("a"), *([node("b", created=hour(at))] if at in (1, 51) else [])])
    fail(w, "gappy", 52)
    fail(w, "unseen", 0)
    put(w, "gone", 0, [node("a")])
    retire(w, "gone", 1)
    old = node("a", created=ago(3), info={"kubeletVersion": "v1.25.1"})
    for at in (ago(2), ago(1)):
        put(w, "fresh", at, [old], server_version="v1.25.1")
    bare = node("bare", labels=labels("bare"), info={"kubeletVersion": "", "bootID": ""}, capacity={})
    for at in (0, 1):
        put(w, "bare", at, [bare, node("v", labels=VIRTUAL | labels("bare"))], server_version="v1.33.0")
    for at in range(12):
        put(w, "classy", at, [node("a")])
        if at in (2, 3, 4, 5, 6):
            put(w, "classy", at + 0.001, kind="RuntimeClass")


@pytest.fixture
def run(cli, recorded):
    return lambda command: cli(*command.split(), "--warehouse", recorded)


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("attention --cluster fresh", 0, ""),
        ("attention --cluster fresh --cluster gone", 0, ""),
        ("attention --cluster fresh --cluster unseen", 3, "not enough data for unseen (never observed)."),
        ("attention --cluster fresh --cluster gappy", 3, "not enough data for gappy (stale)."),
        ("inventory --cluster fresh --cluster unseen", 1, "has 1 row"),
        ("inventory --cluster fresh --at 2026-01-01", 3, "fresh (not observed then)"),
        ("events --cluster fresh --from 3d --to 2d", 3, "fresh (not observed then)"),
        ("incidents --cluster fresh", 0, "(before the record): fresh"),
        ("runtime-classes --cluster fresh", 3, "fresh (RuntimeClass not collected)"),
        ("drift --cluster fresh", 3, "or KubeformNodePool or MachineDeployment not collected)"),
        ("images --cluster fresh", 3, "fresh (no node lists its images)"),
    ],
)
def test_a_check_passes_only_if_every_cluster_can_be_told(run, command, status, message):
    result = run(f"report {command} --fail-if-rows")
    assert result.exit_code == status
    assert message in result.stderr


@pytest.mark.parametrize("command", ["diff", "report events", "report node-hours"])
def test_each_part_of_a_range_that_was_not_observed_is_named(run, command):
    def said(start, stop, cluster="gappy"):
        lines = run(f"{command} --cluster {cluster} --from {stamp(start)} --to {stamp(stop)}").stderr.splitlines()
        return [line.removeprefix("warning: not observed ") for line in lines if "not observed" in line]

    parts = [(-5, 0, "before the record"), (2, 50, "a gap"), (52, 53, "a gap"), (53, 60, "after the record")]
    assert said(-5, 60) == [", ".join(f"from {stamp(a)} to {stamp(b)} ({why})" for a, b, why in parts) + ": gappy"]
    assert said(10, 20) == [f"from {stamp(10)} to {stamp(20)} (a gap): gappy"]
    assert said(0, 2) == said(50, 51.5) == []
    assert said(0, 5, "gone") == [f"from {stamp(1)} to {stamp(5)} (retired): gone"]


def test_a_kind_that_was_collected_for_part_of_the_time(recorded):
    with Reader(recorded) as reader:
        selection = Selection(reader, ["classy"])
        whole, inside = (doubts(selection, hour(a), hour(b), [["RuntimeClass"]]) for a, b in ((0, 11), (3, 6)))
        latest = doubts(selection, needs=[["RuntimeClass"]])
    times = f"from {stamp(0)} to 2026-01-01T02:00:03Z, from {stamp(10)} to {stamp(11)}"
    assert whole.warnings[1:] == [f"RuntimeClass not collected {times}: classy"]
    assert inside.warnings[1:] == []
    assert latest.warnings[1:] == [f"RuntimeClass not collected at {stamp(11)}: classy"]


@pytest.mark.parametrize(
    ("name", "options", "columns", "expected"),
    [
        ("clusters", {"cluster": "unseen"}, "nodes ready_nodes virtual_nodes", [None, None, None]),
        ("inventory", {"cluster": "bare"}, "nodes cpu_capacity memory_gib", [1, None, None]),
        ("fleet", {"cluster": "bare", "from": hour(1), "to": hour(1)}, "cpu_capacity memory_gib", [None, None]),
        ("node-hours", {"cluster": "bare"}, "hours cpu_hours memory_gib_hours", [1, None, None]),
        ("upgrades", {"cluster": "bare"}, "status on_target share_on_target", ["unknown", None, None]),
        ("upgrades", {"cluster": "fresh"}, "status skew_status is_end_of_life", ["end_of_life", "ok", True]),
    ],
)
def test_what_is_missing_is_not_zero_or_ok(recorded, name, options, columns, expected):
    with Reader(recorded) as reader:
        [row] = run_report(reader, name, options).records()
    assert [row[column] for column in columns.split()] == expected


def test_reboots_are_unknown_without_a_boot_id(ask):
    assert ask("select reboots from node_lifetimes where cluster = 'bare' order by node_name") == [(None,), (0,)]


def test_a_day_in_a_gap_is_not_drawn_as_no_churn(recorded):
    with Reader(recorded) as reader:
        answer = run_report(reader, "churn", {"cluster": "gappy"})
    [line] = trends(answer.records(), [], ["added"], answer.query.step, 0, answer.was_observed)
    assert line[1][1] == " "


def test_python_gives_the_commands_rows_and_warnings(run, recorded):
    times = {"start": hour(0), "stop": stamp(51), "cluster": ["gappy"]}
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always", IncompleteAnswerWarning)
        found = nodeledger.diff(warehouse=recorded, **times), nodeledger.report("node-hours", recorded, **times)
    for command, relation in zip(("diff", "report node-hours"), found, strict=True):
        result = run(f"{command} --cluster gappy --from {stamp(0)} --to {stamp(51)} -o csv")
        assert result.stdout.splitlines()[0].split(",") == relation.columns
        assert len(result.stdout.splitlines()) - 1 == len(relation.fetchall()) == 1
        assert all(f"warning: {warning.message}\n" in result.stderr for warning in issued)
    assert len(issued) == 4
    assert found[0].select("name, event").fetchall() == [("b", "added")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"form": "1d"}, 'Did you mean "from"'),
        ({"below": 5.10}, "--below: 5.1 is not text"),
        ({"from": ["1d", "2d"]}, "takes one value"),
        ({"at": "1d", "from": "2d"}, "not both"),
        ({"component": "kernal"}, 'Known: "kernel", "kubelet", "node_image", "os", "runtime".'),
    ],
)
def test_wrong_options(recorded, options, message):
    with pytest.raises(UsageError, match=message):
        nodeledger.report("software", recorded, **options)


@pytest.mark.parametrize(
    ("resource", "report", "options", "reason"),
    [
        ("nodes", "inventory", "--cluster gappy", "stale, last observed at"),
        ("nodes", "inventory", f"--cluster gappy --at {stamp(10)}", "(a gap): gappy"),
        ("nodes", "inventory", "--cluster gone", "retired, so the latest state is empty: gone"),
        ("nodes", "inventory", f"--cluster gone --at {stamp(10)}", "(retired): gone"),
        ("nodes", "inventory", "--cluster fresh", ""),
        ("runtimeclasses", "runtime-classes", "--cluster classy", "RuntimeClass not collected"),
    ],
)
def test_get_warns_as_a_report_does(run, resource, report, options, reason):
    got = run(f"get {resource} {options}")
    assert (got.exit_code, reason in got.stderr, "warning" in got.stdout) == (0, True, False)
    assert got.stderr.splitlines() == [x for x in run(f"report {report} {options}").stderr.splitlines() if "warn" in x]


def test_get_reads_a_cluster_whose_nodes_were_never_listed(cli, warehouse):
    put(warehouse, "c", 0, [runtime_class("gvisor")], kind="RuntimeClass")
    load(warehouse)
    result = cli("get", "runtimeclasses")
    assert (result.exit_code, "gvisor" in result.stdout, result.stderr) == (0, True, "")


def test_kubeforms_later_pools_alone_are_enough_to_tell_drift(warehouse, cli):
    at = now()
    put(warehouse, "c", at, [node("a")])
    put(warehouse, "c", at, kind="KubeformNodePool")
    load(warehouse)
    assert cli("report", "drift", "--fail-if-rows", "--warehouse", warehouse).exit_code == 0
