"""--by, --count and --month mean the same in every report."""

import json
from datetime import date, timedelta

import pytest

import nodeledger
from nodeledger.analytics.reports import reports
from nodeledger.analytics.vocabulary import CALENDAR, NODE_COLUMNS
from nodeledger.times import now
from tests.support.nodes import node, put
from tests.support.views import labels

pytestmark = pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")
OF_NODES = [report for report in reports().values() if "--label" in report.flags]


def record(w):
    """Daily from 30 January to 3 February. `a` gets a new kernel as February begins."""
    for day in range(29, 34):
        kernels = {"a": "6.1.0" if day < 31 else "6.8.0", "b": "6.1.0"}
        put(w, "c", 24 * day, [node(n, labels=labels("web"), info={"kernelVersion": k}) for n, k in kernels.items()])


@pytest.mark.parametrize("report", OF_NODES, ids=lambda report: report.name)
def test_every_report_about_nodes_takes_every_name(recorded, report):
    names = [*NODE_COLUMNS, *(CALENDAR if "--from" in report.flags else ())]
    assert set(nodeledger.report(report.name, recorded, by=names, **report.example).columns) >= set(names)


@pytest.mark.parametrize(("name", "column"), [("node-hours", "hours"), ("cost", "unpriced_hours")])
def test_hours_go_to_the_month_and_the_kernel_of_their_time(recorded, name, column):
    def hours(by, **options):
        return nodeledger.report(name, recorded, by=by, **options).select(f"{by}, {column}").fetchall()

    assert hours("month,kernel_version") == [
        ("2026-01", "6.1.0", 96),
        ("2026-02", "6.1.0", 48),
        ("2026-02", "6.8.0", 48),
    ]
    assert hours("week") == [(date(2026, 1, 26), 144), (date(2026, 2, 2), 48)]
    assert hours("node_name", month="2026-01") == [("a", 48), ("b", 48)]


def test_a_list_is_counted_by_group(recorded, cli):
    exposure = ("report", "exposure", "--component=kernel", "--affected=<6.5", "--count", "--warehouse", recorded)
    counts = json.loads(cli(*exposure, "--by", "pool,month", "-o", "json").stdout)
    assert [(row["pool"], row["month"], row["nodes"]) for row in counts] == [
        ("web", "2026-01", 2),
        ("web", "2026-02", 1),
    ]


def test_last_month_is_the_one_before_todays(recorded, cli):
    def shown(month):
        return cli("report", "node-hours", "--month", month, "--show-sql", "--warehouse", recorded).stdout

    assert shown("last") == shown(f"{now() - timedelta(days=now().day):%Y-%m}") != ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["cost", "--month", "2026-13"], "is not a month"),
        (["cost", "--month", "2026-01", "--from", "1d"], "Leave out --from"),
        (["cost", "--count"], "takes no --count"),
        (["inventory", "--by", "month"], "not about a range of time"),
    ],
)
def test_what_makes_no_sense_is_refused(recorded, cli, options, message):
    result = cli("report", *options, "--warehouse", recorded)
    assert (result.exit_code, message in result.stderr) == (2, True)
