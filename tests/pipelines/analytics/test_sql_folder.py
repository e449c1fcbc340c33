"""Views, reports and checks from the config's sql_dir."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

import nodeledger
from nodeledger.errors import IncompleteAnswerWarning
from nodeledger.times import now
from tests.support.browser import get, get_csv, served
from tests.support.nodes import hour, load, node, put

pytestmark = pytest.mark.slow

SOUND = {
    "views/big.sql": "-- Nodes that are named.\nselect cluster, node_name, 1 as pods from Named; -- The end.",
    "views/named.sql": "create or replace view named as from nodes where regexp_matches(node_name, '^[a-z]$');",
    "reports/by_name.sql": "-- Names: which are\n-- there?\n--\n-- More words.\nfrom big order by node_name desc;\n",
    "reports/added.sql": """/* What came? */
        select count(*) as nodes, '$start $$ $scope' as text from nodes_history
        where cluster in $clusters and valid_from between $start and $stop
            and contains(node_name, coalesce($match, ''))""",
    "reports/then.sql": "select count(*) as nodes from nodes_at($at)",
    "checks/crowded.sql": """-- A cluster has many nodes.
        -- threshold: 2
        select cluster, count(*) as pods from big group by all having count(*) >= $threshold""",
}
BROKEN = {
    "views/pools.sql": "select nope from nodes",
    "views/over_pools.sql": "from pools",
    "views/loop.sql": "from loop",
    "views/nodes.sql": "select 1",
    "views/two.sql": "select 1; drop table nodes",
    "views/file.sql": "from read_csv('no-such.csv')",
    "reports/typo.sql": "-- What?\nselct 1",
    "reports/unbound.sql": "-- What?\nfrom over_pools",
    "reports/ours.sql": "select $by 1",
    "reports/writes.sql": "with x as (copy nodes to 'out.csv') select 1",
    "checks/bad.sql": "select nope from nodes",
}


def write(files, encoding="utf-8"):
    for name, text in files.items():
        Path("sql", name).parent.mkdir(parents=True, exist_ok=True)
        Path("sql", name).write_text(text, encoding=encoding, newline="\n" if encoding == "utf-8" else "\r\n")


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loaded")
    put(folder, "east", 0, [node("a")])
    for cluster, names in (("east", "ab"), ("west", "c")):
        put(folder, cluster, now(), map(node, names))
    load(folder)
    return folder


@pytest.fixture(autouse=True)
def _with_files(loaded, warehouse):
    shutil.copytree(loaded, warehouse)
    Path("nodeledger.toml").write_text('sql_dir = "sql"')
    write(SOUND | BROKEN)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plain_select_is_a_report(run, encoding):
    write(SOUND, encoding)
    listed = {row["report"]: row["question"] for row in json.loads(run("report", "-o", "json").stdout)}
    assert (listed["by-name"], listed["added"]) == ("Names: which are there?", "What came?")
    answer = run("report", "by_name", "-o", "csv")
    assert (answer.stdout.split()[1:], answer.stderr) == (["west,c,1", "east,b,1", "east,a,1"], "")
    assert nodeledger.report("by-name", cluster="east").fetchall() == [("east", "b", 1), ("east", "a", 1)]


@pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")
def test_placeholders_give_options_and_no_other_option_is_passed_over(cli):
    assert nodeledger.report("added").fetchall() == [(2, "$start $$ $scope")]
    assert nodeledger.report("added", start=hour(0), cluster="east").fetchall()[0][0] == 2
    assert nodeledger.report("added", match="'").fetchall()[0][0] == 0
    assert [nodeledger.report("then", at=at).fetchall()[0][0] for at in (hour(1), None)] == [1, 3]
    for flags in (["--cluster", "east"], ["--by", "cluster"], ["--from", "1d"], ["--label", "a=b"]):
        result = cli("report", "then", *flags)
        assert (result.exit_code, f"takes no {flags[0]}" in result.stderr) == (2, True), result.stderr


def test_a_report_or_check_knows_the_kinds_that_it_reads(cli):
    write({"views/running.sql": "from pods", "reports/any.sql": "from running", "checks/any.sql": "from running"})
    for command in (["report", "any", "--fail-if-rows"], ["check", "any", "--dry-run"]):
        result = cli(*command)
        assert (result.exit_code, "Pod not collected" in result.stderr) == (3, True), result.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["report", "typo"], "sql/reports/typo.sql: Parser Error"),
        (["report", "unbound"], "sql/reports/unbound.sql: sql/views/over_pools.sql: sql/views/pools.sql: Binder Error"),
        (["report", "ours"], "sql/reports/ours.sql: "),
        (["report", "writes"], "sql/reports/writes.sql: "),
        (["sql", "from loop"], "sql/views/loop.sql: Catalog Error"),
        (["sql", "from two"], "sql/views/two.sql: it must hold one select"),
        (["check", "bad", "--dry-run"], "sql/checks/bad.sql: "),
    ],
)
def test_a_broken_file_is_named(cli, command, message):
    result = cli(*command)
    assert (result.exit_code, message in result.stderr, Path("out.csv").exists()) == (1, True, False), result.stderr


@pytest.mark.parametrize("mode", ["tables", "views"])
def test_a_broken_file_stops_no_load_and_no_other_query(warehouse, run, mode):
    def in_copy(query):
        with duckdb.connect(warehouse / "nodeledger.duckdb", read_only=True) as copy:
            return copy.sql(query).fetchall()

    Path("nodeledger.toml").write_text(f'sql_dir = "sql"\nduckdb = "{mode}"')
    said = run("load").stderr
    assert [name for name in BROKEN if name.startswith("views") and name not in said] == []
    assert run("sql", "select count(*) as pools from nodes", "-o", "csv").stdout.split() == ["pools", "3"]
    run("report", "drift")
    with pytest.warns(IncompleteAnswerWarning, match="sql/views/"):
        assert len(nodeledger.connect().sql("from big")) == 3
    assert in_copy("select count(*) from big") == [(3,)]

    Path("sql/views/big.sql").unlink()
    write({"views/pools.sql": "select 7"})
    run("load")
    Path("sql").rename("away")
    assert "sql_dir cannot be read" in run("load").stderr
    assert in_copy("from over_pools") == [(7,)]
    assert in_copy("from duckdb_views() where view_name = 'big'") == []


def test_a_check_is_adjusted_by_the_config_and_its_findings_outlast_a_missing_folder(cli):
    def found():
        return [(each.cluster, each.detail) for each in nodeledger.check(names="crowded", dry_run=True).findings]

    assert found() == [("east", "pods=2")]
    Path("nodeledger.toml").write_text('sql_dir = "sql"\n[[checks]]\nname = "crowded"\nthreshold = 1')
    assert [cluster for cluster, _ in found()] == ["east", "west"]
    result = nodeledger.check()
    assert [each.check.name for each in result.verdicts if each.error] == ["bad"]
    assert len([each for each in result.findings if each.check_name == "crowded"]) == 2
    Path("sql").rename("away")
    result = nodeledger.check()
    assert (result.status, result.ended) == (1, [])


def test_the_dashboard_shows_the_reports_and_follows_an_edit(warehouse):
    with served(warehouse) as url:
        index = get(f"{url}/reports").data.decode()
        assert all(text in index for text in ("Names: which are there?", "sql/reports/typo.sql"))
        assert "Names: which are there?" in get(f"{url}/reports/by-name").data.decode()
        assert [row["node_name"] for row in get_csv(f"{url}/reports/by-name.csv?cluster=west")] == ["c"]
        assert "sql/views/pools.sql" in get(f"{url}/reports/unbound").data.decode()
        write({"views/pools.sql": "select '<b>' as mended"})
        assert get_csv(f"{url}/reports/unbound.csv") == [{"mended": "<b>"}]
        assert "&lt;b&gt;" in get(f"{url}/reports/unbound?panel=unbound").data.decode()
