"""Rates, availability and times to recover."""

import random

import pytest
from scipy import stats

import nodeledger
from tests.support.faults import put_states, server, with_outages
from tests.support.nodes import hour, put
from tests.support.views import VIRTUAL, labels

pytestmark = pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")

SETTINGS = {"stale_after": "3h"}
_chance = random.Random(1)
OUTAGES = [(start := _chance.randrange(1, 47) + 0.5, start + _chance.randrange(1, 30)) for _ in range(40)]


def record(w):
    for at in range(49):
        put(w, "many", at, [with_outages(f"n{n}", at, [outage]) for n, outage in enumerate(OUTAGES)])
        pool = labels("old" if at < 24 else "new")
        moved = with_outages("moved", at, [(22.5, 26.5), (30.25, 30.5)], labels=pool)
        serviced = with_outages("serviced", at, [(10.5, 12.5)], spec={"unschedulable": 9 < at < 14})
        put(w, "few", at, [moved, serviced, server("virtual", "False", labels=VIRTUAL)])
    put_states(
        w, "gap", (0, 1, 2, 26, 27, 28), {0: server("a"), 26: server("a", "False", 20), 27: server("a", "True", 27)}
    )
    put(w, "once", 48, [server("a")])


@pytest.fixture
def report(recorded):
    def rows(cluster, columns, **options):
        return nodeledger.report("reliability", recorded, cluster=cluster, **options).select(columns).fetchall()

    return rows


def test_planned_work_and_virtual_nodes_are_in_no_rate(report):
    columns = (
        "node_days, faults, faults_per_1000_node_days, down_hours, availability, unseen_faults, planned, planned_hours"
    )
    assert report("few", columns) == [(4, 2, 500, 4, round(1 - 4 / 96, 6), 1, 1, 2)]


@pytest.mark.parametrize(("by", "names"), [("pool", ["new", "old"]), ("day", [hour(24).date(), hour(0).date()])])
def test_a_fault_counts_where_it_began_and_its_hours_where_they_fell(report, by, names):
    found = {name: rest for name, *rest in report("few", f"{by}, faults, down_hours", by=by)}
    assert [found[name] for name in names] == [[1, 2.5], [1, 1.5]]


def test_a_range_cuts_a_fault_and_leaves_it_open(report):
    columns = "faults, down_hours, open_faults, median_hours_to_recover"
    assert report("few", columns, start=hour(20), stop=hour(23)) == [(1, 0.5, 1, None)]
    assert report("few", columns, start=hour(25), stop=hour(28)) == [(0, 1.5, 0, None)]


def test_the_interval_and_the_times_to_recover_are_the_textbooks(report):
    columns = "faults, rate_low, rate_high, median_hours_to_recover, p90_hours_to_recover, open_faults"
    [(faults, low, high, median, p90, still_open)] = report("many", columns)
    assert (faults, still_open) == (40, sum(end > 48 for _, end in OUTAGES))
    assert [low, high] == pytest.approx(stats.chi2.ppf([0.025, 0.975], [80, 82]) / 2 / 80 * 1000, rel=0.001)
    lengths = stats.CensoredData.right_censored(*zip(*((min(b, 48) - a, b > 48) for a, b in OUTAGES), strict=True))
    curve = stats.ecdf(lengths).sf
    expected = [min(curve.quantiles[curve.probabilities <= left + 1e-9], default=None) for left in (0.5, 0.1)]
    assert [median, p90] == expected
    assert still_open > 5


def test_a_gap_is_in_no_rate_but_what_it_is_known_to_have_held_is_counted(report):
    columns = "node_days, faults, faults_per_1000_node_days, down_hours, availability"
    assert report("gap", columns) == [(round(4 / 24, 2), 1, 0, 7, 0.75)]


def test_one_snapshot_gives_no_count_and_no_rate(report):
    assert report("once", "node_days, faults, rate_high, down_hours, availability") == [(0, None, None, None, None)]


def test_a_table_does_not_round_an_availability_up_to_perfect(cli, recorded):
    assert "0.99996" in cli("sql", "select 0.99996::double", "--warehouse", recorded).stdout
