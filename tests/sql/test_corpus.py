"""The views on real nodes."""

from tests.support.nodes import rows


def test_the_aks_series(corpus, cli, warehouse):
    for part in ("t3", "t1", "t2"):
        assert cli("import", corpus / f"aks-1.29-gpu-history-{part}-list.json", "--cluster", "aks").exit_code == 0
    lives = """
        select count(*), count(*) filter (preexisting), count(*) filter (not preexisting), count(gone_at)
        from node_lifetimes
    """
    assert rows(warehouse, lives) == [(25, 5, 20, 8)]
    assert rows(warehouse, "select sum(added), sum(removed) from churn_daily") == [(20, 8)]
    events = """
        select event, count(*)
        from node_events where event in ('first_seen', 'added', 'removed') group by 1 order by 1
    """
    assert rows(warehouse, events) == [("added", 20), ("first_seen", 5), ("removed", 8)]

    # The same hours, worked out node by node from the rule.
    times = [time for (time,) in rows(warehouse, "select taken_at from observations order by 1")]
    low = high = 0
    query = """
        select min(created_at), max(gpu_count), arg_max_null(valid_to, valid_from)
        from nodes_history group by node_uid
    """
    for created, count, gone in rows(warehouse, query):
        seen = times[times.index(gone) - 1] if gone else times[-1]
        low += count * (seen - max(created, times[0])).total_seconds() / 3600
        high += count * ((gone or seen) - max(created, times[0])).total_seconds() / 3600
    found = rows(warehouse, "select round(sum(gpu_hours_min), 3), round(sum(gpu_hours_max), 3) from node_hours_daily")
    assert found == [(round(low, 3), round(high, 3))]
    assert 0 < low < high


def test_gkes_informational_conditions_are_no_problem(corpus, cli, warehouse):
    assert cli("import", corpus / "gke-1.29-gpu-4node-list.json", "--cluster", "gke").exit_code == 0
    assert rows(warehouse, "select count(*) > 0 from conditions where type <> 'Ready' and status = 'True'") == [(True,)]
    assert rows(warehouse, "from attention where finding in ('condition', 'pressure', 'not_ready')") == []
