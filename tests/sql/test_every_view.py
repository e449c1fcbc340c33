"""What holds for all views and reports at once."""

import json
import os
import re
import subprocess
import sys

import duckdb
import pytest

import nodeledger
from nodeledger.analytics.reports import reports
from nodeledger.warehouse import catalog
from tests.support.nodes import load, put

pytestmark = pytest.mark.slow

VIEWS = [name for name, definition in catalog.definitions().items() if definition.is_view]
REPORTS = [["report", r.name, *(f"--{key}={value}" for key, value in r.example.items())] for r in reports().values()]
CONSTANT = ["departure_rules", "kubernetes_releases", "support_dates"]
# What is computed from the clock differs between two runs.
MOVING = {"clusters": "age", "coverage": "hours"}
QUERIES = [
    *(f"select * {f'exclude ({MOVING[name]})' if name in MOVING else ''} from {name}" for name in VIEWS),
    "from nodes_at('2026-09-20')",
    "from fleet_series('2026-09-20', '2026-09-22', interval 6 hour)",
    "from software_series('kernel', '2026-09-20', '2026-09-22', interval 6 hour)",
    "select distinct quantity(capacity['memory']), version_key(kernel_version) from nodes",
]
NOT_IN_THE_DEMO = ["select answer::varchar from (select *  from backfilled_periods) as answer order by 1"]
READ_FILE = """
import duckdb, json, sys
connection = duckdb.connect(sys.argv[1], read_only=True)
connection.execute("set timezone = 'UTC'; set enable_progress_bar = false")  # It draws on stdout after two seconds.
print(json.dumps([connection.execute(query).fetchall() for query in json.loads(sys.argv[2])]))
"""


def as_text(query):
    return f"select answer::varchar from ({query}) as answer order by 1"


def test_an_empty_warehouse_answers_everything_with_no_rows(warehouse, cli):
    put(warehouse, "c", 0, [])
    load(warehouse)
    assert cli("forget", "--cluster", "c", "--at", "2026-01-01").exit_code == 0
    with nodeledger.connect(warehouse) as live, duckdb.connect(warehouse / "nodeledger.duckdb") as copy:
        for connection in (live, copy):
            assert [name for name in VIEWS if connection.sql(f"from {name}").fetchall()] == CONSTANT
    for command in (*REPORTS, ["diff", "--from", "1d"]):
        result = cli(*command, "-o", "json")
        assert (result.exit_code, result.stdout) == (0, "[]\n"), command
        assert "holds no cluster yet" in result.stderr


@pytest.mark.parametrize("release", ["installed", "oldest"])
def test_the_duckdb_file_gives_the_same_rows_as_connect(demo_warehouse, cli, release):
    python = sys.executable if release == "installed" else os.environ.get("NODELEDGER_OLD_DUCKDB_PYTHON")
    if not python:
        pytest.skip("no DuckDB 1.4: set NODELEDGER_OLD_DUCKDB_PYTHON to a Python that has it")
    shown = [cli(*command, "--show-sql", "--warehouse", demo_warehouse).stdout for command in REPORTS]
    portable = (query for query in shown if not re.search(r"\bage\b|is_gap|beta_cdf", query))
    queries = [as_text(query) for query in (*QUERIES, *portable)]
    command = [python, "-c", READ_FILE, demo_warehouse / "nodeledger.duckdb", json.dumps(queries)]
    from_file = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    with nodeledger.connect(demo_warehouse) as live:
        for query, found in zip(queries, from_file, strict=True):
            expected = [list(row) for row in live.execute(query).fetchall()]
            assert expected or query in NOT_IN_THE_DEMO, f"the demo does not exercise: {query}"
            assert found == expected, query
