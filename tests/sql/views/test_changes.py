"""node_events, condition_episodes and history_noise."""

from nodeledger.config import Config
from tests.support.nodes import hour, load, node, put, rows
from tests.support.views import answers, condition, fail, gpus, retire, stamp, taints


def record(w):
    calm = [condition("Ready", "True"), condition("DiskPressure", "False")]
    troubled = [condition("Ready", "False", 1), condition("DiskPressure", "True", 1)]
    patched = {"bootID": "boot-2", "kubeletVersion": "v1.34.0", "kernelVersion": "6.1"}
    drained = {"unschedulable": True, **taints("drain=now:NoExecute")}
    put(w, "c", 0, [node("a", conditions=calm, labels={"rack": "1"}, **gpus(2)), node("twin", uid="first")])
    put(
        w,
        "c",
        1,
        [node("a", conditions=troubled, labels={"rack": "1"}, spec=drained, **gpus(2)), node("twin", uid="first")],
    )
    fail(w, "c", 2)
    reused = node("twin", uid="second", spec=taints("born:NoSchedule"), conditions=troubled, labels={"x": "y"})
    put(w, "c", 3, [node("a", conditions=troubled, labels={"row": "2"}, info=patched, **gpus(2, 1)), reused])
    put(w, "c", 4, [node("a", conditions=troubled, labels={"row": "2"}, info=patched, **gpus(2, 1))])

    put(w, "retired", 0, [node("a", ready="False")])
    retire(w, "retired", 1)

    steps = [
        ("True", 0, None),
        ("False", 0.5, "PLEG"),
        ("Unknown", 1.5, "Silent"),
        ("True", 2.5, None),
        ("True", 3.7, None),  # It fell and rose between two snapshots.
        ("False", 4.5, "PLEG"),
        ("False", 5.8, "PLEG"),  # It rose and fell between two snapshots.
        ("False", 5.8, "PLEG"),
    ]
    for at, (status, since, reason) in enumerate(steps):
        others = [condition("MemoryPressure", "False", since), condition("SysctlChanged", "True")]
        put(w, "flaps", at, [node("a", conditions=[condition("Ready", status, since, reason), *others])])

    for at in range(4):
        noisy = [node(name, annotations={"lease[0]": str(at), "owner": "x"}) for name in "ab"]
        put(w, "noisy", at, [*noisy, node(f"new-{at}", annotations={"owner": "x"})])


def test_every_kind_of_change(ask):
    query = """
        select observed_at, event, field, old_value, new_value
        from node_events where cluster = 'c' and node_name = 'a'
    """
    assert ask(f"{query} order by all") == [
        (0, "first_seen", None, None, None),
        (1, "condition_changed", "DiskPressure", "False", "True"),
        (1, "cordoned", "unschedulable", "false", "true"),
        (1, "ready_changed", "ready_status", "True", "False"),
        (1, "tainted", "drain", None, "drain=now:NoExecute"),
        (3, "kubelet_changed", "kubelet_version", "v1.33.3", "v1.34.0"),
        (3, "label_changed", "rack", "1", None),
        (3, "label_changed", "row", None, "2"),
        (3, "os_changed", "kernel_version", None, "6.1"),
        (3, "rebooted", "boot_id", "boot-1", "boot-2"),
        (3, "resource_changed", "allocatable.nvidia.com/gpu", "2", "1"),
        (3, "uncordoned", "unschedulable", "true", "false"),
        (3, "untainted", "drain", "drain=now:NoExecute", None),
    ]


def test_a_birth_or_a_death_is_one_event_and_a_reused_name_is_two_nodes(ask):
    assert ask("select observed_at, node_uid, event from node_events where node_name = 'twin' order by all") == [
        (0, "first", "first_seen"),
        (3, "first", "removed"),
        (3, "second", "added"),
        (4, "second", "removed"),
    ]


def test_a_retirement_removes_no_node(ask):
    assert ask("select event, new_value from node_events where cluster = 'retired' order by observed_at") == [
        ("first_seen", None),
        ("record_ended", "retired"),
    ]


def test_a_range_has_the_same_events_as_the_view(ask):
    inside = ask("from node_events where observed_at between '2026-01-01 01:00Z' and '2026-01-01 03:00Z' order by all")
    assert len(inside) > 12
    assert ask("from node_events_between('2026-01-01 01:00', '2026-01-01 03:00') order by all") == inside


def test_episodes_are_unbroken_and_show_flaps_that_no_snapshot_saw(ask):
    columns = "type, started_at, ended_at, ongoing, hours, transition_at, was_seen, is_flap, reasons"
    assert ask(f"select {columns} from condition_episodes where cluster = 'flaps' order by started_at") == [
        ("Ready", 1, 3, False, 2, 0.5, True, False, ["PLEG", "Silent"]),
        ("Ready", 4, 4, False, None, 3.7, False, True, []),
        ("Ready", 5, 6, False, 1, 4.5, True, False, ["PLEG"]),
        ("Ready", 6, None, True, 1, 5.8, True, True, ["PLEG"]),
    ]


def test_an_episode_that_touches_a_range_is_shown_whole(ask):
    query = "select started_at, ended_at from condition_episodes_between('2026-01-01 02:10', '2026-01-01 02:20')"
    assert ask(f"{query} where cluster = 'flaps'") == [(1, 3)]


def test_noise_leaves_out_what_a_node_is_born_with(ask):
    assert ask("select key, versions, nodes, config_line from history_noise where table_name = 'annotations'") == [
        ("lease[0]", 6, 2, 'ignore_annotations = ["lease[[]0]"]')
    ]


def test_the_config_line_stops_the_noise(warehouse):
    for at in range(3):
        put(warehouse, "c", at, [node("a", annotations={"lease[0]": str(at)})])
    load(warehouse, Config(duckdb="none", ignore_annotations=["lease[[]0]"]))
    assert rows(warehouse, "select count(*) from nodes_history") == [(1,)]


def test_pruning_makes_no_births_and_no_changes(warehouse, cli):
    for at in range(5):
        old = node("old", labels={"step": str(min(at, 1))}, spec=taints("always:NoSchedule"))
        put(warehouse, "c", at, [old, *[node("early")] * (at < 2), *[node("late", created=hour(3.5))] * (at == 4)])
    load(warehouse, Config(duckdb="none"))
    assert cli("prune", "--before", stamp(2.5)).exit_code == 0
    assert answers(warehouse, "select node_name, event from node_events order by all") == [
        ("late", "added"),
        ("old", "first_seen"),
    ]
    assert answers(warehouse, "select added, removed from churn_daily") == [(1, 0)]
    assert answers(warehouse, "select hours from node_hours_daily order by node_name") == [(0.5,), (2,)]
    assert "first_seen" in cli("node", "old").stdout
