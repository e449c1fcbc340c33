from datetime import date, timedelta

from nodeledger.analytics.sparklines import WIDTH, sparkline, trends


def test_bars_run_from_the_lowest_value_to_the_highest():
    assert sparkline([10, 11, None, 17]) == "▁▂ █"
    assert sparkline([5, 5]) == "▁▁"


def test_a_long_series_is_averaged_to_fit():
    assert sparkline([0] * WIDTH * 2 + [7] * WIDTH * 2) == "▁" * (WIDTH // 2) + "█" * (WIDTH // 2)


def test_groups_share_one_time_axis():
    rows = [{"day": date(2026, 1, day), "pool": pool, "n": day} for day, pool in ((1, "a"), (3, "a"), (3, "b"))]
    assert list(trends(rows, ["pool"], ["n"], timedelta(days=1), None, lambda *_: True)) == [
        ["a", "n", "▁ █", 1, 3],
        ["b", "n", "  ▁", 3, 3],
    ]
    assert list(trends(rows, ["pool"], ["n"], timedelta(days=1), 0, lambda *_: True))[1] == ["b", "n", "▁▁█", 0, 3]
