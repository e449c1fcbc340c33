"""A real Trino reads the demo through a catalog on PostgreSQL, and gives the numbers of `nodeledger sql`."""

import re
import shutil
from pathlib import Path

import pytest
from pyiceberg.catalog import load_catalog

import nodeledger
from nodeledger.analytics.connection import Reader
from nodeledger.config import Config, Iceberg
from nodeledger.tables import TABLES
from nodeledger.warehouse.catalog import relations
from nodeledger.warehouse.engine import scan
from nodeledger.warehouse.facts import facts
from tests.support.nodes import load, rows
from tests.support.services import postgres_server
from tests.support.trino import trino_home, trino_server
from tests.support.views import TOTALS

pytestmark = pytest.mark.slow
PAGE = (Path(__file__).parents[3] / "docs/copies.md").read_text().split("\n## ")[2]
AT = "'2026-09-20T12:00:00Z'"
AS_IN_THE_MANUAL = [
    "select cluster, count(*), sum(cpu_allocatable) from nodes group by all",
    f"select cluster, kubelet_version, count(*) from nodes_at({AT}) group by all",
    f"""select labels['topology.kubernetes.io/zone'], sum(r.allocatable)
        from nodes_at({AT}) join resources_at({AT}) as r using (cluster, node_uid) where r.name = 'cpu' group by all""",
    "select key, value from settings where name = 'horizon'",
]


def comparable(found):
    """The order of a sum of doubles is each engine's own."""
    return sorted(([round(v, 6) if isinstance(v, float) else v for v in row] for row in found), key=str)


@pytest.fixture(scope="module")
def served(tmp_path_factory, request):
    """The tables have been through a first load and then a prune, which replaces files."""
    trino_home()
    folder = tmp_path_factory.mktemp("trino")
    warehouse = shutil.copytree(request.getfixturevalue("demo_warehouse"), folder / "warehouse")
    with postgres_server() as url:
        user, address = url.removeprefix("postgresql://").split("@")
        catalog = {"name": "lake", "uri": url.replace(":", "+psycopg2:", 1), "warehouse": f"file://{folder}/lake"}
        config = Config(duckdb="none", iceberg=Iceberg(catalog=catalog, timeout=120))
        assert not [warning for warning in load(warehouse, config).warnings if "Iceberg" in warning]
        assert not nodeledger.prune(warehouse, "2026-09-10", config=config).is_behind
        properties = re.search(r"```properties\n(.*?)```", PAGE, re.DOTALL)[1]
        for example, real in (("host/db", address), ("=user", f"={user}"), ("s3://bucket/lake", catalog["warehouse"])):
            properties = properties.replace(example, real)
        with trino_server(folder, properties) as query:
            yield warehouse, query, config


def test_the_manuals_queries_give_the_same_rows_as_nodeledger_sql(served):
    warehouse, query, _ = served
    for theirs, ours in zip(re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL), AS_IN_THE_MANUAL, strict=True):
        assert comparable(query(theirs)) == comparable(rows(warehouse, ours)) != []


def test_every_column_of_every_table_has_as_many_values(served):
    warehouse, query, _ = served
    stored = {name: table.name for name, (table, is_whole) in relations().items() if is_whole}
    with Reader(warehouse) as reader:
        for name in (*stored, *facts()):
            files = scan(reader.warehouse.storage.url(f.name) for f in reader.manifest.files[stored.get(name, name)])
            counts = ", ".join(f'count("{column}")' for column in reader.connection.sql(files).columns)
            ours = reader.query(f"select count(*), {counts} from ({files})").fetchall()
            assert query(f"select count(*), {counts} from lake.nodeledger.{name}") == ours, name


def test_the_facts_give_our_totals(served):
    warehouse, query, _ = served
    for theirs, ours in TOTALS.items():
        assert dict(query(theirs.format("lake.nodeledger."))) == pytest.approx(dict(rows(warehouse, ours))), theirs


def test_lists_times_and_comments_arrive(served):
    warehouse, query, _ = served
    sql = "select names[1], sum(size_bytes), max(valid_to) from {}images_history group by 1"
    assert comparable(query(sql.format("lake.nodeledger."))) == comparable(rows(warehouse, sql.format("")))
    described = [(row[0], row[3]) for row in query("describe lake.nodeledger.nodes_history")]
    assert described == [(column.name, column.doc) for column in TABLES["nodes"].columns]


@pytest.mark.parametrize("may_delete", ["false", "true"])
def test_dropping_a_table_deletes_no_history_and_a_load_brings_it_back(served, may_delete):
    """With this catalog Trino heeds `gc.enabled`. Turning it on stands for a catalog that purges regardless."""
    warehouse, query, config = served
    properties = dict(config.iceberg.catalog)
    table = load_catalog(properties.pop("name"), **properties).load_table("nodeledger.taints_history")
    table.transaction().set_properties({"gc.enabled": may_delete}).commit_transaction()
    named = [Path(task.file.file_path.removeprefix("file://")) for task in table.scan().plan_files()]
    files = {file: file.read_bytes() for file in warehouse.glob("data/taints/*")}
    query("drop table lake.nodeledger.taints_history")
    assert {file.exists() for file in named} == {may_delete == "false"}
    assert {file: file.read_bytes() for file in warehouse.glob("data/taints/*")} == files
    load(warehouse, config)
    sql = "select key, count(*) from {}taints_history group by 1"
    assert comparable(query(sql.format("lake.nodeledger."))) == comparable(rows(warehouse, sql.format(""))) != []
