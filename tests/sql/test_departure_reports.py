"""`report departures`, `report interruptions`, and Events in `report events`."""

import json

import pytest

from tests.support.events import event
from tests.support.nodes import hour, load, node, put
from tests.support.views import VIRTUAL, labels, stamp


def spot(name, machine, **more):
    return node(name, labels=labels("web", "spot", machine, "z1"), **more)


def record(w):
    """Every cluster is observed hourly from 0 to 10. Only `told` has Events throughout."""
    reports = {
        4: [event("taken", "SpotInterrupted", 3.25), event("virtual", "RemovingNode", 3.5)],
        6: [event("brief", "Starting", 5.25), event("brief", "SpotInterrupted", 5.75, "Spot interruption warning")],
    }
    for at in range(11):
        leaving = [spot("taken", "risky"), spot("silent", "unclear"), node("virtual", labels=VIRTUAL)] * (at < 4)
        put(w, "told", at, [spot("a", "risky"), spot("b", "calm"), node("on-demand"), *leaving])
        put(w, "told", at, reports.get(at, []), kind="Event")
        put(w, "blind", at, [spot("a", "unwatched")])
        put(w, "lately", at, [spot("a", "diluted"), *[spot("b", "diluted", created=hour(-1))] * (at < 10)])
    put(w, "lately", 9, kind="Event")
    put(w, "lately", 10, [event("b", "SpotInterrupted", 9.5)], kind="Event")


@pytest.fixture
def report(cli, recorded):
    def rows(command, columns):
        result = cli("report", *command.split(), "-o", "json", "--warehouse", recorded)
        assert result.exit_code == 0, result.stderr
        return [tuple(row[column] for column in columns.split()) for row in json.loads(result.stdout)]

    return rows


def test_causes_by_pool_and_day(report):
    assert report("departures --cluster told", "day pool cause nodes from_events") == [
        ("2026-01-01", "unknown", "interrupted", 1, 1),
        ("2026-01-01", "web", "interrupted", 1, 0),
        ("2026-01-01", "web", "unknown", 1, 0),
    ]
    by_label = "departures --cluster told --label karpenter.sh/nodepool=web --by cluster"
    assert report(by_label, "cause nodes") == [("interrupted", 1), ("unknown", 1)]


def test_no_interruptions_is_zero_only_where_that_is_known(report):
    columns = "instance_type node_hours interruptions unexplained per_node_hour median_hours_to_interruption"
    assert report("interruptions", columns) == [
        ("calm", 10, 0, 0, 0, None),
        # Events cover the last two hours, in which its nodes ran for 3.5.
        ("diluted", 19.5, 1, 0, round(1 / 3.5, 6), 10.5),
        ("risky", 13.5, 1, 0, round(1 / 13.5, 6), 3.3),
        ("unclear", 3.5, None, 1, None, None),
        ("unknown", 0.5, 1, 0, None, 0.5),
        ("unwatched", 10, None, 0, None, None),
    ]


def test_reserved_capacity_is_not_in_the_spot_rate_and_a_scaling_group_explains_nothing(cli, warehouse):
    put(warehouse, "c", 0, [spot("a", "m5"), node("b", labels=labels("web", "reserved", "m5", "z1"))])
    put(warehouse, "c", 1, [])
    events = [event("a", "ASGLifecycle", 0.5), event("b", "CapacityReservationInstanceInterrupted", 0.5)]
    put(warehouse, "c", 1, events, kind="Event")
    load(warehouse)
    result = cli("report", "interruptions", "-o", "json")
    assert result.exit_code == 0, result.stderr
    [row] = json.loads(result.stdout)
    assert (row["interruptions"], row["unexplained"]) == (None, 1)


def test_a_node_that_only_events_show_counts_in_its_clusters_rate(report):
    found = report("interruptions --cluster told --by cluster", "node_hours interruptions from_events per_node_hour")
    assert found == [(27.5, 2, 1, round(2 / 27.5, 6))]
    assert report("interruptions --cluster blind", "interruptions from_events") == [(None, None)]


@pytest.mark.parametrize("name", ["departures", "interruptions"])
def test_a_cluster_without_events_is_named(cli, recorded, name):
    warnings = cli("report", name, "--warehouse", recorded).stderr.splitlines()
    named = {line.rpartition(": ")[2] for line in warnings if "Event not collected" in line}
    assert "blind" in named
    assert "told" not in named


def test_events_are_among_what_happened(report):
    assert report("events --cluster told --match spot", "observed_at node_name pool event field new_value") == [
        (stamp(3.25), "taken", "web", "reported", "SpotInterrupted", None),
        (stamp(5.75), "brief", "unknown", "reported", "SpotInterrupted", "Spot interruption warning"),
    ]
