"""Every panel's query, on a real PostgreSQL, against the report that asks the same."""

import json
import re
import runpy
import warnings
from collections import Counter
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import psycopg2
import pytest
from psycopg2.extras import RealDictCursor

import nodeledger
from nodeledger.times import rfc3339
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import literal
from tests.support.demo import DEMO_UNTIL
from tests.support.postgres import ask, assert_copy_is_exact, new_database

ROOT = Path(__file__).parents[2]
BOARDS = {file.stem: json.loads(file.read_text()) for file in (ROOT / "deploy/grafana").glob("*.json")}
PANELS = {panel["title"]: panel["targets"][0] for board in BOARDS.values() for panel in board["panels"]}
START, STOP = DEMO_UNTIL - timedelta(days=20, hours=7, minutes=13), DEMO_UNTIL - timedelta(days=1, hours=2)
MIDNIGHT = datetime.combine(START, time(), UTC)
EXACT = {"start": START, "stop": STOP}
MIDNIGHTS = {"start": MIDNIGHT + timedelta(days=1), "stop": STOP}
WHOLE_DAYS = {"start": MIDNIGHT, "stop": datetime.combine(STOP, time(), UTC) + timedelta(days=1)}
CLUSTERS = ["edge-stores", "ml-training", "datacenter", "shop-eu", "payments-us"]
COSTS = "cost currency source unpriced_hours"


def same(columns):
    return lambda rows: [tuple(row[name] for name in columns.split()) for row in rows]


def summed(keys, column):
    def add(rows):
        totals = Counter()
        for row, key in zip(rows, same(keys)(rows), strict=True):
            totals[key] += row[column]
        return [(*key, total) for key, total in totals.items()]

    return add


# For each panel: the report, its options, and its rows in the panel's shape.
MATCHING = {
    "Clusters now": ("clusters", {}, same("cluster state nodes ready_nodes last_ok_at error")),
    "Gaps in the record": ("gaps", EXACT, same("cluster state started_at ended_at hours error")),
    "Nodes at midnight UTC": ("fleet", MIDNIGHTS | {"by": "cluster"}, same("ts cluster nodes")),
    "CPU cores at midnight UTC": ("fleet", MIDNIGHTS | {"by": "cluster"}, same("ts cluster cpu_capacity")),
    "GPUs at midnight UTC": ("fleet", MIDNIGHTS | {"by": "cluster"}, same("ts cluster gpus")),
    "Nodes by kubelet version at midnight UTC": (
        "fleet",
        MIDNIGHTS | {"by": "kubelet_minor"},
        same("ts kubelet_minor nodes"),
    ),
    "Nodes added and removed each UTC day": ("churn", EXACT, same("day added removed")),
    "Why nodes went": ("departures", EXACT, summed("cause", "nodes")),
    "Reliability by cluster": (
        "reliability",
        EXACT,
        same("cluster availability faults faults_per_1000_node_days node_days"),
    ),
    "Availability each UTC day": ("reliability", EXACT | {"by": ["day", "cluster"]}, same("day cluster availability")),
    "Faults that began each UTC day": ("reliability", EXACT | {"by": ["day", "cluster"]}, same("day cluster faults")),
    "The 100 nodes with the most faults": (
        "reliability",
        EXACT | {"by": ["cluster", "node_name"]},
        lambda rows: same("cluster node_name faults availability")([row for row in rows if row["faults"]]),
    ),
    "Cost by cluster, in whole UTC days": ("cost", WHOLE_DAYS | {"by": "cluster"}, same(f"cluster {COSTS}")),
    "Cost by pool, in whole UTC days": ("cost", WHOLE_DAYS, same(f"cluster pool capacity_type {COSTS}")),
    "Cost by namespace, in whole UTC days": ("cost", WHOLE_DAYS | {"by": "namespace"}, same(f"namespace {COSTS}")),
    "Cost each UTC day": (
        "cost",
        WHOLE_DAYS | {"by": ["day", "cluster"]},
        lambda rows: [
            (row["day"], "{cluster} ({currency})".format(**row), row["cost"]) for row in rows if row["currency"]
        ],
    ),
    "Hours with no price each UTC day": (
        "cost",
        WHOLE_DAYS | {"by": ["day", "cluster"]},
        summed("day cluster", "unpriced_hours"),
    ),
}


