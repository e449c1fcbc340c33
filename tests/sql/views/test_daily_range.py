"""Each day's minimum, mean and peak."""

from datetime import date

from tests.support.nodes import hour, node, put
from tests.support.views import VIRTUAL, gpus, labels, retire

SETTINGS = {"stale_after": "12h"}


def record(w):
    def pool(name, size, born, **more):
        return [node(f"{name}-{born}-{i}", labels=labels(name), created=hour(born), **more) for i in range(size)]

    day, late = pool("day", 4, 3), pool("late", 3, 9, **gpus(2))
    by_hour = {0: [], 6: day, 12: late, 18: [], 24: [], 72: pool("late", 1, 72)}
    for at, nodes in by_hour.items():
        put(w, "office", at, [*nodes, node("v", labels=VIRTUAL)])
    put(w, "gone", 0, pool("p", 2, 0))
    retire(w, "gone", 3)


def test_a_fleet_that_runs_by_day_has_its_peak_and_the_pools_peaks_do_not_add_up(ask):
    columns = "level, pool, observed_hours, min_nodes, mean_nodes, peak_nodes, peak_cpu_capacity, mean_gpus"
    assert ask(
        f"select {columns} from fleet_daily_range where cluster = 'office' and day = '2026-01-01' order by all"
    ) == [
        ("cluster", None, 24, 0, 1.75, 4, 16, 1.5),
        ("pool", "day", 24, 0, 1, 4, 16, 0),
        ("pool", "late", 24, 0, 0.75, 3, 12, 1.5),
    ]


def test_a_gap_carries_the_last_state_and_no_time_counts_after_the_last_observation(ask):
    columns = "cluster, day, observed_hours, gap_hours, min_nodes, mean_nodes"
    assert ask(f"select {columns} from fleet_daily_range where pool is null order by all") == [
        ("gone", date(2026, 1, 1), 0, 0, 2, 2),
        ("office", date(2026, 1, 1), 24, 0, 0, 1.75),
        ("office", date(2026, 1, 2), 24, 24, 0, 0),
        ("office", date(2026, 1, 3), 24, 24, 0, 0),
        ("office", date(2026, 1, 4), 0, 0, 1, 1),
    ]
