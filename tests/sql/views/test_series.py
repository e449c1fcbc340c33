"""fleet_series, fleet_hourly, fleet_daily and software_series."""

from tests.support.nodes import node, put
from tests.support.views import VIRTUAL, fail, gpus, labels, retire

GIB = 2**30


def record(w):
    # Hourly, so stale after three hours. There is a gap from 3 to 10.
    for at in (0.5, 1, 2, 3):
        put(w, "gap", at, [node("a"), node("b")])
    fail(w, "gap", 4)
    for at in (10, 11):
        put(w, "gap", at, [node("a", info={"kernelVersion": "6.1"})])

    newer = {"kubeletVersion": "v1.34.0"}
    mixed = [
        node("a", labels=labels("web", "spot")),
        node("b", labels=labels("web", "spot"), ready="Unknown"),
        node("c", labels=labels("web", "spot"), info=newer, **gpus(2)),
        node("d", labels=labels("web")),
        node("v", labels=labels("web") | VIRTUAL, capacity={"cpu": "192k", "memory": "1Ti", "nvidia.com/gpu": "9"}),
    ]
    put(w, "mixed", 0, mixed)
    put(w, "emptied", 0, [node("a")])
    put(w, "emptied", 1, [])
    put(w, "retired", 0, [node("a")])
    retire(w, "retired", 2)
    # Across the night on which Chatham's clocks go back: April 5.
    for day, size in ((92, 1), (93, 2), (94, 3), (95, 4)):
        put(w, "daily", day * 24 - 1, [node(f"n{number}") for number in range(size)])


def test_a_gap_is_carried_and_flagged_and_a_stale_series_ends(ask):
    assert ask("select ts, nodes, is_stale from fleet_hourly where cluster = 'gap' order by ts") == [
        *((ts, 2, False) for ts in (1, 2, 3, 4, 5, 6)),
        *((ts, 2, True) for ts in (7, 8, 9)),
        *((ts, 1, False) for ts in (10, 11, 12, 13, 14)),
    ]


def test_unknown_is_kept_and_virtual_nodes_are_in_no_total(ask):
    columns = """
        pool, capacity_type, kubelet_minor,
        nodes, ready_nodes, virtual_nodes, cpu_capacity, memory_capacity_bytes, gpus
    """
    assert ask(
        f"select {columns} from fleet_daily where cluster = 'mixed' and ts = '2026-01-01 00:00:00Z' order by all"
    ) == [
        ("web", "spot", 33, 2, 1, 0, 8, 32 * GIB, 0),
        ("web", "spot", 34, 1, 1, 0, 4, None, 2),
        ("web", "unknown", 33, 1, 1, 1, 4, 16 * GIB, 0),
    ]


def test_both_ends_are_included_an_empty_cluster_is_zero_and_a_retired_one_ends(ask):
    series = "fleet_series('2025-12-31 23:00', '2026-01-01 02:00', interval 1 hour)"
    assert ask(f"select cluster, ts, nodes from {series} where cluster in ('emptied', 'retired') order by all") == [
        ("emptied", 0, 1),
        ("emptied", 1, 0),
        ("emptied", 2, 0),
        ("retired", 0, 1),
        ("retired", 1, 1),
    ]


def test_a_series_that_starts_late_counts_what_was_there_before(ask):
    series = "fleet_series('2026-01-01 09:30', '2026-01-01 10:00', '30 minutes')"
    assert ask(f"select ts, nodes, observed_at from {series} where cluster = 'gap' order by 1") == [
        (9.5, 2, 3),
        (10, 1, 10),
    ]


def test_days_are_utc_midnights(ask):
    assert ask("select ts, nodes from fleet_daily where cluster = 'daily' order by ts") == [
        (day * 24, size) for day, size in ((92, 1), (93, 2), (94, 3), (95, 4), (96, 4), (97, 4))
    ]


def test_software_over_time(ask):
    series = "software_series('kernel', '2026-01-01 01:00', '2026-01-01 11:00', interval 10 hour)"
    assert ask(f"select ts, version, nodes from {series} where cluster = 'gap' order by 1") == [
        (1, "unknown", 2),
        (11, "6.1", 1),
    ]