@pytest.fixture(scope="module")
def copy(postgres, demo_warehouse):
    nodeledger.sync(url := new_database(postgres), demo_warehouse)
    return url


def as_grafana_runs(url, sql, clusters):
    start, stop = literal(rfc3339(START)), literal(rfc3339(STOP))
    sql = re.sub(r"\$__timeFilter\((\w+)\)", rf"\1 BETWEEN {start} AND {stop}", sql)
    values = {"$__timeFrom()": start, "$__timeTo()": stop, "${schema}": "nodeledger"}
    for name, value in (values | {"$cluster": ",".join(map(literal, clusters))}).items():
        sql = sql.replace(name, value)
    with closing(psycopg2.connect(url, options="-c timezone=America/Los_Angeles")) as connection:
        cursor = connection.cursor(cursor_factory=RealDictCursor)
        cursor.execute(sql)
        return cursor.fetchall()


def comparable(rows):
    def plain(value):
        if isinstance(value, date):
            return rfc3339(
                value.astimezone(UTC) if isinstance(value, datetime) else datetime.combine(value, time(), UTC)
            )
        return value if value is None or isinstance(value, str) else float(value)

    return sorted((tuple(map(plain, row)) for row in rows), key=lambda row: [each for each in row if type(each) is str])


def test_the_dashboards_are_those_that_the_script_writes():
    script = runpy.run_path(ROOT / "scripts/grafana_dashboards.py")
    assert {name: json.loads(script["dashboard_json"](name)) for name in script["DASHBOARDS"]} == BOARDS
    assert PANELS.keys() == MATCHING.keys()


@pytest.mark.parametrize("title", MATCHING)
def test_a_panel_gives_its_reports_numbers(copy, demo_warehouse, title):
    name, options, shaped = MATCHING[title]
    with warnings.catch_warnings(action="ignore"):
        report = nodeledger.report(name, demo_warehouse, cluster=CLUSTERS, **options)
    expected = comparable(shaped([dict(zip(report.columns, row, strict=True)) for row in report.fetchall()]))
    found = as_grafana_runs(copy, PANELS[title]["rawSql"], CLUSTERS)
    # The report rounds its running total, so one row's cost may be a cent away.
    # An ongoing gap grows between the two queries.
    tolerance = {"cost": 0.0101, "gaps": 0.02}.get(name, 1e-9)
    assert comparable(row.values() for row in found) == [pytest.approx(row, abs=tolerance) for row in expected]
    assert found
    if PANELS[title]["format"] == "time_series":
        assert [row["time"] for row in found] == sorted(row["time"] for row in found)
    assert as_grafana_runs(copy, PANELS[title]["rawSql"], ["it's"]) == []


def test_the_variable_lists_the_clusters(copy):
    [variable] = (each for each in BOARDS["fleet"]["templating"]["list"] if each["name"] == "cluster")
    assert {row["cluster"] for row in as_grafana_runs(copy, variable["query"], [])} > set(CLUSTERS)


def test_the_copy_of_the_demo_is_exact_and_described(copy, demo_warehouse):
    assert_copy_is_exact(copy, demo_warehouse)
    kinds = [name.removesuffix("_history") for name in catalog.relations() if name.endswith("_history")]
    assert_copy_is_exact(
        copy, demo_warehouse, [*kinds, *(f"{name}_at('{START}')" for name in kinds), "cluster_tags_history"]
    )
    undescribed = """select relname, attname from pg_class as c join pg_attribute on attrelid = c.oid
        where relnamespace = 'nodeledger'::regnamespace and relkind in ('r', 'v') and attnum > 0
            and (col_description(c.oid, attnum) is null or obj_description(c.oid, 'pg_class') is null)"""
    assert ask(copy, undescribed) == []
    plan = ask(copy, "explain select * from nodeledger.labels_at(now()) where node_uid = 'x'")
    assert "Index" in str(plan)
