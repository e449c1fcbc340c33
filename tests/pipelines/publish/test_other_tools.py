"""The recipes of docs/other-tools.md that need an environment of their own, since their pins clash with ours."""

import glob
import json
import os
import re
import subprocess
from datetime import timedelta
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from nodeledger.config import Config
from nodeledger.times import now
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import literal
from nodeledger.warehouse.facts import facts
from tests.support.nodes import load, node, put, rows
from tests.support.views import TOTALS

pytestmark = pytest.mark.slow
PAGE = (Path(__file__).parents[3] / "docs/other-tools.md").read_text(encoding="utf-8")
BROWSE = """
import json, sys, sqlalchemy
engine = sqlalchemy.create_engine(sys.argv[1])
catalog = sqlalchemy.inspect(engine)
[schema] = [name for name in catalog.get_schema_names() if name == "nodeledger.main"]
names = catalog.get_table_names(schema) + catalog.get_view_names(schema)
columns = {name: [column["name"] for column in catalog.get_columns(name, schema)] for name in names}
with engine.connect() as connection:
    rows = connection.execute(sqlalchemy.text("select * from nodes order by node_name")).fetchall()
print(json.dumps([columns, [row.node_name for row in rows]]))
"""


def recipe(after):
    """The first block of code that follows these words."""
    return re.search(r"```\w*\n(.*?)```", PAGE[PAGE.index(after) :], re.DOTALL)[1]


def run(environment, *command, **options):
    folder = Path(os.environ.get("NODELEDGER_TOOLS", ""), environment, "bin")
    if not folder.is_dir():
        pytest.skip(f"no {environment} environment: .ci/run makes it, and NODELEDGER_TOOLS names its parent")
    quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    variables = os.environ | quiet | {"PATH": f"{folder.absolute()}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False, **options)


def output(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Three nodes until an hour ago and two since, under a path that means something to Jinja, SQL and globs."""
    warehouse = tmp_path_factory.mktemp("tools") / "it's {{ é }} [1]" / "demo-warehouse"
    put(warehouse, "prod", now() - timedelta(days=8), [node(name, labels={"k": "v"}) for name in "abc"])
    put(warehouse, "prod", now() - timedelta(hours=1), [node(name) for name in "ab"])
    load(warehouse, Config(duckdb="views"))
    return warehouse


@pytest.mark.parametrize("environment", ["superset-driver", "readers"])
def test_sqlalchemy_lists_every_views_columns_and_reads_rows(fleet, environment):
    url = recipe("built on SQLAlchemy").strip().replace("/data/warehouse", str(fleet))
    columns, names = json.loads(output(environment, "python", "-c", BROWSE, url))
    assert set(columns) >= {*catalog.relations(), *facts()}
    assert all(columns.values())
    assert (columns["nodes"], names) == ([row[0] for row in rows(fleet, "describe nodes")], ["a", "b"])


def test_duckdbs_command_line_datafusion_and_clickhouse_read_the_parquet(fleet, tmp_path):
    (tmp_path / "demo-warehouse").symlink_to(fleet)
    datafusion = "import datafusion, sys; c = datafusion.SessionContext()\n"
    datafusion += "for sql in sys.argv[1].split(';')[:-1]: print(c.sql(sql).to_pylist())"
    chdb = "import chdb, sys; print(chdb.query(sys.argv[1]))"
    for command, nodes in (
        (("sh", "-c", recipe("DuckDB's command line, for")), 3),
        (("python", "-c", datafusion, recipe("DataFusion:")), 2),
        (("python", "-c", chdb, recipe("ClickHouse:")), 2),
    ):
        assert re.search(rf"prod\D+{nodes}\b", output("readers", *command)), command


@pytest.fixture
def _dbt_project():
    Path("dbt_project.yml").write_text("{name: fleet, profile: fleet, flags: {send_anonymous_usage_stats: false}}")
    Path("profiles.yml").write_text("fleet: {target: dev, outputs: {dev: {type: duckdb, path: fleet.duckdb}}}")


@pytest.mark.usefixtures("_dbt_project")
def test_dbt_gets_our_totals_from_the_facts(demo_warehouse, cli):
    assert cli("schema", "export", "models", "--warehouse", demo_warehouse).exit_code == 0
    for other in Path("models").glob("*.sql"):
        other.unlink()
    for number, theirs in enumerate(TOTALS):
        Path(f"models/total_{number}.sql").write_text(re.sub(r"{}(\w+)", r"{{ source('nodeledger', '\1') }}", theirs))
    output("dbt", "dbt", "run")
    with duckdb.connect("fleet.duckdb", read_only=True) as built:
        for number, ours in enumerate(TOTALS.values()):
            assert dict(built.sql(f"from total_{number}").fetchall()) == pytest.approx(dict(rows(demo_warehouse, ours)))


@pytest.mark.usefixtures("_dbt_project")
def test_dbt_reads_every_source_and_finds_the_cluster_that_is_stale(fleet, cli, tmp_path):
    def freshness(stale_after):
        Path("nodeledger.toml").write_text(f'stale_after = "{stale_after}"')
        assert cli("schema", "export", "models", "--warehouse", fleet).exit_code == 0
        for other in Path("models").glob("*.sql"):
            other.unlink()
        result = run("dbt", "dbt", "source", "freshness")
        assert Path("target/sources.json").exists(), result.stdout
        found = json.loads(Path("target/sources.json").read_text())["results"]
        return {each["unique_id"].rpartition(".")[2]: each["status"] for each in found}

    assert freshness("1d") == {"snapshots": "pass", "clusters": "pass"}
    put(fleet, "forgotten", now() - timedelta(days=3), [])
    load(fleet)
    assert freshness("80m") == {"snapshots": "warn", "clusters": "error"}

    names = [*catalog.relations(), *facts()]
    counts = "select '{0}' as name, count(*) as n from {1}"
    each = [counts.format(name, f"{{{{ source('nodeledger', '{name}') }}}}") for name in names]
    Path("models/counts.sql").write_text(" union all ".join(each))
    Path("models/sizes.sql").write_text(recipe("A model"))
    output("dbt", "dbt", "run")
    with duckdb.connect("fleet.duckdb", read_only=True) as built:
        assert built.sql("from sizes").fetchall() == [("prod", 2)]
        stored = {name: literal(f"{glob.escape(str(fleet))}/parquet/{name}/*.parquet") for name in facts()}
        expected = rows(fleet, " union all ".join(counts.format(name, stored.get(name, name)) for name in names))
        assert sorted(built.sql("from counts").fetchall()) == sorted(expected)
    for source in json.loads(Path("target/manifest.json").read_text())["sources"].values():
        [file, *_] = (fleet / "parquet" / source["name"].removesuffix("_history")).iterdir()
        assert list(source["columns"]) == pq.read_schema(file).names
        assert source["description"] and all(column["description"] for column in source["columns"].values())
