"""node_lifetimes, and what is counted from it: node_hours_daily and churn_daily."""

from datetime import date

from tests.support.nodes import hour, node, put
from tests.support.views import VIRTUAL, fail, gpus, labels, retire, taints

NOTICE = "aws-node-termination-handler/spot-itn:NoSchedule"
JAN_1, JAN_2 = date(2026, 1, 1), date(2026, 1, 2)


def record(w):
    def old(boot):
        return node("old", created=hour(-100), labels=labels("base"), info={"bootID": boot})

    def gpu(**more):
        return node("gpu", created=hour(19), labels=labels("train", "spot", "p4", "z1"), **more)

    first, second = (node("twin", uid=uid, created=hour(at)) for uid, at in (("first", 17), ("second", 25)))
    virtual = node("virtual", created=hour(21), labels=VIRTUAL, **gpus(9))
    put(w, "c", 18, [old("1"), first])
    put(w, "c", 20, [old("2"), first, gpu()])  # The device plugin has not registered yet.
    put(w, "c", 22, [old("2"), first, gpu(**gpus(8), spec=taints(NOTICE)), virtual])
    fail(w, "c", 24)
    put(w, "c", 26, [old("3"), second])
    put(w, "c", 28, [old("3"), second])
    fail(w, "c", 40)

    put(w, "retired", 0, [node("a")])
    put(w, "retired", 2, [node("a")])
    retire(w, "retired", 10)
    put(w, "rebuilt", 0, [node("a")], cluster_uid="A")
    put(w, "rebuilt", 2, [node("b", created=hour(1))], cluster_uid="B")
    for at in (0, 1, 2, 3, 4, 5):
        put(w, "away", at, [] if at in (2, 3) else [node("a")])
    put(w, "empty", 0, [])


def test_when_each_node_came_and_went(ask):
    columns = "node_uid, started_at, first_seen_at, last_seen_at, gone_at, preexisting, lifetime_hours, reboots"
    assert ask(f"select {columns} from node_lifetimes where cluster = 'c' order by 1") == [
        ("first", 18, 18, 22, 26, True, 7, 0),
        ("second", 25, 26, 28, None, False, None, 0),
        ("uid-gpu", 19, 20, 22, 26, False, 5, 0),
        ("uid-old", 18, 18, 28, None, True, None, 2),
        ("uid-virtual", 21, 22, 22, 26, False, 3, 0),
    ]


def test_what_a_node_was_when_last_seen(ask):
    columns = "pool, instance_type, capacity_type, gpu_count, last_taints, removal_hint"
    assert ask(f"select {columns} from node_lifetimes where node_name in ('gpu', 'old') order by node_name") == [
        ("train", "p4", "spot", 8, [NOTICE], "interruption"),
        ("base", "unknown", "unknown", 0, [], None),
    ]


def test_a_retired_or_rebuilt_cluster_is_not_churn(ask):
    where = "where cluster in ('retired', 'rebuilt', 'empty')"
    assert ask(
        f"select cluster, node_name, preexisting, ended_by, lifetime_hours from node_lifetimes {where} order by all"
    ) == [
        ("rebuilt", "a", True, "rebuilt", None),
        ("rebuilt", "b", True, None, None),
        ("retired", "a", True, "retired", None),
    ]
    assert ask(f"from churn_daily {where}") == []


def test_hours_are_a_range_split_at_utc_midnight_that_stops_at_the_last_observation(ask):
    columns = "node_uid, day, hours_min, hours_max, hours, cpu_hours, gpu_hours"
    assert ask(f"select {columns} from node_hours_daily where cluster = 'c' order by all") == [
        ("first", JAN_1, 4, 6, 5, 20, 0),
        ("first", JAN_2, 0, 2, 1, 4, 0),
        ("second", JAN_2, 3, 3, 3, 12, 0),
        ("uid-gpu", JAN_1, 3, 5, 4, 16, 8),
        ("uid-gpu", JAN_2, 0, 2, 1, 4, 8),
        ("uid-old", JAN_1, 6, 6, 6, 24, 0),
        ("uid-old", JAN_2, 4, 4, 4, 16, 0),
        ("uid-virtual", JAN_1, 1, 3, 2, 0, 0),
        ("uid-virtual", JAN_2, 0, 2, 1, 0, 0),
    ]


def test_hours_in_a_range_are_clipped_to_it(ask):
    query = "select day, hours_min, hours_max from node_hours_between('2026-01-01 21:00', '2026-01-02 00:30')"
    assert ask(f"{query} where node_name = 'gpu' order by 1") == [(JAN_1, 1, 3), (JAN_2, 0, 0.5)]


def test_no_hours_run_up_to_a_retirement_and_they_go_on_while_a_node_is_away(ask):
    query = "select cluster, hours_min, hours_max from node_hours_daily where cluster in ('away', 'retired') order by 1"
    assert ask(query) == [("away", 5, 5), ("retired", 2, 2)]
    assert ask("select was_absent, gone_at from node_lifetimes where cluster = 'away'") == [(True, None)]


def test_churn_counts_a_birth_by_creation_and_virtual_nodes_apart(ask):
    columns = (
        "day, pool, capacity_type, added, removed, median_lifetime_hours, interrupted, virtual_added, virtual_removed"
    )
    assert ask(f"select {columns} from churn_daily where cluster = 'c' order by all") == [
        (JAN_1, "train", "spot", 1, 0, None, 0, 0, 0),
        (JAN_1, "unknown", "unknown", 0, 0, None, 0, 1, 0),
        (JAN_2, "train", "spot", 0, 1, 5, 1, 0, 0),
        (JAN_2, "unknown", "unknown", 1, 1, 7, 0, 0, 1),
    ]
